import pytest

from capture.errors import SessionError
from capture.session import open_session
from capture.simulator.audit import digest, lost_files, wrong_shots
from rig.config_file import load_config
from tests.capture.rigs import kinds, small_config, unattended


def test_a_shot_cut_short_before_its_manifest_is_set_aside_and_shot_again(stage):
    stage.shoot(unattended(iso=8000))
    (stage.folder / "scene001" / "shot_3.json").unlink()
    orphans = {digest(path) for path in stage.folder.glob("scene001/*/0003_*")}
    controller = stage.shoot()
    assert len(orphans) == 4 and orphans <= {digest(path) for path in stage.folder.glob("set_aside/*")}
    assert kinds(controller) == ["reference", "blur", "blur"]
    assert controller.session.shots(1)[2].blur.exposure.iso == 200
    assert len(list(stage.folder.glob("scene001/*/*"))) == 12
    stage.assert_sound(controller)


def test_the_audit_sees_a_swapped_frame_and_a_lost_file(stage):
    session = stage.shoot().session
    _, second, third = session.shots(1)
    swapped = second.model_copy(update={"blur": third.blur})
    (stage.folder / "scene001" / "shot_2.json").write_text(swapped.model_dump_json())
    next(stage.folder.glob("test_shots/*.ARW")).unlink()
    assert wrong_shots(session, stage.bench.ledger()) == ["scene001 shot 2", "scene001 shot 3"]
    assert len(lost_files(stage.folder, stage.bench.ledger())) == 1


@pytest.fixture
def begun(tmp_path):
    with open_session(tmp_path, small_config(), simulated=True):
        (tmp_path / "scene001").mkdir()
        (tmp_path / "scene001" / "shot_1.json").write_text('{"format": 2}')
    return tmp_path


def refusal(folder, config=None, simulated=True):
    with pytest.raises(SessionError) as caught, open_session(folder, config or small_config(), simulated) as session:
        session.shots(1)
    return str(caught.value)


def test_two_controllers_cannot_share_a_session(tmp_path):
    with open_session(tmp_path, small_config(), simulated=True):
        assert "another capture" in refusal(tmp_path)
        assert (tmp_path / "session.json").exists()


def test_simulated_and_real_shots_never_share_a_session(begun):
    assert "add --mock" in refusal(begun, simulated=False)


def test_a_session_keeps_its_rig_but_may_change_its_trigger(begun):
    assert "other settings under exposure" in refusal(begun, small_config(exposure={"white_balance": "Shade"}))
    with open_session(begun, small_config(trigger={"port": "elsewhere"}), simulated=True):
        assert load_config(begun / "rig_config.yaml") == small_config()


def test_a_newer_manifest_is_refused_by_name(begun):
    assert "shot_1.json has format 2" in refusal(begun)


def test_a_folder_with_other_things_is_left_alone(tmp_path):
    (tmp_path / "scene001").mkdir()
    assert "already holds scene001" in refusal(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["scene001"]


def test_a_session_that_gets_no_shot_leaves_the_users_configuration_as_it_was(tmp_path):
    (tmp_path / "rig_config.yaml").write_text("format: 1  # mine")
    with open_session(tmp_path, small_config(), simulated=True):
        assert load_config(tmp_path / "rig_config.yaml") == small_config()
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["rig_config.yaml"]
    assert (tmp_path / "rig_config.yaml").read_text() == "format: 1  # mine"
