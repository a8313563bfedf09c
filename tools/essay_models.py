"""What the front page runs: two of the atlas' encoders as ONNX files, and the sprites to try them on."""

import json
import shutil
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import shiftnb as sn
from shiftnb.datasets.cdsprites import COLORS, draw_latents
from shiftnb.datasets.sprites import REACH, SHAPES, distance_field
from shiftnb.datasets.task import SPLITS
from shiftnb.metrics.features import TaskFeatures, encode_task
from shiftnb.metrics.label_budget import few
from shiftnb.metrics.linear_probes import L2_WEIGHT
from shiftnb.models.heads import as_module
from shiftnb.sweeps.atlas import SHOWN_SEED
from tools.node_packages import package

ENCODERS = ("supervised", "simclr")
BUDGETS, DRAWS = (3, 10, 100, 3000), 5
RUNTIME = ("ort.wasm.min.mjs", "ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm")


@cache
def task(r_id: float = 1.0) -> sn.Task:
    return sn.cdsprites(r_id, seed=SHOWN_SEED)


@cache
def features(name: str) -> TaskFeatures:
    return encode_task(sn.atlas_run(name).encoder, task())


class Classifier(nn.Module):
    """An encoder of the atlas with its ID head. It gives the features and the logits."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.encoder = sn.atlas_run(name).encoder
        self.head = as_module(features(name).fitted("id_train", "shape"), features(name).rows("id_train"), len(SHAPES))
        self.eval()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.encoder(images)
        return encoded, self.head(encoded)


def labeled_rows(draw: int) -> list[int]:
    """The order in which one draw labels `ood_train`. The first three are one of each shape."""
    labels = task().ood_train.labels["shape"].numpy()
    rows: list[int] = few(labels, len(labels), np.random.default_rng([SHOWN_SEED, draw])).tolist()
    return rows


def refitted(name: str, n_labels: int, draw: int = 0) -> float:
    """The OOD accuracy of scikit-learn's head, on the labels that the page gives to its own."""
    train, test = (features(name).split(split, "shape") for split in ("ood_train", "ood_test"))
    rows = labeled_rows(draw)[:n_labels]
    head = features(name).fit(train, rows)
    if n_labels < len(train.labels):  # with so few the loss is nearly flat, and the default stops a point short
        head.set_params(logisticregression__tol=1e-10, logisticregression__max_iter=1000)
        head.fit(train.features[rows].astype(np.float64), train.labels[rows])
    return test.accuracy(head.predict(test.features))


def sprite_rows(split: str) -> list[list[float]]:
    """A split as rows of (shape, scale, angle, x, y, color), from which the page draws the same images."""
    labels, rng = getattr(task(), split).labels, np.random.default_rng([SHOWN_SEED, SPLITS.index(split)])
    n = len(labels["shape"])
    latents = draw_latents(n, "classroom", rng)[rng.permutation(n)]  # as `sprite_split` draws them
    rows: list[list[float]] = np.column_stack([latents, labels["color"]]).round(5).tolist()
    return rows


def write_models(folder: Path) -> None:
    for name in ENCODERS:
        torch.onnx.export(
            Classifier(name),
            (task().ood_test.images[:2] / 255,),
            folder / f"{name}.onnx",
            input_names=["images"],
            output_names=["features", "logits"],
            dynamic_shapes=({0: "n"},),
            external_data=False,
            verbose=False,
        )
    for name in RUNTIME:
        shutil.copy(package("onnxruntime-web") / "dist" / name, folder)
    torch.stack([distance_field(shape) for shape in SHAPES]).numpy().astype("<f4").tofile(folder / "shapes.bin")
    data: dict[str, Any] = {"train": sprite_rows("ood_train"), "test": sprite_rows("ood_test"), "penalty": L2_WEIGHT}
    data["draws"] = [labeled_rows(draw) for draw in range(DRAWS)]
    (folder / "sprites.json").write_text(json.dumps(data, separators=(",", ":")), encoding="utf-8")


DRAWING = {"shapes": SHAPES, "paints": list(COLORS.values()), "reach": REACH}  # what the page's renderer must know
