"""Pairing the pictures of two folders by name."""

import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ingest.images import IMAGE_SUFFIXES

_SHARP_WORDS, _BLUR_WORDS = "gt|sharp|target|left", "blur|blurred|blurry|input|right"
_SHARP, _BLUR, _EITHER = (
    re.compile(rf"(?<![a-z])({words})(?![a-z])", re.IGNORECASE)
    for words in (_SHARP_WORDS, _BLUR_WORDS, f"{_SHARP_WORDS}|{_BLUR_WORDS}")
)


@dataclass(frozen=True)
class FolderPairs:
    pairs: dict[str, tuple[Path, Path]]
    """Sharp and blurred, by the pair's name: its path without the extension and the words for a role."""
    problems: list[str]


def pair_folders(sharp_folder: Path, blur_folder: Path, skip: Path) -> FolderPairs:
    """The two may be one tree, as RealBlur's is, whose paths say which side a picture belongs to."""
    one_tree = sharp_folder.resolve() == blur_folder.resolve()
    sides: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    names = {}
    for side, (folder, role) in enumerate(((sharp_folder, _SHARP), (blur_folder, _BLUR))):
        for path in _pictures(folder, skip):
            relative = path.relative_to(folder).with_suffix("")
            if not one_tree or role.search(relative.as_posix()):
                parts = [re.sub("__+", "_", _EITHER.sub("", part)).strip("_-. ") for part in relative.parts]
                name = "/".join(filter(None, parts)) or "pair"
                key = unicodedata.normalize("NFC", name).casefold()
                sides[key][side].append(path)
                names[key] = name
    pairs, problems = {}, []
    for key, (sharps, blurs) in sorted(sides.items()):
        files = ", ".join(map(str, sharps + blurs))
        if not sharps or not blurs:
            problems.append(f"{files}: no {'blurred' if sharps else 'sharp'} picture has that name")
        elif len(sharps) > 1 or len(blurs) > 1 or sharps[0].samefile(blurs[0]):
            problems.append(f"{files}: these share a name, so it is not clear which belong together")
        else:
            pairs[names[key]] = sharps[0], blurs[0]
    return FolderPairs(pairs, problems)


def _pictures(folder: Path, skip: Path) -> list[Path]:
    found = []
    for root, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and Path(root, name).resolve() != skip.resolve()]
        found += [Path(root, name) for name in files if name[0] != "." and name.lower().endswith(IMAGE_SUFFIXES)]
    return sorted(found)
