"""Pictures with known answers, made without the simulator."""

import cv2
import numpy as np

SHAPE = (300, 340)
INTRINSICS = np.array([[360, 0, 169.5], [0, 360, 149.5], [0, 0, 1]])
HOOK = np.array([(t * 12 - 1, 9 * t**3 - 1) for t in np.linspace(0, 1, 40) ** 2])
"""A shake that lingers at its start, so that its peak, its middle and its mean all differ."""


def leaves(seed=0, shape=SHAPE):
    """Overlapping discs of all sizes, which have the statistics of a photograph. Linear RGB."""
    rng = np.random.default_rng(seed)
    image = np.full((2 * shape[0], 2 * shape[1], 3), 0.1, np.float32)
    for radius in np.sort(3 / np.sqrt(rng.uniform(0.002, 1, shape[0] * shape[1] // 25)))[::-1]:
        centre = (int(rng.integers(image.shape[1])), int(rng.integers(image.shape[0])))
        cv2.circle(image, centre, int(radius * 1.6), tuple(rng.uniform(0.03, 0.4) * rng.uniform(0.7, 1, 3)), -1)
    return cv2.resize(cv2.GaussianBlur(image, (0, 0), 0.8), shape[::-1], interpolation=cv2.INTER_AREA)


def shift(x, y):
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def move(image, homography):
    """What was at p goes to homography(p)."""
    return cv2.warpPerspective(
        image, homography, image.shape[1::-1], flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT
    )


def shaken(image, path=HOOK):
    return np.mean([move(image, shift(*point)) for point in path], 0)


def noisy(image, sigma, seed=1):
    return image + np.random.default_rng(seed).normal(0, sigma, image.shape).astype(np.float32)


def encoded(light, gamma=2.2):
    return np.rint(255 * np.clip(light, 0, 1) ** (1 / gamma)).astype(np.uint8)


def apply(homography, points):
    """Points are (2, ...)."""
    return cv2.perspectiveTransform(points.reshape(2, -1).T[None].astype(float), homography)[0].T.reshape(points.shape)
