import pytest

from tests.capture.rigs import small_config, staged


@pytest.fixture
def stage(tmp_path):
    with staged(tmp_path, small_config()) as stage:
        yield stage
