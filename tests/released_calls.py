"""Calls whose stored results are pinned in tests/released/. They use generated data, and only public names.

To pin a release, run `python -m tests.released_calls FOLDER` with that release installed. Never rewrite a folder.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

import shiftnb as sn
from tests import wilds_layouts

TINY = {"steps": 3, "width": 2, "n_features": 4, "device": "cpu", "progress": False}
MEANS = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())


def task(**options):
    """Whole numbers only, so that every machine makes the same bytes. The label is red in two domains, green in one."""
    rng = np.random.default_rng(0)
    labels, domains = rng.integers(2, size=600), np.arange(600) % 3
    images = rng.integers(60, size=(600, 8, 8, 3)) + rng.integers(90, size=(600, 1, 1, 3))
    images[np.arange(600), :, :, domains // 2] += 60 * labels[:, None, None]
    names = np.array(["cat", "dog"])[labels], np.array(["north", "south", "west"])[domains]
    return sn.from_arrays(images.astype(np.uint8), *names, ood="west", **options)


class Shrink(sn.Objective):
    def build(self, power=2):
        self.power = power

    def loss(self, batch):
        return (self.encoder(batch.views()).std(0) - 1).abs().pow(self.power).mean()


def own_encoder():
    encoder = nn.Sequential(MEANS, nn.Linear(3, 2))
    encoder[1].load_state_dict({"weight": torch.tensor([[1.0, 0, -1], [0, 1, -1]]), "bias": torch.zeros(2)})
    return encoder


def stop_halfway(share):
    if share > 0.5:
        raise KeyboardInterrupt


# Each takes a folder in Camelyon17's layout.
RUNS = {
    "supervised": lambda _: sn.train(task(), "supervised", **TINY),
    "controlled shift": lambda _: sn.train(task(r_id=1), "simclr", hidden=4, projection=4, seed=2, **TINY),
    "tracked": lambda _: sn.train(task(), "vae", track=1, n_latents=2, decoder_width=2, **TINY),
    "own objective": lambda _: sn.train(task(), Shrink, cache="shrink-1", **TINY),
    "own encoder": lambda _: sn.train(
        task(), "supervised", encoder=own_encoder(), cache="mine", steps=3, device="cpu", progress=False
    ),
    "folds and candidates": lambda root: sn.train(sn.camelyon17(root=root), "supervised", track=[3], **TINY),
    "paper scale": lambda _: sn.train(sn.cdsprites(0.9, scale="paper"), "supervised", crop=0.08, **TINY),
}
SWEEPS = {
    "task": lambda _, **more: sn.sweep([task()], ["supervised", "pixels"], seeds=[0, 1], **TINY, **more),
    "sgd head": lambda _, **more: sn.sweep([task()], ["supervised"], head="sgd", **TINY, **more),
    "scikit-learn head": lambda _, **more: sn.sweep(
        [task()], ["supervised"], head=LogisticRegression(C=3), **TINY, **more
    ),
    "own objective": lambda _, **more: sn.sweep([task()], [Shrink], cache="shrink-1", **TINY, **more),
    "folds": lambda root, **more: sn.sweep(["camelyon17"], ["untrained"], r_id=[None], root=root, **TINY, **more),
    "r_ood": lambda _, **more: sn.sweep(
        ["cdsprites"], ["supervised"], r_id=[0.9], r_ood=[0, 0.5], scale="paper", crop=0.08, **TINY, **more
    ),
}


def interrupted(progress):
    return sn.train(task(), "supervised", **TINY | {"steps": 10, "progress": progress})


def audit():
    classifier = nn.Sequential(own_encoder(), nn.Linear(2, 2))
    classifier[1].load_state_dict({"weight": torch.tensor([[-1.0, 0], [1, 0]]), "bias": torch.tensor([0.1, -0.1])})
    return sn.audit(classifier, task(), layer="before:0.1", head="fixed", each_domain=True, progress=False)


def write(folder):
    os.environ["SHIFTNB_HOME"] = str(folder / "home")
    with tempfile.TemporaryDirectory() as root:
        wilds_layouts.write_camelyon17(Path(root))
        losses = {name: call(root).history.loss.tolist() for name, call in RUNS.items()}
        for name, call in SWEEPS.items():
            call(root, workers=1).to_csv(folder / f"sweep {name}.csv".replace(" ", "_"), index=False)
    (folder / "losses.json").write_text(json.dumps(losses, indent=1) + "\n")
    for file in ("audit.json", "head.safetensors"):
        audit().save(folder / file)
    for cache in ("images", "results"):
        shutil.rmtree(folder / "home" / cache)
    try:
        interrupted(stop_halfway)
    except KeyboardInterrupt:
        print("Wrote", folder)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
