"""The whole path on a GPU: the real one if there is one, and otherwise a simulated one."""

from copy import deepcopy

import numpy as np
import pytest
import torch
import torchvision
from torch import nn

import shiftnb as sn
from shiftnb.datasets.cdsprites import sprite_task
from shiftnb.models.decoders import Resize
from shiftnb.models.encoders import PoolSquares
from shiftnb.models.frozen import device_of
from shiftnb.models.pretrained import Pretrained
from shiftnb.repairing.methods import METHODS
from shiftnb.training import loop
from shiftnb.training.recipe import OPTIMIZERS
from tests.repairing.test_repair import repaired
from tests.training.test_training import DEVICES, LEARNERS, same_weights, train
from tools.simulated_gpu import simulated_gpu

pytestmark = pytest.mark.filterwarnings("ignore:.*collapsed")


@pytest.fixture
def device():
    if DEVICES[1:]:
        yield DEVICES[1]
    else:
        with simulated_gpu():
            yield "mps"


@pytest.fixture(scope="module")
def task():
    return sprite_task((180, 90, 90, 90, 90), 0.5, 0.0, "classroom", 0)


@pytest.mark.parametrize("where", [each for each in DEVICES if each != "mps"])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_first_step_that_overflows_leaves_no_trace(name, where, monkeypatch):
    monkeypatch.setattr(torch, "empty_like", lambda like, **options: torch.full_like(like, torch.nan))

    def after(gradients):
        weight = torch.ones(4, 4, device=where, requires_grad=True)
        optimizer, scaler = OPTIMIZERS[name]([{"params": [weight]}], 0.1, 0.0), torch.GradScaler(where)
        for gradient in gradients:
            optimizer.zero_grad()
            scaler.scale(gradient * weight.sum()).backward()
            scaler.step(optimizer)
            scaler.update()
        return weight

    assert torch.equal(after([torch.inf, 1.0, 2.0]), after([1.0, 2.0]))


@pytest.mark.skipif("cuda" not in DEVICES, reason="needs CUDA")
@pytest.mark.parametrize("name", LEARNERS)
def test_float16_learns_as_bfloat16_does(task, name, device, monkeypatch):
    """Cards before Ampere, such as Colab's T4, train in float16."""
    usual = train(task, name, steps=60, device=device).history.loss
    monkeypatch.setattr(loop, "half_type", lambda device: torch.float16)
    older = train(task, name, steps=60, device=device).history.loss
    assert older[-10:].mean() < older[0] - 0.5 * (usual[0] - usual[-10:].mean())


@pytest.mark.parametrize("name", ["supervised", "vae", "byol"])
def test_an_interrupted_run_resumes_to_the_same_weights(task, name, device):
    def stop_half_way(share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(task, name, steps=10, device=device, cache=True, progress=stop_half_way)
    shares = []
    resumed = train(task, name, steps=10, device=device, cache=True, progress=shares.append)
    assert shares[0] > 0.5
    assert same_weights(resumed.objective, train(task, name, steps=10, device=device).objective)


def test_a_saved_run_scores_the_same_on_a_cpu(task, device, tmp_path):
    run = train(task, "supervised", steps=8, device=device)
    run.save(tmp_path / "run.safetensors")
    on_cpu = sn.load_run(tmp_path / "run.safetensors").encoder.cpu()
    assert sn.evaluate(on_cpu, task).to_dict() == pytest.approx(sn.evaluate(run, task).to_dict(), abs=0.03)


def test_an_audits_head_fits_onto_the_model_where_it_is(task, device, tmp_path):
    encoder = train(task, "supervised", steps=8, device=device).encoder
    result = sn.audit(encoder, task, progress=False)
    for classifier in (nn.Sequential(encoder, result.head), result.classifier):
        answers = classifier(task.ood_test.images.to(device) / 255).argmax(1).cpu()
        assert (answers == task.ood_test.labels["shape"]).float().mean() == pytest.approx(
            result.report.acc_ood, abs=0.03
        )
    result.save(tmp_path)
    assert torch.equal(sn.load_head(tmp_path / "head.safetensors").weight, result.head.weight.cpu())


@pytest.mark.parametrize("method", METHODS)
def test_a_repair_stays_on_the_models_device(task, method, device):
    run = train(task, "supervised", steps=8, device=device)
    before = deepcopy(run.objective)
    model = repaired(run, task, method).model
    assert device_of(model).type == device
    assert model(task.ood_test.images.to(device) / 255).isfinite().all()
    assert same_weights(run.objective, before)


def test_a_sweep_gives_the_figures_of_a_run(task, device):
    row = sn.sweep([task], ["simclr"], steps=10, device=device, cache=False, progress=False).iloc[0]
    assert np.isclose(row["acc_ood"], sn.evaluate(train(task, "simclr", steps=10, device=device), task).acc_ood)


@pytest.mark.parametrize(
    "slip",
    [
        lambda layer: layer(torch.rand(2, 4)),
        lambda layer: layer.weight.detach().numpy(),
        lambda layer: layer.bias.argmax(dim=0, keepdim=True) == torch.tensor([0]),
        lambda layer: torch.arange(9)[layer.bias.argsort()],
        lambda layer: layer.weight.double(),
    ],
)
def test_the_simulated_gpu_refuses_what_a_real_one_does(slip):
    slip(nn.Linear(4, 2))
    with simulated_gpu(), pytest.raises((RuntimeError, TypeError)):
        slip(deepcopy(nn.Linear(4, 2).to("mps")))


@pytest.fixture
def computed_on(monkeypatch):
    """The kinds of device on which a convolution has been run."""
    kinds, forward = set(), nn.Conv2d.forward
    monkeypatch.setattr(nn.Conv2d, "forward", lambda self, x: kinds.add(x.device.type) or forward(self, x))
    return kinds


@pytest.mark.parametrize("name", [*LEARNERS, "untrained", "pixels"])
def test_a_run_takes_the_tasks_images_wherever_it_was_trained(task, name, device, computed_on):
    run = train(task, name, steps=2, device=None)
    computed_on.clear()
    sn.evaluate(run, task)
    assert computed_on == (set() if name == "pixels" else {device})
    assert run.encoder(task.id_test.images[:4] / 255).detach().numpy().shape == (4, run.objective.n_features)
    assert device_of(run.objective).type == "cpu"


def test_one_setting_keeps_everything_on_the_cpu(task, device, computed_on, monkeypatch):
    monkeypatch.setenv("SHIFTNB_DEVICE", "cpu")
    run = train(task, "supervised", device=None)
    sn.audit(run, task, progress=False), repaired(run, task, "reweighted"), repaired(run, task, "lp_ft")
    assert computed_on == {"cpu"}
    monkeypatch.setenv("SHIFTNB_DEVICE", "gpu")
    with pytest.raises(ValueError, match="SHIFTNB_DEVICE='gpu' is not available"):
        sn.evaluate(run, task)


@pytest.mark.parametrize("method", METHODS)
def test_a_repair_computes_where_it_is_told_and_comes_back_where_the_model_is(task, method, device, computed_on):
    run = train(task, "supervised", device="cpu")
    computed_on.clear()
    model = repaired(run, task, method, device=device).model
    assert device in computed_on
    assert model(task.ood_test.images / 255).isfinite().all()


def test_a_module_on_the_cpu_is_trained_again_there(task, device, computed_on):
    repaired(train(task, "supervised").encoder, task, "reweighted")
    assert computed_on == {"cpu"}


@pytest.mark.parametrize("shape", [(100, 30), (30, 30)])
def test_images_of_an_odd_size_train_and_repeat(shape, device):
    images, index = torch.randint(256, (60, 3, *shape), dtype=torch.uint8), np.arange(60)
    odd = sn.from_arrays(images, index % 2, index // 30, ood=1)
    assert same_weights(*(train(odd, "ae", device=device).objective for _ in range(2)))


def test_pooling_and_resizing_are_torchs():
    maps = torch.rand(2, 3, 25, 8)
    assert torch.allclose(PoolSquares(3)(maps), nn.functional.adaptive_avg_pool2d(maps, (3, 1)))
    assert torch.allclose(Resize(30, 7)(maps), nn.functional.interpolate(maps, (30, 7), mode="bilinear"), atol=1e-5)


def test_a_pretrained_model_takes_images_from_either_device(device):
    def read(network, pixels):
        return {"features": network(pixels.to(next(network.parameters())))}

    resize = torchvision.transforms.Resize(20, torchvision.transforms.InterpolationMode.BICUBIC)
    model = Pretrained("tiny", nn.Sequential(nn.Flatten(), nn.Linear(1200, 4)), resize, read).to(device)
    images = torch.rand(2, 3, 8, 8)
    assert torch.allclose(model(images), model(images.to(device)).cpu(), rtol=0.05, atol=2)


@pytest.mark.parametrize("clip", [False, True])
def test_one_step_of_lars_follows_the_formula(clip):
    lr, decay, eta = 0.1, 0.1, 0.02  # so that one trust ratio is above the rate, and one below
    weights = [torch.randn(3, 4, requires_grad=True) for _ in range(2)]
    bias = torch.randn(3, requires_grad=True)
    expected = []
    for each, size in zip([*weights, bias], (1e-3, 10, 1), strict=True):
        each.grad = size * torch.randn_like(each)
        trust = eta * each.norm() / (each.grad.norm() + decay * each.norm())
        rate = min(trust, lr) if clip else trust * lr
        expected.append(each - (lr * each.grad if each is bias else rate * (each.grad + decay * each)))
    OPTIMIZERS["lars_clipped" if clip else "lars"]([{"params": [*weights, bias]}], lr, decay).step()
    assert all(map(torch.allclose, [*weights, bias], expected))
