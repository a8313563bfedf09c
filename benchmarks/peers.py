"""The same work as shiftnb's, written the usual way with torchvision, kornia and lightly."""

import os
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

import kornia.augmentation as ka
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, RandomSampler
from torchvision.transforms import v2

from shiftnb.devices import half_type
from shiftnb.models.frozen import device_of
from shiftnb.objectives.augmentation import FULL

_JITTER = (0.4, 0.4, 0.2, 0.1)


def torchvision_augmentation() -> Callable[[Tensor], Tensor]:
    """The full augmentation, for one uint8 image of 32×32."""
    steps = [
        v2.RandomResizedCrop(32, scale=(FULL.crop, 1)),
        v2.RandomHorizontalFlip(FULL.flip),
        v2.RandomApply([v2.GaussianBlur(3)], FULL.blur),
        v2.RandomApply([v2.ColorJitter(*_JITTER)], FULL.jitter),
        v2.RandomGrayscale(FULL.grayscale),
        v2.RandomSolarize(128, FULL.solarize),
        v2.ToDtype(torch.float32, scale=True),
    ]
    augment: Callable[[Tensor], Tensor] = v2.Compose(steps)
    return augment


def kornia_augmentation() -> Callable[[Tensor], Tensor]:
    """The full augmentation, for a uint8 batch of 32×32, by kornia's quicker way of cropping."""
    steps = nn.Sequential(
        ka.RandomResizedCrop((32, 32), scale=(FULL.crop, 1), cropping_mode="resample"),
        ka.RandomHorizontalFlip(p=FULL.flip),
        ka.RandomGaussianBlur(3, (0.1, 2), p=FULL.blur),
        ka.ColorJitter(*_JITTER, p=FULL.jitter),
        ka.RandomGrayscale(p=FULL.grayscale),
        ka.RandomSolarize((0.5, 0.5), (0, 0), p=FULL.solarize),
    )
    return lambda images: steps(images / 255)


class TwoViews(Dataset[tuple[Tensor, ...]]):
    """Two views of each MNIST-CIFAR image, with each half augmented on its own."""

    def __init__(self, images: Tensor) -> None:
        self.images, self.augment = images, torchvision_augmentation()

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, row: int) -> tuple[Tensor, ...]:
        return tuple(torch.cat([self.augment(half) for half in self.images[row].chunk(2, 1)], 1) for _ in range(2))


def usual_simclr(network: nn.Module, images: Tensor, batch_size: int, workers: int, steps: int) -> Iterator[Any]:
    """SimCLR steps with lightly's loss and a DataLoader, one for each item taken."""
    os.environ["LIGHTLY_DID_VERSION_CHECK"] = "True"  # or importing it asks its server for updates
    from lightly.loss import NTXentLoss

    network, criterion, data = deepcopy(network), NTXentLoss(), TwoViews(images)
    optimizer, device = torch.optim.AdamW(network.parameters(), fused=True), device_of(network)
    half, on_gpu = half_type(device), device.type == "cuda"
    sampler = RandomSampler(data, num_samples=batch_size * steps)
    for views in DataLoader(data, batch_size, sampler=sampler, num_workers=workers, pin_memory=on_gpu):
        optimizer.zero_grad()
        with torch.autocast(device.type, half, enabled=half is not None):
            loss = criterion(*(network(view.to(device, non_blocking=on_gpu)) for view in views))
        loss.backward()
        yield optimizer.step()
