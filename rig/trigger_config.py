"""The trigger's part of the configuration."""

from typing import Literal

from rig.model import Model


class TriggerConfig(Model):
    kind: Literal["rts_dtr", "lcus", "esper", "custom"] = "rts_dtr"
    """rts_dtr (an opto-coupler cable), lcus (a USB relay), esper (a TriggerBox) or custom."""
    port: str = "/dev/ttyUSB0"
    """The serial device."""
