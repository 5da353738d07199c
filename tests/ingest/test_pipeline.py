"""The pipeline on simulated files, against the simulator's answers."""

import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.shots import write_frame, write_pair
from benchmarks.true_error import error_map
from capture.simulator.studio import Studio
from capture.simulator.take import Take
from ingest.pair import Pair
from ingest.pipeline import job_for, process_pair
from postprocess.imaging.pixels import grey, quantise, to_unit
from postprocess.imaging.warp import Warp
from postprocess.pipeline import process
from postprocess.reference import why_no_reference
from rig.config import RigConfig
from rig.pipeline_settings import PipelineSettings
from rig.simulator_settings import SimulatorSettings

SHOT = Take(1, 2, 16)


class Scene:
    def __init__(self, folder, **settings):
        self.studio = Studio(RigConfig(simulator=SimulatorSettings(sensor_scale=0.125, **settings)))
        self.config, self.folder = self.studio.config, folder
        self.reference_pair = Pair("reference", *write_pair(self.studio, Take(1, 1, 0.3), folder), self.config)
        self.reference = process_pair(self.reference_pair)

    def pair(self, take):
        return Pair("blur", *write_pair(self.studio, take, self.folder), self.config, self.reference.transforms)

    def error(self, take, outcome):
        return np.nanmean(error_map(self.config, self.studio.truth(take), Warp.from_json(outcome.transforms["warp"])))


@pytest.fixture(scope="module")
def worn(tmp_path_factory):
    return Scene(tmp_path_factory.mktemp("worn"))


def failed(outcome):
    return [check.name for check in outcome.checks if not check.passed]


def without(pair, **files):
    return replace(pair, sharp=replace(pair.sharp, **files), blur=replace(pair.blur, **files))


def test_a_worn_rigs_pair_is_aligned_and_its_error_estimated(worn):
    outcome = process_pair(worn.pair(SHOT))
    assert failed(worn.reference) == failed(outcome) == []
    assert worn.error(SHOT, outcome) < 0.1
    assert outcome.error_px == pytest.approx(worn.error(SHOT, outcome), abs=0.05)
    assert outcome.blur_px == pytest.approx(16, abs=2)
    (j_gt, j_blur), (r_gt, r_blur) = outcome.images["RealBlur-J"], outcome.images["RealBlur-R"]
    assert (j_gt.dtype, r_gt.dtype) == (np.uint8, np.uint16)
    assert j_gt.shape == j_blur.shape == r_gt.shape == r_blur.shape


def test_the_pictures_are_where_the_record_says(worn):
    """Without a shake the two halves must coincide, whatever the transforms claim."""
    for gt, blur in worn.reference.images.values():
        images = [np.sqrt(grey(to_unit(image))) for image in (gt, blur)]
        warp = cv2.findTransformECC(*images, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE)[1]
        assert np.abs((warp - np.eye(2, 3)) @ [[0, 330], [0, 380], [1, 1]]).max() < 0.08
        assert gt.mean((0, 1)) == pytest.approx(blur.mean((0, 1)), rel=0.02)


@pytest.mark.parametrize(("absent", "subset"), [("raw", "RealBlur-J"), ("jpeg", "RealBlur-R")])
def test_one_kind_of_file_makes_one_subset(worn, absent, subset):
    outcome = process_pair(without(worn.pair(SHOT), **{absent: None}))
    assert list(outcome.images) == [subset]
    assert worn.error(SHOT, outcome) < 0.15


@pytest.mark.parametrize("flaw", ["near_things", "empty_sky"])
def test_harder_scenes(tmp_path, flaw):
    scene = Scene(tmp_path, flaws=(flaw,))
    outcome = process_pair(scene.pair(SHOT))
    assert failed(outcome) == []
    assert scene.error(SHOT, outcome) < 0.2


def test_paper_mode_records_its_error_and_rejects_nothing_for_it(worn):
    paper = worn.config.model_copy(update={"pipeline": PipelineSettings(mode="paper", downsample=1, max_error_px=0.01)})
    reference = process_pair(replace(without(worn.reference_pair, raw=None), config=paper))
    outcome = process_pair(replace(without(worn.pair(SHOT), raw=None), config=paper, reference=reference.transforms))
    assert failed(outcome) == []
    assert worn.error(SHOT, outcome) < 2
    assert outcome.error_px == pytest.approx(worn.error(SHOT, outcome), rel=0.25)
    assert outcome.transforms["colours"] == reference.transforms["colours"]


def test_paper_mode_denoises_the_sharp_raw_frame_alone(tmp_path):
    settings = SimulatorSettings(sensor_scale=0.0625, flaws=())
    studio = Studio(RigConfig(simulator=settings, pipeline=PipelineSettings(mode="paper")))
    pair = Pair("reference", *write_pair(studio, Take(1, 1), tmp_path), studio.config)
    outcome = process_pair(pair)
    undenoised = process(job_for(pair), "paper", denoise=False).images["RealBlur-R"][1]
    gt, blur = (np.sqrt(grey(to_unit(image))) for image in outcome.images["RealBlur-R"])
    assert np.median(np.abs(cv2.Laplacian(gt, -1))) < 0.95 * np.median(np.abs(cv2.Laplacian(blur, -1)))
    assert np.array_equal(outcome.images["RealBlur-R"][1], quantise(undenoised, np.uint16))


@pytest.mark.parametrize(
    ("take", "check"),
    [
        (Take(1, 3, 10, mishap="jolt"), "smear_px"),
        (Take(1, 3, 10, mishap="defocus"), "defocus_px"),
        (Take(1, 3, 10, mishap="passer_by"), "moved_share"),
        (Take(1, 3, 10, mishap="aperture"), "exposure_stops"),
        (Take(1, 3, 10, mishap="fog"), "texture"),
        (Take(1, 3, 10, mishap="floodlight"), "sharp_clipped"),
    ],
    ids=lambda value: getattr(value, "mishap", ""),
)
def test_a_mishap_is_caught(worn, take, check):
    assert check in failed(process_pair(without(worn.pair(take), raw=None)))


@pytest.mark.parametrize(("other", "check"), [(Take(2, 2, 16), "mismatch"), (Take(1, 8, 16), "off_path_px")])
def test_a_frame_of_another_scene_or_shot_is_caught(worn, other, check):
    pair = replace(worn.pair(SHOT), blur=write_frame(worn.studio, other, "blur", worn.folder))
    assert check in failed(process_pair(pair))


def test_a_raw_file_of_another_shot_than_its_jpeg_is_caught(worn):
    pair, other = worn.pair(SHOT), worn.pair(Take(1, 7, 16))
    assert "mismatch" in failed(process_pair(replace(pair, sharp=replace(pair.sharp, jpeg=other.sharp.jpeg))))


def test_a_reference_shows_that_the_calibration_does_not_fit(worn):
    config, lens = worn.config, worn.config.calibration.sharp
    longer = config.calibration.model_copy(
        update={"sharp": lens.model_copy(update={"fx": lens.fx * 1.06, "fy": lens.fy * 1.06})}
    )
    unmirrored = config.frame.model_copy(update={"mirrored": False})
    for change, check in (({"calibration": longer}, "calibration_misfit_px"), ({"frame": unmirrored}, "mismatch")):
        assert check in failed(process_pair(replace(worn.reference_pair, config=config.model_copy(update=change))))


def test_a_wrong_mirroring_is_named_and_a_rig_with_no_calibration_gets_over_it(worn):
    frame = worn.config.frame.model_copy(update={"mirrored": False})
    pair = replace(without(worn.reference_pair, raw=None), config=worn.config.model_copy(update={"frame": frame}))
    assert process_pair(pair).reasons == ["One frame is the mirror image of the other: change frame.mirrored."]
    assert "mismatch" not in process(replace(job_for(pair), calibrated=None)).failed


def test_a_blur_pair_needs_no_reference(worn):
    outcome = process_pair(replace(without(worn.pair(SHOT), raw=None), reference=None))
    assert failed(outcome) == []
    assert worn.error(SHOT, outcome) < 0.15
    assert outcome.blur_px == pytest.approx(16, abs=2)
    assert outcome.mask.shape == outcome.images["RealBlur-J"][0].shape[:2]


def test_a_blown_pair_cannot_serve_as_a_reference(worn):
    blown = Pair(
        "reference", *write_pair(worn.studio, Take(3, 1, mishap="floodlight"), worn.folder, False), worn.config
    )
    assert "blown out" in why_no_reference(process_pair(blown).transforms)
    assert why_no_reference(worn.reference.transforms) is None


@pytest.mark.parametrize(("covered", "fails"), [(0.03, []), (0.15, ["moved_share"])])
def test_a_reference_is_lost_to_a_covered_lens_but_not_to_a_small_difference(worn, covered, fails):
    job = job_for(without(worn.reference_pair, raw=None))
    sharp, blur = job.pictures["RealBlur-J"]
    pixels, (rows, columns) = blur.pixels.copy(), (np.array(blur.pixels.shape[:2]) * covered**0.5).astype(int)
    pixels[-rows - 30 : -30, 30 : 30 + columns] = (20, 150, 40)
    result = process(replace(job, pictures={"RealBlur-J": (sharp, replace(blur, pixels=pixels))}))
    assert failed(result) == fails
    assert (result.mask == 0).mean() > 0.8 * covered


def test_limits_in_pixels_follow_the_output_unless_they_are_set(worn):
    job = job_for(without(worn.reference_pair, raw=None))
    full = replace(job, canvas=job.canvas.resized((3094, 2721)), limits={"max_smear_px": 7})
    assert [full.limit(name) for name in ("blur_px", "smear_px", "mismatch")] == [4 * job.limit("blur_px"), 7, 0.4]


def test_the_default_mode_never_loads_the_closed_denoiser():
    program = "import sys, ingest.pipeline as p; p.warm_up('precise'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert loaded & {"postprocess.bm3d", "bm3d", "bm4d"} == {"postprocess.bm3d"}
