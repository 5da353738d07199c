"""Muon (Jordan et al. 2024): momentum whose matrix is made nearly orthogonal, so that weak directions are learnt too.

PyTorch's own takes no convolutions.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
"""The published polynomial, which drives every singular value towards 1."""


class Muon(torch.optim.Optimizer):
    def __init__(
        self,
        weights: Iterable[Tensor],
        lr: float,
        weight_decay: float,
        dtype: torch.dtype,
        momentum: float = 0.9,
        iterations: int = 4,
    ) -> None:
        alike = defaultdict(list)
        for weight in weights:
            alike[weight.shape].append(weight)
        super().__init__([{"params": group} for group in alike.values()], {"lr": lr, "weight_decay": weight_decay})
        self._dtype, self._momentum, self._iterations = dtype, momentum, iterations

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        for group in self.param_groups:
            weights = group["params"]
            gradients = torch.stack([weight.grad.flatten(1) for weight in weights])
            momentum = self.state[weights[0]].setdefault("momentum", torch.zeros_like(gradients))
            ahead = gradients.lerp_(momentum.lerp_(gradients, 1 - self._momentum), self._momentum)
            for weight, update in zip(weights, _orthogonal(ahead.to(self._dtype), self._iterations), strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.view_as(weight), alpha=group["lr"])


def _orthogonal(matrices: Tensor, iterations: int) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT, iterations).mT
    a, b, c = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(iterations):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices
