"""New pairs from a stored one: seen from elsewhere, shaken anew, or not shaken at all.

Without them a network learns a small set's places by heart, and does worse on new ones the longer it trains.
"""

from typing import NamedTuple

import cv2
import numpy as np

from postprocess.imaging import tone
from postprocess.imaging.pixels import quantise, resize, to_unit
from postprocess.imaging.trajectory import convolve, random_path, rasterise
from realblur.datasets.loader import BLUR, GT, MASK
from realblur.learning.clutter import add_clutter

_UNSHAKEN_SHARE = 0.1
_ZOOMS, _ZOOMS_TO_RESHAKE, _STRETCH = (0.65, 1.2), (0.4, 1.2), 1.15
_SHAKES_PX = (2, 35)
_SOFTNESS_PX = (0.3, 0.25, 1.6)
"""A lens's least, the mean of what it has beyond that, and its most."""
_BRIGHTEST_LAMP, _LAMP_FROM = 20, 0.75
"""Light over the second may have clipped, and may have been up to the first."""
_NOISE_RANGE = 2.1 / 255
"""From its lowest to its highest value, in the mean."""
_SHARPENED_SHARE = 0.4
_LIGHT_OF_CODE = tone.to_light(np.linspace(0, 1, 256, dtype=np.float32))
_GLANCE_STEP = 6


class View(NamedTuple):
    """(rows, columns, channels), float32 in 0..1."""

    blur: np.ndarray
    gt: np.ndarray
    mask: np.ndarray


def varied(planes: np.ndarray, side: int, reshaken_share: float, rng: np.random.Generator) -> View:
    """A square pair made from the loader's `planes`. Those of 16 bits are taken to be linear."""
    chance = rng.random()
    if chance < _UNSHAKEN_SHARE:
        return _unshaken(_view(planes, side, _ZOOMS, rng), rng)
    if chance > 1 - reshaken_share * (1 - _UNSHAKEN_SHARE):
        kernel = rasterise(random_path(rng, log_uniform(rng, *_SHAKES_PX)))
        view = _view(planes, side + len(kernel) - 1, _ZOOMS_TO_RESHAKE, rng)
        return _reshaken(view, kernel, planes.dtype == np.uint16, rng)
    return _view(planes, side, _ZOOMS, rng)


def detail(plane: np.ndarray) -> float:
    """At a glance. Ask it of a blurred image: choosing by the ground truth would teach that everything is blurred."""
    return float(np.abs(np.diff(plane[::_GLANCE_STEP, ::_GLANCE_STEP].astype(np.float32))).sum())


def _view(planes: np.ndarray, side: int, zooms: tuple[float, float], rng: np.random.Generator) -> View:
    """Both images turned, zoomed and recoloured alike. Where the mask marks it, the ground truth is never seen."""

    def drawn(plane: np.ndarray, to_plane: np.ndarray) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, to_plane, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)

    placements = (_placement(planes.shape[1:], side, zooms, rng) for _ in range(2))
    to_plane = max(placements, key=lambda each: detail(drawn(planes[1], each)))  # Little is learnt from empty sky.
    layers = [drawn(plane, to_plane) for plane in planes]
    blur, gt, masks = cv2.merge(layers[BLUR]), cv2.merge(layers[GT]), layers[MASK]
    marked = masks[0] < np.iinfo(planes.dtype).max if masks else np.zeros((side, side), bool)
    cv2.copyTo(blur, marked.view(np.uint8), gt)
    greyness = rng.uniform(0, 0.8)
    colours = (1 - greyness) * np.eye(3) + greyness * rng.dirichlet((2, 2, 2))
    colours *= np.exp(rng.normal(-0.05, 0.2) + rng.normal(0, 0.15, (3, 1)))
    blur, gt = (to_unit(cv2.transform(image, colours)) for image in (blur, gt))
    return View(blur, gt, (~marked[..., None]).astype(np.float32))


def _placement(shape: tuple[int, ...], side: int, zooms: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    """From a square's pixels to a picture's, and inside that if it fits."""
    angle = rng.uniform(0, 2 * np.pi) * (rng.random() < 0.6)
    zoom = log_uniform(rng, *zooms) * _STRETCH ** rng.uniform(-1, 1, 2)
    axes, size = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / zoom, np.flip(shape)
    reach = np.minimum(np.abs(axes).sum(1) * side, size) / 2
    return np.column_stack([axes, rng.uniform(reach, size - reach) - axes.sum(1) * side / 2])


def _reshaken(view: View, kernel: np.ndarray, linear: bool, rng: np.random.Generator) -> View:
    """The ground truth with more things in it, through a made-up lens, shake and camera."""
    scene = quantise(tone.from_light(view.gt) if linear else view.gt, np.uint8)
    add_clutter(scene, rng)
    lamps = np.maximum(_LIGHT_OF_CODE - _LAMP_FROM, 0) / (1 - _LAMP_FROM) * log_uniform(rng, 1, _BRIGHTEST_LAMP)
    least, more, most = _SOFTNESS_PX
    light = cv2.LUT(scene, (_LIGHT_OF_CODE * (1 + lamps)).astype(np.float32))
    light = cv2.GaussianBlur(light, (0, 0), min(least + rng.exponential(more), most))
    inside = (slice(len(kernel) // 2, -(len(kernel) // 2)),) * 2
    blur, gt = (tone.from_light(image[inside]) for image in (convolve(light, kernel), light))
    noise = (rng.random(gt.shape[:2], np.float32) - 0.5) * rng.exponential(_NOISE_RANGE)
    blur += cv2.merge([noise] * 3)
    if linear:
        return View(tone.to_light(blur), tone.to_light(gt), view.mask[inside])
    if rng.random() < _SHARPENED_SHARE:
        amount, sigma = rng.uniform(0, 0.8), rng.uniform(0.6, 1.6)
        blur, gt = (cv2.addWeighted(x, 1 + amount, cv2.GaussianBlur(x, (0, 0), sigma), -amount, 0) for x in (blur, gt))
    return View(to_unit(quantise(blur, np.uint8)), gt.clip(0, 1), view.mask[inside])


def _unshaken(view: View, rng: np.random.Generator) -> View:
    """A soft ground truth as both input and answer, or every soft lens and enlarged picture would pass for shake."""
    if rng.random() < 0.5:
        soft = cv2.GaussianBlur(view.gt, (0, 0), rng.uniform(0.6, 1.6))
    else:
        small = resize(view.gt, (int(len(view.gt) * rng.uniform(0.35, 1)),) * 2)
        soft = cv2.resize(small, view.gt.shape[:2], interpolation=cv2.INTER_CUBIC).clip(0, 1)
    return View(soft, soft, view.mask)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
