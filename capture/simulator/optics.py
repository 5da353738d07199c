"""The two cameras as they really are, which is not quite what the calibration says."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from capture.simulator.take import Take
from rig.config import ROLES, Lens, RigConfig, Role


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

    def mount(self, role: Role, take: Take) -> Mount:
        if role == "blur":
            return Mount(np.eye(3), np.zeros(3))
        # Carrying the rig to a new place shifts the bodies a little. Calibration views see it as it is built.
        slip = np.random.default_rng([self._seed, take.place, 4]).normal(0, 0.002, 3)
        if "creep" in self._flaws:
            slip += np.random.default_rng([self._seed, take.place, take.number, 5]).normal(0, 0.0005, 3)
        calibration = self._config.calibration
        rotation = Rotation.from_rotvec(slip * (take.subject == "street")) * Rotation.from_rotvec(calibration.rotation)
        return Mount(rotation.as_matrix(), np.array(calibration.translation_mm) / 1000)

    def transmission(self, role: Role, directions: np.ndarray) -> np.ndarray:
        """The share of the light, in each colour, that passes the beam splitter and the lens."""
        strength = self._vignetting[role] if "vignetting" in self._flaws else 0.0
        falloff = 1 / (1 + strength * (directions**2).sum(-1, keepdims=True)) ** 2
        return (falloff * self._tint[role]).astype(np.float32)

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
