"""Writing a run's folder, and reading its checkpoint."""

import io
import pickle
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import onnx
import torch
from filelock import FileLock, Timeout
from torch import Tensor, nn

from realblur.learning.curve import write_curve
from realblur.learning.run import CHECKPOINT_NAME, CURVE_NAME, MODEL_NAME, RECORD_NAME, LearningError, RunRecord
from realblur.learning.tiles import STRIDE
from rig.files import write_atomically
from rig.stored import save

_LOCK_NAME = ".lock"
Checkpoint = dict[str, Any]
"""The `record` as JSON, and the state of the `network` and its `optimisers`."""


@contextmanager
def holding_run(folder: Path) -> Iterator[None]:
    if folder.is_file():
        raise LearningError(f"{folder} is a file; name a folder")
    if not (folder / RECORD_NAME).exists() and any(folder.glob("[!.]*")):
        raise LearningError(f"{folder} is not empty, and `realblur train` did not make it; name another")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / _LOCK_NAME, preserve_lock_file=True).acquire(timeout=0)
    except Timeout as error:
        raise LearningError(f"another command is training in {folder}") from error
    try:
        with held:
            yield
    finally:
        if is_new and not (folder / RECORD_NAME).exists():
            (folder / _LOCK_NAME).unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()


def read_checkpoint(folder: Path) -> Checkpoint:
    """Takes tensors and plain values only, so that no code in the file can run."""
    path = folder / CHECKPOINT_NAME
    if not path.is_file():
        raise LearningError(f"{folder} is no run that training can start from: it has no {CHECKPOINT_NAME}")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        return checkpoint | {"record": RunRecord.model_validate_json(checkpoint["record"])}
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, TypeError, ValueError) as error:
        raise LearningError(f"{path} is damaged, or is not a checkpoint of `realblur train`") from error


def write_run(folder: Path, record: RunRecord, network: nn.Module, state: Checkpoint) -> None:
    """The checkpoint decides where training goes on. It comes last, so that the other files are never behind it."""
    save(folder / RECORD_NAME, record)
    write_atomically(folder / MODEL_NAME, as_onnx(network))
    write_curve(folder / CURVE_NAME, record)
    torch.save(state | {"record": record.model_dump_json()}, stored := io.BytesIO())
    write_atomically(folder / CHECKPOINT_NAME, stored.getvalue())


def as_onnx(network: nn.Module) -> bytes:
    """From `blur` to `sharp`, both (pictures, 3, rows, columns) in 0..1."""
    kind: Callable[[], nn.Module] = type(network)
    model, weights = onnx.load_from_string(_graph(kind)), _Finest(network).state_dict()
    for given in model.graph.input[1:]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights[given.name].cpu().numpy(), given.name))
    del model.graph.input[1:]
    return model.SerializeToString()


@cache
def _graph(kind: Callable[[], nn.Module]) -> bytes:
    """With the weights as further inputs. Tracing takes a second, which is too long for every checkpoint."""
    free_axes = {name: {0: "pictures", 2: "rows", 3: "columns"} for name in ("blur", "sharp")}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Finest(kind()),
            (torch.zeros(1, 3, STRIDE, STRIDE),),
            exported := io.BytesIO(),
            input_names=["blur"],
            output_names=["sharp"],
            dynamic_axes=free_axes,
            export_params=False,
            do_constant_folding=False,
            dynamo=False,  # Its successor takes several times as long.
        )
    return exported.getvalue()


class _Finest(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, blur: Tensor) -> Tensor:
        return self.network(blur)[0]
