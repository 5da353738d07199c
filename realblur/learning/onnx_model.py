"""An image-to-image network in an ONNX file. The file holds a graph of standard operators and no code."""

from pathlib import Path
from typing import Any

import numpy as np

from ingest.cores import available_cores
from postprocess.networks import open_network
from realblur.learning.run import MODEL_NAME, RECORD_NAME, LearningError
from realblur.learning.tiles import TileShape, in_tiles

MAX_INPUT_PIXELS = 50_000_000
_DTYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}
_PICKLE_SUFFIXES = (".pt", ".pth", ".ckpt", ".pkl")


class OnnxModel:
    """`value_range` is what the network takes and gives for black and white: by default 0 and 1, or 255 for bytes."""

    def __init__(self, path: Path, value_range: tuple[float, float] | None = None) -> None:
        self.path = _model_file(path)
        self._session = _open(self.path)
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or inputs[0].type not in _DTYPES or len(inputs[0].shape) not in (3, 4):
            takes = ", ".join(f"{each.name} {each.shape} of {each.type}" for each in inputs) or "nothing"
            raise LearningError(f"{self.path} does not take one picture of floats or bytes; it takes {takes}")
        self._input, self._dtype = inputs[0].name, _DTYPES[inputs[0].type]
        *batch, a, b, c = (n if isinstance(n, int) and n > 0 else None for n in inputs[0].shape)
        self._batch = [n or 1 for n in batch]
        self._channels_last = c in (1, 3) and a not in (1, 3)
        self._channels, rows, columns = (c, a, b) if self._channels_last else (a, b, c)
        self._tile: TileShape = rows, columns
        if self._channels not in (1, 3, None):
            raise LearningError(f"{self.path} takes {inputs[0].shape}, which is no grey or RGB picture")
        if np.prod([*self._batch, rows or 1, columns or 1], dtype=float) > MAX_INPUT_PIXELS:
            raise LearningError(f"{self.path} takes {inputs[0].shape} at once; the limit is {MAX_INPUT_PIXELS:,} px")
        self._range: tuple[float, float] = value_range or (0, 255 if self._dtype is np.uint8 else 1)

    def deblur(self, picture: np.ndarray) -> np.ndarray:
        """Grey or RGB, uint8 or uint16, to the same."""
        return in_tiles(self._restore, np.atleast_3d(picture), self._tile).reshape(picture.shape)

    def _restore(self, tile: np.ndarray) -> np.ndarray:
        if tile.shape[2] == (self._channels or 3):
            return self._run(tile)
        if self._channels == 1:
            return np.dstack([self._run(tile[..., [channel]]) for channel in range(3)])
        return self._run(np.repeat(tile, 3, axis=2)).mean(2, keepdims=True)

    def _run(self, tile: np.ndarray) -> np.ndarray:
        black, white = self._range
        values = black + (white - black) * (tile if self._channels_last else tile.transpose(2, 0, 1))
        values = np.rint(values) if self._dtype is np.uint8 else values
        given = np.ascontiguousarray(np.broadcast_to(values, (*self._batch, *values.shape)), self._dtype)
        try:
            outputs = self._session.run(None, {self._input: given})
        except Exception as error:  # ONNX Runtime's errors share no base of their own.
            raise LearningError(f"{self.path} fails on an input of {given.shape}: {error}") from error
        # Some networks give smaller scales too.
        found = next((output for output in outputs if np.shape(output) == given.shape), None)
        if found is None:
            shapes = " and ".join(str(np.shape(output)) for output in outputs)
            raise LearningError(f"{self.path} turns {given.shape} into {shapes}; a result must have its input's shape")
        found = (found[0] if self._batch else found).astype(np.float32, copy=False)
        if not np.isfinite(found).all():
            raise LearningError(f"{self.path} gives values that are not finite")
        return ((found if self._channels_last else found.transpose(1, 2, 0)) - black) / (white - black)


def _model_file(path: Path) -> Path:
    if not path.exists():
        raise LearningError(f"{path} does not exist")
    if path.suffix.lower() in _PICKLE_SUFFIXES:
        raise LearningError(f"{path} is a PyTorch file, which can hold code; give a run's folder or an ONNX file")
    if path.is_dir() and not (path / MODEL_NAME).is_file():
        cause = "has saved no model yet" if (path / RECORD_NAME).exists() else f"is no run: it has no {MODEL_NAME}"
        raise LearningError(f"{path} {cause}")
    return path / MODEL_NAME if path.is_dir() else path


def _open(path: Path) -> Any:
    try:
        return open_network(path, available_cores(), accelerated=True)
    except Exception as error:
        raise LearningError(f"{path} is damaged, or is not an ONNX model that can run here: {error}") from error
