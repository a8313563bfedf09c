"""`from_table(columns=, splits=)`, on Waterbirds' own table and on CelebA's layout. The images are stand-ins."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import shiftnb as sn

SPLITS = {"id_train": 0, "ood_train": 1, "ood_test": 2}
BIRDS = {"path": "img_filename", "label": "y", "domain": "place"}
FACES = {"path": "image_id", "label": "Blond_Hair", "domain": "Male", "split": "partition"}


def write_images(folder, names):
    """A different tiny image under each name."""
    for index, name in enumerate(names):
        pixels, file = np.random.default_rng(index).integers(256, size=(8, 8, 3), dtype=np.uint8), io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(file.getvalue())


def counts(task, *splits):
    groups = [2 * split.labels[task.target] + split.labels[task.shortcut] for split in splits]
    return sum(each.bincount(minlength=4) for each in groups).tolist()


@pytest.fixture
def faces(tmp_path):
    rows = np.arange(120)
    table = pd.DataFrame({"image_id": [f"{row:06}.jpg" for row in rows], "partition": rows // 40})
    table = table.assign(Blond_Hair=2 * (rows % 2) - 1, Male=2 * (rows // 2 % 2) - 1, Smiling=1)
    write_images(tmp_path / "img_align_celeba", table.image_id)
    table.to_csv(tmp_path / "joined.csv", index=False)

    def read(**changes):
        given = {"columns": FACES, "splits": SPLITS, "root": tmp_path / "img_align_celeba", "progress": False}
        return sn.from_table(tmp_path / "joined.csv", **given | changes)

    return read


@pytest.mark.integration
def test_waterbirds_own_table_gives_its_groups(real, tmp_path):
    path = real("waterbirds/metadata.csv")
    write_images(tmp_path, pd.read_csv(path).img_filename)
    training = pd.read_csv(path).query("split == 0")  # whose groups differ a little between versions of the dataset
    task = sn.from_table(path, columns=BIRDS, splits=SPLITS, root=tmp_path, progress=False)
    assert counts(task, task.id_train, task.id_test) == training.groupby(["y", "place"]).size().tolist()
    assert counts(task, task.ood_test) == [2255, 2255, 642, 642] and len(task.ood_train) == 1199


def test_celebas_joined_table_has_every_group_on_both_sides(faces):
    task = faces()
    assert counts(task, task.id_train, task.id_test) == counts(task, task.ood_test) == [10] * 4
    assert task.class_names[task.target] == ("-1", "1") and "a subpopulation shift" in str(task)
    table = sn.compare({"pixels": sn.train(task, "pixels")}, task, repairs=["none", "dfr"], progress=False)
    assert table.worst_group.notna().all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"splits": None}, "either ood="),
        ({"ood": "1"}, "either ood="),
        ({"splits": {"id_train": 0, "ood_test": 2}}, "lacks ood_train"),
        ({"splits": SPLITS | {"ood_test": 1}}, "both ood_train and ood_test"),
        ({"splits": SPLITS | {"ood_test": "test"}}, "there are none"),
        ({"columns": FACES | {"label": "Blond"}}, "(?i)blond"),
        ({"columns": {"file": "image_id"}}, "key of columns"),
        ({"root": None}, "root="),
    ],
)
def test_a_mistake_is_named(faces, changes, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        faces(**changes)
