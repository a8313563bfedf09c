"""The paper's Tables 1 and 2 with its own networks and hyperparameters, for a GPU.

Runs and rows are kept under SHIFTNB_HOME as they end, so after a kill a second call does only what is missing.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd

import shiftnb as sn
from benchmarks import pages
from benchmarks.desktop import is_ready, sharing
from shiftnb.io.folders import replacing
from shiftnb.objectives.registry import OBJECTIVES
from shiftnb.sweeps.jobs import Job
from shiftnb.sweeps.plan import plan
from shiftnb.sweeps.sweep import run_jobs

FILE, CURVES = pages.ROOT / "results/paper_scale.csv", pages.ROOT / "results/paper_curves.csv"
NETWORKS = [name for name in reversed(OBJECTIVES) if name != "pixels"]  # the longest runs first


def jobs_for(args: argparse.Namespace, head: str | None) -> list[Job]:
    overrides = {"epochs": args.epochs} if args.epochs else {}
    jobs = plan([args.dataset], NETWORKS, seeds=args.seeds, scale="paper", head=head, overrides=overrides)
    return [replace(job, settings={**job.settings, "track": args.track}) for job in jobs]


def curves(dataset: str) -> pd.DataFrame:
    """The tracked checkpoints of the stored paper-scale runs, finished or not."""
    stored = sn.stored_runs()
    runs = map(sn.load_run, stored["path"][(stored["dataset"] == dataset) & (stored["scale"] == "paper")])
    return pd.DataFrame(
        {"dataset": dataset, "objective": run.name, "seed": run.seed, "steps": run.recipe.steps} | row
        for run in runs
        for row in run.history.rows
        if "acc_ood" in row
    )


def curve_table() -> str:
    """`acc_ood` at each checkpoint of the CdSprites runs, and two more figures from the last."""
    runs, lines = dict(iter(pd.read_csv(CURVES).query("dataset == 'cdsprites' and seed == 0").groupby("objective"))), []
    for name in (name for name in OBJECTIVES if name in runs):
        run, last = runs[name], runs[name].iloc[-1]
        scores = (f"{100 * each:.1f}" for each in (*run["acc_ood"], last["acc_id"]))
        lines.append([OBJECTIVES[name].title, f"{last['step']:,}", *scores, f"{last['effective_rank']:.0f}"])
    return pages.table(["Objective", "Steps", "Untrained", "¼", "½", "¾", "End", "`acc_id`", "Effective rank"], lines)


def write(path: Path, dataset: str, table: pd.DataFrame) -> None:
    """Replace one dataset's rows in a file."""
    if path.exists():
        earlier = pd.read_csv(path)
        table = pd.concat([earlier[earlier["dataset"] != dataset], table])
    with replacing(path) as draft:
        table.to_csv(draft, index=False, float_format="%.6g", lineterminator="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=["cdsprites", "mnist_cifar"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--epochs", type=int, help="in place of the recipe's")
    parser.add_argument("--track", type=int, help="also evaluate at so many checkpoints")
    parser.add_argument("--workers", type=int, help="runs that share the GPU, since one alone leaves it mostly idle")
    parser.add_argument("--ready", action="store_true", help="only write the rows that have been measured so far")
    args = parser.parse_args()
    with_papers_head, parts = jobs_for(args, "paper"), []
    for jobs in (sharing(jobs_for(args, None), with_papers_head), with_papers_head):
        left = [job for job in jobs if is_ready(job) or not args.ready]
        parts.append(run_jobs(left, executor=None, workers=args.workers, dry_run=False, progress=True))
    write(FILE, args.dataset, pd.concat(parts).assign(machine=pages.machine()))
    if args.track:
        write(CURVES, args.dataset, curves(args.dataset))


if __name__ == "__main__":
    main()
