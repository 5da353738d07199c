"""The dataset as the page sees it: the session's scenes in it, and one pair's facts, pictures and verdict."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ingest.aligned import AlignedSet
from ingest.dataset import SourceInfo
from ingest.files.images import read_image
from ingest.overrule import MAX_NOTE_LENGTH, overrule
from ingest.record import Record, Verdict
from postprocess.imaging.overlay import for_display
from realblur.console.listing import Listing, NotFoundError, Row, file_stamp
from realblur.console.views import PairViews, thumbnail
from rig.errors import RealBlurError
from rig.shot import scene_name
from rig.text import printable

LATEST_PAIRS = 30
_SHOWN = {"exposures", "checks", "blur_px", "smear_px", "error_px", "shake_path"}


class Library:
    def __init__(self, session: Path | None, dataset: Path) -> None:
        self._session, self.listing = session, Listing(dataset)
        # A file's stamp is part of the key, so what has changed is read again.
        self._decoded = lru_cache(6)(lambda path, stamp: for_display(read_image(path)))

    def pairs(self, since: int) -> dict[str, Any]:
        version, rows = self.listing.changes(since)
        sources = {
            source.id: {
                "name": printable(Path(source.path).name),
                "pairs": source.config.exposure.pairs_per_scene if source.is_session else None,
            }
            for source in self._sources()
        }
        ours = {name: int(scene.removeprefix("scene")) for scene, name in self._our_scenes().items()}
        return {"version": version, "rows": rows, "sources": sources, "session_scenes": ours}

    def state(self, scene: int) -> dict[str, Any]:
        """Ingest's queue and the latest pairs of the session's `scene`. Trouble here must not hide the rig's state."""
        try:
            dataset, name = self.listing.dataset, self._our_scenes().get(scene_name(scene))
            rows = [self.listing.row(name, number) for number in dataset.numbers(name)[-LATEST_PAIRS:]] if name else []
            return {"ingest": dataset.status().model_dump(), "latest": [row for row in rows if row["verdict"]]}
        except (RealBlurError, OSError) as error:
            return {"ingest": {"running": False, "queued": 0, "problems": [printable(str(error))]}, "latest": []}

    def details(self, scene: str, number: int) -> dict[str, Any]:
        record = self.listing.record(scene, number)
        details = record.model_dump(mode="json", include=_SHOWN)
        try:
            views = self._views(record)
            return details | {"levels": views.levels(), "trusted": views.trusted_share()}
        except (RealBlurError, OSError) as error:  # The measures are still worth seeing.
            return details | {"levels": None, "no_pictures": printable(str(error))}

    def views(self, scene: str, number: int) -> PairViews:
        return self._views(self.listing.record(scene, number))

    def thumbnail(self, scene: str, number: int) -> np.ndarray:
        _, blur = self._images(self.listing.record(scene, number))
        return for_display(thumbnail(read_image(blur)))

    def overrule(self, scene: str, number: int, verdict: Verdict | None, note: str | None, replaces: str) -> Row:
        """A note is replaced only by someone who has seen it: `replaces` is the one that the page showed."""
        record = self.listing.record(scene, number)
        stored = record.overrule.note if record.overrule else ""
        if note is None or stored not in (replaces, note):
            note = " / ".join(filter(None, [stored, note]))[:MAX_NOTE_LENGTH]
        overrule(self.listing.dataset, scene, number, verdict, note)
        return self.listing.row(scene, number)

    def _sources(self) -> list[SourceInfo]:
        dataset = self.listing.dataset
        return dataset.info().sources if dataset.exists() and not isinstance(dataset, AlignedSet) else []

    def _our_scenes(self) -> dict[str, str]:
        dataset = self.listing.dataset
        return dataset.scenes_of(self._session) if self._session and not isinstance(dataset, AlignedSet) else {}

    def _images(self, record: Record) -> list[Path]:
        images = self.listing.dataset.images(record)
        if not images or not all(path.is_file() for path in images):
            raise NotFoundError("This pair has no pictures.")
        return [self.listing.inside(path) for path in images]

    def _views(self, record: Record) -> PairViews:
        sharp, blur = (self._decoded(path, file_stamp(path)) for path in self._images(record))
        if sharp.shape != blur.shape:
            raise RealBlurError("This pair's two pictures differ in size.")
        mask = self.listing.dataset.mask(record)
        return PairViews(sharp, blur, self._decoded(self.listing.inside(mask), file_stamp(mask)) if mask else None)
