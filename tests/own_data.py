"""Small sets of images, written out in the ways that users have them."""

import numpy as np
import torch
from PIL import Image

import shiftnb as sn

SPLITS = ("id_train", "id_test", "ood_train", "ood_test")


def make(n=10, labels=("cat", "dog"), domains=("north", "south", "west"), side=12):
    """`n` gray images of each label in each domain, as RGB. Gray survives every lossless mode."""
    pairs = [(label, domain) for domain in domains for label in labels for _ in range(n)]
    gray = np.random.default_rng(0).integers(256, size=(len(pairs), side, side + 2, 1), dtype=np.uint8)
    return gray.repeat(3, axis=3), *map(list, zip(*pairs, strict=True))


def write_folder(folder, images, labels, domains, save=None):
    """Writes domain/label/image, and gives the table's rows."""
    rows = []
    for i, (image, label, domain) in enumerate(zip(images, labels, domains, strict=True)):
        path = folder / domain / label / f"{i}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        if save:
            path = save(Image.fromarray(image), path)
        else:
            Image.fromarray(image).save(path)
        rows.append([path.relative_to(folder).as_posix(), str(label), str(domain)])
    return rows


def write_table(path, rows, header=("path", "label", "domain")):
    path.write_text("".join(",".join(row) + "\n" for row in [header, *rows]), encoding="utf-8")
    return path


def three_ways(folder, data, ood):
    """The same images as arrays, a folder and a table, each in another order."""
    table = write_table(folder / "list.csv", write_folder(folder, *data)[::-1])
    return sn.from_arrays(*data, ood=ood), sn.from_folder(folder, ood=ood), sn.from_table(table, ood=ood)


def assert_same(task, other):
    assert task.class_names == other.class_names
    for one, two in ((getattr(task, name), getattr(other, name)) for name in SPLITS):
        assert torch.equal(one.images[:], two.images[:])
        assert all(torch.equal(one.labels[name], two.labels[name]) for name in ("label", "domain"))
