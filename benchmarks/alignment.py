"""True alignment error, the verdicts and the masks: python -m benchmarks.alignment [NAME ...] [--data DIR]."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import scenes, shaken
from benchmarks.levin import levin_pairs
from benchmarks.plantings import FAULTS
from benchmarks.real_pairs import PlantedTrial, RealTrial, real_pairs, run_plantings, run_real_pair
from benchmarks.scenes import SETTINGS, SLIGHT_FAULTS
from benchmarks.tables import print_table
from benchmarks.trials import Options, Score, Trial, run_scene
from postprocess.align import align
from postprocess.imaging import grid
from postprocess.kernel import centroid, estimate_kernel
from realblur.support.processes import in_processes
from rig.simulator_settings import SimulatorSettings

_REAL_SETS = ("still", "koehler", "real_moving", "planted", "shaken", "levin")
_GROUPS = tuple(dict.fromkeys(setting.group for setting in SETTINGS.values()))
_GYRO = "gyro/gyro_train.txt"
_SHAKE_BOUNDS = (0, 10, 20, 40, 70, 150)


def main() -> None:
    options = _parse()
    names = set(options.names or (*_GROUPS, *(_REAL_SETS if options.data else ())))
    if real := [pair for pair in real_pairs(options.data or Path()) if pair.group in names]:
        _real_pairs(list(in_processes(run_real_pair, real, options.workers)))
    if "planted" in names:
        still = [pair for pair in real_pairs(options.data) if pair.group != "real_moving"]
        planted = in_processes(partial(run_plantings, options.seed), still, options.workers)
        _plantings("Planted in real pairs", list(chain(*planted)))
    if "shaken" in names:
        shake = partial(shaken.run_shakes, options.seed, options.data / _GYRO)
        planted = in_processes(shake, shaken.pictures(options.data), options.workers)
        _plantings("Real pictures under recorded shakes", list(chain(*planted)))
    if "levin" in names:
        _real_shakes(options.data / "levin")
    with TemporaryDirectory() as scratch:
        folders = _rendered(options, names, options.inputs or Path(scratch))
        run = partial(run_scene, Options(options.other_methods, options.downsample, options.pictures))
        trials = list(chain(*in_processes(run, folders, options.workers)))
    if trials:
        _report(trials, options.each)


def _parse() -> argparse.Namespace:
    known = (*_GROUPS, *SETTINGS, *_REAL_SETS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--data", type=Path, help="the real files, as docs/benchmarks.md lists them")
    parser.add_argument("--photos", type=Path, help="photographs to use in place of those in the data's scenes/")
    parser.add_argument("--inputs", type=Path, help="keep the rendered scenes here, and use those that are there")
    parser.add_argument("--scenes", type=int, default=2, help="for each setting")
    parser.add_argument("--pairs", type=int, default=3, help="good blur pairs in each scene")
    parser.add_argument("--seed", type=int, default=127000)
    parser.add_argument("--other-methods", action="store_true", help="also run paper mode and the recipe")
    parser.add_argument("--downsample", type=int, choices=(1, 2, 4, 8), help="lengths are then in its output pixels")
    parser.add_argument("--each", action="store_true", help="list every pair")
    parser.add_argument("--pictures", type=Path, help="draw each pair's errors and mask into this folder")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no such name: {', '.join(sorted(unknown))}")
    if set(options.names) & set(_REAL_SETS) and not options.data:
        parser.error("the real sets need --data")
    return options


def _rendered(options: argparse.Namespace, names: set[str], folder: Path) -> list[Path]:
    photos = options.photos or (options.data and options.data / "scenes")
    shakes = options.data and options.data / _GYRO
    simulator = SimulatorSettings(seed=options.seed, photos=str(photos or ""), shakes=str(shakes or ""))
    orders = scenes.orders(folder, options.scenes, options.pairs, simulator)
    wanted = [order for order in orders if names & {order.setting, SETTINGS[order.setting].group}]
    list(in_processes(scenes.render, [o for o in wanted if not scenes.is_rendered(o.folder)], options.workers))
    return [order.folder for order in wanted]


def _report(trials: list[Trial], each: bool) -> None:
    good, bad = ([trial for trial in trials if bool(trial.fault) == planted] for planted in (False, True))
    scores = [trial.score for trial in good if trial.score]
    by_setting = _grouped(good, lambda trial: trial.setting)
    by_group = _grouped(good, lambda trial: f"**{SETTINGS[trial.setting].group}**")
    _good_pairs((_grouped(good, lambda trial: trial.name) if each else {}) | by_setting | by_group)
    _by_shake(scores)
    if any(score.table_one for score in scores):
        _table_one(scores)
    _estimates(scores)
    _bad_pairs(bad)
    for trial in trials:
        if trial.accepted == bool(trial.fault) or (each and trial.fault):
            print(f"{'Accepted' if trial.accepted else 'Rejected'}: {trial.name} {trial.failed or ''}")


def _good_pairs(groups: dict[str, list[Trial]]) -> None:
    rows = []
    for name, trials in groups.items():
        if scores := [trial.score for trial in trials if trial.score]:
            errors = [score.errors["precise"] for score in scores]
            parts = np.nanmean(
                [(s.trusted_error, s.whole_frame_error, s.light_error, s.wrong_light) for s in scores], 0
            )
            marked = _marked(scores)
            accepted = f"{sum(trial.accepted for trial in trials)} of {len(trials)}"
            seconds = np.mean([trial.seconds for trial in trials])
            rows.append(
                [name, accepted, np.nanmean(errors), np.nanmax(errors), *parts[:3], f"{parts[3]:.2%}", *marked, seconds]
            )
    header = ["setting", "accepted", "true error", "worst pair", "in the mask", "empty parts too", "light, codes"]
    header += ["wrong light", "bad points marked", "good points marked", "s a pair"]
    print_table("Good pairs, references included. Errors are in output pixels, rejected pairs included", header, rows)


def _by_shake(scores: list[Score]) -> None:
    methods = [name for name in ("recipe", "paper", "precise") if all(name in score.errors for score in scores)]
    rows = []
    for low, high in pairwise(_SHAKE_BOUNDS):
        if errors := [[s.errors[name] for name in methods] for s in scores if low < s.shake_px <= high]:
            both = zip(np.nanmean(errors, 0), np.nanmedian(errors, 0), strict=True)
            rows.append([f"{low} to {high}", len(errors), *(f"{mean:.3f} ({median:.3f})" for mean, median in both)])
    print_table("Mean (median) true error by size of shake", ["shake, px", "pairs", *methods], rows)


def _table_one(scores: list[Score]) -> None:
    rows = [
        [method, np.mean([s.table_one[method] for s in scores]), np.nanmean([s.errors[method] for s in scores])]
        for method in scores[0].table_one
    ]
    print_table("The paper's Table 1", ["steps", "the paper's measure", "true error"], rows)


def _estimates(scores: list[Score]) -> None:
    rows = []
    for name in scores[0].sizes if len(scores) > 1 else ():
        estimated, true = np.ma.compress_rows(np.ma.masked_invalid([score.sizes[name] for score in scores])).T
        low, high = np.quantile(estimated - true, [0.05, 0.95])
        rows.append(
            [name, estimated.mean(), true.mean(), f"{low:+.2f} to {high:+.2f}", np.corrcoef(estimated, true)[0, 1]]
        )
    header = ["px", "mean estimate", "mean truth", "90 % of differences", "correlation"]
    print_table("What the record says, against the truth", header, rows)


def _bad_pairs(trials: list[Trial]) -> None:
    totals = _grouped(
        trials, lambda trial: "**within twice the limit**" if trial.fault in SLIGHT_FAULTS else "**gross**"
    )
    rows = [
        [fault, _share(sum(not trial.accepted for trial in own), len(own)), _commonest(trial.failed for trial in own)]
        for fault, own in (_grouped(trials, lambda trial: str(trial.fault)) | totals).items()
    ]
    print_table("Planted bad pairs", ["fault", "rejected", "commonest failed checks"], rows)


def _real_pairs(trials: list[RealTrial]) -> None:
    rows = []
    for group, own in _grouped(trials, lambda trial: trial.pair.group).items():
        followed = [trial.followed_px for trial in own if not trial.failed]
        nudges = (np.mean(followed), max(followed)) if followed else (np.nan, np.nan)
        rows.append([group, f"{len(followed)} of {len(own)}", *nudges, _commonest(trial.failed for trial in own)])
    header = ["set", "accepted", "px that their truth follows a nudge", "worst", "commonest failed checks"]
    print_table("Real pairs", header, rows)
    for trial in trials:
        if trial.failed:
            print(f"Rejected: {trial.pair.blur.name} {trial.failed}; it follows a nudge by {trial.followed_px:.2f} px")


def _plantings(title: str, trials: list[PlantedTrial]) -> None:
    rows = []
    for name, own in _grouped(trials, lambda trial: trial.planting).items():
        errors, failures = [trial.error for trial in own], [trial.failed for trial in own if trial.failed]
        scores = [""] * 5 if name in FAULTS else [np.mean(errors), np.median(errors), max(errors), *_marked(own)]
        rows.append([name, f"{len(failures)} of {len(own)}", _commonest(failures), *scores])
    header = ["planted", "rejected", "commonest failed checks", "true error", "median", "worst pair"]
    print_table(title, [*header, "bad points marked", "good points marked"], rows)
    for trial in trials:
        if bool(trial.failed) != (trial.planting in FAULTS):
            print(f"Misjudged: {trial.planting} in {trial.picture} {trial.failed or ''}")


def _real_shakes(folder: Path) -> None:
    errors, cells = [], (25, 25)
    for sharp, blur, shift in levin_pairs(folder):
        row = [np.hypot(*(centroid(estimate_kernel(sharp, blur)) - shift))]
        for mode in ("paper", "precise"):
            moved = grid.centres(blur.shape, cells) - align(sharp, blur, mode).work.warp.sources(blur.shape, cells)
            row.append(np.hypot(*(moved - shift[:, None, None])).mean())
        errors.append(row)
    header = ["pairs", "kernel step alone", "paper", "precise"]
    print_table("Mean error on real shakes", header, [[len(errors), *np.mean(errors, 0)]])


def _grouped[Item](items: Sequence[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    return {name: [item for item in items if key(item) == name] for name in dict.fromkeys(map(key, items))}


def _marked(scores: Sequence[Score | PlantedTrial]) -> list[str]:
    return [_share(*np.sum([getattr(score, key) for score in scores], 0)) for key in ("bad_points", "good_points")]


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} of {whole}" if whole else "none"


def _commonest(failures: Iterable[Iterable[str]]) -> str:
    counts = Counter(name for failed in failures for name in failed)
    return ", ".join(f"{name} {count}" for name, count in counts.most_common(3))


if __name__ == "__main__":
    main()
