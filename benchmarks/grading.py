"""The memory that an autograder needs."""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import numpy as np
import psutil

from benchmarks.timing import Finding
from tools import assignments, grade


def graded(submission: Path, autograder: Path) -> tuple[dict[str, Any], float]:
    """A submission's row, and the most megabytes that otter and its kernel held at once."""
    peak, others = 0, psutil.Process().children(recursive=True)
    with ThreadPoolExecutor(1) as pool:
        row = pool.submit(grade.grade, submission.read_bytes(), submission.name, autograder.read_bytes(), 300)
        while not row.done():
            with suppress(psutil.Error):
                started = [each for each in psutil.Process().children(recursive=True) if each not in others]
                # By command, since a fork shares its parent's memory for the moment before it starts its program.
                held = {tuple(each.cmdline()): each.memory_info().rss for each in started}
                peak = max(peak, sum(held.values()))
            time.sleep(0.05)
    return row.result(), peak / 1e6


def solution(source: Path, file: Path) -> Path:
    """Write the source's own answers as a submission."""
    cells = [cell for cell in nbformat.read(source, 4).cells if cell.cell_type == "code"]
    code = [cell.source.replace("your name or ID", "ada") for cell in cells if "TEST CONFIG" not in cell.source]
    about = {"otter": {"assignment_name": source.stem}}
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, code)), metadata=about), file)
    return file


def autograders() -> Iterator[Finding]:
    peaks = []
    with tempfile.TemporaryDirectory() as name:
        for source in assignments.SOURCES:
            autograder = assignments.build(source, Path(name, "students"), Path(name))
            row, peak = graded(solution(source, Path(name, source.name)), autograder)
            if row["total"] != row.get("out_of"):
                raise RuntimeError(f"The solution of {source.name} did not get every point: {row}")
            peaks.append(peak)
    yield Finding("The most memory that an assignment's autograder takes", np.array([max(peaks)]), " MB")
