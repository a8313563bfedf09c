"""Every repair of a supervised run on classroom CdSprites, over r_id and the number of OOD labels.

It adds what the shipped file lacks, so it resumes after a kill. Delete the file to measure it all again.
"""

import warnings

import pandas as pd

import shiftnb as sn
from benchmarks import pages
from benchmarks.comparisons import measure_missing, repair_table
from shiftnb.paper.tables import mean_and_spread
from shiftnb.repairing.methods import METHODS
from shiftnb.sweeps.atlas import FOLDER, SEEDS, atlas_repairs

FILE, PAGE = FOLDER / "repairs.csv", pages.ROOT / "docs/repairs.md"
R_ID, BUDGETS = (0.95, 1.0, 0.99, 0.75), (30, 100, 300, None)  # the first r_id is the main one


def measure(r_id: float, seed: int) -> pd.DataFrame:
    """At the main r_id, this adds the budgets, and the untrained control with its new heads."""
    task, is_main = sn.cdsprites(r_id, seed=seed), r_id == R_ID[0]
    plans = {"supervised": (list(METHODS), BUDGETS if is_main else None)}
    if is_main:
        plans["untrained"] = (["none", "dfr", "ood_head"], None)
    tables = []
    with warnings.catch_warnings(action="ignore"):  # of collapse, which the figures record
        for name, (repairs, n_labels) in plans.items():
            run = sn.train(task, name, seed=seed, device="cpu", progress=False)
            tables.append(sn.compare({name: run}, task, repairs=repairs, n_labels=n_labels, seed=seed, progress=False))
    return pd.concat(tables)


def main_rows(model: str = "supervised") -> pd.DataFrame:
    """The rows at the main r_id, with all of the OOD labels."""
    rows = atlas_repairs().query(f"r_id == {R_ID[0]} and model == @model")
    return rows[rows["n_labels"].isin([0, rows["n_labels"].max()])]


def tables() -> dict[str, str]:
    """The page's computed parts, by the name of their marker."""
    control = main_rows("untrained").groupby("repair")["ood_accuracy"].apply(mean_and_spread)
    return {
        "supervised": repair_table(main_rows()),
        "untrained": f"The same network, never trained, reaches {control['dfr']} with DFR, and {control['ood_head']} "
        "with the OOD head.",
    }


if __name__ == "__main__":
    measure_missing(FILE, measure, [{"r_id": r_id, "seed": seed} for r_id in R_ID for seed in SEEDS])
