import random
import warnings
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import shiftnb as sn
from shiftnb.datasets.cdsprites import sprite_task
from shiftnb.devices import pick_device
from shiftnb.models.encoders import make_encoder
from shiftnb.objectives.augmentation import FULL
from shiftnb.objectives.registry import OBJECTIVES
from shiftnb.objectives.simclr import SimCLR
from shiftnb.training import loop

LEARNERS = [name for name, record in OBJECTIVES.items() if not record.is_control]
DEVICES = sorted({"cpu", pick_device().type})


def train(task, objective, **settings):
    return sn.train(task, objective, **{"steps": 4, "cache": False, "progress": False, "device": "cpu"} | settings)


def same_weights(a, b):
    return all(torch.equal(x, y) for x, y in zip(a.state_dict().values(), b.state_dict().values(), strict=True))


def random_state():
    return random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()  # noqa: NPY002


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", LEARNERS)
def test_the_seed_alone_decides_the_run(small, name, device):
    before = random_state()
    first = train(small, name, device=device)
    assert sn.evaluate(first, small).acc_id > 0.9
    assert random_state() == before
    torch.rand(1)
    assert same_weights(first.objective, train(small, name, device=device).objective)
    assert not same_weights(first.encoder, train(small, name, device=device, seed=1).encoder)


def test_every_objective_starts_from_the_untrained_control(small):
    control = train(small, "untrained")
    assert control.recipe.steps == 0
    for name in LEARNERS:
        assert same_weights(train(small, name, steps=0).encoder, control.encoder)
        assert not torch.equal(train(small, name).encoder[1].weight, control.encoder[1].weight)


def test_own_encoder_is_copied_and_may_use_dropout_and_view(small):
    class Mine(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.drop = nn.Conv2d(3, 4, 8, 8), nn.Dropout()

        def forward(self, x):
            return self.drop(self.conv(x).view(len(x), -1))

    encoder = Mine()
    original = deepcopy(encoder)
    for name in LEARNERS:
        run = train(small, name, encoder=encoder)
        assert isinstance(run.encoder, Mine) and not same_weights(run.encoder, original)
    assert same_weights(encoder, original) and encoder.training
    assert same_weights(run.encoder, train(small, name, encoder=encoder).encoder)


def test_own_objective_gets_options_hooks_and_groups(small):
    class Mine(sn.Objective):
        def build(self, start=1.0):
            self.moving, self.still = nn.Parameter(torch.tensor(start)), nn.Parameter(torch.tensor(start))
            self.seen = []

        def loss(self, batch):
            return self.moving + self.still

        def after_step(self, progress):
            self.seen.append(progress)

        def parameter_groups(self):
            return [{"params": [self.moving], "constant_lr": True}, {"params": [self.still], "lr_scale": 0}]

    model = train(small, Mine, start=5.0, lr=0.1, weight_decay=0).objective
    assert model.seen == [0.25, 0.5, 0.75, 1]
    assert (model.moving.item(), model.still.item()) == pytest.approx((4.6, 5))  # Adam moves by lr each step


def test_a_subclass_borrows_tuned_options_but_keeps_its_own_defaults(small):
    class Same(SimCLR):
        pass

    class Hot(SimCLR):
        def build(self, temperature=7.0, **options):
            super().build(temperature, **options)

    assert train(small, Same).recipe == train(small, "simclr").recipe
    assert train(small, Hot).objective.temperature == 7


class NoLoss(sn.Objective):
    pass


@pytest.mark.parametrize(
    ("objective", "settings", "message"),
    [
        ("SimCLR", {}, "Did you mean 'simclr'"),
        ("beta-vae", {}, "Did you mean 'beta_vae'"),
        (nn.Linear, {}, "subclass of Objective"),
        (NoLoss, {}, "has no loss"),
        ("simclr", {"temprature": 1}, "Did you mean 'temperature'"),
        ("ae", {"temperature": 1}, "Unknown option 'temperature'"),
        ("ae", {"learning_rate": 1}, "Did you mean 'lr'"),
        ("ae", {"scale": "paper"}, "belongs to the dataset"),
        ("ae", {"encoder": nn.Flatten(), "width": 8}, "you gave your own"),
        ("simclr", {"temperature": 0}, "temperature must be"),
        ("simclr", {"steps": -1}, "steps must be"),
        ("simclr", {"epochs": 1}, "Give one of them"),
        ("simclr", {"batch_size": 1}, "batch_size must be"),
        ("simclr", {"lr": float("nan")}, "lr must be"),
        ("simclr", {"optimizer": "adamW"}, "Did you mean 'adamw'"),
        ("simclr", {"flip": 2}, "flip must be"),
        ("simclr", {"device": "gpu"}, "not available"),
        ("simclr", {"track": [5]}, "track asks for step 5"),
        ("simclr", {"architecture": "table_13"}, "must take N×3×32×32"),
        ("simclr", {"encoder": nn.Conv2d(3, 4, 3)}, r"N×D.*\(2, 4, 30, 30\)"),
        ("simclr", {"encoder": nn.Flatten(0, 2)}, "N×D"),
        ("simclr", {"encoder": nn.Linear(5, 5)}, "must take"),
        ("simclr", {"encoder": "resnet18"}, "must be a torch module"),
        ("byol", {"whiten": "no"}, "whiten must be True or False"),
        ("ae", {"decoder": "table_13"}, "draws 3×64×64"),
        ("vae", {"likelihood": "gauss"}, "Did you mean 'gaussian'"),
    ],
)
def test_bad_input_is_refused_before_any_step(small, monkeypatch, objective, settings, message):
    monkeypatch.setattr(loop.Stepper, "__call__", lambda *args: pytest.fail("a step was taken"))
    with pytest.raises(ValueError, match=message):
        train(small, objective, **settings)


def test_swapped_arguments(small):
    with pytest.raises(ValueError, match="order of the arguments"):
        sn.train("simclr", small)


def test_nan_stops_the_run(small):
    calls = []

    class Breaks(SimCLR):
        def loss(self, batch):
            calls.append(1)
            return super().loss(batch) * (torch.nan if len(calls) == 7 else 1)

    with pytest.raises(FloatingPointError, match=r"at step 7.*lower learning rate"):
        train(small, Breaks, steps=10_000)
    assert len(calls) < 50


def test_tracking_watches_without_changing_the_run(small):
    plain, tracked = train(small, "vae", steps=20), train(small, "vae", steps=20, track=[0, 7, 20])
    assert same_weights(plain.objective, tracked.objective)
    table = tracked.history.checkpoints.set_index("step")
    assert table.dropna().index.tolist() == [0, 7, 20] and len(tracked.history.loss) == 20
    assert table.loc[20, ["rho", "b", "s"]].tolist() == [
        getattr(sn.evaluate(plain, small), n) for n in ("rho", "b", "s")
    ]
    assert "rho" not in plain.history.checkpoints and plain.history.checkpoints["effective_rank"].min() > 1
    assert (len(plain.history.plot().axes), len(tracked.history.plot().axes)) == (3, 4)
    assert train(small, "ae", track=2).history.checkpoints.dropna()["step"].tolist() == [0, 2, 4]


def test_collapse_warns_and_a_healthy_run_does_not(small):
    class Constant(sn.Objective):
        def loss(self, batch):
            return (self.encoder(batch.views()) - 1).square().mean()

    with pytest.warns(UserWarning, match="collapsed.*(Try|try)"):
        train(small, Constant, steps=200, weight_decay=1)
    with warnings.catch_warnings(action="error", category=UserWarning):
        train(small, "simclr", steps=60)
        train(small, "supervised", steps=60)


def test_the_best_checkpoint_on_ood_val_is_kept(small, monkeypatch):
    scores, seen = iter([0.5, 0.9, 0.9, 0.6]), []

    def score(encoder, task):
        seen.append(deepcopy(encoder))
        return next(scores)

    monkeypatch.setattr("shiftnb.training.loop.validation_score", score)
    run = train(small, "simclr", steps=8, candidates=4)
    assert run.history.kept_step == 4 and same_weights(run.encoder, seen[1])
    with pytest.raises(ValueError, match="candidates=0"):
        train(replace(small, ood_val=None), "simclr", candidates=4)


def test_paper_scale_on_a_cpu_first_says_how_long():
    task = sprite_task((90,) * 5, 1.0, 0.0, "paper", 0)
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(UserWarning, match=r"likely to take about \d+ (hours|days)"),
    ):
        train(task, "simclr", steps=5_000_000)


class NoReadingBack(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        assert func is not torch.ops.aten._linalg_check_errors.default
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", LEARNERS)
def test_a_step_stays_on_its_device_and_never_waits_for_it(small, name):
    """Meta tensors have no values, so reading one back fails, as does mixing in a CPU tensor.

    The optimizer is LARS, since torch's fused ones do not run on the meta device.
    """
    meta, run = torch.device("meta"), train(small, name, steps=0)
    recipe = replace(run.recipe, steps=2, optimizer="lars", augmentation=replace(FULL, panels=2))
    stepper = loop.Stepper(run.objective.to(meta).train(), recipe, 0, meta)
    with NoReadingBack():
        for step, batch in enumerate(loop.batches(small, run.objective, recipe, 0, 0, meta)):
            assert batch._images.dtype == torch.uint8
            assert stepper(batch, step).device == meta


@pytest.mark.parametrize("name", LEARNERS)
def test_mixed_precision_gives_nearly_the_same_loss(small, monkeypatch, name):
    exact = train(small, name, steps=2).history.loss
    monkeypatch.setattr(loop, "half_type", lambda device: torch.bfloat16)
    mixed = train(small, name, steps=2).history.loss
    assert mixed[0] != exact[0] and mixed[0] == pytest.approx(exact[0], rel=0.05, abs=0.02)


@pytest.mark.skipif(len(DEVICES) == 1, reason="needs CUDA or MPS")
@pytest.mark.parametrize("architecture", ["flat_cnn", "pooled_cnn"])
@pytest.mark.parametrize("name", ["supervised", "ae", "simclr", "simsiam"])
def test_an_accelerator_takes_the_step_that_the_cpu_takes(small, name, architecture):
    still = {"zoom": 0, "shift": 0, "flip": 0, "optimizer": "sgd", "lr": 1e-3, "architecture": architecture}
    start, on_cpu, there = (
        nn.utils.parameters_to_vector(p.cpu().contiguous() for p in run.encoder.parameters())
        for steps, device in ((0, "cpu"), (1, "cpu"), (1, DEVICES[1]))
        for run in [train(small, name, steps=steps, device=device, **still)]
    )
    assert torch.cosine_similarity(on_cpu - start, there - start, dim=0) > 0.9


def test_the_encoder_for_photographs_pools_alike_in_training_and_can_be_traced():
    encoder = make_encoder("pooled_cnn", (3, 64, 32), 4, 16)
    pool, maps, images = encoder[-2], torch.rand(5, 8, 16, 8), torch.rand(8, 3, 64, 32)
    torch.testing.assert_close(pool.train()(maps), pool.eval()(maps))
    with warnings.catch_warnings(action="ignore"):  # that tracing is deprecated
        torch.testing.assert_close(torch.jit.trace(encoder.eval(), images[:4])(images), encoder(images))
