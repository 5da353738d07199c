"""SRN-DeblurNet: Tao, Gao, Shen, Wang and Jia, "Scale-recurrent Network for Deep Image Deblurring", CVPR 2018."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDTHS = (32, 64, 128)
_BLOCKS, _SCALES = 3, 3


class ScaleRecurrentNetwork(nn.Module):
    """One encoder and decoder, run from the coarsest scale to the finest. A ConvLSTM carries its state across.

    Gives an estimate for each scale, the finest first. Sides must be multiples of 16.
    """

    def __init__(self) -> None:
        super().__init__()
        narrow, middle, wide = _WIDTHS
        self.encoders = nn.ModuleList([_encoder(6, narrow, 1), _encoder(narrow, middle, 2), _encoder(middle, wide, 2)])
        self.gates = nn.Conv2d(2 * wide, 4 * wide, 3, padding=1)
        self.decoders = nn.ModuleList([_decoder(wide, middle), _decoder(middle, narrow)])
        self.last_blocks, self.to_picture = nn.Sequential(*_blocks(narrow)), nn.Conv2d(narrow, 3, 5, padding=2)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, blur: Tensor, signature: Tensor | None = None) -> list[Tensor]:
        """The published network takes no `signature`."""
        estimates: list[Tensor] = []
        state = None
        for halvings in reversed(range(_SCALES)):
            given = functional.avg_pool2d(blur, 2**halvings)
            features, skips = torch.cat([given, _doubled(estimates[0]) if estimates else given], 1), []
            for encoder in self.encoders:
                skips.append(features := encoder(features))
            hidden, cell = [torch.zeros_like(features)] * 2 if state is None else map(_doubled, state)
            enter, forget, emit, candidate = self.gates(torch.cat([features, hidden], 1)).chunk(4, 1)
            cell = (forget + 1).sigmoid() * cell + enter.sigmoid() * candidate.tanh()  # It starts out remembering.
            features = emit.sigmoid() * cell.tanh()
            state = features, cell
            for decoder, skip in zip(self.decoders, skips[-2::-1], strict=True):
                features = decoder(features) + skip
            features = self.last_blocks(features)
            with torch.autocast(blur.device.type, enabled=False):  # bfloat16 has fewer levels than a picture.
                estimates.insert(0, self.to_picture(features.float()))
        return estimates


class _ResBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 5, padding=2) for _ in range(2))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.second(self.first(features).relu_())


def _blocks(width: int) -> list[nn.Module]:
    return [_ResBlock(width) for _ in range(_BLOCKS)]


def _encoder(given: int, width: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(given, width, 5, stride, padding=2), nn.ReLU(), *_blocks(width))


def _decoder(width: int, made: int) -> nn.Module:
    return nn.Sequential(*_blocks(width), nn.ConvTranspose2d(width, made, 4, stride=2, padding=1), nn.ReLU())


def _doubled(planes: Tensor) -> Tensor:
    return functional.interpolate(planes, scale_factor=2.0, mode="bilinear")
