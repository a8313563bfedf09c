import errno
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch import nn

import shiftnb as sn
from shiftnb.datasets.cdsprites import sprite_task
from shiftnb.datasets.task import Folds
from shiftnb.io import tensor_file
from shiftnb.objectives.registry import OBJECTIVES
from shiftnb.objectives.simclr import SimCLR
from shiftnb.training.loop import Stepper

SIZES = (288, 90, 180, 180, 90)
CHILD = f"""
import os, sys, torch, shiftnb as sn
from shiftnb.datasets.cdsprites import sprite_task
from shiftnb.training.loop import Stepper
torch.set_num_threads(1)
step = Stepper.__call__
Stepper.__call__ = lambda self, batch, i: os.kill(os.getpid(), 9) if i == int(sys.argv[1]) else step(self, batch, i)
sn.train(sprite_task({SIZES}, 1.0, 0.0, "classroom", 0), "byol", steps=20, device="cpu", progress=False)
"""


def train(task, objective="byol", **settings):
    return sn.train(task, objective, **{"steps": 20, "progress": False, "device": "cpu"} | settings)


def assert_same(a, b):
    torch.testing.assert_close(a.objective.state_dict(), b.objective.state_dict(), atol=0, rtol=0)
    assert (a.history.loss == b.history.loss).all() and a.history.rows == b.history.rows
    assert (a.recipe, a.history.kept_step, repr(a)) == (b.recipe, b.history.kept_step, repr(b))


@pytest.fixture
def steps(monkeypatch):
    """The steps that have been taken."""
    taken, step = [], Stepper.__call__
    monkeypatch.setattr(Stepper, "__call__", lambda self, batch, i: taken.append(i) or step(self, batch, i))
    return taken


def test_identity_is_what_training_reads(small, steps):
    def trains(task, *objective, **settings):
        steps.clear()
        train(task, *objective, **{"steps": 2} | settings)
        return bool(steps)

    other_ood = sprite_task(SIZES, 1.0, 0.5, "classroom", 0)
    relabeled = replace(
        small, id_train=replace(small.id_train, labels={"shape": small.id_train.labels["shape"].roll(1)})
    )
    retouched = replace(small, id_train=small.id_train.subset(torch.arange(288)))
    retouched.id_train.images[-1, 0, 0, 0] += 1
    assert trains(small) and not trains(small) and not trains(other_ood) and not trains(relabeled)
    assert trains(small, cache=False) and trains(retouched)
    assert trains(small, seed=1) and trains(small, lr=1e-4) and trains(small, zoom=0.1) and trains(small, hidden=9)
    assert trains(small, "supervised") and trains(relabeled, "supervised")
    assert trains(small, track=1) and not trains(small, track=1) and trains(other_ood, track=1)
    assert trains(small, candidates=1) and trains(other_ood, candidates=1)


def test_the_shortcut_the_target_and_the_folds_count_where_they_are_read(small, steps):
    class Balances(SimCLR):
        uses_shortcut = True

    def trains(task, objective, **settings):
        steps.clear()
        train(task, objective, steps=2, cache="v1", **settings)
        return bool(steps)

    task = small.remake(0.5, 0.0)
    labels = task.id_train.labels
    recolored = replace(task, id_train=replace(task.id_train, labels=labels | {"color": labels["color"].roll(1)}))
    assert trains(task, Balances) and not trains(task, Balances) and trains(recolored, Balances)
    assert trains(task, "supervised") and not trains(recolored, "supervised")
    assert trains(replace(task, target="color", shortcut="shape"), "supervised")
    halves, thirds = (replace(task, ood_folds=Folds(task.ood_test, torch.arange(180) % k)) for k in (2, 3))
    assert trains(halves, "ae", track=1) and not trains(halves, "ae", track=1) and trains(thirds, "ae", track=1)
    assert trains(halves, "ae") and not trains(thirds, "ae")


def test_own_code_is_stored_only_under_a_name(small, steps):
    class Mine(SimCLR):
        pass

    encoder = nn.Sequential(nn.Flatten(), nn.Linear(3072, 8))
    train(small, Mine, steps=2), train(small, "simclr", encoder=encoder, steps=2)
    assert sn.stored_runs().empty
    first = train(small, Mine, encoder=encoder, cache="../mine v1")
    steps.clear()
    assert_same(train(small, Mine, encoder=encoder, cache="../mine v1"), first)
    ((label, path),) = sn.stored_runs()[["label", "path"]].to_numpy()
    assert not steps and label == "../mine v1"
    with pytest.raises(ValueError, match="Pass objective="):
        sn.load_run(path)
    with pytest.raises(ValueError, match="do not fit"):
        sn.load_run(path, objective=Mine, encoder=nn.Flatten())
    assert_same(sn.load_run(path, objective=Mine, encoder=encoder), first)
    nn.init.normal_(encoder[1].weight)
    train(small, Mine, encoder=encoder, cache="../mine v1")
    assert steps  # other starting weights make another run


@pytest.mark.integration
def test_a_killed_run_resumes_to_the_same_weights(small, steps):
    assert subprocess.run([sys.executable, "-c", CHILD, "13"], check=False).returncode != 0
    assert sn.stored_runs()["state"].tolist() == ["unfinished"]
    resumed = train(small)
    assert steps == list(range(12, 20)) and sn.stored_runs()["state"].tolist() == ["finished"]
    assert_same(resumed, train(small, cache=False))


@pytest.mark.parametrize("optimizer", ["adam", "lars"])
def test_an_interrupted_run_remembers_its_best_checkpoint(small, monkeypatch, optimizer):
    settings, step = {"candidates": 5, "optimizer": optimizer}, Stepper.__call__

    def interrupted(self, batch, i):
        if i == 17:
            raise KeyboardInterrupt
        return step(self, batch, i)

    monkeypatch.setattr("shiftnb.training.loop.validation_score", lambda encoder, task: 0.5)  # the first wins
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Stepper, "__call__", interrupted)
        train(small, "vae", **settings)
    assert_same(train(small, "vae", **settings), train(small, "vae", cache=False, **settings))


def test_a_slow_run_is_saved_between_checkpoints(small, monkeypatch):
    def interrupted(self, batch, i):
        if i == 29:
            raise KeyboardInterrupt
        return torch.zeros(())

    monkeypatch.setattr("shiftnb.training.loop.SAVE_SECONDS", 0)
    monkeypatch.setattr(Stepper, "__call__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(small, steps=1000)
    assert len(sn.load_run(sn.stored_runs()["path"][0]).history.loss) == 25


@pytest.mark.integration
def test_two_processes_share_a_store(small, steps):
    children = [subprocess.Popen([sys.executable, "-W", "error:A stored run", "-c", CHILD, "-1"]) for _ in range(2)]
    assert [child.wait() for child in children] == [0, 0]
    stored = train(small)
    assert not steps and len(sn.stored_runs()) == 1
    assert_same(stored, train(small, cache=False))


@pytest.mark.integration
def test_a_writer_that_is_overtaken_halfway_harms_nobody(small, monkeypatch):
    write, rivals = Path.write_bytes, []

    def overtaken(path, data):
        """Halfway through each of our writes, the store is read. During the first, another process does the run."""
        write(path, data[: len(data) // 2])
        if not rivals:
            rivals.append(subprocess.run([sys.executable, "-W", "error:A stored run", "-c", CHILD, "-1"], check=True))
        assert all(sn.load_run(each) for each in sn.stored_runs()["path"])
        return write(path, data)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "write_bytes", overtaken)
        ours = train(small)
    assert rivals and sn.stored_runs()["state"].tolist() == ["finished"]
    for run in (ours, train(small)):
        assert_same(run, train(small, cache=False))


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:-1] + bytes([b[-1] ^ 1])])
def test_a_damaged_entry_is_recomputed(small, damage):
    first, path = train(small), Path(sn.stored_runs()["path"][0])
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(UserWarning, match="trained again"):
        assert_same(train(small), first)
    assert_same(sn.load_run(path), first)


def test_a_full_disk_still_gives_the_run(small, home, monkeypatch):
    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.warns(UserWarning, match="cannot be stored") as caught:
        assert_same(train(small), train(small, cache=False))
    assert len(caught) == 1 and not list((home / "runs").iterdir())


def test_a_home_that_cannot_be_made_still_gives_the_run(small, home):
    home.write_text("a file, not a folder")
    with pytest.warns(UserWarning, match="SHIFTNB_HOME"):
        assert len(train(small).history.loss) == 20


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_save_and_load(small, tmp_path, objective):
    run = train(small, objective, steps=2, cache=False)
    run.save(tmp_path / "run.safetensors")
    assert_same(sn.load_run(tmp_path / "run.safetensors"), run)


def test_remove_and_refusals(small, tmp_path, monkeypatch):
    run, path = train(small, steps=2), tmp_path / "run.safetensors"
    sn.remove_run(sn.stored_runs()["path"][0])
    assert sn.stored_runs().empty
    with pytest.raises(FileNotFoundError, match="no run at"):
        sn.load_run(path)
    with monkeypatch.context() as patched:
        patched.setattr(tensor_file, "FORMAT", 99)
        run.save(path)
    with pytest.raises(ValueError, match="Upgrade shiftnb"):
        sn.load_run(path)
    with pytest.raises(ValueError, match="not in the store"):
        sn.remove_run(path)


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[1] / "released").glob("*.safetensors")), ids=lambda p: p.stem
)
def test_released_files_still_open(path):
    """Never rewrite these files. A new format adds its own."""
    run, expected = sn.load_run(path), json.loads(path.with_suffix(".json").read_text())
    images = torch.linspace(0, 1, 2 * torch.Size(run.objective.image_shape).numel()).view(2, *run.objective.image_shape)
    torch.testing.assert_close(run.encoder(images), torch.tensor(expected["features"]), atol=1e-4, rtol=1e-4)
    assert run.history.loss.tolist() == expected["loss"] and run.history.rows == expected["rows"]
    assert run.recipe.to_dict().items() >= expected["recipe"].items()
