import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks import plain_scorer
from postprocess.imaging.pixels import quantise, to_unit
from realblur.cli import app
from realblur.datasets.pairs import ImagePair, read_rgb, to_eight_bits
from realblur.evaluation.naming import Results
from realblur.evaluation.tone import likeliest_rendition
from rig.errors import RealBlurError
from tests.browser import PHONE, assert_accessible_file
from tests.realblur.datasets.sets import blurred, linear, run, run_json, save, shot, texture

TEST = [(1, 2), (1, 10), (6, 2), (6, 10)]


def write_results(folder, shots=TEST, sigma=0.6, name="scene{:03}_blur_{}.png", subset="RealBlur-J", change=None):
    for key in shots:
        image = cv2.GaussianBlur(shot(*key, subset)[0], (0, 0), sigma)
        save(folder / name.format(*key), change(image) if change else image)
    return folder


def incomplete(*arguments):
    result = CliRunner().invoke(app, ["evaluate", *map(str, arguments)])
    assert isinstance(result.exception, RealBlurError)
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def test_methods_come_in_the_order_given_and_are_ranked(six_scenes, tmp_path):
    worse, better = write_results(tmp_path / "worker/out", sigma=1), write_results(tmp_path / "fail/out")
    document = run_json("evaluate", worse, better, "--gt", six_scenes)
    assert [(m["name"], m["rank"]) for m in document["methods"]] == [("worker/out", 2), ("fail/out", 1)]
    assert (document["split"], document["pairs"], document["complete"]) == ("test", 4, True)
    psnr, ssim = np.mean([plain_scorer.score(*shot(*key)) for key in TEST], axis=0)
    assert document["input"]["psnr"] == pytest.approx(psnr, abs=0.01)
    assert document["input"]["ssim"] == pytest.approx(ssim, abs=0.0005)
    assert [(band["blur"], band["images"]) for band in document["input"]["by_blur"]] == [
        ("0-10 px", 2),
        ("20-40 px", 2),
    ]
    text = run("evaluate", worse, better, "--gt", six_scenes).stdout
    assert text.index("fail/out") < text.index("worker/out") < text.index("blurred input")


@pytest.mark.parametrize(
    "name",
    [
        "scene{:03}/blur/blur_{}.png",
        "scene{:03}_{:04}.png",
        "x/Scene{}-{}.PNG",
        "scene{:03}_mine_{}.png",
        "scene{:03}_{:04}_NAFNet.png",
        "scene{:03}_blur_{}_NAFNet-GoPro_width64.png",
        "scene{0:03}_{1:04}/scene{0:03}_{1:04}_10.png",
    ],
)
def test_results_pair_by_any_usual_name(six_scenes, tmp_path, name):
    expected = run_json("evaluate", write_results(tmp_path / "a"), "--gt", six_scenes)["methods"][0]["psnr"]
    write_results(tmp_path / "b", name=name)
    (tmp_path / "b/._scene001_blur_2.png").write_bytes(b"\0")
    (method,) = run_json("evaluate", tmp_path / "b", "--gt", six_scenes)["methods"]
    assert (method["psnr"], method["extra"]) == (expected, [])


def test_every_kind_of_ground_truth_gives_the_same_score(six_scenes, tmp_path):
    results, export, tree = write_results(tmp_path / "results"), tmp_path / "export", tmp_path / "tree"
    run("export", six_scenes, "--format", "mprnet", "--out", export)
    run("export", six_scenes, "--out", tree)
    (tree / "realblur.json").unlink()
    flat = shutil.copytree(export / "Datasets/RealBlur_J/test", tmp_path / "flat")
    alone = shutil.copytree(flat / "target", tmp_path / "alone")
    inner = [six_scenes / "RealBlur-J", export / "Datasets/RealBlur_J/test/target", next(tree.glob("RealBlur-J_*"))]
    places = [six_scenes, export, tree, *inner, flat, flat / "target", alone]
    documents = [run_json("evaluate", results, "--gt", place) for place in places]
    assert len({(d["methods"][0]["psnr"], d["pairs"]) for d in documents}) == 1
    assert [d["input"] is None for d in documents] == [False] * 8 + [True]


def test_a_flat_folder_pairs_by_name_and_not_by_position(tmp_path):
    for n, name in enumerate(["1", "10", "Straße 2.v1", "motion_blur"]):
        save(tmp_path / f"truths/{name}.png", texture(n))
        save(tmp_path / f"results/{name}.png", texture(n))
    save(tmp_path / "results/0.png", texture(9))
    save(tmp_path / "results/1_gt.png", texture(9))
    save(tmp_path / "results/1_2.png", texture(9))
    (method,) = run_json("evaluate", tmp_path / "results", "--gt", tmp_path / "truths")["methods"]
    assert (method["psnr"], method["images"], method["extra"]) == (100, 4, ["0.png", "1_2.png", "1_gt.png"])


def test_a_folder_for_each_pair_is_ground_truth_too(tmp_path):
    for n, name in enumerate(["lane", "street"]):
        save(tmp_path / f"aligned/{name}/gt.png", texture(n))
        for path in (f"aligned/{name}/blur.png", f"aligned/{name}/overlay.png", f"results/{name}.png"):
            save(tmp_path / path, blurred(texture(n)))
    document = run_json("evaluate", tmp_path / "results", "--gt", tmp_path / "aligned")
    assert (document["pairs"], document["methods"][0]["psnr"]) == (2, document["input"]["psnr"])


def test_results_beyond_the_test_split_call_for_every_pair_but_the_references(six_scenes, tmp_path):
    write_results(tmp_path, [*TEST, (2, 2), (1, 1)])
    document = incomplete(tmp_path, "--gt", six_scenes, "--json")
    assert (document["split"], document["pairs"]) == ("all", 12)
    (method,) = run_json("evaluate", tmp_path, "--gt", six_scenes, "--split", "test")["methods"]
    assert method["extra"] == ["scene001_blur_1.png", "scene002_blur_2.png"]


def test_raw_results_meet_raw_truth_and_one_8_bit_method_puts_all_on_8_bits(six_scenes, tmp_path):
    deep = write_results(tmp_path / "deep", subset="RealBlur-R")
    shallow = write_results(tmp_path / "shallow", subset="RealBlur-R", change=to_eight_bits)
    alone, both = (run_json("evaluate", *folders, "--gt", six_scenes) for folders in ([deep], [deep, shallow]))
    assert [(d["subset"], d["bits"]) for d in (alone, both)] == [("RealBlur-R", 16), ("RealBlur-R", 8)]
    assert both["methods"][0]["psnr"] == both["methods"][1]["psnr"] != alone["methods"][0]["psnr"]
    assert run_json("evaluate", deep, "--gt", six_scenes, "--bits", 8)["methods"][0] == both["methods"][0]
    with pytest.raises(RealBlurError, match="looks like RealBlur-J"):
        run("evaluate", deep, write_results(tmp_path / "jpeg"), "--gt", six_scenes)


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("missing", lambda path: path.unlink()),
        ("wrong size", lambda path: save(path, texture(0, (48, 60)))),
        ("unalignable", lambda path: save(path, np.full((48, 64, 3), 128, np.uint8))),
        ("wrong depth", lambda path: save(path, shot(6, 2)[0] // 128)),
        ("unreadable", lambda path: path.write_bytes(path.read_bytes()[:300])),
        ("ambiguous", lambda path: shutil.copy(path, path.with_name("scene006_0002.png"))),
    ],
)
def test_a_method_with_a_gap_is_listed_marked_and_not_ranked(six_scenes, tmp_path, kind, spoil):
    arguments = write_results(tmp_path / "gappy"), write_results(tmp_path / "whole", sigma=1), "--gt", six_scenes
    spoil(tmp_path / "gappy/scene006_blur_2.png")
    document = incomplete(*arguments, "--json")
    assert [(m["complete"], m["rank"], m["images"]) for m in document["methods"]] == [(False, None, 3), (True, 1, 4)]
    assert [(p["image"], p["kind"]) for p in document["methods"][0]["problems"]] == [("scene006_blur_2", kind)]
    text = incomplete(*arguments, "--markdown", tmp_path / "table.md")
    for report in (text, (tmp_path / "table.md").read_text()):
        assert "INCOMPLETE" in report
        assert f"gappy: {kind}: scene006_blur_2" in report
    common = run_json("evaluate", *arguments, "--common")
    assert ([(m["rank"], m["images"]) for m in common["methods"]], common["complete"]) == ([(1, 3), (2, 3)], False)


def test_a_listed_pair_that_the_tree_lacks_makes_the_score_incomplete(six_scenes, tmp_path):
    run("export", six_scenes, "--out", tmp_path / "tree", "--subset", "J")
    (tmp_path / "tree/realblur.json").unlink()
    shutil.rmtree(next(tmp_path.glob("tree/*/scene006")))
    document = incomplete(write_results(tmp_path / "results", TEST[:2]), "--gt", tmp_path / "tree", "--json")
    assert [problem["kind"] for problem in document["methods"][0]["problems"]] == ["no ground truth"] * 2


def test_results_that_match_nothing_are_told_the_naming(six_scenes, tmp_path):
    save(tmp_path / "blur_2.png", texture(0))
    with pytest.raises(RealBlurError, match=r"scene006_blur_10\.png"):
        run("evaluate", tmp_path, "--gt", six_scenes)


def test_names_stay_text_in_every_report(tmp_path):
    method, image = "=SUM(A1)|<b>*x*\x1b", "@[a](b)"
    save(tmp_path / f"set/sharp/{image}.png", texture(0))
    for folder in ("set/blur", method):
        save(tmp_path / folder / f"{image}.png", blurred(texture(0)))
    reports = [word for kind in ("csv", "markdown", "html") for word in (f"--{kind}", tmp_path / "new" / kind)]
    assert "\x1b" not in run("evaluate", tmp_path / method, "--gt", tmp_path / "set", *reports).stdout
    table, markdown, page = (path.read_text() for path in reports[1::2])
    row = next(csv.DictReader(table.splitlines()))
    assert (row["method"], row["image"], row["status"]) == ("'=SUM(A1)|<b>*x*\\x1b", "'@[a](b)", "scored")
    assert float(row["psnr"]) > 20
    assert r"| =SUM(A1)\|\<b\>\*x\*\\x1b |" in markdown
    assert "|<b>" not in page
    assert page.count('<img src="data:image') == 4


@pytest.fixture(scope="module")
def camera_tones(tmp_path_factory):
    """Both subsets of one test scene. As a camera's, the JPEGs have more contrast and colour than sRGB gamma gives."""
    root = tmp_path_factory.mktemp("tones")
    for number in (2, 3):
        level = np.clip(to_unit(texture(number, (192, 256))), 0.1, 1)
        jpeg = quantise(1.3 * level**1.4 - 0.3 * level.mean(2, keepdims=True) ** 1.4, np.uint8)
        for subset, gt in (("RealBlur-J", jpeg), ("RealBlur-R", linear(quantise(level, np.uint8)))):
            save(root / f"{subset}/scene001/gt/gt_{number}.png", gt)
            save(root / f"{subset}/scene001/blur/blur_{number}.png", blurred(gt))
    return root


def copy_truths(root, subset, folder, change):
    for number in (2, 3):
        save(folder / f"scene001_blur_{number}.png", change(read_rgb(root / f"{subset}/scene001/gt/gt_{number}.png")))
    return folder


@pytest.mark.parametrize("gamma", [False, True])
def test_raw_results_are_scored_against_raw_truth_or_refused(camera_tones, tmp_path, gamma):
    copy_truths(camera_tones, "RealBlur-R", tmp_path, lambda image: to_eight_bits(image, gamma))
    document = run_json("evaluate", tmp_path, "--gt", camera_tones)
    assert (document["subset"], document["gamma"], document["methods"][0]["psnr"]) == ("RealBlur-R", gamma, 100)
    for wrong in ((camera_tones / "RealBlur-J",), (camera_tones, "--subset", "J")):
        with pytest.raises(RealBlurError, match="other tones or colours"):
            run("evaluate", tmp_path, "--gt", *wrong)
    assert run_json("evaluate", tmp_path, "--gt", *wrong, "--any-tone")["subset"] == "RealBlur-J"


def test_swapped_colours_are_refused_and_dimmed_results_are_not(camera_tones, tmp_path):
    with pytest.raises(RealBlurError, match="red and blue swapped"):
        run("evaluate", copy_truths(camera_tones, "RealBlur-J", tmp_path, lambda x: x[..., ::-1]), "--gt", camera_tones)
    copy_truths(camera_tones, "RealBlur-J", tmp_path, lambda image: image // 2)
    assert run_json("evaluate", tmp_path, "--gt", camera_tones)["methods"][0]["psnr"] > 45


def test_no_published_blurred_image_is_taken_for_another_tone(real_data):
    """Against ground truth alone, which is the harder case."""
    for truth in sorted(real_data.glob("real-pairs/*/sharp/*")):
        pair = ImagePair("pairs", "", 1, "", truth, None)
        results = Results(truth.parent, {pair: [truth.parents[1] / "blur" / truth.name]})
        assert likeliest_rendition({"pairs": [results]}, any_tone=False) == ("pairs", False)


@pytest.mark.parametrize("bits", [8, 10, 12])
def test_values_of_fewer_bits_in_16_bit_files_get_the_right_score(six_scenes, tmp_path, bits):
    deep = write_results(tmp_path / "deep", change=lambda x: np.rint(x / 255 * (2**bits - 1)).astype(np.uint16))
    document = run_json("evaluate", deep, write_results(tmp_path / "plain"), "--gt", six_scenes)
    assert document["methods"][0]["psnr"] == document["methods"][1]["psnr"]
    assert "deep: its 16-bit files hold values of fewer bits" in document["notes"][-1]


def test_a_missing_result_is_named_as_its_method_names_the_others(six_scenes, tmp_path):
    write_results(tmp_path, TEST[1:], name="test/scene{:03}_{:04}_NAFNet.png")
    assert "missing: test/scene001_0002_NAFNet.png" in incomplete(tmp_path, "--gt", six_scenes)


def test_the_page_opens_with_the_winner_and_fits_a_phone(six_scenes, tmp_path, page):
    good, bad = write_results(tmp_path / ("long_name" * 8)), write_results(tmp_path / "smudge", sigma=3)
    assert "No method beats the blurred input. The best, smudge" in run("evaluate", bad, "--gt", six_scenes).stdout
    document = run_json("evaluate", bad, good, "--gt", six_scenes, "--html", tmp_path / "page.html")
    gain = document["methods"][1]["psnr"] - document["input"]["psnr"]
    assert (document["winner"], document["methods"][1]["gain_db"]) == (good.name, pytest.approx(gain))
    assert_accessible_file(page, tmp_path / "page.html")
    assert f"{gain:.2f} dB above the blurred input" in page.inner_text("h1 + p")
    score = page.get_by_role("cell", name=f"{gain:+.2f}").bounding_box()
    assert score["x"] + score["width"] <= PHONE["width"]
    assert page.get_by_role("cell", name="smudge (worse than the input)").first.is_visible()
    crop = page.get_by_alt_text("A crop of smudge").first
    small = crop.bounding_box()["width"]
    crop.tap()
    assert crop.bounding_box()["width"] > 2 * small
