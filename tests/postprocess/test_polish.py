"""The network that comes with the package, on made-up streets that it has not learnt from, and its training."""

import subprocess
import sys

import numpy as np
import pytest

from benchmarks.polishing.examples import example
from postprocess.networks import open_network
from postprocess.shake.clues import COUNT
from postprocess.shake.polish import NETWORK, OUT


def outputs(path, clues):
    return np.vstack([open_network(path).run(None, {"clues": each[None]})[0] for each in clues])


@pytest.fixture(scope="module")
def judged():
    """For the textured cells: the error before and after, how far each swayed, and the doubt."""
    maps = np.array([each for each in map(example, range(10**6, 10**6 + 12)) if each is not None], np.float32)
    found = outputs(NETWORK, maps[:, :COUNT])
    wanted, swayed, seen = maps[:, COUNT : COUNT + 2], maps[:, -2], maps[:, -1] == 1
    before, after = (np.linalg.norm(error, axis=1) for error in (wanted, wanted - found[:, :2]))
    return [values[seen] for values in (before, after, swayed, found[:, 2])]


def test_it_lessens_the_reliefs_error(judged):
    """This fails if the clues have changed since it was trained."""
    before, after, swayed, _ = judged
    assert after[swayed == 0].mean() < 0.9 * before[swayed == 0].mean()


def test_it_doubts_what_swayed_or_is_still_out(judged):
    _, after, swayed, doubt = judged
    bad = np.maximum(after, swayed) > OUT
    assert (doubt[bad] > np.quantile(doubt[~bad], 0.95)).mean() > 0.6


def test_training_writes_a_network_for_pictures_of_any_shape(torch, tmp_path):
    options = "--streets", "3", "--steps", "4", "--batch", "2", "--out", tmp_path / "new.onnx"
    subprocess.run([sys.executable, "-m", "benchmarks.polishing", *options], check=True, cwd=NETWORK.parents[2])
    found = outputs(tmp_path / "new.onnx", np.ones((1, COUNT, 16, 80), np.float32))
    assert found.shape == (1, 4, 16, 80)
    assert 0 < np.abs(found).max() < 10, "an untrained one gives zeros"
