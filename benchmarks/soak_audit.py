"""What a soak run left on disk, against the ledger of which release made which file."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from PIL import Image

from capture.session import Session
from capture.simulator.audit import digest, is_true_pair, lost_files, wrong_shots
from capture.simulator.body import MadeFile
from ingest.dataset import Dataset
from ingest.record import FILES_CHECK, WORKER_CHECK, Record
from ingest.store import decisions
from realblur.datasets.catalogue import read_catalogue
from rig.shot import scene_name

MadeFiles = Mapping[str, MadeFile]
Frames = frozenset[str]
Findings = tuple[dict[str, int], dict[str, list[str]]]
"""Counts, and lists of failures by kind."""


def frames_of(record: Record) -> Frames:
    return frozenset(file.sha256 for file in record.sources)


def audit_session(session: Session, dataset: Dataset, ledger: MadeFiles) -> Findings:
    waiting, wrong, without_outcome = 0, wrong_shots(session, ledger), []
    for scene in session.scenes():
        name = dataset.scenes_of(session.folder).get(scene_name(scene))
        records = {record.number: record for record in dataset.records(name)} if name else {}
        has_reference = any(record.accepted and record.kind == "reference" for record in records.values())
        for shot in session.shots(scene):
            label = f"{scene_name(scene)}/{shot.number}"
            if record := records.get(shot.number):
                wrong += [label] * (frames_of(record) != {f.sha256 for f in (*shot.sharp.files, *shot.blur.files)})
            elif shot.kind == "blur" and not has_reference:
                waiting += 1
            else:
                without_outcome.append(label)
    counts = {
        "shots": sum(map(session.count, session.scenes())),
        "without_a_good_reference": waiting,
        "files_set_aside": len(list(session.folder.glob("set_aside/*"))),
    }
    lost = [f"{entry.role} {entry.name}" for entry in lost_files(session.folder, ledger)]
    return counts, {"wrong_pairs": wrong, "lost_files": lost, "lost_pairs": without_outcome}


def audit_cards(dataset: Dataset, summary: dict, ledger: MadeFiles, shots: int) -> Findings:
    """A shot with both its frames must have a record, be reported as unpaired, or be held back with its scene."""
    roles = Counter(entry.release for entry in ledger.values())
    whole = {release for release, count in roles.items() if count == 2}
    recorded = _releases((sha256 for record in dataset.records() for sha256 in frames_of(record)), ledger)
    reported = _releases((digest(Path(path)) for path in summary.get("unpaired", ())), ledger)
    held_back = {line.partition(", with ")[0]: line for line in summary.get("problems", ()) if "is held back" in line}
    waiting = sum(int(line.partition(", with ")[2].split()[0]) for line in held_back.values())
    unexplained = len(whole - recorded - reported) - waiting
    counts = {
        "shots": shots,
        "with_both_frames": len(whole),
        "left_unpaired": len((whole - recorded) & reported),
        "without_a_good_reference": waiting,
    }
    return counts, {"lost_pairs": [f"{unexplained} shots have no outcome"] * (unexplained > 0)}


def audit_dataset(dataset: Dataset, decided: Iterable[Record], ledger: MadeFiles) -> Findings:
    """Once the originals are sound again and ingest has run. `decided` are the records as they were overruled."""
    records = list(dataset.records())
    accepted = [record for record in records if record.accepted]
    by_frames, keys = {frames_of(r): r for r in records}, {(r.scene, r.number) for r in accepted}
    uses = Counter(sha256 for record in accepted for sha256 in frames_of(record))
    wrong = [
        record
        for record in accepted
        if not is_true_pair(((file.role, file.sha256) for file in record.sources), ledger)
        or max(map(uses.__getitem__, frames_of(record))) > 1
        or (record.kind == "blur" and (record.scene, record.reference) not in keys)
    ]
    forgotten, decided = [], list(decided)
    for then in decided:
        now = by_frames.get(frames_of(then))
        kept = now.overrule if now else decisions.recall(dataset, then, None)
        if kept != then.overrule or (now and kept and now.verdict != kept.verdict):
            forgotten.append(then)
    counts = {"accepted": len(accepted), "rejected": len(records) - len(accepted), "decisions": len(decided)}
    return counts, {
        "wrong_pairs": _names(wrong),
        "lost_pairs": _names(record for record in records if record.failed_checks & {FILES_CHECK, WORKER_CHECK}),
        "lost_decisions": _names(forgotten),
        "stray_or_damaged_pictures": list(_faulty_pictures(dataset, records)),
    }


def audit_export(
    root: Path, records: Collection[Record], ledger: MadeFiles, sides: dict[str, str | None], is_at_rest: bool
) -> Iterator[tuple[str, str]]:
    """(kind, failure). `sides` are those that the scenes had in earlier exports, and are added to."""
    by_key = {(record.scene, record.number): record for record in records}
    scenes_at: dict[int, set[str]] = defaultdict(set)
    now: dict[str, str | None] = {}
    for pair in read_catalogue(root).pairs:
        record = by_key.get((pair.scene, pair.number))
        if is_at_rest and not (record and record.accepted):
            yield "wrong_pairs", f"{pair.scene}/{pair.number} was exported"
        if record and pair.split and (made := ledger.get(record.sources[0].sha256)):
            scenes_at[made.take.place].add(pair.scene)
            now[pair.scene] = pair.split
    for scene, side in now.items():
        if sides.setdefault(scene, side) != side:
            yield "on_both_sides", f"{scene} changed sides"
    for scenes in scenes_at.values():
        if len({now[scene] for scene in scenes}) > 1:
            yield "on_both_sides", " and ".join(sorted(scenes))


def _releases(hashes: Iterable[str], ledger: MadeFiles) -> set[int]:
    return {ledger[sha256].release for sha256 in hashes if sha256 in ledger}


def _names(records: Iterable[Record]) -> list[str]:
    return [f"{record.scene}/{record.number}" for record in records]


def _faulty_pictures(dataset: Dataset, records: list[Record]) -> Iterator[str]:
    expected = {Path(dataset.picture_path(r.scene, r.number, name, r.accepted)) for r in records for name in r.pictures}
    yield from (str(path) for path in dataset.root.glob("RealBlur-*/**/*") if path.is_file() and path not in expected)
    for path in expected:
        try:
            with Image.open(path) as image:
                image.verify()
        except OSError, SyntaxError:
            yield str(path)
