"""The experiments behind the claims page's causes, and the results page's figures on whitening and flips.

Each gives rows of results/causes.csv: a condition, a seed, and the six figures.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import SGDClassifier
from torch import Tensor, nn

import shiftnb as sn
from benchmarks import pages
from shiftnb.datasets.cdsprites import SIZES, Sprites, sprite_task
from shiftnb.datasets.registry import DATASETS
from shiftnb.datasets.task import SPLITS
from shiftnb.io.on_demand import OnDemand
from shiftnb.metrics.features import encode_task
from shiftnb.objectives.registry import OBJECTIVES
from shiftnb.objectives.vae import VAE
from shiftnb.sweeps.atlas import SEEDS
from shiftnb.sweeps.jobs import short_hash
from shiftnb.training.building import default_recipe, objective_title

FILE = pages.ROOT / "results/causes.csv"
Findings = Iterator[tuple[str, str, dict[str, float]]]  # the row of a table, its column, and the figures


def trained(task: sn.Task, objective: str, **settings: Any) -> sn.Run:
    with warnings.catch_warnings(action="ignore"):  # of collapse, and of the wait at paper scale
        return sn.train(task, objective, seed=task.seed, device="cpu", progress=False, **settings)


def with_reach(task: sn.Task, reach: float) -> sn.Task:
    """The paper's sprites, moved to within `reach` pixels of the center. Their own is 16."""
    splits = {}
    for name in SPLITS:
        split = getattr(task, name)
        latents = split.images.source.latents.clone()
        latents[:, 3:] = 32 + (latents[:, 3:] - 32) * reach / 16
        source = Sprites(latents, split.images.source.colors, "paper")
        splits[name] = replace(split, images=OnDemand(source, split.images.rows))
    return replace(task, **splits)


def roaming(reach: float, seed: int) -> sn.Task:
    """Classroom CdSprites on dSprites' 64-pixel canvas."""
    return replace(with_reach(sprite_task(SIZES["classroom"], 1.0, 0.0, "paper", seed), reach), scale="classroom")


class Code(nn.Module):
    """A VAE read at its bottleneck: the mean of its posterior."""

    def __init__(self, vae: VAE) -> None:
        super().__init__()
        self.vae = vae

    def forward(self, images: Tensor) -> Tensor:
        return self.vae.posterior(images)[0]


def movement(seed: int) -> Findings:
    """The classroom VAE, as its sprites move further, and read at two layers."""
    makers: dict[str, Callable[[], sn.Task]] = {
        "32 pixels, ±2.5 (the classroom's)": lambda: sn.cdsprites(seed=seed),
        "64 pixels, ±2.5": lambda: roaming(2.5, seed),
        "64 pixels, ±16 (the paper's)": lambda: roaming(16, seed),
    }
    for canvas, make in makers.items():
        run = trained(task := make(), "vae")
        assert isinstance(run.objective, VAE)
        for layer, model in (("Features", run.encoder), ("Latent code", Code(run.objective))):
            yield canvas, layer, sn.evaluate(model, task).to_dict()


def _sgd(rate: float) -> SGDClassifier:
    return SGDClassifier("log_loss", learning_rate="constant", eta0=rate, max_iter=10, tol=None)


def heads(seed: int) -> Findings:
    """The same frozen features of MNIST-CIFAR under several heads. The paper's recipe is slow, and gets one seed."""
    encoders = [("classroom", name) for name in ("supervised", "simclr", "untrained")]
    encoders += [("paper", name) for name in ("supervised", "untrained") if seed == SEEDS[0]]
    ways = {"Converged": "fixed"} | {f"SGD, {rate:g}": _sgd(rate) for rate in (1e-2, 1e-3, 1e-4)}
    for scale, name in encoders:
        task = sn.mnist_cifar(scale=scale, seed=seed)
        features = encode_task(trained(task, name), task)
        for way, head in ways.items():
            yield f"{name}, {scale} scale", way, replace(features, head=head, heads={}).report(task.target).to_dict()


def whitening(seed: int) -> Findings:
    """BYOL and SimSiam on CdSprites, with the classroom's whitening and, as published, without."""
    task = sn.cdsprites(seed=seed)
    for name in ("byol", "simsiam"):
        for column, settings in (("As published", {"whiten": False}), ("Whitened", {})):
            yield name, column, sn.evaluate(trained(task, name, **settings), task).to_dict()


def flips(seed: int) -> Findings:
    """The classroom recipes on CdSprites, with the paper's flip and without."""
    task = sn.cdsprites(seed=seed)
    for name in ("supervised", "vae", "simclr", "byol", "simsiam"):
        for row, settings in (("Half of the time (the default)", {}), ("Never", {"flip": 0})):
            yield row, objective_title(name), sn.evaluate(trained(task, name, **settings), task).to_dict()


EXPERIMENTS = {whitening: "cdsprites", flips: "cdsprites", movement: "cdsprites", heads: "mnist_cifar"}


def recipes() -> dict[str, str]:
    """For each experiment, a hash of today's classroom recipes on its dataset, by which stale rows are known."""
    classes = [record.cls for record in OBJECTIVES.values()]
    return {
        experiment.__name__: short_hash([default_recipe(DATASETS[dataset], "classroom", cls).key() for cls in classes])
        for experiment, dataset in EXPERIMENTS.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="keep the experiments whose recipes have not changed")
    rows = pd.read_csv(FILE).to_dict("records") if parser.parse_args().keep else []
    rows = [row for row in rows if row["recipes"] == recipes()[row["experiment"]]]
    kept = {row["experiment"] for row in rows}
    torch.set_num_threads(1)
    for experiment in (each for each in EXPERIMENTS if each.__name__ not in kept):
        name = experiment.__name__
        for seed in SEEDS:
            for row, column, figures in experiment(seed):
                about = {"experiment": name, "row": row, "column": column, "seed": seed, "recipes": recipes()[name]}
                rows.append(about | {key: np.round(value, 4) for key, value in figures.items()})
                print(name, row, column, seed, f"acc_ood {figures['acc_ood']:.1%}", sep=" | ", flush=True)
    pd.DataFrame(rows).to_csv(FILE, index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
