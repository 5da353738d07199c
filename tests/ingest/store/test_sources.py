"""Several sources in one dataset, and their configurations."""

import shutil

import pytest

from ingest.dataset import DatasetError
from rig.config import FrameLayout, RigConfig
from rig.config_file import CONFIG_NAME, render_config
from tests.ingest.sources import Session, contents, published, whole_scene, write_scene

UNMIRRORED = RigConfig(frame=FrameLayout(mirrored=False))


def test_sessions_share_a_dataset_and_keep_their_own_calibrations(ingest, tmp_path):
    first, second = Session(tmp_path / "first"), Session(tmp_path / "second", UNMIRRORED, place=10)
    first.shoot_scene(1), second.shoot_scene(1), second.shoot_scene(2)
    ingest.once(first.folder), ingest.once(second.folder)
    assert published(ingest.out) == whole_scene("scene001", 1) | whole_scene("scene002", 12) | whole_scene(
        "scene003", 11
    )
    assert ingest.dataset.scenes_of(second.folder)["scene001"] == "scene003"
    assert [source.config for source in ingest.dataset.info().sources] == [RigConfig(), UNMIRRORED]
    assert ingest.dataset.record("scene003", 2).versions.config == UNMIRRORED.digest()


def test_a_folder_of_sessions_is_a_source_and_a_moved_session_is_the_same(ingest, source, tmp_path):
    Session(source / "a").shoot_scene(1), Session(source / "b", place=10).shoot_scene(1)
    ingest.once(source, out=source / "dataset")
    assert published(source / "dataset") == whole_scene("scene001", 1) | whole_scene("scene002", 11)
    shutil.move(source / "b", tmp_path / "elsewhere")
    assert ingest.once(tmp_path / "elsewhere", out=source / "dataset").processed == 0


def test_a_session_whose_marker_is_copied_last_is_not_ingested_twice(ingest, source, tmp_path):
    Session(source).shoot_scene(1)
    shutil.move(source / "session.json", tmp_path)
    ingest.once(source)
    shutil.move(tmp_path / "session.json", source)
    ingest.once(source)
    assert published(ingest.out) == whole_scene("scene001", 1)


@pytest.mark.parametrize("cards_first", [True, False])
def test_the_cards_of_a_session_add_no_second_copy_of_its_pairs(ingest, source, tmp_path, cards_first):
    Session(source).shoot_scene(1)
    write_scene(tmp_path / "cards", 1)
    for folder in (tmp_path / "cards", source, tmp_path / "cards")[not cards_first :]:
        ingest.once(folder)
    assert len(published(ingest.out)) == 3


def test_the_configuration_is_the_named_one_then_the_sources_then_the_folders(ingest, source, tmp_path, monkeypatch):
    write_scene(source / "scene001", 1, shots=2)
    monkeypatch.chdir(tmp_path)
    places = [None, tmp_path / CONFIG_NAME, source / CONFIG_NAME, tmp_path / "named.yaml"]
    for smear, path in zip(["auto", 6, 7, 8], places, strict=True):
        if path:
            path.write_text(render_config(RigConfig().with_pipeline(max_smear_px=float(smear))))
        ingest.once(source, config=path if smear == 8 else None)
        assert ingest.dataset.info().sources[0].config.pipeline.max_smear_px == smear
        shutil.rmtree(ingest.out)


def test_a_change_of_mode_scale_or_calibration_is_refused_with_its_cause(ingest, source, tmp_path):
    Session(source).shoot_scene(1)
    ingest.once(source)
    before = contents(ingest.out)
    with pytest.raises(DatasetError, match=r"precise mode.*reprocess"):
        ingest.once(source, mode="paper")
    Session(tmp_path / "finer", RigConfig().with_pipeline(downsample=2), place=10).shoot_scene(1)
    with pytest.raises(DatasetError, match="never mixes output scales"):
        ingest.once(tmp_path / "finer")
    (source / CONFIG_NAME).write_text(render_config(UNMIRRORED))
    with pytest.raises(DatasetError, match="other frame settings"):
        ingest.once(source)
    assert contents(ingest.out) == before


def test_a_source_with_nothing_accepted_takes_a_corrected_configuration(ingest, source):
    Session(source).shoot(1, 1, mishap="jolt")
    ingest.once(source)
    (source / CONFIG_NAME).write_text(render_config(UNMIRRORED))
    assert ingest.once(source).processed == 1


def test_a_folder_with_someone_elses_pairs_is_not_written_to(ingest, source):
    Session(source).shoot_scene(1)
    (ingest.out / "RealBlur-J").mkdir(parents=True)
    with pytest.raises(DatasetError, match="not ingest's own"):
        ingest.once(source)
