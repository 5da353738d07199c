"""A run's training batches, which follow from its seed, and its validation crops.

Crops are cut from a pool of varied pairs that is renewed bit by bit. Those pairs are larger than a crop, since a crop
shows too little of its shake. So each crop comes with the signature of its surroundings.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from ingest.cores import available_cores
from postprocess.scoring import MAX_PSNR
from realblur.datasets.loader import LoaderSplit, PairDataset
from realblur.learning.hardware import Hardware
from realblur.learning.run import RunSettings
from realblur.learning.signature import CELL, Turn, blur_signature, channels_after
from realblur.learning.variations import detail, varied
from rig.text import Say

_SURROUNDING_CELLS = 7
"""A pair of the pool is so much wider than a crop."""
_SEEN_CELLS = 4
"""The signature that a crop comes with is so much wider. All the crops of a pair would share its whole one."""
_USES = 4
"""It gives crops of so many times its own area before it leaves the pool."""
_POOL_PIXELS = 128 * 320**2
"""They take 180 MB."""
_CANDIDATES = 2
_VALIDATION_CROPS, _VALIDATION_SIDE = 24, 256
_MOST_WORKERS = 4
_CROPS, _PAIRS = range(2)
"""The streams of random numbers."""


class CropBatch(NamedTuple):
    blur: Tensor
    gt: Tensor
    mask: Tensor
    signature: Tensor


class TrainingData:
    """Opens the training and validation splits, and never the test split."""

    def __init__(self, settings: RunSettings, say: Say) -> None:
        self._settings, self._samples = settings, _opened(settings, "train", say)
        self.pairs = sum(map(len, self._samples.sets))
        valid = _opened(settings, "valid") if settings.hold_out else None
        self.held_out = bool(valid)
        valid = valid or self._samples
        places = np.linspace(0, len(valid), min(_VALIDATION_CROPS, 2 * len(valid)), endpoint=False).astype(int)
        samples = [valid[place] for place in places]
        self._validation = [[torch.from_numpy(x)[None] for x in (s["blur"], s["gt"], s["mask"])] for s in samples]

    def batches(self, crops_done: int, hardware: Hardware) -> DataLoader:
        """Without end, from where the run has come to."""
        workers = 0 if hardware.device.type == "cpu" else min(available_cores() - 1, _MOST_WORKERS)
        crops = _Crops(self._samples, self._settings, hardware.processes * max(workers, 1))
        numbers = count(crops_done // self._settings.batch + hardware.rank, hardware.processes)
        return DataLoader(crops, None, sampler=numbers, num_workers=workers, pin_memory=hardware.device.type == "cuda")

    def validation_psnr(self, deblur: Callable[[Tensor], Tensor]) -> float:
        """Plain, over the pixels that the masks trust."""
        trusted = [[blur, gt, mask] for blur, gt, mask in self._validation if mask.any()] or self._validation
        errors = [
            ((deblur(blur) - gt).square() * mask).mean() / mask.mean().clamp(min=1e-6) for blur, gt, mask in trusted
        ]
        return (-10 * torch.stack(errors).log10()).clamp(max=MAX_PSNR).mean().item()


class _Crops:
    """The run's batches. The processes that load them take turns, each in a lane with its own share of the pairs."""

    def __init__(self, samples: PairDataset, settings: RunSettings, lanes: int) -> None:
        self._samples, self._settings, self._lanes = samples, settings, lanes
        self._side = CELL * (settings.crop // CELL + _SURROUNDING_CELLS)
        self._crops_each = round(_USES * (self._side / settings.crop) ** 2)
        self._pool_size = max(_POOL_PIXELS // self._side**2, 1)
        self._pool: dict[int, tuple[np.ndarray, Tensor]] = {}

    def __getitem__(self, batch: int) -> CropBatch:
        settings, (turn, lane) = self._settings, divmod(batch, self._lanes)
        rng = np.random.default_rng([settings.seed, _CROPS, batch])
        oldest = lane + self._lanes * (turn * settings.batch // self._crops_each)
        self._pool = {number: pair for number, pair in self._pool.items() if number >= oldest}
        numbers = oldest + self._lanes * rng.integers(self._pool_size, size=settings.batch)
        crops, signatures = zip(*(self._crop(*self._pair(number), rng) for number in numbers.tolist()), strict=True)
        blur, gt, mask = torch.from_numpy(np.stack(crops)).split(3, 1)
        return CropBatch(blur, gt, mask, torch.cat(signatures))

    def _pair(self, number: int) -> tuple[np.ndarray, Tensor]:
        if number not in self._pool:
            seed, (epoch, place) = self._settings.seed, divmod(number, len(self._samples))
            stored = self._samples.planes(int(_order(seed, epoch, len(self._samples))[place]), epoch)
            view = varied(stored, self._side, self._settings.reshaken, np.random.default_rng([seed, _PAIRS, number]))
            planes = torch.from_numpy(np.stack([plane for image in view for plane in cv2.split(image)]))
            self._pool[number] = planes.half().numpy(), blur_signature(planes[None, :3])
        return self._pool[number]

    def _crop(self, planes: np.ndarray, signature: Tensor, rng: np.random.Generator) -> tuple[np.ndarray, Tensor]:
        """Shake has no favourite axis or colour. The signature's cells stay where they are, as they are only summed."""
        side, turn, colours = self._settings.crop, Turn(*(rng.random(3) < 0.5).tolist()), rng.permutation(3)
        corners = rng.integers(self._side - side + 1, size=(_CANDIDATES, 2)).tolist()
        y, x = max(corners, key=lambda at: detail(planes[1, at[0] : at[0] + side, at[1] : at[1] + side]))
        crop = planes[[*colours, *colours + 3, 6], y : y + side, x : x + side]
        crop = crop.swapaxes(1, 2) if turn.transposed else crop
        cells = side // CELL + _SEEN_CELLS
        top, left = (round(n / (self._side - side) * (self._side // CELL - cells)) for n in (y, x))
        around = signature[:, channels_after(turn), top : top + cells, left : left + cells]
        return crop[:, :: -1 if turn.upside_down else 1, :: -1 if turn.mirrored else 1], around


def _opened(settings: RunSettings, split: LoaderSplit, say: Say = lambda _: None) -> PairDataset:
    return PairDataset(
        settings.sets,
        split,
        subset=settings.subset,
        crop=_VALIDATION_SIDE,
        weights=settings.weights if split == "train" else None,
        seed=settings.seed,
        lists=settings.lists,
        masks=True,
        validation=settings.hold_out,
        say=say,
    )


@lru_cache(2)
def _order(seed: int, epoch: int, length: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch, length]).permutation(length)
