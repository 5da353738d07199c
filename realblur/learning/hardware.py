"""The device that trains, and this process's place among those that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import distributed

from realblur.learning.run import LearningError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    half: torch.dtype | None
    """The 16-bit type for mixed precision, if the device computes in one natively."""
    rank: int = 0
    processes: int = 1

    def __str__(self) -> str:
        return f"{self.device.type}, {str(self.half or torch.float32).removeprefix('torch.')}"

    @property
    def leads(self) -> bool:
        """The first process alone reads and writes the run, and speaks."""
        return self.rank == 0

    def autocast(self) -> Any:
        return torch.autocast(self.device.type, self.half, enabled=self.half is not None)

    def from_leader[Shared](self, value: Shared | None) -> Shared:
        """Every process must ask. The others may be on machines that cannot see the run's folder."""
        values: list[Any] = [value]
        if self.processes > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def means(self, *values: float) -> list[float]:
        """Over the processes, which so agree on the time and on when to stop."""
        if self.processes == 1:
            return list(values)
        sums = torch.tensor(values, device=self.device)
        distributed.all_reduce(sums)
        return (sums / self.processes).tolist()


@contextmanager
def found_hardware(use_gpu: bool) -> Iterator[Hardware]:
    device = (torch.accelerator.current_accelerator(check_available=True) if use_gpu else None) or torch.device("cpu")
    if device.type != "cpu":
        index, count = int(os.environ.get("LOCAL_RANK", 0)), torch.accelerator.device_count()
        if index >= count:
            raise LearningError(f"torchrun started more processes than this machine has GPUs ({count})")
        device = torch.device(device.type, index)
        torch.accelerator.set_device_index(index)
        torch.backends.cudnn.benchmark = True
    if "WORLD_SIZE" not in os.environ or "RANK" not in os.environ:
        yield Hardware(device, _half_type(device))
        return
    distributed.init_process_group(distributed.get_default_backend_for_device(device))
    try:
        yield Hardware(device, _half_type(device), distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _half_type(device: torch.device) -> torch.dtype | None:
    if device.type == "cpu":  # Where bfloat16 is only emulated, it is several times slower than float32.
        has = torch.cpu.get_capabilities()
        return torch.bfloat16 if has.get("avx512_bf16") or has.get("amx_bf16") else None
    native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16
