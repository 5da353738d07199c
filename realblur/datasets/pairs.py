"""A pair and a set of pairs, wherever they came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from ingest.files.images import read_image
from postprocess.imaging.pixels import quantise, srgb_encode, to_unit
from realblur.datasets.layouts import Split
from rig.errors import RealBlurError


class PairsError(RealBlurError):
    """A set of pairs cannot be read or used as asked."""


@dataclass(frozen=True)
class ImagePair:
    subset: str
    scene: str
    number: int
    name: str
    """What messages and tables call it."""
    gt: Path
    blur: Path | None
    reference: bool = False
    split: Split | None = None
    blur_px: float | None = None
    smear_px: float | None = None
    error_px: float | None = None
    mask: Path | None = None
    """8-bit, 255 where shake alone explains the pair."""

    @property
    def key(self) -> str:
        """Its name in an export's flat folders. It is zero-padded, so that every way of sorting agrees."""
        return f"{self.scene}_{self.number:04}"


@dataclass(frozen=True)
class PairSet:
    root: Path
    kind: Literal["dataset", "catalogue", "tree", "flat"]
    """One of ours, an export or synthetic set, a published layout with its scenes, or other folders of pictures."""
    pairs: list[ImagePair]
    absent: list[ImagePair] = field(default_factory=list)
    """Pairs that a list or a blurred image speaks of, but that have no ground truth."""
    rejected: list[ImagePair] = field(default_factory=list)
    """Those that lie among the others though `align` or the operator rejected them."""
    others: list[ImagePair] = field(default_factory=list)
    """The rest of `root`, where `pairs` is one folder of it. The split is of the whole."""
    own_sides: bool = False
    """Whether the user's lists or folders gave the sides. Those are obeyed even where they share a place."""
    generation: int = 0
    """Of a dataset: how often it had been reprocessed when it was read."""
    origin: list[str] = field(default_factory=list)
    """Sentences on the rig and the processing, for a dataset card."""
    notes: list[str] = field(default_factory=list)

    @property
    def subsets(self) -> list[str]:
        return sorted({pair.subset for pair in self.pairs})

    @property
    def has_sides(self) -> bool:
        return any(pair.split for pair in self.pairs)

    @property
    def has_known_split(self) -> bool:
        """Ours, or its makers'. Any other would only be our guess at someone else's."""
        return self.has_sides or self.kind in ("dataset", "catalogue")

    @property
    def has_validation(self) -> bool:
        return any(pair.split == "valid" for pair in self.pairs)

    @property
    def is_one_split(self) -> bool:
        """To the loader and to evaluate, a flat folder is itself a training or a test set."""
        return self.kind == "flat" and not self.has_sides

    def subset_named(self, name: str) -> str:
        """Takes J for RealBlur-J, in any case."""
        wanted = name.casefold().replace("_", "-")
        for subset in self.subsets:
            if subset.casefold() in (wanted, f"realblur-{wanted}"):
                return subset
        raise PairsError(f"{self.root} has no subset {name}; it has {' and '.join(self.subsets)}")


def pair_name(scene: str, number: int) -> str:
    return f"{scene}_blur_{number}"


def read_rgb(path: Path) -> np.ndarray:
    """Three channels, at the file's own depth."""
    image = read_image(path)
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def to_eight_bits(image: np.ndarray, gamma: bool = False) -> np.ndarray:
    """Rounded. An image that has eight bits already is left as it is."""
    if image.dtype == np.uint8:
        return image
    return quantise(srgb_encode(to_unit(image)) if gamma else to_unit(image), np.uint8)
