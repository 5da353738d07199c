"""The sides that a set's scenes have been given. They lie in the set, or with the user if it is read-only."""

import hashlib
import os
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Literal

from filelock import FileLock
from platformdirs import user_state_path
from pydantic import Field

from realblur.datasets.layouts import Split
from rig.files import is_there
from rig.model import Model
from rig.stored import DamagedFileError, load, save

SIDES_NAME = "splits.json"


class StoredSides(Model):
    format: Literal[1] = 1
    by_test_share: dict[str, dict[str, Split]] = Field(default_factory=dict)


def read_sides(root: Path) -> dict[str, dict[str, Split]]:
    """For each test share, the scenes' sides. The set's own file has the last word."""
    own, users = map(_read, _paths(root))
    return {share: users.get(share, {}) | own.get(share, {}) for share in users | own}


def store_sides(root: Path, test_share: Fraction, sides: dict[str, Split]) -> list[str]:
    """Adds to what is stored. Returns what to tell the user."""
    share = str(test_share)
    if sides.items() <= read_sides(root).get(share, {}).items():
        return []
    own, users = _paths(root)
    with ExitStack() as held:
        with suppress(OSError):  # Every process of a distributed training comes here at once.
            users.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(users.with_name("splits.lock")))
        for path in (own, users):
            try:
                stored = read_sides(root)
                save(path, StoredSides(by_test_share=stored | {share: sides | stored.get(share, {})}))
                return []
            except OSError as error:
                cause = error.strerror
    return [f"Cannot write {SIDES_NAME} ({cause}): if this set grows, a scene may change side."]


def _paths(root: Path) -> tuple[Path, Path]:
    name = hashlib.sha256(os.fsencode(root.resolve())).hexdigest()[:16]
    return root / SIDES_NAME, user_state_path("realblur") / f"splits-{name}.json"


def _read(path: Path) -> dict[str, dict[str, Split]]:
    try:
        return load(StoredSides, path).by_test_share if is_there(path) else {}
    except DamagedFileError as error:
        raise DamagedFileError(
            f"{error}. It says which scenes were trained on. Restore it; or delete it and export again into the folder "
            "of your last export, whose sides are then kept"
        ) from error
