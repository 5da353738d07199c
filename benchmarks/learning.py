"""What training gains, how fast it is, and what our ground truth is worth. Run it alone.

python -m benchmarks.learning training --photos DIR --inputs DIR [--minutes 8] [--real DIR ...]
python -m benchmarks.learning worth --photos DIR --inputs DIR [--steps 10000] [--seeds 3]
"""

import argparse
import json
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.commands import realblur
from benchmarks.plain_trainer import crops_per_second
from benchmarks.tables import print_table
from benchmarks.training_sets import FOLDS, TrainingSets
from realblur.datasets.loader import PairDataset
from realblur.learning.training import TrainingOptions, train_network
from realblur.support.terminal import say

_BASELINE_S = 30
_SCORES = ("psnr", "plain_psnr")
_STUDIES = {
    "modes": [("paper",), ("precise",)],
    "alignments": [("phase",), ("centre",), ("centroid",)],
    "mixing": [("precise",), ("centroid",), ("precise", "centroid")],
}
"""Each row names the sets that one network trains on: shots by their mode, and synthetic sets by their alignment.
The second study is the paper's Fig. 6, and the third its Tables 2 and 3."""


def training(sets: TrainingSets, options: argparse.Namespace) -> None:
    pairs, run = sets.training("precise"), _kept(sets, f"{options.minutes:g}-minutes")
    tests = {"precise mode's pairs": sets.test_pairs(), "the true sharp images": sets.true_pairs()}
    record = realblur("train", pairs, "--out", run, "--minutes", options.minutes, "--no-hold-out", "--cpu")[1]
    scored = {name: _scored(run, folder) for name, folder in (tests | {str(d): d for d in options.real}).items()}
    rows = [(name, s["pairs"], s["input"], s["psnr"], s["plain_psnr"]) for name, s in scored.items()]
    title = f"Gain in dB after {options.minutes:g} minutes and {record['steps']:,} steps"
    print_table(title, ("against", "pairs", "blurred input", "aligned", "plain"), rows)
    loader_speed, loader_growth = _loader(pairs)
    speeds = {
        "train, crops a second": record["crops"] / record["seconds"],
        "the same network in a bare loop": crops_per_second(pairs, _BASELINE_S),
        "loader, 256 px samples a second": loader_speed,
        "loader, growth in memory, MB": loader_growth,
        "deblur, seconds a picture with its files": scored["the true sharp images"]["seconds_each"],
    }
    print_table("Speed", ("measure", "value"), speeds.items())


def worth(sets: TrainingSets, options: argparse.Namespace) -> None:
    for study in options.studies:
        rows = _STUDIES[study]
        gains = {
            " + ".join(row): [_gain(sets, row, options.steps, seed) for seed in range(options.seeds)] for row in rows
        }
        table = [
            (name, *(_spread([gain[score] for gain in by_seed]) for score in _SCORES))
            for name, by_seed in gains.items()
        ]
        title = f"{study}: gain in dB against the true sharp images; {options.steps:,} steps, {options.seeds} seeds"
        print_table(title, ("trained on", "aligned, mean (lowest to highest)", "plain"), table)


def _gain(sets: TrainingSets, names: tuple[str, ...], steps: int, seed: int) -> dict:
    run = _kept(sets, "-".join([*names, str(steps), str(seed)]))
    if not (scores := run / "scores.json").exists():
        folders = [sets.training(name) if name in ("paper", "precise") else sets.synthetic(name) for name in names]
        # Nothing is shaken anew, as that would hide how well the stored pairs are aligned.
        options = TrainingOptions(folders, steps=steps, network="small", hold_out=False, seed=seed, reshaken=0)
        train_network(options, run, say)
        scores.write_text(json.dumps(_scored(run, sets.true_pairs())))
    return json.loads(scores.read_text())


def _kept(sets: TrainingSets, name: str) -> Path:
    """Runs are kept with the sets, so that a benchmark that was stopped goes on."""
    return sets.root / "runs" / name


def _scored(run: Path, pairs: Path) -> dict:
    with TemporaryDirectory() as results:
        seconds = realblur("deblur", run, pairs, "--out", results, "--split", "all")[1]["seconds_each"]
        scores = realblur("evaluate", results, "--gt", pairs, "--split", "all", "--common")[1]
    [method], blurred = scores["methods"], scores["input"]
    gains = {score: method[score] - blurred[score] for score in _SCORES}
    return gains | {"pairs": method["images"], "input": blurred["psnr"], "seconds_each": seconds}


def _spread(values: list[float]) -> str:
    return f"{statistics.mean(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def _loader(folder: Path) -> tuple[float, float]:
    """Samples a second once the set has been read, and the megabytes by which the process grew."""
    samples, process, epochs = PairDataset(folder, masks=True), psutil.Process(), 10
    before = process.memory_info().rss
    sum(1 for _ in samples)
    started = time.perf_counter()
    count = sum(1 for _ in range(epochs) for _ in samples)
    return count / (time.perf_counter() - started), (process.memory_info().rss - before) / 1e6


def main() -> None:
    parts = {"training": training, "worth": worth}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--photos", type=Path, required=True, help="sharp photographs; every fourth is for testing")
    parser.add_argument("--inputs", type=Path, required=True, help="keeps the sets and the runs, for the next time")
    parser.add_argument("--scenes", type=int, default=40, help="scenes of 7 pairs to train on, in new --inputs")
    parser.add_argument("--fold", type=int, choices=range(FOLDS), default=0, help="the first photograph to test on")
    parser.add_argument("--minutes", type=float, default=8, help="training: how long")
    parser.add_argument("--real", type=Path, nargs="*", default=[], help="training: sets of real pairs to try")
    parser.add_argument("--steps", type=int, default=10_000, help="worth: for each network")
    parser.add_argument("--seeds", type=int, default=3, help="worth: networks for each row")
    parser.add_argument("--studies", nargs="+", choices=_STUDIES, default=_STUDIES, help="worth: all by default")
    options = parser.parse_args()
    sets = TrainingSets(options.inputs.resolve() / f"fold{options.fold}", options.photos, options.scenes, options.fold)
    parts[options.part](sets, options)


if __name__ == "__main__":
    main()
