"""Learning from examples, which are (examples, maps, rows, columns) as examples.py makes them."""

import random

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.polishing.network import Polisher
from postprocess.shake import clues
from postprocess.shake.polish import OUT
from realblur.learning.hardware import Hardware
from realblur.learning.muon import Muon

_RATE, _WARMING, _DECAY = 1.2e-3, 0.02, 0.05
_CROPS = (192, 176), (192, 96), (112, 176), (128, 128), (96, 96)
_CROSSED = 3
"""A sway of this many pixels is too wide for any warp to follow."""
_FALSE_MARKS = 0.04


def varied_batch(examples: Tensor, size: int) -> Tensor:
    """Crops, of which half are mirrored, and half have the other direction across the parallax."""
    rows, columns = random.choice(_CROPS)
    top, left = random.randint(0, examples.shape[2] - rows), random.randint(0, examples.shape[3] - columns)
    chosen = torch.randint(len(examples), (size,), device=examples.device)
    maps = examples[chosen, :, top : top + rows, left : left + columns]
    maps[: size // 2] = maps[: size // 2].flip(-1)
    for index in clues.SIDEWAYS:
        maps[: size // 2, index].neg_()
    for index in (*clues.ACROSS, clues.COUNT + 1):
        maps[::2, index].neg_()
    return maps


class Trainer:
    def __init__(self, network: Polisher, hardware: Hardware) -> None:
        self.network, self._hardware = network.to(hardware.device, memory_format=torch.channels_last), hardware
        inner = [p for name, p in network.named_parameters() if p.ndim > 1 and not name.startswith(("last", "direct"))]
        rest = [p for p in network.parameters() if not any(p is each for each in inner)]
        muon = Muon(inner, _RATE, _DECAY, torch.float32, momentum=0.95, iterations=5)
        for group in muon.param_groups:  # To the size of Adam's steps and decay, so that one rate does for both.
            group["scale"] = 0.2 * group["params"][0][0].numel() ** 0.5
            group["weight_decay"] /= group["scale"]
        self._optimisers = muon, torch.optim.Adam([{"params": rest, "scale": 1}], betas=(0.9, 0.99))

    def step(self, maps: Tensor, progress: float) -> None:
        error, doubt, expected, bad, weight = self._judged(maps)
        marking = functional.binary_cross_entropy_with_logits(doubt, bad.float(), reduction="none")
        # A place that is out but shows nothing is neither good nor bad.
        marking = marking * torch.where(bad, weight, (weight > 0).float())
        foreseeing = error.detach() * torch.exp(-expected) + expected
        ((error + 0.01 * foreseeing) * weight * (maps[:, -2] < _CROSSED) + 0.25 * marking).mean().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 0.5)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = _RATE * min(progress / _WARMING, 1 - progress) * group["scale"]
            optimiser.step()
        self.network.zero_grad()

    @torch.no_grad()
    def score(self, maps: Tensor) -> str:
        error, doubt, _, bad, weight = map(torch.cat, zip(*map(self._judged, maps.split(8)), strict=True))
        seen, before = (weight == 1) & (maps[:, -2] < _CROSSED), maps[:, -4:-2].float().square().sum(1).sqrt()
        limit = doubt[~bad & (weight > 0)][::11].quantile(1 - _FALSE_MARKS)
        marked = (doubt[bad & (weight == 1)] > limit).float().mean()
        return (
            f"error {before[seen].mean():.4f} to {error[seen].mean():.4f} px; "
            f"a doubt of {limit:.2f} marks {marked:.1%} of bad points and {_FALSE_MARKS:.0%} of good ones"
        )

    def _judged(self, maps: Tensor) -> tuple[Tensor, ...]:
        given, correction, swayed, weight = maps[:, :-4], maps[:, -4:-2].float(), maps[:, -2], maps[:, -1].float()
        with self._hardware.autocast():
            found = self.network(given.to(torch.float32, memory_format=torch.channels_last)).contiguous().float()
        error = ((found[:, :2] - correction).square().sum(1) + 1e-4).sqrt()
        return error, found[:, 2], found[:, 3].clamp(-5, 5), (error > OUT) | (swayed > OUT), weight
