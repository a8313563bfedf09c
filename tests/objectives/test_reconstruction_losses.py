"""The pieces of the autoencoders' losses, against torch's distributions and against exact answers."""

import pytest
import torch
from torch.distributions import Bernoulli, Normal, kl_divergence

from shiftnb.exercises.objectives import check_best_sigma, check_linear_rate, check_log_var_gradient
from shiftnb.objectives.ae import log_likelihood
from shiftnb.objectives.iwae import iwae_bound
from shiftnb.objectives.vae import kl_to_prior


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_bernoulli_likelihood_is_torchs():
    logits, coins = torch.randn(4, 3, 8, 8), torch.rand(4, 3, 8, 8).round()
    expected = Bernoulli(logits=logits).log_prob(coins).sum(dim=(1, 2, 3))
    assert torch.allclose(log_likelihood(logits, coins, "bernoulli", 0.1), expected)


def test_the_kl_to_the_prior_is_torchs():
    mean, log_var = torch.randn(2, 5, 8)
    expected = kl_divergence(Normal(mean, (log_var / 2).exp()), Normal(0, 1)).sum(-1)
    assert torch.allclose(kl_to_prior(mean, log_var), expected, atol=1e-5)


def test_many_samples_make_up_for_a_posterior_that_ignores_the_image():
    x = torch.tensor(1.5)  # x = z + noise of variance 1/4, so its own variance is 5/4

    def bound(k):
        noise = torch.randn(k, 4000, 1)  # q is N(0, 1), so the codes are the noise
        return iwae_bound(Normal(noise[..., 0], 0.5).log_prob(x), noise, noise, torch.zeros(1)).mean()

    exact = Normal(0, 1.25**0.5).log_prob(x)
    assert bound(1) < exact - 1 and abs(bound(300) - exact) < 0.02


def test_the_best_sigma_maximizes_the_likelihood():
    def by_search(copies, images):
        sigmas = torch.linspace(0.2, 0.6, 2001)
        return sigmas[Normal(0, sigmas).log_prob((copies - images).view(-1, 1).double()).sum(0).argmax()]

    assert check_best_sigma(by_search).right


def test_the_gradient_through_the_noise_is_autograds():
    def by_autograd(slope, log_var, noise):
        return torch.autograd.grad((log_var.requires_grad_() / 2).exp() * noise, log_var, slope)[0]

    assert check_log_var_gradient(by_autograd).right


def test_reverse_water_filling_is_the_best_deal_for_a_linear_model():
    def by_search(variances, beta, sigma):
        v = torch.logspace(-4, 0, 20_001, dtype=torch.float64)[:, None]
        rate = kl_to_prior((1 - v).sqrt(), v.log())[:, None]
        return rate[(variances * v / (2 * sigma**2) + beta * rate).argmin(dim=0)].sum()

    assert check_linear_rate(by_search).right
