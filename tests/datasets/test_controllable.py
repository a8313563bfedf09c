import re
import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import shiftnb as sn
from shiftnb.datasets.correlation import achieved_r
from shiftnb.datasets.pairing import find_pairing, information, nearest_table, share_error

TABLES = arrays(
    np.int64,
    array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=5),
    elements=st.integers(0, 40),
    fill=st.nothing(),
)


def rows_of(table):
    return np.divmod(np.repeat(np.arange(table.size), table.ravel()), table.shape[1])


def table_of(domains, labels, r, **options):
    """The subset's table, and the warnings that came with it."""
    domains, labels = np.asarray(domains), np.asarray(labels)
    with warnings.catch_warnings(record=True, action="always") as caught:
        rows = sn.controllable_subset(domains, labels, r, **options)
    assert len(set(rows.tolist())) == len(rows)
    return pd.crosstab(domains[rows], labels[rows]).to_numpy(), [str(each.message) for each in caught]


def pairings(table):
    """Every pairing that the rules allow."""
    wide = table.shape[0] <= table.shape[1]
    for partners in product(range(min(table.shape)), repeat=max(table.shape)):
        paired = np.eye(min(table.shape), dtype=bool)[list(partners)]
        paired = paired.T if wide else paired
        if paired.any(0).all() and paired.any(1).all() and table[paired].all():
            yield paired


@settings(derandomize=True, deadline=None, max_examples=60)
@given(TABLES, st.floats(0, 1))
def test_properties(available, r):
    assume(available.any(0).all() and available.any(1).all())
    domains, labels = rows_of(available)
    if not (allowed := list(pairings(available))):
        with pytest.raises(ValueError, match="No pairing"):
            sn.controllable_subset(domains, labels, r)
        return
    (full, uneven), (table, warned) = table_of(domains, labels, 1), table_of(domains, labels, r)
    paired, warned = full > 0, warned[len(uneven) :]
    assert (full == available * paired).all() and any((paired == each).all() for each in allowed)
    least = min(share_error(available, each) for each in allowed)
    if len(available) >= available.shape[1]:  # with fewer domains, it also weighs how much they say of the label
        assert share_error(available, paired) <= least + 0.15
    weak = len(available) <= available.shape[1] and information(available, paired) < 0.6
    assert bool(uneven) == (weak or share_error(available, paired) > 0.5 or full.sum(1).max() > 0.9 * full.sum())
    assert (table.sum(0) == full.sum(0)).all() and (table.sum(1) == full.sum(1)).all()
    wanted = r * full + (1 - r) * np.outer(full.sum(1), full.sum(0)) / full.sum()
    if warned:
        assert (wanted > available).any() and f"{achieved_r(table, paired):.3f}" in warned[0]
    else:
        assert np.abs(table - wanted).max() < 1


@settings(derandomize=True, deadline=None, max_examples=40)
@given(arrays(np.int64, (2, 3), elements=st.integers(0, 9), fill=st.nothing()), st.floats(0, 1))
def test_a_table_that_cannot_be_filled_gives_the_nearest_in_l1(available, r):
    paired = np.array([[1, 0, 0], [0, 1, 1]], dtype=bool)
    available = available + 6 * paired
    full = available * paired
    wanted = r * full + (1 - r) * np.outer(full.sum(1), full.sum(0)) / full.sum()
    tables = [np.array([top, full.sum(0) - top]) for top in product(*(range(n + 1) for n in available[0]))]
    tables = [t for t in tables if (t >= 0).all() and (t <= available).all() and t[0].sum() == full[0].sum()]
    nearest = min(np.abs(each - wanted).sum() for each in tables)
    assert np.abs(nearest_table(wanted, available)[0] - wanted).sum() == pytest.approx(nearest, abs=1e-4)


def test_text_numbers_and_series_give_the_same_rows_and_seeds_differ():
    domains, labels = rows_of(np.array([[30, 20, 25], [20, 40, 30]]))
    names = np.array(["NA", "None", "x"])
    rows = sn.controllable_subset(domains, labels, 0.5)
    assert (sn.controllable_subset(names[domains].tolist(), pd.Series(names[labels]), 0.5) == rows).all()
    assert (sn.controllable_subset(domains, labels, 0.5, seed=1) != rows).any()


def test_many_domains_keep_the_shares():
    table = np.random.default_rng(0).integers(1, 400, size=(40, 3))
    paired = find_pairing(table, range(40), range(3))
    assert (paired.sum(1) == 1).all() and share_error(table, paired) < 0.03


@pytest.mark.parametrize(
    ("shares", "n_labels"),
    [([0.4, 0.3, 0.2, 0.07, 0.03], 62), ([0.6, 0.4], 20), ([0.7, 0.2, 0.1], 30), ([0.3] + [0.1] * 7, 100)],
)
@pytest.mark.parametrize("seed", range(2))
def test_a_found_pairing_spreads_the_labels_over_the_domains(shares, n_labels, seed):
    rng = np.random.default_rng(seed)
    available = rng.multinomial(100_000, np.outer(shares, rng.dirichlet([3] * n_labels)).ravel()).reshape(-1, n_labels)
    table, warned = table_of(*rows_of(available), 1)
    assert table.shape == available.shape and table.sum(1).max() < 0.7 * table.sum()
    assert not warned and share_error(available, table > 0) < 0.5


def test_domains_too_uneven_for_a_shortcut_are_warned_of():
    assert "too uneven" in table_of(*rows_of(np.array([[1000] * 6, [5] * 6])), 1)[1][0]


@pytest.mark.parametrize("ood", ["art_painting", "sketch"])
def test_the_pairing_of_pacs_spreads_the_classes_over_the_styles(real, ood):
    real("pacs48.npz")
    sizes = sn.pacs(ood=ood, r_id=1).id_train.labels["domain"].bincount()
    assert (sizes > 0).sum() == 3 and sizes.max() < 0.5 * sizes.sum()


@pytest.mark.parametrize(
    ("domains", "labels", "pairing", "message"),
    [
        ("AAAA", "xyxy", None, "only one domain, 'A'"),
        ("ABAB", "xxxx", None, "only one label"),
        ("", "", None, "no rows"),
        ("ABAB", "xyx", None, "4 domains and 3 labels"),
        (["A", None, "B"], "xyx", None, "missing in row 1"),
        ("ABCCC", "xxxyz", None, "No pairing.*domain '[AB]'"),
        ("AABB", "xyxy", {"x": ["A"], "y": ["C"]}, "domain 'C'"),
        ("AABB", "xyxy", {"x": ["A"], "z": ["B"]}, "label 'z'"),
        ("AABB", "xyxy", {"x": ["A"]}, "label 'y' no domain"),
        ("AABB", "xyxy", {"x": ["A"], "y": ["A"]}, "no shortcut"),
        ("AAB", "xyx", {"x": ["A"], "y": ["B"]}, "'y' with 'B'"),
        (range(300), range(300), None, "past the limit"),
    ],
)
def test_refusals_name_the_cause(domains, labels, pairing, message):
    with pytest.raises(ValueError, match=message):
        sn.controllable_subset(list(domains), list(labels), 0.5, pairing=pairing)


@pytest.mark.parametrize("pairing", [None, {0: [0, 3], 1: [4]}])
def test_real_camelyon17_metadata(real, pairing):
    metadata = pd.read_csv(real("camelyon17/metadata_sample.csv")).query("center in [0, 3, 4] and split == 0")
    full, _ = table_of(metadata.center, metadata.tumor, 1, pairing=pairing)
    for r in (0, 0.5):
        table, warned = table_of(metadata.center, metadata.tumor, r, pairing=pairing)
        assert not warned and achieved_r(table, full > 0) == pytest.approx(r, abs=0.002)
        assert (table.sum(0) == full.sum(0)).all() and (table.sum(1) == full.sum(1)).all()


def test_real_pacs(real):
    pacs = np.load(real("pacs48.npz"))
    full, _ = table_of(pacs["domains"], pacs["labels"], 1)
    assert full.shape == (4, 6)
    for r in (0, 0.5):
        table, warned = table_of(pacs["domains"], pacs["labels"], r)
        reported = float(re.search(r"achieved r of (-?[\d.]+\d)", warned[0])[1]) if warned else r
        assert achieved_r(table, full > 0) == pytest.approx(reported, abs=0.005)
        assert (table.sum(0) == full.sum(0)).all() and (table.sum(1) == full.sum(1)).all()
