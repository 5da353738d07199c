"""A shutter speed and an ISO."""

from fractions import Fraction
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, PositiveInt

from rig.model import Model


def _parse_seconds(value: object) -> Fraction:
    text = str(value).replace(" ", "").removesuffix("s")
    try:
        seconds = Fraction(text) if "e" not in text.lower() else Fraction(float(text))
    except ValueError, ZeroDivisionError, OverflowError:
        seconds = Fraction(0)
    if seconds <= 0:
        raise ValueError("must be a time in seconds above zero, such as 1/80 or 0.5")
    return seconds


Seconds = Annotated[Fraction, PlainValidator(_parse_seconds), PlainSerializer(str, return_type=str)]


class Exposure(Model):
    """What one camera was set to."""

    shutter: Seconds
    iso: PositiveInt

    @property
    def brightness(self) -> float:
        """Equal for two exposures that give equally bright pictures."""
        return float(self.shutter * self.iso)

    def __str__(self) -> str:
        return f"{self.shutter} s, ISO {self.iso}"
