"""Simulated shots of photographs: some to train on, and those of other photographs to test on."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import realblur
from benchmarks.shots import write_frame, write_pair
from capture.bench import Cue
from capture.simulator.hands import take_for
from capture.simulator.studio import Studio
from capture.simulator.take import Take
from ingest.dataset import Dataset
from ingest.files.decode import camera_of, canvas_of, decode_jpeg
from ingest.files.images import encode_png
from postprocess.imaging.pixels import quantise
from postprocess.imaging.resampling import draw, locate
from realblur.datasets.names import find_files, is_picture
from rig.config import RigConfig
from rig.config_file import render_config
from rig.simulator_settings import SimulatorSettings

SENSOR_SCALE = 0.25
"""The smallest sensor that still gives the paper's 680 x 773 pixels."""
BLUR_PAIRS, TEST_SCENES, FOLDS = 6, 4, 4
_SEEDS = {"train": 0, "test": 2}


@dataclass(frozen=True)
class TrainingSets:
    """Each set is made when it is first asked for, and kept in `root`."""

    root: Path
    photos: Path
    scenes: int
    fold: int = 0
    """Every fourth photograph, from this one, is kept for testing."""

    def training(self, mode: str) -> Path:
        """With no test split of its own."""
        if not (folder := self.root / "train" / f"{mode}-export").exists():
            realblur("export", self._dataset("train", mode), "--test-share", 0, "--out", folder)
        return folder

    def synthetic(self, alignment: str) -> Path:
        """About as many pairs as were shot, of the same photographs, with shakes of the same range."""
        if not (folder := self.root / "train" / f"{alignment}-export").exists():
            photos, made = self._photographs("train"), self.root / "train" / alignment
            kernels = -(-self.scenes * BLUR_PAIRS // len(list(photos.iterdir())))
            sizes = "--kernels", kernels, "--min-blur", 4, "--max-side", 1000
            realblur("synthesize", photos, "--out", made, "--align", alignment, *sizes)
            realblur("export", made, "--test-share", 0, "--out", folder)
        return folder

    def test_pairs(self) -> Path:
        """As precise mode makes them, with the sharp camera's noise."""
        return self._dataset("test", "precise")

    def true_pairs(self) -> Path:
        """The same blurred images, with the blur camera's own view from its mean pose, free of noise, as truth."""
        if (folder := self.root / "test" / "true").exists():
            return folder
        dataset, studio = Dataset(self.test_pairs()), self._studio("test")
        camera, canvas = camera_of(studio.config, "blur"), canvas_of(studio.config)
        with TemporaryDirectory(dir=self.root) as scratch:
            for record in (record for record in dataset.records() if record.accepted and record.kind == "blur"):
                take = replace(_take(studio, int(record.scene.removeprefix("scene")), record.number), steady=True)
                frame = write_frame(studio, take, "blur", Path(scratch), raw=False, noisy=False)
                sharp = draw(decode_jpeg(frame.jpeg, "blur", studio.config, 1), camera, canvas, locate(camera, canvas))
                trim, images = record.transforms["trim"], dataset.images(record)
                gt, blur = (Path(scratch, "true", *path.parts[-3:]) for path in images)
                for path in (gt, blur):
                    path.parent.mkdir(parents=True, exist_ok=True)
                sharp = sharp[trim["top"] : trim["bottom"], trim["left"] : trim["right"]]
                gt.write_bytes(encode_png(quantise(sharp, np.uint8)))
                shutil.copyfile(images.blur, blur)
            Path(scratch, "true").rename(folder)
        return folder

    def _dataset(self, side: str, mode: str) -> Path:
        """Ingest goes on where it was stopped, and does nothing to a finished dataset."""
        shots, rig, dataset = (self.root / side / name for name in ("shots", "rig.yaml", mode))
        if not rig.exists():
            studio = self._studio(side)
            for scene in range(1, 1 + (self.scenes if side == "train" else TEST_SCENES)):
                for number in range(1, 2 + BLUR_PAIRS):
                    write_pair(studio, _take(studio, scene, number), shots, raw=False)
            rig.write_text(render_config(studio.config))
        realblur("ingest", shots, "--out", dataset, "--config", rig, "--mode", mode, "--once", "--workers", 1)
        return dataset

    def _photographs(self, side: str) -> Path:
        folder = self.root / side / "photos"
        folder.mkdir(parents=True, exist_ok=True)
        for place, path in enumerate(filter(is_picture, find_files(self.photos))):
            if (place % FOLDS == self.fold) == (side == "test"):
                shutil.copyfile(path, folder / path.name)
        return folder

    def _studio(self, side: str) -> Studio:
        settings = SimulatorSettings(sensor_scale=SENSOR_SCALE, photos=str(self._photographs(side)), seed=_SEEDS[side])
        return Studio(RigConfig(simulator=settings))


def _take(studio: Studio, scene: int, number: int) -> Take:
    """The reference pair is first, and then come the simulated operator's shakes."""
    return take_for(studio.config, Cue(scene, number, move=number > 1))
