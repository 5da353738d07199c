"""What a scene's reference pair hands on to its blur pairs, by way of its record's `transforms`."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Reference:
    homography: np.ndarray
    """From the blur camera's output pixels to the sharp camera's."""
    brightness: dict[str, np.ndarray]
    """For each rendering and channel, how many times brighter the blur camera's picture was."""
    colours: dict[str, np.ndarray]
    """For each rendering, the paper's alpha and beta: (2, channels). Empty in precise mode."""

    @classmethod
    def from_transforms(cls, transforms: dict[str, Any]) -> Reference:
        if reason := why_no_reference(transforms):
            raise ValueError(f"the pair cannot serve as a reference: {reason}")
        brightness, colours = (
            {name: np.array(values) for name, values in transforms.get(key, {}).items()}
            for key in ("brightness", "colours")
        )
        return cls(np.array(transforms["warp"]["homography"]), brightness, colours)


def why_no_reference(transforms: dict[str, Any]) -> str | None:
    """Why a pair with these `transforms` cannot serve as a reference, or None if it can."""
    if "warp" not in transforms:
        return "it could not be aligned at all"
    if not transforms.get("brightness"):
        return "one of its frames is black or blown out, so it was never aligned"
    estimates = [transforms["warp"]["homography"], *transforms["brightness"].values()]
    if not all(np.isfinite(np.array(values, float)).all() for values in estimates):
        return "its alignment did not converge"
    return None
