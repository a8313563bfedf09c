"""Sweeping a dataset function or a `Task` of one's own."""

import warnings
from dataclasses import replace
from functools import partial

import pytest

import shiftnb as sn
from shiftnb.datasets.cdsprites import sprite_task
from tests.own_data import make

QUICK = {"workers": 1, "progress": False}


def sprites(r_id=1.0, r_ood=0.0, *, seed=0):
    return replace(sprite_task((90,) * 5, r_id, r_ood, "classroom", seed), name="mine")


def photos():
    return sn.from_arrays(*make(), ood="west")


def test_a_function_gives_the_rows_of_its_tasks():
    table = sn.sweep([sprites], ["pixels"], r_id=[0, 1], r_ood=[0, 0.5], seeds=[2], **QUICK)
    assert len(table) == 8 and set(table["dataset"]) == {"mine"}
    for row in table.to_dict("records"):
        task = sprites(row["r_id"], row["r_ood"], seed=2)
        expected = sn.evaluate(sn.train(task, "pixels"), task, target=row["target"]).to_dict()
        assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("dataset", "setting"),
    [
        (photos(), {"r_id": [0, 0.5]}),
        (photos(), {"r_id": [1]}),
        (photos(), {"r_ood": [0, 0.5]}),
        (photos(), {"scale": "paper"}),
        (photos(), {"root": "anywhere"}),
        (sprites(0.5), {"r_id": [1]}),
        (sprites(), {"r_ood": [1]}),
        (photos, {"r_id": [0, 1]}),
        (lambda r_id: sprites(r_id), {"r_ood": [0, 1]}),
        (sprites, {"scale": "paper"}),
    ],
)
def test_a_setting_that_cannot_apply_is_warned_of(dataset, setting):
    with pytest.warns(UserWarning, match=f"^{next(iter(setting))}.* does not apply"):
        assert len(sn.sweep([dataset], ["pixels"], dry_run=True, **setting)) == 1


@pytest.mark.parametrize(
    ("dataset", "setting"),
    [(photos(), {}), (photos(), {"seeds": [0, 1]}), (sprites(0.5), {"r_id": [0.5], "scale": "classroom"})],
)
def test_a_setting_that_agrees_with_the_task_is_not(dataset, setting):
    with warnings.catch_warnings(action="error"):
        assert not sn.sweep([dataset], ["pixels"], dry_run=True, **setting).empty


def test_a_function_that_ignores_its_r_id_is_warned_of():
    with pytest.warns(UserWarning, match="is the same task at"):
        sn.sweep([lambda r_id: sprites()], ["pixels"], r_id=[0, 1], dry_run=True)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda r_id, r_ood: sprites(r_id, r_ood, seed=round(10 * r_ood)), "ID splits differ"),
        (lambda r_id: None, "must return a Task"),
        (partial(lambda r_id, folder: sprites()), "Fill in its other arguments"),
    ],
)
def test_a_function_that_cannot_be_swept_is_refused_before_any_run(function, message):
    with pytest.raises(ValueError, match=message):
        sn.sweep([function], ["ae"], r_ood=[0, 1], **QUICK)
    assert sn.stored_runs().empty
