"""What the choice between the fixed and the tuned penalty does to the synthetic datasets' figures."""

import pandas as pd

import shiftnb as sn
from benchmarks import pages
from shiftnb.datasets.registry import DATASETS
from shiftnb.metrics.features import TaskFeatures, encode_task
from shiftnb.objectives.registry import OBJECTIVES

FILE = pages.ROOT / "results/heads.csv"
ACCURACIES = ["acc_id", "acc_ood_id_head", "acc_ood"]


def measure(dataset: str, objective: str) -> list[dict[str, object]]:
    """The atlas' run at r_id = 1 with seed 0, under both heads."""
    task = DATASETS[dataset].function()
    run = sn.train(task, objective) if OBJECTIVES[objective].is_control else sn.atlas_run(objective, dataset)
    read = encode_task(run.encoder, task)
    return [
        {"dataset": dataset, "objective": objective, "head": head, **report.to_dict()}
        for head in ("fixed", "tuned")
        for report in [TaskFeatures(task, read.model, head, arrays=read.arrays).report(task.target)]
    ]


def table() -> str:
    """The largest change in any of the three accuracies."""
    rows = pd.read_csv(FILE).set_index(["head", "dataset", "objective"])[ACCURACIES]
    change = 100 * (rows.loc["tuned"] - rows.loc["fixed"]).abs().max(axis=1).unstack("objective")
    networks = change.drop(columns="pixels")
    lines = (
        [DATASETS[name].title, *(f"{x:.2f}" for x in (each.mean(), each.max(), change["pixels"][name]))]
        for name, each in networks.iterrows()
    )
    return pages.table(["Dataset", "Networks, mean", "Networks, largest", "Pixels"], lines)


if __name__ == "__main__":
    measured = [row for name in ("cdsprites", "mnist_cifar") for each in OBJECTIVES for row in measure(name, each)]
    pd.DataFrame(measured).to_csv(FILE, index=False, float_format="%.6g", lineterminator="\n")
