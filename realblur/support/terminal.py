"""Options and output that the commands share. Results go to standard output, all else to standard error."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rig.config import RigConfig


class ModeChoice(StrEnum):
    precise = "precise"
    paper = "paper"


ConfigOption = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="The rig's configuration.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document on standard output.")]
MockOption = Annotated[bool, typer.Option("--mock", help="Use the simulated rig.")]
ModeOption = Annotated[ModeChoice | None, typer.Option(help="precise (the default), or the paper's method.")]
WorkersOption = Annotated[int | None, typer.Option(min=1, max=256, help="Worker processes. Default: one a core.")]


def say(message: str) -> None:
    """Tell the person at the terminal what is going on."""
    print(message, file=sys.stderr, flush=True)


def print_result(as_json: bool, document: object, text: str) -> None:
    print(json.dumps(document, indent=2, default=str, allow_nan=False) if as_json else text)


def announce_config(named: Path | None, session: Path | None = None) -> RigConfig:
    """Find the configuration, and say which it is."""
    from rig.config_file import find_config

    config, origin = find_config(named, session)
    say(f"Configuration: {origin}")
    return config
