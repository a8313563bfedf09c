from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from torch import nn

import shiftnb as sn
from shiftnb.metrics.evaluate import validation_score
from shiftnb.metrics.features import encode_task
from shiftnb.metrics.linear_probes import fit_head

MEAN_COLOR = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())


def toy(seed=0, n=400):
    rng = np.random.default_rng(seed)

    def split(shifted):
        labels = rng.integers(2, size=n)
        shortcut = rng.integers(2, size=n) if shifted else labels
        return np.column_stack([shortcut + 0.1 * rng.normal(size=n), labels + 0.5 * rng.normal(size=n)]), labels

    return {"id_train": split(False), "id_test": split(False), "ood_train": split(True), "ood_test": split(True)}


def test_figures_are_those_of_two_heads_fitted_by_hand():
    data, head = toy(), KNeighborsClassifier()
    report = sn.decompose(**data, head=head)
    old, new = KNeighborsClassifier().fit(*data["id_train"]), KNeighborsClassifier().fit(*data["ood_train"])
    acc_id, stale, fresh = old.score(*data["id_test"]), old.score(*data["ood_test"]), new.score(*data["ood_test"])
    assert report.to_dict() == pytest.approx(
        {
            "acc_id": acc_id,
            "acc_ood_id_head": stale,
            "acc_ood": fresh,
            "rho": acc_id - stale,
            "b": fresh - stale,
            "s": acc_id - fresh,
        }
    )
    assert (report.predictions["acc_ood"] == new.predict(data["ood_test"][0])).all()
    assert report.ood_head.score(*data["ood_test"]) == fresh and not hasattr(head, "classes_")


@pytest.mark.parametrize("n_features", [20, 400])
def test_default_head_reaches_the_optimum(n_features):
    rng = np.random.default_rng(0)
    mixing = np.logspace(0, -3, n_features)[:, None] * rng.normal(size=(n_features, n_features))
    hidden = rng.normal(size=(600, n_features))
    features, labels = hidden @ mixing, (hidden[:, 8:11] + rng.normal(size=(600, 3))).argmax(1)
    head = fit_head("fixed", features, labels)
    standard = (features - features.mean(0)) / features.std(0)
    gradient = (head.predict_proba(features) - np.eye(3)[labels]).T @ standard / 600 + 1e-4 * head[-1].coef_
    assert np.abs(gradient).max() < 2e-5


def test_the_interval_for_b_is_paired():
    data = toy()
    report = sn.decompose(**data | {"ood_train": data["id_train"]})
    assert np.abs(report.intervals["b"]).max() < 4 / len(report.predictions["acc_ood"])  # the rule of three, either way
    assert np.diff(report.intervals["acc_ood"]) > 0.05


def test_intervals_cover_the_truth_95_times_in_100():
    fixed, head = toy(), LogisticRegression()
    tests = ("id_test", "ood_test")
    truth = sn.decompose(**fixed | {name: toy(1, 200_000)[name] for name in tests}, head=head).to_dict()
    reports = [sn.decompose(**fixed | {name: toy(seed)[name] for name in tests}, head=head) for seed in range(2, 202)]
    for name in ("acc_ood", "rho", "b", "s"):
        assert 0.9 <= np.mean([r.intervals[name][0] <= truth[name] <= r.intervals[name][1] for r in reports]) <= 0.99


def test_tensors_and_text_labels_give_the_same_report():
    data = toy()
    other = {k: (torch.tensor(x, requires_grad=True), [["cat", "dog"][i] for i in y]) for k, (x, y) in data.items()}
    assert sn.decompose(**other).to_dict() == sn.decompose(**data).to_dict()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y: x, "ood_train must be a pair"),
        (lambda x, y: (x[:, 0], y), "ood_train's features must be N×D"),
        (lambda x, y: (x[:0], y[:0]), "ood_train's features must be N×D"),
        (lambda x, y: (x, y[1:]), "ood_train has 400 rows"),
        (lambda x, y: (x[:, :1], y), "different numbers of features"),
        (lambda x, y: (np.r_[x[:3], x[3:] * np.nan], y), "NaN or infinite.*row 3"),
        (lambda x, y: (x, np.where(y, y, np.nan)), "labels are missing"),
        (lambda x, y: (x, 0 * y), "ood_train has only the class"),
        (lambda x, y: (x, y + 1), "classes that ood_train lacks"),
    ],
)
def test_bad_features_are_refused_by_name(change, message):
    data = toy()
    with pytest.raises(ValueError, match=message):
        sn.decompose(**data | {"ood_train": change(*data["ood_train"])})


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (MEAN_COLOR, {"target": "colour"}, "Did you mean 'color'"),
        (MEAN_COLOR, {"head": "SGD"}, "Did you mean 'sgd'"),
        (MEAN_COLOR, {"head": LinearRegression()}, "classifier"),
        (MEAN_COLOR, {"head": LogisticRegression}, "classifier"),
        (nn.Flatten(0), {}, "N×D"),
        (np.mean, {}, "a Run, a torch module"),
    ],
)
def test_bad_arguments(small, model, settings, message):
    with pytest.raises(ValueError, match=message):
        sn.evaluate(model, small, **settings)


@pytest.mark.parametrize("head", ["", "SGD", "logistic"])
def test_an_unknown_head_is_refused_on_every_path(small, head):
    paths = [
        lambda: fit_head(head, *toy()["id_train"]),
        lambda: encode_task(MEAN_COLOR, small, head).report("shape"),
        lambda: sn.decompose(**toy(), head=head),
        lambda: sn.evaluate(MEAN_COLOR, small, head=head),
        lambda: sn.sweep([small], ["pixels"], head=head, dry_run=True),
        lambda: sn.atlas(head=head),
    ]
    for path in paths:
        with pytest.raises(ValueError, match="Unknown head"):
            path()


def test_the_model_comes_back_as_it_was(small):
    model = nn.Sequential(
        nn.Conv2d(3, 4, 8, 8), nn.BatchNorm2d(4), nn.BatchNorm2d(4).eval(), nn.Dropout(), nn.Flatten()
    )
    before, modes = deepcopy(model.state_dict()), [each.training for each in model.modules()]
    report = sn.evaluate(model, small)
    with pytest.raises(ValueError, match="N×D"):
        sn.evaluate(nn.Sequential(model, nn.Flatten(0)), small)
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)
    assert [each.training for each in model.modules()] == modes
    assert all(p.requires_grad and p.grad is None for p in model.parameters())
    assert sn.evaluate(model.double(), small).acc_id == report.acc_id


@pytest.mark.parametrize("head", ["sgd", RandomForestClassifier(3)])
def test_random_heads_are_seeded(small, head):
    first, again = (sn.evaluate(MEAN_COLOR, small, head=head) for _ in range(2))
    assert (first.predictions["acc_ood"] == again.predictions["acc_ood"]).all() and first.intervals == again.intervals


def test_shortcut_only_is_given_where_the_shortcut_still_works(small):
    assert sn.evaluate(MEAN_COLOR, small).shortcut_only is None
    assert sn.evaluate(MEAN_COLOR, sn.cdsprites(1, 0.5)).shortcut_only == pytest.approx(2 / 3, abs=1e-3)


def test_shortcut_only_is_scored_by_the_tasks_metric():
    task = sn.cdsprites(1, 0.5)
    by_color_and_shape = 3 * task.ood_test.labels["shape"] + task.ood_test.labels["color"]
    strict = replace(task, metric="worst_group", ood_test=replace(task.ood_test, strata=by_color_and_shape))
    assert sn.evaluate(MEAN_COLOR, strict).shortcut_only == 0


def test_validation_reads_only_ood_val(small):
    blind = replace(small, id_train=small.ood_val, id_test=None, ood_train=None, ood_test=None)
    assert validation_score(MEAN_COLOR, blind) == validation_score(MEAN_COLOR, small)


def test_report_shows_itself_as_ascii_and_as_a_picture(small):
    report = sn.evaluate(MEAN_COLOR, small)
    assert str(report).isascii() and "classroom" in str(report)
    assert f"{100 * report.s:.1f}" in next(line for line in str(report).splitlines() if line.startswith("s "))
    assert report._repr_png_()[0].startswith(b"\x89PNG")


@pytest.mark.parametrize("accuracies", [(1.0, 0.8, 0.3), (0.6, 0.9, 0.7), (0.9, 0.5, 0.7)])
def test_waterfall_bars_join_up_whatever_the_signs(accuracies):
    acc_id, new, old = accuracies
    report = replace(sn.decompose(**toy()), acc_id=acc_id, acc_ood=new, acc_ood_id_head=old, title=r"$5 \frac{ $6")
    figure = report.plot()
    ends = [(bar.get_y() / 100, (bar.get_y() + bar.get_height()) / 100) for bar in figure.axes[0].patches]
    np.testing.assert_allclose(ends, [(0, acc_id), (acc_id, new), (0, new), (new, old), (0, old)])
    assert figure.png()  # the title would not parse as a formula


def test_a_run_evaluated_on_another_task_says_so(small):
    real = replace(small, name="photos")
    run = sn.train(real, "untrained")
    assert "trained on" not in str(sn.evaluate(run, real))
    assert "but trained on photos, classroom scale, r_id = 1" in str(sn.evaluate(run, replace(real, r_id=0.5)))
