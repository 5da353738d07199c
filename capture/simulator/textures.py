"""What there is to see, as linear sRGB light. 1.0 just clips the sensor at the plan's usual exposure."""

from pathlib import Path

import cv2
import numpy as np

from rig.errors import RealBlurError

_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp")
_MEAN_LIGHT = 0.05
_GLOW_RADII = 12
_SKY = (0.006, 0.008, 0.016)
_WORDS = ("CAFE", "HOTEL", "OPEN 24H", "NOODLES", "BOOKS", "PHARMACY", "EXIT 7", "MARKET", "BAR", "PARKING")


def night_street(width: int, height: int, rng: np.random.Generator) -> np.ndarray:
    """House fronts with windows and signs, above a pavement, lit unevenly."""
    paint = np.full((height, width, 3), 60, np.uint8)
    unit, kerb = width / 100, int(height * rng.uniform(0.66, 0.76))
    left = 0
    while left < width:
        right = left + int(unit * rng.uniform(12, 26))
        _house(paint, left, right, kerb, unit, rng)
        left = right
    for y in np.geomspace(kerb, height, 16):
        _line(paint, (0, y), (width, y + unit), _colour(rng, 25, 50), unit * 0.12)
    for x in np.linspace(-width, 2 * width, 50):
        _line(paint, (width / 2 + (x - width / 2) / 2.5, kerb), (x, height), _colour(rng, 25, 110), unit * 0.15)
    for _ in range(160):  # branches, wires and litter
        start = rng.uniform(0, 1, 2) * (width, height)
        end = start + rng.normal(0, 2.5 * unit, 2)
        _line(paint, tuple(start), tuple(end), _colour(rng, 10, 170), unit * rng.uniform(0.08, 0.45))
    grain = sum(mottle(width, height, cells, rng) * 0.07 for cells in (25, 70, 180, 420))
    light = _linear(paint) * np.exp(grain + 0.45 * mottle(width, height, 5, rng))[..., None]
    return _with_lamps(light * np.float32(_MEAN_LIGHT / light.mean()), rng)


def photograph(folder: Path, index: int, width: int, height: int, rng: np.random.Generator) -> np.ndarray:
    """A random part of one of the folder's photographs, dimmed to night."""
    photos = sorted(p for p in folder.glob("[!.]*") if p.suffix.lower() in _PHOTO_SUFFIXES)
    if not photos:
        raise RealBlurError(f"simulator.photos: there are no photographs in {folder}")
    path = photos[index % len(photos)]
    photo = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB) if path.stat().st_size else None
    if photo is None:
        raise RealBlurError(f"simulator.photos: {path} is not a readable picture")
    scale = min(photo.shape[0] / height, photo.shape[1] / width)
    rows, columns = max(int(height * scale), 1), max(int(width * scale), 1)
    top, left = rng.integers(photo.shape[0] - rows + 1), rng.integers(photo.shape[1] - columns + 1)
    part = photo[top : top + rows, left : left + columns]
    light = _linear(cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA if scale > 1 else cv2.INTER_CUBIC))
    # What clipped in the photograph was brighter than it shows.
    blown = np.clip(light.min(2, keepdims=True) * 8 - 7, 0, 1)
    return _with_lamps(light * np.float32(min(_MEAN_LIGHT / (light.mean() + 1e-6), 0.8)) * (1 + 5 * blown), rng)


def with_empty_sky(light: np.ndarray, share: float) -> np.ndarray:
    rows = int(len(light) * share)
    light[:rows] = np.linspace(0.6, 1.4, rows)[:, None, None] * _SKY
    return light


def lamp(radius: float, rng: np.random.Generator) -> np.ndarray:
    """Many times brighter than the sensor can hold, in the middle of its glow."""
    reach = int(_GLOW_RADII * radius)
    distance = np.hypot(*np.ogrid[-reach:reach, -reach:reach]) / radius
    glow = rng.uniform(8, 60) * np.exp(-(distance**4)) + 0.5 * np.exp(-distance / 1.6)
    return glow[..., None] * (1, *rng.uniform(0.5, 1, 2))


def sign(width: int, height: int, rng: np.random.Generator) -> np.ndarray:
    """Lit letters on a board. About half of the signs clip."""
    paint, word = np.full((100, 400, 3), rng.uniform(20, 110, 3), np.uint8), str(rng.choice(_WORDS))
    cv2.putText(paint, word, (15, 75), cv2.FONT_HERSHEY_SIMPLEX, 2.2, tuple(rng.uniform(150, 255, 3)), 7, cv2.LINE_AA)
    return cv2.resize(_linear(paint), (width, height), interpolation=cv2.INTER_AREA) * 2 ** rng.uniform(-1.5, 2)


def car(width: int, height: int, rng: np.random.Generator) -> np.ndarray:
    """A pale tailgate with a window, a number plate and two tail lights that clip."""
    light = np.full((100, 160, 3), rng.uniform(0.1, 0.3), np.float32)
    light[8:42, 18:142], light[86:] = 0.01, 0.02
    light[66:80, 55:105] = 0.3 * sign(50, 14, rng)
    light[50:62, 6:28] = light[50:62, 132:154] = (6, 0.1, 0.05)
    return cv2.resize(light, (width, height), interpolation=cv2.INTER_LINEAR)


def chessboard(square: int) -> np.ndarray:
    """10 x 7 squares on white card, in a grey surround. The first square starts two squares in."""
    cells = np.pad(np.where(np.indices((7, 10)).sum(0) % 2, 0.3, 0.012), 1, constant_values=0.3)
    grey = np.kron(np.pad(cells, 1, constant_values=0.07), np.ones((square, square))).astype(np.float32)
    return cv2.merge([cv2.GaussianBlur(grey, (0, 0), 1.3)] * 3)


def _house(paint: np.ndarray, left: int, right: int, ground: int, unit: float, rng: np.random.Generator) -> None:
    paint[:ground, left:right] = _colour(rng, 60, 130)
    wide, tall = rng.uniform(1.2, 2.6) * unit, rng.uniform(1.8, 3.4) * unit
    for y in np.arange(rng.uniform(0, 3) * unit, ground - 3 * unit, tall * rng.uniform(1.6, 2.3)):
        _line(paint, (left, y - unit / 2), (right, y - unit / 2), _colour(rng, 35, 70), unit * 0.15)
        for x in np.arange(left + unit, right - wide, wide * 1.8):
            lit = rng.random() < 0.3
            paint[int(y) : int(y + tall), int(x) : int(x + wide)] = _colour(rng, *((170, 250) if lit else (15, 50)))
            _line(paint, (x + wide / 2, y), (x + wide / 2, y + tall), _colour(rng, 60, 110), unit * 0.1)
    for _ in range(3):
        x, y, word = int(left + rng.uniform(0, 4) * unit), int(rng.uniform(0.2, 1) * ground), str(rng.choice(_WORDS))
        font = (cv2.FONT_HERSHEY_SIMPLEX, unit * rng.uniform(0.04, 0.09))
        (text_width, text_height), _ = cv2.getTextSize(word, *font, 2)
        board = ((x - int(unit / 2), y + int(unit / 2)), (x + text_width + int(unit / 2), y - text_height))
        cv2.rectangle(paint, *board, tuple(rng.uniform(10, 120, 3)), -1)
        cv2.putText(paint, word, (x, y), *font, tuple(rng.uniform(170, 255, 3)), 2, cv2.LINE_AA)


def _with_lamps(light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = light.shape[:2]
    for _ in range(rng.integers(6, 16)):
        radius = max(width * rng.uniform(0.001, 0.004), 0.8)
        reach = int(_GLOW_RADII * radius)
        x, y = rng.integers(reach, width - reach), rng.integers(reach, int(height * 0.75))
        light[y - reach : y + reach, x - reach : x + reach] += lamp(radius, rng)
    return light


def _line(paint: np.ndarray, start: tuple, end: tuple, colour: tuple, thickness: float) -> None:
    ends = [(int(x), int(y)) for x, y in (start, end)]
    cv2.line(paint, ends[0], ends[1], colour, max(round(thickness), 1), cv2.LINE_AA)


def _colour(rng: np.random.Generator, darkest: float, brightest: float) -> tuple:
    return tuple(rng.uniform(darkest, brightest) * rng.uniform((0.9, 0.8, 0.6), 1))


def mottle(width: int, height: int, cells: int, rng: np.random.Generator) -> np.ndarray:
    return cv2.resize(rng.standard_normal((cells, cells), np.float32), (width, height), interpolation=cv2.INTER_CUBIC)


def _linear(srgb: np.ndarray) -> np.ndarray:
    return cv2.LUT(srgb, (np.linspace(0, 1, 256) ** 2.2).astype(np.float32))
