import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import shiftnb as sn
from shiftnb.datasets.correlation import achieved_r, assign_shortcuts, count_table
from shiftnb.datasets.sprites import render
from shiftnb.datasets.task import SPLITS


def test_every_real_frame_is_matched(real):
    frames = np.load(real("dsprites/frames.npz"))
    _, shape, scale, angle, x, y = torch.from_numpy(frames["latents_values"]).T
    ours = render(torch.stack([shape - 1, scale, angle, 16 + 32 * x, 16 + 32 * y], dim=1), 64, antialias=False) > 0
    theirs = torch.from_numpy(frames["imgs"]) > 0
    assert ((ours & theirs).sum((1, 2)) / (ours | theirs).sum((1, 2))).min() >= 0.98


@settings(derandomize=True, deadline=None)
@given(st.integers(2, 5), st.integers(5, 200), st.floats(0, 1), st.floats(0, 1))
def test_table_is_the_rounded_mixture_and_changes_are_nested(k, n, r, other):
    labels = torch.arange(k * n) % k
    table = count_table(assign_shortcuts(labels, k, r), labels, (k, k))
    assert np.abs(table - (r * n * np.eye(k) + (1 - r) * n / k)).max() <= 1
    assert (table.sum(0) == n).all() and (table.sum(1) == n).all()
    assert achieved_r(table) == pytest.approx(r, abs=1.001 / n)
    weak, strong = (assign_shortcuts(labels, k, each) for each in sorted([r, other]))
    assert torch.equal(weak[strong != labels], strong[strong != labels])


@pytest.mark.parametrize(("scale", "side"), [("classroom", 32), ("paper", 64)])
def test_each_r_recolors_only_its_own_splits(scale, side):
    base = sn.cdsprites(1, 0, scale=scale)
    for prefix, moved in (("id", sn.cdsprites(0.3, 0, scale=scale)), ("ood", sn.cdsprites(1, 0.6, scale=scale))):
        assert (moved.achieved_r_id, moved.achieved_r_ood) == pytest.approx((moved.r_id, moved.r_ood), abs=1e-3)
        for name in SPLITS:
            before, after = (getattr(task, name).images[:200] for task in (base, moved))
            assert after.shape == (200, 3, side, side) and after.dtype == torch.uint8
            assert torch.equal(before.amax(1), after.amax(1))
            assert torch.equal(before, after) != name.startswith(prefix)


def test_labels_describe_the_pixels(sprites):
    split = sprites.ood_test
    lit = split.images.amax((2, 3)) > 0
    assert torch.equal(lit, torch.tensor([[1, 1, 1], [1, 0, 1], [0, 1, 1]]).bool()[split.labels["color"]])
    area = split.images[:, 2].sum((1, 2)) / 255
    largest = [area[split.labels["shape"] == shape].max().item() for shape in range(3)]
    assert largest == pytest.approx([19.2**2, np.pi * 12.8 * 7.2, 225], rel=0.02)
    assert torch.equal(sprites.id_train.labels["color"], sprites.id_train.labels["shape"])


def test_splits_and_seeds_have_different_sprites(sprites):
    splits = [getattr(sprites, name) for name in SPLITS] + [sn.cdsprites(seed=1).id_train]
    masks = [mask.numpy().tobytes() for split in splits for mask in split.images[:1000, 2]]
    assert len(set(masks)) == len(masks)


@pytest.mark.parametrize("dataset", [sn.cdsprites, sn.mnist_cifar, sn.camelyon17, sn.fmow])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"r_id": 1.01}, "r_id must be a number from 0 to 1"),
        ({"r_id": float("nan")}, "nan"),
        ({"r_id": "0.5"}, "'0.5'"),
        ({"scale": "papre"}, "Did you mean 'paper'"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments(dataset, bad, message):
    with pytest.raises(ValueError, match=message):
        dataset(**bad)


def test_bad_r_ood():
    with pytest.raises(ValueError, match="r_ood"):
        sn.cdsprites(r_ood=-0.1)


@pytest.mark.parametrize("angle", [0.0, 0.3, 0.8])
def test_a_square_covers_the_same_area_however_it_is_turned(angle):
    area = render(torch.tensor([[0, 1, angle, 16, 16]]), 32, antialias=True).sum() / 255
    assert area.item() == pytest.approx(19.2**2, rel=0.01)
