import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import onnx
import pytest
from PIL import ExifTags, Image, ImageOps

from ingest.files.images import read_image
from realblur.learning import tiles
from realblur.learning.onnx_model import OnnxModel
from rig.errors import RealBlurError
from tests.browser import assert_accessible_file
from tests.realblur.datasets.sets import files_in, linear, run, run_json, save, texture

BOX = "y = AveragePool<kernel_shape=[9,9], pads=[4,4,4,4]>(x)"
NEGATIVE = "one = Constant<value_float=1.0>() white = CastLike(one, x) y = Sub(white, x)"


def model(path, body=NEGATIVE, takes="float[N,3,H,W]", gives=None):
    text = f'<ir_version: 9, opset_import: ["" : 18]> net ({takes} x) => ({gives or f"{takes} y"}) {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), path)
    return path


@pytest.mark.parametrize(
    "takes",
    ["float[N,3,H,W]", "float[1,H,W,3]", "float[1,1,H,W]", "float[2,3,32,40]", "double[3,H,W]", "float[N,C,H,W]"],
)
def test_any_layout_gives_any_picture_back_at_its_size_and_depth(takes, tmp_path):
    negative, rgb = OnnxModel(model(tmp_path / "m.onnx", takes=takes)), texture(0, (71, 90))
    for picture in (rgb, linear(rgb), rgb[..., 0], rgb[:1, :1]):
        result = negative.deblur(picture)
        assert result.dtype == picture.dtype
        assert np.array_equal(result, np.iinfo(picture.dtype).max - picture)


def test_other_ranges_and_several_outputs(tmp_path):
    rgb, half = texture(0), "half = AveragePool<kernel_shape=[2,2], strides=[2,2]>(x) y = Neg(x)"
    scales = model(tmp_path / "a.onnx", half, gives="float[N,3,A,B] half, float[N,3,H,W] y")
    assert np.array_equal(OnnxModel(scales, (-1, 1)).deblur(rgb), 255 - rgb)
    assert np.array_equal(OnnxModel(model(tmp_path / "b.onnx", "y = Identity(x)", "uint8[1,H,W,3]")).deblur(rgb), rgb)


@pytest.mark.parametrize("takes", ["float[1,3,H,W]", "float[1,3,48,64]"])
def test_tiles_leave_no_seam(takes, tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "TILE", 256)
    picture = linear(texture(1, (530, 600)))
    result, whole = OnnxModel(model(tmp_path / "m.onnx", BOX, takes)).deblur(picture), cv2.blur(picture, (9, 9))
    assert cv2.absdiff(result, whole)[4:-4, 4:-4].max() <= 1


def test_tiles_that_disagree_fade_into_each_other():
    brightness = iter(np.tile([0.2, 0.6], 9))
    result = tiles.in_tiles(lambda tile: 0 * tile + next(brightness), np.zeros((8, 2600, 1), np.uint8), (None, None))
    assert np.ptp(result) == 102
    assert np.abs(np.diff(result.astype(int), axis=1)).max() <= 2


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(tiles, "TILE", 128)
    picture = np.zeros((8000, 300, 3), np.uint8)
    tracemalloc.start()
    tiles.in_tiles(np.copy, picture, (None, None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * picture.nbytes


@pytest.mark.parametrize(("subset", "options"), [("RealBlur-J", []), ("RealBlur-R", ["--subset", "R"])])
def test_a_sets_results_go_straight_into_evaluate(subset, options, six_scenes, tmp_path):
    same = model(tmp_path / "m.onnx", "y = Identity(x)")
    assert run_json("deblur", same, six_scenes, "--out", tmp_path / "out", *options)["page"] is None
    assert set(files_in(tmp_path / "out")) == {
        f"{subset}/scene00{s}/blur/blur_{n}.png" for s in (1, 6) for n in (2, 10)
    }
    scores = run_json("evaluate", tmp_path / "out", "--gt", six_scenes)
    assert (scores["complete"], scores["split"], scores["subset"]) == (True, "test", subset)
    assert scores["methods"][0]["psnr"] == scores["input"]["psnr"]


def test_pictures_as_people_have_them_keep_their_names_and_get_a_page(tmp_path):
    folder, out, exif = tmp_path / "photos", tmp_path / "photos/out", Image.Exif()
    save(folder / "day 1/<b>.png", linear(texture(0), 0.1))
    save(folder / "street.png", texture(1))
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(texture(2)).save(folder / "street.JPG", exif=exif)
    (folder / "cut.png").write_bytes((folder / "street.png").read_bytes()[:200])
    for _ in range(2):
        result = run("deblur", model(tmp_path / "m.onnx"), folder, "--out", out)
        assert (result.exit_code, "cut.png: is damaged" in result.stdout) == (1, True)
        assert set(files_in(out)) == {"day 1/<b>.png", "street.png", "street.JPG.png", "side-by-side.html"}
    assert np.array_equal(read_image(out / "street.JPG.png"), 255 - read_image(folder / "street.JPG"))
    assert ImageOps.exif_transpose(Image.open(out / "street.JPG.png")).size == (48, 64)
    page = (out / "side-by-side.html").read_text()
    assert (page.count("<img"), "<b>.png" in page, "&lt;b&gt;.png" in page) == (12, False, True)
    with pytest.raises(RealBlurError, match="holds the input"):
        run("deblur", tmp_path / "m.onnx", folder, "--out", folder)


def test_the_side_by_side_page_is_accessible(tmp_path, page):
    save(tmp_path / "photos/street.png", texture(1))
    run("deblur", model(tmp_path / "m.onnx"), tmp_path / "photos", "--out", tmp_path / "out")
    assert_accessible_file(page, tmp_path / "out/side-by-side.html")


@pytest.mark.parametrize(
    ("body", "takes", "gives", "message"),
    [
        ("y = Identity(x)", "float[1,10]", None, "does not take one picture"),
        ("y = Identity(x)", "float[1,8,H,W]", None, "no grey or RGB picture"),
        ("y = GlobalAveragePool(x)", "float[1,3,H,W]", "float[1,3,1,1] y", "must have its input's shape"),
        ("z = Sub(x, x) y = Div(x, z)", "float[1,3,H,W]", None, "not finite"),
        ("y = Identity(x)", "float[1,3,90000,90000]", None, "the limit is"),
        ("y = mine.Python(x)", "float[1,3,H,W]", None, "not an ONNX model that can run"),
    ],
)
def test_a_model_that_cannot_deblur_is_named_and_nothing_is_written(body, takes, gives, message, tmp_path):
    picture = save(tmp_path / "in/a.png", texture(0))
    with pytest.raises(RealBlurError, match=message):
        run("deblur", model(tmp_path / "m.onnx", body, takes, gives), picture, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_deblur_loads_no_pytorch_and_turns_telemetry_off(tmp_path):
    words = ["deblur", str(model(tmp_path / "m.onnx")), str(save(tmp_path / "in/a.png", texture(0))), "--out", "out"]
    check = "assert 'torch' not in sys.modules and os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    code = f"import os, sys; from realblur.cli import app; app({words}, standalone_mode=False); {check}"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "out/a.png").exists()
