"""The simulated rig's pictures: one scene, two cameras behind a beam splitter, and the files that they save."""

import threading
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from capture.simulator import jpeg_engine, scenery, sensor, sony_files
from capture.simulator.bare_files import BareKind, bare_file
from capture.simulator.lattice import Lattice
from capture.simulator.motion import Path, hand_path
from capture.simulator.optics import Optics, defocused, rays
from capture.simulator.render import gather_light
from capture.simulator.shutter import Shutter
from capture.simulator.take import BodySettings, Take
from capture.simulator.truth import Truth
from rig.config import ROLES, Crop, RigConfig, Role
from rig.exposure import Exposure

_TRUE_FOCAL = 3131.0
_DISTANCES = {"far": 50.0, "near": 1.0}
_POSE_STEP = 1.4
"""Between two poses of an exposure, in steps of the lattice: close enough for a smooth streak."""
_POSES_A_SECOND = 120
"""At least, where something moves other than by the hand's turning."""
_TRUTH_STEP, _TRUTH_POSES = 0.002, 32
"""The true answer follows the path in steps of this many radians, and in at least this many."""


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
        self._lattice = Lattice(config)
        self._output_focal = lens.fx / config.pipeline.downsample
        self._view = rays(lens, np.array([[0.0, 0.0], [crop.width, crop.height]]))
        self._size = (frame.width, frame.height)
        self._noise_share = (lens.fx / _TRUE_FOCAL) ** 2  # A shrunken sensor's pixels are larger, and less noisy.
        self._lock = threading.Lock()
        self._street = lru_cache(2)(
            lambda place: scenery.street(config.simulator, place, self._view, self._lattice.focal)
        )
        self._sight = lru_cache(3)(self._lines_of_sight)

    def photograph(self, take: Take, role: Role, settings: BodySettings, noisy: bool = True) -> dict[str, bytes]:
        """The files that one body saves, by extension."""
        return self._files(self._own_light(take, role, settings.exposure), take, role, settings, noisy)

    def bare_frame(self, take: Take, role: Role, settings: BodySettings, kind: BareKind) -> bytes:
        """The file that a camera of another make would save in the body's place."""
        light, noisiness = self._own_light(take, role, settings.exposure), settings.exposure.iso * self._noise_share
        return bare_file(self._mosaic(light, take, role, noisiness, kind.bayer or "RGGB"), self._size, kind, settings)

    def true_light(self, take: Take, blur_settings: BodySettings) -> dict[str, bytes]:
        """The sharp body's files as they would be with the blur camera's light, and without noise."""
        light = self._light(take, "sharp", float(self.config.exposure.sharp_shutter), "blur", blur_settings.exposure)
        return self._files(light, take, "sharp", blur_settings, noisy=False)

    def truth(self, take: Take, reference: bool = False) -> Truth:
        """The true answer for a blur pair shot to the plan, or for a reference pair."""
        plan, path, facets = self.config.exposure, self._path(take), self._scenery(take).facets
        sharp = Shutter.of(self.config, "sharp", float(plan.sharp_shutter))
        blur = Shutter.of(self.config, "blur", float(plan.sharp_shutter if reference else plan.blur_shutter))
        return Truth(
            blur_px=blur.at_middle_row(path).extent(self._output_focal),
            smear_px=sharp.at_middle_row(path).extent(self._output_focal),
            output_focal=self._output_focal,
            lenses=self.optics.lenses,
            facets=facets,
            sharp_mount=self.optics.mount("sharp", take),
            sharp=sharp.sweep(path, _TRUTH_STEP, _TRUTH_POSES),
            blur=blur.sweep(path, _TRUTH_STEP, _TRUTH_POSES),
        )

    def _mosaic(self, light: np.ndarray, take: Take, role: Role, noisiness: float, order: str = "RGGB") -> np.ndarray:
        signal, corner = self._lattice.on_sensor(sensor.camera_colours(light), role)
        seed = int(self._rng(take, 6 + ROLES.index(role)).integers(1 << 62))
        return sensor.expose(signal, corner, sony_files.raw_shape(*self._size), noisiness, seed, order)

    def _files(
        self, light: np.ndarray, take: Take, role: Role, settings: BodySettings, noisy: bool
    ) -> dict[str, bytes]:
        size, noisiness = self._size, noisy * settings.exposure.iso * self._noise_share
        mosaic = self._mosaic(light, take, role, noisiness)
        balance = settings.white_balance if settings.white_balance in sensor.WHITE_BALANCE_GAINS else "Daylight"
        files = {}
        if settings.jpeg:
            if "jpeg_engine" in self.config.simulator.flaws:
                rgb = jpeg_engine.develop_as_sony(mosaic, size, balance, noisiness)
            else:
                rgb = jpeg_engine.develop_plainly(mosaic, size, balance, noisiness, self.optics.contrast)
            files["JPG"] = sony_files.jpeg_file(rgb, settings)
        if settings.raw:
            gains = sensor.WHITE_BALANCE_GAINS[balance]
            files["ARW"] = sony_files.arw_file(mosaic, size, gains, settings, self.config.simulator.compressed_raw)
        return files

    def _own_light(self, take: Take, role: Role, exposure: Exposure) -> np.ndarray:
        return self._with_mishap(self._light(take, role, float(exposure.shutter), role, exposure), take, role)

    def _light(self, take: Take, viewer: Role, seconds: float, lit_as: Role, exposure: Exposure) -> np.ndarray:
        """What `viewer` sees in `seconds`, as bright as the camera `lit_as` has it at `exposure`."""
        with self._lock:
            directions, transmission = self._sight(viewer, lit_as)
        scene, pulse_rng = self._scenery(take), self._rng(take, 14 + ROLES.index(lit_as))
        texture = scene.lighting.apply(scene.texture, lit_as == "sharp", float(exposure.shutter), pulse_rng)
        path, shutter = self._path(take), Shutter.of(self.config, viewer, seconds)
        moving = "travel" in self.config.simulator.flaws or any(facet.moves for facet in scene.facets)
        at_least = int(_POSES_A_SECOND * path.between(0, seconds).times[-1]) + 1 if moving else 1
        sweep = shutter.sweep(path, _POSE_STEP / self._lattice.focal, at_least)
        mount, output_pixel = self.optics.mount(viewer, take), self._lattice.output_pixel
        light = gather_light(replace(scene, texture=texture), directions, self._lattice.rows, sweep, mount)
        light = self.optics.through_lens(viewer, self.optics.with_flare(lit_as, light, output_pixel), output_pixel)
        light *= transmission
        # The operator goes out in the light that the plan was made for: by night, or by day with a filter.
        plan = self.config.exposure
        usual = plan.sharp_exposure(plan.usual_iso)
        light *= np.float32(exposure.brightness * plan.transmission(lit_as) / usual.brightness)
        if "flicker" in self.config.simulator.flaws:
            light *= self._flicker(take, exposure, light.shape)
        return light

    def _flicker(self, take: Take, exposure: Exposure, shape: tuple[int, ...]) -> np.ndarray:
        """Mains lamps pulse, which a short exposure catches. Each ISO step is only nearly what it says."""
        iso_error = np.random.default_rng([self.config.simulator.seed, exposure.iso]).normal(0, 0.03)
        rng = self._rng(take, 8)
        pulse = rng.normal(0, 0.05, (3, 3, 1)) * (1, 0.9, 0.6) * (exposure.shutter < 0.05)
        return cv2.resize((1 + iso_error + pulse).astype(np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC)

    def _with_mishap(self, light: np.ndarray, take: Take, role: Role) -> np.ndarray:
        rng = self._rng(take, 9)
        if take.mishap == "floodlight":
            return light * 100
        if role != ROLES[rng.integers(2)]:
            return light
        if take.mishap == "defocus":
            return defocused(light, (take.mishap_size or rng.uniform(2.5, 4.5)) * self._lattice.output_pixel)
        if take.mishap == "aperture":
            return light * np.float32(rng.choice([0.5, 2.0]) ** (take.mishap_size or 1))
        return light * 0 if take.mishap == "lens_cap" else light

    def _scenery(self, take: Take) -> scenery.Scenery:
        if take.subject == "wall":
            return scenery.plain_wall()
        if take.subject == "chessboard":
            return scenery.chessboard(self._view, self._lattice.focal, self._rng(take, 10))
        with self._lock:
            street = self._street(take.place)
        if take.subject in _DISTANCES:
            return scenery.square_on(street, _DISTANCES[take.subject])
        if "wind" in self.config.simulator.flaws:
            street = scenery.in_wind(street, self._view, self._rng(take, 16))
        if "traffic" in self.config.simulator.flaws:
            street = scenery.with_traffic(street, self._view, self._rng(take, 17))
        if take.mishap == "passer_by":
            return scenery.with_passer_by(street, self._view, take.mishap_size, self._rng(take, 11))
        return scenery.in_fog(street) if take.mishap == "fog" else street

    def _path(self, take: Take) -> Path:
        config = self.config
        sharp = Shutter.of(config, "sharp", float(config.exposure.sharp_shutter))
        blur = Shutter.of(config, "blur", float(config.exposure.blur_shutter))
        jolted = sharp.closes + 0.3 * sharp.seconds
        return hand_path(take, config.simulator, sharp.seconds, jolted, blur.closes, self._output_focal)

    def _lines_of_sight(self, viewer: Role, lit_as: Role) -> tuple[np.ndarray, np.ndarray]:
        """Each gathering point's direction, and the share of its light that gets through."""
        directions = arriving = rays(self.optics.lenses[viewer], self._lattice.pixels())
        if viewer != lit_as:
            rotation = cv2.Rodrigues(np.array(self.config.calibration.rotation))[0]
            arriving = cv2.perspectiveTransform(directions, rotation)
        return directions.astype(np.float32), self.optics.transmission(lit_as, arriving) * self._lattice.open_share()

    def _rng(self, take: Take, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.config.simulator.seed, take.place, take.number, purpose])
