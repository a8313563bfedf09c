"""Score the trials behind the desktop recipes.

results/desktop_search.csv lists them. A trial's settings are changes to the plain `Recipe` and the objective's plain
options, so it means the same whatever today's recipes are. To try something, add a row with no score, and run this.
"""

import argparse
import json

import pandas as pd
from joblib import Parallel, cpu_count, delayed

import shiftnb as sn
from benchmarks import pages
from shiftnb.datasets.registry import DATASETS
from shiftnb.devices import limited_threads
from shiftnb.io.folders import replacing
from shiftnb.records import Settings
from shiftnb.training.building import BUILT_IN
from shiftnb.training.recipe import Recipe
from shiftnb.training.search import score_trial

FILE = pages.ROOT / "results/desktop_search.csv"
SEED = 100


def whole_recipe(objective: str, settings: Settings) -> Recipe:
    return Recipe(options=BUILT_IN[objective].cls.default_options()).override(**settings)


def tasks(dataset: str, with_labels: bool) -> list[sn.Task]:
    """At r_id = 1 alone, a search on sprites cannot tell whether a supervised recipe is able to learn shape."""
    r_ids = (0.5, 1.0) if with_labels and dataset == "cdsprites" else (1.0,)
    return [DATASETS[dataset].function(r_id, scale="desktop", seed=SEED) for r_id in r_ids]


def score(row: int, dataset: str, objective: str, settings: str) -> tuple[int, float, float]:
    cls = BUILT_IN[objective].cls
    with limited_threads(1):
        whole = whole_recipe(objective, json.loads(settings)).to_dict()
        trial = score_trial(tasks(dataset, cls.uses_labels), cls, whole | {"device": "cpu"})
    return row, trial["validation"], trial["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--again", action="store_true", help="score every trial afresh")
    trials = pd.read_csv(FILE)
    left = trials if parser.parse_args().again else trials[trials["seconds"].isna()]
    jobs = [delayed(score)(*row) for row in left[["dataset", "objective", "settings"]].itertuples()]
    parallel = Parallel(cpu_count(only_physical_cores=True), return_as="generator_unordered", batch_size=1)
    for row, validation, seconds in parallel(jobs):
        trials.loc[row, ["validation", "seconds"]] = validation, seconds
        with replacing(FILE) as draft:
            trials.to_csv(draft, index=False, lineterminator="\n")
        print(*trials.loc[row], flush=True)


if __name__ == "__main__":
    main()
