"""The paper's Tables 1 and 2 with its own networks and hyperparameters, for a GPU.

Runs and rows are kept under SHIFTNB_HOME as they end, so after a kill a second call does only what is missing.
"""

import argparse

import pandas as pd

from benchmarks import pages
from benchmarks.desktop import is_ready, sharing
from shiftnb.io.folders import replacing
from shiftnb.records import OBJECTIVES
from shiftnb.sweeps.jobs import Job
from shiftnb.sweeps.plan import plan
from shiftnb.sweeps.sweep import run_jobs

FILE = pages.ROOT / "results/paper_scale.csv"
NETWORKS = [name for name in reversed(OBJECTIVES) if name != "pixels"]  # the longest runs first


def jobs_for(args: argparse.Namespace, head: str | None) -> list[Job]:
    overrides = {"epochs": args.epochs} if args.epochs else {}
    return plan([args.dataset], NETWORKS, seeds=args.seeds, scale="paper", head=head, overrides=overrides)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=["cdsprites", "mnist_cifar"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--epochs", type=int, help="in place of the recipe's")
    parser.add_argument("--workers", type=int, help="runs that share the GPU, since one alone leaves it mostly idle")
    parser.add_argument("--ready", action="store_true", help="only write the rows that have been measured so far")
    args = parser.parse_args()
    with_sgd, parts = jobs_for(args, "sgd"), []
    for jobs in (sharing(jobs_for(args, None), with_sgd), with_sgd):
        left = [job for job in jobs if is_ready(job) or not args.ready]
        parts.append(run_jobs(left, executor=None, workers=args.workers, dry_run=False, progress=True))
    table = pd.concat(parts).assign(machine=pages.machine())
    if FILE.exists():
        table = pd.concat([pd.read_csv(FILE).query("dataset != @args.dataset"), table])
    with replacing(FILE) as draft:
        table.to_csv(draft, index=False, float_format="%.6g", lineterminator="\n")


if __name__ == "__main__":
    main()
