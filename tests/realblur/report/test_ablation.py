import pytest

from benchmarks.shots import write_pair
from capture.simulator.studio import Studio
from capture.simulator.take import Take
from rig.errors import RealBlurError
from tests.browser import assert_accessible_file
from tests.capture.rigs import small_config, write_config
from tests.realblur.datasets.sets import run, run_json


@pytest.fixture
def ingested(tmp_path):
    studio, shots, dataset = Studio(small_config(0.125)), tmp_path / "shots", tmp_path / "dataset"
    frames = [write_pair(studio, Take(1, n, px), shots, raw=False) for n, px in enumerate((0.5, 14, 20), 1)]
    run("ingest", shots, "--out", dataset, "--once", "--workers", 1, "--config", write_config(tmp_path, studio.config))
    return shots, dataset, frames


def test_the_page_is_accessible(ingested, page):
    _, dataset, _ = ingested
    run("ablate", dataset)
    assert_accessible_file(page, dataset / "ablation.html")


def test_each_step_is_measured_again_from_the_originals(ingested, tmp_path):
    shots, dataset, frames = ingested
    rows = {row["steps"]: row["mean_px"] for row in run_json("ablate", dataset)["rows"]}
    centred = [rows[name] for name in ("align 1 + 3", "align 1 + 2 + 3", "the dataset (precise)")]
    assert min(rows["none"], rows["align 1"]) > 2 * max(centred)
    assert (dataset / "ablation.html").read_text().count("<img") == 2 * 2 * len(rows) == 24

    frames[1][1].jpeg.write_bytes(frames[2][1].jpeg.read_bytes())
    found = run_json("ablate", dataset)
    assert (list(found["pairs"]), "has changed" in found["problems"][0]) == (["scene001/3"], True)
    shots.rename(tmp_path / "moved")
    with pytest.raises(RealBlurError, match="from its new place"):
        run("ablate", dataset)
