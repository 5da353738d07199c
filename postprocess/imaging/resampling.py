"""Undistortion, warp and reduction as one resampling of a camera's picture."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numba import njit

from postprocess.imaging import grid, tone
from postprocess.imaging.pixels import quantise, resize
from postprocess.imaging.vectors import four_from, load, store
from postprocess.imaging.warp import Warp, translation, zoom

UNMOVED = Warp(np.eye(3))
_WHITE = np.iinfo(np.uint16).max
_SOFT_STEP = 1.4
"""From this many source pixels to an output pixel, drawing averages. Below, it interpolates."""


@dataclass(frozen=True)
class Picture:
    """A developed frame, or a part of it that holds the crop."""

    pixels: np.ndarray
    """(rows, columns, channels), in any number type."""
    white: float
    """The value that stands for 1."""
    from_crop: np.ndarray
    """3x3, from the un-mirrored crop's pixels to these. It undoes any mirroring, offset and reduction."""
    linear: bool
    """Whether the values are proportional to light. If not, they have been through a tone curve."""
    curve_undone: bool = False
    """Whether the pixels of a picture that is not linear are held as light. Drawing gives it a curve again."""

    @classmethod
    def of(cls, image: np.ndarray, linear: bool = False) -> Picture:
        """An image that is its own crop. Floats are in 0..1."""
        white = np.iinfo(image.dtype).max if image.dtype.kind == "u" else 1
        return cls(np.ascontiguousarray(np.atleast_3d(image)), white, np.eye(3), linear)

    def in_light(self, curve: tone.Curve) -> Picture:
        """To be averaged as blur averages. The mean of a JPEG's values is too dark wherever it has fine detail.

        `curve` is its own. It is drawn with the assumed one.
        """
        if self.linear or self.curve_undone:
            return self
        pixels, white = self.pixels, self.white
        if pixels.dtype.kind == "f":
            pixels, white = quantise(pixels, np.uint16), _WHITE
        light = curve(np.arange(np.iinfo(pixels.dtype).max + 1) / white)
        pixels = cv2.LUT(pixels, quantise(light, np.uint16)).reshape(pixels.shape)
        return replace(self, pixels=pixels, white=_WHITE, curve_undone=True)

    def cut_out(self, corner: tuple[int, int], size: tuple[int, int]) -> np.ndarray:
        """The sensor's own pixels, un-mirrored, from the crop's `corner` on. Both are across and down."""
        to_pixels, flags = self.from_crop @ translation(*corner), cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
        return cv2.warpAffine(self.pixels, to_pixels[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def step(self, camera: Camera, canvas: Canvas) -> float:
        """How many of these pixels one of the canvas spans."""
        return abs(self.from_crop[0, 0]) * camera.intrinsics[0, 0] / canvas.intrinsics[0, 0]

    def reduced_for(self, camera: Camera, canvas: Canvas) -> Picture:
        """Averaged over squares, to about twice the canvas's resolution."""
        step = self.step(camera, canvas)
        if step < 2 * _SOFT_STEP:
            return self
        factor = max(round(step / 2), 2)
        rows, columns = (length // factor for length in self.pixels.shape[:2])
        pixels = resize(self.pixels[: rows * factor, : columns * factor], (rows, columns))
        return replace(self, pixels=pixels, from_crop=zoom(1 / factor, 1 / factor) @ self.from_crop)


@dataclass(frozen=True)
class Camera:
    intrinsics: np.ndarray
    """3x3, in pixels of the un-mirrored crop."""
    distortion: tuple[float, float, float]
    """OpenCV's k1, k2 and k3."""
    crop_shape: grid.Shape


@dataclass(frozen=True)
class Canvas:
    """The output: an undistorted camera."""

    intrinsics: np.ndarray
    shape: grid.Shape

    def resized(self, shape: grid.Shape) -> Canvas:
        return Canvas(zoom(shape[1] / self.shape[1], shape[0] / self.shape[0]) @ self.intrinsics, shape)


def locate(camera: Camera, canvas: Canvas, warp: Warp = UNMOVED, rows: slice = np.s_[:]) -> np.ndarray:
    """For each output pixel of these rows, the point of the camera's crop that it shows: (2, rows, columns)."""
    top, places = rows.indices(canvas.shape[0])[0], warp.offsets_at(canvas.shape, rows)
    to_ray = np.linalg.inv(canvas.intrinsics) @ warp.homography @ translation(0, top)
    _through_lens(places, to_ray, camera.intrinsics, np.array(camera.distortion, float))
    return places


def inside(camera: Camera, places: np.ndarray) -> np.ndarray:
    rows, columns = camera.crop_shape
    return (places[0] >= -0.5) & (places[0] <= columns - 0.5) & (places[1] >= -0.5) & (places[1] <= rows - 0.5)


def draw(picture: Picture, camera: Camera, canvas: Canvas, places: np.ndarray) -> np.ndarray:
    """The picture at `places`, filtered to suit the output's size: float32 (rows, columns, channels)."""
    picture = picture.reduced_for(camera, canvas)
    # At two source pixels a step, a cubic B-spline spreads as an area average does. At one, Catmull-Rom interpolates.
    softness = 1.0 if picture.step(camera, canvas) >= _SOFT_STEP else 0.0
    out = np.empty((*places.shape[1:], picture.pixels.shape[2]), np.float32)
    from_crop = picture.from_crop.astype(np.float32)
    _sample(picture.pixels, from_crop, places, _cubic(softness), np.float32(1 / picture.white), out)
    return tone.from_light(out) if picture.curve_undone else out


def _cubic(softness: float) -> np.ndarray:
    """Rows are the four taps' weights, as polynomials in the fraction, from the constant term up."""
    b_spline = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6
    catmull_rom = np.array([[0, -1, 2, -1], [2, 0, -5, 3], [0, 1, 4, -3], [0, 0, -1, 1]]) / 2
    return (softness * b_spline + (1 - softness) * catmull_rom).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _through_lens(places: np.ndarray, to_ray: np.ndarray, intrinsics: np.ndarray, distortion: np.ndarray) -> None:
    a, b, c, d, e, f, g, h, i = to_ray.ravel()
    fx, _, cx, _, fy, cy = intrinsics.ravel()[:6]
    k1, k2, k3 = distortion
    for row in range(places.shape[1]):
        xs, ys = places[0, row], places[1, row]
        for column in range(len(xs)):
            u, v = column + np.float64(xs[column]), row + np.float64(ys[column])
            w = 1 / (g * u + h * v + i)
            x, y = (a * u + b * v + c) * w, (d * u + e * v + f) * w
            r2 = x * x + y * y
            bulge = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
            xs[column], ys[column] = fx * x * bulge + cx, fy * y * bulge + cy


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _taps(
    places: np.ndarray,
    gain: float,
    start: float,
    length: int,
    stride: int,
    cubic: np.ndarray,
    at: np.ndarray,
    weights: np.ndarray,
) -> None:
    for tap in range(4):
        c0, c1, c2, c3 = cubic[tap]
        for i in range(len(places)):
            place = min(max(gain * places[i] + start, np.float32(-1)), np.float32(length))
            whole = np.floor(place)
            t = place - whole
            weights[tap, i] = c0 + t * (c1 + t * (c2 + t * c3))
            at[tap, i] = min(max(int(whole) + tap - 1, 0), length - 1) * stride


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sample(
    pixels: np.ndarray, from_crop: np.ndarray, places: np.ndarray, cubic: np.ndarray, scale: float, out: np.ndarray
) -> None:
    height, width, channels = pixels.shape
    flat, columns = pixels.ravel(), out.shape[1]
    xs, ys = np.empty((4, columns), np.uint32), np.empty((4, columns), np.uint32)
    across, down = np.empty((4, columns), np.float32), np.empty((4, columns), np.float32)
    second, third = np.uint64(min(1, channels - 1)), np.uint64(channels - 1)
    for row in range(out.shape[0]):
        _taps(places[0, row], from_crop[0, 0], from_crop[0, 2], width, channels, cubic, xs, across)
        _taps(places[1, row], from_crop[1, 1], from_crop[1, 2], height, width * channels, cubic, ys, down)
        for column in range(columns):
            # Clear of the edges, the four RGB pixels of each row of taps lie in one run, and are taken as one vector.
            first, is_run = np.intp(xs[0, column]), channels == 3 and xs[3, column] - xs[0, column] == 9
            if is_run and first + ys[3, column] + 16 <= len(flat) and column + 1 < columns:
                run = load(flat, first + ys[0, column], 16) * down[0, column]
                for j in range(1, 4):
                    run = run + load(flat, first + ys[j, column], 16) * down[j, column]
                left = four_from(run, 0) * across[0, column] + four_from(run, 3) * across[1, column]
                right = four_from(run, 6) * across[2, column] + four_from(run, 9) * across[3, column]
                store(out, 3 * (row * columns + column), (left + right) * scale)  # The next pixel covers the fourth.
                continue
            red = green = blue = np.float32(0)
            for j in range(4):
                for i in range(4):
                    at, weight = np.uint64(ys[j, column]) + xs[i, column], down[j, column] * across[i, column]
                    red += weight * np.float32(flat[at])
                    green += weight * np.float32(flat[at + second])
                    blue += weight * np.float32(flat[at + third])
            out[row, column, 0], out[row, column, second], out[row, column, third] = (
                red * scale,
                green * scale,
                blue * scale,
            )
