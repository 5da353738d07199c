"""The faults of the field, by name, for a simulated rig to suffer."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from capture.simulator import properties
from capture.simulator.bench import SimulatedBench
from capture.simulator.body import Quirk
from rig.config import Role

Mend = Callable[[], None]
Injector = Callable[[SimulatedBench, Role], Mend | None]
"""Returns what a person would do about it, if the fault lasts until someone does."""

_PROGRAM_AUTO, _MANUAL = 2, 1


def _quirk(quirk: Quirk, bench: SimulatedBench, role: Role) -> None:
    bench.bodies[role].quirks.add(quirk)


def _stale_frame(bench: SimulatedBench, role: Role) -> None:
    bench.release((role,))


def _knocked_dial(bench: SimulatedBench, role: Role) -> None:
    bench.bodies[role].step(properties.SHUTTER, 2)


def _mode_dial(bench: SimulatedBench, role: Role) -> Mend:
    values = bench.bodies[role].values
    values[properties.MODE_DIAL] = _PROGRAM_AUTO
    return partial(values.update, {properties.MODE_DIAL: _MANUAL})


def _clock_set(bench: SimulatedBench, role: Role) -> None:
    bench.clock_offsets[role] += 3600


def _unplugged_camera(bench: SimulatedBench, role: Role) -> Mend:
    bench.bodies[role].unplug()
    return bench.bodies[role].plug_in


def _jammed_camera(bench: SimulatedBench, role: Role) -> Mend:
    """Every call fails until the body is switched off and on."""
    bench.bodies[role].jammed = True
    return partial(setattr, bench.bodies[role], "jammed", False)


def _unplugged_trigger(bench: SimulatedBench, role: Role) -> Mend:
    """It fires the cameras when its port is opened again."""
    bench.trigger.unplug()
    bench.trigger.pulses_on_open = True
    return bench.trigger.plug_in


FAULTS: dict[str, Injector] = {
    **{quirk: partial(_quirk, quirk) for quirk in get_args(Quirk)},
    "stale_frame": _stale_frame,
    "knocked_dial": _knocked_dial,
    "mode_dial": _mode_dial,
    "clock_set": _clock_set,
    "unplugged_camera": _unplugged_camera,
    "jammed_camera": _jammed_camera,
    "unplugged_trigger": _unplugged_trigger,
}
