"""Desktop scale: the paper's tasks, its recipes, and the shipped figures beside the paper's."""

from itertools import product

import pandas as pd
import pytest
import torch
from playwright.sync_api import expect

import shiftnb as sn
from benchmarks import desktop
from shiftnb.datasets.registry import DATASETS
from shiftnb.datasets.task import SPLITS
from shiftnb.models.encoders import Shrink
from shiftnb.objectives.registry import OBJECTIVES
from shiftnb.paper.claims import judge
from shiftnb.sweeps.jobs import short_hash
from shiftnb.sweeps.plan import plan
from shiftnb.training.building import BUILT_IN, default_recipe

BOTH = ["cdsprites", "mnist_cifar"]
LEARNERS = [name for name in desktop.WITH_WHITENING if not BUILT_IN[name].is_control]
QUARTERS = [0, 0.25, 0.5, 0.75, 1]


@pytest.fixture(scope="module")
def table():
    return sn.atlas(scale="desktop")


@pytest.mark.parametrize("dataset", BOTH)
def test_the_task_is_the_papers(dataset, request):
    if dataset == "mnist_cifar":
        request.getfixturevalue("mnist_cifar_root")
    ours, theirs = (DATASETS[dataset].function(0.5, 0.25, scale=scale, seed=1) for scale in ("desktop", "paper"))
    assert ours.scale == "desktop"
    for name in SPLITS:
        one, other = getattr(ours, name), getattr(theirs, name)
        assert torch.equal(one.images[-20:], other.images[-20:])
        assert all(torch.equal(one.labels[label], other.labels[label]) for label in other.labels)


@pytest.mark.parametrize("dataset", [sn.camelyon17, sn.fmow])
def test_wilds_has_no_desktop_scale(dataset, tmp_path):
    with pytest.raises(ValueError, match="desktop"):
        dataset(scale="desktop", root=tmp_path)


@pytest.mark.parametrize(("dataset", "name"), list(product(BOTH, ["byol", "simsiam"])))
def test_a_whitened_objective_goes_by_its_own_name(dataset, name):
    def whitens(name, scale):
        return default_recipe(DATASETS[dataset], scale, BUILT_IN[name].cls).options["whiten"]

    scales = ("classroom", "desktop", "paper")
    assert [whitens(name, scale) for scale in scales] == [True, False, False]
    assert all(whitens(f"{name}_whitened", scale) for scale in scales)


@pytest.mark.parametrize("dataset", BOTH)
def test_the_untrained_control_is_every_objectives_encoder(dataset):
    recipes = [default_recipe(DATASETS[dataset], "desktop", BUILT_IN[name].cls) for name in desktop.WITH_WHITENING]
    assert len({(each.architecture, each.width, each.n_features) for each in recipes}) == 1


@pytest.mark.parametrize("head", [None, "sgd"])
def test_the_shipped_rows_have_todays_recipes(head):
    for row in sn.atlas(scale="desktop", head=head).drop_duplicates(["dataset", "objective", "recipe"]).itertuples():
        record = BUILT_IN[row.objective]
        recipe = default_recipe(DATASETS[row.dataset], "desktop", record.cls)
        assert row.recipe == short_hash(recipe.key()), "run `make desktop`"


@pytest.mark.parametrize("head", [None, "sgd"])
def test_every_run_is_shipped_once(head, mnist_cifar_root):
    rows = sn.atlas(scale="desktop", head=head)
    planned = [
        (*desktop.run_of(job), r_ood, label)
        for job in desktop.jobs_for(head)
        for r_ood in job.r_oods
        for label in DATASETS[job.columns["dataset"]].labels
    ]
    shipped = rows[[*desktop.RUN, "r_ood", "target"]].itertuples(index=False, name=None)
    assert sorted(shipped) == sorted(planned), "run `make desktop`"
    assert list(rows.columns) == list(sn.atlas().columns) and not rows.isna().any().any()
    assert set(rows.query("r_id == 1 and r_ood == 0").groupby(["dataset", "objective"]).seed.nunique()) == {3}


def test_the_first_seed_covers_the_papers_figures(table):
    rows = table.query("dataset == 'cdsprites' and seed == 0")[["objective", "r_id", "r_ood"]]
    assert set(rows.itertuples(index=False, name=None)) >= set(product(OBJECTIVES, QUARTERS, QUARTERS))


@pytest.mark.slow
def test_a_sweep_gives_the_shipped_rows(table):
    swept = sn.sweep(["cdsprites"], ["untrained"], seeds=[1], scale="desktop", workers=1, progress=False)
    shipped = swept[["dataset", "objective", "r_id", "r_ood", "seed", "target"]].merge(table)[swept.columns]
    pd.testing.assert_frame_equal(shipped, swept, atol=0.005, rtol=0)


def test_each_claim_has_a_verdict_and_counts_its_seeds(table):
    claims = judge(table).query("dataset in @BOTH").set_index(["dataset", "says"])
    assert len(claims) > 20 and "not run" not in set(claims.verdict)
    assert claims.seeds["cdsprites", "SSL is far better than SL"] == 3
    assert claims.seeds["cdsprites", "SL plummets at r_id = 1"] == 1


def test_the_papers_figures_stand_beside_ours_in_a_table(table):
    shown = sn.paper_table(table, 2)["shape"]
    assert shown.loc["simclr", "paper's acc_ood"] == "87.8" and shown.loc["byol_whitened", "paper's acc_ood"] == ""
    published_forms = table.query("objective in ['simclr', 'byol', 'simsiam'] and target == 'shape'")
    mean = 100 * published_forms.query("r_id == 1 and r_ood == 0").acc_ood.mean()
    assert shown.loc["SSL average", "acc_ood"].startswith(f"{mean:.1f} ±")
    assert "paper's acc_ood" not in sn.paper_table(sn.atlas(), 2)["shape"]  # whose task is not the paper's


def test_and_in_a_figure(table):
    panel = sn.paper_figure(table.query("objective in ['supervised', 'simclr']"), 4).axes[0]
    hollow = [y for line in panel.lines if line.get_markerfacecolor() == "white" for y in line.get_ydata()]
    assert sorted(hollow) == pytest.approx([44.0, 87.8], abs=0.06)
    assert "one seed" in panel.get_title(loc="left")


def test_and_in_the_explorers_trends(table, page, tmp_path):
    sn.explore(table).save(tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri() + "#dataset=cdsprites&objective=supervised&compare=simclr")
    marks = page.locator("[data-published]")
    expect(marks).to_have_count(4)
    theirs = sn.published().query("table == 2 and target == 'shape' and objective in ['supervised', 'simclr']")
    shown = sorted(float(mark.get_attribute("data-published")) for mark in marks.all())
    assert shown == pytest.approx(sorted(100 * theirs[["b", "s"]].to_numpy().ravel()), abs=0.06)


@pytest.mark.parametrize(("size", "shape"), [(1, (32, 32)), (2, (64, 64)), (3, (97, 101))])
def test_shrinking_is_average_pooling(size, shape):
    images = torch.rand(4, 3, *shape)
    assert torch.equal(Shrink(size)(images), torch.nn.functional.avg_pool2d(images, size))


def test_a_job_that_shares_its_features_gives_the_other_head_its_own_rows(small):
    default, sgd = (plan([small], ["untrained"], head=head, overrides={}) for head in (None, "sgd"))
    (job,) = desktop.sharing(default, sgd)
    ours, (kept,), alone = job.rows(), [place.read() for place in sgd[0].r_oods.values()], sgd[0].rows()
    assert [row["acc_ood"] for row in kept] == [row["acc_ood"] for row in alone] != [row["acc_ood"] for row in ours]
