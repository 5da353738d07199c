"""A small U-Net (Ronneberger, Fischer and Brox, MICCAI 2015), from the clues to the maps that polish.py reads."""

import warnings
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from postprocess.shake import clues

_MAPS = 4
_WIDTHS, _HEAD = (32, 48, 64, 64), 16


def _convolution(takes: int, gives: int, side: int | tuple[int, int], size: float = 1, **options: object) -> nn.Conv2d:
    """At first it gives `size` times the spread that it takes."""
    layer = nn.Conv2d(takes, gives, side, **options)
    nn.init.normal_(layer.weight, std=size / layer.weight[0].numel() ** 0.5)
    nn.init.zeros_(layer.bias)
    return layer


class Block(nn.Module):
    def __init__(self, width: int, tall: bool = False) -> None:
        """A tall one carries a post on, past where it cannot be seen."""
        super().__init__()
        window = {"side": (7, 1), "dilation": (3, 1), "padding": (9, 0)} if tall else {"side": 3, "padding": 1}
        self.layers = nn.Sequential(
            _convolution(width, width, **window), nn.ReLU(inplace=True), _convolution(width, width, 3, 0.1, padding=1)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


class Attention(nn.Module):
    """Lets each cell ask any other: the ground, the shutter and the hand's slide are the same all over the frame."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ask, self.answer = _convolution(width, 3 * width, 1), _convolution(width, width, 1, 0.1)
        self.heads = width // _HEAD

    def forward(self, x: Tensor) -> Tensor:
        asked = self.ask(x * torch.rsqrt(x.square().mean(1, keepdim=True) + 1e-4))
        parts = asked.reshape(x.shape[0], 3 * self.heads, _HEAD, -1).transpose(2, 3).contiguous().chunk(3, 1)
        return x + self.answer(functional.scaled_dot_product_attention(*parts).transpose(2, 3).reshape(x.shape))


class Polisher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(takes, gives, 2, stride=2), Block(gives), *[Block(gives, True)] * (n > 0))
            for n, (takes, gives) in enumerate(pairwise((clues.COUNT, *_WIDTHS)))
        )
        for down, width in zip(self.down[2:], _WIDTHS[2:], strict=True):
            down.insert(2, Attention(width))
        self.narrow = nn.ModuleList(_convolution(coarse, fine, 1) for fine, coarse in pairwise(_WIDTHS))
        self.up = nn.ModuleList(Block(width) for width in _WIDTHS[:-1])
        self.last = _convolution(_WIDTHS[0], 4 * _MAPS, 3, 0, padding=1)
        # So that the relief's own edges can be taken out exactly.
        self.direct = _convolution(2, _MAPS, 3, 0, padding=1)

    def forward(self, given: Tensor) -> Tensor:
        levels = [given]
        for down in self.down:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            x = up(levels.pop() + functional.interpolate(narrow(x), scale_factor=2))
        return functional.pixel_shuffle(self.last(x), 2) + self.direct(given[:, :2])


def write_onnx(network: Polisher, path: Path) -> None:
    given, free = torch.zeros(1, clues.COUNT, 32, 32), {name: {2: "rows", 3: "columns"} for name in ("clues", "maps")}
    names = {"input_names": ["clues"], "output_names": ["maps"]}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network.cpu(), (given,), path, **names, dynamic_axes=free, dynamo=False)
