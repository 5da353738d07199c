"""Re-blur alignment: find the shake that turns the sharp image into the blurred one.

A shaken picture is a sum of warped copies of the sharp one, one for each pose of the camera (Whyte, Sivic, Zisserman
and Ponce, "Non-uniform Deblurring for Shaken Images", IJCV 98, 2012). They weight a fixed grid of poses. Here a few
poses of equal weight move freely, and the sharp picture is known. In linear light, the model of the blurred image is

    model(p) = offset + 1/N sum_k (1 + vignette (|H_k p|^2 - |p|^2)) (gain sharp)(H_k p + field(H_k p))

where H_k is the homography of pose k, and `gain` and `field` are smooth. A rolling shutter moves some weight from the
first pose to the last, in proportion to the row. The fit minimises

    sum_p w(p)^2 (blur(p) - model(p))^2  +  the cost of bending the field and the gain (field.py)
                                         +  priors on the slides, vignette, tone curve and rolling (poses.py)

by Gauss-Newton steps, in turns on the poses and on the field, from coarse to fine (schedules.py). The weights w are
found anew for each step (comparison.py, votes.py), which makes the loss a robust one. Each point of the sharp image
then belongs at its mean position over the poses. Last, near_things.py can put offsets and gains that step in the
field's place.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from postprocess.imaging import grid, tone
from postprocess.imaging.light import smooth
from postprocess.imaging.warp import transform, zoom
from postprocess.shake import Shake, schedules
from postprocess.shake.comparison import BlurModel, Comparison, Level, Sight
from postprocess.shake.field import improve_field
from postprocess.shake.first_guess import guess_shakes
from postprocess.shake.polish import Polished
from postprocess.shake.poses import USUAL_VIGNETTE, fill_gaps, improve_poses, reseat_poses
from postprocess.shake.schedules import Stage, Update
from postprocess.shake.votes import votes

_CELLS, _SMALLEST_CELL = 22, 17
"""The field has this many cells along the frame's longer side, unless they would be smaller than this, in pixels."""
_GOOD_FIT, _HOPELESS = 0.6, 1.5
"""No other first guess is tried once a fit leaves less than the first unexplained. Over the second it is given up."""
_FEW_APART = 0.25
"""A larger share of the poses is a part of the path."""
_SETTLED, _MOST_ROUNDS, _DRIFT_CELLS = 0.08, 3, (9, 9)
"""A fit is carried on until a round moves it by under so many pixels."""
_SCATTERED, _AS_GOOD = 6, 1.1
"""A steady glide is tried where the poses' path is this many pixels over twice its length. It may leave this many
times as much unexplained."""
_CLOSE = 20
"""Detail half counts as background where it has this many times the residuals' energy."""
_STIFF = 2.5
"""The field's costs are this many times higher where it must not follow things that move."""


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
    drift: float = 0.0
    """How far the last round still moved a fit that was slow to settle."""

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
        misfit, detail = (smooth(x.reshape(cells), 1.5) for x in (self.comparison.squares, (slopes * evenness) ** 2))
        outwards = np.maximum.outer(*(np.linspace(-1, 1, count) ** 2 for count in cells))
        return float((outwards * detail / (detail + _CLOSE * misfit + 1e-12)).mean())

    @property
    def can_be_refined(self) -> bool:
        """Whether the poses could still trace the path at twice the size."""
        return 2 * self.model.shake.length(self.level.focal) < schedules.LONGEST_ENLARGED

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
        schedule = schedules.SHORT if len(guess.poses) <= schedules.FEW_POSES else schedules.USUAL
        # In coarse pictures a large moving thing would draw the second guess away too.
        fits.append(_run(schedule[2:] if fits and sight.moving else schedule, _first_model(guess, sight), sight))
        if fits[-1].unexplained < _GOOD_FIT and not sight.moving:
            break
    if not sight.moving:
        # By the usual residual: a wrong shake can lower the mean one, by smearing a reflection.
        return _settled(min(fits, key=lambda fit: fit.comparison.noise))
    # Poses that first followed a moving thing are slow to leave it.
    return _steadied(_run((schedules.REFINEMENT,), max(fits, key=lambda fit: fit.background).model, sight))


def _settled(fit: Fit) -> Fit:
    """Carried on if its path is long, and tried without any poses that lie a little apart, until it stops moving.

    Those poses may be a jerk of the hand. But where the picture shows little, they may as well be astray.
    """
    if fit.unexplained > _HOPELESS:
        return fit
    sight, focal = fit.level.sight, fit.level.focal
    is_long = fit.model.shake.length(focal) > schedules.LONG_PATH
    for _ in range(_MOST_ROUNDS):
        last, poses, apart = fit, fit.model.shake.poses, fit.model.shake.strays(focal, leeway=0.5)
        if is_long:
            fit = _run(schedules.LONG, last.model, sight)
        if 0 < apart.mean() < _FEW_APART:
            without = _run(schedules.LONG, replace(last.model, shake=Shake(poses[~apart])), sight)
            fit = min(fit, without, key=lambda each: each.unexplained)
        if fit is last:
            break
        fit = replace(fit, drift=float(np.hypot(*fit.sources(_DRIFT_CELLS) - last.sources(_DRIFT_CELLS)).mean()))
        if fit.drift < _SETTLED:
            break
    return fit


def _steadied(free: Fit) -> Fit:
    """A steady glide in the fit's place, if that explains as much as poses that wander.

    From a vehicle, each depth has its own blur. Free poses then scatter to mimic them all, and their mean is unstable.
    """
    sight, focal = free.level.sight, free.level.focal
    line = free.model.shake.straightened()
    if free.model.shake.length(focal) < 2 * line.length(focal) + _SCATTERED:
        return free
    steady = _run(schedules.SHORT, _first_model(line, sight), sight)
    return steady if steady.unexplained < _AS_GOOD * free.unexplained else free


def refine(fit: Fit, sight: Sight) -> Fit:
    """The fit carried on in the same images at another size."""
    down, across = np.divide(sight.blur.values.shape, fit.level.shape)
    scale, relief = np.reshape([across, down, 1], (3, 1, 1)), fit.model.relief
    model = replace(fit.model, field=fit.model.field * scale, relief=None if relief is None else relief * scale)
    return _run(schedules.for_enlarged(sight.blur.values.size), model, sight)


def _first_model(guess: Shake, sight: Sight) -> BlurModel:
    shape = sight.blur.values.shape
    field = np.zeros((3, *grid.node_counts(shape, min(_CELLS, max(shape) // _SMALLEST_CELL))))
    sharp, blur = (max(float(np.nanmean(np.minimum(each.values, 0.5))), 1e-5) for each in (sight.sharp, sight.blur))
    field[2] = np.log(blur / sharp)
    return BlurModel(guess, field, 0.0, USUAL_VIGNETTE, tone.UNBENT)


def _run(schedule: tuple[Stage, ...], model: BlurModel, sight: Sight) -> Fit:
    model = replace(model, field=model.field.copy())
    for stage in schedule:
        level = Level(sight, stage.sigma, stage.stride, model)
        softness, say = iter(stage.softness), votes(level)
        for step in stage.steps:
            if step is Update.FILL:
                model.shake = fill_gaps(model.shake, stage.poses_for(model.shake.length(level.focal)))
                # The ground under a travelling rig also blurs more in lower rows, and a rough path can mimic that too.
                level.may_roll = not sight.moving and stage.sigma <= schedules.REFINEMENT.sigma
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
