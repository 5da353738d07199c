"""The two cameras as they really are, which is not quite what the calibration says."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from capture.simulator.take import Take
from rig.config import ROLES, Lens, RigConfig, Role

Triple = tuple[float, float, float]

_VEILS: dict[Role, float] = {"sharp": 0.06, "blur": 0.02}
_GHOST_SHARE, _GHOST_PX = 0.01, 5
_CORNER_SOFTNESS_PX = 1.0
"""The standard deviation of a point's image in the corners."""
_FRINGE = 0.0006
"""Red is magnified by up to this share, and blue as much the other way."""


def rays(lens: Lens, pixels: np.ndarray) -> np.ndarray:
    """The directions (x, y), at z = 1, that pixels of the crop look in."""
    seen = (pixels - (lens.cx, lens.cy)) / (lens.fx, lens.fy)
    radii = np.linspace(1e-6, 1.1, 2000)
    bent = np.maximum.accumulate(radii * _bulge(lens, radii**2))
    return seen * np.interp(np.hypot(seen[..., 0], seen[..., 1]), bent, radii / bent)[..., None]


def project(lens: Lens, directions: np.ndarray) -> np.ndarray:
    """The inverse of `rays`."""
    bent = directions * _bulge(lens, (directions**2).sum(-1, keepdims=True))
    return bent * (lens.fx, lens.fy) + (lens.cx, lens.cy)


def _bulge(lens: Lens, squared_radius: np.ndarray) -> np.ndarray:
    return 1 + squared_radius * (lens.k1 + squared_radius * (lens.k2 + squared_radius * lens.k3))


@dataclass(frozen=True)
class Mount:
    """A camera's pose in the blur camera's axes."""

    rotation: np.ndarray
    centre: np.ndarray


class Optics:
    def __init__(self, config: RigConfig) -> None:
        self._config, self._flaws, self._seed = config, config.simulator.flaws, config.simulator.seed
        rng = np.random.default_rng([self._seed, 3])
        self.lenses = {role: self._true_lens(config.calibration.lens(role), rng) for role in ROLES}
        self.contrast = float(rng.uniform(1.0, 1.35))
        self._vignetting = dict(zip(ROLES, rng.permutation([0.45, 0.8]), strict=True))
        self._tint = {"sharp": rng.uniform(0.88, 1.0, 3), "blur": np.ones(3)}
        self._ghost_angle = rng.uniform(0, 2 * np.pi)
        self._sharpest_at = {role: rng.uniform(-0.25, 0.25, 2) for role in ROLES}
        self._fringes = dict(zip(ROLES, rng.permutation([0.5, 1.0]) * _FRINGE, strict=True))
        calibration = config.calibration
        self._built = Mount(
            Rotation.from_rotvec(calibration.rotation).as_matrix(), np.array(calibration.translation_mm) / 1000
        )

    def move_sharp_body(self, turn_deg: Triple = (0, 0, 0), slide_mm: Triple = (0, 0, 0)) -> None:
        """As a person behind that body would say: turn (right, up, clockwise), and slide (right, up, forward).

        Moves add up, and hold for every picture made from now on.
        """
        # The body's image in the mirror, which is what the rig's geometry describes, has left and right exchanged.
        side = -1 if self._config.frame.mirrored else 1
        right, up, clockwise = np.radians(turn_deg)
        self._built = Mount(
            self._built.rotation @ Rotation.from_rotvec([up, side * right, side * clockwise]).as_matrix(),
            self._built.centre + self._built.rotation @ np.multiply(slide_mm, (side, -1, 1)) / 1000,
        )

    def mount(self, role: Role, take: Take) -> Mount:
        if role == "blur":
            return Mount(np.eye(3), np.zeros(3))
        # Carrying the rig to a new place shifts the bodies a little. Calibration views see it as it is built.
        slip = np.random.default_rng([self._seed, take.place, 4]).normal(0, 0.002, 3)
        if "creep" in self._flaws:
            slip += np.random.default_rng([self._seed, take.place, take.number, 5]).normal(0, 0.0005, 3)
        slipped = Rotation.from_rotvec(slip * (take.subject == "street")).as_matrix()
        return Mount(slipped @ self._built.rotation, self._built.centre)

    def transmission(self, role: Role, directions: np.ndarray) -> np.ndarray:
        """The share of the light, in each colour, that passes the beam splitter and the lens."""
        strength = self._vignetting[role] if "vignetting" in self._flaws else 0.0
        falloff = 1 / (1 + strength * (directions**2).sum(-1, keepdims=True)) ** 2
        return (falloff * self._tint[role]).astype(np.float32)

    def through_lens(self, role: Role, light: np.ndarray, output_pixel: float) -> np.ndarray:
        """With the lens's soft corners and colour fringes. `output_pixel` is that pixel's size in `light`."""
        if "soft_corners" not in self._flaws:
            return light
        rows, columns = light.shape[:2]
        x, y = (np.linspace(-1, 1, length, dtype=np.float32) for length in (columns, rows))
        centre_x, centre_y = self._sharpest_at[role].astype(np.float32)
        softness = np.minimum(((x - centre_x) ** 2 + (y[:, None] - centre_y) ** 2) / 2, 1)
        soft = cv2.GaussianBlur(light, (0, 0), _CORNER_SOFTNESS_PX * output_pixel)
        colours = list(cv2.split(cv2.blendLinear(soft, light, softness, 1 - softness)))
        for colour, sign in ((0, 1), (2, -1)):
            enlarge = cv2.getRotationMatrix2D((columns / 2, rows / 2), 0, 1 + sign * self._fringes[role])
            colours[colour] = cv2.warpAffine(colours[colour], enlarge, (columns, rows), borderMode=cv2.BORDER_REPLICATE)
        return cv2.merge(colours)

    def with_flare(self, role: Role, light: np.ndarray, output_pixel: float) -> np.ndarray:
        """The beam splitter scatters a veil over both pictures, and its back face adds a ghost to the reflected one."""
        if "flare" not in self._flaws:
            return light
        size = light.shape[1::-1]
        coarse = cv2.resize(light, (48, 48), interpolation=cv2.INTER_AREA)
        veil = (cv2.GaussianBlur(coarse, (0, 0), 3) + coarse.mean((0, 1))) / 2
        flared = cv2.addWeighted(light, 1 - _VEILS[role], cv2.resize(veil, size), _VEILS[role], 0)
        if role == "blur":
            return flared
        x, y = _GHOST_PX * output_pixel * np.array([np.cos(self._ghost_angle), np.sin(self._ghost_angle)])
        return cv2.scaleAdd(cv2.warpAffine(light, np.array([[1, 0, x], [0, 1, y]]), size), _GHOST_SHARE, flared)

    def _true_lens(self, lens: Lens, rng: np.random.Generator) -> Lens:
        zoom, right, down, bulge = rng.standard_normal(4) * ("miscalibration" in self._flaws)
        return lens.model_copy(
            update={
                "fx": float(lens.fx * (1 + 0.002 * zoom)),
                "fy": float(lens.fy * (1 + 0.002 * zoom)),
                "cx": float(lens.cx + 0.002 * lens.fx * right),
                "cy": float(lens.cy + 0.002 * lens.fy * down),
                "k1": float(lens.k1 + 0.004 * bulge),
            }
        )


def defocused(light: np.ndarray, radius: float) -> np.ndarray:
    """Each point is spread over a disc."""
    reach = int(radius) + 2
    disc = np.clip(radius + 0.5 - np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]), 0, 1)
    return cv2.filter2D(light, -1, disc / disc.sum())
