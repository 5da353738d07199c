"""Smear and focus, read from power spectra, where they show whatever the scene is."""

from functools import cache

import numpy as np
from scipy import fft

_TILE = 64
_DOWN, _ACROSS = np.broadcast_arrays(2 * np.pi * fft.fftfreq(_TILE)[:, None], 2 * np.pi * fft.rfftfreq(_TILE))
_FREQUENCY = np.hypot(_DOWN, _ACROSS)
"""In radians a pixel."""
_SMEAR_BAND = (_FREQUENCY > 0.25) & (_FREQUENCY < 2.0)
_LOW, _HIGH = (0.25, 0.5), (0.85, 1.25)


def tile_spectra(light: np.ndarray) -> np.ndarray:
    """The power spectra of overlapping tiles of a grey image in linear light."""
    mean = max(float(light.mean()), 1e-5)
    even = np.sqrt(np.maximum(light / mean, 0) + 0.1)
    stride = max(int(np.sqrt(light.size / 200)), _TILE // 4)
    tiles = np.lib.stride_tricks.sliding_window_view(even, (_TILE, _TILE))[::stride, ::stride].reshape(-1, _TILE, _TILE)
    window = np.outer(np.hanning(_TILE), np.hanning(_TILE)).astype(np.float32)
    spectra = fft.rfft2((tiles - tiles.mean((1, 2), keepdims=True)) * window)
    return spectra.real**2 + spectra.imag**2 + 1e-9


def tile_weights(spectra: np.ndarray) -> np.ndarray:
    """Lets every textured tile count alike, so that no one lamp or pattern sets the average."""
    energy = _ring(spectra, _LOW)
    typical = np.quantile(energy, 0.8)
    return energy**2 / (energy + typical / 2) ** 3


def smear_length(power: np.ndarray) -> float:
    """The length of the straight smear that best explains a spectrum. A smear leaves dark stripes across it."""
    lengths, templates, energies = _smear_templates()
    return float(lengths[np.argmin(energies - 2 * templates @ np.log(power[_SMEAR_BAND]))])


def focus_difference(sharp_power: np.ndarray, blur_power: np.ndarray, path: np.ndarray) -> float:
    """The Gaussian blur, in pixels, that one image has beyond the other once the shake's `path` is allowed for."""
    along = np.linspace(0, len(path) - 1, 16 * len(path))
    x, y = (np.interp(along, np.arange(len(path)), axis) for axis in path.T[:2])
    passed = []
    for band in (_LOW, _HIGH):
        ring = (_FREQUENCY > band[0]) & (_FREQUENCY < band[1])
        phases = (np.outer(_ACROSS[ring], x) + np.outer(_DOWN[ring], y)).astype(np.float32)
        kept = np.cos(phases).mean(1) ** 2 + np.sin(phases).mean(1) ** 2
        sharp, blur = (p[ring] - 0.8 * _noise(p) for p in (sharp_power, blur_power))
        passed.append(max(blur.mean(), 1e-12) / max((sharp * kept).mean(), 1e-12))
    excess = np.log(passed[0] / passed[1]) / (np.mean(_HIGH) ** 2 - np.mean(_LOW) ** 2)
    return float(np.sign(excess) * np.sqrt(abs(excess)))


def _noise(power: np.ndarray) -> float:
    return float(np.quantile(power[(_FREQUENCY > 1.2) & (_FREQUENCY < 2)], 0.1))


def _ring(power: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    return power[..., (_FREQUENCY > band[0]) & (_FREQUENCY < band[1])].mean(-1)


@cache
def _smear_templates() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log spectra of smears, less all that a scene could mimic: any falloff with frequency, any bias by direction."""
    frequency, down, across = _FREQUENCY[_SMEAR_BAND], _DOWN[_SMEAR_BAND], _ACROSS[_SMEAR_BAND]
    angle = np.arctan2(down, across)
    scene = [np.log(frequency) ** n for n in range(4)] + [
        f(2 * n * angle) for n in range(1, 13) for f in (np.sin, np.cos)
    ]
    mimics = np.linalg.qr(np.array(scene).T)[0].astype(np.float32)
    lengths = np.r_[0, np.arange(1.5, 8, 0.25), np.arange(8, 20.1, 0.75)]
    smears = np.array([(n, a) for n in lengths for a in np.linspace(0, np.pi, 3 * int(n) + 12, endpoint=False)])
    turned = np.column_stack([np.cos(smears[:, 1]), np.sin(smears[:, 1])]) * smears[:, :1] / (2 * np.pi)
    kept = np.sinc((turned @ [across, down]).astype(np.float32)) ** 2
    templates = np.vstack(
        [np.log(kept + (floor * (0.3 + frequency**2)).astype(np.float32)) for floor in (0.01, 0.05, 0.2)]
    )
    templates -= templates @ mimics @ mimics.T
    return np.tile(smears[:, 0], 3), templates, (templates**2).sum(1)
