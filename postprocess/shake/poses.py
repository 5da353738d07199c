"""Improving the poses, together with the broad terms of the light so that those are not mistaken for motion."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
from scipy.optimize import nnls

from postprocess.imaging import tone
from postprocess.shake import MOTIONS, OWN_MOTIONS, SLIDES, Shake, reblur
from postprocess.shake.comparison import BlurModel, Comparison, Level, shading_terms

USUAL_VIGNETTE = 0.6
"""Of a wide lens at full aperture."""
_VIGNETTE_SPREAD, _SLIDE_SPREAD = 0.3, 0.002
"""The priors' standard deviations: about the usual vignette and the poses' mean slide."""
_WITH_TURN = 0.25
"""The standard deviation of a slide that goes with the turn, as a share of it. A focal length that was guessed wrongly
looks like that, and so does a turn about the wrist."""
_VIGNETTE_RANGE = (0, 2)
"""Past these a vignette is absurd."""
_ROLLING_SPREAD, _TONE_SPREAD = 0.005, (0.5, 0.2, 0.15, 0.12)
"""Most shutters hardly roll, and a free curve would mimic flare and flicker, so these priors are narrow. They widen
with the value, once the images insist on one."""
_COARSE = 4
"""Smoothed by more than this, streaks show too little of their shape to tell the vignette or the tone curve."""
_DAMPING, _BLANK_DAMPING = 0.02, 100
"""Levenberg-Marquardt's share of the diagonal, and a floor under it that holds the poses still in a blank picture."""
_LARGEST_MOTION, _LARGEST_SHADING_STEP = 0.5, 0.3
"""In radians and in log gain. They only keep a fit that has failed finite."""
_IDLE, _BUSY = 0.35, 1.2
"""A pose's best weight, where all have 1: under the first it is moved, to beside one that is over the second."""
_PARTING = 0.5
"""In pixels. Two poses in one place would never part."""


@dataclass(frozen=True)
class _Unknowns:
    """Where each kind of unknown lies in a step."""

    own: slice
    """OWN_MOTIONS for each pose. For a steady shake, how much each of MOTIONS grows from its middle to its end."""
    shared: slice
    """The other MOTIONS, for all poses alike. For a steady shake, all of them."""
    shading: slice
    vignette: slice
    rolling: slice
    offset: slice
    tone: slice

    @classmethod
    def of(cls, shake: Shake, level: Level) -> _Unknowns:
        motions = (len(MOTIONS),) * 2 if shake.steady else (len(shake.poses) * OWN_MOTIONS, len(MOTIONS) - OWN_MOTIONS)
        sizes = (*motions, len(level.shading), 1, 1, 1, len(tone.BEND_RANGES))
        return cls(*(slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))))

    def of_each_pose(self, motion: int) -> slice:
        return slice(motion, self.own.stop, OWN_MOTIONS)


def improve_poses(model: BlurModel, level: Level, comparison: Comparison) -> None:
    """One Gauss-Newton step."""
    shake, count = model.shake, len(model.shake.poses)
    at, times = _Unknowns.of(shake, level), np.linspace(-1, 1, count, dtype=np.float32)[:, None]
    normal, gradient = _normal_equations(at, level, comparison, times if shake.steady else None)
    _add_priors(at, normal, gradient, model, level)
    lowest, highest = np.full(len(gradient), -np.inf), np.full(len(gradient), np.inf)
    lowest[at.vignette], highest[at.vignette] = np.subtract(_VIGNETTE_RANGE, model.vignette)
    lowest[at.tone], highest[at.tone] = tone.BEND_RANGES.T - model.tone
    step = _solve_within(normal, gradient, lowest, highest)

    own, shared = step[at.own], np.tile(step[at.shared], (count, 1))
    moves = times * own + shared if shake.steady else np.hstack([own.reshape(count, -1), shared])
    poses = np.clip(shake.poses + moves, -_LARGEST_MOTION, _LARGEST_MOTION)
    model.shake = replace(shake, poses=poses, rolling=shake.rolling + step[at.rolling].item())
    model.offset += step[at.offset].item()
    model.vignette += step[at.vignette].item()
    model.tone = model.tone + step[at.tone]
    shading = np.tensordot(step[at.shading], shading_terms(*level.node_rays), 1)
    log_gain = np.clip(shading, -_LARGEST_SHADING_STEP, _LARGEST_SHADING_STEP)
    model.field[2] += log_gain
    level.apply_gain(log_gain)


def _normal_equations(
    at: _Unknowns, level: Level, comparison: Comparison, steady_times: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    used, views = np.flatnonzero(comparison.weights), comparison.views
    rows = np.empty((at.tone.stop + 1, len(used)), np.float32)
    rows[at.shading] = level.shading.take(used, 1) * comparison.reblurred[used]
    rows[at.vignette] = comparison.by_vignette[used]
    rows[at.rolling] = comparison.by_rolling[used]
    rows[at.offset.start : at.tone.stop] = comparison.by_curve.take(used, 1)
    rows[-1] = comparison.residuals[used]
    rows[at.shared.stop :] *= comparison.weights[used]
    x, y, points = views.slopes_x, views.slopes_y, (level.flows, comparison.weights, used)
    if steady_times is None:
        reblur.pose_jacobian(x, y, *points, OWN_MOTIONS, rows)
    else:
        reblur.pose_jacobian(steady_times * x, steady_times * y, *points, 0, rows[at.own])
        reblur.pose_jacobian(x, y, *points, 0, rows[at.shared])
    products = (rows @ rows.T).astype(float)
    return products[:-1, :-1], products[:-1, -1]


def _add_priors(at: _Unknowns, normal: np.ndarray, gradient: np.ndarray, model: BlurModel, level: Level) -> None:
    poses, rolling, diagonal = model.shake.poses, model.shake.rolling, np.einsum("ii->i", normal)
    own = diagonal[at.own].reshape(1 if model.shake.steady else len(poses), -1)
    own += _DAMPING * own.mean(0)
    diagonal += 1e-5 * diagonal + 1e-3  # The products were summed in single precision.
    diagonal[: at.shared.stop] += _BLANK_DAMPING
    if not model.shake.steady:  # A hand hardly slides, but a vehicle does little else.
        turns = _WITH_TURN * (poses - poses.mean(0))[:, :2].T
        for slide, turn in zip(SLIDES, turns, strict=True):
            along_turn = np.outer(turn, turn) / (_SLIDE_SPREAD**2 + turn @ turn)
            each, costs = at.of_each_pose(slide), (np.eye(len(poses)) - 1 / len(poses) - along_turn) / _SLIDE_SPREAD**2
            normal[each, each] += costs
            gradient[each] -= costs @ poses[:, slide]
    for place, deviation, spread, held in (
        (at.vignette, model.vignette - USUAL_VIGNETTE, _VIGNETTE_SPREAD, level.sigma > _COARSE),
        (at.tone, model.tone, np.hypot(_TONE_SPREAD, model.tone), level.sigma > _COARSE),
        (at.rolling, rolling, np.hypot(_ROLLING_SPREAD, rolling), not level.may_roll),
    ):
        stiffness = (1e6 if held else 1) / spread**2
        diagonal[place] += stiffness
        gradient[place] -= stiffness * deviation


def _solve_within(normal: np.ndarray, gradient: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """An unknown that would overstep is held at its bound, and the rest adjust to that."""
    step, free = np.linalg.solve(normal, gradient), np.ones(len(gradient), bool)
    while (outside := (step < lowest) | (step > highest)).any():
        step, free = np.clip(step, lowest, highest), free & ~outside
        step[free] = np.linalg.solve(normal[free][:, free], (gradient - normal[:, ~free] @ step[~free])[free])
    return step


def reseat_poses(shake: Shake, comparison: Comparison, focal: float) -> Shake:
    """Moves poses that explain nothing to where more of the exposure was spent. No small step would take them there."""
    if shake.steady:
        return shake
    shares = _best_shares(comparison)
    poses, rng, strays = shake.poses.copy(), np.random.default_rng(0), shake.strays(focal)
    shares[strays] = -1
    for idle in np.argsort(shares):
        busy = shares.argmax()
        if not strays[idle] and (shares[idle] > _IDLE or shares[busy] < _BUSY):
            break
        poses[idle] = poses[busy]
        poses[idle, :2] += rng.normal(0, _PARTING, 2) / focal
        shares[[idle, busy]] = shares[busy] / 2
    return replace(shake, poses=poses)


def _best_shares(comparison: Comparison) -> np.ndarray:
    """The weights that would fit best if the poses were held still, by non-negative least squares."""
    used = np.flatnonzero(comparison.weights)
    values = (comparison.views.values.take(used, 1) * comparison.weights[used]).astype(float)
    target = values.mean(0) + (comparison.residuals * comparison.weights)[used]
    gram, count = values @ values.T, len(values)
    ridge = 1e-4 * np.trace(gram) / count + 1e-9
    root = np.linalg.cholesky(gram + ridge * np.eye(count))
    return count * nnls(root.T, np.linalg.solve(root, values @ target + ridge / count), maxiter=30 * count)[0]


def fill_gaps(shake: Shake, count: int) -> Shake:
    """In order, with so many poses along the path."""
    shake, known = shake.in_order, len(shake.poses)
    if count < 1.2 * known:  # Too few more to be worth unsettling the rest.
        return shake
    times = (np.arange(count) + 0.5) / count * known - 0.5
    return replace(shake, poses=np.column_stack([np.interp(times, np.arange(known), each) for each in shake.poses.T]))
