"""A simulated trigger of any kind, at the far end of a pseudo-terminal."""

import os
import re
import select
import tempfile
import threading
import tty
from collections.abc import Callable
from pathlib import Path

from capture.simulator import protocol_lines  # noqa: F401  Teaches pyserial the lines:// scheme.
from rig.trigger_config import TriggerConfig


class TriggerDevice:
    """Releases the bodies when the shutter line closes while focus is closed, as an A7R III requires."""

    def __init__(self, config: TriggerConfig, half_press: Callable[[bool], None], release: Callable[[], None]) -> None:
        self._config, self._half_press, self._release = config, half_press, release
        self.focus = self.shutter = False
        self.path: str | None = None
        self.pulses_on_open = False
        """Whether to fire once when it next hears from the host, as lines that twitch on opening do."""
        self._outputs: set[bytes] = set()
        self._unplugged = threading.Event()
        self._thread: threading.Thread | None = None
        self.plug_in()

    def plug_in(self) -> None:
        """Always on a new port."""
        if self.path:
            return
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        # By a name of our own, since the terminal's number goes to another program after an unplug.
        self._folder = tempfile.TemporaryDirectory(prefix="realblur-trigger-")
        node = Path(self._folder.name, "ttyUSB")
        node.symlink_to(os.ttyname(theirs))
        self.path = f"lines://{node}" if self._config.kind == "rts_dtr" else str(node)
        self._unplugged.clear()
        self._thread = threading.Thread(target=self._listen, args=(ours, theirs), daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        self.path = None
        self._folder.cleanup()
        self._unplugged.set()
        if self._thread:
            self._thread.join()
        self._switch(focus=False, shutter=False)

    def _listen(self, ours: int, theirs: int) -> None:
        heard = b""
        while not self._unplugged.is_set():
            if select.select([ours], [], [], 0.05)[0]:
                if self.pulses_on_open:
                    self.pulses_on_open = False
                    self._release()
                for byte in os.read(ours, 256):
                    heard += bytes([byte])
                    if (answer := self._understand(heard)) is not None:
                        heard = b""
                        os.write(ours, answer)
        os.close(ours)
        os.close(theirs)

    def _understand(self, heard: bytes) -> bytes | None:
        """Obey and answer, or return None if the command is not complete yet."""
        dialects = {"rts_dtr": self._lines, "lcus": self._lcus, "esper": self._esper, "custom": self._custom}
        return dialects[self._config.kind](heard)

    def _lines(self, heard: bytes) -> bytes:
        if heard in b"Dd":
            self._switch(focus=heard == b"D")
        if heard in b"Rr":
            self._switch(shutter=heard == b"R")
        return b""

    def _lcus(self, heard: bytes) -> bytes | None:
        if heard[0] != 0xA0:
            return b""
        if len(heard) < 4:
            return None
        _, relay, state, checksum = heard
        if checksum == sum(heard[:3]) & 0xFF:
            if relay == (self._config.focus_relay or self._config.shutter_relay):
                self._switch(focus=bool(state))
            if relay == self._config.shutter_relay:
                self._switch(shutter=bool(state))
        return b""

    def _esper(self, heard: bytes) -> bytes | None:
        if not heard.endswith(b"\n"):
            return None
        command = heard.strip()
        if command == b"S" and self._outputs >= {b"s11", b"f11"}:
            self._switch(shutter=True)
            self._switch(shutter=False)
        if command in (b"F0", b"F1"):
            self._switch(focus=command == b"F1")
        if re.fullmatch(rb"[sf][01]{6}", command):
            self._outputs.add(command[:3])
        return b"tenFour\r\n" if re.fullmatch(rb"m\d|[sf][01]{6}|b\d+|F[01]", command) else b""

    def _custom(self, heard: bytes) -> bytes | None:
        config = self._config
        focus, shutter, open_lines = map(bytes.fromhex, (config.focus_bytes, config.shutter_bytes, config.open_bytes))
        if heard == focus:
            self._switch(focus=True)
        elif heard == shutter:
            self._switch(focus=self.focus or not focus)
            self._switch(shutter=True)
        elif heard != open_lines:
            return None if any(command.startswith(heard) for command in (focus, shutter, open_lines)) else b""
        if heard == (open_lines or shutter):
            self._switch(focus=False, shutter=False)
        return b""

    def _switch(self, focus: bool | None = None, shutter: bool | None = None) -> None:
        if shutter and not self.shutter and self.focus:
            self._release()
        self.focus = self.focus if focus is None else focus
        self.shutter = self.shutter if shutter is None else shutter
        self._half_press(self.focus)
