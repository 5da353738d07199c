import errno

import pytest

from ingest.dataset import Dataset
from rig.files import is_there


def test_only_what_is_missing_is_not_there(tmp_path):
    (file := tmp_path / "file").touch()
    assert [is_there(path) for path in (file, tmp_path, tmp_path / "other", file / "below")] == [
        True,
        True,
        False,
        False,
    ]


def test_a_dataset_that_cannot_be_read_does_not_pass_for_a_new_one(tmp_path):
    dataset = Dataset(tmp_path)
    dataset.info_path.symlink_to(dataset.info_path)
    with pytest.raises(OSError) as raised:
        dataset.exists()
    assert raised.value.errno == errno.ELOOP
