"""Pairing the pictures of two folders by name."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from realblur.datasets.names import common_name, find_files, folded, half_by_folder, half_by_stem, is_picture


@dataclass(frozen=True)
class FolderPairs:
    pairs: dict[str, tuple[Path, Path]]
    """Sharp and blurred, by the pair's name: its path without the extension and the words for a role."""
    problems: list[str]


def pair_folders(sharp_folder: Path, blur_folder: Path, skip: Path) -> FolderPairs:
    """The two may be one tree, as RealBlur's is, whose paths say which side a picture belongs to."""
    one_tree = sharp_folder.resolve() == blur_folder.resolve()
    sides: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for side, (folder, half) in enumerate(((sharp_folder, "gt"), (blur_folder, "blur"))):
        inside = skip.resolve() != folder.resolve() and skip.resolve().is_relative_to(folder.resolve())
        for path in filter(is_picture, find_files(folder)):
            parts = folded(path, folder)
            is_output = inside and path.resolve().is_relative_to(skip.resolve())
            if not is_output and (not one_tree or half == (half_by_folder(parts) or half_by_stem(parts))):
                # The name becomes a folder, so it must not be empty or lead upwards.
                sides[common_name(parts).rstrip("./ ") or "pair"][side].append(path)
    pairs, problems = {}, []
    for name, (sharps, blurs) in sorted(sides.items()):
        files = ", ".join(map(str, sharps + blurs))
        if not sharps or not blurs:
            problems.append(f"{files}: no {'blurred' if sharps else 'sharp'} picture has that name")
        elif len(sharps) > 1 or len(blurs) > 1 or sharps[0].samefile(blurs[0]):
            problems.append(f"{files}: these share a name, so it is not clear which belong together")
        else:
            pairs[name] = sharps[0], blurs[0]
    return FolderPairs(pairs, problems)
