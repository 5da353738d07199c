"""A rough shake to start from, sampled from one blur kernel for the whole frame."""

from collections.abc import Iterator

import cv2
import numpy as np

from postprocess.imaging.pixels import resize
from postprocess.kernel import estimate_kernel
from postprocess.shake import MOTIONS, Shake

_REDUCTION = 2
"""The kernel is found at half the fit's size."""
_REACH = 0.22
"""Of the longer side. The sharp frame's pose is at one end of the path, so the kernel's radius is the whole shake."""
_SMOOTHNESS = 2000
"""Of the kernel, for images whose mean light is 1."""
_BRIGHTEST, _SHADING = 6, 49
"""Light over this many times the mean is a lamp's, and what is broader than this many pixels is shading."""
_PARTING = 0.25
"""In pixels. Two poses in one place would never part."""
_FEWEST_POSES, _MOST_POSES = 6, 20
"""Between these, there is about one for each pixel of the kernel's extent."""
_WHOLE, _PEAK, _TIP = (0.12, 0.25), (0.35, 0.99), (0.65, 0.99)
"""The kernel's floor as a share of its peak, and the least mass of a part against the largest."""


def guess_shakes(sharp: np.ndarray, blur: np.ndarray, focal: float, moving: bool) -> Iterator[Shake]:
    """From two grey images in linear light, the likelier guess first.

    Repeating patterns, or a smear in the sharp image, give the kernel echoes. The second guess keeps only its peak.
    A large moving thing adds a ridge that starts at the background's peak, so then it keeps only the tip.
    """
    sharp, blur = _detail(sharp), _detail(blur)
    kernel = estimate_kernel(sharp, blur, _SMOOTHNESS, min(round(_REACH * max(sharp.shape)), min(sharp.shape) // 3))
    for floor, least_mass in (_WHOLE, _TIP if moving else _PEAK):
        yield _sample(_without_specks(kernel, floor, least_mass), focal)


def _sample(kernel: np.ndarray, focal: float) -> Shake:
    rows, columns = np.nonzero(kernel)
    count = int(np.clip(3 + np.hypot(np.ptp(rows), np.ptp(columns)), _FEWEST_POSES, _MOST_POSES))
    quantiles = np.searchsorted(np.cumsum(kernel) / kernel.sum(), (np.arange(count) + 0.5) / count)
    y, x = np.unravel_index(quantiles, kernel.shape)
    poses = np.zeros((count, len(MOTIONS)))
    poses[:, :2] = _REDUCTION * (len(kernel) // 2 - np.column_stack([x, y]))
    poses[:, :3] += np.random.default_rng(0).normal(0, _PARTING, (count, 3))
    return Shake(poses / focal)


def _detail(light: np.ndarray) -> np.ndarray:
    """Without lamps, shading and the frame's edges, all of which would swamp the kernel."""
    mean = max(float(np.nanmean(light)), 1e-5)
    even = np.sqrt(np.clip(np.nan_to_num(light, nan=mean) / mean, 0, _BRIGHTEST))
    small = resize(even, (len(even) // _REDUCTION, even.shape[1] // _REDUCTION))
    window = np.outer(*(np.minimum(3 * np.hanning(length), 1) for length in small.shape))
    return (small - cv2.blur(small, (_SHADING, _SHADING))) * window.astype(np.float32)


def _without_specks(kernel: np.ndarray, floor: float, least_mass: float) -> np.ndarray:
    kernel = np.maximum(kernel - floor * kernel.max(), 0)
    _, labels = cv2.connectedComponents((kernel > 0).view(np.uint8))
    masses = np.bincount(labels.ravel(), kernel.ravel())
    return kernel * (masses > least_mass * masses.max())[labels]
