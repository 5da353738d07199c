"""Which pairs are to be scored, and against what."""

from dataclasses import dataclass
from pathlib import Path

from realblur.datasets import names
from realblur.datasets.pairs import ImagePair, PairsError, PairSet
from realblur.datasets.splits import with_splits
from realblur.evaluation.naming import Lookup, Results
from realblur.evaluation.tone import Rendition, likeliest_rendition
from rig.text import Say


@dataclass(frozen=True)
class ScoringPlan:
    rendition: Rendition
    split: str
    pairs: list[ImagePair]
    """All that a complete method has a result for."""
    absent: set[ImagePair]
    results: list[Results]
    notes: list[str]


def plan_scoring(
    found: PairSet, folders: list[Path], subset: str | None, split: str | None, any_tone: bool, say: Say
) -> ScoringPlan:
    pictures = {folder: [path for path in names.find_files(folder) if names.is_picture(path)] for folder in folders}
    if split is None and not found.has_known_split:  # Nothing less than the whole is then complete.
        split = "all"
    is_whole = split == "all" or found.is_one_split
    found = found if is_whole else with_splits(found, say=say)
    everything = found.pairs + found.absent
    matched = {}
    for name in [found.subset_named(subset)] if subset else found.subsets:
        # A result for a rejected pair is known for what it is, and is not taken for another's.
        lookup = Lookup([pair for pair in everything + found.rejected if pair.subset == name], found.root)
        matched[name] = [lookup.match(folder, pictures[folder]) for folder in folders]
    rendition = likeliest_rendition(matched, any_tone)
    pairs = [pair for pair in everything if pair.subset == rendition.subset]
    offered = {pair for results in matched[rendition.subset] for pair in results.files}
    if not offered:
        raise PairsError(
            f"no picture in {folders[0]} is named after a pair in {found.root}; one would be {pairs[-1].name}.png"
        )
    # Without records, that number 1 is a reference pair is only a custom, and the authors' scorer scores it if given.
    pairs = [pair for pair in pairs if not pair.reference or (found.kind == "tree" and pair in offered)]
    tests = [pair for pair in pairs if pair.split == "test" or is_whole]
    split = split or ("test" if tests and offered.intersection(pairs) <= set(tests) else "all")
    if not (pairs := tests if split == "test" else pairs):
        raise PairsError(f"{found.root} has no blurred pair to score{' in its test split' * (split == 'test')}")
    return ScoringPlan(rendition, split, pairs, set(found.absent), matched[rendition.subset], found.notes)
