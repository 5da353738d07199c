import os
import signal
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from realblur.support.terminal import ConfigOption, JsonOption, ModeOption, WorkersOption, print_result, say
from rig.errors import RealBlurError

if TYPE_CHECKING:
    from ingest.daemon.progress import IngestSummary

ONCE_PATIENCE_S = 1.0
LONGEST_STOP_S = 15.0


def ingest(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A session, scene folders, copied cards, or a folder of these.")
    ],
    out: Annotated[Path, typer.Option(metavar="DATASET", help="The dataset to make or add to.")],
    once: Annotated[bool, typer.Option("--once", help="Process what is there, and exit.")] = False,
    mode: ModeOption = None,
    config: ConfigOption = None,
    workers: WorkersOption = None,
    poll: Annotated[bool, typer.Option("--poll", help="Use no file events. Shares work without this too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Turn pairs into a dataset as they land."""
    stop = stop_on_signals()
    from ingest.daemon.loop import run_ingest
    from ingest.options import IngestOptions

    options = IngestOptions(
        once=once,
        mode=mode.value if mode else None,
        config=config,
        workers=workers,
        poll=poll,
        stop=stop,
        patience_s=ONCE_PATIENCE_S if once else IngestOptions.patience_s,
    )
    print_summary(run_ingest(source, out, options, say), as_json, must_be_complete=once)


def stop_on_signals() -> threading.Event:
    """Whatever has not ended in good time, such as the listing of a slow share, is cut off. A dataset survives that."""
    stop = threading.Event()

    def cut_off() -> None:
        stop.wait()
        time.sleep(LONGEST_STOP_S)
        os._exit(1)

    threading.Thread(target=cut_off, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def print_summary(summary: IngestSummary, as_json: bool, must_be_complete: bool) -> None:
    print_result(as_json, asdict(summary), str(summary))
    if must_be_complete and not summary.complete:
        raise RealBlurError("part of the source could not be read; the lines above say which")
