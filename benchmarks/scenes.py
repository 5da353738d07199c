"""The simulated scenes that alignment is scored on: good pairs and planted bad ones, rendered once and kept."""

import json
import pickle
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from benchmarks.shots import exposure_of, write_frame
from capture.simulator.studio import Studio
from capture.simulator.take import BodySettings, Take
from capture.simulator.truth import Truth
from ingest.pair import Frame
from rig.config import ROLES, RigConfig, Role
from rig.exposure import Exposure
from rig.shot import ROLE_FOLDERS
from rig.simulator_settings import Flaw, SimulatorSettings

_REALBLUR_SHAKES = NormalDist(np.log(15), 0.65)
"""The logarithm of a shake's extent in pixels: nine in ten lie between 5 and 44, much as in RealBlur."""
_GOOD_SMEAR_PX, _BAD_SMEAR_PX = 4, 5.5
"""The limit is 5. No pair is planted so close to it that either verdict would be fair."""
_TRUTH, _TRUE_LIGHT = "truth.pickle", "true_light.JPG"
_WORN = SimulatorSettings().flaws
_EFFECTS: tuple[Flaw, ...] = (
    "jpeg_engine", "reflections", "pulsing_lamps", "flare", "rolling_shutter", "soft_corners", "posts", "wind",
)  # fmt: skip


@dataclass(frozen=True)
class Conditions:
    """A rig, and the streets that it meets."""

    group: Literal["alone", "together", "moving", "rigs"]
    flaws: tuple[Flaw, ...]
    shakes_px: tuple[float, float] | None = None
    """Spread evenly over this range. None is sizes like RealBlur's."""


SETTINGS = {
    "none": Conditions("alone", ("lamps",)),
    **{effect: Conditions("alone", ("lamps", effect)) for effect in _EFFECTS},
    "all_but_wind": Conditions("together", (*_WORN, *_EFFECTS[:-1])),
    "all": Conditions("together", (*_WORN, *_EFFECTS)),
    "traffic": Conditions("moving", (*_WORN, "lamps", "jpeg_engine", "traffic")),
    "travel": Conditions("moving", ("lamps", "posts", "travel"), (2, 12)),
    "large_shakes": Conditions("rigs", ("lamps",), (70, 135)),
    "ideal_rig": Conditions("rigs", (), (4, 70)),
    "worn_rig": Conditions("rigs", _WORN, (4, 70)),
    "near_things": Conditions("rigs", ("near_things",), (4, 70)),
    "worn_near_things": Conditions("rigs", (*_WORN, "near_things"), (4, 70)),
    "worn_empty_sky": Conditions("rigs", (*_WORN, "empty_sky"), (4, 70)),
    "overhangs": Conditions("rigs", ("lamps", "overhangs")),
}
SLIGHT_FAULTS = {
    "slight jolt": ("jolt", 6, 9),
    "slight defocus": ("defocus", 2.7, 4.5),
    "small passer-by": ("passer_by", 0.018, 0.03),
    "slight aperture": ("aperture", 0.75, 1.2),
    "shaken reference": ("jolt", 6, 9),
    "defocused reference": ("defocus", 2.1, 3.5),
}
"""The mishap, and its range of sizes: past the default limit, and within twice that."""
_GROSS_FAULTS: dict[str, dict[str, Any]] = {
    "jolt": {"mishap": "jolt", "mishap_size": 16},
    "other shot": {},
    "passer-by": {"mishap": "passer_by", "mishap_size": 0.07},
    "fog": {"mishap": "fog"},
    "huge shake": {"shake_px": 300},
    "other scene": {},
    "floodlight": {"mishap": "floodlight"},
    "defocus": {"mishap": "defocus", "mishap_size": 7},
    "lens cap": {"mishap": "lens_cap"},
    "aperture": {"mishap": "aperture", "mishap_size": 1.7},
}


@dataclass(frozen=True)
class Order:
    """One scene to render."""

    setting: str
    index: int
    """Counts through all scenes. Photographs, kinds of file and faults go round by it."""
    raw: bool
    simulator: SimulatorSettings
    pairs: int
    folder: Path


@dataclass(frozen=True)
class Planted:
    """A rendered pair, and what only the simulator knows of it."""

    name: str
    is_reference: bool
    fault: str | None
    sharp: Frame
    blur: Frame
    truth: Truth | None = None
    true_light: Frame | None = None
    """The sharp frame as it would be with the blur camera's light."""


@dataclass(frozen=True)
class Scene:
    setting: str
    config: RigConfig
    pairs: list[Planted]
    """The good reference pair comes first."""


def orders(folder: Path, scenes: int, pairs: int, simulator: SimulatorSettings) -> list[Order]:
    """`scenes` for each setting, half of them JPEG only. A quarter are drawn even if there are photographs."""
    found = []
    for turn in range(scenes):
        for place, (name, setting) in enumerate(SETTINGS.items()):
            index = turn * len(SETTINGS) + place
            own = {"seed": simulator.seed + index, "flaws": setting.flaws, "photos": simulator.photos * bool(index % 4)}
            own_folder = folder / f"{name}.{turn + 1}"
            found.append(
                Order(name, index, bool((turn + place) % 2), simulator.model_copy(update=own), pairs, own_folder)
            )
    return found


def render(order: Order) -> None:
    studio, rng = Studio(RigConfig(simulator=order.simulator)), np.random.default_rng(order.simulator.seed)
    setting, place = SETTINGS[order.setting], order.index
    shares = (np.arange(order.pairs) + rng.uniform(0.03, 0.97, order.pairs)) / order.pairs
    takes = [Take(place, 1, 0.5)] + [_gentle(studio, place, n, _shake_px(setting, s)) for n, s in enumerate(shares, 1)]
    entries = [_good_pair(studio, take, order) for take in takes]
    if setting.group != "moving":
        for faults in (list(SLIGHT_FAULTS), list(_GROSS_FAULTS)):
            take = _gentle(studio, place, len(entries), float(np.exp(_REALBLUR_SHAKES.inv_cdf(rng.uniform(0.1, 0.9)))))
            entries.append(_bad_pair(studio, take, faults[order.index % len(faults)], order.folder, rng))
    listing = {"setting": order.setting, "simulator": order.simulator.model_dump(), "pairs": entries}
    (order.folder / "scene.json").write_text(json.dumps(listing, indent=1))


def is_rendered(folder: Path) -> bool:
    return (folder / "scene.json").exists()


def load(folder: Path) -> Scene:
    listing = json.loads((folder / "scene.json").read_text())
    studio, pairs = Studio(RigConfig(simulator=listing["simulator"])), []
    for entry in listing["pairs"]:
        own, take = folder / entry["name"], Take(0, entry["number"])
        sharp, blur = (_frame(own, role, exposure_of(studio, take, role)) for role in ROLES)
        lit = replace(sharp, jpeg=own / _TRUE_LIGHT, raw=None)
        pair = Planted(f"{folder.name}/{own.name}", take.number == 1, entry["fault"], sharp, blur)
        if (own / _TRUTH).exists():
            pair = replace(pair, truth=pickle.loads((own / _TRUTH).read_bytes()), true_light=lit)
        pairs.append(pair)
    return Scene(listing["setting"], studio.config, pairs)


def _frame(folder: Path, role: Role, exposure: Exposure) -> Frame:
    jpeg, raw = (next(folder.glob(f"*/{ROLE_FOLDERS[role]}/*.{suffix}"), None) for suffix in ("JPG", "ARW"))
    return Frame(jpeg, raw, exposure)


def _shake_px(setting: Conditions, share: float) -> float:
    if setting.shakes_px:
        return float(np.interp(share, (0, 1), setting.shakes_px))
    return float(np.exp(_REALBLUR_SHAKES.inv_cdf(share)))


def _gentle(studio: Studio, place: int, nth: int, shake_px: float) -> Take:
    """A brisk start smears the sharp frame by itself, and would make the pair a bad one."""
    takes = (Take(place, number, shake_px) for number in count(100 * nth))
    return next(take for take in takes if studio.truth(take).smear_px < _GOOD_SMEAR_PX)


def _good_pair(studio: Studio, take: Take, order: Order) -> dict[str, Any]:
    folder = order.folder / ("reference" if take.number == 1 else f"{take.number // 100}_{take.shake_px:.0f}px")
    for role in ROLES:
        write_frame(studio, take, role, folder, order.raw)
    if take.number != 1:
        settings = BodySettings(exposure_of(studio, take, "blur"), raw=False)
        (folder / _TRUE_LIGHT).write_bytes(studio.true_light(take, settings)["JPG"])
        (folder / _TRUTH).write_bytes(pickle.dumps(studio.truth(take)))
    return {"name": folder.name, "number": take.number, "fault": None}


def _bad_pair(studio: Studio, take: Take, fault: str, scene_folder: Path, rng: np.random.Generator) -> dict[str, Any]:
    if fault.endswith("reference"):
        take = replace(take, number=1, shake_px=0.5)
    changes = _GROSS_FAULTS.get(fault)
    if changes is None:
        mishap, least, most = SLIGHT_FAULTS[fault]
        changes = {"mishap": mishap, "mishap_size": rng.uniform(least, most)}
    take = replace(take, **changes)
    while take.mishap == "jolt" and studio.truth(take).smear_px < _BAD_SMEAR_PX:  # The shake may run against it.
        take = replace(take, mishap_size=(take.mishap_size or 0) + 0.5)
    others = {"other scene": replace(take, place=take.place + 1), "other shot": replace(take, number=take.number + 50)}
    folder = scene_folder / fault.replace(" ", "_")
    write_frame(studio, take, "sharp", folder, raw=False)
    write_frame(studio, others.get(fault, take), "blur", folder, raw=False)
    return {"name": folder.name, "number": take.number, "fault": fault, "size": take.mishap_size}
