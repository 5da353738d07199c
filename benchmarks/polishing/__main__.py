"""Trains the network of `postprocess/shake/polish.py`: python -m benchmarks.polishing [--out FILE]."""

import argparse
import random
from pathlib import Path

import torch
from tqdm import tqdm

from benchmarks.polishing.examples import MAPS, example
from benchmarks.polishing.network import Polisher, write_onnx
from benchmarks.polishing.training import Trainer, varied_batch
from ingest.cores import keep_freed_memory
from postprocess.shake.polish import NETWORK
from realblur.learning.hardware import found_hardware
from realblur.support.processes import in_processes

_ASIDE, _REPORTS = 0.02, 10
"""This share of the examples is never learnt from, and is scored so many times."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streets", type=int, default=6500, help="each takes 2.6 MB of the learning device's memory")
    parser.add_argument("--steps", type=int, default=35_000)
    parser.add_argument("--batch", type=int, default=6)
    parser.add_argument("--out", type=Path, default=NETWORK)
    options = parser.parse_args()
    keep_freed_memory()
    torch.manual_seed(0)
    random.seed(0)
    with found_hardware(use_gpu=True) as hardware:
        examples, trainer = _examples(options.streets, hardware.device), Trainer(Polisher(), hardware)
        aside = max(round(_ASIDE * len(examples)), 1)
        for step in tqdm(range(1, options.steps + 1), "learning"):
            trainer.step(varied_batch(examples[aside:], options.batch), (step - 0.5) / options.steps)
            if step * _REPORTS % options.steps < _REPORTS:
                tqdm.write(trainer.score(examples[:aside]))
    write_onnx(trainer.network, options.out)


def _examples(streets: int, device: torch.device) -> torch.Tensor:
    examples, count = torch.empty((streets, *MAPS), dtype=torch.float16, device=device), 0
    for maps in tqdm(in_processes(example, range(streets), None), "drawing streets", streets):
        if maps is not None:
            examples[count] = torch.from_numpy(maps)
            count += 1
    return examples[:count]


if __name__ == "__main__":
    main()
