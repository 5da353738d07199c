"""Re-blur alignment: find the shake that turns the sharp image into the blurred one.

A shaken picture is a sum of warped copies of the sharp one, one for each pose of the camera (Whyte, Sivic, Zisserman
and Ponce, "Non-uniform Deblurring for Shaken Images", IJCV 98, 2012). They weight a fixed grid of poses. Here a few
poses of equal weight move freely, and the sharp picture is known. In linear light, the model of the blurred image is

    model(p) = offset + 1/N sum_k (1 + vignette (|H_k p|^2 - |p|^2)) (gain sharp)(H_k p + field(H_k p))

where H_k is the homography of pose k, and `gain` and `field` are smooth. A rolling shutter moves some weight from the
first pose to the last, in proportion to the row. The fit minimises

    sum_p w(p)^2 (blur(p) - model(p))^2  +  the cost of bending the field and the gain (field.py)
                                         +  priors on the slides, vignette, tone curve and rolling (poses.py)

by Gauss-Newton steps, in turns on the poses and on the field, from coarse to fine. The weights w are found anew for
each step (comparison.py, votes.py), which makes the loss a robust one. Each point of the sharp image then belongs at
its mean position over the poses. Last, near_things.py can put offsets and gains that step in the field's place.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from postprocess.imaging import grid, tone
from postprocess.imaging.light import smooth
from postprocess.imaging.warp import transform, zoom
from postprocess.shake import Shake
from postprocess.shake.comparison import BlurModel, Comparison, Level, Sight
from postprocess.shake.field import improve_field
from postprocess.shake.first_guess import guess_shakes
from postprocess.shake.polish import Polished
from postprocess.shake.poses import USUAL_VIGNETTE, fill_gaps, improve_poses, reseat_poses
from postprocess.shake.votes import votes

_WIDEST_GAP, _FINEST_GAP = 2.0, 1.0
"""Between neighbouring poses, in sigmas of the smoothing. Wider ones show as separate copies of the picture. The
second is for large outputs, where each pose's equal share of the light would otherwise be too coarse a step."""
_LENGTHS = (35, 55)
"""Of a short path and a long one, in the fit's pixels."""
_MANY_POSES, _MOST_POSES = 40, 100
"""A step's time grows with their square, and a fit that has failed scatters them over a long path. So only one that has
found its way gets more than the first."""


class Update(Enum):
    POSES = auto()
    """Move the poses, together with the broad terms of the light."""
    RESEAT = auto()
    """Move the poses that explain nothing to where more of the exposure was spent."""
    FILL = auto()
    """Put the poses in order, which frees the rolling shutter, and add more where a long path has too few."""
    FIELD = auto()
    """Improve the field of offsets and gains."""
    TONE = auto()
    """Let the next steps correct the tone curve, unless the images are exactly linear."""


@dataclass(frozen=True)
class Stage:
    sigma: float
    """Both images are smoothed by this many pixels,"""
    stride: int
    """and compared at points this far apart."""
    steps: tuple[Update, ...]
    softness: tuple[float, ...] = ()
    """For each FIELD step: bends under this many pixels cost as their square. It starts high, so that the edge of a
    near thing can form before small bends are penalised."""
    gaps: tuple[float, float] = (_WIDEST_GAP, 1.4)
    """For a FILL step, at each of _LENGTHS. A long path's speed varies more, so it gets closer poses. On a short one,
    spare poses only mimic other faults."""
    most_poses: int = _MANY_POSES


_POSES, _RESEAT, _FILL, _FIELD, _TONE = Update
_SCHEDULE = (
    Stage(5.0, 5, (*[_POSES] * 6, _RESEAT, *[_POSES] * 3)),
    Stage(2.6, 4, (_FILL, _POSES, _POSES, _RESEAT, _TONE, *[_POSES] * 3)),
    Stage(2.6, 4, (_FILL, _TONE, _POSES, _FIELD, _POSES, _POSES, _RESEAT, _POSES, _POSES, _FIELD, _POSES), (0.1, 0.03)),
    Stage(1.4, 3, (_FILL, _TONE, *[_POSES] * 3, _FIELD, _POSES, _POSES, _FIELD, _POSES, _FIELD, _POSES), (0.01,) * 3),
)
_SHORT_SCHEDULE = (
    Stage(5.0, 6, (*[_POSES] * 4, _RESEAT, _POSES, _POSES)),
    Stage(
        2.6, 4, (_POSES, _POSES, _RESEAT, _TONE, *[_POSES] * 2, _FIELD, _POSES, _RESEAT, _POSES, _FIELD), (0.1, 0.03)
    ),
    Stage(1.4, 3, (_FILL, _TONE, _POSES, _POSES, _FIELD, _POSES, _POSES, _FIELD, _POSES), (0.01,) * 2),
)
_FEW_POSES = 12
"""So few, which is a shake of under about 25 output pixels, settle in the short schedule."""
_REFINEMENT = Stage(1.4, 3, (_FILL, _TONE, _POSES, _POSES, _RESEAT, _FILL, _POSES, _FIELD, *[_POSES] * 4), (0.01,))
_LONG_SCHEDULE = (
    *[Stage(2.6, 4, (_FILL, _TONE, _POSES, _POSES, _RESEAT, _POSES, _POSES), gaps=(1, 1), most_poses=_MOST_POSES)] * 3,
    replace(_REFINEMENT, most_poses=_MOST_POSES),
)
"""Follows for a path that has taken all its poses. They are slow to pass along it to where the hand lingered."""

_CELLS, _SMALLEST_CELL = 22, 17
"""The field has this many cells along the frame's longer side, unless they would be smaller than this, in pixels."""
_LONG_PATH = 75
_GOOD_FIT = 0.6
"""No other first guess is tried once a fit leaves less than this unexplained."""
_SCATTERED, _AS_GOOD = 6, 1.1
"""A steady glide is tried where the poses' path is this many pixels over twice its length. It may leave this many
times as much unexplained."""
_CLOSE = 20
"""Detail half counts as background where it has this many times the residuals' energy."""
_STIFF = 2.5
"""The field's costs are this many times higher where it must not follow things that move."""
_FINEST_STRIDE, _MOST_POINTS = 4, 60_000
"""Larger images are compared at points at least so far apart, and at about so many at most."""


@dataclass(frozen=True)
class Sought:
    """What the search for a relief found."""

    evidence: float
    misfit: np.ndarray
    """For the level's points: what even the relief and its gains leave, about as a log ratio."""
    polished: Polished | None
    """If the evidence was clear, and the images bear it out."""


@dataclass(frozen=True)
class Fit:
    model: BlurModel
    level: Level
    comparison: Comparison
    relief: Sought | None = None
    """Whether the model took it or not."""

    @property
    def polished(self) -> Polished | None:
        return self.relief.polished if self.relief else None

    @cached_property
    def unexplained(self) -> float:
        """The residuals, as a share of the blurred image's differences between neighbouring points."""
        evenness = self.comparison.evenness
        steps = np.nansum(np.abs(np.diff(self.level.observed)) * evenness[1:])
        return float(np.abs(self.comparison.residuals * evenness).sum() / steps) if steps else np.inf

    @property
    def background(self) -> float:
        """How much of the frame's detail fits well, by area. The border counts more, as it is seldom the subject."""
        cells, evenness = self.level.cells, self.comparison.evenness
        observed = np.nan_to_num(self.level.observed).reshape(cells)
        slopes = np.hypot(*np.gradient(observed)).ravel()
        misfit, detail = (smooth(x.reshape(cells), 2) for x in (self.comparison.squares, (slopes * evenness) ** 2))
        outwards = np.maximum.outer(*(np.abs(np.linspace(-1, 1, count)) for count in cells))
        return float((outwards * detail / (detail + _CLOSE * misfit + 1e-12)).mean())

    @property
    def can_be_refined(self) -> bool:
        """Whether the poses could still trace the path at twice the size."""
        return not self.untraced(2)

    def untraced(self, enlargement: int = 1) -> float:
        """How many pixels longer the path is than its poses can trace."""
        shake = self.model.shake
        longest = max(len(shake.poses), _MANY_POSES) * _WIDEST_GAP * _REFINEMENT.sigma
        return max(enlargement * shake.length(self.level.focal) - longest, 0)

    def sources(self, cells: grid.Shape) -> np.ndarray:
        """For the centres of equal cells of the blurred image, the points of the sharp one that belong there."""
        points = self._at_mean_position(cells)
        return points + grid.sample(grid.spread(self.model.field[:2], self.level.shape), points)

    def aligned(self, layers: np.ndarray) -> np.ndarray:
        """Maps of equal cells of the sharp image, moved to where those belong in the blurred one."""
        to_cells = zoom(*np.divide(layers.shape[1:], self.level.shape)[::-1])
        return grid.sample(layers, transform(to_cells, self._at_mean_position(layers.shape[1:])))

    def _at_mean_position(self, cells: grid.Shape) -> np.ndarray:
        return self.model.shake.at_mean_position(self.level.intrinsics, grid.centres(self.level.shape, cells))


def fit_shake(sight: Sight) -> Fit:
    """For images about 350 pixels square that are within a fifth of that of lining up."""
    fits: list[Fit] = []
    for guess in guess_shakes(sight.sharp.values, sight.blur.values, sight.intrinsics[0, 0], sight.moving):
        schedule = _SHORT_SCHEDULE if len(guess.poses) <= _FEW_POSES else _SCHEDULE
        # In coarse pictures a large moving thing would draw the second guess away too.
        fits.append(_run(schedule[2:] if fits and sight.moving else schedule, _first_model(guess, sight), sight))
        if fits[-1].unexplained < _GOOD_FIT and not sight.moving:
            break
    if not sight.moving:
        # By the usual residual: a wrong shake can lower the mean one, by smearing a reflection.
        best = min(fits, key=lambda fit: fit.comparison.noise)
        is_long = best.model.shake.length(best.level.focal) > _LONG_PATH and best.unexplained < _GOOD_FIT
        return _run(_LONG_SCHEDULE, best.model, sight) if is_long else best
    # Poses that first followed a moving thing are slow to leave it.
    return _steadied(_run((_REFINEMENT,), max(fits, key=lambda fit: fit.background).model, sight))


def _steadied(free: Fit) -> Fit:
    """A steady glide in the fit's place, if that explains as much as poses that wander.

    From a vehicle, each depth has its own blur. Free poses then scatter to mimic them all, and their mean is unstable.
    """
    sight, focal = free.level.sight, free.level.focal
    line = free.model.shake.straightened()
    if free.model.shake.length(focal) < 2 * line.length(focal) + _SCATTERED:
        return free
    steady = _run(_SHORT_SCHEDULE, _first_model(line, sight), sight)
    return steady if steady.unexplained < _AS_GOOD * free.unexplained else free


def refine(fit: Fit, sight: Sight) -> Fit:
    """The fit carried on in the same images at about twice the size."""
    down, across = np.divide(sight.blur.values.shape, fit.level.shape)
    scale, relief = np.reshape([across, down, 1], (3, 1, 1)), fit.model.relief
    model = replace(fit.model, field=fit.model.field * scale, relief=None if relief is None else relief * scale)
    stride = max(_FINEST_STRIDE, round(np.sqrt(sight.blur.values.size / _MOST_POINTS)))
    return _run((replace(_REFINEMENT, stride=stride, gaps=(_FINEST_GAP,) * 2),), model, sight)


def _first_model(guess: Shake, sight: Sight) -> BlurModel:
    shape = sight.blur.values.shape
    field = np.zeros((3, *grid.node_counts(shape, min(_CELLS, max(shape) // _SMALLEST_CELL))))
    sharp, blur = (max(float(np.nanmean(np.minimum(each.values, 0.5))), 1e-5) for each in (sight.sharp, sight.blur))
    field[2] = np.log(blur / sharp)
    return BlurModel(guess, field, 0.0, USUAL_VIGNETTE, np.zeros(len(tone.BEND_RANGES)))


def _run(schedule: tuple[Stage, ...], model: BlurModel, sight: Sight) -> Fit:
    for stage in schedule:
        level = Level(sight, stage.sigma, stage.stride, model)
        softness, say = iter(stage.softness), votes(level)
        for step in stage.steps:
            if step is Update.FILL:
                gap = float(np.interp(model.shake.length(level.focal), _LENGTHS, stage.gaps))
                model.shake = fill_gaps(model.shake, level.focal, gap * stage.sigma, stage.most_poses)
                # The ground under a travelling rig also blurs more in lower rows, and a rough path can mimic that too.
                level.may_roll = not sight.moving and stage.sigma <= _SCHEDULE[-1].sigma
                continue
            if step is Update.TONE:
                if not sight.exactly_linear:
                    level.prepare_tone(model)
                continue
            comparison = level.compare(model)
            if not comparison.weights.any():
                break
            comparison = replace(comparison, weights=comparison.weights * say)
            if step is Update.POSES:
                improve_poses(model, level, comparison)
            elif step is Update.RESEAT:
                model.shake = reseat_poses(model.shake, comparison, level.focal)
            else:
                stiffness = _STIFF if sight.moving else 1.0
                model.field = improve_field(model.field, level.shape, comparison, next(softness), stiffness)
                level.apply_field(model)
    return Fit(model, level, level.compare(model))
