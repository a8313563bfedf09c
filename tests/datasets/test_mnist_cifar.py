import os
import struct
from collections import Counter

import numpy as np
import pytest
import torch
import torchvision

import shiftnb as sn
from shiftnb.datasets.task import SPLITS


def write_mnist(root, n=300):
    (root / "MNIST/raw").mkdir(parents=True)
    rng = np.random.default_rng(0)
    for part in ("train", "t10k"):
        images, labels = rng.integers(256, size=(n, 28, 28), dtype=np.uint8), np.arange(n, dtype=np.uint8) % 3
        (root / f"MNIST/raw/{part}-images-idx3-ubyte").write_bytes(
            struct.pack(">4i", 2051, n, 28, 28) + images.tobytes()
        )
        (root / f"MNIST/raw/{part}-labels-idx1-ubyte").write_bytes(struct.pack(">2i", 2049, n) + labels.tobytes())


class FakeCifar:
    """Stands in for torchvision's reader. Each image is filled with its class."""

    filename, base_folder = torchvision.datasets.CIFAR10.filename, torchvision.datasets.CIFAR10.base_folder

    url = tgz_md5 = "unknown"
    train_list, test_list = [("batch", None)], []

    def __init__(self, root, train):
        self.targets = list(range(10)) * (50 if train else 10)
        self.data = np.broadcast_to(np.uint8(self.targets)[:, None, None, None], (len(self.targets), 32, 32, 3))


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*args, **kwargs):
        raise ConnectionError("no network")

    monkeypatch.setattr("shiftnb.io.small_datasets.fetch", refuse)


def keys(images):
    return [image.numpy().tobytes() for image in images]


def test_real_sources_are_paired_as_in_the_paper_and_used_once(mnist_cifar_root):
    task, cifar = sn.mnist_cifar(root=mnist_cifar_root), np.load(mnist_cifar_root / "cifar10.npz")
    mnist = [torchvision.datasets.MNIST(mnist_cifar_root, train=train) for train in (True, False)]
    digit_of = {k: y for part in mnist for k, y in zip(keys(part.data), part.targets.tolist(), strict=True)}
    photos = keys(torch.from_numpy(np.concatenate([cifar["x_train"], cifar["x_test"]])))
    kind_of = dict(
        zip(photos, np.array(["airplane", "automobile"])[np.r_[cifar["y_train"], cifar["y_test"]]], strict=True)
    )
    used_digits, used_photos = [], []
    for name in SPLITS:
        split = getattr(task, name)
        top, bottom = keys(split.images[:, 0, 2:30, 2:30]), keys(split.images[:, :, 32:].permute(0, 2, 3, 1))
        assert [digit_of[k] for k in top] == split.labels["mnist"].tolist()
        assert [kind_of[k] for k in bottom] == [task.class_names["cifar"][y] for y in split.labels["cifar"]]
        if name.startswith("id"):
            assert {(digit_of[a], kind_of[b]) for a, b in zip(top, bottom, strict=True)} == {
                (0, "automobile"),
                (1, "airplane"),
            }
        used_digits, used_photos = used_digits + top, used_photos + bottom
    assert len(set(used_digits)) == len(used_digits) == 12_000
    assert Counter(used_photos) == Counter(photos)


def test_r_moves_only_the_digits_of_its_own_splits(mnist_cifar_root):
    base, moved = sn.mnist_cifar(root=mnist_cifar_root), sn.mnist_cifar(0.9, root=mnist_cifar_root)
    assert (moved.achieved_r_id, moved.achieved_r_ood) == pytest.approx((0.9, 0))
    assert torch.equal(base.ood_test.images, moved.ood_test.images)
    assert torch.equal(base.id_train.images[:, :, 32:], moved.id_train.images[:, :, 32:])
    assert sorted(keys(base.id_train.images[:, 0, :32])) == sorted(keys(moved.id_train.images[:, 0, :32]))
    assert torch.equal(base.id_train.images, sn.mnist_cifar(1, 0.5, root=mnist_cifar_root).id_train.images)


@pytest.mark.parametrize("writable", [True, False])
def test_a_copy_of_cifar_is_kept_as_npz(tmp_path, home, monkeypatch, writable):
    root = tmp_path / "data"
    write_mnist(root)
    (root / FakeCifar.base_folder).mkdir()
    (root / FakeCifar.base_folder / "batch").touch()
    before = set(root.rglob("*"))
    with monkeypatch.context() as patched:
        patched.setattr(torchvision.datasets, "CIFAR10", FakeCifar)
        patched.setattr(os, "access", lambda path, mode: writable)  # chmod would not stop root
        first = sn.mnist_cifar(root=root)
    kept = np.load((root if writable else home / "data") / "cifar10.npz")
    assert kept["x_train"].shape == (100, 32, 32, 3) and kept["y_test"].dtype == np.uint8
    assert (kept["x_test"][:, 0, 0, 0] == kept["y_test"]).all()
    assert (set(root.rglob("*")) != before) == writable
    assert torch.equal(sn.mnist_cifar(root=root).id_train.images, first.id_train.images)  # now with no download


def test_failures_say_which_files_to_put_where(tmp_path):
    with pytest.raises(FileNotFoundError, match="t10k-labels-idx1-ubyte") as error:
        sn.mnist_cifar(root=tmp_path / "empty")
    assert str(tmp_path / "empty" / "MNIST" / "raw") in str(error.value)
    write_mnist(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"cifar10\.npz.*cifar-10-python\.tar\.gz") as error:
        sn.mnist_cifar(root=tmp_path)
    assert str(tmp_path) in str(error.value)
    (tmp_path / "cifar10.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(ValueError, match=r"cifar10\.npz is damaged"):
        sn.mnist_cifar(root=tmp_path)
    os.truncate(tmp_path / "MNIST/raw/train-images-idx3-ubyte", 1000)
    with pytest.raises(FileNotFoundError, match="MNIST could not be read"):
        sn.mnist_cifar(root=tmp_path)
