"""The accuracy of the classroom recipes, on seeds that they were not tuned on.

Measures whatever results/runs.csv lacks for today's recipes, then redraws the docs' tables and the README's picture.
"""

import json
import os
import warnings
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from typing import Any, NamedTuple

import pandas as pd
import torch

import shiftnb as sn
from benchmarks import pages
from shiftnb.experiments.plan import short_hash
from shiftnb.objectives.registry import OBJECTIVES
from shiftnb.training.recipes import classroom_recipe

FILE = pages.ROOT / "results/runs.csv"
SEEDS = (0, 1, 2)
# acc_ood for the target, in percent, from Tables 1 and 2 of Shi et al. (2023).
PAPER = {
    "cdsprites": {
        "supervised": 44.0, "ae": 46.1, "vae": 52.4, "iwae": 58.9,
        "simclr": 87.8, "byol": 91.1, "simsiam": 69.2,
    },
    "mnist_cifar": {
        "supervised": 51.5, "ae": 81.1, "vae": 79.7, "beta_vae": 78.0, "iwae": 80.8,
        "simclr": 85.8, "byol": 84.8, "simsiam": 87.8,
    },
}  # fmt: skip


class Cell(NamedTuple):
    """One run to measure."""

    dataset: str
    objective: str
    r_id: float
    settings: str  # overrides, as JSON
    seed: int

    def recipe(self) -> str:
        """A short hash of today's recipe, by which a stale row is known."""
        recipe = classroom_recipe(self.dataset, OBJECTIVES[self.objective]).override(**json.loads(self.settings))
        return short_hash(recipe.to_dict())


def cells() -> list[Cell]:
    """Every run that the results page reports."""
    runs = [("cdsprites", "supervised", 0.5, "{}")]
    runs += [("cdsprites", name, 1.0, '{"whiten": false}') for name in ("byol", "simsiam")]
    runs += [(dataset, name, 1.0, "{}") for dataset in PAPER for name in reversed(OBJECTIVES)]
    return [Cell(*run, seed) for run in runs for seed in SEEDS]


def measure(cell: Cell) -> dict[str, Any]:
    torch.set_num_threads(1)
    task = getattr(sn, cell.dataset)(cell.r_id, seed=cell.seed)
    with warnings.catch_warnings(action="ignore"):  # of collapse, which the effective rank records
        run = sn.train(task, cell.objective, seed=cell.seed, device="cpu", progress=False, **json.loads(cell.settings))
    figures = sn.evaluate(run, task).to_dict() | {
        "shortcut_acc_ood": sn.evaluate(run, task, target=task.shortcut).acc_ood,
        "sgd_acc_ood": sn.evaluate(run, task, head="sgd").acc_ood,
        "effective_rank": run.history.rows[-1]["effective_rank"],
    }
    return cell._asdict() | {"recipe": cell.recipe()} | {name: round(value, 4) for name, value in figures.items()}


def current_rows() -> dict[Cell, dict[str, Any]]:
    """The rows on file that today's recipes would give."""
    rows = pd.read_csv(FILE).to_dict("records") if FILE.exists() else []
    found = {Cell(*(row[name] for name in Cell._fields)): row for row in rows}
    return {cell: found[cell] for cell in cells() if cell in found and found[cell]["recipe"] == cell.recipe()}


def tables(rows: pd.DataFrame) -> dict[str, str]:
    """The results page's tables, by the name of their marker."""

    def means(group: pd.DataFrame, *columns: str) -> list[str]:
        return [f"{100 * group[column].mean():z.1f}" for column in columns]

    def core(group: pd.DataFrame) -> list[str]:
        headline = f"**{100 * group.acc_ood.mean():.1f}** ± {100 * group.acc_ood.std():.1f}"
        return [*means(group, "acc_id", "acc_ood_id_head", "b", "s"), headline]

    header, found = ["`acc_id`", "`acc_ood_id_head`", "b", "s", "`acc_ood`"], {}
    usual = (rows.r_id == 1) & (rows.settings == "{}")
    for dataset, paper in PAPER.items():
        groups = rows[usual & (rows.dataset == dataset)].groupby("objective")
        body = [
            [name, *core(group), paper.get(name, ""), *means(group, "sgd_acc_ood", "shortcut_acc_ood")]
            for name in OBJECTIVES
            for group in [groups.get_group(name)]
        ]
        found[dataset] = pages.table(["Objective", *header, "The paper's", '`head="sgd"`', "Shortcut"], body)
    whitening = rows[(rows.dataset == "cdsprites") & rows.objective.isin(["byol", "simsiam"])]
    body = [
        [name, "yes" if settings == "{}" else "no", *core(group)[2:], f"{group.effective_rank.mean():.0f}"]
        for (name, settings), group in whitening.groupby(["objective", "settings"])
    ]
    found["whitening"] = pages.table(["Objective", "Whitened", *header[2:], "Effective rank"], body)
    found["milder"] = pages.table(["Objective", *header], [["supervised", *core(rows[rows.r_id == 0.5])]])
    return found


def draw_finding() -> None:
    """The README's picture: the first seed's two waterfalls."""
    torch.set_num_threads(1)
    task, names = sn.cdsprites(seed=SEEDS[0]), {"supervised": "Supervised", "simclr": "SimCLR, with no labels"}
    runs = {title: sn.train(task, name, seed=SEEDS[0], device="cpu", progress=False) for name, title in names.items()}
    figure = sn.plot_reports({title: sn.evaluate(run, task) for title, run in runs.items()})
    figure.suptitle("When color stops giving the shape away: the same drop, for different reasons", weight="bold")
    figure.savefig(pages.ROOT / "docs/finding.png", dpi=130, metadata={"Software": None})


def main() -> None:
    rows = current_rows()
    with ProcessPoolExecutor(min(8, os.cpu_count() or 1), get_context("spawn")) as pool:
        running = {pool.submit(measure, cell): cell for cell in cells() if cell not in rows}
        for future in as_completed(running):
            cell = running[future]
            rows[cell] = future.result()
            print(*cell, f"acc_ood {rows[cell]['acc_ood']:.1%}", flush=True)
            pd.DataFrame([rows[each] for each in cells() if each in rows]).to_csv(FILE, index=False)
    for name, text in tables(pd.DataFrame(rows.values())).items():
        pages.fill(name, text)
    draw_finding()


if __name__ == "__main__":
    main()
