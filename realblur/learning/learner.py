"""A network with its optimisers, its loss and its schedule."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from realblur.learning.batches import CropBatch
from realblur.learning.hardware import Hardware
from realblur.learning.muon import Muon
from realblur.learning.run import LearningError, NetworkName, RunSettings
from realblur.learning.saving import Checkpoint
from realblur.learning.small_network import SmallNetwork
from realblur.learning.srn import ScaleRecurrentNetwork

_WARM_UP_STEPS = 40
_DECAY_SHARE = 0.7
"""The rate holds, and then falls to zero in a straight line over this last share of the run."""
_ERROR_FLOOR = 5e-5
"""43 dB. A crop that is better than this gets no more weight."""
_NOISE_BOX = 3


@dataclass(frozen=True)
class Recipe:
    network: Callable[[], nn.Module]
    crop: int
    batch: int
    reshaken: float
    adam_rate: float
    muon_rate: float | None = None
    """For every convolution but the last. Without it Adam trains them too."""


RECIPES: dict[NetworkName, Recipe] = {
    "small": Recipe(SmallNetwork, crop=96, batch=32, reshaken=0.8, adam_rate=1.5e-3, muon_rate=7e-3),
    "srn": Recipe(ScaleRecurrentNetwork, crop=256, batch=16, reshaken=0, adam_rate=1e-4),  # As its authors train it.
}
_MUON_DECAY = 0.05


class Learner:
    def __init__(self, settings: RunSettings, hardware: Hardware) -> None:
        recipe, self.hardware = RECIPES[settings.network], hardware
        torch.manual_seed(settings.seed)
        self.network = recipe.network().to(hardware.device, memory_format=torch.channels_last)
        self._shared = nn.parallel.DistributedDataParallel(self.network) if hardware.processes > 1 else self.network
        self._optimisers = _optimisers(self.network, recipe, hardware)
        self._scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.half == torch.float16)

    def step(self, batch: CropBatch, steps: int, progress: float) -> float:
        """Gives the batch's mean squared error in dB."""
        blur, gt, mask, signature = map(self._on_device, batch)
        with self.hardware.autocast():
            estimates = self._shared(blur, signature)
        losses, errors = zip(*(psnr_loss(estimate, gt, mask) for estimate in estimates), strict=True)
        self.network.zero_grad()
        self._scaler.scale(sum(losses)).backward()
        share = min((steps + 1) / _WARM_UP_STEPS, (1 - progress) / _DECAY_SHARE, 1)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * max(share, 0)
            self._scaler.step(optimiser)
        self._scaler.update()
        return 10 * (errors[0] + _ERROR_FLOOR).log10().mean().item()

    @torch.no_grad()
    def deblur(self, blur: Tensor) -> Tensor:
        with self.hardware.autocast():
            return self.network(self._on_device(blur))[0].clamp(0, 1).cpu()

    def state(self) -> Checkpoint:
        optimisers = [optimiser.state_dict() for optimiser in self._optimisers]
        return {"network": self.network.state_dict(), "optimisers": optimisers}

    def load(self, checkpoint: Checkpoint, weights_only: bool) -> None:
        try:
            self.network.load_state_dict(checkpoint["network"])
            for optimiser, state in (
                () if weights_only else zip(self._optimisers, checkpoint["optimisers"], strict=True)
            ):
                optimiser.load_state_dict(state)
        except (RuntimeError, LookupError, ValueError) as error:
            raise LearningError(f"the checkpoint does not fit this version's network: {error}") from error

    def _on_device(self, pictures: Tensor) -> Tensor:
        return pictures.to(self.hardware.device, torch.float32, non_blocking=True, memory_format=torch.channels_last)


def psnr_loss(estimate: Tensor, gt: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and each crop's mean squared error, over the pixels that the mask trusts.

    Scores are means of PSNR, whose gradient weighs a crop by the inverse of its error. That weight is taken here from
    the smoothed error, since the ground truth's noise would otherwise hide the harm done to a nearly sharp picture.
    """
    if (reduction := gt.shape[-1] // estimate.shape[-1]) > 1:
        gt, mask = functional.avg_pool2d(gt, reduction), -functional.max_pool2d(-mask, reduction)
    difference, trusted = (estimate - gt) * mask, mask.mean((1, 2, 3))
    shares = trusted.clamp(min=1e-6)
    errors = difference.square().mean((1, 2, 3))
    smoothed = functional.avg_pool2d(difference.detach(), _NOISE_BOX).square().mean((1, 2, 3)) / shares
    return (errors / (smoothed + _ERROR_FLOOR)).mean(), errors.detach() / shares


def _optimisers(network: nn.Module, recipe: Recipe, hardware: Hardware) -> list[torch.optim.Optimizer]:
    rest, optimisers = dict(network.named_parameters()), []
    if recipe.muon_rate:
        hidden = [rest.pop(name) for name in list(rest) if rest[name].ndim == 4 and not name.startswith("last")]
        dtype = torch.bfloat16 if hardware.half == torch.bfloat16 else torch.float32
        optimisers.append(Muon(hidden, recipe.muon_rate, _MUON_DECAY, dtype))
    return [*optimisers, torch.optim.Adam(rest.values(), recipe.adam_rate, betas=(0.9, 0.95), fused=True)]
