"""The comparison in docs/pacs.md: the repairs of two pretrained models and their untrained controls, on sketches.

It adds what results/pacs.csv lacks, so it resumes after a kill. Delete the file to measure it all again.
"""

from typing import Any

import numpy as np
import pandas as pd
from torch import nn
from torchvision.transforms import v2

import shiftnb as sn
from benchmarks import pages
from benchmarks.comparisons import measure_missing, repair_table
from shiftnb.auditing.controls import untrained
from shiftnb.datasets.controllable import take_from_cells
from shiftnb.io.folders import data_folder
from shiftnb.models.pretrained import Pretrained
from shiftnb.paper.tables import mean_and_spread
from shiftnb.sweeps.atlas import SEEDS

FILE, PAGE = pages.ROOT / "results/pacs.csv", pages.ROOT / "docs/pacs.md"
MODELS = {"ResNet-18": "timm/resnet18.a1_in1k", "DINOv2": "facebook/dinov2-small"}
OOD, PER_CELL, SIDE, FULL_SIDE = "sketch", 80, 112, 224
REPAIRS = ["none", "prior_shift", "adabn", "dfr", "ood_head", "pooled_head"]
_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}  # which both models were trained with


def sample(per_cell: int, seed: int = 0) -> list[Any]:
    """The images, labels and domains of this many pictures from each domain and class."""
    with np.load(data_folder() / "pacs48.npz") as file:
        arrays = [file[name] for name in ("images", "labels", "domains")]
    cells = pd.MultiIndex.from_arrays(arrays[1:]).factorize()[0]
    rows = take_from_cells(cells, np.full(cells.max() + 1, per_cell), seed=seed)
    return [each[rows] for each in arrays]


def encoder(network: str, weights: str, seed: int) -> nn.Module:
    """The model at half of its usual side, which is a quarter of the work."""
    model, resize = sn.load_model(MODELS[network], device="cpu"), v2.Resize(SIDE, v2.InterpolationMode.BICUBIC)
    assert isinstance(model, Pretrained)
    normalize = v2.Normalize(**_IMAGENET)
    if MODELS[network].startswith("timm/"):
        model.prepare = lambda images: normalize(resize(images) / 255)
    else:
        model.prepare = lambda images: {"pixel_values": normalize(resize(images) / 255)}
    return model if weights == "pretrained" else untrained(model, seed)


def measure(side: int, seed: int, network: str, weights: str) -> pd.DataFrame:
    task = sn.from_arrays(*sample(PER_CELL, seed), ood=OOD, name="pacs", seed=seed)
    name = f"{network}, {weights}"
    if side == FULL_SIDE:
        model = sn.load_model(MODELS[network], device="cpu")
        return sn.compare({name: model}, task, seed=seed, progress=False)
    models = {name: encoder(network, weights, seed)}
    return sn.compare(models, task, repairs=REPAIRS, seed=seed, progress=False)


def tables() -> dict[str, str]:
    """The page's computed parts, by the name of their marker."""
    rows = pd.read_csv(FILE).sort_values(["side", "network", "weights"], ascending=[True, False, True], kind="stable")
    parts, lines = {}, []
    for (side, name), own in rows.groupby(["side", "model"], sort=False):
        old, new = (own[own["repair"] == repair].set_index("seed") for repair in ("none", "ood_head"))
        before, after, refitted = old["id_accuracy"], old["ood_accuracy"], new["ood_accuracy"]
        scores = before, after, refitted, refitted - after, before - refitted
        lines.append([name, side, *map(mean_and_spread, scores)])
        if side == SIDE and name == "ResNet-18, pretrained":
            parts["repairs"] = repair_table(own)
    header = ["Features", "Pixels", "`acc_id`", "`acc_ood_id_head`", "`acc_ood`", "b", "s"]
    return parts | {"overall": pages.table(header, lines)}


if __name__ == "__main__":
    cells = [
        {"side": SIDE, "seed": seed, "network": network, "weights": weights}
        for network in reversed(MODELS)  # the slower first
        for weights in ("pretrained", "untrained")
        for seed in SEEDS
    ]
    cells += [{"side": FULL_SIDE, "seed": SEEDS[0], "network": each, "weights": "pretrained"} for each in MODELS]
    measure_missing(FILE, measure, cells)
