"""The baseline: the paper's steps, each as the plain library call that anyone would write first.

usage: python -m benchmarks.recipe ORIGINALS OUT [--jpeg-only]
ORIGINALS is sceneNNN/{left,right}/*.{JPG,ARW} from the paper's rig in APS-C mode.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import rawpy
from skimage.registration import phase_cross_correlation
from skimage.transform import warp_polar

W, H, LEFT = 2721, 3094, 953
LENS = {  # the authors' calibration, in cropped (and un-mirrored) pixels
    "left": (
        np.array([[3142.21, 0, 1670.44], [0, 3148.71, 1736.89], [0, 0, 1]]),
        np.array([-0.144495, 0.080486, 0, 0, -0.012636]),
    ),
    "right": (
        np.array([[3131.45, 0, 1637.93], [0, 3130.31, 1692.24], [0, 0, 1]]),
        np.array([-0.137183, 0.045511, 0, 0, 0.034364]),
    ),
}
SPENT = defaultdict(float)


def scaled(k, s, pad=0):
    return np.array([[s, 0, (s - 1) / 2 + pad], [0, s, (s - 1) / 2 + pad], [0, 0, 1]]) @ k


def timed(f):
    def run(*a):
        start = time.perf_counter()
        result = f(*a)
        SPENT[f.__name__] += time.perf_counter() - start
        return result

    return run


@timed
def decode(path):
    if path.suffix == ".JPG":
        return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    with rawpy.imread(str(path)) as raw:
        return raw.postprocess(
            demosaic_algorithm=rawpy.DemosaicAlgorithm.AHD,
            use_camera_wb=True,
            no_auto_bright=True,
            gamma=(1, 1),
            output_bps=16,
        )[8:3456, 8:5176]


@timed
def rectify(im, side):
    crop = (im[:, ::-1] if side == "left" else im)[:H, LEFT : LEFT + W].astype(np.float32) / np.iinfo(im.dtype).max
    return cv2.resize(cv2.undistort(crop, *LENS[side])[:3092, :2720], (680, 773), interpolation=cv2.INTER_AREA)


def grey(im):
    return cv2.cvtColor(im, cv2.COLOR_RGB2GRAY)


def warp(im, h):
    return cv2.warpPerspective(im, h, im.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def shift(x, y):
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def inside(h):
    c = cv2.perspectiveTransform(np.float64([[[0, 0], [0, 772], [679, 772], [679, 0]]]), h)[0]
    return np.s_[
        max(int(np.ceil(max(c[0, 1], c[3, 1]))), 0) : min(int(min(c[1, 1], c[2, 1])), 772) + 1,
        max(int(np.ceil(max(c[0, 0], c[1, 0]))), 0) : min(int(min(c[2, 0], c[3, 0])), 679) + 1,
    ]


@timed
def similarity(s, b):
    s, b = grey(s), grey(b)
    window = cv2.createHanningWindow(s.shape[::-1], cv2.CV_32F)
    polar = [
        warp_polar(
            np.log1p(np.abs(np.fft.fftshift(np.fft.fft2(x * window, (800, 800))))),
            radius=400,
            scaling="log",
            output_shape=(720, 400),
        )[:360]
        for x in (s, b)
    ]
    (angle, zoom), _, _ = phase_cross_correlation(*polar, upsample_factor=20)
    turn = np.vstack([cv2.getRotationMatrix2D((339.5, 386), angle / 2, np.exp(zoom * np.log(400) / 400)), [0, 0, 1]])
    for h in (turn, np.eye(3)):
        h = shift(*cv2.phaseCorrelate(warp(s, h), b.copy(), window)[0]) @ h
        if min(np.subtract(s[inside(h)].shape, s.shape)) > -80:
            return h
    return np.eye(3)


@timed
def homography(s, b):
    start = np.linalg.inv(similarity(s, b)).astype(np.float32)
    return np.linalg.inv(cv2.findTransformECC(grey(b), grey(s), start, cv2.MOTION_HOMOGRAPHY, (3, 300, 1e-6))[1])


def gradient_spectra(x):
    return [np.fft.fft2(np.diff(x, axis=a, append=np.take(x, [-1], a)), axes=(0, 1)) for a in (0, 1)]


def kernel(s, b):
    """The Eq. 2 kernel: 101 x 101, values under 5 % of the peak dropped."""
    gs, gb = gradient_spectra(s), gradient_spectra(b)
    fy, fx = np.meshgrid(*(np.fft.fftfreq(n) for n in s.shape[:2]), indexing="ij")
    smooth = 4 - 2 * np.cos(2 * np.pi * fy) - 2 * np.cos(2 * np.pi * fx)
    k = sum(p.conj() * q for p, q in zip(gs, gb, strict=False)) / (
        sum(abs(p) ** 2 for p in gs) + 1e3 * smooth[..., None] + 1e-9
    )
    k = np.roll(np.fft.ifft2(k.mean(2)).real, (50, 50), (0, 1))[:101, :101]
    k[k < 0.05 * k.max()] = 0
    return k


@timed
def centroid(s, b):
    k = kernel(s, b)
    return np.array([k.sum(0), k.sum(1)]) @ np.arange(-50, 51) / k.sum()


def align(s, b, reference):
    h = similarity(warp(s, reference), b) @ reference
    return shift(*centroid(warp(s, h)[inside(h)], b[inside(h)])) @ h


@timed
def denoise(im):
    import bm3d

    im = np.clip(im, 0, 1) ** (1 / 2.2)
    patches = np.lib.stride_tricks.sliding_window_view(im, (8, 8, 3))[::3, ::3].reshape(-1, 192)
    values = np.linalg.eigvalsh(np.cov(patches.T))
    while (values > values.mean()).sum() != (values < values.mean()).sum():
        values = values[:-1]
    return (np.clip(bm3d.bm3d_rgb(im, 1.5 * np.sqrt(values.mean())), 0, 1) ** 2.2).astype(np.float32)


@timed
def write(path, im, kind):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.rint(np.clip(im[..., ::-1], 0, 1) * np.iinfo(kind).max).astype(kind))


def main():
    ap = argparse.ArgumentParser()
    ap.add_argument("src", type=Path)
    ap.add_argument("out", type=Path)
    ap.add_argument("--jpeg-only", action="store_true")
    a = ap.parse_args()
    done = 0
    for scene in sorted(a.src.iterdir()):
        colour = {}
        for n, files in enumerate(zip(*(sorted((scene / side).glob("*.JPG")) for side in LENS), strict=False), 1):
            for subset, suffix, kind in [("J", ".JPG", np.uint8), ("R", ".ARW", np.uint16)][: 2 - a.jpeg_only]:
                s, b = (rectify(decode(f.with_suffix(suffix)), side) for f, side in zip(files, LENS, strict=False))
                if subset == "R":
                    s = denoise(s)
                elif n == 1:
                    h = reference = homography(s, b)
                else:
                    h = align(s, b, reference)
                s, b = warp(s, h)[inside(h)], b[inside(h)]
                if n == 1:
                    alpha = b.std((0, 1), np.float64) / s.std((0, 1), np.float64)
                    colour[subset] = alpha, b.mean((0, 1), np.float64) - alpha * s.mean((0, 1), np.float64)
                folder = a.out / f"RealBlur-{subset}" / scene.name
                write(folder / "gt" / f"gt_{n}.png", s * colour[subset][0] + colour[subset][1], kind)
                write(folder / "blur" / f"blur_{n}.png", b, kind)
            done += 1
    print(json.dumps({k: round(v / done, 3) for k, v in SPENT.items()}))


if __name__ == "__main__":
    main()
