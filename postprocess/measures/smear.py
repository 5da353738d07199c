"""A straight smear, read from the dark stripes that it leaves in a picture's spectra."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from postprocess.measures.spectra import ACROSS, DOWN, FREQUENCY, most_textured

SHORTEST_SMEAR = 3.0
_SMEAR_BAND = (FREQUENCY > 0.25) & (FREQUENCY < 2)
_EVIDENCE = 0.22
"""The share of a spectrum's unexplained pattern that a smear must account for to be believed."""
_SOFT, _SOFT_LENGTH = 2.7, 4
"""Fine detail across a smear over that along it is at least the first, and its length in units of the second."""
_LENGTH_BIAS = 0.65
"""A smear reads about this much too long: it grows towards the frame's edges, and noise shifts its stripes."""


def smear_length(spectra: np.ndarray) -> float | None:
    """The length of the straight smear whose dark stripes cross the spectra. None if there is none to be seen."""
    # Many tiles average a scene's own patterns away, but in a scene that is mostly empty they add only noise.
    return _smear_in(spectra[most_textured(spectra, 0.4)]) or _smear_in(spectra[most_textured(spectra, 0.18)])


def is_soft_along(spectra: np.ndarray, length: float, degrees: float) -> bool:
    """Whether as much fine detail is missing in this direction as a smear of this length would take."""
    across, along = _smear_bank().wedges[:, round(degrees) % 180] @ _usual_power(spectra[most_textured(spectra, 0.4)])
    return bool(across / along > max(_SOFT, length / _SOFT_LENGTH))


def _usual_power(spectra: np.ndarray) -> np.ndarray:
    powers = spectra[:, _SMEAR_BAND]
    return (powers / powers.mean(1, keepdims=True)).mean(0)


def _smear_in(spectra: np.ndarray) -> float | None:
    power, bank = _usual_power(spectra), _smear_bank()
    logs = np.log(power)
    stripes = logs - logs @ bank.mimics @ bank.mimics.T
    explained = (2 * bank.stripes @ stripes - bank.stripe_energies) / (stripes @ stripes + 1e-9)
    # A smear also takes the fine detail from its own direction. Stripes without that are a fence or a row of windows.
    # The clearer they are, the less of it is asked for, since the scene's own grain may run along the smear.
    best = np.argmax(explained)
    across, along = bank.wedges[:, bank.degrees[best]] @ power
    clarity = explained[best] / _EVIDENCE
    believed = clarity > 1 and clarity**2 * np.log(across / along) > min(0.14 * bank.lengths[best], 0.9)
    return float(bank.lengths[best] - _LENGTH_BIAS) if believed else None


@dataclass(frozen=True)
class _SmearBank:
    """Log spectra of smears, split into what a scene could mimic and the stripes that it cannot."""

    mimics: np.ndarray
    """An orthonormal basis for any falloff with frequency and any bias by direction."""
    wedges: np.ndarray
    """(2, 180, frequencies): averages of the fine detail across each whole degree's direction, and along it."""
    lengths: np.ndarray
    degrees: np.ndarray
    stripes: np.ndarray
    stripe_energies: np.ndarray


@cache
def _smear_bank() -> _SmearBank:
    frequency, down, across = FREQUENCY[_SMEAR_BAND], DOWN[_SMEAR_BAND], ACROSS[_SMEAR_BAND]
    angle, octave = np.arctan2(down, across), np.log(frequency)
    radial = [octave**n for n in range(5)]
    directional = [
        wave(2 * n * angle) * tilt for n in range(1, 15) for wave in (np.sin, np.cos) for tilt in (1, octave)
    ]
    mimics = np.linalg.qr(np.array(radial + directional).T)[0].astype(np.float32)
    sizes = np.r_[np.arange(SHORTEST_SMEAR, 8, 0.25), np.arange(8, 18, 0.75)]
    lengths, angles = np.array([(n, a) for n in sizes for a in np.linspace(0, np.pi, 3 * int(n) + 12, False)]).T
    smears = np.column_stack([np.cos(angles), np.sin(angles)]) * lengths[:, None] / (2 * np.pi)
    kept = np.sinc((smears @ [across, down]).astype(np.float32)) ** 2
    noise_floors = [(level * (0.3 + frequency**2)).astype(np.float32) for level in (0.01, 0.05, 0.2)]
    logs = np.vstack([np.log(kept + floor) for floor in noise_floors])
    stripes = logs - logs @ mimics @ mimics.T
    alignment = np.abs(np.cos(angle - np.radians(np.arange(180))[:, None]))
    wedges = np.array([alignment < 0.25, alignment > 0.97]) & (frequency > 0.6) & (frequency < 1.3)
    all_lengths, degrees = np.tile([lengths, np.degrees(angles)], len(noise_floors))
    averages = (wedges / wedges.sum(2, keepdims=True)).astype(np.float32)
    return _SmearBank(mimics, averages, all_lengths, degrees.astype(int), stripes, (stripes**2).sum(1))
