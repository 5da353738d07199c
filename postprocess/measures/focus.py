"""Which of two pictures is softer than the shake explains, read from their spectra."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from postprocess.measures.spectra import ACROSS, DOWN, FINEST, FREQUENCY, HIGH, LOW, MIDDLE, most_textured
from postprocess.shake import extent

_SECTORS = 6
_EQUAL = 0.7
"""Two equally sharp pictures have at least this ratio of fine detail."""
_FINER = MIDDLE, HIGH, FINEST
_SECTOR = np.rint(np.arctan2(DOWN, ACROSS) * _SECTORS / np.pi) % _SECTORS
_LINGERING = np.array([[0.25], [1.0]])
"""The fitted poses do not show how much the hand lingered, which lets fine detail through. So each camera gets the
benefit of the doubt: the blur camera is judged by a path that hardly lingers, the sharp one by one that stops at each
pose."""
_UNDERSTATED = 1.6
"""By that second path a defocus of the sharp camera reads so many times too low, in variance."""
_MIDDLE_TRUST = (0.25, 0.5)
"""For the blur camera and the sharp one. A gross defocus leaves only noise in the high ring, and the middle one shows
it. That one also follows the shake's shape, so where there is a shake only this share of its variance counts."""
_UNDOUBTED = 0.8
"""Once the finest ring is all noise, the blur camera reads too low. So this share counts of what both other rings have
lost by the path that stops."""
_AGREEMENT, _WITH_FINEST = 2, 0.6
"""The high ring's variance is believed of the sharp camera up to the first times the middle one's, and of the blur
camera up to the second times its sum with the finest one's."""
_HIDDEN_BY_SHAKE = (1.3, 2)
"""For the blur camera and the sharp one: even what no shake could do reads so many times too low, in variance."""
_CLEAR = 2.5
"""The finest ring holds detail, and not just noise, from this many times the noise."""
_LOSS_BY_SMEAR = 0.035
"""The variance of the Gaussian that a short smear passes for, for each squared pixel of its length."""


def focus_difference(sharp: np.ndarray, blur: np.ndarray, path: np.ndarray, smear: float) -> float:
    """The Gaussian blur, in pixels, that the blurred image has beyond the shake's `path`. Negative if it is the other.

    `smear` is what the sharp image has and the blurred one has not.
    A shake is a thin line, which lets some fine detail through in every tile. A lens out of focus does not.
    """
    line = _thin_line(path)
    x, y = np.stack([_unscribbled(line), line], 1, dtype=np.float32)[:, :, None]
    textured = most_textured(sharp + blur, 0.25)
    sharp_noise, blur_noise = _noise(sharp), _noise(blur)
    sharp, blur, passed = sharp[textured], blur[textured], []
    for ring in (LOW, *_FINER):
        phases = ACROSS[ring, None].astype(np.float32) * x + DOWN[ring, None].astype(np.float32) * y
        by_line = np.cos(phases).mean(2) ** 2 + np.sin(phases).mean(2) ** 2
        kept = by_line + _LINGERING * (1 - by_line) / len(path)
        expected, found = kept @ sharp[:, ring].T / ring.sum(), blur[:, ring].mean(1)
        signal = np.maximum(expected - sharp_noise * kept.mean(1, keepdims=True), expected / 10)
        passed.append(np.maximum(found - blur_noise, found / 10) / signal)
    # A Gaussian takes the log power down by its variance times the squared frequency.
    low, *squares = ((FREQUENCY[ring] ** 2).mean() for ring in (LOW, *_FINER))
    middle, high, finest = (
        np.median(np.log(passed[0] / own), 1) / (square - low) + _LOSS_BY_SMEAR * min(smear, 5) ** 2
        for own, square in zip(passed[1:], squares, strict=True)
    )
    trust = _MIDDLE_TRUST if len(path) > 1 else (1, 1)
    shows_finest = len(path) > 1 and np.median(sharp[:, FINEST].mean(1)) > _CLEAR * sharp_noise
    # A lens takes its share of every ring. What shows in the high one alone is a stripe of the shake's own spectrum.
    by_high = min(high[0], _WITH_FINEST * (high[0] + finest[0])) if shows_finest else high[0]
    in_blur = max(by_high, trust[0] * middle[0], _UNDOUBTED * min(middle[1], high[1]), 0) if high[0] > 0 else 0
    in_sharp = max(min(-high[1], -_AGREEMENT * middle[1]), -trust[1] * middle[1], 0)
    if shows_finest:
        # The path spreads to make up for a soft blurred image. But no line takes the finest detail as a lens does.
        in_blur = max(in_blur, _HIDDEN_BY_SHAKE[0] * finest[0])
    if len(path) > 1:
        # It shrinks to make up for a soft sharp image. But no shake leaves more detail than it was given.
        gained = np.array([max(_ratios_by_direction(sharp, blur, blur_noise, ring).max(), 1) for ring in _FINER])
        in_sharp = max(_UNDERSTATED * in_sharp, _HIDDEN_BY_SHAKE[1] * (np.log(gained) / squares).max())
    return float(np.sqrt(in_blur) if in_blur >= in_sharp else -np.sqrt(in_sharp))


def detail_ratio(sharp: np.ndarray, blur: np.ndarray) -> float:
    """The blurred image's fine detail over the sharp one's, in the direction where that is largest.

    It counts for less if there is a direction with clearly less: both are then blurred.
    """
    textured = most_textured(sharp + blur, 0.25)
    ratios = _ratios_by_direction(sharp[textured], blur[textured], _noise(blur), HIGH)
    return float(ratios.max() * np.clip(ratios.min() / _EQUAL, 0, 1))


def _ratios_by_direction(sharp: np.ndarray, blur: np.ndarray, blur_noise: float, ring: np.ndarray) -> np.ndarray:
    members = np.arange(_SECTORS) == _SECTOR[ring, None]
    sharps, blurs = (spectra[:, ring] @ (members / members.sum(0)) for spectra in (sharp, blur))
    return np.median((blurs - blur_noise) / sharps, 0)


def _noise(spectra: np.ndarray) -> float:
    """From the finest detail of the emptiest tiles, which is a little more than noise."""
    return 0.8 * float(np.quantile(spectra[:, FINEST].mean(1), 0.1))


def _thin_line(path: np.ndarray) -> np.ndarray:
    """Points along the path, without the zigzag by which poses imitate a lens out of focus."""
    extended = np.pad(path[:, :2], ((4, 4), (0, 0)), "reflect", reflect_type="odd")
    smooth, last = gaussian_filter1d(extended, 1, axis=0)[4:-4], len(path) - 1
    along = np.linspace(0, last, 6 * len(path))
    return np.array([np.interp(along, np.arange(len(path)), axis) for axis in smooth.T])


def _unscribbled(line: np.ndarray) -> np.ndarray:
    """Narrowed across its longest way by as much as it winds, since poses also imitate a defocus by filling a disc."""
    across = np.linalg.eigh(np.cov(line))[1][:, 0]
    straightness = (extent(line.T) + 1e-9) / (np.hypot(*np.diff(line)).sum() + 1e-9)
    return line - (1 - straightness) * np.outer(across, across @ line)
