"""Smear and focus, read from the power spectra of tiles, where they show whatever the scene is."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import pdist

TILE = 64
FEWEST_TILES = 8
SHORTEST_SMEAR = 3.0
_TILES = 200
_WINDOW = np.outer(np.hanning(TILE), np.hanning(TILE)).astype(np.float32)
_SHADING = 17
"""What is broader than this is taken out first, so that leaving a part out makes no edge."""
_LEAST_KEPT = 0.4
_BEST_TILES, _PLAIN = 8, 0.06
"""A tile is plain if it has under this share of the detail that so many others have."""
_SECTORS = 6
_EQUAL = 0.7
"""Two equally sharp pictures have at least this ratio of fine detail."""
_ABOVE_NOISE = 8
_DOWN, _ACROSS = np.broadcast_arrays(2 * np.pi * fft.fftfreq(TILE)[:, None], 2 * np.pi * fft.rfftfreq(TILE))
# Frequencies are in radians a pixel.
_FREQUENCY = np.hypot(_DOWN, _ACROSS)
_SMEAR_BAND, _LOW, _MIDDLE, _HIGH, _FINEST = (
    (low < _FREQUENCY) & (high > _FREQUENCY)
    for low, high in ((0.25, 2), (0.25, 0.5), (0.55, 0.8), (0.85, 1.2), (1.2, 1.55))
)
_FINER = _MIDDLE, _HIGH, _FINEST
_SECTOR = np.rint(np.arctan2(_DOWN, _ACROSS) * _SECTORS / np.pi) % _SECTORS
_LINGERING = np.array([[0.25], [1.0]])
"""The fitted poses do not show how much the hand lingered, which lets fine detail through. So each camera gets the
benefit of the doubt: the blur camera is judged by a path that hardly lingers, the sharp one by one that stops at each
pose."""
_UNDERSTATED = 1.6
"""By that second path a defocus of the sharp camera reads so many times too low, in variance."""
_MIDDLE_TRUST = (0.25, 0.5)
"""For the blur camera and the sharp one. A gross defocus leaves only noise in the high ring, and the middle one shows
it. That one also follows the shake's shape, so where there is a shake only this share of its variance counts."""
_AGREEMENT = 2
"""The high ring is believed of the sharp camera up to this many times the middle one's variance."""
_EVIDENCE = 0.22
"""The share of a spectrum's unexplained pattern that a smear must account for to be believed."""
_SOFT = 1.0
"""The log ratio of fine detail across a direction and along it, from which that is soft."""
_HIDDEN_BY_SHAKE = (1.3, 2)
"""For the blur camera and the sharp one: even what no shake could do reads so many times too low, in variance."""
_LENGTH_BIAS = 0.65
"""A smear reads about this much too long: it grows towards the frame's edges, and noise shifts its stripes."""
_LOSS_BY_SMEAR = 0.035
"""The variance of the Gaussian that a short smear passes for, for each squared pixel of its length."""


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


def smear_length(spectra: np.ndarray) -> float | None:
    """The length of the straight smear whose dark stripes cross the spectra. None if there is none to be seen."""
    # Many tiles average a scene's own patterns away, but in a scene that is mostly empty they add only noise.
    return _smear_in(spectra[_most_textured(spectra, 0.4)]) or _smear_in(spectra[_most_textured(spectra, 0.18)])


def is_soft_along(spectra: np.ndarray, degrees: float) -> bool:
    """Whether fine detail is missing in this direction, as a smear would leave it."""
    across, along = _smear_bank().wedges[:, round(degrees) % 180] @ _usual_power(spectra[_most_textured(spectra, 0.4)])
    return bool(np.log(across / along) > _SOFT)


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


def focus_difference(sharp: np.ndarray, blur: np.ndarray, path: np.ndarray, smear: float) -> float:
    """The Gaussian blur, in pixels, that the blurred image has beyond the shake's `path`. Negative if it is the other.

    `smear` is what the sharp image has and the blurred one has not.
    A shake is a thin line, which lets some fine detail through in every tile. A lens out of focus does not.
    """
    line = _thin_line(path)
    x, y = np.stack([_unscribbled(line), line], 1, dtype=np.float32)[:, :, None]
    textured = _most_textured(sharp + blur, 0.25)
    sharp_noise, blur_noise = _noise(sharp), _noise(blur)
    sharp, blur, passed = sharp[textured], blur[textured], []
    for ring in (_LOW, *_FINER):
        phases = _ACROSS[ring, None].astype(np.float32) * x + _DOWN[ring, None].astype(np.float32) * y
        by_line = np.cos(phases).mean(2) ** 2 + np.sin(phases).mean(2) ** 2
        kept = by_line + _LINGERING * (1 - by_line) / len(path)
        expected, found = kept @ sharp[:, ring].T / ring.sum(), blur[:, ring].mean(1)
        signal = np.maximum(expected - sharp_noise * kept.mean(1, keepdims=True), expected / 10)
        passed.append(np.maximum(found - blur_noise, found / 10) / signal)
    # A Gaussian takes the log power down by its variance times the squared frequency.
    low, *squares = ((_FREQUENCY[ring] ** 2).mean() for ring in (_LOW, *_FINER))
    middle, high, finest = (
        np.median(np.log(passed[0] / own), 1) / (square - low) + _LOSS_BY_SMEAR * min(smear, 5) ** 2
        for own, square in zip(passed[1:], squares, strict=True)
    )
    trust = _MIDDLE_TRUST if len(path) > 1 else (1, 1)
    in_blur = max(high[0], trust[0] * middle[0]) if high[0] > 0 else 0
    # A lens takes its share of every ring. What shows in the high one alone is a stripe of the shake's own spectrum.
    in_sharp = max(min(-high[1], -_AGREEMENT * middle[1]), -trust[1] * middle[1], 0)
    if len(path) > 1:
        # The path spreads to make up for a soft blurred image. But no line takes the finest detail as a lens does.
        in_blur = max(in_blur, _HIDDEN_BY_SHAKE[0] * finest[0])
        # It shrinks to make up for a soft sharp image. But no shake leaves more detail than it was given.
        gained = np.array([max(_ratios_by_direction(sharp, blur, blur_noise, ring).max(), 1) for ring in _FINER])
        in_sharp = max(_UNDERSTATED * in_sharp, _HIDDEN_BY_SHAKE[1] * (np.log(gained) / squares).max())
    return float(np.sqrt(in_blur) if in_blur >= in_sharp else -np.sqrt(in_sharp))


def detail_ratio(sharp: np.ndarray, blur: np.ndarray) -> float:
    """The blurred image's fine detail over the sharp one's, in the direction where that is largest.

    It counts for less if there is a direction with clearly less: both are then blurred.
    """
    textured = _most_textured(sharp + blur, 0.25)
    ratios = _ratios_by_direction(sharp[textured], blur[textured], _noise(blur), _HIGH)
    return float(ratios.max() * np.clip(ratios.min() / _EQUAL, 0, 1))


def _ratios_by_direction(sharp: np.ndarray, blur: np.ndarray, blur_noise: float, ring: np.ndarray) -> np.ndarray:
    members = np.arange(_SECTORS) == _SECTOR[ring, None]
    sharps, blurs = (spectra[:, ring] @ (members / members.sum(0)) for spectra in (sharp, blur))
    return np.median((blurs - blur_noise) / sharps, 0)


def has_detail(spectra: np.ndarray) -> bool:
    """A picture's power falls steeply with frequency, and noise's hardly at all."""
    return bool(np.quantile(spectra[:, _LOW].mean(1), 0.9) > _ABOVE_NOISE * np.median(spectra[:, _HIGH].mean(1)))


def _noise(spectra: np.ndarray) -> float:
    """From the finest detail of the emptiest tiles, which is a little more than noise."""
    return 0.8 * float(np.quantile(spectra[:, _FINEST].mean(1), 0.1))


def _thin_line(path: np.ndarray) -> np.ndarray:
    """Points along the path, without the zigzag by which poses imitate a lens out of focus."""
    extended = np.pad(path[:, :2], ((4, 4), (0, 0)), "reflect", reflect_type="odd")
    smooth, last = gaussian_filter1d(extended, 1, axis=0)[4:-4], len(path) - 1
    along = np.linspace(0, last, 6 * len(path))
    return np.array([np.interp(along, np.arange(len(path)), axis) for axis in smooth.T])


def _unscribbled(line: np.ndarray) -> np.ndarray:
    """Narrowed across its longest way by as much as it winds, since poses also imitate a defocus by filling a disc."""
    across = np.linalg.eigh(np.cov(line))[1][:, 0]
    straightness = (pdist(line.T).max() + 1e-9) / (np.hypot(*np.diff(line)).sum() + 1e-9)
    return line - (1 - straightness) * np.outer(across, across @ line)


def _most_textured(spectra: np.ndarray, share: float) -> np.ndarray:
    """This share of the tiles, or fewer in a picture that is mostly dark or plain, where the rest hold only noise."""
    energy = spectra[:, _LOW].mean(1)
    among_best = np.sort(energy)[-_BEST_TILES:][0]
    return energy >= np.clip(np.quantile(energy, 1 - share), _PLAIN * among_best, among_best)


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
    frequency, down, across = _FREQUENCY[_SMEAR_BAND], _DOWN[_SMEAR_BAND], _ACROSS[_SMEAR_BAND]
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
