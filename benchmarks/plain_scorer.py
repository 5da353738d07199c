"""The benchmark's score as its authors define it, with no short cut: the yardstick for `realblur evaluate`.

python -m benchmarks.plain_scorer RESULTS TRUTHS scores equal names, one process a core, and prints the means.
"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from skimage.metrics import structural_similarity


def score(truth: np.ndarray, result: np.ndarray) -> tuple[float, float]:
    """PSNR and SSIM of two 8-bit RGB images."""
    truth, result = truth.astype(np.float32) / 255, result.astype(np.float32) / 255
    result = result * ((truth * result).sum() / (result * result).sum())
    greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (truth, result)]
    never_early = (cv2.TERM_CRITERIA_COUNT, 100, 0)
    _, homography = cv2.findTransformECC(*greys, np.eye(3, dtype="f4"), cv2.MOTION_HOMOGRAPHY, never_early, None, 5)

    def warped(image: np.ndarray, method: int, border: int) -> np.ndarray:
        flags = method | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(image, homography, truth.shape[1::-1], flags=flags, borderMode=border)

    mask = warped(np.ones_like(result), cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
    truth, result = truth * mask, warped(result, cv2.INTER_CUBIC, cv2.BORDER_REFLECT) * mask
    _, similarity = structural_similarity(
        truth, result, channel_axis=2, gaussian_weights=True, use_sample_covariance=False, data_range=1, full=True
    )
    psnr = -10 * np.log10(((truth - result) ** 2)[mask > 0].mean(dtype=float))
    return float(psnr), float(similarity[5:-5, 5:-5][mask[5:-5, 5:-5] > 0].mean(dtype=float))


def _score_files(truth: Path, result: Path) -> tuple[float, float]:
    cv2.setNumThreads(1)
    return score(*(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in (truth, result)))


if __name__ == "__main__":
    results = sorted(Path(sys.argv[1]).glob("*.png"))
    with ProcessPoolExecutor() as pool:
        scores = list(pool.map(_score_files, [Path(sys.argv[2], path.name) for path in results], results))
    print(json.dumps({path.stem: pair for path, pair in zip(results, scores, strict=True)}))
