"""pyserial's handler for `lines://PTY`: a pseudo-terminal has no RTS or DTR, so their changes travel as letters."""

import os

import serial


class Serial(serial.Serial):
    def open(self) -> None:
        self.portstr = (self.port or "").removeprefix("lines://")
        super().open()

    def _update_rts_state(self) -> None:
        self._send_line(b"R" if self.rts else b"r")

    def _update_dtr_state(self) -> None:
        self._send_line(b"D" if self.dtr else b"d")

    def _send_line(self, letter: bytes) -> None:
        os.write(self.fd, letter)  # type: ignore[arg-type]


serial.protocol_handler_packages.append(__package__)
