"""The record of one shot: its verdict, where it came from, and every estimate."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal

from pydantic import AwareDatetime, Field, PositiveInt
from pydantic_core import to_json

from ingest.pair import Outcome, Subset
from postprocess.reference import why_no_reference
from rig.config import Role
from rig.exposure import Exposure
from rig.model import Model
from rig.pipeline_settings import Mode
from rig.shot import Kind

Verdict = Literal["accepted", "rejected"]
FILES_CHECK = "files"
WORKER_CHECK = "worker"
DOUBT_CHECK = "pairing"


class SourceFile(Model):
    role: Role
    name: str
    path: str
    """From the source's folder, with forward slashes."""
    size: int
    modified_ns: int
    sha256: str
    head: str
    """A hash of the file's start, by which it is recognised after a move without being read in full."""


class Checksum(Model):
    size: int
    crc32: int


class CheckResult(Model):
    name: str
    value: float | None
    limit: float | None
    passed: bool
    reason: str


class Overrule(Model):
    verdict: Verdict
    note: str
    at: AwareDatetime


class Versions(Model):
    program: str
    config: str
    mode: Mode
    downsample: int | None = None


class Record(Model):
    format: Literal[1] = 1
    scene: str
    number: PositiveInt
    kind: Kind
    verdict: Verdict
    reasons: list[str]
    overrule: Overrule | None = None
    reference: PositiveInt | None = None
    reference_digest: str = ""
    """Tells whether the reference's files have changed since."""
    subsets: list[Subset] = Field(default_factory=list)
    pictures: dict[str, Checksum] = Field(default_factory=dict)
    """Of its images and its mask, by the names that they have while they share a folder."""
    taken_at: datetime | None = None
    """With a time zone in a session. Without one it is the blur camera's clock."""
    source: str
    sources: list[SourceFile]
    exposures: dict[Role, Exposure]
    checks: list[CheckResult] = Field(default_factory=list)
    blur_px: float | None = None
    smear_px: float | None = None
    error_px: float | None = None
    shake_path: list[tuple[float, float]] = Field(default_factory=list)
    transforms: dict[str, Any] = Field(default_factory=dict)
    seconds: dict[str, float] = Field(default_factory=dict)
    versions: Versions

    @property
    def accepted(self) -> bool:
        return self.verdict == "accepted"

    @property
    def failed_checks(self) -> set[str]:
        return {check.name for check in self.checks if not check.passed}

    @property
    def why_unacceptable(self) -> str | None:
        """Why not even the operator can accept it."""
        if not self.subsets:
            return "it has no images"
        if self.kind == "reference" and self.failed_checks and (cause := why_no_reference(self.transforms)):
            return f"it cannot serve as a reference, since {cause}"
        return None

    def with_overrule(self, overrule: Overrule | None) -> Record:
        """This record as its checks judge it, or as the operator does."""
        reasons = [check.reason for check in self.checks if not check.passed]
        if overrule and overrule.verdict == "rejected":
            reasons.insert(0, f"The operator rejected it: {overrule.note}".removesuffix(": "))
        elif overrule and not self.why_unacceptable:
            reasons = []
        verdict = "rejected" if reasons else "accepted"
        return self.model_copy(update={"overrule": overrule, "verdict": verdict, "reasons": reasons})


def outcome_fields(outcome: Outcome) -> dict[str, Any]:
    """The part of a record that the pipeline decides, as plain JSON values. What is not finite becomes null."""
    fields = {
        "verdict": "rejected" if outcome.reasons else "accepted",
        "reasons": outcome.reasons,
        "checks": [asdict(check) for check in outcome.checks],
        "blur_px": outcome.blur_px,
        "smear_px": outcome.smear_px,
        "error_px": outcome.error_px,
        "shake_path": outcome.shake_path,
        "transforms": outcome.transforms,
        "seconds": outcome.seconds,
    }
    return json.loads(to_json(fields, inf_nan_mode="null", fallback=lambda array: array.tolist()))
