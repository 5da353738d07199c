"""What goes wrong with a rig, always with its remedy."""

from dataclasses import dataclass, replace

from rig.errors import RealBlurError


@dataclass(frozen=True)
class Fault:
    part: str
    """Such as "sharp camera", "trigger" or "disk"."""
    problem: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.part}: {self.problem}. {self.remedy}."


class RigError(RealBlurError):
    """One or more faults, found together."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))

    def about(self, part: str) -> list[Fault]:
        """The faults, with `part` filled in where the driver did not know which camera it had."""
        return [replace(fault, part=fault.part or part) for fault in self.faults]


class LinkError(RigError):
    """A camera cannot be reached, and must be found and opened again."""


class ClockError(RigError):
    """The offset between the bodies' clocks has jumped."""


class SessionError(RealBlurError):
    """A folder cannot be used as this session."""


def disk_fault(error: OSError) -> Fault:
    return Fault(
        "disk", f"cannot write ({error.strerror or error})", "Free some space, or check that the disk is still there"
    )
