from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from realblur.support.terminal import JsonOption, print_result, say
from rig.errors import RealBlurError

if TYPE_CHECKING:
    from ingest.dataset import Dataset
    from ingest.record import Record, Verdict


def overrule(
    root: Annotated[Path, typer.Argument(metavar="DATASET", help="A dataset, or a folder that `align` wrote.")],
    names: Annotated[list[str], typer.Argument(metavar="sceneNNN/N...", help="The pairs. For `align`: their folders.")],
    accept: Annotated[bool, typer.Option("--accept", help="Accept them, whatever their checks say.")] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Reject them.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Leave them to their checks again.")] = False,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept with the decision.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Accept or reject pairs by hand. Blur pairs follow their reference."""
    if accept + reject + undo != 1:
        raise typer.BadParameter("give one of --accept, --reject and --undo")
    import ingest.overrule
    from ingest.aligned import open_dataset
    from rig.text import printable

    dataset = open_dataset(root)
    verdict: Verdict | None = "accepted" if accept else "rejected" if reject else None
    pairs = dict(zip(names, _find(dataset, names), strict=True))  # A mistyped name changes nothing.
    scenes = {record.scene for record in pairs.values() if record.kind == "reference"}
    accepted_before = _accepted(dataset, scenes)
    done, problems = [], []
    for name, record in pairs.items():
        try:
            decided = ingest.overrule.overrule(dataset, record.scene, record.number, verdict, note)
            done.append({"name": name, "verdict": decided.verdict, "reasons": decided.reasons})
        except RealBlurError as error:
            problems.append(str(error))
            say(f"error: {error}")
    named = {(record.scene, record.number) for record in pairs.values()}
    followed = [f"{scene}/{number}" for scene, number in sorted((accepted_before ^ _accepted(dataset, scenes)) - named)]
    lines = [printable(f"{pair['name']} is {pair['verdict']}. {' '.join(pair['reasons'])}".strip()) for pair in done]
    lines += [f"These followed their reference: {', '.join(followed)}"] if followed else []
    print_result(as_json, {"pairs": done, "followed": followed, "problems": problems}, "\n".join(lines))
    if problems:
        raise typer.Exit(1)


def _find(dataset: Dataset, names: list[str]) -> list[Record]:
    from ingest.aligned import AlignedSet
    from realblur.datasets.names import shot_in

    if not dataset.exists():
        raise RealBlurError(f"{dataset.root} is neither a dataset nor a folder that `align` wrote")
    folders = dataset.keys() if isinstance(dataset, AlignedSet) else None
    records = []
    for name in names:
        path = Path(name.replace("\\", "/"))
        if folders is None:
            key = shot_in(path.with_name(path.stem).as_posix().lower(), loose=True) if path.stem else None
        else:
            inside = path.is_relative_to(dataset.root) and path.as_posix() not in folders
            key = folders.get((path.relative_to(dataset.root) if inside else path).as_posix())
        if not (record := dataset.record(*key) if key else None):
            raise RealBlurError(f"{dataset.root} has no pair {name}. Nothing was changed")
        records.append(record)
    return records


def _accepted(dataset: Dataset, scenes: set[str]) -> set[tuple[str, int]]:
    """A damaged record must not keep the operator from deciding on the others."""
    from ingest.store.publish import sound_record

    records = (sound_record(dataset.record_path(scene, n)) for scene in scenes for n in dataset.numbers(scene))
    return {(record.scene, record.number) for record in records if record and record.accepted}
