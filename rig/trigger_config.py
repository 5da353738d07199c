"""The trigger's part of the configuration."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from rig.model import Model


def _hex_bytes(text: str) -> str:
    try:
        return bytes.fromhex(text).hex(" ").upper()
    except ValueError:
        raise ValueError("must be bytes in hexadecimal, such as A0 01 01 A2, or 53 for the letter S") from None


HexBytes = Annotated[str, AfterValidator(_hex_bytes)]
Milliseconds = Annotated[int, Field(ge=0, le=5000)]


class TriggerConfig(Model):
    kind: Literal["rts_dtr", "lcus", "esper", "custom"] = "rts_dtr"
    """rts_dtr (an opto-coupler cable: DTR is focus, RTS is shutter), lcus (a USB relay), esper (a TriggerBox) or
    custom (the bytes below)."""
    port: str = Field("/dev/ttyUSB0", min_length=1)
    """The serial device. `realblur doctor` lists those that it finds."""
    focus_ms: Milliseconds = 50
    """How long focus is closed before the shutter."""
    hold_ms: Annotated[Milliseconds, Field(ge=1)] = 100
    """How long the shutter stays closed."""
    focus_relay: int = Field(1, ge=0, le=8)
    """lcus only: the relay wired to both cameras' focus. 0 if focus is tied to the shutter."""
    shutter_relay: int = Field(2, ge=1, le=8)
    """lcus only: the relay wired to both cameras' shutter."""
    baud: int = Field(9600, ge=300, le=3_000_000)
    """custom only."""
    startup_ms: Milliseconds = 2000
    """esper and custom only: the wait after opening the port, which resets an Arduino."""
    focus_bytes: HexBytes = ""
    """custom only: what closes focus, in hexadecimal, such as 46 for the letter F. Empty if the device does it."""
    shutter_bytes: HexBytes = ""
    """custom only: what closes the shutter."""
    open_bytes: HexBytes = ""
    """custom only: what opens every line. Empty if the device does it."""

    @model_validator(mode="after")
    def _can_release(self) -> Self:
        if self.kind == "lcus" and self.focus_relay == self.shutter_relay:
            raise ValueError("focus_relay and shutter_relay must differ; with one relay, set focus_relay to 0")
        if self.kind == "custom" and not self.shutter_bytes:
            raise ValueError("a custom trigger needs shutter_bytes")
        if self.kind == "custom" and self.shutter_bytes in (self.focus_bytes, self.open_bytes):
            raise ValueError("shutter_bytes must differ from focus_bytes and open_bytes")
        return self
