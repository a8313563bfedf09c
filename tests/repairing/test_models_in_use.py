"""A repair moves the weights that it says it does, and changes nothing in the images that could be the label."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

import shiftnb as sn
from tests.samples import domains_for, dots, noise


class Wrapped(nn.Module):
    def __init__(self, how):
        super().__init__()
        self.how, self.layer = how, nn.Linear(108, 7)

    def forward(self, images):
        return self.how(self.layer, images.flatten(1))


def plain():
    return Wrapped(lambda layer, x: layer(x))


def remembering():
    model = plain()
    model.last_loss = model(torch.rand(2, 3, 6, 6)).sum()
    return model


MODELS = {
    "frozen": lambda: plain().requires_grad_(False),
    "float16": lambda: plain().half(),
    "bfloat16": lambda: plain().bfloat16(),
    "checkpointed": lambda: Wrapped(lambda layer, x: checkpoint(layer, x, use_reentrant=True)),
    "squeezing": lambda: Wrapped(lambda layer, x: layer(x).squeeze()),
    "remembering": remembering,
}


@pytest.mark.filterwarnings("ignore:None of the inputs")
@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("method", ["lp_ft", "reweighted"])
def test_training_moves_a_copys_weights(kind, method):
    model, settings = MODELS[kind](), {"weight_decay": 0.0} if method == "reweighted" else {}
    before = model.layer.weight.detach().clone()
    fixed = sn.repair(model, dots(each=30), method, lr=0.01, steps=3, progress=False, **settings)
    (after,) = (each for each in fixed.model.parameters() if each.shape == before.shape)
    assert (after.float() - before.float()).abs().max() > 1e-3 and torch.equal(model.layer.weight, before)
    assert [fixed.model(torch.rand(count, 3, 6, 6)).shape for count in (1, 3)] == [(1, 2), (3, 2)]


def test_a_forward_under_no_grad_stops_a_repair_that_trains():
    with pytest.raises(ValueError, match="No gradient reaches"):
        sn.repair(Wrapped(torch.no_grad()(lambda layer, x: layer(x))), dots(each=30), "lp_ft", progress=False)


def test_the_repaired_model_exports_with_any_batch_size():
    fixed, images = sn.repair(plain(), dots(each=30), "pooled_head", progress=False).model, torch.rand(5, 3, 6, 6)
    exported = torch.export.export(fixed, (images[:3],), dynamic_shapes=({0: torch.export.Dim("n")},))
    assert torch.allclose(exported.module()(images), fixed(images), atol=1e-4)


@pytest.mark.parametrize("method", ["supervised", "reweighted", "lp_ft"])
def test_training_with_labels_sees_the_users_images_unchanged(method):
    images, seen = noise(60), []
    task, model = sn.from_arrays(images, np.arange(60) % 2, domains_for(60), ood="new"), plain()
    model.register_forward_pre_hook(lambda module, given: seen.extend(given[0]) if module.training else None)
    if method == "supervised":
        sn.train(task, method, encoder=model, steps=4, progress=False)
    else:
        settings = {"weight_decay": 0.0} if method == "reweighted" else {}
        sn.repair(model, task, method, lr=0.01, steps=4, progress=False, **settings)
    originals = {each.transpose(2, 0, 1).tobytes() for each in images}
    assert len(seen) > 20 and {(255 * each).round().byte().numpy().tobytes() for each in seen} <= originals


@pytest.mark.slow
def test_lp_ft_by_default_wins_back_almost_everything():
    task = sn.cdsprites(0.95, seed=1)
    run = sn.train(task, "supervised", seed=1, progress=False)
    assert sn.repair(run, task, "lp_ft", seed=1, progress=False).ood_accuracy > 0.95
