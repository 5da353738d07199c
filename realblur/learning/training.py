"""Training a network on sets of pairs, in one process or in all that torchrun starts."""

import math
import statistics
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from ingest.cores import keep_freed_memory
from realblur.learning.batches import TrainingData
from realblur.learning.hardware import Hardware, found_hardware
from realblur.learning.learner import RECIPES, Learner
from realblur.learning.run import (
    CHECKPOINT_NAME,
    CURVE_NAME,
    RECORD_NAME,
    CurvePoint,
    LearningError,
    NetworkName,
    RunRecord,
    RunSettings,
)
from realblur.learning.saving import Checkpoint, holding_run, read_checkpoint, write_run
from realblur.support.signals import stopped_by_signals
from rig.stored import save
from rig.text import Say

DEFAULT_MINUTES = 8
CHECKPOINT_GAPS_S = (5.0, 120.0)
"""The shortest and the longest. Between them the gap is a fifth of the time trained, so a short run has a curve too."""
_OPTION_NAMES = {"sets": "the sets", "weights": "--weight", "start_from": "--from", "hold_out": "--hold-out"}
_LOG_INTERVAL_S = 10
_BAR = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


@dataclass(frozen=True)
class TrainingOptions:
    """What is None is taken from the run that is continued or started from, or else from the network's recipe."""

    sets: Sequence[Path]
    minutes: float | None = None
    steps: int | None = None
    network: NetworkName | None = None
    start_from: Path | None = None
    subset: str | None = None
    weights: Sequence[float] | None = None
    lists: Sequence[Path] = ()
    hold_out: bool = True
    seed: int = 0
    crop: int | None = None
    batch: int | None = None
    reshaken: float | None = None
    use_gpu: bool = True

    def progress(self, steps: int, seconds: float) -> float:
        return steps / self.steps if self.steps else seconds / (60 * (self.minutes or DEFAULT_MINUTES))


def train_network(options: TrainingOptions, out: Path, say: Say) -> RunRecord | None:
    """Goes on from the run's last checkpoint, if it has one. Only the leading process gets the record."""
    keep_freed_memory()
    with found_hardware(options.use_gpu) as hardware, ExitStack() as held:
        say = say if hardware.leads else lambda _: None
        data = plan = None
        if hardware.leads:
            held.enter_context(holding_run(out))
            plan = _plan(options, out, hardware)
            data = TrainingData(plan[0], say)  # Before the others, since it may write the sets' sides down.
        settings, checkpoint, is_own = hardware.from_leader(plan)
        data, learner = data or TrainingData(settings, say), Learner(settings, hardware)
        if checkpoint:
            learner.load(checkpoint, weights_only=not is_own)
        earlier: RunRecord | None = checkpoint["record"] if checkpoint and is_own else None
        if earlier and earlier.finished and options.progress(earlier.steps, earlier.seconds) >= 1:
            say(f"{out} has trained that long already.")
            return earlier if hardware.leads else None
        # The sets may have grown since, and the machine may be another.
        now = {"held_out": data.held_out, "input_psnr": data.validation_psnr(lambda blur: blur)}
        where = {"device": str(hardware), "processes": hardware.processes}
        record = RunRecord.model_validate(dict(earlier or {"settings": settings}) | now | where)
        if hardware.leads and not earlier:
            save(out / RECORD_NAME, record)
        again = f", going on from step {record.steps:,}" if earlier else ""
        say(f"Training the {settings.network} network on {data.pairs:,} pairs ({hardware}){again}.")
        record = _train(learner, data, record, options, out)
        if not record.finished:
            raise LearningError(f"stopped at step {record.steps:,}, which is saved. The same command goes on")
        return record if hardware.leads else None


def describe(record: RunRecord, out: Path) -> str:
    psnr, pairs = record.curve[-1].psnr, "Validation" if record.held_out else "With no place held out, training"
    return (
        f"Trained {record.steps:,} steps in {record.seconds / 60:.1f} minutes, "
        f"{record.crops / record.seconds:.0f} crops a second.\n"
        f"{pairs} PSNR: {psnr:.2f} dB, {psnr - record.input_psnr:+.2f} over the blurred input.\n"
        f"Curve: {out / CURVE_NAME}"
    )


def _plan(options: TrainingOptions, out: Path, hardware: Hardware) -> tuple[RunSettings, Checkpoint | None, bool]:
    """The settings, the checkpoint to start from, and whether that is the run's own."""
    is_own = (out / CHECKPOINT_NAME).exists()
    origin = out if is_own else options.start_from
    checkpoint = read_checkpoint(origin) if origin else None
    earlier: RunSettings | None = checkpoint["record"].settings if checkpoint else None
    network = options.network or (earlier.network if earlier else "small" if hardware.device.type == "cpu" else "srn")
    defaults = earlier if earlier and is_own else RECIPES[network]
    settings = RunSettings(
        sets=[str(path.resolve()) for path in options.sets],
        subset=options.subset and options.subset.upper(),
        lists=[str(path.resolve()) for path in options.lists],
        weights=list(options.weights) if options.weights else None,
        network=network,
        start_from=str(options.start_from.resolve()) if options.start_from else None,
        hold_out=options.hold_out,
        seed=options.seed,
        crop=options.crop or defaults.crop,
        batch=options.batch or defaults.batch,
        reshaken=defaults.reshaken if options.reshaken is None else options.reshaken,
    )
    if earlier and not is_own and earlier.network != network:
        raise LearningError(f"{origin} trained the {earlier.network} network, so {network} cannot start from it")
    for name, before in earlier if earlier and is_own else ():
        if before != getattr(settings, name):
            option = _OPTION_NAMES.get(name, f"--{name}")
            raise LearningError(
                f"{out} was trained with {option} {'unset' if before in (None, []) else before}. Repeat its command "
                f"to go on, or name another --out, with --from {out} to start from its weights"
            )
    return settings, checkpoint, is_own


def _train(learner: Learner, data: TrainingData, record: RunRecord, options: TrainingOptions, out: Path) -> RunRecord:
    """Until the end, or until a signal. Either way the last step is saved."""
    hardware, stopping, losses = learner.hardware, threading.Event(), list[float]()
    steps, started = record.steps, time.monotonic() - record.seconds
    progress, due = min(options.progress(steps, record.seconds), 1), 0.0
    interval = 0.2 if sys.stderr.isatty() else _LOG_INTERVAL_S
    bar = tqdm(total=1, initial=progress, bar_format=_BAR, mininterval=interval, disable=not hardware.leads)
    with bar, stopped_by_signals(stopping.set, stopping.is_set):
        for batch in data.batches(record.crops, hardware):
            loss = learner.step(batch, steps, progress)
            loss, seconds, stopped = hardware.means(loss, time.monotonic() - started, stopping.is_set())
            if not math.isfinite(loss):
                raise LearningError(f"training diverged at step {steps:,}; the last checkpoint is kept")
            if not losses:  # Counted from here, so that slow saving still leaves time to train.
                due = seconds + min(max(seconds / 5, CHECKPOINT_GAPS_S[0]), CHECKPOINT_GAPS_S[1])
            losses.append(loss)
            steps += 1
            progress = min(options.progress(steps, seconds), 1)
            bar.update(progress - bar.n)
            if progress == 1 or stopped or seconds >= due:
                psnr = data.validation_psnr(learner.deblur) if hardware.leads else 0
                point = CurvePoint(step=steps, seconds=seconds, loss=statistics.fmean(losses), psnr=psnr)
                record, losses = record.continued_to(point, finished=progress == 1), []
                if hardware.leads:
                    write_run(out, record, learner.network, learner.state())
                bar.set_postfix_str(f"loss {point.loss:.2f} dB, gain {psnr - record.input_psnr:+.2f} dB", refresh=False)
            if progress == 1 or stopped:
                break
    return record
