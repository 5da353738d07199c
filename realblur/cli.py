"""The `realblur` command."""

import importlib
import pkgutil
import sys

import typer

from realblur import commands
from rig.errors import RealBlurError

app = typer.Typer(
    help="Shoot and build real-world deblurring datasets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _root() -> None:
    pass


for _module in pkgutil.iter_modules(commands.__path__):
    app.command()(getattr(importlib.import_module(f"realblur.commands.{_module.name}"), _module.name))


def main() -> None:
    try:
        app()
    except (RealBlurError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
