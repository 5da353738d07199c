import json

import cv2
import numpy as np
import pytest

from postprocess.imaging import bayer, grid, tone
from postprocess.imaging.pixels import quantise, srgb_decode, srgb_encode
from postprocess.imaging.resampling import Camera, Canvas, Picture, draw, inside, locate
from postprocess.imaging.warp import Warp, zoom
from tests.postprocess.planted import shift

K = np.array([[500.0, 0, 260], [0, 505, 190], [0, 0, 1]])
CAMERA = Camera(K, (-0.14, 0.08, -0.01), (400, 480))


def ramps(shape=(400, 480)):
    """A picture whose red is its x and whose green is its y."""
    y, x = np.indices(shape, np.float32)
    return np.dstack([x, y, x + y])


@pytest.mark.parametrize("factor", [1, 2, 4, 8])
def test_undistortion_and_reduction_agree_with_opencvs_lens_model(factor):
    canvas = Canvas(zoom(1 / factor, 1 / factor) @ K, (400 // factor, 480 // factor))
    expected, _ = cv2.initUndistortRectifyMap(
        K, np.array([-0.14, 0.08, 0, 0, -0.01]), None, canvas.intrinsics, canvas.shape[::-1], cv2.CV_32FC2
    )
    drawn = draw(Picture.of(ramps()), CAMERA, canvas, locate(CAMERA, canvas))
    assert np.abs(drawn[2:-2, 2:-2, :2] - expected[2:-2, 2:-2]).max() < 0.01


def test_a_warp_says_where_pixels_come_from():
    plain, canvas = Camera(K, (0, 0, 0), (400, 480)), Canvas(K, (400, 480))
    offsets = np.stack([np.full((3, 4), 0.5), np.zeros((3, 4))])
    places = locate(plain, canvas, Warp(shift(10, -3), offsets))
    assert draw(Picture.of(ramps()), plain, canvas, places)[100, 200, :2] == pytest.approx([210.5, 97])
    assert not inside(plain, places)[:3].any()
    assert inside(plain, places)[3:, :469].all()


def test_reduction_removes_what_would_alias():
    stripes = (np.cos(np.arange(480) * 2 * np.pi / 3.7) * np.ones((400, 1))).astype(np.float32)
    canvas = Canvas(zoom(0.25, 0.25) @ K, (100, 120))
    assert draw(Picture.of(stripes), CAMERA, canvas, locate(CAMERA, canvas))[5:-5, 5:-5].std() < 0.15


def test_a_warp_survives_its_record():
    points = grid.centres((400, 480), (30, 36))
    sources = points * 1.01 + 3 + np.sin(points[::-1] / 90)
    warp = Warp.from_json(Warp.through((400, 480), sources, (11, 13)).to_json())
    assert np.abs(warp.sources((400, 480), (30, 36)) - sources).max() < 0.03


def test_a_relief_is_drawn_where_it_lies_and_survives_its_record():
    relief = np.zeros((2, 40, 48))
    relief[:, 10:20, 30:36] = np.reshape([1.53, -0.25], (2, 1, 1))
    warp = Warp.from_json(json.loads(json.dumps(Warp(np.eye(3)).with_relief(relief).to_json())))
    canvas = Canvas(K, (400, 480))
    moved = locate(CAMERA, canvas, warp, np.s_[90:210]) - locate(CAMERA, canvas, rows=np.s_[90:210])
    assert moved[:, 15:105, 305:355].mean((1, 2)) == pytest.approx([1.5, -0.25], abs=0.03)
    assert not moved[:, :5].any() and not moved[:, :, :295].any()
    assert warp.resized((400, 480), (200, 240)).relief.max() == 0.75
    assert "relief" not in Warp(np.eye(3)).with_relief(0 * relief).to_json()


def test_half_size_development_puts_every_colour_at_the_cells_centre():
    y, x = np.indices((40, 60))
    gains = np.array([2.0, 1.0, 1.5])
    mosaic = np.rint(512 + (30 * x + 48 * y) / gains[y % 2 + x % 2]).astype(np.uint16)
    developed = bayer.develop_half_size(mosaic, 512, gains / bayer.WHITE, np.eye(3))
    centres = 30 * (x[::2, ::2] + 0.5) + 48 * (y[::2, ::2] + 0.5)
    assert np.abs(developed - centres[..., None])[1:-1, 1:-1].max() <= 1


def test_tone_curves_go_there_and_back():
    values = np.linspace(0, 1, 256, dtype=np.float32)[None]
    assert (quantise(tone.from_light(tone.to_light(values)), np.uint8) == np.arange(256)).all()
    assert srgb_decode(srgb_encode(values - 0.01)) == pytest.approx(values - 0.01, abs=1e-5)
    assert srgb_encode(np.float32([0.001, 0.18])) == pytest.approx([0.0129, 0.4614], abs=1e-3)


def test_the_assumed_tone_curve_is_near_the_a7r3s(real_data):
    light, code = (np.loadtxt(real_data / "sony/a7r3_tone_curve.csv", delimiter=",", skiprows=1).T / 255).astype(
        np.float32
    )
    assert np.abs(tone.from_light(light[None]) - code).max() < 0.05
