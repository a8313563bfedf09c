"""Checks of intervals, kept features, evaluation and label budgets that their chapters do not need to show."""

import numpy as np
import pytest
from torch import nn

import shiftnb as sn
from shiftnb.datasets.cdsprites import sprite_task
from shiftnb.metrics.evaluate import validation_score
from shiftnb.metrics.features import encode_task
from shiftnb.metrics.intervals import Outcomes, bootstrap
from shiftnb.metrics.label_budget import accuracy_with_few


@pytest.fixture(scope="module")
def task():
    return sprite_task([900, 300, 1500, 1500, 1500], r_id=1.0, r_ood=0.0, scale="classroom", seed=0)


def test_the_bootstrap_gives_the_binomial_error_and_widens_with_groups():
    rng, head = np.random.default_rng(0), Outcomes(np.arange(1000) < 800)
    (by_image,), (by_patient,) = bootstrap([head], rng), bootstrap([head], rng, groups=np.arange(1000) // 100)
    assert by_image.value == 0.8 and by_image.draws.std() == pytest.approx(np.sqrt(0.8 * 0.2 / 1000), rel=0.1)
    assert by_patient.draws.std() > 5 * by_image.draws.std()


def test_kept_features_give_the_same_report_under_another_shift(task):
    encoder = nn.Sequential(nn.AdaptiveAvgPool2d(4), nn.Flatten())
    first = encode_task(encoder, task)
    drops = {r: first.shifted(task.remake(1.0, r)).report("shape").rho for r in (0, 0.5, 1)}
    assert drops[0] > drops[0.5] > drops[1] and drops[0.5] == sn.evaluate(encoder, task.remake(1.0, 0.5)).rho


def test_the_average_color_knows_the_shortcut_and_not_the_target(task):
    average_color = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    report = sn.evaluate(average_color, task)
    assert sn.evaluate(average_color, task, target="color").acc_ood > 0.99 and report.s > report.b
    assert validation_score(average_color, task) == pytest.approx(report.acc_ood, abs=0.06)


def test_even_random_features_gain_from_more_labels(task):
    features = encode_task(sn.train(task, "untrained").encoder, task)
    assert accuracy_with_few(features, "shape", 1000) > accuracy_with_few(features, "shape", 10) + 0.1
