"""What can befall a pair, planted in real pictures: faults that must reject it, and effects that must change nothing.

Each takes and gives the sharp and the blurred picture as light, (rows, columns, 3).
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from capture.simulator.lighting import Lighting, polarised_patches
from postprocess.imaging.pixels import quantise, srgb_decode, srgb_encode, to_unit

type Halves = tuple[np.ndarray, np.ndarray]
type Planting = Callable[[np.ndarray, np.ndarray, Generator], Halves]


def planted(name: str, sharp: np.ndarray, blur: np.ndarray, seed: int) -> Halves:
    """Of two 8-bit pictures."""
    lights = (srgb_decode(to_unit(picture)) for picture in (sharp, blur))
    first, second = (FAULTS | EFFECTS)[name](*lights, np.random.default_rng(seed))
    return _saved(first), _saved(second)


def _saved(light: np.ndarray) -> np.ndarray:
    return quantise(srgb_encode(light.astype(np.float32)), np.uint8)


def _in_either(
    change: Callable[[np.ndarray, Generator], np.ndarray], sharp: np.ndarray, blur: np.ndarray, rng: Generator
) -> Halves:
    return (change(sharp, rng), blur) if rng.integers(2) else (sharp, change(blur, rng))


def _defocused(light: np.ndarray, rng: Generator) -> np.ndarray:
    disc = np.clip(rng.uniform(3.2, 5.4) + 0.5 - np.hypot(*np.ogrid[-6:7, -6:7]), 0, 1)
    return cv2.filter2D(light, -1, disc / disc.sum())


def _softened(light: np.ndarray, rng: Generator) -> np.ndarray:
    return cv2.GaussianBlur(light, (0, 0), rng.uniform(1.6, 2.7))


def _wrong_aperture(light: np.ndarray, rng: Generator) -> np.ndarray:
    return light * rng.choice([0.5, 2]) ** rng.uniform(0.75, 1.2)


def _jolted(sharp: np.ndarray, blur: np.ndarray, rng: Generator) -> Halves:
    return _streaked(sharp, rng.uniform(6, 10), rng.uniform(0, 180)), blur


def _with_passer_by(sharp: np.ndarray, blur: np.ndarray, rng: Generator) -> Halves:
    """Its looks come from the far side of the picture. It stands at the start of its streak in the sharp one."""
    size, cover = np.array(sharp.shape[:2]), np.zeros_like(sharp)
    sides = np.sqrt(rng.uniform(0.02, 0.03) * size.prod() * np.array([3, 1 / 3])).astype(int)
    top, left = (rng.uniform(0.15, 0.6, 2) * (size - sides)).astype(int)
    cover[top : top + sides[0], left : left + sides[1]] = 1
    looks, reach = [np.roll(half, size // 2, (0, 1)) * cover for half in (sharp, blur)], rng.integers(15, 50)
    hidden, passing = (np.roll(_streaked(each, 2 * reach, 0), reach, 1) for each in (cover, looks[1]))
    return sharp * (1 - cover) + looks[0], blur * (1 - hidden) + passing


def _streaked(light: np.ndarray, length: float, degrees: float) -> np.ndarray:
    reach, angle = int(length / 2) + 2, np.radians(degrees)
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    along, across = np.abs(x * np.cos(angle) + y * np.sin(angle)), np.abs(y * np.cos(angle) - x * np.sin(angle))
    line = np.clip(length / 2 + 0.5 - along, 0, 1) * np.maximum(1 - across, 0)
    return cv2.filter2D(light, -1, line / line.sum())


def _with_reflections(sharp: np.ndarray, blur: np.ndarray, rng: Generator) -> Halves:
    patches = polarised_patches(np.array([(0, 0), sharp.shape[1::-1]]), rng)
    return Lighting(polarised=patches).apply(sharp, True, 1, rng), blur


def _with_flare(sharp: np.ndarray, blur: np.ndarray, rng: Generator) -> Halves:
    veil = cv2.blur(sharp, (len(sharp) // 3,) * 2)
    return 0.93 * sharp + 0.06 * veil + 0.01 * np.roll(sharp, rng.choice([-4, 4], 2), (0, 1)), blur


def _with_noise(sharp: np.ndarray, blur: np.ndarray, rng: Generator) -> Halves:
    return sharp + rng.normal(0, 0.15, sharp.shape) * np.sqrt(sharp * sharp.mean()), blur


def _tinted(light: np.ndarray, rng: Generator) -> np.ndarray:
    return light * 2 ** rng.uniform(-0.25, 0.25, 3)


def _with_other_curve(light: np.ndarray, rng: Generator) -> np.ndarray:
    return light.mean() * (light / light.mean()) ** rng.uniform(0.88, 1.12)


def _compressed(light: np.ndarray, rng: Generator) -> np.ndarray:
    file = cv2.imencode(".jpg", _saved(light), (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 90))))[1]
    return srgb_decode(to_unit(np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))))


FAULTS: dict[str, Planting] = {
    "defocus": partial(_in_either, _defocused),
    "soft lens": partial(_in_either, _softened),
    "aperture": partial(_in_either, _wrong_aperture),
    "jolt": _jolted,
    "passer-by": _with_passer_by,
}
"""Each is past its default limit, and within twice that."""
EFFECTS: dict[str, Planting] = {
    "reflections": _with_reflections,
    "flare": _with_flare,
    "noise": _with_noise,
    "tint": partial(_in_either, _tinted),
    "tone curve": partial(_in_either, _with_other_curve),
    "JPEG": partial(_in_either, _compressed),
}
