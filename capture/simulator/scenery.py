"""A scene as textured planes. Lengths are metres; the axes are the blur camera's at its nominal aim."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from capture.simulator import textures
from capture.simulator.lighting import Lighting, add_lamps_and_signs, polarised_patches
from rig.simulator_settings import SimulatorSettings

_SQUARE = 0.025
_MARGIN = 0.2
"""How far the scene reaches beyond the camera's view, in focal lengths."""
_EVERYWHERE = (-1e9, 1e9, -1e9, 1e9)
_BOUGHS, _WINDY_SHARE, _SWAY_PX = 6, 0.1, 2.5
_PAPER_FOCAL = 783
"""In the paper's output pixels, in which the wind's sway is given."""


@dataclass(frozen=True)
class Facet:
    plane: np.ndarray
    """Its points X have plane . X = 1."""
    to_texture: np.ndarray
    """3x4, from a point to a texel."""
    bounds: tuple[float, float, float, float] = _EVERYWHERE
    """Left, right, top and bottom, in texels."""
    speed: float = 0.0
    """Metres a second, to the right."""
    sway: tuple[float, float, float] = (0, 0, 0)
    """To and fro sideways: metres, cycles a second, and phase."""

    @property
    def moves(self) -> bool:
        return bool(self.speed or self.sway[0])

    def shift(self, times: np.ndarray | float) -> np.ndarray:
        """How far it has moved from its place at each time: (..., 3)."""
        reach, frequency, phase = self.sway
        return np.multiply.outer(self.speed * times + reach * np.sin(2 * np.pi * frequency * times + phase), (1, 0, 0))

    def hit(self, centres: np.ndarray, directions: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where rays (..., 3) meet its plane, and whether that is on the facet."""
        shift = self.shift(times)
        distance = (1 - (centres - shift) @ self.plane) / (directions @ self.plane)
        points = centres + distance[..., None] * directions
        u, v, w = np.moveaxis((points - shift) @ self.to_texture[:, :3].T + self.to_texture[:, 3], -1, 0)
        left, right, top, bottom = self.bounds
        return points, (distance > 0) & (left <= u / w) & (u / w <= right) & (top <= v / w) & (v / w <= bottom)

    def homography(self, rotation: np.ndarray, centre: np.ndarray, time: float) -> np.ndarray:
        """From a ray of a camera at `centre` to a texel. The third coordinate is positive where the ray hits."""
        centre = centre - self.shift(time)
        towards = self.plane @ rotation
        point = np.outer(centre, towards) + (1 - self.plane @ centre) * rotation
        return self.to_texture @ np.vstack([point, towards])


@dataclass(frozen=True)
class Scenery:
    texture: np.ndarray
    facets: tuple[Facet, ...]
    """Nearest first. The last has no bounds."""
    lighting: Lighting = field(default_factory=Lighting)


def street(settings: SimulatorSettings, place: int, view: np.ndarray, focal: float) -> Scenery:
    """`view` holds the camera's (left, top) and (right, bottom) in focal lengths; `focal` sets the texel size."""
    rng = np.random.default_rng([settings.seed, place, 1])
    start, end = view[0] - _MARGIN, view[1] + _MARGIN
    width, height = ((end - start) * focal).astype(int)
    if settings.photos:
        texture = textures.photograph(Path(settings.photos), place, width, height, rng)
    else:
        texture = textures.night_street(width, height, rng)
    if "empty_sky" in settings.flaws:
        texture = textures.with_empty_sky(texture, 0.5)
    projector = np.array([[focal, 0, -start[0] * focal, 0], [0, focal, -start[1] * focal, 0], [0, 0, 1, 0]])
    tilt = np.array([*rng.uniform(-0.25, 0.25, 2), 1])
    if "near_things" in settings.flaws:
        facets = _floor_box_and_wall(projector, view[1, 1], rng)
    elif "posts" in settings.flaws:
        facets = _posts_floor_and_wall(projector, view, rng)
    elif "overhangs" in settings.flaws:
        facets = _sign_beam_and_facade(projector, view, rng)
    else:
        facets = (Facet(tilt / (2.0 if "slide" in settings.flaws else rng.uniform(10, 30)), projector),)
    # Each flaw draws from its own stream, so that it looks the same whichever others are there.
    lamps_rng, panes_rng = (np.random.default_rng([settings.seed, place, purpose]) for purpose in (12, 13))
    texels, flaws = (view - start) * focal, set(settings.flaws)
    lamps = add_lamps_and_signs(texture, texels, lamps_rng) if flaws & {"lamps", "pulsing_lamps"} else ()
    lighting = Lighting(
        pulsing=lamps if "pulsing_lamps" in flaws else (),
        polarised=polarised_patches(texels, panes_rng) if "reflections" in flaws else (),
    )
    return Scenery(cv2.GaussianBlur(texture, (0, 0), 0.5), facets, lighting)


def with_passer_by(scenery: Scenery, view: np.ndarray, share: float | None, rng: np.random.Generator) -> Scenery:
    """`share` is how much of the view the person covers."""
    left, top = rng.uniform(-0.4, 0.1), rng.uniform(-0.05, 0.1)
    width = np.sqrt(share * np.prod(view[1] - view[0]) / 3) if share else 0.1
    person = _card(scenery.facets[-1].to_texture, 1.7, (left, left + width, top, top + 3 * width), (0.15, 0.1))
    return replace(
        scenery, facets=(replace(person, speed=rng.choice([-1, 1]) * rng.uniform(0.1, 0.6)), *scenery.facets)
    )


def with_traffic(scenery: Scenery, view: np.ndarray, rng: np.random.Generator) -> Scenery:
    """A car and a passer-by. The car is painted below the street's texture."""
    projector, (rows, columns) = scenery.facets[-1].to_texture, scenery.texture.shape[:2]
    focal, width = projector[0, 0], rng.uniform(0.15, 0.3)
    left, top = rng.uniform(view[0, 0], view[1, 0] - width), rng.uniform(-0.25, 0.2)
    border = 2  # Texels, so that the street's last row and the car do not run into each other.
    looks = textures.car(int(width * focal), int(0.625 * width * focal), rng)
    strip = np.pad(looks, ((border, border), (0, columns - looks.shape[1]), (0, 0)), "edge")
    strip[:border] = scenery.texture[-1]
    borrow = (np.array([0, rows + border]) - projector[:2] @ (left, top, 1, 0)) / focal
    car = _card(projector, 1.8, (left, left + width, top, top + 0.625 * width), tuple(borrow))
    car = replace(car, speed=rng.choice([-1, 1]) * rng.uniform(0.05, 0.5))
    scenery = replace(scenery, texture=np.vstack([scenery.texture, strip]), facets=(car, *scenery.facets))
    return with_passer_by(scenery, view, rng.uniform(0.02, 0.06), rng)


def in_wind(scenery: Scenery, view: np.ndarray, rng: np.random.Generator) -> Scenery:
    """Parts of the farthest plane sway, each in its own time, like boughs across the top of the view."""
    *nearer, wall = scenery.facets
    side = np.sqrt(_WINDY_SHARE * np.prod(view[1] - view[0]) / _BOUGHS)
    boughs = []
    for index, left in enumerate(np.linspace(view[0, 0] + 0.03, view[1, 0] - side - 0.03, _BOUGHS)):
        top = view[0, 1] + 0.1 + 1.1 * side * (index % 3)
        (first, upper), (last, lower) = [wall.to_texture[:2] @ (left + d, top + d, 1, 0) for d in (0, side)]
        reach = _SWAY_PX / _PAPER_FOCAL / (wall.plane @ (left, top, 1))
        sway = (reach, rng.uniform(0.7, 2), rng.uniform(0, 2 * np.pi))
        boughs.append(replace(wall, bounds=(first, last, upper, lower), sway=sway))
    return replace(scenery, facets=(*nearer, *boughs, wall))


def square_on(scenery: Scenery, distance: float) -> Scenery:
    return replace(scenery, facets=(Facet(np.array([0, 0, 1 / distance]), scenery.facets[-1].to_texture),))


def in_fog(scenery: Scenery) -> Scenery:
    return replace(scenery, texture=0.05 + 0.002 * np.minimum(scenery.texture, 1))


def plain_wall() -> Scenery:
    return Scenery(np.full((2, 2, 3), 0.3, np.float32), (Facet(np.array([0, 0, 1.0]), np.eye(3, 4)),))


def chessboard(view: np.ndarray, focal: float, rng: np.random.Generator) -> Scenery:
    """The board somewhere in the view, tilted as a careful operator would."""
    distance = rng.uniform(0.45, 0.7)
    axes = cv2.Rodrigues(rng.uniform(-1, 1, 3) * (0.5, 0.5, 0.3))[0].T
    # The lenses are known only where the board has been, so most views go as near an edge as both cameras allow.
    outline = np.array([(x, y) for x in (-5.3, 5.3) for y in (-3.8, 3.8)]) * _SQUARE @ axes[:2]
    shared_view = view + np.array([[0.03], [-0.03]])
    lowest, highest = (edge * (distance + outline[:, 2:]) - outline[:, :2] for edge in shared_view)
    across = np.clip(rng.uniform(-0.4, 1.4, 2), 0, 1)
    centre = np.array([*((1 - across) * lowest.max(0) + across * highest.min(0)), distance])
    square = max(round(1.4 * _SQUARE * focal / distance), 8)
    to_board = np.hstack([axes[:2], -axes[:2] @ centre[:, None]]) * square / _SQUARE
    to_board[:, 3] += (7 * square - 0.5, 5.5 * square - 0.5)
    facet = Facet(axes[2] / (axes[2] @ centre), np.vstack([to_board, [0, 0, 0, 1]]))
    return Scenery(textures.chessboard(square), (facet,))


def _floor_box_and_wall(projector: np.ndarray, view_bottom: float, rng: np.random.Generator) -> tuple[Facet, ...]:
    wall_distance, box_distance, nearest_floor = 8.0, 1.8, 1.2
    eye_height = nearest_floor * view_bottom
    left, foot = rng.uniform(-0.45, 0.0), eye_height / box_distance
    box = _card(projector, box_distance, (left, left + 0.28, foot - 0.3, foot), (0.1, 0.12))
    return box, *_floor_and_wall(projector, eye_height, wall_distance)


def _posts_floor_and_wall(projector: np.ndarray, view: np.ndarray, rng: np.random.Generator) -> tuple[Facet, ...]:
    wall_distance, nearest_floor, count = 12.0, 1.5, 4
    eye_height = nearest_floor * view[1, 1]
    lefts = view[0, 0] + (rng.permutation(count) + rng.uniform(0.1, 0.7, count)) / count * (view[1, 0] - view[0, 0])
    posts = [
        _card(projector, distance, (left, left + 0.12 / distance, -1.0 / distance, eye_height / distance), (0.1, 0.12))
        for left, distance in zip(lefts, np.sort(rng.uniform(2, 4, count)), strict=True)
    ]
    return *posts, *_floor_and_wall(projector, eye_height, wall_distance)


def _sign_beam_and_facade(projector: np.ndarray, view: np.ndarray, rng: np.random.Generator) -> tuple[Facet, ...]:
    """Nothing here stands on the ground, and one wall runs away from the camera."""
    wall_distance, nearest_facade, edge = 12.0, 1.8, view[rng.integers(2), 0]
    left, top, beam_top = rng.uniform(-0.2, 0.05), rng.uniform(-0.15, 0.2), rng.uniform(-0.35, -0.25)
    sign = _card(projector, 2.0, (left, left + 0.17, top, top + 0.12), (0.1, 0.12))
    beam = _card(projector, 3.0, (-0.3, 0.3, beam_top, beam_top + 0.05), (0.1, 0.3))
    corner = projector[0] @ (edge * nearest_facade / wall_distance, 0, 1, 0)
    bounds = (corner, 1e9, -1e9, 1e9) if edge > 0 else (-1e9, corner, -1e9, 1e9)
    facade = Facet(np.array([1 / (edge * nearest_facade), 0, 0]), projector, bounds)
    return sign, beam, facade, Facet(np.array([0, 0, 1 / wall_distance]), projector)


def _floor_and_wall(projector: np.ndarray, eye_height: float, wall_distance: float) -> tuple[Facet, Facet]:
    skirting = projector[1] @ (0, eye_height / wall_distance, 1, 0)
    floor = Facet(np.array([0, 1 / eye_height, 0]), projector, (-1e9, 1e9, skirting, 1e9))
    return floor, Facet(np.array([0, 0, 1 / wall_distance]), projector)


def _card(projector: np.ndarray, distance: float, outline: tuple[float, ...], borrow: tuple[float, float]) -> Facet:
    """An upright rectangle. It borrows its looks from elsewhere in the texture, so as to differ from what it hides."""
    moved = projector.copy()
    moved[:2, 2] += projector[0, 0] * np.array(borrow)
    (left, right), (top, bottom) = moved[0, 0] * np.reshape(outline, (2, 2)) + moved[:2, 2:3]
    return Facet(np.array([0, 0, 1 / distance]), moved, (left, right, top, bottom))
