"""The baseline for training's speed: the small network in a bare loop, on pictures that are all in memory."""

import time
from pathlib import Path

import cv2
import numpy as np
import torch

from realblur.learning.signature import blur_signature
from realblur.learning.small_network import SmallNetwork

BATCH, CROP = 8, 96


def crops_per_second(folder: Path, seconds: float) -> float:
    blurred = sorted(folder.glob("*/*/blur/*.png"))
    files = [(blur, blur.parents[1] / "gt" / blur.name.replace("blur", "gt")) for blur in blurred]
    pairs, rng = [np.dstack([cv2.imread(str(path)) for path in pair]) for pair in files], np.random.default_rng(0)
    network = SmallNetwork().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3, betas=(0.9, 0.95), weight_decay=0, fused=True)
    steps, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds:
        crops = []
        for pair in (pairs[place] for place in rng.integers(len(pairs), size=BATCH)):
            top, left = (rng.integers(side - CROP) for side in pair.shape[:2])
            crops.append(np.rot90(pair[top : top + CROP, left : left + CROP], rng.integers(4))[:: rng.choice([1, -1])])
        blur, gt = (torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2) / 255).split(3, 1)
        signature = blur_signature(blur)
        with torch.autocast("cpu", torch.bfloat16):
            [estimate] = network(blur, signature)
        loss = ((estimate - gt) ** 2).mean((1, 2, 3)).add(1e-4).log().mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        steps += 1
    return BATCH * steps / elapsed
