import os
from dataclasses import replace

import pandas as pd
import pytest
from distributed import Client
from sklearn.neighbors import KNeighborsClassifier

import shiftnb as sn
from shiftnb.cli import main
from shiftnb.datasets import cdsprites
from shiftnb.objectives.simclr import SimCLR
from shiftnb.sweeps.jobs import Job
from tests.own_data import make

QUICK = {"steps": 4, "progress": False, "device": "cpu"}


@pytest.fixture
def few_sprites(monkeypatch):
    monkeypatch.setitem(cdsprites.SIZES, "classroom", (90,) * 5)


@pytest.fixture
def done(monkeypatch):
    """The evaluations that this process has done."""
    seen, rows = [], Job.rows
    monkeypatch.setattr(
        Job, "rows", lambda job: seen.extend((job.columns["objective"], r) for r in job.r_oods) or rows(job)
    )
    return seen


def dies(marker=None):
    """An objective, defined as in a notebook, that kills its process: once if it has a marker file, else always."""

    class Dies(SimCLR):
        def after_step(self, progress):
            if progress > 0.5 and not (marker and marker.exists()):
                if marker:
                    marker.touch()
                os._exit(9)

    return Dies


def test_rows_are_what_train_and_evaluate_give(few_sprites):
    table = sn.sweep(
        ["cdsprites"], ["simclr", "ae"], r_id=[0.5, 1], r_ood=[0, 1], seeds=[3], workers=1, temperature=0.3, **QUICK
    )
    assert len(table) == 16 and not table.duplicated(["objective", "r_id", "r_ood", "target"]).any()
    task = sn.cdsprites(0.5, 1, seed=3)
    expected = sn.evaluate(sn.train(task, "simclr", seed=3, temperature=0.3, cache=False, **QUICK), task).to_dict()
    row = table.query("objective == 'simclr' and r_id == 0.5 and r_ood == 1 and target == 'shape'").iloc[0]
    assert row[list(expected)].to_dict() == expected and len(sn.stored_runs()) == 4


def test_a_second_call_does_only_what_is_missing(few_sprites, done, home):
    def sweep(objectives, **more):
        done.clear()
        return sn.sweep(["cdsprites"], objectives, workers=1, **QUICK | more)

    first = sweep(["ae"])
    pd.testing.assert_frame_equal(sweep(["ae"]), first)
    assert not done and sweep(["ae", "vae"], dry_run=True)["done"].tolist() == [True, False] and not done
    next((home / "results").iterdir()).write_text("{")
    pd.testing.assert_frame_equal(sweep(["ae"]), first)
    assert sweep(["ae", "vae"], r_ood=[0.5, 0])["r_ood"].tolist() == [0.5, 0.5, 0, 0] * 2
    assert done == [("ae", 0.5), ("vae", 0.5), ("vae", 0)]
    for change in ({"lr": 1e-4}, {"head": "sgd"}, {"head": KNeighborsClassifier(3)}, {"head": KNeighborsClassifier(4)}):
        sweep(["ae"], **change)
        assert done == [("ae", 0)]


def test_changed_data_and_own_code_are_never_stale(small, done):
    class Mine(SimCLR):
        pass

    retested = replace(small, ood_test=small.ood_train)
    for task, cache in ((small, True), (small, "v1"), (small, "v1"), (retested, "v1"), (small, True)):
        sn.sweep([task], [Mine], workers=1, cache=cache, **QUICK)
    assert len(done) == 4


def test_wilds_has_no_r_ood_and_no_shortcut_rows(wilds_root):
    with pytest.warns(UserWarning, match="r_ood = 0.0, 1.0 does not apply"):
        table = sn.sweep(
            ["camelyon17"], ["untrained"], r_id=[None, 1], r_ood=[0, 1], root=wilds_root, workers=1, **QUICK
        )
    assert table["target"].tolist() == ["tumor"] * 2 and table["r_ood"].isna().all()
    assert table["r_id"].isna().tolist() == [True, False]


@pytest.mark.integration
def test_failures_are_reported_and_stop_nothing_else(small):
    class Raises(SimCLR):
        def loss(self, batch):
            raise KeyError("oops")

    with pytest.warns(UserWarning, match="2 of 3 runs failed"):
        table = sn.sweep([small], [Raises, dies(), "ae"], workers=2, **QUICK)
    assert set(table["objective"]) == {"ae"}
    killed, raised = sorted(table.attrs["failures"])
    assert "killed" in killed and "oops" in raised


@pytest.mark.integration
def test_a_cluster_that_loses_a_worker_gives_the_local_table(small, tmp_path):
    objectives, elsewhere = (
        [dies(tmp_path / "died"), "byol", "pixels"],
        {"SHIFTNB_HOME": str(tmp_path / "no shared disk")},
    )
    with Client(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None, env=elsewhere) as client:
        remote = sn.sweep([small], objectives, seeds=[0, 1], executor=client, **QUICK)
    assert (tmp_path / "died").exists() and sn.stored_runs().empty and len(remote) == 12
    assert sn.sweep([small], ["byol"], seeds=[0, 1], dry_run=True, **QUICK)["done"].all()
    pd.testing.assert_frame_equal(remote, sn.sweep([small], objectives, seeds=[0, 1], workers=1, cache=False, **QUICK))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"datasets": "cdsprites"}, "must be a list"),
        ({"datasets": ["cdsprites", "mnist-cifar"]}, "Did you mean 'mnist_cifar'"),
        ({"objectives": ["ae", "simclear"]}, "Did you mean 'simclr'"),
        ({"r_id": [1, 2]}, "r_id must be"),
        ({"r_id": [1, None]}, "r_id must be"),
        ({"seeds": []}, "seeds is empty"),
        ({"stepz": 3}, "Did you mean 'steps'"),
        ({"temperature": -1}, "temperature must be"),
        ({"executor": "slurm"}, "Dask client"),
    ],
)
def test_mistakes_are_found_before_any_job(few_sprites, done, change, message):
    with pytest.raises(ValueError, match=message):
        sn.sweep(**{"datasets": ["cdsprites"], "objectives": ["ae", "simclr"], "workers": 1} | change)
    assert not done


def test_command_line(few_sprites, tmp_path, capsys):
    command = ["sweep", "cdsprites", "--objectives", "vae", "pixels", "--set", "steps=4", "--workers", "1"]
    (tmp_path / "mine.csv").write_text("path,label\n")
    assert main([*command, "--out", str(tmp_path / "mine.csv")]) == 2
    assert main([*command, "--out", str(tmp_path / "table.csv")]) == 0
    expected = sn.sweep(["cdsprites"], ["vae", "pixels"], **QUICK)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "table.csv"), expected)
    assert main([*command, "--seeds", "0", "1", "--dry-run"]) == 0
    assert "4 runs: 2 done, 2 to do, of 4 steps" in capsys.readouterr().out
    with pytest.warns(UserWarning, match="lower learning rate"):
        assert main([*command, "--set", "lr=1e9"]) == 1


@pytest.mark.integration
def test_the_paper_flag_selects_its_grid(capsys):
    assert main(["sweep", "cdsprites", "--paper", "--dry-run"]) == 0
    assert f"{8 * 5 * 5} runs: 0 done" in capsys.readouterr().out


def test_a_chosen_checkpoint_does_not_depend_on_the_other_r_oods(few_sprites, monkeypatch):
    seen = []
    monkeypatch.setattr("shiftnb.training.loop.validation_score", lambda _, task: seen.append(task.r_ood) or 0.5)
    sn.sweep(["cdsprites"], ["supervised"], r_ood=[1, 0], candidates=2, **QUICK)
    assert set(seen) == {0}


def test_two_tasks_that_would_look_alike_are_warned_of():
    with pytest.warns(UserWarning, match="look alike"):
        sn.sweep([sn.from_arrays(*make(), ood=ood) for ood in ("north", "west")], ["pixels"], dry_run=True)
