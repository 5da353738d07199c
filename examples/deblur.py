"""Deblur a folder with scikit-image's Richardson-Lucy deconvolution.

    python examples/deblur.py BLURRED RESULTS

The shake is unknown, so a Gaussian stands in for it. That is the weakest of baselines: put your method in `deblur`.
"""

import sys
from pathlib import Path

import numpy as np
from skimage import filters, io, restoration, util

SIGMA_PX, ITERATIONS = 1.5, 5
MARGIN = 20


def deblur(image: np.ndarray) -> np.ndarray:
    point = np.pad([[1.0]], 5)
    kernel = filters.gaussian(point, SIGMA_PX)[..., None]
    # The library takes everything beyond the edge for black, which would ring.
    padded = np.pad(util.img_as_float32(image), [(MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)], mode="symmetric")
    restored = restoration.richardson_lucy(padded, kernel, ITERATIONS, filter_epsilon=1e-6)
    return util.img_as_ubyte(restored[MARGIN:-MARGIN, MARGIN:-MARGIN].clip(0, 1))


if __name__ == "__main__":
    blurred, results = map(Path, sys.argv[1:])
    results.mkdir(parents=True, exist_ok=True)
    for path in sorted(blurred.glob("*.png")):
        io.imsave(results / path.name, deblur(io.imread(path)), check_contrast=False)
