"""Why a claim fails at desktop scale: the run in question, with one thing changed at a time.

Each row of results/ablations.csv is one change, on the first seed. Rows are written as they end, and a second call
measures only those that are missing or whose recipe has changed.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed
from torch import nn

import shiftnb as sn
from benchmarks import pages
from benchmarks.causes import Code, trained, with_reach
from shiftnb.datasets.registry import DATASETS
from shiftnb.devices import limited_threads
from shiftnb.io.folders import replacing
from shiftnb.metrics.features import encode
from shiftnb.metrics.linear_probes import fit_head
from shiftnb.objectives.vae import VAE
from shiftnb.records import Settings
from shiftnb.sweeps.atlas import SEEDS
from shiftnb.sweeps.jobs import short_hash
from shiftnb.training.building import BUILT_IN, default_recipe
from shiftnb.training.recipe import Recipe

FILE = pages.ROOT / "results/ablations.csv"


@dataclass(frozen=True)
class Change:
    """What differs from the desktop recipe."""

    cause: str
    title: str
    settings: Settings = field(default_factory=dict)
    longer: int = 1
    wider: float = 1
    centered: bool = False
    layer: str = "features"
    head: str | None = None


NONE = Change("", "The desktop recipe")
_CENTERED = Change("Position", "Sprites stay within 2.5 pixels of the center", centered=True)
_FLAT = Change("Position", "An encoder that flattens its last map", {"architecture": "flat_cnn"})
_WIDER = Change("Capacity", "Half as many channels again", wider=1.5)
_LONGER = Change("Length", "Twice the steps", longer=2)
_EARLIER = Change("Layer", "The last convolution's input", layer="earlier")
_CODE = Change("Layer", "The latent code", layer="code")
_SGD = Change("Head", "Ten epochs of SGD", head="sgd")
_TABLE_11 = {"architecture": "table_11"}
_SLOW = {"optimizer": "sgd", "lr": 1e-4, "weight_decay": 0}  # the paper's Table 10
_THE_PAPERS = [
    Change(cause, title + (", and the SGD head" if head else ""), settings, head=head)
    for cause, title, settings in (
        ("Network", "The paper's network", _TABLE_11),
        ("Optimizer", "The paper's optimizer", _SLOW),
        ("Both", "The paper's network and optimizer", _TABLE_11 | _SLOW),
    )
    for head in (None, "sgd")
]
_PAPERS_BYOL = default_recipe(DATASETS["cdsprites"], "paper", BUILT_IN["byol"].cls).to_dict()
_FROM_PAPER_SCALE = [
    Change(cause, title, {name: _PAPERS_BYOL[name] for name in names})
    for cause, title, names in (
        ("Views", "Paper scale's crop, with no zoom or shift", ("crop", "zoom", "shift")),
        ("Optimizer", "The paper's optimizer", ("optimizer", "lr", "weight_decay", "predictor_lr")),
        ("Network", "The paper's encoder", ("architecture", "width", "n_features")),
    )
]


class Ablation(NamedTuple):
    dataset: str
    objective: str
    r_id: float
    change: Change

    def recipe(self) -> Recipe:
        recipe = default_recipe(DATASETS[self.dataset], "desktop", BUILT_IN[self.objective].cls).override(
            **self.change.settings
        )
        width, n_features = (round(self.change.wider * each) for each in (recipe.width, recipe.n_features))
        return recipe.override(steps=self.change.longer * recipe.steps, width=width, n_features=n_features)

    def columns(self) -> dict[str, Any]:
        about = {"dataset": self.dataset, "objective": self.objective, "r_id": self.r_id, "cause": self.change.cause}
        return about | {"change": self.change.title, "recipe": short_hash(self.recipe().key())}


SUBJECTS: dict[tuple[str, str, float], list[Change]] = {
    ("mnist_cifar", "supervised", 1.0): [_WIDER, _LONGER, _EARLIER, _SGD, *_THE_PAPERS],
    ("cdsprites", "vae", 1.0): [_CENTERED, _FLAT, _WIDER, _LONGER, _EARLIER, _CODE, _SGD],
    ("cdsprites", "byol", 1.0): _FROM_PAPER_SCALE,
}
ABLATIONS = [Ablation(*subject, change) for subject, changes in SUBJECTS.items() for change in (NONE, *changes)]


def _read_at(run: sn.Run, layer: str) -> nn.Module:
    if layer == "code":
        assert isinstance(run.objective, VAE)
        return Code(run.objective)
    if layer == "earlier":
        layers = list(run.encoder.children())
        last = max(index for index, each in enumerate(layers) if isinstance(each, nn.Conv2d))
        pooling = [each for each in layers[last + 1 :] if not isinstance(each, nn.BatchNorm2d | nn.ReLU)]
        return nn.Sequential(*layers[:last], *pooling)
    return run.encoder


def measure(ablations: list[Ablation]) -> list[dict[str, Any]]:
    """Rows for ablations that share a run. `acc_ood` needs no ID head, so none is fitted."""
    first, rows = ablations[0], []
    with limited_threads(1):
        task = DATASETS[first.dataset].function(first.r_id, scale="desktop", seed=SEEDS[0])
        task = with_reach(task, 2.5) if first.change.centered else task
        run = trained(task, first.objective, **first.recipe().to_dict())
        splits = {"train": task.ood_train, "test": task.ood_test}
        labels = {name: split.labels[task.target].numpy() for name, split in splits.items()}
        for ablation in ablations:
            encoder = _read_at(run, ablation.change.layer)
            features = {name: encode(encoder, split.images) for name, split in splits.items()}
            head = fit_head(ablation.change.head or "fixed", features["train"], labels["train"], task.seed)
            accuracy = (head.predict(features["test"]) == labels["test"]).mean()
            rows.append(ablation.columns() | {"acc_ood": round(accuracy, 4)})
    return rows


def measured() -> pd.DataFrame:
    """A row for each ablation, with no `acc_ood` if it has not been measured with today's recipe."""
    return pd.DataFrame(each.columns() for each in ABLATIONS).merge(pd.read_csv(FILE, keep_default_na=False), "left")


def main() -> None:
    rows, by_run = measured(), defaultdict(list)
    for index in rows.index[rows["acc_ood"].isna()]:
        each = ABLATIONS[index]
        by_run[each.dataset, each.objective, each.r_id, each.change.centered, rows.at[index, "recipe"]].append(each)
    rows = rows.dropna()
    for new in Parallel(-1, return_as="generator_unordered", batch_size=1)(map(delayed(measure), by_run.values())):
        print(*new, sep="\n", flush=True)
        rows = pd.DataFrame([*rows.to_dict("records"), *new])
        with replacing(FILE) as draft:
            rows.to_csv(draft, index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
