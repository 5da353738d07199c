"""Files of format 1 open whole.

format1.tar.xz was written by commit 885f88e, with `simulator.sensor_scale: 0.08`:

    realblur init
    realblur capture night1 --mock --yes --pairs 2 --iso 6400 --out dataset    # then pair 3 was overruled
    realblur export dataset --format mprnet --subset J --out export
    realblur align sharp blur --out aligned                                    # pair 2, named street
"""

import json
import subprocess
import sys

from capture.session import Session
from ingest.aligned import open_dataset
from ingest.dataset import Dataset
from ingest.files.images import read_image
from realblur.datasets.loader import PairDataset
from rig.config import RigConfig
from rig.config_file import load_config
from rig.pipeline_settings import FIRST_LIMITS


def realblur(folder, *words):
    done = subprocess.run([sys.executable, "-m", "realblur", *words, "--json"], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def holds(now, stored):
    """Whether every stored value is still there. Later versions may add keys."""
    if isinstance(stored, dict):
        return all(key in now and holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored, strict=True))
    return now == stored


def pictures(root):
    return {path: path.read_bytes() for path in root.rglob("*.png")}


def test_the_configuration_is_still_the_papers_rig(released):
    config = load_config(released / "rig_config.yaml")
    assert (config.frame, config.calibration, config.exposure) == (
        RigConfig().frame,
        RigConfig().calibration,
        RigConfig().exposure,
    )


def test_the_session_opens_and_goes_on(released):
    config = load_config(released / "night1/rig_config.yaml")
    for shot in Session(released / "night1", config).shots(1):
        stored = json.loads((released / f"night1/scene001/shot_{shot.number}.json").read_text())
        assert holds(shot.model_dump(mode="json"), stored)
    assert realblur(released, "capture", "night1", "--mock", "--yes", "--pairs", "3")["new_shots"] >= 1
    assert len(Session(released / "night1", config).shots(1)) >= 4


def test_the_dataset_opens_whole(released):
    dataset = Dataset(released / "dataset")
    info = json.loads(dataset.info_path.read_text())
    info["sources"][0]["config"]["pipeline"] |= dict.fromkeys(FIRST_LIMITS, "auto")  # The defaults of the time.
    assert holds(dataset.info().model_dump(mode="json"), info)
    records = list(dataset.records())
    assert [record.verdict for record in records] == ["accepted", "accepted", "rejected"]
    for record in records:
        stored = json.loads((released / f"dataset/records/scene001/{record.number}.json").read_text())
        assert holds(record.model_dump(mode="json"), stored)
        assert record.versions.config == dataset.info().sources[0].config.digest()
        shapes = {read_image(path).shape for subset in record.subsets for path in dataset.images(record, subset)}
        assert (len(record.subsets), len(shapes)) == (2, 1)
    realblur(released, "report", "dataset")


def test_ingest_finds_nothing_to_do_and_reprocessing_keeps_the_decision(released):
    before = pictures(released / "dataset")
    summary = realblur(released, "ingest", "night1", "--out", "dataset", "--once", "--workers", "1")
    assert (summary["processed"], summary["accepted"], summary["rejected"]) == (0, 2, 1)
    assert pictures(released / "dataset") == before
    summary = realblur(released, "reprocess", "dataset", "--workers", "1")
    assert (summary["processed"], summary["accepted"], summary["rejected"]) == (3, 2, 1)
    assert Dataset(released / "dataset").record("scene001", 3).overrule.note == "a cat walked in"


def test_the_export_loads_and_can_be_replaced(released):
    assert len(PairDataset(released / "export", split="test", crop=64)) == 1
    realblur(released, "export", "dataset", "--format", "mprnet", "--subset", "J", "--out", "export")
    assert (released / "export/Datasets/RealBlur_J/test/target/scene001_0002.png").exists()


def test_what_align_wrote_opens_whole(released):
    (record,) = open_dataset(released / "aligned").records()
    assert holds(record.model_dump(mode="json"), json.loads((released / "aligned/street/record.json").read_text()))
    assert record.subsets == ["RealBlur-J"]
