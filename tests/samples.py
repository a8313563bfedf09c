"""Tasks and models whose right answers are known by construction."""

from collections import OrderedDict

import numpy as np
import torch
from torch import nn

import shiftnb as sn


def noise(count, high=256, side=6):
    return np.random.default_rng(count).integers(high, size=(count, side, side, 3), dtype=np.uint8)


def domains_for(count, n_classes=2):
    return np.array(["a", "b", "new"])[np.arange(count) // n_classes % 3]


def dots(names=("cat", "dog"), each=90, moved=False):
    """Class k has a bright pixel number k. If `moved`, the new domain has it in the last rows."""
    labels, domains = np.arange(each * len(names)) % len(names), domains_for(each * len(names), len(names))
    images, places = noise(len(labels), high=90), labels + 20 * (moved & (domains == "new"))
    images[np.arange(len(labels)), places // 6, places % 6] = 255
    return sn.from_arrays(images, np.array(names)[labels], domains, ood="new")


def dot_reader(places):
    """A classifier whose output j is the brightness of pixel number places[j]."""
    fc = nn.Linear(108, len(places))
    fc.load_state_dict({"weight": 8 * torch.eye(108)[list(places)], "bias": torch.full((len(places),), -5.0)})
    return nn.Sequential(OrderedDict(body=nn.Flatten(), fc=fc))
