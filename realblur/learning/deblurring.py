"""Deblurring a picture, a folder of them, or the blurred halves of a set of pairs."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from ingest.files.images import encode_png, read_image
from ingest.pair import UnusableFileError
from postprocess.imaging.overlay import for_display
from postprocess.imaging.pixels import no_longer_than, to_unit
from realblur.datasets.names import find_files, is_picture
from realblur.datasets.orientation import UPRIGHT, orientation_of, upright
from realblur.datasets.output import replacing
from realblur.datasets.pairs import PairsError
from realblur.datasets.reader import open_pairs
from realblur.datasets.splits import pairs_of, with_splits
from realblur.learning.onnx_model import OnnxModel
from realblur.learning.run import RECORD_NAME, LearningError, RunRecord
from realblur.support.pages import busiest_square, data_uri, render_page
from realblur.support.threads import counted
from rig.stored import load
from rig.text import Say, printable

PAGE_NAME = "side-by-side.html"
_SHOWN, _OVERVIEW, _DETAIL = 24, 640, 240
_DARK = 0.15
"""A mean under which a 16-bit picture is taken to be linear, and is brightened to be seen."""


@dataclass(frozen=True)
class DeblurOptions:
    subset: str | None = None
    split: str | None = None
    lists: Sequence[Path] = ()
    value_range: tuple[float, float] | None = None


@dataclass
class DeblurSummary:
    out: Path
    chosen: str
    """Which pictures were taken, in words."""
    pictures: int = 0
    seconds_each: float = 0
    page: Path | None = None
    failed: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"Failed {name}: {reason}" for name, reason in self.failed.items()]
        lines.append(f"Deblurred {self.chosen} into {self.out}: {self.pictures:,}, in {self.seconds_each:.2f} s each.")
        return "\n".join(lines + [f"Side by side: {self.page}"] * bool(self.page))


@dataclass(frozen=True)
class _Inputs:
    root: Path
    files: list[Path]
    without_truth: list[Path]
    words: str


def deblur_pictures(model_path: Path, pictures: Path, out: Path, options: DeblurOptions, say: Say) -> DeblurSummary:
    model = OnnxModel(model_path, options.value_range)
    record_path = model_path / RECORD_NAME
    trained_on = load(RunRecord, record_path).settings.subset if record_path.is_file() else None
    inputs = _inputs(pictures, options, trained_on)
    shown = set(inputs.without_truth[:: -(-len(inputs.without_truth) // _SHOWN) or 1])
    summary, strips, started = DeblurSummary(out, inputs.words), [], time.perf_counter()
    with replacing(out, "deblur", pictures) as output:
        for path, name in counted(_result_names(inputs).items(), len(inputs.files), say):
            try:
                blurred, orientation = read_image(path), orientation_of(path)
            except (UnusableFileError, OSError) as error:
                summary.failed[printable(path)] = printable(str(error).removeprefix(f"{path} "))
                continue
            result = model.deblur(blurred)
            output.write(name, _png(result, orientation))
            summary.pictures += 1
            if path in shown:
                strips.append(_strip(name, upright(blurred, orientation), upright(result, orientation)))
        if not summary.pictures:
            raise LearningError("nothing was deblurred: {} {}".format(*next(iter(summary.failed.items()))))
        summary.seconds_each = round((time.perf_counter() - started) / summary.pictures, 3)
        if strips:
            values = {"model": printable(model_path.name), "strips": strips, "count": len(inputs.without_truth)}
            page = render_page(Path(__file__).with_name("side_by_side.html"), title="Deblurred pictures", **values)
            output.write(PAGE_NAME, page.encode())
            summary.page = out / PAGE_NAME
    return summary


def _inputs(path: Path, options: DeblurOptions, trained_on: str | None) -> _Inputs:
    if not path.exists():
        raise LearningError(f"{path} does not exist")
    path = path.resolve()
    if path.is_file():
        return _Inputs(path.parent, [path], [path], printable(path.name))
    if not (files := list(filter(is_picture, find_files(path)))):
        raise LearningError(f"{path} holds no PNG, JPEG, TIFF, BMP or WebP picture")
    return _blurred_halves(path, options, trained_on) or _Inputs(path, files, files, "the pictures")


def _blurred_halves(path: Path, options: DeblurOptions, trained_on: str | None) -> _Inputs | None:
    """Those that evaluate will ask for. None if the folder is no set of pairs."""
    try:
        found = open_pairs(path, options.lists)
    except PairsError:
        if options.lists or options.split == "test":
            raise
        return None
    if not any(pair.blur and pair.blur.is_relative_to(path) for pair in found.pairs):
        return None
    wanted = options.subset or (trained_on if len(found.subsets) > 1 else None)
    subset = found.subset_named(wanted) if wanted else found.subsets[0]
    pairs, words = found.pairs + found.absent, "all blurred pictures"
    if (options.split or ("test" if found.has_known_split else "all")) == "test" and not found.is_one_split:
        if tests := pairs_of(with_splits(found).pairs, "test"):
            pairs, words = tests, "the test split"
        elif options.split:
            raise PairsError(f"{path} has no test pairs")
    # In a published tree, that number 1 is a reference pair is only a custom.
    pairs = [pair for pair in pairs if pair.subset == subset and (found.kind == "tree" or not pair.reference)]
    if not (files := [pair.blur for pair in pairs if pair.blur]):
        raise PairsError(f"{path} has no blurred picture in {subset}")
    alone = sorted({pair.blur for pair in found.absent if pair.blur}.intersection(files))
    return _Inputs(path, files, alone, f"{words} of {subset if len(found.subsets) > 1 else printable(path.name)}")


def _result_names(inputs: _Inputs) -> dict[Path, str]:
    """Each input's own, as a PNG. Where a.jpg lies beside a.png, it becomes a.jpg.png."""
    names = {path: path.relative_to(inputs.root) for path in inputs.files}
    stems = Counter(str(name.with_suffix("")).casefold() for name in names.values())
    return {
        path: name.with_suffix(".png").as_posix()
        if stems[str(name.with_suffix("")).casefold()] == 1 or name.suffix == ".png"
        else f"{name.as_posix()}.png"
        for path, name in names.items()
    }


def _png(image: np.ndarray, orientation: int) -> bytes:
    """The pixels stay as they were stored, to match their ground truth's, and the tag tells viewers to turn them."""
    if orientation == UPRIGHT:
        return encode_png(image)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    tags = np.frombuffer(exif.tobytes().removeprefix(b"Exif\0\0"), np.uint8)
    in_opencv_order = image[..., ::-1] if image.ndim == 3 else image
    return cv2.imencodeWithMetadata(".png", in_opencv_order, [cv2.IMAGE_METADATA_EXIF], [tags])[1].tobytes()


def _strip(name: str, blurred: np.ndarray, result: np.ndarray) -> dict[str, object]:
    linear = blurred.dtype == np.uint16 and blurred.mean() < _DARK * np.iinfo(np.uint16).max

    def visible(image: np.ndarray) -> np.ndarray:
        return for_display(image if linear else to_unit(image))

    overviews = [visible(no_longer_than(image, _OVERVIEW)) for image in (blurred, result)]
    # Found on the overview, so that a huge picture is never held as floats.
    scale, side = len(blurred) / len(overviews[0]), min(_DETAIL, *blurred.shape[:2])
    corner = busiest_square(overviews[0], max(round(side / scale), 1))[:2]
    top, left = (min(round(start * scale), n - side) for start, n in zip(corner, blurred.shape, strict=False))
    details = [visible(image[top : top + side, left : left + side]) for image in (blurred, result)]
    parts = {"": list(map(data_uri, overviews)), ", detail": list(map(data_uri, details))}
    return {"name": printable(name), "linear": linear, "parts": parts}
