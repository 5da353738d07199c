"""Each flaw shows in the pictures at its stated size, and the true answer holds under it."""

import io

import cv2
import numpy as np
import pytest
import rawpy
import simplejpeg

from capture.simulator.optics import project, rays
from capture.simulator.studio import Studio
from capture.simulator.take import BodySettings, Take
from rig.config import ROLES, RigConfig
from rig.errors import RealBlurError
from rig.exposure_plan import ExposurePlan
from rig.simulator_settings import SimulatorSettings

CROP = np.s_[:386, 119:459]
PIXELS = np.stack(np.meshgrid(np.arange(340.0), np.arange(386.0)), -1)


def studio(*flaws, plan=None, **settings):
    simulator = SimulatorSettings(sensor_scale=0.125, flaws=flaws, compressed_raw=False, **settings)
    return Studio(RigConfig(simulator=simulator, exposure=plan or ExposurePlan()))


def settings_of(rig, role, kind="blur"):
    return BodySettings(rig.config.exposure.exposures(kind)[role])


def light_in(files, role):
    """The un-mirrored crop's light, with the Bayer pattern smoothed away."""
    with rawpy.imread(io.BytesIO(files["ARW"])) as raw:
        frame = cv2.GaussianBlur(raw.raw_image - 512.0, (3, 3), 0)[8:440, 8:654]
    return (frame[:, ::-1] if role == "sharp" else frame)[CROP]


def light(rig, take, role, kind="blur"):
    return light_in(rig.photograph(take, role, settings_of(rig, role, kind), noisy=False), role)


def one_point_of_light(rig, take, facet, x, y):
    """Blacks the street out but for one soft spot, on `facet`, at these shares of its bounds or of the texture."""
    texture = rig._street(take.place).texture
    left, right, top, bottom = np.clip(facet.bounds, 0, np.repeat(texture.shape[1::-1], 2))
    rows, columns = np.indices(texture.shape[:2])
    squared = (columns - left - x * (right - left)) ** 2 + (rows - top - y * (bottom - top)) ** 2
    texture[:] = 0.6 * np.exp(-squared / 12)[..., None]


def centre_of(image):
    """The first row is left out: it has some of the box's grey."""
    return np.tensordot(image[1:], PIXELS[1:], 2) / image[1:].sum()


@pytest.mark.parametrize(
    ("flaws", "facet", "x", "y"),
    [
        (("rolling_shutter",), -1, 0.5, 0.25),
        (("rolling_shutter", "slide"), -1, 0.4, 0.75),
        (("rolling_shutter", "wind"), 2, 0.5, 0.5),
        (("travel", "slide"), -1, 0.6, 0.5),
    ],
)
def test_the_true_answer_is_where_a_lamps_light_lands(flaws, facet, x, y):
    """A longer streak would bias its own centroid, since perspective enlarges its outer end."""
    rig, take = studio(*flaws), Take(1, 2, 14)
    truth = rig.truth(take)
    one_point_of_light(rig, take, truth.facets[facet], x, y)
    sharp, blur = (centre_of(light(rig, take, role)) for role in ROLES)
    assert truth.mean_positions(sharp[None])[0] == pytest.approx(blur, abs=0.05)


def test_a_rolling_shutter_shears_a_short_exposure():
    """The jolt is 8 px in each 12.5 ms, and the crop's rows open over 40 ms."""
    take, ends = Take(1, 2, 0.01, mishap="jolt", mishap_size=8), np.array([[170.0, 0], [170, 386]])
    plain, rolling = (studio(*flaws).truth(take).mean_positions(ends) for flaws in ((), ("rolling_shutter",)))
    assert np.hypot(*np.diff(rolling - plain, axis=0)[0]) == pytest.approx(8 * 40 / 12.5, rel=0.25)


def test_what_moved_is_where_the_pictures_differ():
    rig, take = studio("traffic"), Take(1, 2, 0.01)
    truth, pixels = rig.truth(take), PIXELS[::2, ::2].reshape(-1, 2)
    still = Studio(rig.config.model_copy(update={"simulator": studio().config.simulator}))
    x, y = np.rint(still.truth(take).mean_positions(pixels)).astype(int).clip(0, (339, 385)).T
    busy, empty = (light(each, take, "blur")[y, x] for each in (rig, still))
    differs, moved = np.abs(busy - empty) > 0.2 * empty + 20, truth.moved(pixels)
    assert 0.05 < moved.mean() < 0.3
    assert moved[differs].mean() > 0.9
    assert differs[moved].mean() > 0.5


def test_wind_moves_up_to_a_tenth_of_the_frame():
    truth = Studio(RigConfig(simulator=SimulatorSettings(sensor_scale=0.25, flaws=("wind",)))).truth(Take(1, 2, 10))
    assert 0.06 < truth.moved(2 * PIXELS[::4, ::4].reshape(-1, 2)).mean() < 0.11


def distances_along(row, flaw):
    """In metres, from the parallax."""
    truth = studio(flaw).truth(Take(1, 1, 0.001), reference=True)
    far = np.column_stack([rays(truth.lenses["sharp"], row), np.ones(340)]) @ truth.sharp_mount.rotation.T
    parallax = np.hypot(*(truth.mean_positions(row) - project(truth.lenses["blur"], far[:, :2] / far[:, 2:])).T)
    return 391 * 0.0075 / parallax


def test_a_facade_runs_away_from_one_side_of_the_frame():
    distances = distances_along(PIXELS[-20], "overhangs")
    near_side = distances[:130] if distances[0] < distances[-1] else distances[:-131:-1]
    assert 1.3 < near_side[0] < 2.5
    assert (np.diff(near_side) > 0).all()
    assert distances.max() > 9


def test_posts_have_the_parallax_of_their_distance():
    distances = distances_along(PIXELS[150], "posts")
    assert np.median(distances) == pytest.approx(12, rel=0.25)
    assert 0.1 < (distances < 5).mean() < 0.3


@pytest.mark.parametrize(("flaw", "stops", "share"), [("reflections", 1.2, 0.1), ("pulsing_lamps", 0.7, 0.1)])
def test_light_differs_in_the_sharp_frame_but_not_in_the_true_light(flaw, stops, share):
    take, plain, rig = Take(1, 2, 5), studio("lamps"), studio("lamps", flaw)
    changes = np.abs(np.log2(light(rig, take, "sharp") / light(plain, take, "sharp")))
    assert np.quantile(changes, 0.999) == pytest.approx(stops, abs=0.3)
    assert (changes > 0.1).mean() == pytest.approx(share, abs=0.05)
    for seen in (
        lambda each: light(each, take, "blur"),
        lambda each: light_in(each.true_light(take, settings_of(each, "blur")), "sharp"),
    ):
        assert np.allclose(seen(rig), seen(plain), rtol=0.03, atol=2)


def test_flare_veils_the_reflected_picture_most():
    take, plain, rig = Take(1, 1), studio(), studio("flare")
    for role, veil in (("sharp", 0.06 - 0.01), ("blur", 0.02)):
        before, after = (light(each, take, role, "reference") for each in (plain, rig))
        dim = before < 3000
        assert np.polyfit(before[dim], after[dim], 1)[0] == pytest.approx(1 - veil, abs=0.015)


def test_corners_are_softer_than_the_middle():
    before, after = (
        np.abs(np.diff(np.sqrt(light(rig, Take(1, 1), "blur")))) for rig in (studio(), studio("soft_corners"))
    )
    middle, corner = (after[part].mean() / before[part].mean() for part in (np.s_[170:210, 150:190], np.s_[:40, :40]))
    assert corner < 0.9 < 0.97 < middle


def test_the_jpeg_engine_has_the_bodys_curve():
    rig = studio("jpeg_engine")
    files = rig.photograph(Take(1, 1, subject="wall"), "blur", settings_of(rig, "blur"))
    assert simplejpeg.decode_jpeg(files["JPG"])[100:300, 200:400].mean() == pytest.approx(216, abs=2)


def test_a_rig_with_a_filter_is_well_exposed_by_day():
    day, night = (
        studio(plan=ExposurePlan(sharp_shutter="1/500", blur_shutter="1/60", filter_stops=3, iso=100)),
        studio(),
    )
    for role in ROLES:
        for kind in ("reference", "blur"):
            by_day, by_night = (light(rig, Take(1, 2, 3), role, kind).mean() for rig in (day, night))
            assert by_day == pytest.approx(by_night, rel=0.06)


def test_shakes_take_their_shape_from_a_gyroscopes_log(tmp_path):
    log = tmp_path / "gyro.txt"
    with pytest.raises(RealBlurError, match="cannot read"):
        studio(shakes=str(log)).truth(Take(1, 2, 20))
    np.savetxt(log, [(n * 5e6, 0.3, 0.4, 0) for n in range(400)])
    turns = studio(shakes=str(log)).truth(Take(1, 2, 20)).blur.poses.turns
    assert np.ptp(turns, axis=0) * 391 == pytest.approx([12, 16, 0], abs=0.6)


def test_the_sharp_body_turns_and_slides_as_its_operator_would_say():
    """Its own file is not un-mirrored: turned or slid to the right, it shows the scene further left."""
    take = Take(1, 1, subject="near")

    def shift_after(**move):
        rig = studio()
        before = np.sqrt(light(rig, take, "sharp")[100:300, :70:-1][:, 20:220])
        rig.optics.move_sharp_body(**move)
        return cv2.phaseCorrelate(before, np.sqrt(light(rig, take, "sharp")[100:300, :70:-1][:, 20:220]))[0]

    assert shift_after(turn_deg=(1, 0.5, 0)) == pytest.approx((-6.8, 3.4), abs=0.5)
    assert shift_after(slide_mm=(10, 20, 0)) == pytest.approx((-3.9, 7.8), abs=0.5)
