"""Pairs to learn from, drawn in flat layers at the fit's own size.

The simulator is ten times slower, and has few shapes. It also stays a fair test if the network has never seen it.
Places are the sharp image's pixels, with a margin, and nearness is one over the distance in metres.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from benchmarks.plantings import through_jpeg
from benchmarks.polishing.pictures import SIDE, mottle, night_picture
from capture.simulator import textures
from capture.simulator.lighting import Lighting, add_lamps_and_signs, polarised_patches
from capture.simulator.motion import hand_path
from capture.simulator.take import Take
from postprocess.imaging import grid, tone
from postprocess.imaging.light import Light, smooth
from postprocess.imaging.pixels import grey, quantise, resize, to_unit
from postprocess.imaging.warp import translation
from postprocess.shake import MOTIONS, Shake
from postprocess.shake.comparison import Sight
from postprocess.shake.polish import LARGEST_SHAKE
from realblur.learning.variations import log_uniform
from rig.simulator_settings import SimulatorSettings

SHAPE, _FOCAL = (384, 352), 390.0
_CORNER = np.array([SIDE - SHAPE[1], SIDE - SHAPE[0]]) // 2
_FRAME = np.s_[_CORNER[1] : -_CORNER[1], _CORNER[0] : -_CORNER[0]]
_INTRINSICS = np.array([[_FOCAL, 0, SHAPE[1] / 2], [0, _FOCAL, SHAPE[0] / 2], [0, 0, 1]])
_PIXELS = np.indices((SIDE, SIDE), np.float32)[::-1]
_RAYS = (_PIXELS - SIDE / 2) / _FOCAL
_MOMENTS = 8
"""The layers are put together so many times in an exposure."""
_OWNED = 0.15
"""An edge belongs to the nearer thing, so a pixel does once that covers this much of it."""


@dataclass(frozen=True)
class Layer:
    box: grid.Box
    cover: np.ndarray
    nearness: np.ndarray
    borrowed: np.ndarray
    """How far off in the picture its looks come from."""
    sway: np.ndarray
    """(moments, 2): how far it has moved since the sharp frame."""

    def cover_at(self, places: np.ndarray) -> np.ndarray:
        return cv2.remap(self.cover, *places.astype(np.float32), cv2.INTER_LINEAR)


@dataclass(frozen=True)
class Lesson:
    sight: Sight
    shake: Shake
    layers: list[Layer]
    parallax: np.ndarray
    """(2, side, side), for a nearness of 1."""
    lens_error: np.ndarray

    def answer(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For places of the blurred image, the sharp one's points that belong there, and how far those swayed.

        What a swaying thing hides for a moment counts as having swayed with it.
        """
        turned = self.shake.at_mean_position(_INTRINSICS, places) + _CORNER[:, None, None]
        parallax, error = (grid.sample(offsets, turned) for offsets in (self.parallax, self.lens_error))
        sources, swayed = np.zeros_like(turned), np.zeros(places.shape[1:])
        for layer in self.layers:
            corner = np.reshape([layer.box[1].start, layer.box[0].start], (2, 1, 1))
            nearness = grid.sample(layer.nearness[None], turned - corner)
            at_rest, sway = turned + error + nearness * parallax, layer.sway[:, :, None, None]
            own, reach = at_rest + sway.mean(0), np.sqrt((layer.sway**2).sum(1).mean())
            for moment in sway[::2] if reach else ():
                swayed[layer.cover_at(at_rest + moment - corner) > 0.5] = reach
            covered = layer.cover_at(own - corner) > _OWNED
            sources[:, covered], swayed[covered] = own[:, covered], reach
        return sources - _CORNER[:, None, None], swayed


def lesson(seed: int) -> Lesson:
    rng = np.random.default_rng([seed, 2])
    moving = rng.random() < 0.08
    layers, pictures = _layers(rng, moving), _lit_pictures(rng)
    size = float(np.clip(rng.lognormal(np.log(8), 0.7), 0.2, LARGEST_SHAKE)) * (1 if rng.random() > 0.07 else 0.03)
    path = hand_path(Take(seed, 1, size), SimulatorSettings(flaws=("posts",)), 1, 1, 1, _FOCAL)
    count = _MOMENTS * int(np.ceil(size / 5))
    poses = np.zeros((count, len(MOTIONS)))
    poses[:, :3] = resize(path.turns - path.turns[0], (count, 3)) * (1, 1, rng.uniform(0.5, 2))
    poses[:, :3] += rng.normal(0, 0.001, 3)
    shake = Shake(poses, rng.normal(0, 0.08) * (rng.random() < 0.5))
    slides = resize(path.centres - path.centres[0], (_MOMENTS, 3)) * rng.uniform(0, 1.3)
    baseline = rng.normal(0, (1, 0.8, 0.4))
    slides += baseline / np.linalg.norm(baseline) * rng.uniform(0.003, 0.013)
    shifts = np.float32(_FOCAL * np.vstack([slides.mean(0), slides]))
    parallax, *parallaxes = (shift[:2, None, None] - shift[2] * _RAYS for shift in shifts)
    # The reference pair's homography takes out the broad parallax, and the calibration most of the lenses' bulge.
    error = _RAYS * (rng.normal(0, 2) * (_RAYS**2).sum(0) + rng.normal(0, 0.5)) + rng.normal(0, 0.4, (2, 1, 1))
    if shake.rolling:  # The sharp frame's rows are exposed in turn, too.
        error += _FOCAL * resize(path.turns[:140] - path.turns[70], (SIDE, 3)).T[:2, :, None] * rng.normal(0, 1.5)
    error = (error - layers[0].nearness.mean() * parallax).astype(np.float32)
    moments = [_together(pictures[1], layers, error, each, n) for n, each in enumerate(parallaxes)]
    blur = _shaken(moments, shake)
    sharp = _together(pictures[0], layers, None, parallax, 0)[_FRAME]
    return Lesson(_photographed(sharp, blur, moving, rng), shake, layers, parallax, error)


def _lit_pictures(rng: np.random.Generator) -> list[np.ndarray]:
    """As the sharp and the blur camera have it."""
    picture, view = cv2.merge([night_picture(rng)] * 3), np.array([_CORNER, SIDE - _CORNER], float)
    lamps = sum((add_lamps_and_signs(picture, view, rng) for _ in range(rng.choice([0, 1, 1, 1, 1, 2]))), ())
    for _ in range(int(rng.exponential(8))):
        glow = textures.lamp(rng.uniform(0.4, 1.5), rng) * log_uniform(rng, 0.01, 1)
        top, left = rng.integers(SIDE - len(glow), size=2)
        picture[top : top + len(glow), left : left + len(glow)] += glow
    lighting = Lighting(lamps * (rng.random() < 0.6), polarised_patches(view, rng) * (rng.random() < 0.6))
    return [grey(lighting.apply(picture, seconds < 0.1, seconds, rng)) for seconds in (1 / 80, 1 / 2)]


def _layers(rng: np.random.Generator, moving: bool) -> list[Layer]:
    """From far to near. The first is the ground and the walls."""
    roll = rng.normal(0, 0.03) + rng.choice([0, np.pi / 2 * rng.integers(4), rng.uniform(0, 7)], p=(0.85, 0.1, 0.05))
    axes = np.array([[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]], np.float32)
    x, y = np.tensordot(axes, _RAYS, 1)
    horizon, steepness = rng.normal(0, 0.12), rng.uniform(0.3, 1.6) * (rng.random() < 0.75)
    nearness = np.maximum((1 + rng.normal(0, 0.2) * x) / log_uniform(rng, 5, 40), (y - horizon) * steepness)
    for side in (-1, 1):
        if rng.random() < 0.15:
            nearness = np.maximum(nearness, side * (x - rng.normal(0, 0.2)) * rng.uniform(0.3, 1.3))
    nearness = (nearness + (rng.random() < 0.1) * 0.04 * mottle(rng, 6)).astype(np.float32)
    still = np.zeros((_MOMENTS, 2))
    layers = [Layer(np.s_[0:SIDE, 0:SIDE], np.ones_like(nearness), nearness, np.zeros(2), still)]
    for _ in range(rng.integers(3, 9) * (rng.random() < 0.35)):
        outline = _outline(rng, rng.uniform(-0.45, 0.4, 2), rng.uniform(0.04, 0.2) * rng.uniform(0.7, 1.4, 2))
        borrowed = rng.uniform(-100, 100, 2) * (rng.random() < 0.4)
        layers += _layer(outline @ axes, nearness, None, borrowed, _sway(rng, rng.uniform(0.4, 1.8)))
    # Without any, it learns to leave a plain wall or a print alone.
    tall, things = rng.random(), rng.choice([0, rng.integers(1, 8), rng.integers(8, 16)], p=(0.2, 0.75, 0.05))
    for near in np.sort(rng.uniform(0.17, 0.6, things)):
        foot = min(horizon + near / max(steepness, 1e-3), 0.7)
        middle, size = rng.uniform(-0.48, 0.48, 2), [log_uniform(rng, 0.03, 0.35) for _ in range(2)]
        if rng.random() < 0.4 + 0.7 * tall:
            size = [near * log_uniform(rng, 0.05, 0.3), near * log_uniform(rng, 0.8, 3.5)]
        if rng.random() < 0.9 if size[1] > 3 * size[0] else rng.random() < 0.4:
            middle[1] = foot - size[1] / 2
        elif rng.random() < 0.4:
            size = size[::-1]
        sway = still if rng.random() < (0.5 if moving else 0.97) else _sway(rng, rng.uniform(2, 16))
        layers += _layer(_outline(rng, middle, size) @ axes, nearness, near, rng.uniform(-100, 100, 2), sway)
    return layers


def _outline(rng: np.random.Generator, middle: np.ndarray, size: np.ndarray | list[float]) -> np.ndarray:
    """Corners, in rays: of a box, or of something round or ragged."""
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], float)
    if rng.random() < (0.1 if size[1] > 3 * size[0] else 0.45):
        angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)[:, None]
        waves = np.cos(angles * np.arange(2, 14) + rng.uniform(0, 7, 12)) / np.arange(2, 14) ** 0.7
        corners = np.hstack([np.cos(angles), np.sin(angles)]) * np.exp(rng.uniform(0, 0.4) * waves.sum(1))[:, None]
    slant = rng.normal(0, 0.5) * (rng.random() < 0.08)
    return middle + corners * size / 2 @ [[np.cos(slant), np.sin(slant)], [-np.sin(slant), np.cos(slant)]]


def _sway(rng: np.random.Generator, reach: float) -> np.ndarray:
    phase, angle = rng.uniform(0, 2 * np.pi), rng.normal(0, 0.3)
    swing = np.sin(phase + rng.uniform(1.5, 7) * (np.arange(_MOMENTS) + 0.5) / _MOMENTS) - np.sin(phase)
    return reach * np.outer(swing, (np.cos(angle), np.sin(angle)))


def _layer(
    outline: np.ndarray, behind: np.ndarray, near: float | None, borrowed: np.ndarray, sway: np.ndarray
) -> list[Layer]:
    """None if it is out of sight. Without a nearness of its own, it has that of what is `behind` it."""
    corners, reach = outline * _FOCAL + SIDE / 2, 8 + np.abs(sway).max()
    (left, top), (right, bottom) = np.clip([corners.min(0) - reach, corners.max(0) + reach], 0, SIDE).astype(int)
    if min(right - left, bottom - top) < 4:
        return []
    box, fine = np.s_[top:bottom, left:right], np.zeros((4 * (bottom - top), 4 * (right - left)), np.uint8)
    cover = resize(cv2.fillPoly(fine, [(4 * (corners - (left, top))).astype(np.int32)], 255), behind[box].shape)
    nearness = behind[box] if near is None else np.full(cover.shape, near, np.float32)
    return [Layer(box, cover * (nearness >= behind[box]) / np.float32(255), nearness, borrowed.round(), sway)]


def _together(
    picture: np.ndarray, layers: list[Layer], error: np.ndarray | None, parallax: np.ndarray, moment: int
) -> np.ndarray:
    """The street as the blur camera would have it if it did not turn. Without an `error`, as the sharp one has it."""
    street = np.zeros_like(picture)
    for layer in layers:
        box = np.s_[:, layer.box[0], layer.box[1]]
        places = _PIXELS[box]
        if error is not None:
            places = (
                places + error[box] + layer.nearness * parallax[box] + np.float32(layer.sway[moment])[:, None, None]
            )
        borrowed = places + np.float32(layer.borrowed)[:, None, None]
        looks = cv2.remap(picture, *borrowed, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        cover = grid.sample(layer.cover[None], places - _PIXELS[box][:, :1, :1])[0]
        street[layer.box] += cover * (looks - street[layer.box])
    return street


def _shaken(moments: list[np.ndarray], shake: Shake) -> np.ndarray:
    homographies, flags = (
        translation(*_CORNER) @ shake.homographies(_INTRINSICS),
        cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
    )
    views = [
        cv2.warpPerspective(moments[n * _MOMENTS // len(homographies)], h, SHAPE[::-1], None, flags, cv2.BORDER_REFLECT)
        for n, h in enumerate(homographies)
    ]
    return sum(views) / len(views) + np.float32(shake.rolling) * _RAYS[1][_FRAME] * (views[-1] - views[0])


def _photographed(sharp: np.ndarray, blur: np.ndarray, moving: bool, rng: np.random.Generator) -> Sight:
    """Through each camera's lens, sensor and tone curve."""
    # Real pairs never fit as well as drawn ones. Without unlike cameras, the network would doubt all their texture.
    linear, flare, soft, unlike = rng.random(4) < (0.4, 0.6, 0.6, 0.5)
    noise, rays = log_uniform(rng, 0.003, 0.015), _RAYS[:, _FRAME[0], _FRAME[1]]
    curve = np.float32(rng.uniform(0, (2.5, 1, 0.3, 0.1)) * rng.random(4) * (1 + 2 * unlike))
    gamma, lights, noise = rng.normal(1, 0.04), [], noise * log_uniform(rng, 0.3, 1) ** unlike
    # Drawing the blurred image has softened it by this much.
    for light, is_sharp in ((smooth(sharp, rng.uniform(0.55, 0.62)), True), (blur, False)):
        outwards = ((rays - np.float32(rng.normal(0, 0.08, (2, 1, 1)))) ** 2).sum(0)
        light = light + soft * np.minimum(outwards * rng.uniform(0, 3), 1) * (smooth(light, 0.6) - light)
        veil = cv2.resize(smooth(resize(light, (48, 48)), 3) + light.mean(), SHAPE[::-1])
        ghost = np.roll(light, rng.integers(-3, 4, 2), (0, 1)) * is_sharp
        light = light + flare * (rng.uniform(0, 0.04 if is_sharp else 0.015) * veil + rng.uniform(0, 0.02) * ghost)
        light *= np.exp(rng.normal(0, 0.06) + 0.04 * is_sharp * mottle(rng, 3)[_FRAME])
        light /= (1 + rng.uniform(0.3, 0.9) * outwards) ** 2
        grain = rng.standard_normal(SHAPE, np.float32) * np.sqrt(np.abs(light) + 0.008)
        if unlike:
            light, grain = _in_its_own_way(light, rng), 1.5 * smooth(grain, rng.uniform(0.3, 0.9))
        light = np.minimum(light + grain * noise * (1 if is_sharp else 0.16), 1).astype(np.float32)
        if not linear:
            codes = tone.from_light(tone.unbend(np.maximum(light, 0) ** gamma * tone.bend(np.ones(1), curve), curve))
            codes += np.float32(rng.normal(0, 0.2)) * (codes - smooth(codes, 0.6))
            codes += rng.standard_normal(SHAPE, np.float32) * np.float32(0.0008)
            if unlike and rng.random() < 0.4:
                codes = to_unit(through_jpeg(quantise(codes, np.uint8), int(rng.integers(80, 99))))
            light = tone.to_light(codes)
        valid = np.ones(SHAPE, bool)
        if is_sharp:
            valid[: rng.integers(8)] = valid[:, : rng.integers(8)] = False
        lights.append(Light.of(light, True, valid, SHAPE).grey())
    return Sight(*lights, _INTRINSICS, bool(linear), moving)


def _in_its_own_way(light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """No two real cameras agree on sharpness, haloes, contrast, or how bright each colour is."""
    across, down = rng.uniform(0.1, 0.65) * rng.uniform(0.7, 1.3, 2)
    light = cv2.GaussianBlur(light, (7, 7), across, sigmaY=down)
    light += np.float32(rng.uniform(0, 0.15)) * (smooth(light, log_uniform(rng, 1, 5)) - light)
    fine, broad = (np.log(np.maximum(smooth(light, sigma), 1e-3) / 0.05) for sigma in (0.7, 4))
    by_colour = np.sin(rng.uniform(1, 4) * fine + 2 * mottle(rng, 6)[_FRAME])
    return light * np.exp(np.tensordot(rng.normal(0, 0.025, 3), [fine, broad, by_colour], 1)).astype(np.float32)
