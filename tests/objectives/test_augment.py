"""Each augmentation gives torchvision's result for the same parameters."""

from dataclasses import replace

import pytest
import torch
from torch.nn import functional as F
from torchvision.transforms.v2 import functional as tv

import shiftnb as sn
from shiftnb.objectives.augmentation import FULL, Augmentation
from shiftnb.objectives.image_ops import hue_, kernel_size

CPU = torch.device("cpu")


@pytest.fixture
def images():
    torch.manual_seed(0)
    images = torch.rand(48, 3, 32, 40)
    images[:, :, :4] = images[:, :, :4].round()  # pure hues, black and white
    images[:, :, 4:8] = images[:, :1, 4:8]  # grays
    return images


def by_torchvision(image, p):
    height, width = image.shape[1:]
    image = tv.resized_crop(image, *(int(p[name]) for name in ("top", "left", "height", "width")), [height, width])
    image = tv.horizontal_flip(image) if p["flip"] else image
    if p["sigma"]:
        image = tv.gaussian_blur(image, [kernel_size(width), kernel_size(height)], [p["sigma"]] * 2)
    image = tv.adjust_contrast(tv.adjust_brightness(image, p["brightness"]), p["contrast"])
    image = tv.rgb_to_grayscale(image, 3) if p["grayscale"] else image
    image = tv.adjust_hue(tv.adjust_saturation(image, p["saturation"]), p["hue"])
    return tv.solarize(image, 0.5) if p["solarize"] else image


SINGLE = [Augmentation(crop=0.08)] + [
    Augmentation(**{name: 0.5}) for name in ("flip", "blur", "jitter", "grayscale", "solarize")
]


@pytest.mark.parametrize("settings", [*SINGLE, FULL, replace(FULL, jitter_strength=2.5, grayscale=0.5, solarize=0.5)])
def test_matches_torchvision(images, settings):
    draw = settings.draw(len(images), 32, 40, CPU)
    views = settings.apply(255 * images, draw)
    assert not torch.allclose(views, images, atol=0.1)
    for i, image in enumerate(images):
        expected = by_torchvision(image, {name: values[i].item() for name, values in draw.items()})
        torch.testing.assert_close(views[i], expected, atol=2e-4, rtol=0)


def test_hue_all_the_way_round(images):
    turns = torch.linspace(-0.5, 0.5, len(images))
    expected = torch.stack([tv.adjust_hue(image, turn) for image, turn in zip(images, turns.tolist(), strict=True)])
    torch.testing.assert_close(hue_(images, turns), expected, atol=1e-5, rtol=0)


def test_zoom_matches_torchvisions_affine(images):
    images = F.pad(images[:, :, 2:-2, 2:30], (2, 2, 2, 2))  # a black border, as sprites have
    settings = Augmentation(zoom=0.4, shift=0.15)
    draw = settings.draw(len(images), 32, 32, CPU)
    for i, view in enumerate(settings.apply(255 * images, draw)):
        scale = 32 / draw["height"][i].item()
        move = [scale * (16 - (draw[start][i] + draw["height"][i] / 2).item()) for start in ("left", "top")]
        expected = tv.affine(images[i], 0, move, scale, [0, 0], tv.InterpolationMode.BILINEAR)
        torch.testing.assert_close(view, expected, atol=1e-4, rtol=0)


def test_draws_follow_the_settings():
    torch.manual_seed(0)
    draw = FULL.draw(20_000, 64, 64, CPU)
    happened = {"blur": draw["sigma"] > 0, "jitter": draw["hue"] != 0} | {
        n: draw[n] for n in ("flip", "grayscale", "solarize")
    }
    for name, chosen in happened.items():
        assert chosen.float().mean() == pytest.approx(getattr(FULL, name), abs=0.02)
    area = draw["height"] * draw["width"] / 64**2
    assert area.min() == pytest.approx(0.08, abs=0.01) and area.max() > 0.95
    assert draw["top"].min() == 0 and (draw["top"] + draw["height"]).max() == 64


def test_a_gray_batch_gets_the_views_that_its_three_channels_would():
    gray = torch.randint(256, (40, 1, 32, 32), dtype=torch.uint8).repeat(1, 3, 1, 1)
    torch.manual_seed(0)
    views = FULL(gray)
    torch.manual_seed(0)
    torch.testing.assert_close(views, FULL.apply(gray.float(), FULL.draw(40, 32, 32, CPU)))
    assert views.is_contiguous()


def test_panels_are_independent_and_stay_apart():
    torch.manual_seed(0)
    stacked = torch.cat([torch.zeros(50, 3, 32, 32), torch.full((50, 3, 32, 32), 100)], dim=2).byte()
    views = replace(FULL, panels=2)(stacked)
    assert views[:, :, :32].max() == 0 and views[:, :, 32:].min() > 0.1
    twins = torch.randint(256, (1, 3, 32, 32), dtype=torch.uint8).repeat(50, 1, 2, 1)
    views = replace(FULL, panels=2)(twins)
    assert ((views[:, :, :32] - views[:, :, 32:]).abs().amax((1, 2, 3)) > 0.01).all()


@pytest.mark.parametrize("scale", ["classroom", "paper"])
def test_cdsprites_keeps_its_colors(scale):
    task = sn.cdsprites(scale=scale)
    images = task.ood_test.images[:200]
    views = sn.train(task, "untrained").recipe.augmentation(images)
    torch.testing.assert_close(views, views[:, 2:] * (images.amax((2, 3), keepdim=True) > 0))
