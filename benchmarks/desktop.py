"""Make the desktop atlas again: the paper's Tables 1 and 2 and Figures 3 to 5, on its own tasks.

This is one sweep for each head, on every core. Runs and rows are kept under SHIFTNB_HOME as they end, so after a kill
a second call does only what is missing.
"""

import argparse
from dataclasses import dataclass
from typing import Any

import pandas as pd

from shiftnb.io.folders import replacing
from shiftnb.objectives.registry import OBJECTIVES
from shiftnb.paper.published import PAPER_GRID
from shiftnb.sweeps.atlas import FOLDER, ROW_FILES, SEEDS
from shiftnb.sweeps.jobs import COLUMNS, Job, Row
from shiftnb.sweeps.plan import plan
from shiftnb.sweeps.sweep import run_jobs

FILE = FOLDER / f"{ROW_FILES['desktop']}.csv"
RUN = ["dataset", "objective", "r_id", "seed", "head", "recipe"]  # the columns that tell one job's rows from another's

WITH_WHITENING = [*OBJECTIVES, "byol_whitened", "simsiam_whitened"]

_R_OOD = PAPER_GRID["cdsprites"]["r_ood"]
_BELOW_ONE = PAPER_GRID["cdsprites"]["r_id"][:-1]
_SPRITES: dict[str, Any] = {"datasets": ["cdsprites"], "objectives": WITH_WHITENING}
GRIDS: dict[str | None, list[dict[str, Any]]] = {
    None: [
        _SPRITES | {"seeds": SEEDS[:1], "r_ood": _R_OOD},
        _SPRITES | {"seeds": SEEDS[1:]},
        _SPRITES | {"seeds": SEEDS[:1], "r_ood": _R_OOD, "r_id": _BELOW_ONE, "objectives": OBJECTIVES},
        {"datasets": ["mnist_cifar"], "objectives": WITH_WHITENING, "seeds": SEEDS},
    ],
    "sgd": [{"datasets": ["cdsprites", "mnist_cifar"], "objectives": WITH_WHITENING, "seeds": SEEDS}],
}


def jobs_for(head: str | None) -> list[Job]:
    settings: dict[str, Any] = {"scale": "desktop", "head": head, "device": "cpu", "overrides": {}}
    return [job for grid in GRIDS[head] for job in plan(**grid, **settings)]


def run_of(job: Job) -> tuple[Any, ...]:
    return tuple(job.columns[name] for name in RUN)


@dataclass(frozen=True, eq=False, kw_only=True)
class SharingJob(Job):
    """A job that also does the other head's, while it has the features. Reading them takes as long as a short run."""

    other: Job

    def rows(self) -> list[Row]:
        evaluator = self.evaluator()
        rows = list(evaluator.rows(self.r_oods))
        for r_ood, place in self.other.r_oods.items():
            place.write(self.other.columns, list(evaluator.with_head(self.other.head).rows([r_ood])))
        return rows


def sharing(jobs: list[Job], others: list[Job]) -> list[Job]:
    def training(job: Job) -> tuple[Any, ...]:
        return tuple(job.columns[name] for name in RUN if name != "head")

    twins = {training(job): job for job in others}
    return [SharingJob(**vars(job), other=twins[training(job)]) if training(job) in twins else job for job in jobs]


def is_ready(job: Job) -> bool:
    return all(place.read() is not None for place in job.r_oods.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="keep the shipped rows whose recipe has not changed")
    parser.add_argument("--ready", action="store_true", help="only write the rows that have been measured so far")
    args = parser.parse_args()
    shipped = dict(iter(pd.read_csv(FILE).groupby(RUN))) if args.keep else {}
    parts, failures = [], []
    with_sgd = jobs_for("sgd")
    for jobs in (sharing(jobs_for(None), with_sgd), with_sgd):
        parts += [shipped[run_of(job)] for job in jobs if run_of(job) in shipped]
        left = [job for job in jobs if run_of(job) not in shipped and (is_ready(job) or not args.ready)]
        parts.append(run_jobs(left, executor=None, workers=None, dry_run=False, progress=True))
        failures += parts[-1].attrs["failures"]
    if failures:
        raise SystemExit(f"{len(failures)} runs failed, so {FILE.name} is left as it was.")
    table = pd.concat([part for part in parts if len(part)])[COLUMNS]
    table["objective"] = pd.Categorical(table["objective"], WITH_WHITENING)  # figures keep the file's order
    table = table.sort_values(["head", "dataset", "seed", "r_id", "objective"], kind="stable")
    with replacing(FILE) as draft:
        table.to_csv(draft, index=False, float_format="%.6g", lineterminator="\n")


if __name__ == "__main__":
    main()
