import itertools
import json
import os
import signal
import socket
import subprocess
import sys

import cv2
import numpy as np
import pytest

from realblur.learning.onnx_model import OnnxModel
from rig.errors import RealBlurError
from tests.browser import assert_accessible_file
from tests.realblur.datasets.sets import files_in, linear, run, run_json, texture

TINY = ("--crop", 32, "--batch", 4, "--cpu")


@pytest.fixture
def training(torch, monkeypatch):
    from realblur.learning import batches, training

    monkeypatch.setattr(batches, "_VALIDATION_SIDE", 64)
    return training


def weights(torch, folder):
    return torch.cat([weight.flatten() for weight in torch.load(folder / "checkpoint.pt")["network"].values()])


def test_it_learns_without_the_test_split_and_deblur_runs_the_result(training, pairs, tmp_path):
    test_blur = pairs / "test/blur/5.png"
    kept = test_blur.read_bytes()
    test_blur.write_bytes(b"training would fail on this")
    record = run_json("train", pairs, "--out", tmp_path / "run", "--steps", 100, "--reshaken", 0, *TINY)
    assert (record["steps"], record["crops"], record["held_out"]) == (100, 400, True)
    assert record["curve"][-1]["psnr"] > record["input_psnr"] + 0.5
    assert "<polyline" in (tmp_path / "run/curve.html").read_text()
    test_blur.write_bytes(kept)
    run("deblur", tmp_path / "run", pairs, "--out", tmp_path / "results")
    scores = run_json("evaluate", tmp_path / "results", "--gt", pairs)
    assert scores["methods"][0]["plain_psnr"] > scores["input"]["plain_psnr"] + 0.5


def test_the_curve_is_accessible(training, pairs, tmp_path, page):
    run("train", pairs, "--out", tmp_path / "run", "--steps", 3, *TINY)
    assert_accessible_file(page, tmp_path / "run/curve.html")


@pytest.mark.parametrize("ending", ["crash", "signal"])
def test_a_broken_run_goes_on_to_the_weights_of_an_unbroken_one(ending, torch, training, pairs, tmp_path, monkeypatch):
    def train(name):
        return run_json("train", pairs, "--out", tmp_path / name, "--steps", 5, "--seed", 3, *TINY)

    def breaking(learner, batch, steps, progress):
        monkeypatch.setattr(training, "CHECKPOINT_GAPS_S", (0, 0) if steps < 2 else (999, 999))
        if steps == 3:
            os.kill(os.getpid(), signal.SIGTERM) if ending == "signal" else 1 / 0
        return step(learner, batch, steps, progress)

    train("whole")
    step = training.Learner.step
    monkeypatch.setattr(training.Learner, "step", breaking)
    with pytest.raises((ZeroDivisionError, RealBlurError), match=r"by zero|stopped at step 4"):
        train("broken")
    monkeypatch.setattr(training.Learner, "step", step)
    assert [point["step"] for point in train("broken")["curve"]] == ([1, 2, 4, 5] if ending == "signal" else [1, 2, 5])
    assert torch.equal(weights(torch, tmp_path / "broken"), weights(torch, tmp_path / "whole"))


def test_a_run_is_never_overwritten_and_another_can_start_from_it(torch, training, pairs, six_scenes, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    run("train", pairs, "--out", first, "--minutes", 0.001, *TINY)
    before = files_in(first)
    assert "already" in run("train", pairs, "--out", first, "--minutes", 0.001, *TINY).stderr
    for words, message in [
        ([pairs, "--out", first, "--seed", 1], "was trained with --seed 0"),
        ([pairs, "--out", second, "--from", first, "--network", "srn"], "srn cannot start from it"),
        ([pairs, "--out", pairs], "is not empty"),
        ([pairs / "test", "--out", second], "no train pairs"),
    ]:
        with pytest.raises(RealBlurError, match=message):
            run("train", *words, "--steps", 1, *TINY)
    assert not second.exists()
    run("train", six_scenes, pairs, "--subset", "R", "--out", second, "--from", first, "--seed", 1, "--steps", 1, *TINY)
    assert 0 < (weights(torch, second) - weights(torch, first)).abs().max() < 1e-3
    assert files_in(first) == before
    run("deblur", second, six_scenes, "--out", tmp_path / "results")
    assert (tmp_path / "results/RealBlur-R").is_dir()


def test_processes_that_load_in_turns_never_make_the_same_pair(torch, training, pairs, tmp_path, monkeypatch):
    from realblur.learning import batches
    from realblur.learning.hardware import Hardware
    from realblur.learning.run import RunSettings

    settings = RunSettings(**run_json("train", pairs, "--out", tmp_path / "run", "--steps", 1, *TINY)["settings"])
    monkeypatch.setattr(batches, "_POOL_PIXELS", 1)
    made = []
    for rank in range(2):
        loader = batches.TrainingData(settings, print).batches(8, Hardware(torch.device("cpu"), None, rank, 2))
        made.append({number for _ in itertools.islice(loader, 70) for number in loader.dataset._pool})
    assert made == [{0, 2}, {1, 3}]


def test_a_checkpoint_runs_no_code(torch, training, pairs, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "theirs").mkdir()
    torch.save({"record": MakesFolder()}, tmp_path / "theirs/checkpoint.pt")
    with pytest.raises(RealBlurError, match="is not a checkpoint"):
        run("train", pairs, "--out", tmp_path / "run", "--from", tmp_path / "theirs")
    with pytest.raises(RealBlurError, match="can hold code"):
        run("deblur", tmp_path / "theirs/checkpoint.pt", pairs, "--out", tmp_path / "results")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("side", [32, 16, 8])
def test_masked_pixels_do_not_count(side, torch):
    from realblur.learning.learner import psnr_loss

    torch.manual_seed(0)
    gt, mask, estimate = torch.rand(2, 3, 32, 32), torch.ones(2, 1, 32, 32), torch.rand(2, 3, side, side)
    mask[0, :, :, 13:], mask[1] = 0, 0
    loss = psnr_loss(estimate.requires_grad_(), gt, mask)[0]
    assert loss == psnr_loss(estimate, gt + (1 - mask), mask)[0]
    loss.backward()
    assert np.array_equal(estimate.grad.ne(0).sum((1, 2, 3)), [3 * side * (13 * side // 32), 0])


@pytest.mark.parametrize("name", ["small", "srn"])
def test_the_onnx_file_computes_what_the_network_does(name, torch, tmp_path):
    from realblur.learning.learner import RECIPES
    from realblur.learning.saving import as_onnx

    torch.manual_seed(0)
    network, picture = RECIPES[name].network(), linear(texture(0, (64, 128)))
    last = network.last if name == "small" else network.to_picture
    torch.nn.init.normal_(last.weight, std=0.01)
    (tmp_path / "model.onnx").write_bytes(as_onnx(network))
    with torch.no_grad():
        estimates = network(torch.from_numpy(picture / np.float32(65535)).permute(2, 0, 1)[None])
    expected = 65535 * estimates[0][0].permute(1, 2, 0).clamp(0, 1).numpy()
    assert np.abs(expected - picture).mean() > 100 < expected.std()
    assert np.abs(OnnxModel(tmp_path).deblur(picture) - expected).max() < 2
    assert [len(estimate[0, 0]) for estimate in estimates] == ([64] if name == "small" else [64, 32, 16])


@pytest.mark.parametrize("turn", list(itertools.product([False, True], repeat=3)))
def test_a_turned_pictures_signature_is_its_own_in_another_order(turn, torch):
    from realblur.learning.signature import Turn, blur_signature, channels_after

    streak = np.eye(9, dtype=np.float32)[:, ::2]
    picture = cv2.filter2D(np.random.default_rng(0).random((256, 256, 3), np.float32), -1, streak / streak.sum())
    turned = (picture.swapaxes(0, 1) if turn[0] else picture)[:: 1 - 2 * turn[1], :: 1 - 2 * turn[2]]
    own, other = (
        blur_signature(torch.from_numpy(each.copy()).permute(2, 0, 1)[None]).mean((0, 2, 3))
        for each in (picture, turned)
    )
    assert (own[channels_after(Turn(*turn))] - other).abs().max() < 0.05
    assert ((own - other).abs().max() > 0.5) == (turn[0] or turn[1] != turn[2])


def test_muon_steps_along_the_gradients_singular_vectors_alone(torch):
    from realblur.learning.muon import Muon

    weight = torch.zeros(6, 1, 2, 2, requires_grad=True)
    weight.grad = (torch.eye(6, 4) * torch.tensor([5, -1, 0.3, 0.1])).view_as(weight)
    Muon([weight], 1, 0, torch.float32).step()
    assert torch.allclose(weight.flatten(1), torch.eye(6, 4) * torch.tensor([-1, 1, -1, -1]), atol=0.35)


def test_two_processes_under_torchrun_train_one_network(torch, training, pairs, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        2,
        "--master-addr",
        "127.0.0.1",
        "--master-port",
        port,
    ]
    words = ["-m", "realblur", "train", pairs, "--out", tmp_path / "run", "--steps", 3, "--json", *TINY]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    done = subprocess.run([sys.executable, *map(str, torchrun + words)], env=loopback, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    record = json.loads(done.stdout)
    assert (record["processes"], record["steps"], record["crops"], record["finished"]) == (2, 3, 24, True)
    assert run_json("train", pairs, "--out", tmp_path / "run", "--steps", 4, *TINY)["crops"] == 28


def test_without_pytorch_it_says_what_to_install(pairs, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(RealBlurError, match=r"pip install '\.\[train\]'"):
        run("train", pairs, "--out", tmp_path / "run")
