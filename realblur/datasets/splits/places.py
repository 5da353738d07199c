"""Which scenes show one place, found from their ground-truth pictures.

Every picture is looked at once. One that is aimed like the picture before it shares that one's view, so a scene has few
views. Each new view is compared with its likeliest partners, and those of one place are linked. All of it is cached.
"""

import hashlib
import io
import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

from ingest.files.images import read_image
from ingest.pair import UnusableFileError
from postprocess.measures.place import Landmarks, landmarks_of, likeliest_partners, same_aim, same_place, sketch_of
from realblur.datasets.pairs import ImagePair
from realblur.support.threads import counted, in_threads
from rig.text import Say

MAX_CACHE_BYTES = 2_000_000_000
_CACHE_NAME = "places-1.sqlite"
"""The number changes with the method."""
_RUN = 25
"""Pictures that one thread looks at in turn, and that are cached together."""
_MOST_MISSES, _MOST_LINKS = 4, 8
_QUIET_PICTURES = 200
_WAIT_S = 60
_TABLES = """
CREATE TABLE IF NOT EXISTS pictures (stamp BLOB PRIMARY KEY, view BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS views (view BLOB PRIMARY KEY, landmarks BLOB);
CREATE TABLE IF NOT EXISTS links (one BLOB, other BLOB, PRIMARY KEY (one, other)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS compared (sets BLOB, view BLOB, PRIMARY KEY (sets, view)) WITHOUT ROWID;
"""


class _Seen(NamedTuple):
    path: Path
    view: bytes
    landmarks: Landmarks | None = None
    """Of a picture that starts a view."""


@dataclass(frozen=True)
class Places[SceneKey: Hashable]:
    views: Mapping[SceneKey, Collection[bytes]]
    links: Collection[tuple[bytes, bytes]] = ()

    def among(self, scenes: Iterable[SceneKey]) -> list[list[SceneKey]]:
        """The scenes by place. Two are at one place if they overlap, or if a chain of these scenes joins them."""
        scenes = list(scenes)
        neighbours: dict[Hashable, list[Hashable]] = defaultdict(list)
        edges: list[tuple[Hashable, Hashable]] = [
            (scene, view) for scene in scenes for view in self.views.get(scene, ())
        ]
        seen_views = {view for _, view in edges}
        for one, other in edges + [link for link in self.links if seen_views.issuperset(link)]:
            neighbours[one].append(other)
            neighbours[other].append(one)
        first: dict[Hashable, SceneKey] = {}
        places: dict[SceneKey, list[SceneKey]] = defaultdict(list)
        for scene in scenes:
            waiting: list[Hashable] = [scene]
            while waiting:
                if (node := waiting.pop()) not in first:
                    first[node] = scene
                    waiting += neighbours[node]
            places[first[scene]].append(scene)
        return list(places.values())

    def shared_with(self, anchors: Collection[SceneKey], scenes: Collection[SceneKey]) -> set[SceneKey]:
        """Those of `scenes` that are at the place of an anchor."""
        held = set(anchors)
        places = self.among([*anchors, *scenes]) if anchors and scenes else []
        return {scene for place in places if held.intersection(place) for scene in place} - held


def find_places[SceneKey: Hashable](
    scenes: Mapping[SceneKey, Sequence[ImagePair]], roots: Sequence[Path], say: Say
) -> Places[SceneKey]:
    """`roots` are the sets that the scenes come from."""
    if len(scenes) < 2:
        return Places({})
    pictures = {scene: _one_for_each_shot(pairs) for scene, pairs in scenes.items()}
    sets = _digest(ascii([root.resolve() for root in roots]).encode())
    path = user_cache_path("realblur") / _CACHE_NAME
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.stat().st_size > MAX_CACHE_BYTES:
            path.unlink()
        return _search(path, pictures, sets, say)
    except (sqlite3.DatabaseError, OSError) as error:
        if not isinstance(error, sqlite3.OperationalError | OSError):  # Damaged, and not just full, busy or read-only.
            path.unlink(missing_ok=True)
        return _search(":memory:", pictures, sets, say)


def _one_for_each_shot(pairs: Sequence[ImagePair]) -> list[Path]:
    """RealBlur-J's, where a shot has both."""
    last_first = sorted(pairs, key=lambda pair: pair.subset, reverse=True)
    return [path for _, path in sorted({pair.number: pair.gt for pair in last_first}.items())]


def _search[SceneKey: Hashable](
    cache_path: Path | str, pictures: dict[SceneKey, list[Path]], sets: bytes, say: Say
) -> Places[SceneKey]:
    with closing(sqlite3.connect(cache_path, timeout=_WAIT_S)) as cache:
        cache.execute("PRAGMA synchronous = NORMAL")
        cache.executescript(_TABLES)
        view_of = _views(cache, [path for paths in pictures.values() for path in paths], say)
        links = _links(cache, sorted(set(view_of.values())), sets)
    return Places({scene: {view_of[p] for p in paths if p in view_of} for scene, paths in pictures.items()}, links)


def _views(cache: sqlite3.Connection, paths: list[Path], say: Say) -> dict[Path, bytes]:
    """A picture that cannot be read has none. Whoever needs it will say what is wrong."""
    stamps, view_of = {}, {}
    for path in paths:
        with suppress(OSError):
            stat = path.stat()
            stamps[path] = _digest(os.fsencode(path) + f" {stat.st_size} {stat.st_mtime_ns}".encode())
            if row := cache.execute("SELECT view FROM pictures WHERE stamp = ?", (stamps[path],)).fetchone():
                view_of[path] = row[0]
    new = [path for path in stamps if path not in view_of]
    if len(new) > _QUIET_PICTURES:
        say(f"Looking at {len(new):,} new pairs, to keep each place on one side of the split")
    runs = [new[start : start + _RUN] for start in range(0, len(new), _RUN)]
    with closing(in_threads(_look_at, runs)) as looked:
        stored = (seen for run in looked for seen in _stored(cache, run, stamps))
        view_of |= {seen.path: seen.view for seen in counted(stored, len(new), say)}
    return view_of


def _look_at(paths: list[Path]) -> list[_Seen]:
    seen: list[_Seen] = []
    last = None
    for path in paths:
        with suppress(UnusableFileError, OSError):
            sketch = sketch_of(read_image(path))
            if last is not None and same_aim(last, sketch):
                seen.append(_Seen(path, seen[-1].view))
            else:
                last = sketch
                seen.append(_Seen(path, _digest(sketch.tobytes()), landmarks_of(sketch)))
    return seen


def _stored(cache: sqlite3.Connection, run: list[_Seen], stamps: dict[Path, bytes]) -> list[_Seen]:
    with cache:
        views = [(seen.view, _packed(seen.landmarks)) for seen in run if seen.landmarks]
        cache.executemany("REPLACE INTO views VALUES (?, ?)", views)
        cache.executemany("REPLACE INTO pictures VALUES (?, ?)", [(stamps[seen.path], seen.view) for seen in run])
    return run


def _links(cache: sqlite3.Connection, views: list[bytes], sets: bytes) -> list[tuple[bytes, bytes]]:
    compared = {view for (view,) in cache.execute("SELECT view FROM compared WHERE sets = ?", (sets,))}
    if new := [place for place, view in enumerate(views) if view not in compared]:
        rows = (cache.execute("SELECT landmarks FROM views WHERE view = ?", (view,)).fetchone() for view in views)
        landmarks = [_unpacked(row[0]) for row in rows]
        jobs = zip(new, likeliest_partners(landmarks, new), strict=True)
        found = [link for links in in_threads(partial(_confirmed, landmarks), jobs) for link in links]
        with cache:
            cache.executemany("REPLACE INTO links VALUES (?, ?)", [(views[a], views[b]) for a, b in found])
            # A view that has left is compared again if it returns.
            cache.execute("DELETE FROM compared WHERE sets = ?", (sets,))
            cache.executemany("INSERT INTO compared VALUES (?, ?)", [(sets, view) for view in views])
    return [link for view in views for link in cache.execute("SELECT one, other FROM links WHERE one = ?", (view,))]


def _confirmed(landmarks: list[Landmarks], job: tuple[int, list[int]]) -> list[tuple[int, int]]:
    view, partners = job
    links: list[tuple[int, int]] = []
    for tried, partner in enumerate(partners):
        if len(links) == _MOST_LINKS or tried - len(links) == _MOST_MISSES:
            break
        if same_place(landmarks[view], landmarks[partner]):
            links.append((view, partner))
    return links


def _packed(landmarks: Landmarks) -> bytes:
    file = io.BytesIO()
    for array in landmarks:
        np.save(file, array)
    return file.getvalue()


def _unpacked(data: bytes) -> Landmarks:
    file = io.BytesIO(data)
    return Landmarks(*(np.load(file) for _ in Landmarks._fields))


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=12).digest()
