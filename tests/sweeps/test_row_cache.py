"""A sweep's kept rows are used only when measuring again would give the same."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import shiftnb as sn
from shiftnb.datasets.task import SPLITS, Folds

pytestmark = pytest.mark.filterwarnings("ignore:.*failed to converge")


def sweep(task, **more):
    return sn.sweep([task], ["pixels"], workers=1, progress=False, **more)


def is_kept(task, **more):
    return sweep(task, dry_run=True, **more)["done"].item()


def always(answer):
    """A head as a notebook cell defines it. Each call stands for an edit of that cell."""

    class Mine(LogisticRegression):
        def predict(self, features):
            return np.full(len(features), answer)

    return Mine()


def first_columns(count):
    return make_pipeline(FunctionTransformer(lambda features: features[:, :count]), LogisticRegression())


def weighted(last):
    """Two of these print alike, since scikit-learn shortens a long setting."""
    return LogisticRegression(class_weight=dict.fromkeys(range(3), 1.0) | dict.fromkeys(range(3, 60), last))


@pytest.mark.parametrize(
    ("head", "edited"),
    [
        (always(0), always(1)),
        (make_pipeline(StandardScaler(), always(0)), make_pipeline(StandardScaler(), always(1))),
        (first_columns(1), first_columns(500)),
        (make_pipeline(LogisticRegression(C=1.0)), make_pipeline(LogisticRegression(C=0.5))),
        (weighted(1.0), weighted(2.0)),
    ],
)
def test_an_edited_head_is_measured_again(small, head, edited):
    assert not sweep(small, head=head).empty and not is_kept(small, head=edited)


def test_a_scikit_learn_head_is_kept_and_your_own_only_under_a_name(small):
    sweep(small, head=make_pipeline(StandardScaler(), LogisticRegression()))
    assert is_kept(small, head=make_pipeline(StandardScaler(), LogisticRegression()))
    sweep(small, head=always(0), cache="v1")
    assert [is_kept(small, head=always(0), cache=cache) for cache in ("v1", "v2", True)] == [True, False, False]


def recolored(task):
    splits = {name: getattr(task, name) for name in SPLITS}
    changed = {name: replace(s, labels={**s.labels, "color": s.labels["color"].roll(1)}) for name, s in splits.items()}
    return replace(task, **changed)


def folded(task, count):
    return replace(task, ood_folds=Folds(task.ood_test, torch.arange(len(task.ood_test)) % count))


@pytest.mark.parametrize(
    "change",
    [
        recolored,
        lambda task: replace(task, target="color", shortcut="shape"),
        lambda task: folded(task, 3),
        lambda task: replace(task, metric="worst_group"),
        lambda task: replace(task, ood_test=replace(task.ood_test, groups=torch.arange(len(task.ood_test)) // 2)),
    ],
)
def test_a_change_to_anything_that_evaluation_reads_is_measured_again(small, change):
    sweep(task := folded(small, 2))
    assert is_kept(folded(small, 2)) and not is_kept(change(task))
