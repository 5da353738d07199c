"""What can befall a pair, planted in real pictures: faults that must reject it, and effects that must not."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from capture.simulator.lighting import Lighting, polarised_patches
from capture.simulator.optics import defocused
from postprocess.align import Aligned
from postprocess.imaging.pixels import quantise, srgb_decode, srgb_encode, to_unit
from postprocess.shake import extent

_LONG_SHAKE = 60
"""In pixels."""
_HIDDEN_SHARE = 0.1
"""Of the exposure. A place counts as moved if a moving thing covers it for longer."""


@dataclass(frozen=True)
class Bed:
    """A pair that was in line, as light, and the answer to what has been planted in it."""

    sharp: np.ndarray
    blur: np.ndarray
    path: list[tuple[float, float]]
    offsets: np.ndarray
    """(2, rows, columns): from each place of the blurred picture to the point of the sharp one that belongs there."""
    moved: np.ndarray

    @classmethod
    def of(cls, aligned: Aligned) -> Bed:
        shape, path = aligned.mask.shape, aligned.work.shake_path
        return cls(_light(aligned.gt), _light(aligned.blur), path, np.zeros((2, *shape)), np.zeros(shape, bool))

    @property
    def size(self) -> np.ndarray:
        return np.array(self.moved.shape)

    @property
    def pictures(self) -> tuple[np.ndarray, np.ndarray]:
        return _picture(self.sharp), _picture(self.blur)


type Planting = Callable[[Bed, Generator], Bed]
type Change = Callable[[np.ndarray, Generator], np.ndarray]


def _light(picture: np.ndarray) -> np.ndarray:
    return srgb_decode(to_unit(picture))


def _picture(light: np.ndarray) -> np.ndarray:
    return quantise(srgb_encode(light.astype(np.float32)), np.uint8)


def _in_sharp(change: Change, bed: Bed, rng: Generator) -> Bed:
    return replace(bed, sharp=change(bed.sharp, rng))


def _in_either(change: Change, bed: Bed, rng: Generator) -> Bed:
    return _in_sharp(change, bed, rng) if rng.integers(2) else replace(bed, blur=change(bed.blur, rng))


def _with_reflections(light: np.ndarray, rng: Generator) -> np.ndarray:
    patches = polarised_patches(np.array([(0, 0), light.shape[1::-1]]), rng)
    return Lighting(polarised=patches).apply(light, True, 1, rng)


def _with_flare(light: np.ndarray, rng: Generator) -> np.ndarray:
    veil, ghost = cv2.blur(light, (len(light) // 3,) * 2), np.roll(light, rng.choice([-4, 4], 2), (0, 1))
    return 0.93 * light + 0.06 * veil + 0.01 * ghost


def through_jpeg(picture: np.ndarray, quality: int) -> np.ndarray:
    file = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_UNCHANGED))


def _compressed(light: np.ndarray, rng: Generator) -> np.ndarray:
    return _light(through_jpeg(_picture(light), int(rng.integers(70, 90))))


def _with_posts(bed: Bed, rng: Generator) -> Bed:
    angle = rng.uniform(0, 2 * np.pi)
    for third in range(3):
        sides, place = rng.uniform((0.5, 0.04), (0.8, 0.09)), rng.uniform(0.1, (0.9, 0.23)) + np.array([0, third / 3])
        bed = _with_thing(bed, sides, place, rng.uniform(1.2, 2.5) * np.array([np.cos(angle), np.sin(angle)]), False)
    return bed


def _in_wind(bed: Bed, rng: Generator) -> Bed:
    for third in range(3):
        place = rng.uniform(0.1, (0.9, 0.23)) + np.array([0, third / 3])
        sway = rng.choice([-1, 1]) * rng.uniform(1.5, 3)
        bed = _with_thing(bed, np.full(2, 0.16), place, np.array([sway, 0]), True, borrowed=0)
    return bed


def _crossed(shares: tuple[float, float], reaches: tuple[float, float], bed: Bed, rng: Generator) -> Bed:
    """By an upright thing that covers this share of the frame, and whose mean place is so far from its first."""
    sides, reach = np.sqrt(rng.uniform(*shares) * np.array([3, 1 / 3])), np.exp(rng.uniform(*np.log(reaches)))
    crossed = _with_thing(bed, sides, rng.uniform(0.15, 0.7, 2), np.array([reach, 0]), True, borrowed=0.5)
    return replace(crossed, offsets=bed.offsets)


def _with_thing(
    bed: Bed, sides: np.ndarray, place: np.ndarray, shift: np.ndarray, moves: bool, borrowed: float = 0.125
) -> Bed:
    """A box whose mean place in the blurred picture is `shift` from its place in the sharp one.

    Its looks come from elsewhere in both pictures, so it has the real shake's blur. All but `shift` are shares of the
    frame, down and across.
    """
    cover, (top, left) = np.zeros_like(bed.sharp), (place * (1 - sides) * bed.size).astype(int)
    cover[top:, left:][: int(sides[0] * bed.size[0]), : int(sides[1] * bed.size[1])] = 1
    sharp, blur = (np.roll(half, (borrowed * bed.size).astype(int), (0, 1)) for half in (bed.sharp, bed.blur))
    shaken = sum(_shifted(cover, step) for step in np.array(bed.path)) / np.float32(len(bed.path))
    passed, hidden, thing = (
        _shifted(_streaked(each, 2 * shift[0], 0) if moves else each, shift) for each in (cover, shaken, blur * shaken)
    )
    return replace(
        bed,
        sharp=bed.sharp + cover * (sharp - bed.sharp),
        blur=bed.blur * (1 - hidden) + thing,
        offsets=np.where(_shifted(cover, shift)[..., 0] > 0.5, -shift[:, None, None], bed.offsets),
        moved=bed.moved | (moves & (np.maximum(cover, passed)[..., 0] > _HIDDEN_SHARE)),
    )


def _shifted(light: np.ndarray, shift: np.ndarray) -> np.ndarray:
    matrix = np.column_stack([np.eye(2), shift])
    return cv2.warpAffine(light, matrix, light.shape[1::-1], flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _streaked(light: np.ndarray, length: float, angle: float) -> np.ndarray:
    reach = int(abs(length) / 2) + 2
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    along, across = np.abs(x * np.cos(angle) + y * np.sin(angle)), np.abs(y * np.cos(angle) - x * np.sin(angle))
    line = np.clip(abs(length) / 2 + 0.5 - along, 0, 1) * np.maximum(1 - across, 0)
    return cv2.filter2D(light, -1, line / line.sum())


FAULTS: dict[str, Planting] = {
    "defocus": partial(_in_either, lambda light, rng: defocused(light, rng.uniform(3.2, 5.4))),
    "soft lens": partial(_in_either, lambda light, rng: cv2.GaussianBlur(light, (0, 0), rng.uniform(1.6, 2.7))),
    "aperture": partial(_in_either, lambda light, rng: light * rng.choice([0.5, 2]) ** rng.uniform(0.75, 1.2)),
    "jolt": partial(_in_sharp, lambda light, rng: _streaked(light, rng.uniform(6, 10), rng.uniform(0, np.pi))),
    "passer-by": partial(_crossed, (0.02, 0.03), (15, 50)),
}
"""Each is past its default limit, and within twice that."""
EFFECTS: dict[str, Planting] = {
    "nothing": lambda bed, _: bed,
    "noise": partial(_in_sharp, lambda light, rng: rng.normal(light, 0.15 * np.sqrt(light * light.mean()))),
    "JPEG": partial(_in_either, _compressed),
    "tone curve": partial(_in_either, lambda light, rng: light.mean() * (light / light.mean()) ** rng.normal(1, 0.07)),
    "flare": partial(_in_sharp, _with_flare),
    "reflections": partial(_in_sharp, _with_reflections),
    "posts": _with_posts,
    "wind": _in_wind,
    "traffic": partial(_crossed, (0.04, 0.25), (2, 40)),
}
"""The last is a moving scene."""


def plantings_for(bed: Bed) -> dict[str, Planting]:
    """A thing is faded in over the blurred picture, which is too crude for a long shake."""
    left_out = ("passer-by", "posts", "wind", "traffic") if extent(np.array(bed.path)) > _LONG_SHAKE else ()
    return {name: planting for name, planting in (FAULTS | EFFECTS).items() if name not in left_out}
