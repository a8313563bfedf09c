"""Checks behind the chapters on WILDS, PACS and one's own images, and of the counts that they quote."""

import ast

import nbformat
import numpy as np
import pandas as pd
import torch
from sklearn.neighbors import KNeighborsClassifier

import shiftnb as sn
from shiftnb.datasets.fmow import CATEGORIES
from shiftnb.datasets.splitting import assign_folds
from shiftnb.datasets.wilds import Catalog, wilds_task
from shiftnb.io.downloads import import_extra
from shiftnb.views.diagrams.datasets import BY_SLIDE
from tools.book import ROOT


class Unreadable:
    image_shape = (3, 96, 96)


def test_splitting_at_paper_scale_reads_no_image():
    row = np.arange(5000)
    catalog = Catalog(
        name="blanks",
        source=Unreadable(),
        paired=np.array([[1, 0], [0, 1], [0, 0], [0, 0]], dtype=bool),
        target="label",
        labels=row % 2,
        label_names=("no", "yes"),
        shortcut="site",
        domains=np.array([0, 0, 1, 1, 2, 3])[row * 6 // 5000],
        domain_names="ABCD",
        train=row[:3334],
        val=row[3334:4167],
        test=row[4167:],
    )
    task = wilds_task(catalog, 0.5, "paper", seed=0)
    assert abs(task.achieved_r_id - 0.5) < 0.01 and len(task.ood_folds) == 10
    assert len(task.id_train) == len(wilds_task(catalog, 1.0, "paper", seed=0).id_train)


def test_folds_of_whole_slides_stop_a_classifier_that_recognizes_slides():
    rng, slide = np.random.default_rng(0), np.arange(6000) // 30
    features, labels = rng.normal(size=(200, 16))[slide] + 0.3 * rng.normal(size=(6000, 16)), slide % 2

    def score(groups):
        test = assign_folds(labels, 2, seed=0, groups=groups) == 0
        return KNeighborsClassifier().fit(features[~test], labels[~test]).score(features[test], labels[test])

    assert score(None) > 0.95 and score(slide) < 0.65


def test_the_pairing_of_fmow_names_wilds_own_classes():
    assert list(CATEGORIES) == import_extra("wilds.datasets.fmow_dataset").categories


def test_the_split_of_arrays_does_not_depend_on_their_order():
    images = torch.rand(90, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    labels, domains = np.arange(90) % 2, np.where(np.arange(90) % 3, "day", "night")
    order = np.random.default_rng(0).permutation(90)
    task = sn.from_arrays(images, labels, domains, ood="night")
    shuffled = sn.from_arrays(images[order], labels[order], domains[order], ood="night")
    assert len(task.ood_train) + len(task.ood_test) == 30
    assert torch.equal(task.ood_test.images[:], shuffled.ood_test.images[:])


def test_the_counts_by_slide_are_the_real_ones(real):
    table = pd.read_csv(real("camelyon17/metadata_sample.csv"))
    assert np.array_equal(BY_SLIDE.reshape(50, 2), pd.crosstab(table.slide, table.tumor))


def test_the_counts_of_pacs_are_the_real_ones(real):
    cells = nbformat.read(ROOT / "nbs/datasets/11_pacs.ipynb", 4).cells
    source = next(cell.source for cell in cells if cell.source.startswith("counts = np.array("))
    quoted = ast.literal_eval(ast.parse(source).body[0].value.args[0])
    with np.load(real("pacs48.npz")) as arrays:
        assert np.array_equal(quoted, pd.crosstab(arrays["domains"], arrays["labels"]))


def test_pacs_can_tie_each_class_to_one_style(real):
    assert sn.pacs(ood="sketch", r_id=1.0, root=real("pacs48.npz").parent).achieved_r_id == 1
