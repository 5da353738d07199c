import multiprocessing
import pickle
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from ingest.dataset import Dataset
from realblur.datasets import loader
from realblur.datasets.loader import PairDataset
from realblur.datasets.pairs import read_rgb
from rig.errors import RealBlurError
from tests.realblur.datasets.sets import make_dataset, save, shot


@pytest.fixture
def ramps(tmp_path):
    """Five 16-bit pairs whose values say where they are. The blurred image is one more than the truth."""
    for n in range(5):
        gt = np.stack([*np.indices((40, 50)), np.full((40, 50), 1000 + n)], axis=2).astype(np.uint16)
        save(tmp_path / f"ramps/sharp/{n}.png", gt)
        save(tmp_path / f"ramps/blur/{n}.png", gt + 1)
    return tmp_path / "ramps"


def epoch(samples):
    return [np.asarray(sample["gt"]).tobytes() for sample in samples]


def test_crops_and_flips_are_aligned_varied_and_keep_16_bits(ramps):
    samples, corners, directions = PairDataset(ramps, crop=38), set(), set()
    for _ in range(150):
        gt, blur = (np.rint(image * 65535) for image in map(samples[3].get, ("gt", "blur")))
        assert gt.shape == (3, 38, 38)
        assert np.array_equal(blur, gt + 1)
        assert (gt[2] == 1003).all()
        corners.add((gt[0].min(), gt[1].min()))
        directions.add(tuple(gt[:2, 1, 1] - gt[:2, 0, 0]))
    assert (set(np.array(list(corners))[:, 0]), max(left for _, left in corners)) == ({0, 1, 2}, 12)
    assert len(directions) == 4


def test_epochs_differ_and_follow_from_the_seed(ramps):
    samples, twin, other = (PairDataset(ramps, crop=8, seed=seed) for seed in (1, 1, 2))
    first, second = epoch(samples), epoch(samples)
    assert epoch(twin) == first != second
    assert epoch(other) != first
    samples.set_epoch(1)
    assert epoch(pickle.loads(pickle.dumps(samples))) == second == epoch(samples)


def test_a_spawned_worker_moves_the_epoch_on_for_all(ramps):
    samples, twin = PairDataset(ramps, crop=8), PairDataset(ramps, crop=8)
    worker = multiprocessing.get_context("spawn").Process(target=list, args=(samples,))
    worker.start()
    worker.join()
    assert epoch(samples) == [epoch(twin), epoch(twin)][1]


def test_the_test_split_is_whole_images_of_other_scenes(six_scenes):
    train, test = PairDataset(six_scenes), PairDataset(six_scenes, "test", subset="R")
    assert [sample["name"] for sample in test] == [f"scene00{s}_blur_{n}" for s in (1, 6) for n in (2, 10)]
    assert np.allclose(test[0]["gt"].transpose(1, 2, 0), shot(1, 2, "RealBlur-R")[0] / 65535, atol=1e-7)
    assert {sample["name"][:8] for sample in train} == {f"scene00{s}" for s in (2, 3, 4, 5)}
    assert (train[0]["blur"].shape, train[0]["blur"].dtype) == ((3, 256, 256), np.float32)


def test_sets_are_mixed_in_equal_shares_or_by_weight(six_scenes, ramps):
    mixed = PairDataset([six_scenes, ramps], crop=4)
    assert Counter(sample["source"] for sample in mixed) == {0: 12, 1: 12}
    repeats = Counter(sample["name"] for _ in range(5) for sample in mixed if sample["source"])
    assert list(repeats.values()) == [12] * 5
    weighted = PairDataset([six_scenes, ramps], crop=4, weights=[4, 1])
    assert Counter(sample["source"] for sample in weighted) == {0: 20, 1: 5}


def test_bad_requests_are_named(six_scenes):
    with pytest.raises(RealBlurError, match="no train pairs"):
        PairDataset(six_scenes / "RealBlur-J/scene001")
    with pytest.raises(ValueError, match="weight"):
        PairDataset(six_scenes, weights=[0])


def test_the_tools_import_nothing_heavy():
    modules = (
        "realblur.datasets.loader, realblur.evaluation.tables, realblur.datasets.export, realblur.datasets.synthesis"
    )
    check = f"import sys, {modules}; assert not {{'torch', 'numba', 'scipy', 'gphoto2'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("options", [{"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}])
def test_pytorch_gets_the_same_epochs_with_any_workers(torch, ramps, options):
    batches = torch.utils.data.DataLoader(PairDataset(ramps, crop=8), batch_size=2, **options)
    alone = PairDataset(ramps, crop=8)
    for _ in range(2):
        assert [image.numpy().tobytes() for batch in batches for image in batch["gt"]] == epoch(alone)


def test_masks_follow_the_crops_and_a_pair_without_one_is_all_trusted(tmp_path):
    dataset = Dataset(make_dataset(tmp_path / "set", [1], numbers=(2, 4)))
    for subset in ("J", "R"):
        gt = shot(1, 2, f"RealBlur-{subset}")[0]
        limit = np.median(gt[..., 0])
        save(dataset.root / "masks/scene001/mask_2.png", np.uint8(255) * (gt[..., 0] > limit))
        samples = PairDataset(dataset.root, "all", subset=subset, crop=56, masks=True)
        for marked, plain in (list(samples) for _ in range(3)):
            assert np.array_equal(marked["mask"], np.rint(marked["gt"][:1] * np.iinfo(gt.dtype).max) > limit)
            assert np.array_equal(plain["mask"], np.ones((1, 56, 56)))
    assert "mask" not in PairDataset(dataset.root, "all")[0]


@pytest.mark.parametrize(("cache_gb", "decoded_again"), [(1, 0), (5e-5, 3), (0, 5)])
def test_a_pair_is_decoded_once_while_the_cache_has_room(ramps, cache_gb, decoded_again, monkeypatch):
    samples, uncached = PairDataset(ramps, crop=8, cache_gb=cache_gb), PairDataset(ramps, crop=8, cache_gb=0)
    expected, read = [epoch(uncached), epoch(uncached)], []
    assert epoch(samples) == expected[0]
    monkeypatch.setattr(loader, "read_rgb", lambda path: read.append(path) or read_rgb(path))
    assert epoch(samples) == expected[1]
    assert len(read) == 2 * decoded_again


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_what_a_worker_decodes_is_kept_for_all(ramps, method):
    samples, expected = PairDataset(ramps, "test"), epoch(PairDataset(ramps, "test"))
    worker = multiprocessing.get_context(method).Process(target=list, args=(samples,))
    worker.start()
    worker.join()
    shutil.rmtree(ramps)
    assert epoch(samples) == expected


def test_validation_places_are_left_out_of_training_on_request(six_scenes):
    def scenes(*split, **options):
        return {sample["name"][:8] for sample in PairDataset(six_scenes, *split, **options)}

    assert scenes() - scenes(validation=True) == scenes("valid") == {"scene003"}
