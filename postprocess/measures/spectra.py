"""The power spectra of a picture's tiles, where smear and focus show whatever the scene is."""

import cv2
import numpy as np
from scipy import fft

TILE = 64
FEWEST_TILES = 8
_TILES = 200
_WINDOW = np.outer(np.hanning(TILE), np.hanning(TILE)).astype(np.float32)
_SHADING = 17
"""What is broader than this is taken out first, so that leaving a part out makes no edge."""
_LEAST_KEPT = 0.4
_BEST_TILES, _PLAIN = 8, 0.06
"""A tile is plain if it has under this share of the detail that so many others have."""
_ABOVE_NOISE = 8
# Frequencies are in radians a pixel.
DOWN, ACROSS = np.broadcast_arrays(2 * np.pi * fft.fftfreq(TILE)[:, None], 2 * np.pi * fft.rfftfreq(TILE))
FREQUENCY = np.hypot(DOWN, ACROSS)
LOW, MIDDLE, HIGH, FINEST = (
    (low < FREQUENCY) & (high > FREQUENCY) for low, high in ((0.25, 0.5), (0.55, 0.8), (0.85, 1.2), (1.2, 1.55))
)


def tile_spectra(light: np.ndarray, kept: np.ndarray | None = None) -> np.ndarray:
    """The power spectra of up to about 200 overlapping tiles of a grey image in linear light.

    `kept` fades from 1 to 0 where the image must be left out. There may then be no tiles at all.
    """
    even = np.sqrt(np.maximum(light / max(float(light.mean()), 1e-5), 0) + 0.1)
    kept = np.ones_like(even) if kept is None else kept
    stride = max(int(np.sqrt(light.size / _TILES)), TILE // 4)
    tiles, masks = (
        np.lib.stride_tricks.sliding_window_view(image, (TILE, TILE))[::stride, ::stride]
        for image in ((even - cv2.blur(even, (_SHADING, _SHADING))) * kept, kept * kept)
    )
    shares = np.einsum("ijkl,kl->ij", masks, _WINDOW**2 / (_WINDOW**2).sum())
    spectra = fft.rfft2(tiles[shares > _LEAST_KEPT] * _WINDOW)
    return (spectra.real**2 + spectra.imag**2) / shares[shares > _LEAST_KEPT, None, None] + 1e-9


def most_textured(spectra: np.ndarray, share: float) -> np.ndarray:
    """This share of the tiles, or fewer in a picture that is mostly dark or plain, where the rest hold only noise."""
    energy = spectra[:, LOW].mean(1)
    among_best = np.sort(energy)[-_BEST_TILES:][0]
    return energy >= np.clip(np.quantile(energy, 1 - share), _PLAIN * among_best, among_best)


def has_detail(spectra: np.ndarray) -> bool:
    """A picture's power falls steeply with frequency, and noise's hardly at all."""
    return bool(np.quantile(spectra[:, LOW].mean(1), 0.9) > _ABOVE_NOISE * np.median(spectra[:, HIGH].mean(1)))
