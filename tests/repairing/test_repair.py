"""`repair` and `compare`: what each repair reads, what it leaves alone, and what it says when it cannot apply."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import shiftnb as sn
from shiftnb.datasets.cdsprites import sprite_task
from shiftnb.datasets.task import SPLITS
from shiftnb.repairing.methods import METHODS

pytestmark = pytest.mark.filterwarnings("ignore:.*collapsed")

BRIEF = {name: {"steps": 3} for name in ("lp_ft", "jtt", "reweighted", "group_dro")} | {"dfr": {"c": 0.1}}
IMAGES, TARGET, SHORTCUT = "images", "shape", "color"
ID = {("id_train", IMAGES), ("id_train", TARGET)}
UNLABELED, GROUPS = ID | {("ood_train", IMAGES)}, ID | {("id_train", SHORTCUT)}
LABELED = UNLABELED | {("ood_train", TARGET)}
MAY_READ = (
    {"none": ID}
    | dict.fromkeys(("prior_shift", "adabn"), UNLABELED)
    | dict.fromkeys(("dfr", "jtt", "reweighted", "group_dro"), GROUPS)
    | dict.fromkeys(("ood_head", "pooled_head", "lp_ft"), LABELED)
)


@pytest.fixture(scope="module")
def task():
    return sprite_task((180, 45, 90, 90, 45), 0.5, 0.0, "classroom", 0)


@pytest.fixture
def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout(0.2), nn.Flatten())


def repaired(model, task, method, **more):
    return sn.repair(model, task, method, progress=False, **BRIEF.get(method, {}) | more)


def logits(repair, split):
    with torch.no_grad():
        return repair.model(split.images / 255)


def scrambled(task, keep):
    """The task with everything shuffled or blanked, but for these pairs of a split and its images or a label."""
    generator, splits = torch.Generator().manual_seed(1), {}
    for name in SPLITS:
        split = getattr(task, name)
        labels = {
            label: values if (name, label) in keep else values[torch.randperm(len(split), generator=generator)]
            for label, values in split.labels.items()
        }
        splits[name] = replace(
            split, images=split.images if (name, IMAGES) in keep else 255 - split.images, labels=labels
        )
    return replace(task, **splits)


def same_state(module, state):
    return all(torch.equal(value, state[name]) for name, value in module.state_dict().items())


@pytest.mark.parametrize("method", METHODS)
def test_a_repair_reads_only_what_it_needs_and_changes_nothing(network, task, method):
    before, random_state = deepcopy(network.state_dict()), torch.get_rng_state()
    repair = repaired(network, task, method)
    assert same_state(network, before) and network.training and torch.equal(torch.get_rng_state(), random_state)
    assert all(each.requires_grad and each.grad is None for each in network.parameters())
    assert not {each.data_ptr() for each in network.parameters()} & {p.data_ptr() for p in repair.model.parameters()}

    blind = repaired(network, scrambled(task, MAY_READ[method]), method)
    assert torch.equal(logits(blind, task.ood_test), logits(repair, task.ood_test))

    shape, color = task.ood_test.labels[TARGET], task.ood_test.labels[SHORTCUT]
    right = (logits(repair, task.ood_test).argmax(dim=1) == shape).double()
    worst = min(right[(shape == a) & (color == b)].mean() for a in range(3) for b in range(3))
    on_id = (logits(repair, task.id_test).argmax(dim=1) == task.id_test.labels[TARGET]).double().mean()
    expected = [each.item() for each in (on_id, right.mean(), worst)]
    assert [repair.id_accuracy, repair.ood_accuracy, repair.worst_group] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("method", "needed"),
    [
        ("prior_shift", ("ood_train", IMAGES)),
        ("adabn", ("ood_train", IMAGES)),
        ("dfr", ("id_train", SHORTCUT)),
        ("group_dro", ("id_train", SHORTCUT)),
        ("pooled_head", ("ood_train", TARGET)),
    ],
)
def test_scrambling_what_it_does_need_is_noticed(network, task, method, needed):
    one, other = (repaired(network, each, method) for each in (task, scrambled(task, MAY_READ[method] - {needed})))
    assert not torch.equal(logits(one, task.ood_test), logits(other, task.ood_test))


def test_jtt_with_its_settings_given_reads_no_shortcut_label(network, task):
    given = {"first_share": 1, "upweight": 5}
    one, other = (repaired(network, each, "jtt", **given) for each in (task, scrambled(task, ID)))
    assert torch.equal(logits(one, task.ood_test), logits(other, task.ood_test)) and not one.chosen_on


@pytest.mark.parametrize(
    ("method", "data"), [("dfr", "id_train"), ("group_dro", "id_train"), ("jtt", "id_train"), ("lp_ft", "OOD labels")]
)
def test_a_repair_says_where_its_settings_were_chosen(network, task, method, data):
    repair = sn.repair(network, task, method, progress=False, **{} if method == "dfr" else BRIEF[method])
    assert data in repair.chosen_on and repair.settings and repair.chosen_on in repr(repair)


@pytest.mark.parametrize("method", ["adabn", "lp_ft", "group_dro"])
def test_a_repair_that_fails_halfway_leaves_the_model_as_it_was(network, task, method):
    calls = []

    def fail_in_training(layer, inputs):
        calls.append(layer.training)
        if sum(calls) > 1:
            raise RuntimeError("out of memory")

    network.eval()[1].register_forward_pre_hook(fail_in_training)
    before = deepcopy(network.state_dict())
    with pytest.raises(RuntimeError, match="out of memory"):
        repaired(network, task, method)
    assert same_state(network, before) and not any(layer.training for layer in network.modules())


def test_what_cannot_apply_is_a_row_with_its_reason(small, task):
    plain = nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.Flatten())
    methods = ["adabn", "none", "dfr", "group_dro"]
    table = sn.compare({"plain": plain}, small, repairs=methods, progress=False).set_index("repair")
    assert "no batch norm" in table.reason["adabn"] and "is empty" in table.reason["dfr"] + table.reason["group_dro"]
    assert table.ood_accuracy.notna().tolist() == [False, True, False, False] and table.ood_accuracy_diff["none"] == 0
    with pytest.raises(ValueError, match=r"dfr cannot apply.*is empty"):
        sn.repair(plain, small, "dfr")
    one_color = replace(task.id_train, labels=task.id_train.labels | {SHORTCUT: 0 * task.id_train.labels[SHORTCUT]})
    with pytest.raises(ValueError, match="needs shortcut labels"):
        sn.repair(plain, replace(task, id_train=one_color), "reweighted")


def test_a_supervised_run_is_scored_by_its_own_classifier(task):
    run = sn.train(task, "supervised", steps=3, progress=False)
    with torch.no_grad():
        own = run.objective.classifier(run.encoder(task.ood_test.images / 255))
    assert torch.allclose(logits(repaired(run, task, "none"), task.ood_test), own)


def test_the_two_plain_heads_are_evaluates(network, task):
    report = sn.evaluate(network, task)
    none, ood_head = sn.compare({"mine": network}, task, progress=False).itertuples()
    assert (none.id_accuracy, none.ood_accuracy) == pytest.approx((report.acc_id, report.acc_ood_id_head))
    assert ood_head.ood_accuracy_diff == pytest.approx(report.b)
    assert ood_head.ood_accuracy_diff_low < report.b < ood_head.ood_accuracy_diff_high


def test_compare_reads_each_image_once_and_pairs_its_intervals(network, task):
    seen = []
    network.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0])))
    heads = ["none", "prior_shift", "dfr", "ood_head", "pooled_head"]
    sn.compare({"mine": network}, task, repairs=heads, n_labels=[30, None], settings={"dfr": {"c": 1}}, progress=False)
    assert sum(count for count in seen if count > 4) <= 180 + 45 + 90 + 90  # less those that check the model
    twins = sn.compare({"one": network, "other": network}, task, repairs=["none"], progress=False)
    assert not twins.filter(regex="_diff$").to_numpy().any()
    assert twins.ood_accuracy_diff_high[1] < (twins.ood_accuracy_high - twins.ood_accuracy)[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, task: sn.repair(model, task, "groupdro"), "group_dro"),
        (lambda model, task: sn.repair(model, task, "ood_head", n_labels=91), "to the 90 images"),
        (lambda model, task: sn.repair(model, task, "ood_head", n_labels=2), "one for each class"),
        (lambda model, task: sn.repair(model, task, "adabn", lr=1), "no settings"),
        (lambda model, task: sn.repair(model, task, "lp_ft", step=1), "steps"),
        (lambda model, task: sn.compare(model, task), "dict"),
        (lambda model, task: sn.compare({"a": model}, task, repairs=[]), "empty"),
        (lambda model, task: sn.plot_comparison(sn.atlas()), "sn.compare"),
    ],
)
def test_bad_input_is_refused(network, task, call, message):
    with pytest.raises(ValueError, match=message):
        call(network, task)


def test_the_plot_has_a_panel_for_each_need_and_keeps_a_name_as_text(network, task):
    table = sn.compare({"_$a$": network}, task, repairs=["none", "adabn", "ood_head", "pooled_head"], progress=False)
    figure = sn.plot_comparison(table)
    assert [ax.get_title() for ax in figure.axes] == ["Needs unlabeled OOD images", "Needs OOD labels"]
    drawn = [line.get_xydata()[0] for line in figure.axes[0].lines if line.get_marker() != "None"]
    assert np.allclose(drawn, 100 * table[["id_accuracy", "ood_accuracy"]][:2])
    assert figure.png(dpi=30) and r" _\$a\$" in [text.get_text() for text in figure.legends[0].get_texts()]


def test_jtt_needs_shortcut_labels_only_on_the_images_that_it_chooses_by(network, task):
    unlabeled = replace(task, id_train=replace(task.id_train, labels={TARGET: task.id_train.labels[TARGET]}))
    assert repaired(network, unlabeled, "jtt", held_out=task.ood_val).chosen_on == "held_out, by worst group"
    with pytest.raises(ValueError, match="needs shortcut labels"):
        repaired(network, unlabeled, "jtt")
    with pytest.raises(ValueError, match="held_out must be a Split"):
        repaired(network, task, "jtt", held_out=task)


def test_lp_ft_searches_the_rates_that_it_is_given(network, task):
    assert repaired(network, task, "lp_ft", rates=[0.002]).settings == {"lr": 0.002}
    for rates in ([], 0.1, [-1]):
        with pytest.raises(ValueError, match="rates must be a list"):
            repaired(network, task, "lp_ft", rates=rates)
