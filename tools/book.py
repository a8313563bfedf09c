"""Run the book's chapters whole on other seeds, and keep their outputs in build/book/.

A chapter asserts what its prose says of each output. On another seed, the atlas' runs are trained afresh.
"""

import argparse
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tools.notebooks import BOOK, ROOT, in_folders

RUNS = ROOT / "build/book"
RESEED = """
import shiftnb
shiftnb.atlas_run = lambda objective, dataset="cdsprites": shiftnb.train(
    getattr(shiftnb, dataset)(seed={seed}), objective, seed={seed}, device="cpu", progress=False
)"""


def chapters() -> list[Path]:
    """The book's notebooks, in reading order."""
    return in_folders(*BOOK)


def run(path: Path, seed: int) -> bool:
    """Whether the chapter runs to its end with `seed = 0` changed. The run is kept, for looking at."""
    notebook, started, error = nbformat.read(path, 4), time.perf_counter(), ""
    for cell in notebook.cells:
        cell.source = re.sub(r"^seed = 0\b", f"seed = {seed}", cell.source, flags=re.MULTILINE)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(RESEED.format(seed=seed) * (seed != 0)))
    RUNS.mkdir(parents=True, exist_ok=True)
    try:
        NotebookClient(notebook, resources={"metadata": {"path": RUNS}}).execute()
    except CellExecutionError as failure:
        error = f"\n{failure}"
    nbformat.write(notebook, RUNS / f"{path.parent.name}-{path.stem}-seed{seed}.ipynb")
    print(f"{path.parent.name}/{path.name}, seed {seed}: {time.perf_counter() - started:.0f} s{error}", flush=True)
    return not error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=chapters())
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    with ProcessPoolExecutor(options.workers) as pool:
        runs = [pool.submit(run, path, seed) for seed, path in product(options.seeds, options.paths)]
    if failed := sum(not each.result() for each in runs):
        sys.exit(f"{failed} of {len(runs)} runs failed.")


if __name__ == "__main__":
    main()
