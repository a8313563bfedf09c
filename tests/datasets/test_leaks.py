"""No test image, and no copy of one, is trained on."""

import numpy as np
import pytest
from openpyxl import Workbook

import shiftnb as sn
from tests.own_data import three_ways, write_folder
from tests.samples import domains_for, dots, noise

SOURCE = np.repeat(np.arange(60), 3)


def contents(*splits):
    return {each[:, 1:].numpy().tobytes() for split in splits for each in split.images[:]}


def first_row(images, values):
    images[:, :, 0] = 255 * values[:, None, None]
    return images


def test_copies_stay_on_one_side_in_every_way_of_making_a_task(tmp_path):
    data = noise(60)[SOURCE], (SOURCE % 2).astype(str), domains_for(60)[SOURCE]
    painted = sn.shortcut_dataset(*data[:2], first_row, name="mine")(0.5)
    for task in (*three_ways(tmp_path, data, "new"), painted):
        assert not contents(task.id_train, task.ood_train) & contents(task.id_test, task.ood_test)
    with pytest.raises(ValueError, match="exact copies"):
        sn.from_arrays(*data, ood="new", groups=range(180))


def test_a_copy_in_another_domain_is_not_tested():
    images = noise(120)
    images[80:100] = images[:20]
    task = sn.from_arrays(images, np.arange(120) % 2, np.repeat(["old", "new"], 60), ood="new")
    assert not contents(task.id_train) & contents(task.ood_test)


def test_a_group_column_of_formulas_is_refused(tmp_path):
    book = Workbook()
    book.active.append(["path", "label", "domain", "group"])
    for row in write_folder(tmp_path, noise(60), map(str, np.arange(60) % 2), domains_for(60)):
        book.active.append([*row, "=ROW()"])
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(ValueError, match=r"group column.*formulas"):
        sn.from_table(tmp_path / "table.xlsx", ood="new")


def test_dfr_does_not_claim_images_that_the_encoder_has_not_seen():
    task = dots()
    fixed = sn.repair(sn.train(task, "supervised", steps=2, progress=False), task, "dfr", progress=False)
    assert "id_train" in fixed.chosen_on and "held" not in fixed.needs
