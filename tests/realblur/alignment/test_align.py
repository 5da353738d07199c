import json
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
import pytest

from ingest.files.images import encode_png, read_image
from realblur.datasets.coupling import pair_folders
from rig.errors import RealBlurError
from tests.postprocess.planted import HOOK, encoded, leaves, shaken
from tests.realblur.datasets.sets import run, run_json


def realblur(*words):
    return subprocess.run([sys.executable, "-m", "realblur", *map(str, words)], capture_output=True, text=True)


def write(path, image=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"" if image is None else encode_png(encoded(image)))
    return path


@pytest.fixture(scope="module")
def pair():
    return leaves(), shaken(leaves())


def test_one_pair_and_the_originals_are_never_overwritten(tmp_path, pair):
    sharp, blur = write(tmp_path / "gt.png", pair[0]), write(tmp_path / "blur.png", pair[1])
    record = json.loads(realblur("align", sharp, blur, "--out", tmp_path / "out", "--json").stdout)
    assert record == json.loads((tmp_path / "out/record.json").read_text())
    assert record["verdict"] == "accepted"
    left, top, right, bottom = record["transforms"]["trim"].values()
    assert np.array_equal(read_image(tmp_path / "out/blur.png"), read_image(blur)[top:bottom, left:right])
    refused = realblur("align", sharp, blur, "--out", tmp_path)
    assert (refused.returncode, "would be overwritten" in refused.stderr) == (1, True)
    assert np.array_equal(read_image(sharp), encoded(pair[0]))


def test_a_tree_is_done_whole_and_what_cannot_be_is_listed(tmp_path, pair):
    for number, images in enumerate([pair, (leaves(1), pair[1]), (None, pair[1]), (pair[0][:50], pair[1])], 1):
        for side, image in zip(("gt", "blur"), images, strict=True):
            write(tmp_path / f"set/scene001/{side}/{side}_{number}.png", image)
    done = realblur("align", tmp_path / "set", tmp_path / "set", "--out", tmp_path / "out", "--json", "--workers", 1)
    summary = json.loads(done.stdout)
    assert [(p["name"], p["verdict"]) for p in summary["pairs"]] == [
        ("scene001/1", "accepted"),
        ("scene001/2", "rejected"),
    ]
    assert (tmp_path / "out/scene001/2/gt.png").exists()
    assert "gt_3.png is damaged" in summary["problems"][0]
    assert "200 px" in summary["problems"][1]
    assert done.returncode == 1


def test_folders_pair_by_name_and_never_by_order(tmp_path):
    for name in ("1.png", "10.PNG", "2_gt.png", "._1.png", "Thumbs.db", "4.png", "4.jpg", "lonely.png"):
        write(tmp_path / "a" / name)
    for name in ("0.png", "1.jpg", "10.png", "2_blur.png", "4.png"):
        write(tmp_path / "b" / name)
    found = pair_folders(tmp_path / "a", tmp_path / "b", skip=tmp_path / "out")
    names = {name: (sharp.name, blur.name) for name, (sharp, blur) in found.pairs.items()}
    assert names == {"1": ("1.png", "1.jpg"), "10": ("10.PNG", "10.png"), "2": ("2_gt.png", "2_blur.png")}
    assert len(found.problems) == 3


@pytest.fixture
def given(tmp_path, pair):
    """Two folders with a good pair, and one whose sharp picture is black."""
    for name, sharp in (("good", pair[0]), ("black", 0 * pair[0])):
        write(tmp_path / f"sharp/{name}.png", sharp)
        write(tmp_path / f"blur/{name}.png", pair[1])
    return ["align", tmp_path / "sharp", tmp_path / "blur", "--out", tmp_path / "out", "--workers", 1]


def test_a_second_run_does_only_what_is_missing_and_keeps_decisions(tmp_path, pair, given):
    first = run(*given).stdout
    assert "To drop:\n  black: The sharp frame is black" in first
    good = tmp_path / "out/good"
    assert {read_image(path).shape[:2] for path in good.glob("*.png")} == {read_image(good / "mask.png").shape}
    assert run_json("overrule", tmp_path / "out", "good", "--reject")["pairs"][0]["verdict"] == "rejected"
    again = run_json(*given)
    assert (again["already_done"], again["accepted"]) == (2, 0)

    whole = (good / "gt.png").read_bytes()
    (good / "gt.png").write_bytes(whole[:-500])
    (tmp_path / "out/black/record.json").write_text('{"format":1,"kind":"blur","verd')
    mended = run_json(*given)
    assert (mended["already_done"], mended["accepted"], (good / "gt.png").read_bytes()) == (0, 0, whole)

    write(tmp_path / "sharp/good.png", np.roll(pair[0], -10, axis=1))  # The decision was about another picture.
    changed = run_json(*given)
    assert (changed["already_done"], changed["accepted"]) == (1, 1)
    assert changed["given_offset_px"]["median"] == pytest.approx(np.hypot(*np.add(np.mean(HOOK, 0), (10, 0))), abs=0.2)


def test_a_mosaic_is_refused_as_such(tmp_path, pair):
    for name, image in zip("ab", pair, strict=True):
        mosaic = np.tile([[0.5, 1], [1, 0.7]], (150, 150)) * image[:300, :300, 1]
        (tmp_path / f"{name}.png").write_bytes(encode_png((mosaic.clip(0, 1) * 65535).astype(np.uint16)))
    with pytest.raises(RealBlurError, match="Bayer mosaic"):
        run("align", tmp_path / "a.png", tmp_path / "b.png", "--out", tmp_path / "out")


def test_a_pair_too_large_for_the_memory_is_refused_from_its_header(tmp_path, monkeypatch):
    (huge := tmp_path / "huge.png").write_bytes(encode_png(np.zeros((12_000, 12_000), np.uint8))[:1000])
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=4_000_000_000))
    with pytest.raises(RealBlurError, match=r"needs about .* and 4\.0 GB are free"):
        run("align", huge, huge, "--out", tmp_path / "out")


def test_a_float_tiff_is_judged_by_its_header_too(tmp_path, monkeypatch):
    cv2.imwrite(str(floats := tmp_path / "floats.tif"), np.zeros((1000, 1000, 3), np.float32))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=420_000_000))
    with pytest.raises(RealBlurError, match="too large for this computer"):
        run("align", floats, floats, "--out", tmp_path / "out")


def test_real_raw_files_give_linear_16_bit_pairs(tmp_path, real_data):
    raw = real_data / "raws/canon-kiss-x4-magiclantern.dng"
    record = run_json("align", raw, raw, "--out", tmp_path)
    assert (record["subsets"], read_image(tmp_path / "gt.png").dtype) == (["RealBlur-R"], np.uint16)
    assert record["transforms"]["given_offset_px"] < 0.1
