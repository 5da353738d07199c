"""The Mounts view: test pairs as the mounts hold the cameras, with no calibration applied."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from postprocess.measures.mounts import edge_blur, mount_offset
from realblur.console.live import Live
from realblur.console.mount_guide import FIRST_STEP, MountGuide
from realblur.console.views import PairViews
from rig.camera_models import NATIVE_ISOS
from rig.config import RigConfig, Role
from rig.errors import RealBlurError

_MOST_BLOWN, _MOST_BLACK = 0.25, 0.9
"""Shares of a picture beyond which its edges say nothing about focus."""
_ISO_FACTOR = 8
"""From a test pair that is blown out or black to the next: two such steps lead from night to daylight."""


class Mounts:
    def __init__(self, live: Live) -> None:
        self._live = live
        self.start_over()

    def start_over(self) -> None:
        self.views: PairViews | None = None
        self._guide: MountGuide | None = None
        self._iso: int | None = None
        self._shown: dict[str, Any] = FIRST_STEP

    def state(self) -> dict[str, Any]:
        return self._shown | {"testing": self._live.testing}

    def take_test_pair(self) -> None:
        """A pair that fails leaves no readings up, since they would pass for its own."""
        from capture.bench import Cue  # Browsing must work where the drivers cannot be imported.

        with self._live.testing_with() as controller:
            config, seen = controller.rig.config, {}
            guide = self._guide = self._guide or MountGuide(config)
            self.views = None
            try:
                frames = controller.take_test_pair(self._iso, Cue(subject=guide.target)).frames
                self.views = views = PairViews(*(_crop(frames[r].jpeg.path, r, config) for r in ("sharp", "blur")))
                seen = {"id": frames["sharp"].jpeg.path.stem, "at": time.strftime("%H:%M"), "levels": views.levels()}
                self._refuse_bad_exposure(seen["levels"], frames["sharp"].exposure.iso)
                _measure(views, config, guide)
                self._shown = seen | guide.described()
            except RealBlurError as error:
                steps = [str(error), f"Then take the {guide.target} test pair again."]
                self._shown = seen | {"headline": "No reading", "steps": steps, "readings": [], "failed": True}

    def _refuse_bad_exposure(self, levels: Any, iso: int) -> None:
        if max(half["blown"] for half in levels.values()) > _MOST_BLOWN:
            fault, wanted, remedy = "is blown out", iso / _ISO_FACTOR, "Aim at something darker."
        elif min(half["black"] for half in levels.values()) > _MOST_BLACK:
            fault, wanted, remedy = "is black", iso * _ISO_FACTOR, "Check the lens caps, or aim at something brighter."
        else:
            return
        self._iso = min(NATIVE_ISOS, key=lambda native: abs(native - wanted))
        remedy = remedy if self._iso == iso else f"The next is shot at ISO {self._iso}."
        raise RealBlurError(f"The test pair {fault}. {remedy}")


def _measure(views: PairViews, config: RigConfig, guide: MountGuide) -> None:
    lens = config.calibration.blur
    if not (offset := mount_offset(views.sharp, views.blur, (lens.cx, lens.cy))):
        raise RealBlurError("The pictures do not match. Check the lens caps, the focus and frame.mirrored.")
    guide.add(offset, {"sharp": edge_blur(views.sharp), "blur": edge_blur(views.blur)})


def _crop(jpeg: Path, role: Role, config: RigConfig) -> np.ndarray:
    """Un-mirrored, in the sensor's own pixels, where focus shows best."""
    from ingest.files.decode import decode_jpeg  # It brings in numba and LibRaw, which browsing does without.

    crop = config.frame.crop
    return decode_jpeg(jpeg, role, config, 1).cut_out((0, 0), (crop.width, crop.height))
