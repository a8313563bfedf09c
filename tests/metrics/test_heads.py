"""The default head's penalty, and the metric that it is fitted for."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegressionCV
from torch import nn

import shiftnb as sn
from shiftnb.metrics.linear_probes import converged_head, fit_head, tuned_penalty
from tests.samples import noise


def clouds(count, n_classes, seed):
    labels = np.arange(count) % n_classes
    means = np.random.default_rng(9).normal(scale=0.18, size=(n_classes, 80))
    return means[labels] + np.random.default_rng(seed).normal(size=(count, 80)), labels


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
def test_with_few_labels_it_matches_scikit_learns_search_and_beats_a_fixed_penalty(n_classes):
    train, test = clouds(240, n_classes, 0), clouds(4000, n_classes, 1)
    ours, fixed, theirs = (fit_head(head, *train).score(*test) for head in (None, "fixed", LogisticRegressionCV()))
    assert ours > max(theirs - 0.02, fixed + 0.03)


def test_a_penalty_that_is_tuned_on_some_of_many_classes_suits_them_all():
    rng, y = np.random.default_rng(0), np.arange(2400) % 300
    centers = rng.normal(size=(300, 32))
    train, test = (centers[y] / 2 + rng.normal(size=(2400, 32)) for _ in range(2))
    chosen = tuned_penalty(train, y, None, None, 0)
    ours, weaker, stronger = (converged_head(train, y, None, chosen * k).score(test, y) for k in (1, 0.1, 10))
    assert ours > weaker + 0.02 and ours > stronger - 0.03


def test_its_folds_keep_groups_whole():
    groups, rng = np.repeat(np.arange(60), 5), np.random.default_rng(0)
    features, labels = rng.normal(size=(60, 80))[groups] + rng.normal(scale=0.01, size=(300, 80)), groups % 2
    assert (
        tuned_penalty(features, labels, None, groups, 0) >= 1 > 0.01 >= tuned_penalty(features, labels, None, None, 0)
    )


@pytest.mark.parametrize("metric", ["balanced", "worst_group"])
def test_a_rare_class_is_kept_and_every_call_gives_the_same_figures(metric):
    labels, images = np.arange(1600) % 10 == 0, noise(1600, high=200, side=2)
    images[labels] += 35
    task, given = sn.from_arrays(images, labels, np.repeat(["old", "new"], 800), ood="new"), {"progress": False}
    audit = sn.audit(nn.Flatten(), task, metric=metric, controls=False, **given)
    table = sn.compare({"mine": nn.Flatten()}, task, repairs=["none", "pooled_head"], metric=metric, **given)
    fixed = sn.repair(nn.Flatten(), task, "pooled_head", metric=metric, **given)
    assert (
        audit.table("repairs").set_index("name").acc_ood["pooled_head"] == table.ood_accuracy[1] == fixed.ood_accuracy
    )
    assert audit.report.acc_ood == sn.evaluate(nn.Flatten(), task, metric=metric).acc_ood > 0.7
