"""A new record is all that a dataset or an objective needs."""

from dataclasses import replace

import pytest
from matplotlib.colors import to_hex
from playwright.sync_api import expect

import shiftnb as sn
from shiftnb.cli import main
from shiftnb.datasets.cdsprites import sprite_task
from shiftnb.datasets.registry import DATASETS
from shiftnb.objectives.registry import OBJECTIVES
from shiftnb.records import SELF_SUPERVISED, DatasetRecord, ObjectiveRecord, Tuning
from tests.views.test_results_views import legend


def tiles(r_id=1.0, r_ood=0.0, *, seed=0):
    return replace(sprite_task((90,) * 5, r_id, r_ood, "classroom", seed), name="tiles")


class Spread(sn.Objective):
    def build(self, floor=1.0):
        self.floor = floor

    def loss(self, batch):
        return (self.floor - self.encoder(batch.views()).std(0)).relu().mean()


@pytest.fixture(autouse=True)
def two_records(monkeypatch):
    dataset = DatasetRecord("tiles", tiles, "Bath tiles", {"shape": 3, "color": 3}, {"classroom": {"steps": 3}})
    tuned = {("tiles", "classroom"): Tuning({"lr": 0.004, "floor": 2.0})}
    monkeypatch.setitem(DATASETS, "tiles", dataset)
    monkeypatch.setitem(OBJECTIVES, "spread", ObjectiveRecord("spread", Spread, "Spread out", SELF_SUPERVISED, tuned))


@pytest.fixture
def table():
    return sn.sweep(["tiles"], ["spread", "simclr", "pixels"], r_id=[0.5, 1], workers=1, progress=False)


def test_training_reads_both_recipes_and_stores_the_run(tmp_path):
    recipe = (run := sn.train(tiles(), "spread", progress=False)).recipe.to_dict()
    assert (recipe["steps"], recipe["lr"], recipe["floor"]) == (3, 0.004, 2.0) and len(sn.stored_runs()) == 1
    run.save(tmp_path / "run")
    assert isinstance(sn.load_run(tmp_path / "run").objective, Spread)


def test_they_are_in_the_sweep_the_tables_and_the_figures(table, capsys):
    assert main(["sweep", "tiles", "--objectives", "spread", "--r-id", "0.5", "1", "--dry-run"]) == 0
    assert "2 runs: 2 done" in capsys.readouterr().out
    lines, rows = sn.paper_table(table, 2), table.query("r_id == 1 and target == 'shape' and objective != 'pixels'")
    assert lines.index.tolist() == ["simclr", "spread", "SSL average", "pixels"]
    assert lines.loc["SSL average", ("shape", "acc_ood")] == f"{100 * rows.acc_ood.mean():.1f}"
    for fig in (sn.plot_sweep(table), sn.paper_figure(table, 4)):
        (line,) = (line for line in fig.axes[0].lines if line.get_label().strip() == "Spread out")
        assert "Spread out" in legend(fig) and to_hex(line.get_color()) == SELF_SUPERVISED.color.lower()
    for number in range(2, 7):
        texts = sn.paper_figure(table, number).findobj(lambda artist: hasattr(artist, "get_text"))
        assert any("Bath tiles" in text.get_text() for text in texts)


def test_they_are_in_the_explorer(table, page, tmp_path):
    sn.explore(table, objective="spread").save(tmp_path / "tiles.html")
    page.goto((tmp_path / "tiles.html").as_uri())
    expect(page.locator("[name=objective] option:checked")).to_have_text("Spread out")
    expect(page.locator("main")).to_contain_text("Bath tiles")
    row = table.query("objective == 'spread' and r_id == 1 and target == 'shape'").iloc[0]
    expect(page.locator("[data-figure=acc_ood]").first).to_have_text(f"{100 * row.acc_ood:.1f}")
    assert sn.explore(objective="spread").report is None  # on the atlas it waits for the Train button
