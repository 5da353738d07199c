"""The simulated rig's pictures: one scene, two cameras behind a beam splitter, and the files that they save."""

import threading
from functools import lru_cache

import cv2
import numpy as np

from capture.simulator import scenery, sensor, sony_files
from capture.simulator.motion import Path, hand_path
from capture.simulator.optics import Optics, rays
from capture.simulator.render import gather_light
from capture.simulator.take import BodySettings, Take
from capture.simulator.truth import Truth
from rig.config import ROLES, Crop, RigConfig, Role

_TRUE_FOCAL = 3131.0
_UNIT_BRIGHTNESS = 6400 / 80
_BOX_CLEARANCE = 0.004
"""The box starts to shade the picture this share of the crop's width outside it, and hides it at three times that."""


def shrink(config: RigConfig) -> RigConfig:
    """The rig with its sensors made smaller by `simulator.sensor_scale`. The output keeps its size where it can."""
    scale, frame, calibration = config.simulator.sensor_scale, config.frame, config.calibration
    if scale == 1:
        return config
    crop = Crop(**{key: int(value * scale) for key, value in frame.crop})
    size = {"width": 2 * int(np.ceil(frame.width * scale / 2)), "height": 2 * int(np.ceil(frame.height * scale / 2))}
    downsample = 2 ** max(round(np.log2(config.pipeline.downsample * scale)), 0)
    return config.model_copy(
        update={
            "frame": frame.model_copy(update={"crop": crop, **size}),
            "calibration": calibration.model_copy(update={r: calibration.lens(r).scaled(scale) for r in ROLES}),
            "pipeline": config.pipeline.model_copy(update={"downsample": downsample}),
            "simulator": config.simulator.model_copy(update={"sensor_scale": 1.0}),
        }
    )


class Studio:
    def __init__(self, config: RigConfig) -> None:
        self.config = config = shrink(config)
        self.optics = Optics(config)
        frame, crop, lens = config.frame, config.frame.crop, config.calibration.blur
        # Light is gathered at twice the output's resolution, over the part of the frame that the box leaves open.
        self._step = max(config.pipeline.downsample // 2, 1)
        self._focal = lens.fx / self._step
        self._output_focal = lens.fx / config.pipeline.downsample
        margin = int(3 * _BOX_CLEARANCE * crop.width) + 1
        self._corner = np.maximum(np.array([crop.left, crop.top]) - margin, 0)
        end = np.minimum(
            np.array([crop.left + crop.width, crop.top + crop.height]) + margin, (frame.width, frame.height)
        )
        self._cells = -((self._corner - end) // self._step)
        self._view = rays(lens, np.array([[0.0, 0.0], [crop.width, crop.height]]))
        self._lock = threading.Lock()
        self._street = lru_cache(2)(lambda place: scenery.street(config.simulator, place, self._view, self._focal))
        self._sight = lru_cache(2)(self._lines_of_sight)

    def photograph(self, take: Take, role: Role, settings: BodySettings, noisy: bool = True) -> dict[str, bytes]:
        """The files that one body saves, by extension."""
        frame = self.config.frame
        size = (frame.width, frame.height)
        signal = sensor.camera_colours(self._light(take, role, settings))
        signal = cv2.resize(signal, None, fx=self._step, fy=self._step, interpolation=cv2.INTER_LINEAR)
        left, top = map(int, self._corner)
        if role == "sharp" and frame.mirrored:
            signal, left = cv2.flip(signal, 1), frame.width - left - signal.shape[1]
        noisiness = noisy * settings.exposure.iso * (self.config.calibration.blur.fx / _TRUE_FOCAL) ** 2
        seed = int(self._rng(take, 6 + ROLES.index(role)).integers(1 << 62))
        mosaic = sensor.expose(signal, (left, top), sony_files.raw_shape(*size), noisiness, seed)
        balance = settings.white_balance if settings.white_balance in sensor.WHITE_BALANCE_GAINS else "Daylight"
        files = {}
        if settings.jpeg:
            rgb = sensor.develop(mosaic, size, balance, self.optics.contrast, noisiness)
            files["JPG"] = sony_files.jpeg_file(rgb, settings)
        if settings.raw:
            gains = sensor.WHITE_BALANCE_GAINS[balance]
            files["ARW"] = sony_files.arw_file(mosaic, size, gains, settings, self.config.simulator.compressed_raw)
        return files

    def truth(self, take: Take, reference: bool = False) -> Truth:
        """The true answer for a blur pair shot to the plan, or for a reference pair."""
        path = self._path(take)
        short = path.until(float(self.config.exposure.sharp_shutter))
        long = short if reference else path
        return Truth(
            blur_px=long.extent(self._output_focal),
            smear_px=short.extent(self._output_focal),
            lenses=self.optics.lenses,
            facets=self._scenery(take).facets,
            sharp_mount=self.optics.mount("sharp", take),
            sharp_path=short,
            blur_path=long,
        )

    def _light(self, take: Take, role: Role, settings: BodySettings) -> np.ndarray:
        with self._lock:
            directions, transmission = self._sight(role)
        path = self._path(take).until(float(settings.exposure.shutter))
        at_least = int(120 * path.times[-1]) + 1 if take.mishap == "passer_by" else 1
        poses = path.thinned(1.4 / self._focal, at_least)
        light = gather_light(self._scenery(take), directions, *poses, self.optics.mount(role, take))
        light *= transmission
        light *= np.float32(settings.exposure.brightness / _UNIT_BRIGHTNESS)
        if "flicker" in self.config.simulator.flaws:
            light *= self._flicker(take, settings, light.shape)
        return self._with_mishap(light, take, role)

    def _flicker(self, take: Take, settings: BodySettings, shape: tuple[int, ...]) -> np.ndarray:
        """Mains lamps pulse, which a short exposure catches. Each ISO step is only nearly what it says."""
        iso_error = np.random.default_rng([self.config.simulator.seed, settings.exposure.iso]).normal(0, 0.03)
        rng = self._rng(take, 8)
        pulse = rng.normal(0, 0.05, (3, 3, 1)) * (1, 0.9, 0.6) * (settings.exposure.shutter < 0.05)
        return cv2.resize((1 + iso_error + pulse).astype(np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC)

    def _with_mishap(self, light: np.ndarray, take: Take, role: Role) -> np.ndarray:
        rng = self._rng(take, 9)
        if take.mishap == "floodlight":
            return light * 100
        if role != ROLES[rng.integers(2)]:
            return light
        if take.mishap == "defocus":
            radius = rng.uniform(2.5, 4.5) * self._focal / self._output_focal
            reach = int(radius) + 2
            disc = np.clip(radius + 0.5 - np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]), 0, 1)
            return cv2.filter2D(light, -1, disc / disc.sum())
        if take.mishap == "aperture":
            return light * np.float32(rng.choice([0.5, 2.0]))
        return light * 0 if take.mishap == "lens_cap" else light

    def _scenery(self, take: Take) -> scenery.Scenery:
        if take.subject == "wall":
            return scenery.plain_wall()
        if take.subject == "chessboard":
            return scenery.chessboard(self._view, self._focal, self._rng(take, 10))
        with self._lock:
            street = self._street(take.place)
        if take.mishap == "passer_by":
            return scenery.with_passer_by(street, self._rng(take, 11))
        return scenery.in_fog(street) if take.mishap == "fog" else street

    def _path(self, take: Take) -> Path:
        plan, settings = self.config.exposure, self.config.simulator
        exposures = float(plan.sharp_shutter), float(plan.blur_shutter)
        return hand_path(take, settings.seed, *exposures, self._output_focal, "slide" in settings.flaws)

    def _lines_of_sight(self, role: Role) -> tuple[np.ndarray, np.ndarray]:
        """Each gathering point's direction, and the share of its light that gets through."""
        crop = self.config.frame.crop
        cells = np.stack(np.meshgrid(*map(np.arange, self._cells)), -1)
        pixels = (cells + 0.5) * self._step - 0.5 + self._corner - (crop.left, crop.top)
        directions = rays(self.optics.lenses[role], pixels)
        outside = np.maximum(-pixels, pixels - (crop.width, crop.height)).max(-1, keepdims=True)
        open_share = np.clip(1.5 - outside / (2 * _BOX_CLEARANCE * crop.width), 0.02, 1).astype(np.float32)
        return directions.astype(np.float32), self.optics.transmission(role, directions) * open_share

    def _rng(self, take: Take, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.config.simulator.seed, take.place, take.number, purpose])
