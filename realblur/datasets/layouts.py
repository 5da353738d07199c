"""The layouts that trainers expect, as data.

Templates take {subset} (RealBlur-J), {set} (RealBlur_J), {root} (the authors' name for the subset's folder), {split},
{scene}, {number} and {key}: a zero-padded name that is the same for both halves, so that they sort alike.
"""

from dataclasses import dataclass, field
from typing import Literal

Split = Literal["train", "valid", "test"]
AUTHORS_ROOTS = {
    "RealBlur-J": "RealBlur-J_ECC_IMCORR_centroid_itensity_ref",
    "RealBlur-R": "RealBlur-R_BM3D_ECC_IMCORR_centroid_itensity_ref",
}


@dataclass(frozen=True)
class Layout:
    gt: str
    blur: str
    usage: str
    """For the dataset card."""
    splits: dict[Split, str] = field(default_factory=lambda: {"train": "train", "test": "test"})
    """The consumer's word for each split that it has."""
    test_folders: tuple[str, str] | None = None
    """Templates in place of `gt` and `blur` for the test split."""
    index: str = ""
    """A text file for each subset and split."""
    line: str = ""
    """A pair's line in it. Also takes {gt}, {blur}, {height}, {width} and {fields}: its facts, in JSON."""
    shard: str = ""
    """If given, the pictures and {key}.json go into tar files of this name, which also takes {shard}."""
    hub_files: str = ""
    """The pattern by which the card tells the Hugging Face library where a split is."""
    bits: int = 8
    """The depth that the consumer reads."""
    crop: int = 256
    """The side of its training crops."""


LAYOUTS = {
    "realblur": Layout(
        "{root}/{scene}/gt/gt_{number}.png",
        "{root}/{scene}/blur/blur_{number}.png",
        "The lists hold one pair a line, ground truth first. Their paths start from this folder.",
        index="{set}_{split}_list.txt",
        line="{gt} {blur} ",
        bits=16,
    ),
    "mprnet": Layout(
        "Datasets/{set}/{split}/target/{key}.png",
        "Datasets/{set}/{split}/input/{key}.png",
        "Put `Datasets` in MPRNet's `Deblurring` folder, and set `TRAIN_DIR` and `VAL_DIR` in `training.yml`.",
    ),
    "restormer": Layout(
        "Datasets/{split}/{set}/target_crops/{key}.png",
        "Datasets/{split}/{set}/input_crops/{key}.png",
        "Put `Datasets` in Restormer's `Motion_Deblurring` folder. The `_crops` folders hold whole images.",
        splits={"train": "train", "valid": "val", "test": "test"},
        test_folders=("Datasets/test/{set}/target/{key}.png", "Datasets/test/{set}/input/{key}.png"),
        crop=384,
    ),
    "mimo-unet": Layout(
        "{set}/{split}/sharp/{key}.png",
        "{set}/{split}/blur/{key}.png",
        "Give MIMO-UNet `--data_dir` with the folder `{set}`.",
        splits={"train": "train", "valid": "valid", "test": "test"},
    ),
    "basicsr": Layout(
        "{set}/{split}/gt/{key}.png",
        "{set}/{split}/lq/{key}.png",
        "Set `dataroot_gt` to `{set}/train/gt` and `dataroot_lq` to `{set}/train/lq`. The meta file lies beside them.",
        index="{set}/{split}/meta_info.txt",
        line="{key}.png ({height},{width},3)",
    ),
    "huggingface": Layout(
        "{subset}/{split}/sharp/{key}.png",
        "{subset}/{split}/blur/{key}.png",
        '`datasets.load_dataset(THIS_FOLDER, "{subset}")` gives the columns `blur` and `sharp`.',
        index="{subset}/{split}/metadata.jsonl",
        line='{{"blur_file_name": "blur/{key}.png", "sharp_file_name": "sharp/{key}.png", {fields}}}',
        hub_files="{subset}/{split}/**",
    ),
    "webdataset": Layout(
        "{key}.sharp.png",
        "{key}.blur.png",
        "Give `webdataset.WebDataset` the files `{subset}/train-*.tar`. A sample has `blur.png`, `sharp.png`, `json`.",
        shard="{subset}/{split}-{shard:06}.tar",
    ),
}


def subset_words(subset: str) -> dict[str, str]:
    return {"subset": subset, "set": subset.replace("-", "_"), "root": AUTHORS_ROOTS.get(subset, subset)}
