"""The operator's last word on a pair."""

from datetime import UTC, datetime

from ingest.aligned import AlignedSet
from ingest.dataset import Dataset, DatasetError
from ingest.record import Overrule, Record, Verdict
from ingest.store.publish import Publisher, fits, remedy, sound_record
from rig.files import is_there

MAX_NOTE_LENGTH = 2000


def overrule(dataset: Dataset, scene: str, number: int, verdict: Verdict | None, note: str = "") -> Record:
    """Accept or reject a pair whatever its checks say, or with None leave it to them again.

    The blur pairs of a reference leave the dataset with it, and come back with it.
    """
    if len(note) > MAX_NOTE_LENGTH:
        raise DatasetError(f"a note can have at most {MAX_NOTE_LENGTH:,} characters")
    decision = Overrule(verdict=verdict, note=note, at=datetime.now(UTC)) if verdict else None
    if isinstance(dataset, AlignedSet):
        return dataset.decide(_record(dataset, scene, number), decision)
    dataset.info()  # Refuses a folder that is no dataset before anything is written into it.
    publisher = Publisher(dataset)
    with publisher.locked():
        if not dataset.record(scene, number) and (absent := sound_record(publisher.withdrawn_path((scene, number)))):
            raise DatasetError(f"{scene}/{number} is withdrawn{_until(absent, publisher)}")
        record = _record(dataset, scene, number)
        if verdict == "accepted" and record.why_unacceptable:
            reasons = " ".join(record.with_overrule(None).reasons)
            raise DatasetError(f"{scene}/{number} cannot be accepted: {record.why_unacceptable}. {reasons}")
        if record.with_overrule(decision).accepted and not fits(dataset, record):
            raise DatasetError(
                f"{scene}/{number} cannot be accepted: it was made in another mode or at another scale than the "
                f"dataset now has. {remedy(dataset, record.source)}"
            )
        return publisher.overrule(record, decision)


def _record(dataset: Dataset, scene: str, number: int) -> Record:
    if record := dataset.record(scene, number):
        return record
    raise DatasetError(f"{dataset.root} has no pair {number} in {scene}")


def _until(record: Record, publisher: Publisher) -> str:
    is_suspended = is_there(publisher.suspended_folder((record.scene, record.number)))
    return f", since its reference {record.scene}/{record.reference} was rejected" if is_suspended else ""
