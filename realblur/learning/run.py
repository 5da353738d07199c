"""A run's folder, and the record of its training."""

from typing import Literal

from pydantic import Field

from rig.errors import RealBlurError
from rig.model import Model

RECORD_NAME = "run.json"
MODEL_NAME = "model.onnx"
CHECKPOINT_NAME = "checkpoint.pt"
CURVE_NAME = "curve.html"
NetworkName = Literal["small", "srn"]


class LearningError(RealBlurError):
    """A network cannot be trained or run as asked."""


class RunSettings(Model):
    """What a run keeps for life. The fields are named as the command's options are."""

    sets: list[str]
    subset: str | None
    lists: list[str]
    weights: list[float] | None
    network: NetworkName
    start_from: str | None
    hold_out: bool
    seed: int
    crop: int
    batch: int
    reshaken: float


class CurvePoint(Model):
    step: int
    seconds: float
    loss: float
    """The mean since the point before."""
    psnr: float
    """On the validation crops."""


class RunRecord(Model):
    format: Literal[1] = 1
    settings: RunSettings
    held_out: bool
    """False if no place was spared, so that the validation crops are of training pairs."""
    input_psnr: float
    """Of the validation crops as they are."""
    device: str
    processes: int
    steps: int = 0
    crops: int = 0
    seconds: float = 0
    finished: bool = False
    curve: list[CurvePoint] = Field(default_factory=list)

    def continued_to(self, point: CurvePoint, finished: bool) -> RunRecord:
        crops = self.crops + (point.step - self.steps) * self.settings.batch * self.processes
        totals = {"steps": point.step, "crops": crops, "seconds": point.seconds}
        return self.model_copy(update=totals | {"finished": finished, "curve": [*self.curve, point]})
