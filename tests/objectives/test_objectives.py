"""The objectives against independent oracles."""

import os
from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.distributions import MultivariateNormal, Normal, kl_divergence

import shiftnb as sn
from shiftnb.models.projectors import Whiten
from shiftnb.objectives.base import Batch, Sizes
from shiftnb.objectives.iwae import IWAE
from shiftnb.objectives.registry import OBJECTIVES

os.environ["LIGHTLY_DID_VERSION_CHECK"] = "True"  # or importing it asks its server for updates
from lightly.loss import NegativeCosineSimilarity, NTXentLoss
from lightly.models.utils import update_momentum
from lightly.utils.scheduler import cosine_schedule

N = 24


@pytest.fixture
def views():
    torch.manual_seed(0)
    return torch.rand(2 * N, 3, 8, 8)


def make(name, **options):
    encoder = nn.Sequential(nn.Flatten(), nn.Linear(192, 16), nn.Tanh())
    return OBJECTIVES[name].cls(encoder, Sizes((3, 8, 8), 16, 3), **options)


def batch_of(views):
    return Batch(torch.zeros(N, 3, 8, 8), lambda images: views[: len(images)])


def gradients(model, loss):
    return torch.autograd.grad(loss, [p for p in model.parameters() if p.requires_grad], retain_graph=True)


def assert_same(model, ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-5)
    torch.testing.assert_close(gradients(model, ours), gradients(model, theirs), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("temperature", [0.05, 0.5])
def test_simclr_is_lightlys(views, temperature):
    model = make("simclr", temperature=temperature)
    theirs = NTXentLoss(temperature)(*model.projector(model.encoder(views)).chunk(2))
    assert_same(model, model.loss(batch_of(views)), theirs)


@pytest.mark.parametrize("whiten", [False, True])
def test_simsiam_is_lightlys_with_the_stop_gradient(views, whiten):
    model, cosine = make("simsiam", whiten=whiten, projection=8), NegativeCosineSimilarity()
    z = model.projector(model.encoder(views))
    (p0, p1), (z0, z1) = model.predictor(z).chunk(2), z.chunk(2)
    ours = model.loss(batch_of(views))
    assert_same(model, ours, (cosine(p0, z1.detach()) + cosine(p1, z0.detach())) / 2)
    unstopped = (cosine(p0, z1) + cosine(p1, z0)) / 2
    assert not torch.allclose(gradients(model, ours)[0], gradients(model, unstopped)[0], atol=1e-4)


@pytest.mark.parametrize("whiten", [False, True])
def test_byol_is_lightlys_and_its_teacher_gets_no_gradient(views, whiten):
    model, cosine = make("byol", whiten=whiten, projection=8), NegativeCosineSimilarity()
    for weight in model.teacher.parameters():
        weight.add_(0.1 * torch.randn_like(weight))
    (p0, p1), (z0, z1) = model.predictor(model.projector(model.encoder(views))).chunk(2), model.teacher(views).chunk(2)
    assert_same(model, model.loss(batch_of(views)), 2 + cosine(p0, z1) + cosine(p1, z0))
    model.teacher.requires_grad_(True)
    model.loss(batch_of(views)).backward()
    assert all(weight.grad is None for weight in model.teacher.parameters())


@pytest.mark.parametrize("step", [0, 30, 100])
def test_byol_moving_average_is_lightlys(views, step):
    model = make("byol", momentum=0.9)
    with torch.no_grad():
        for weight in model.student_parameters():
            weight.add_(torch.randn_like(weight))
        expected = deepcopy(model.teacher)
        update_momentum(nn.Sequential(model.encoder, model.projector), expected, cosine_schedule(step, 101, 0.9, 1))
        model.after_step(step / 100)
    torch.testing.assert_close(model.teacher.state_dict(), expected.state_dict())


@pytest.mark.parametrize(("name", "options", "beta"), [("vae", {}, 1), ("beta_vae", {"beta": 3}, 3)])
def test_elbo_is_torch_distributions(views, name, options, beta):
    model = make(name, likelihood="gaussian", sigma=0.3, **options)
    mean, log_var = model.posterior(views[:N])
    posterior = Normal(mean, (log_var / 2).exp())
    torch.manual_seed(1)
    pixels = Normal(model.decoder(posterior.rsample()).sigmoid(), 0.3)
    fit = (pixels.log_prob(views[:N]) - pixels.log_prob(pixels.mean)).sum((1, 2, 3))  # less the constant
    torch.manual_seed(1)
    assert_same(model, model.loss(batch_of(views)), (beta * kl_divergence(posterior, Normal(0, 1)).sum(1) - fit).mean())


class LinearGaussian(IWAE):
    """x = Wz + noise, with a posterior that is somewhat off."""

    def posterior(self, images):
        return 0.4 * images.flatten(1)[:, :2], torch.full((len(images), 2), -0.5)

    def log_likelihood(self, images, codes):
        return Normal(codes @ self.weights.T, 0.7).log_prob(images.flatten(1)).sum(-1)


def linear_gaussian(k):
    model = LinearGaussian(nn.Identity(), Sizes((3, 1, 1), 3, 2), k=k, n_latents=2)
    model.weights = torch.tensor([[1.0, 0.2], [-0.3, 0.8], [0.5, 0.5]])
    return model


def test_iwae_runs_from_the_elbo_to_the_exact_likelihood():
    torch.manual_seed(0)
    x, weights = torch.tensor([[1.0, -0.5, 0.3], [-0.2, 1.2, 0.9]]), linear_gaussian(1).weights

    def bound(k, copies):
        return -linear_gaussian(k).loss(Batch(x.repeat(copies, 1)[..., None, None], lambda images: images))

    mean, log_var = linear_gaussian(1).posterior(x)
    fit = Normal(mean @ weights.T, 0.7).log_prob(x).sum(1) - log_var.exp() @ weights.square().sum(0) / (2 * 0.49)
    elbo = (fit - kl_divergence(Normal(mean, (log_var / 2).exp()), Normal(0, 1)).sum(1)).mean()
    exact = MultivariateNormal(torch.zeros(3), weights @ weights.T + 0.49 * torch.eye(3)).log_prob(x).mean()
    assert abs(bound(1, 100_000) - elbo) < 0.01
    assert abs(bound(5_000, 20) - exact) < 0.01
    assert elbo + 0.1 < bound(5, 20_000) < exact


@pytest.mark.parametrize("name", [name for name, record in OBJECTIVES.items() if not record.is_control])
def test_only_supervised_depends_on_labels(small, name):
    relabeled = replace(small.id_train, labels={key: values.roll(1) for key, values in small.id_train.labels.items()})
    first, second = (
        sn.train(task, name, steps=3, cache=False, progress=False).history.loss
        for task in (small, replace(small, id_train=relabeled))
    )
    assert (first == second).all() == (name != "supervised")


def test_an_objective_must_declare_that_it_uses_labels(small):
    class Peeks(sn.Objective):
        def loss(self, batch):
            return self.encoder(batch.views()).mean() * batch.labels.sum()

    with pytest.raises(ValueError, match="uses_labels"):
        sn.train(small, Peeks, steps=1, progress=False)


def test_a_batch_gives_its_rows_and_the_shortcut_to_an_objective_that_asks(small):
    task, batches = small.remake(0.0, 0.0), []

    class Watches(sn.Objective):
        uses_shortcut = True

        def loss(self, batch):
            batches.append(batch)
            return self.encoder(batch.views()).mean()

    sn.train(task, Watches, epochs=1, progress=False)
    assert sorted(torch.cat([batch.indices for batch in batches]).tolist()) == list(range(288))
    for batch in batches:
        assert torch.equal(batch.images, task.id_train.images[batch.indices] / 255)
        assert torch.equal(batch.shortcut, task.id_train.labels["color"][batch.indices])
    with pytest.raises(ValueError, match="uses_labels"):
        batches[0].labels.sum()
    Watches.uses_shortcut, Watches.uses_labels = False, True
    sn.train(task, Watches, steps=1, progress=False)
    with pytest.raises(ValueError, match="uses_shortcut"):
        batches[-1].shortcut.sum()


def test_an_averaged_gaussian_loss_is_the_mean_squared_error(views):
    model = make("ae", likelihood="gaussian", average=True)
    assert_same(model, model.loss(batch_of(views)), nn.functional.mse_loss(model.reconstruct(views[:N]), views[:N]))


def test_a_batch_too_small_to_whiten_whole_still_tells_positives_from_negatives():
    torch.manual_seed(0)
    white = Whiten()(torch.randn(8, 32).repeat(2, 1) + 0.05 * torch.randn(16, 32))
    assert torch.cosine_similarity(white[:8], white[8:]).mean() > 0.5
