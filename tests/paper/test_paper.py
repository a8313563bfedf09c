"""The paper's tables, figures and claims, from any results."""

import pandas as pd
import pytest

import shiftnb as sn
from benchmarks import causes, results
from shiftnb.objectives.simclr import SimCLR
from shiftnb.paper.claims import CLAIMS, judge
from shiftnb.paper.published import as_printed


@pytest.mark.parametrize("number", range(1, 9))
def test_the_published_figures_give_the_printed_tables(number):
    table, printed = sn.paper_table(sn.published(), number), as_printed().query("table == @number")
    assert set(table.index) == set(printed.objective)
    for row in printed.itertuples():
        assert float(table.loc[row.objective, (row.target, "acc_ood")]) == pytest.approx(row.acc_ood, abs=0.11)


def test_a_table_has_the_mean_and_spread_over_seeds():
    rows = sn.atlas().query("dataset == 'cdsprites' and r_id == 1 and r_ood == 0 and target == 'shape'")
    seeds = 100 * rows[rows.objective.isin(["simclr", "byol", "simsiam"])].groupby("seed").b.mean()
    assert sn.paper_table(sn.atlas(), 2).loc["SSL average", ("shape", "b")] == f"{seeds.mean():.1f} ± {seeds.std():.1f}"


def test_an_objective_of_your_own_appears_in_the_table_and_every_figure(small):
    mine = type("_$_$<b>", (SimCLR,), {})
    table = sn.sweep([small], [mine, "supervised"], steps=2, workers=1, progress=False)
    name = table.objective[0]
    assert list(sn.paper_table(table, 2).index) == ["supervised", name]
    for number in range(2, 7):
        figure = sn.paper_figure(table, number)
        assert figure.png(dpi=30) and name.replace("$", r"\$") in {
            each.get_text() for each in figure.findobj(lambda a: hasattr(a, "get_text"))
        }


@pytest.mark.parametrize("make", [sn.paper_table, sn.paper_figure])
def test_what_cannot_be_averaged_or_is_missing_is_refused(make):
    table = sn.atlas()
    for bad, number, message in [
        (pd.concat([table, sn.atlas(head="sgd")]), 1 if make is sn.paper_table else 2, "more than one head"),
        (pd.concat([table, sn.published()]), 2, "more than one scale"),
        (pd.concat([table, table.assign(recipe="other", seed=3)]), 2, "more than one recipe"),
        (table.query("dataset == 'mnist_cifar'"), 5, "Sweep"),
        (table.drop(columns="b"), 2, "lacks the column 'b'"),
        (table, 9, "number is 9"),
    ]:
        with pytest.raises(ValueError, match=message):
            make(bad, number)


def test_verdicts_follow_the_results():
    def verdict(table):
        return judge(table).query("dataset == 'cdsprites' and says == 'SSL is far better than SL'").verdict.item()

    table = sn.atlas()
    assert verdict(table) == "holds"
    assert verdict(table.assign(acc_ood=0.5)) == "does not hold at this scale"
    assert verdict(table.query("objective != 'supervised'")) == "not run"
    assert set(judge(table).query("dataset in ('fmow', 'camelyon17')").verdict) == {"not run"} and len(
        judge(table)
    ) == len(CLAIMS)


def test_the_docs_say_what_the_results_do():
    assert dict(pd.read_csv(causes.FILE)[["experiment", "recipes"]].to_numpy()) == causes.recipes(), "run `make causes`"
    for page, parts in results.computed().items():
        for name, text in parts.items():
            assert text in page.read_text(encoding="utf-8"), f"{name} in {page.name} is stale: run `make results`"
    assert results.headline_rows() in (results.DOCS.parent / "README.md").read_text(encoding="utf-8")
