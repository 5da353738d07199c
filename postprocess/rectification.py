"""Cropping, undistortion and downsampling, which with the warp are one resampling of each picture."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from postprocess.imaging import grid
from postprocess.imaging.light import Light
from postprocess.imaging.resampling import UNMOVED, Camera, Canvas, Picture, draw, inside, locate
from postprocess.imaging.warp import Box, Warp, valid_box
from postprocess.job import Job

_SMALLEST_OVERLAP = 32


@dataclass(frozen=True)
class Drawn:
    """One camera's pictures on the canvas, by the name of their rendering."""

    images: dict[str, np.ndarray]
    valid: np.ndarray
    warp: Warp

    def lights(self, job: Job) -> dict[str, Light]:
        """At the size at which the shake is fitted."""
        shape = job.small_canvas.shape
        return {name: Light.of(image, job.is_linear(name), self.valid, shape) for name, image in self.images.items()}


@dataclass(frozen=True)
class Trimmed:
    """The output: both halves, cut to where both are valid. Later steps change only the ground truths."""

    truths: dict[str, np.ndarray]
    blurred: dict[str, np.ndarray]
    box: Box
    warp: Warp
    estimates: dict[str, Any] = field(default_factory=dict)

    def with_truths(self, truths: dict[str, np.ndarray], **estimates: Any) -> Trimmed:
        """`estimates` are what the step that changed them found, for the record."""
        return replace(self, truths=self.truths | truths, estimates=self.estimates | estimates)

    def to_json(self) -> dict[str, Any]:
        rows, columns = self.box
        trim = {"left": columns.start, "top": rows.start, "right": columns.stop, "bottom": rows.stop}
        return {"warp": self.warp.to_json(), "trim": trim} | self.estimates


def rectify(job: Job, names: Iterable[str] = ()) -> Drawn:
    """The blurred pictures: those that are named, or all."""
    return _draw({name: job.pictures[name][1] for name in names or job.pictures}, job.blur_camera, job.canvas, UNMOVED)


def draw_sharp(job: Job, warp: Warp, names: Iterable[str] = ()) -> Drawn:
    return _draw({name: job.pictures[name][0] for name in names or job.pictures}, job.sharp_camera, job.canvas, warp)


def draw_pair(job: Job, warp: Warp, drawn: tuple[Drawn, Drawn] | None = None) -> Trimmed:
    """`drawn` are the sharp and the blurred half through this warp, which are used if they have the output's size.

    A blurred picture from elsewhere is only cut, and keeps its number type.
    """
    if drawn and drawn[0].valid.shape == job.canvas.shape:
        sharp, blur = drawn
    else:
        sharp = draw_sharp(job, warp)
        blur = rectify(job) if job.from_rig else Drawn({}, sharp.valid, UNMOVED)
    box = common_box(sharp, blur)
    blurred = blur.images if job.from_rig else {name: picture.pixels for name, (_, picture) in job.pictures.items()}
    truths, blurred = ({name: image[box] for name, image in half.items()} for half in (sharp.images, blurred))
    return Trimmed(truths, blurred, box, warp)


def common_box(sharp: Drawn, blur: Drawn) -> Box:
    """Where both are valid. The whole canvas if they hardly overlap, so that a person has something to look at."""
    rows, columns = valid_box(sharp.valid & blur.valid)
    if min(rows.stop - rows.start, columns.stop - columns.start) < _SMALLEST_OVERLAP:
        return slice(0, blur.valid.shape[0]), slice(0, blur.valid.shape[1])
    return rows, columns


def _draw(pictures: dict[str, Picture], camera: Camera, canvas: Canvas, warp: Warp) -> Drawn:
    pictures = {name: picture.reduced_for(camera, canvas) for name, picture in pictures.items()}
    images = {name: np.empty((*canvas.shape, p.pixels.shape[2]), np.float32) for name, p in pictures.items()}
    valid = np.empty(canvas.shape, bool)
    for rows in grid.strips(canvas.shape):
        places = locate(camera, canvas, warp, rows)
        valid[rows] = inside(camera, places)
        for name, picture in pictures.items():
            images[name][rows] = draw(picture, camera, canvas, places)
    return Drawn(images, valid, warp)
