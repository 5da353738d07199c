"""The real shakes of Levin et al. (CVPR 2009), whose measured kernels give the true mean position."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import io, ndimage, optimize


def levin_pairs(folder: Path) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The sharp image, the blurred one, and the shift (x, y) from the first to its mean position in the second."""
    for path in sorted(folder.glob("*.mat")):
        saved = io.loadmat(path)
        sharp, blur, kernel = saved["x"], saved["y"], saved["f"][::-1, ::-1]
        centroid = np.array(ndimage.center_of_mass(kernel)) - (np.array(kernel.shape) - 1) / 2
        shift = centroid + _leftover_shift(ndimage.convolve(sharp, kernel), blur)
        yield sharp.astype(np.float32), blur.astype(np.float32), shift[::-1]


def _leftover_shift(convolved: np.ndarray, blur: np.ndarray) -> np.ndarray:
    """The stored kernels are centred on their support, which leaves a shift of a few pixels."""

    def differences(shift: np.ndarray, order: int = 3) -> np.ndarray:
        return (ndimage.shift(convolved, shift, order=order) - blur)[30:-30, 30:-30].ravel()

    start = min(np.ndindex(11, 11), key=lambda at: (differences(np.subtract(at, 5), 0) ** 2).sum())
    return optimize.least_squares(differences, np.subtract(start, 5.01), diff_step=1e-3, xtol=1e-3).x
