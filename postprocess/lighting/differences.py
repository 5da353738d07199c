"""Where the blurred image differs from the re-blurred sharp one, and whether that is light or movement.

Light that differs leaves the ratio of the two smooth, or smooth between steps, and a median filter passes both.
Where something moved, the ratio has the texture of the thing, or of what it hid.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from postprocess.imaging import tone
from postprocess.imaging.light import DARK, Near, smooth
from postprocess.imaging.pixels import brightest
from postprocess.lighting.samples import Samples, mean_channel

_NEAR, _WIDE = 1.2, 3.5
"""Gaussian windows, in cells."""
_QUIET = 0.3
"""This quantile of the frame is taken to show only noise."""
_NOISE, _DETAIL, _FAINT = 6, 0.3, 0.07
"""A place differs if its squared log ratio is over this many times the noise, this share of its detail (which a little
misalignment would explain) and the square of this, together."""
_VISIBLE = 6 / 255
"""Twice what noise alone leaves between a ground truth and the true light."""
_CHROMA = 0.3
"""The weight of colour beside brightness. Two cameras never render saturated colours quite alike."""
_FEEBLE = 0.2
"""In a saturated colour, a channel with under this share of the light holds mostly noise that was cut off at black."""
_AMONG_LAMPS = 2
"""Beside clipped lamps, more passes for black: their share of the frame's light counts this many times."""
_MEDIAN = 5
"""The median filter's side, in cells."""
_UNLIKE, _ALIKE = 0.2, 0.1
"""The ratio's texture against both images'. It is 1 if they are unrelated."""
_SMOOTH, _UNEVEN = 0.005, 0.06
"""The ratio's texture is not counted under the first, nor under the second as a share of the ratio itself."""
_BRIGHTEST_REFLECTION, _TINT = 1.15, 0.25
"""Light differs by at most this log ratio, which is 1.7 stops, and by this angle between the colours, in radians."""
_BLACK = 0.03
"""Of the mean light. Darker colours have no ratio or hue to speak of."""
_HIDDEN, _LIKE_AROUND = 0.25, (0.4, 4)
"""Texture is hidden where one image has under the first share of the other's and of the surroundings', and the other
has about the surroundings'. More would be the edge of a reflection."""
_SHOULDER = 0.45
"""Over this much light, a tone curve or one clipped colour flattens texture by itself."""
_MOVED_VOTES, _LIT_VOTES = 0.2, 0.4
"""The share of the differing cells around that must be unlike, less half of those alike; or that must be alike."""
_TRAIL = 0.05
"""A place counts as a trail's if this share of the cells around it are."""
_SPECK = 0.002
"""Of the frame. A smaller part is marked in the mask, but may be a JPEG's blocks or an edge that is a little out."""
_LAMP = 0.35
"""A streak that stands this far out of its surroundings, in log light, may be a small lamp's. Such a lamp clips before
the picture is reduced, so its streak is brighter than any re-blurring. If it flickers, it may be dimmer."""
_LEVEL, _LEVEL_SHARE, _ONE_SIGN = 0.04, 0.2, 0.9
"""A part is a reflection on a plain surface if its ratio is that level over that share of it, and nearly all of
one sign. A thing that moves is in both frames, so it leaves both signs."""
_ON_STREAKS, _LARGEST_STREAK = 0.7, 0.005
"""A part is put down to lamps if this share of it is along such streaks, and it covers at most this of the frame."""
_SHAKEN_ALONG = 0.22
"""A part is light if a gain on the sharp image, carried through the shake, leaves under this share of its ratio. A
thing that moves has a blur of its own, which no such gain can give."""
_TINTED, _LARGEST_PATCHWORK = 0.2, 0.0225
"""That gain is grey, so it does not excuse a part if the first share of it has another hue. And given room it can mimic
a passer-by, so a part with both signs may cover only the second share of the frame."""


@dataclass(frozen=True)
class Differences:
    """Maps of the cells of Samples. What differs, but neither moved nor is lit, is a glow or has nothing to show."""

    differs: np.ndarray
    moved: np.ndarray
    lit: np.ndarray
    """Where the same structure is there in another light."""


class LogPair:
    """The blurred image and the model of it, in log light."""

    def __init__(self, samples: Samples, model: np.ndarray) -> None:
        # Next to a clipped light, what was missed of it would pass for a difference.
        self.usable = cv2.erode(samples.usable.view(np.uint8), np.ones((3, 3))).view(bool)
        level = samples.level + _AMONG_LAMPS * samples.beyond_usable
        self.near, fill, self.dark = Near(self.usable, _NEAR), Near(samples.usable, _WIDE), samples.floor(DARK, level)
        self._colours = samples.observed, model
        self._lifted = [np.maximum(image, 0) + samples.floor(_BLACK, samples.level) for image in self._colours]
        feeble = _FEEBLE * mean_channel(np.maximum(model, 0))[..., None]
        seen, expected = (np.log(np.maximum(image, feeble) + self.dark) for image in self._colours)
        colours = mean_channel((seen - expected) ** 2)
        self.seen, self.expected = (np.where(samples.usable, x, fill(x)) for x in map(mean_channel, (seen, expected)))
        self.ratio = self.seen - self.expected
        energy = self.near(_CHROMA * colours + (1 - _CHROMA) * self.ratio**2)
        detail = self.near((self.expected - self.near(self.expected)) ** 2)
        self.plateau = cv2.medianBlur(self.ratio, _MEDIAN)
        # A little misalignment leaves differences at edges, but of both signs, so it raises no plateau.
        excess = np.maximum(energy - _DETAIL * detail, self.plateau**2 / 2)
        self.differs = self.usable & (excess > _NOISE * self.noise(energy) + _FAINT**2)

    def beyond_light(self) -> np.ndarray:
        """Where the brightness or the hue differs by more than a reflection or flicker makes it."""
        seen, expected = map(mean_channel, self._lifted)
        return (np.abs(np.log(seen / expected)) > _BRIGHTEST_REFLECTION) | self.tinted

    @cached_property
    def tinted(self) -> np.ndarray:
        seen, expected = self._lifted
        cosines = mean_channel(seen * expected) / np.sqrt(mean_channel(seen**2) * mean_channel(expected**2))
        return cosines < np.cos(_TINT)

    def visible(self) -> np.ndarray:
        """Where the difference would show in a JPEG. In a nearly black part, a large ratio may be a code or two."""
        white = max(float(self._colours[0].max()), self.dark)
        seen, expected = (tone.from_light(image / white) for image in self._colours)
        return cv2.dilate(self.near(brightest(np.abs(seen - expected))), np.ones((3, 3))) > _VISIBLE

    def noise(self, energy: np.ndarray) -> float:
        return float(np.quantile(energy[self.usable][::3], _QUIET)) if self.usable.any() else 0


def tell_apart(samples: Samples, pair: LogPair, misfit: np.ndarray | None) -> Differences:
    """`misfit` is the ratio that a relief's gains left, if one was sought."""
    rough, seen, expected = (x - cv2.medianBlur(x, _MEDIAN) for x in (pair.ratio, pair.seen, pair.expected))
    # Medians again, since a step's corners and a thin streak survive the first.
    roughness, texture = (pair.near(cv2.medianBlur(x, _MEDIAN)) for x in (rough**2, seen**2 + expected**2))
    noise, plateau = pair.noise(roughness), cv2.dilate(pair.plateau**2, np.ones((7, 7)))
    unlike = roughness > _NOISE * noise + _UNLIKE * texture + _SMOOTH**2 + _UNEVEN**2 * plateau
    covered = pair.beyond_light() | _hidden(pair, seen, expected, noise)
    unlike |= covered
    alike = (roughness < _ALIKE * texture) & ~covered
    within = Near(pair.differs, _WIDE)
    moved = pair.differs & (within(unlike) - within(alike) / 2 > _MOVED_VOTES)
    moved &= ~_excused(pair, moved, rough, covered, misfit)
    # A passing car's lights clip, which hides them from the comparison.
    trails = smooth(samples.trails.astype(np.float32), 2) > _TRAIL
    moved |= trails
    # Light that is added, as a glow or a ghost is, flattens the texture by as much as it raises the ratio.
    flattening = within(rough * expected * np.sign(-pair.ratio)) / (within(expected**2 * np.abs(pair.ratio)) + 1e-9)
    lit = pair.differs & (within(alike) > _LIT_VOTES) & (flattening < 0.5)
    # The faint end of a passer-by's streak would pass for light.
    lit &= cv2.dilate(moved.view(np.uint8), np.ones((7, 7))) == 0
    return Differences(pair.differs | trails, moved, lit)


def _hidden(pair: LogPair, seen: np.ndarray, expected: np.ndarray, noise: float) -> np.ndarray:
    """Where something plain covers the background's texture in one image. `seen` and `expected` are their textures."""
    # The log flattens dark textures, so each is scaled as the other one is.
    slopes = [1.1 - pair.dark * np.exp(-image) for image in (pair.expected, pair.seen)]
    scaled = (texture * slope / np.maximum(*slopes) for texture, slope in zip((seen, expected), slopes, strict=True))
    first, second = (cv2.medianBlur(cv2.medianBlur(texture**2, _MEDIAN), _MEDIAN) for texture in scaled)
    less, more = np.minimum(first, second), np.maximum(first, second)
    around = Near(pair.usable & ~pair.differs, _WIDE)(np.sqrt(less)) ** 2
    visible = more > _NOISE * noise + (_SMOOTH / 2) ** 2
    visible &= np.maximum(pair.seen, pair.expected) < np.log(_SHOULDER + pair.dark)
    like_around = (more > _LIKE_AROUND[0] * around) & (more < _LIKE_AROUND[1] * around)
    return visible & (less < _HIDDEN * np.minimum(more, around)) & like_around


def _excused(
    pair: LogPair, moved: np.ndarray, rough: np.ndarray, covered: np.ndarray, misfit: np.ndarray | None
) -> np.ndarray:
    """The parts of `moved` that are specks, or that look like light but are too narrow for the median filter."""
    parts = cv2.connectedComponents(moved.view(np.uint8))[1].astype(int)
    sizes = np.bincount(parts.ravel())

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(parts.ravel(), values.ravel()) / np.maximum(sizes, 1)

    ridges = cv2.morphologyEx(pair.expected, cv2.MORPH_TOPHAT, np.ones((_MEDIAN, _MEDIAN))) > _LAMP
    streaks = cv2.dilate((ridges | ~pair.usable).view(np.uint8), np.ones((_MEDIAN, _MEDIAN)))
    ratio, size = mean(pair.ratio), np.abs(pair.ratio)
    lamps = (mean(streaks) > _ON_STREAKS) & (sizes < _LARGEST_STREAK * moved.size)
    level = (mean(np.abs(rough) < _LEVEL * size) > _LEVEL_SHARE) & (mean(covered) < _LEVEL_SHARE)
    one_sign = np.abs(ratio) > _ONE_SIGN * mean(size)
    excused = (sizes < _SPECK * moved.size) | lamps | (level & one_sign)
    if misfit is not None:
        by_gain = mean(cv2.resize(misfit**2, moved.shape[::-1])) < _SHAKEN_ALONG**2 * mean(size**2)
        excused |= by_gain & (mean(pair.tinted) < _TINTED) & (one_sign | (sizes < _LARGEST_PATCHWORK * moved.size))
    return excused[parts]
