"""Every objective takes steps and is evaluated, on all six datasets, at both scales."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

import shiftnb as sn
from shiftnb.datasets.task import SPLITS, Folds
from shiftnb.objectives.registry import OBJECTIVES

DATASETS = ["cdsprites", "mnist_cifar", "camelyon17", "camelyon17-cs", "fmow", "fmow-cs"]
QUICK = {
    *product(DATASETS, ["classroom"], ["simclr", "vae"]),
    *product(["mnist_cifar"], ["classroom"], OBJECTIVES),
    ("cdsprites", "paper", "ae"),
    ("mnist_cifar", "paper", "byol"),
    ("camelyon17-cs", "paper", "supervised"),
}


def few(split, label, each):
    """The first images of each class. DenseNet on a CPU allows no more."""
    labels = split.labels[label]
    return split.subset(torch.cat([torch.where(labels == k)[0][:each] for k in labels.unique()]))


def shrunk(task):
    splits = {name: few(getattr(task, name), task.target, 2) for name in SPLITS}
    if task.ood_folds is None:
        return replace(task, **splits)
    pool = few(task.ood_folds.pool, task.target, 2)
    pool = pool if pool.strata is None else replace(pool, strata=pool.strata.clamp(min=0))
    return replace(task, **splits, ood_folds=Folds(pool, torch.arange(len(pool)) % 2))


def marks(cell):
    if cell not in QUICK:
        return pytest.mark.slow
    return pytest.mark.integration if cell[0] == "mnist_cifar" or cell[1] == "paper" else ()


@pytest.mark.filterwarnings("ignore:At paper scale", "ignore:.*lacks the images", "ignore:.*collapsed")
@pytest.mark.parametrize(
    ("dataset", "scale", "objective"),
    [pytest.param(*cell, marks=marks(cell)) for cell in product(DATASETS, ["classroom", "paper"], OBJECTIVES)],
)
def test_cell(request, dataset, scale, objective):
    name, _, controlled = dataset.partition("-")
    options = {"r_id": 0.5} if controlled else {}
    if name != "cdsprites":
        options["root"] = request.getfixturevalue("mnist_cifar_root" if name == "mnist_cifar" else "wilds_root")
    task = getattr(sn, name)(scale=scale, **options)
    task = shrunk(task) if scale == "paper" or name == "mnist_cifar" else task
    run = sn.train(task, objective, steps=2, batch_size=2 if scale == "paper" else 8, cache=False, progress=False)
    report = sn.evaluate(run, task)
    assert len(run.history.loss) == 2 * OBJECTIVES[objective].cls.learns and np.isfinite(run.history.loss).all()
    right = report.predictions["acc_id"] == task.id_test.labels[task.target].numpy()
    strata = np.zeros(len(right)) if task.metric == "accuracy" else task.id_test.strata.numpy()
    assert report.acc_id == pytest.approx(min(right[strata == each].mean() for each in set(strata[strata >= 0])))
    assert f"{scale} scale" in str(report)
