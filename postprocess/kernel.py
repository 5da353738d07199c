"""The paper's blur kernel (its Eq. 2), the kernel's centroid, and the alignment measure of its Table 1."""

import numpy as np
from scipy import fft

PAPER_SMOOTHNESS = 1000.0
PAPER_RADIUS = 50


def estimate_kernel(
    sharp: np.ndarray, blur: np.ndarray, smoothness: float = PAPER_SMOOTHNESS, radius: int = PAPER_RADIUS
) -> np.ndarray:
    """The k that minimises |k * grad(sharp) - grad(blur)|^2 + smoothness |grad(k)|^2, averaged over channels.

    It is 2 radius + 1 pixels square and sums to 1. Values under 5 % of its peak are dropped.
    """
    sharp, blur = np.atleast_3d(sharp), np.atleast_3d(blur)
    size = [fft.next_fast_len(max(length, 2 * radius + 1), real=True) for length in sharp.shape[:2]]
    down, across = fft.fftfreq(size[0])[:, None], fft.rfftfreq(size[1])
    roughness = (4 - 2 * np.cos(2 * np.pi * down) - 2 * np.cos(2 * np.pi * across)).astype(np.float32)
    cross, power = 0, smoothness * roughness[..., None] + 1e-9
    for axis in (0, 1):
        sharp_edges, blur_edges = (fft.rfft2(np.diff(x, axis=axis), size, axes=(0, 1)) for x in (sharp, blur))
        cross, power = cross + sharp_edges.conj() * blur_edges, power + np.abs(sharp_edges) ** 2
    whole = fft.irfft2((cross / power).mean(2), size)
    kernel = np.roll(whole, (radius, radius), (0, 1))[: 2 * radius + 1, : 2 * radius + 1]
    if kernel.max() <= 0:  # Flat images say nothing.
        return np.pad([[1.0]], radius)
    kernel[kernel < 0.05 * kernel.max()] = 0
    return kernel / kernel.sum()


def centroid(kernel: np.ndarray) -> np.ndarray:
    """(x, y) from the kernel's middle: how far the sharp image must move to line up with the blurred one."""
    return np.array([kernel.sum(axis) @ (np.arange(n) - (n - 1) / 2) for axis, n in enumerate(kernel.shape[::-1])])


def cell_displacement(sharp: np.ndarray, blur: np.ndarray) -> float:
    """Table 1's measure: the mean distance of the centroids of 2 x 2 cells' kernels from the middle."""
    y, x = ((length + 1) // 2 for length in sharp.shape[:2])
    cells = [(rows, columns) for rows in (slice(y), slice(y, None)) for columns in (slice(x), slice(x, None))]
    return float(np.mean([np.hypot(*centroid(estimate_kernel(sharp[cell], blur[cell]))) for cell in cells]))
