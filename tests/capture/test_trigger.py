from contextlib import closing
from types import SimpleNamespace

import pytest
import serial
from pydantic import ValidationError

from capture import trigger as driver
from capture.bench import SerialPort
from capture.errors import RigError
from capture.simulator.trigger import TriggerDevice
from capture.trigger import Trigger
from rig.trigger_config import TriggerConfig
from tests.capture.rigs import wait_until

ARDUINO = {"kind": "custom", "focus_bytes": "46", "shutter_bytes": "53", "open_bytes": "6f0a"}
# The settings, and the bytes of a release as each maker documents them.
KINDS = {
    "rts_dtr": ({"kind": "rts_dtr"}, b""),
    "lcus": ({"kind": "lcus"}, bytes.fromhex("A00101A2 A00201A3 A00200A2 A00100A1")),
    "one relay": ({"kind": "lcus", "focus_relay": 0, "shutter_relay": 1}, bytes.fromhex("A00101A2 A00100A1")),
    "esper": ({"kind": "esper"}, b"F1\nS\nF0\n"),
    "custom": (ARDUINO, b"FSo\n"),
    "one letter": ({"kind": "custom", "shutter_bytes": "53"}, b"S"),
}


@pytest.fixture
def wired():
    made = []

    def wire(settings, device_settings=None):
        config, releases = TriggerConfig(focus_ms=1, hold_ms=1, startup_ms=0, **settings), []
        device_config = TriggerConfig(**device_settings) if device_settings else config
        device = TriggerDevice(device_config, lambda _: None, lambda: releases.append(True))
        bench = SimpleNamespace(serial_ports=lambda: [SerialPort(device.path, "ours")] if device.path else [])
        trigger = Trigger(config.model_copy(update={"port": device.path}), bench)
        made.append((trigger, device))
        return trigger, device, releases

    yield wire
    for trigger, device in made:
        trigger.close()
        device.unplug()


@pytest.mark.parametrize("kind", KINDS)
def test_one_release_with_focus_first_and_every_line_open_afterwards(wired, kind, monkeypatch):
    settings, expected = KINDS[kind]
    trigger, device, releases = wired(settings)
    trigger.connect()
    written, write = [], serial.Serial.write
    monkeypatch.setattr(serial.Serial, "write", lambda port, data: (written.append(data), write(port, data)))
    trigger.fire()
    wait_until(lambda: releases and not device.focus and not device.shutter)
    assert (len(releases), b"".join(written)) == (1, expected)


@pytest.mark.parametrize("kind", ["rts_dtr", "lcus", "custom"])
def test_the_lines_open_when_a_release_is_interrupted(wired, kind, monkeypatch):
    trigger, device, releases = wired(KINDS[kind][0])
    trigger.connect()

    def interrupt():
        wait_until(lambda: device.shutter)
        raise KeyboardInterrupt

    monkeypatch.setattr(driver, "time", SimpleNamespace(sleep=lambda _: None, monotonic=interrupt))
    with pytest.raises(KeyboardInterrupt):
        trigger.fire()
    wait_until(lambda: not device.focus and not device.shutter)
    assert len(releases) == 1


def test_a_relay_left_closed_by_a_killed_run_is_opened(wired):
    trigger, device, releases = wired({"kind": "lcus"})
    device.focus = device.shutter = True
    trigger.connect()
    wait_until(lambda: not device.focus and not device.shutter)
    assert not releases


def test_a_trigger_is_followed_to_its_new_port(wired):
    trigger, device, releases = wired({"kind": "lcus"})
    assert trigger.connect() and not trigger.connect()
    first = trigger.path
    device.unplug()
    with pytest.raises(RigError, match="trigger"):
        trigger.fire()
    device.plug_in()
    assert trigger.connect() and trigger.path != first
    trigger.fire()
    wait_until(lambda: releases)


def test_a_trigger_held_by_another_capture_is_named(wired):
    trigger, device, _ = wired({"kind": "lcus"})
    with closing(serial.Serial(device.path, exclusive=True)), pytest.raises(RigError, match="held by another program"):
        trigger.connect()


def test_a_device_that_is_no_triggerbox_is_named(wired, monkeypatch):
    monkeypatch.setattr(driver, "_TIMEOUT_SECONDS", 0.05)
    trigger, _, _ = wired({"kind": "esper"}, {"kind": "lcus"})
    with pytest.raises(RigError, match="switch to blue"):
        trigger.connect()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"kind": "custom"}, "needs shutter_bytes"),
        ({"kind": "custom", "shutter_bytes": "S"}, "hexadecimal"),
        ({"kind": "lcus", "shutter_relay": "1"}, "must differ"),
    ],
)
def test_settings_that_cannot_release_are_refused(settings, words):
    with pytest.raises(ValidationError, match=words):
        TriggerConfig(**settings)
