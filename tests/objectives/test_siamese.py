"""The loss that BYOL and SimSiam share, and the moving average, against what their chapters say."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from shiftnb.exercises.objectives import check_cosine_gradient, check_teacher_shares
from shiftnb.objectives.base import Sizes
from shiftnb.objectives.byol import BYOL
from shiftnb.objectives.simsiam import negative_cosine


@pytest.fixture
def rows():
    return torch.randn(2, 8, 4, generator=torch.Generator().manual_seed(0))


def test_no_gradient_reaches_the_targets(rows):
    predictions, targets = (each.clone().requires_grad_() for each in rows)
    negative_cosine(predictions, targets).backward()
    assert predictions.grad.any() and targets.grad is None


def test_without_a_predictor_the_stop_gradient_only_halves_the_gradient(rows):
    z = rows[0].requires_grad_()
    (stopped,) = torch.autograd.grad(negative_cosine(z, z), z)
    (plain,) = torch.autograd.grad(-F.cosine_similarity(*z.chunk(2)).mean(), z)
    assert torch.allclose(stopped, plain / 2, atol=1e-6)


def test_the_exercises_gradient_is_autograds():
    def by_autograd(p, z):
        return torch.autograd.grad(-F.cosine_similarity(p.requires_grad_(), z, dim=0), p)[0]

    assert check_cosine_gradient(by_autograd).right


def test_the_exercises_shares_are_those_of_the_real_teacher():
    def by_updating(m, n):
        encoder = nn.Linear(n + 1, 1, bias=False).requires_grad_(False)
        students = torch.eye(n + 1)  # each student marks a weight of its own
        encoder.weight.copy_(students[0])
        model = BYOL(encoder, Sizes((3, 1, 1), 1, 2), momentum=m)
        for student in students[1:]:
            encoder.weight.copy_(student)
            with torch.no_grad():
                model.after_step(0)
        return model.teacher[0].weight[0]

    assert check_teacher_shares(by_updating).right
