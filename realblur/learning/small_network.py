"""A U-Net that learns something useful in minutes on a laptop's processor."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from realblur.learning.signature import CHANNELS, blur_signature

_WIDTHS = (32, 48, 64)
_SHAKE_WIDTH = 96
_GAIN = 4
"""Night pictures are dark and their corrections small. This brings both near 1."""
_WINDOW = 19
"""In a whole picture, the shake is judged from this many cells square. A roll makes it differ further away."""


class SmallNetwork(nn.Module):
    """Adds a correction to its input. It works at half resolution, and starts by changing nothing.

    What it makes of the shake scales its features throughout. Gives a list of one estimate.
    """

    def __init__(self) -> None:
        super().__init__()
        width = _WIDTHS[0]
        self.shake, self.levels = _ShakeReader(), _Level(*_WIDTHS)
        self.first, self.last = nn.Conv2d(12, width, 3, padding=1), nn.Conv2d(width, 12, 3, padding=1)
        self.first_gate, self.last_gate = _Gate(width), _Gate(width)
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)

    def forward(self, blur: Tensor, signature: Tensor | None = None) -> list[Tensor]:
        """Crops come with the `signature` of their surroundings. Without one, sides must be multiples of a cell."""
        shake = self.shake(blur_signature(blur) if signature is None else signature, by_cell=signature is None)
        features = self.first_gate(self.first(functional.pixel_unshuffle(_GAIN * blur - 1, 2)), shake)
        features = self.last_gate(self.levels(features, shake), shake)
        return [torch.add(blur, functional.pixel_shuffle(self.last(features), 2), alpha=1 / _GAIN)]


class _ShakeReader(nn.Module):
    """Each cell gives its reading, and how far to trust it. A hand shakes neighbouring cells much alike."""

    def __init__(self) -> None:
        super().__init__()
        width = _SHAKE_WIDTH
        self.cell = nn.Sequential(nn.Conv2d(CHANNELS, width, 1), nn.ReLU(), nn.Conv2d(width, 1 + width, 1))
        self.whole = nn.Sequential(nn.Conv2d(width, width, 1), nn.ReLU(), nn.Conv2d(width, width, 1), nn.ReLU())

    def forward(self, signature: Tensor, by_cell: bool) -> Tensor:
        """One reading for each cell, or one for them all."""
        readings = self.cell(signature).float()
        trust = functional.softplus(readings[:, :1]).square() + 1e-3
        sums = torch.cat([trust, trust * readings[:, 1:].relu()], 1)
        if by_cell:
            for rows, columns in ((_WINDOW, 1), (1, _WINDOW)):
                sums = functional.avg_pool2d(sums, (rows, columns), 1, (rows // 2, columns // 2))
        else:
            sums = sums.mean((2, 3), keepdim=True)
        return self.whole(sums[:, 1:] / sums[:, :1])


class _Gate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.scales = nn.Conv2d(_SHAKE_WIDTH, width, 1)

    def forward(self, features: Tensor, shake: Tensor) -> Tensor:
        scales = 1 + self.scales(shake)
        if shake.shape[2:] == (1, 1):  # A whole row of them multiplies twice as fast.
            scales = scales.expand(-1, -1, 1, features.shape[3])
        else:
            scales = functional.interpolate(scales, features.shape[2:], mode="bilinear")
        return features * scales.contiguous(memory_format=torch.channels_last)


class _Level(nn.Module):
    def __init__(self, width: int, *deeper: int) -> None:
        super().__init__()
        self.before, self.after, self.inner = _Block(width), _Block(width), _Level(*deeper) if deeper else None
        if deeper:
            self.down = nn.Conv2d(width, deeper[0], 2, stride=2)
            self.up = nn.ConvTranspose2d(deeper[0], width, 2, stride=2)

    def forward(self, features: Tensor, shake: Tensor) -> Tensor:
        features = self.before(features, shake)
        if self.inner is not None:
            features = features + self.up(self.inner(self.down(features), shake))
        return self.after(features, shake)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        self.gate = _Gate(width)

    def forward(self, features: Tensor, shake: Tensor) -> Tensor:
        # Halved, so that the sum stays near its input's size with no normalisation.
        return torch.add(features, self.second(self.gate(self.first(features).relu_(), shake)), alpha=0.5)
