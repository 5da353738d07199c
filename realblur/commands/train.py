from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from realblur.commands.export import ListsOption
from realblur.support.terminal import JsonOption, print_result, say
from rig.errors import RealBlurError

_LONGEST_MINUTES = 1_000_000


def train(
    sets: Annotated[list[Path], typer.Argument(metavar="SET...", help="Any sets of pairs. Each gets an equal share.")],
    out: Annotated[Path, typer.Option(metavar="RUN", help="A new folder, or a run to go on with.")],
    minutes: Annotated[float | None, typer.Option(metavar="M", help="How long to train in all. Default: 8.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="In place of --minutes.")] = None,
    network: Annotated[Literal["small", "srn"] | None, typer.Option(help="Default: srn on a GPU, else small.")] = None,
    start_from: Annotated[Path | None, typer.Option("--from", metavar="RUN", help="Start from its weights.")] = None,
    subset: Annotated[str | None, typer.Option(metavar="J|R", help="In every RealBlur set. Default: J.")] = None,
    weights: Annotated[
        list[float] | None, typer.Option("--weight", metavar="W", help="A set's share. Give one for each set.")
    ] = None,
    lists: ListsOption = None,
    hold_out: Annotated[bool, typer.Option(help="Keep about one place in 20 for validation.")] = True,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the first weights and every crop.")] = 0,
    crop: Annotated[int | None, typer.Option(min=32, max=2048, metavar="PX", help="A multiple of 16.")] = None,
    batch: Annotated[int | None, typer.Option(min=1, max=1024, help="Crops a step, in each process.")] = None,
    reshaken: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Of the shaken crops, made anew from a ground truth.")
    ] = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Leave the GPU alone.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Train a deblurring network. Needs the train extra."""
    if minutes is not None and (steps or not 0 < minutes < _LONGEST_MINUTES):
        raise typer.BadParameter("give a time above 0, or --steps, not both", param_hint="--minutes")
    if weights and (len(weights) != len(sets) or not all(0 < weight < float("inf") for weight in weights)):
        raise typer.BadParameter(f"give a number above 0 for each of the {len(sets)} sets", param_hint="--weight")
    if reshaken is not None and not 0 <= reshaken <= 1:
        raise typer.BadParameter("give a share from 0 to 1", param_hint="--reshaken")
    if crop and crop % 16:
        raise typer.BadParameter("must be a multiple of 16", param_hint="--crop")
    if not (find_spec("torch") and find_spec("onnx")):
        raise RealBlurError("training needs PyTorch and ONNX. In the project's folder, run: pip install '.[train]'")
    from realblur.learning.training import TrainingOptions, describe, train_network

    recipe = crop, batch, reshaken
    options = TrainingOptions(
        sets, minutes, steps, network, start_from, subset, weights, lists or (), hold_out, seed, *recipe, not cpu
    )
    if record := train_network(options, out, say):
        print_result(as_json, {"out": out} | record.model_dump(), describe(record, out))
