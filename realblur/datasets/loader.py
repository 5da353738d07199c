"""Training samples from one set of pairs or several. Suits PyTorch's DataLoader, and does not import PyTorch."""

import ctypes
import multiprocessing
import operator
import warnings
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from multiprocessing.context import get_spawning_popen
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

import cv2
import numpy as np

from ingest.files.images import read_image
from postprocess.imaging.pixels import grey
from realblur.datasets.mixing import open_mix
from realblur.datasets.pairs import ImagePair, PairsError, read_rgb
from realblur.datasets.pixel_cache import PixelCache
from rig.text import Say

TRAINING_CROP = 256
MAX_SAMPLES = 50_000_000
CACHE_GB = 32.0
"""Room for the published RealBlur-R's training pairs, which take 23 GB."""
LoaderSplit = Literal["train", "valid", "test", "all"]
BLUR, GT, MASK = slice(0, 3), slice(3, 6), slice(6, 7)
_HALF_GREY = 127


class Sample(TypedDict):
    blur: np.ndarray
    gt: np.ndarray
    """Both RGB, (3, rows, columns), float32 in 0..1."""
    mask: NotRequired[np.ndarray]
    """(1, rows, columns), float32: 1 where shake alone explains the pair, and 0 elsewhere."""
    name: str
    source: int
    """The set's place in `sources`."""


class PairDataset:
    """Training gives random crops and flips, alike for both images; testing gives whole images.

    Sets are mixed as in the paper: smaller ones are repeated until each gives as many samples an epoch, or until their
    shares are as `weights` says. `subset` chooses J or R in every RealBlur set; the default is J.

    A sample depends on the seed, its index and how often that index has been read. The counts are shared with worker
    processes, so each epoch has new crops, and they are the same however many workers there are.
    """

    def __init__(
        self,
        sources: str | Path | Sequence[str | Path],
        split: LoaderSplit = "train",
        *,
        subset: str | None = None,
        crop: int | Literal["auto"] | None = "auto",
        flips: bool | None = None,
        weights: Sequence[float] | None = None,
        seed: int = 0,
        lists: Sequence[str | Path] = (),
        masks: bool = False,
        validation: bool = False,
        cache_gb: float = CACHE_GB,
        say: Say | None = None,
    ) -> None:
        sources = [sources] if isinstance(sources, str | Path) else list(sources)
        training = split in ("train", "all")
        self.crop = (TRAINING_CROP if training else None) if crop == "auto" else crop
        self.flips, self.seed = training if flips is None else flips, seed
        self.masks = masks
        if split not in ("train", "valid", "test", "all"):
            raise ValueError(f"split must be train, valid, test or all, not {split!r}")
        if not sources or seed < 0 or (self.crop is not None and self.crop < 1):
            raise ValueError("give at least one source, a crop of at least 1 and a seed of at least 0")
        if not 0 <= cache_gb < np.inf:
            raise ValueError("give a cache of 0 GB or more")
        if weights is not None and (len(weights) != len(sources) or not all(0 < w < np.inf for w in weights)):
            raise ValueError("give one positive weight for each source")
        list_paths = [Path(lists)] if isinstance(lists, str | Path) else [Path(path) for path in lists]
        sets = open_mix(
            sources, split, subset=subset, lists=list_paths, validation=validation, say=say or (lambda _: None)
        )
        for note in (f"{source}: {note}" for source, found in zip(sources, sets, strict=True) for note in found.notes):
            (say or warnings.warn)(note)
        self.sets = [found.pairs for found in sets]
        sizes = [len(pairs) for pairs in self.sets]
        self._first_pairs = [0, *accumulate(sizes)]
        self._cache = PixelCache(sum(sizes), round(cache_gb * 1e9))
        if training or weights is not None:
            weights = [1] * len(sizes) if weights is None else weights
            scale = max(size / weight for size, weight in zip(sizes, weights, strict=True))
            sizes = [round(scale * weight) if size else 0 for size, weight in zip(sizes, weights, strict=True)]
        self._starts = [0, *accumulate(sizes)]
        if len(self) > MAX_SAMPLES:
            raise ValueError(f"these weights make an epoch of over {MAX_SAMPLES:,} samples")
        self._reads = multiprocessing.RawArray(ctypes.c_uint32, len(self))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Sample:
        index = range(len(self))[operator.index(index)]
        epoch = self._reads[index]
        self._reads[index] += 1
        return self.sample(index, epoch)

    def sample(self, index: int, epoch: int) -> Sample:
        """The same each time that it is asked for."""
        (source, place), planes = self._locate(index, epoch), self.planes(index, epoch)
        rng, pair = np.random.default_rng([self.seed, epoch, index]), self.sets[source][place]
        planes = _cropped(planes, self.crop, rng) if self.crop else planes
        planes = np.flip(planes, tuple(axis for axis in (1, 2) if self.flips and rng.random() < 0.5))
        values = np.divide(np.ascontiguousarray(planes), np.iinfo(planes.dtype).max, dtype=np.float32)
        sample: Sample = {"blur": values[BLUR], "gt": values[GT], "name": pair.name, "source": source}
        if self.masks:
            sample["mask"] = values[MASK] if pair.mask else np.ones_like(values[:1])
        return sample

    def planes(self, index: int, epoch: int) -> np.ndarray:
        """The whole pair that a sample is cut from, to be read only: (planes, rows, columns), in 8 or 16 bits.

        They are the blurred image's three, the ground truth's three and, if it was asked for and stored, the mask.
        """
        source, place = self._locate(index, epoch)
        if (planes := self._cache.get(self._first_pairs[source] + place)) is None:
            planes = _decoded(self.sets[source][place], self.masks)
            self._cache.keep(self._first_pairs[source] + place, planes)
        return planes

    def _locate(self, index: int, epoch: int) -> tuple[int, int]:
        source = bisect_right(self._starts, index) - 1
        (first, end), count = self._starts[source : source + 2], len(self.sets[source])
        # Each epoch goes on where the last stopped, so that a set's pairs are repeated equally often.
        return source, (index - first + epoch * (end - first)) % count

    def set_epoch(self, epoch: int) -> None:
        """Go to an epoch's samples: on resuming, and before each epoch of distributed training."""
        np.ctypeslib.as_array(self._reads)[:] = epoch

    def __getstate__(self) -> dict[str, Any]:
        """Shared memory can only go to a process that is being started. Any other copy counts for itself."""
        return self.__dict__ if get_spawning_popen() else self.__dict__ | {"_reads": list(self._reads)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if isinstance(state["_reads"], list):
            self._reads = multiprocessing.RawArray(ctypes.c_uint32, state["_reads"])


def _decoded(pair: ImagePair, with_mask: bool) -> np.ndarray:
    """At the depth of the deepest image."""
    assert pair.blur
    images = [read_rgb(pair.blur), read_rgb(pair.gt)]
    if with_mask and pair.mask:
        images.append(np.where(grey(read_image(pair.mask)) > _HALF_GREY, np.uint8(255), np.uint8(0))[..., None])
    for path, image in zip((pair.gt, pair.mask), images[1:], strict=False):
        if image.shape[:2] != images[0].shape[:2]:
            raise PairsError(f"{path} and {pair.blur} differ in size")
    white = np.result_type(*images).type(max(np.iinfo(image.dtype).max for image in images))
    return np.stack([plane * (white // np.iinfo(image.dtype).max) for image in images for plane in cv2.split(image)])


def _cropped(planes: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    if min(planes.shape[1:]) < side:
        planes = np.pad(planes, [(0, 0), *((0, max(side - n, 0)) for n in planes.shape[1:])], mode="symmetric")
    top, left = rng.integers(np.subtract(planes.shape[1:], side - 1))
    return planes[:, top : top + side, left : left + side]
