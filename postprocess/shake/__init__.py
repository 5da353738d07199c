"""A camera shake as a cloud of poses that share the exposure equally."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

from postprocess.imaging.warp import transform

# Small motions of the picture, in rays (x, y, 1). The first five belong to each pose, the rest to all alike.
MOTIONS = np.array(
    [
        [[0, 0, 1], [0, 0, 0], [-1, 0, 0]],  # turn sideways
        [[0, 0, 0], [0, 0, 1], [0, -1, 0]],  # turn up or down
        [[0, -1, 0], [1, 0, 0], [0, 0, 0]],  # roll
        [[0, 0, 0], [0, 0, 0], [1, 0, 0]],  # slide in place of a sideways turn: the same shift without perspective
        [[0, 0, 0], [0, 0, 0], [0, 1, 0]],  # the same, up or down
        [[1, 0, 0], [0, 1, 0], [0, 0, 0]],  # zoom
        [[1, 0, 0], [0, -1, 0], [0, 0, 0]],  # stretch
        [[0, 1, 0], [1, 0, 0], [0, 0, 0]],  # shear
    ],
    float,
)
OWN_MOTIONS = 5
SLIDES = (3, 4)
_ROLL_LEVER = 0.4
"""A roll moves a typical pixel this share as far as a turn of the same angle does."""
_LONGEST_JUMP, _SHORT_JUMP = 6, 8
"""Between neighbouring poses: in typical steps, and in the fit's pixels. A jerk of the hand can be over half these."""


@dataclass(frozen=True)
class Shake:
    poses: np.ndarray
    """(count, 8): the amount of each of MOTIONS that takes the blurred image's rays to the sharp one's."""
    rolling: float = 0.0
    """A rolling shutter exposes each row a little later than the last. So for each focal length down the frame, this
    share of the exposure passes from the first pose to the last. It needs the poses to be `in_order`."""
    steady: bool = False
    """Whether the poses are held evenly spaced on a line, as a vehicle's are. All of MOTIONS may then grow along it."""

    def homographies(self, intrinsics: np.ndarray) -> np.ndarray:
        """For each pose, from the blurred image's pixels to the sharp one's."""
        generator = np.tensordot(self.poses, MOTIONS, 1)
        exponential = np.eye(3)
        for order in (5, 4, 3, 2, 1):
            exponential = np.eye(3) + generator @ exponential / order
        return intrinsics @ exponential @ np.linalg.inv(intrinsics)

    def about_mean(self, intrinsics: np.ndarray) -> np.ndarray:
        """For each pose, from the blurred image's pixels to those of the sharp one once it is aligned."""
        to_sharp = self.homographies(intrinsics)
        return np.linalg.inv(to_sharp).mean(0) @ to_sharp

    def at_mean_position(self, intrinsics: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The points of the sharp image whose mean position during the exposure was `points`."""
        sources = transform(np.linalg.inv(np.linalg.inv(self.homographies(intrinsics)).mean(0)), points)
        for _ in range(2):
            sources = sources + points - self.mean_position(intrinsics, sources)
        return sources

    def mean_position(self, intrinsics: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """Where these points of the sharp image were in the blurred one, on average."""
        positions = [transform(h, sources) for h in np.linalg.inv(self.homographies(intrinsics))]
        mean = np.mean(positions, 0)
        return mean + self.rolling * (mean[1] - intrinsics[1, 2]) / intrinsics[1, 1] * (positions[-1] - positions[0])

    def strays(self, focal: float, leeway: float = 1) -> np.ndarray:
        """Which poses lie far from the main group. A hand does not jump, so they are echoes of a pattern."""
        tree = linkage(self._points(focal), "single")
        groups = fcluster(tree, leeway * max(_LONGEST_JUMP * np.median(tree[:, 2]), _SHORT_JUMP), "distance")
        return np.bincount(groups)[groups] < len(groups) / 4

    @cached_property
    def in_order(self) -> Shake:
        """Along the shortest route through the poses, from the end nearer the sharp frame."""
        points = self._points(1)
        route = _shortest_route(cdist(points, points))
        first, last = np.linalg.norm(points[route[[0, -1]]], axis=1)
        return replace(self, poses=self.poses[route if first <= last else route[::-1]])

    def straightened(self) -> Shake:
        """A steady shake with the same middle, and the same spread along its longest way."""
        variances, axes = np.linalg.eigh(np.cov(self.poses[:, :2].T, bias=True))
        poses = np.tile(self.poses.mean(0), (len(self.poses), 1))
        poses[:, :2] += np.outer(np.linspace(-1, 1, len(poses)), np.sqrt(3 * variances[-1]) * axes[:, -1])
        return Shake(poses, steady=True)

    def spread(self, focal: float) -> float:
        """The root mean square distance of the frame's centre from its mean position, in pixels."""
        return focal * float(np.sqrt(self.poses[:, :2].var(0).sum()))

    def length(self, focal: float) -> float:
        """Of the path, in pixels."""
        return float(np.linalg.norm(np.diff(self.path(focal), axis=0), axis=1).sum())

    def path(self, focal: float) -> np.ndarray:
        """(count, 3): x, y and roll in pixels, in order."""
        return self.in_order._points(focal)

    def _points(self, focal: float) -> np.ndarray:
        return -self.poses[:, :3] * focal * (1, 1, _ROLL_LEVER)


def flows(rays: np.ndarray) -> np.ndarray:
    """How far each motion moves each ray: (motions, 2, rays)."""
    moved = np.tensordot(MOTIONS.astype(np.float32), np.vstack([rays, np.ones_like(rays[:1])]), 1)
    return moved[:, :2] - moved[:, 2:] * rays


def with_ends(path: np.ndarray) -> np.ndarray:
    """Each pose is the middle of its share of the time, so the real path runs half a step further at both ends."""
    return np.vstack([path[0] + (path[0] - path[2]) / 4, path, path[-1] + (path[-1] - path[-3]) / 4])


def extent(path: np.ndarray) -> float:
    return float(cdist(path[:, :2], path[:, :2]).max())


def distance_from_origin(path: np.ndarray) -> float:
    """How near the path comes to the pose at which the sharp frame was taken."""
    starts, steps = path[:-1], np.diff(path, axis=0)
    along = np.clip(-(starts * steps).sum(1) / ((steps**2).sum(1) + 1e-12), 0, 1)
    return float(np.linalg.norm(starts + along[:, None] * steps, axis=1).min())


def _shortest_route(distances: np.ndarray) -> np.ndarray:
    """Reverses stretches until none shortens the route. An extra stop, no distance from any other, opens the loop."""
    distances = np.pad(distances, (0, 1))
    route = np.roll(np.arange(len(distances)), 1)
    while True:
        following = np.roll(route, -1)
        legs = distances[route, following]
        saved = legs[:, None] + legs - distances[np.ix_(route, route)] - distances[np.ix_(following, following)]
        first, last = np.unravel_index(np.triu(saved, 2).argmax(), saved.shape)
        if last - first < 2 or saved[first, last] < 1e-9:
            return route[1:]
        route[first + 1 : last + 1] = route[first + 1 : last + 1][::-1].copy()


def without_scatter(path: np.ndarray, scatter: float) -> np.ndarray:
    """Noise spreads the fitted poses by about `scatter` in every direction, which would pass for a small shake."""
    middle = path[:, :2].mean(0)
    variances, axes = np.linalg.eigh(np.cov(path[:, :2].T, bias=True))
    kept = np.sqrt(np.maximum(1 - scatter**2 / np.maximum(variances, 1e-12), 0))
    return np.column_stack([middle + (path[:, :2] - middle) @ axes * kept @ axes.T, path[:, 2]])
