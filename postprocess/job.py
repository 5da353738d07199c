"""A pair as the pipeline is given it."""

from dataclasses import dataclass, field, replace

import numpy as np

from postprocess.checks import FOR_MOVING_SCENES, FOR_REFERENCES, FROM_ELSEWHERE, RULES, Rule
from postprocess.imaging.resampling import UNMOVED, Camera, Canvas, Picture
from postprocess.imaging.tone import Curve, to_light
from postprocess.imaging.warp import Warp
from postprocess.reference import Reference

_PAPER_SIDE, _FIT_SIDE = 725, 360
"""The geometric mean of the sides of the paper's output, and of the pictures that the shake is fitted on."""


@dataclass(frozen=True)
class Job:
    pictures: dict[str, tuple[Picture, Picture]]
    """Sharp and blurred, by the name of their rendering. All renderings get one geometry."""
    sharp_camera: Camera
    blur_camera: Camera
    canvas: Canvas
    calibrated: Warp | None = None
    """What the rig's calibration expects of far things. None if there is no calibration."""
    guess: Warp = UNMOVED
    """Where to start without one."""
    baseline: tuple[float, float, float] = (0, 0, 0)
    """The direction from the blur camera to the sharp one."""
    reference: Reference | None = None
    exposure_ratio: float = 40
    """How many times longer the blurred image's exposure was."""
    limits: dict[str, float] = field(default_factory=dict)
    """Those that differ from the defaults, by their keys in the configuration."""
    is_reference: bool = False
    from_rig: bool = False
    """Whether a rig has just shot the pair. If not, it was developed elsewhere."""
    moving: bool = False
    """Whether things may move in the scene."""

    @property
    def rules(self) -> dict[str, Rule]:
        if self.is_reference:
            return RULES | FOR_REFERENCES
        return RULES | ({} if self.from_rig else FROM_ELSEWHERE) | (FOR_MOVING_SCENES if self.moving else {})

    def limit(self, check: str) -> float:
        rule = self.rules[check]
        return self.limits.get(rule.setting, rule.default * (self.enlargement if check.endswith("_px") else 1))

    @property
    def start(self) -> Warp:
        """Where the sharp picture is expected, before it has been looked at."""
        return Warp(self.reference.homography) if self.reference else self.calibrated or self.guess

    @property
    def enlargement(self) -> int:
        """About how many times larger than the paper's the output is."""
        return max(round(np.sqrt(np.prod(self.canvas.shape)) / _PAPER_SIDE), 1)

    def in_light(self, curve: Curve = to_light) -> Job:
        """See `Picture.in_light`."""
        pictures = {
            name: (sharp.in_light(curve), blur.in_light(curve)) for name, (sharp, blur) in self.pictures.items()
        }
        return replace(self, pictures=pictures)

    def reduced(self, factor: int) -> Job:
        """For a survey that is this many times smaller than the output."""
        if factor == 1:
            return self
        shape = self.canvas.shape
        canvas = self.canvas.resized((shape[0] // factor, shape[1] // factor))
        pictures = {
            name: (sharp.reduced_for(self.sharp_camera, canvas), blur.reduced_for(self.blur_camera, canvas))
            for name, (sharp, blur) in self.in_light().pictures.items()
        }
        start = self.start.resized(shape, canvas.shape)
        calibrated = self.calibrated and self.calibrated.resized(shape, canvas.shape)
        reference = self.reference and replace(self.reference, homography=start.homography)
        return replace(self, pictures=pictures, canvas=canvas, calibrated=calibrated, guess=start, reference=reference)

    def swapped(self) -> Job:
        """With each half taken for the other."""
        pictures = {name: (blur, sharp) for name, (sharp, blur) in self.pictures.items()}
        return replace(
            self, pictures=pictures, sharp_camera=self.blur_camera, blur_camera=self.sharp_camera, guess=UNMOVED
        )

    @property
    def small_canvas(self) -> Canvas:
        """The size at which the shake is fitted."""
        rows, columns = self.canvas.shape
        factor = max(round(np.sqrt(rows * columns) / _FIT_SIDE), 1)
        return self.canvas.resized((rows // factor, columns // factor))

    @property
    def guide(self) -> str:
        """The rendering that the shake is fitted on: a linear one, if there is one."""
        return max(self.pictures, key=self.is_linear)

    def is_linear(self, name: str) -> bool:
        return self.pictures[name][0].linear
