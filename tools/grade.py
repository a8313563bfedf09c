"""Grade a folder of notebooks to a CSV file, without Docker. This runs the students' code with your permissions."""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import psutil

from shiftnb.io.folders import data_folder, replacing
from shiftnb.io.spreadsheets import as_text
from tools.assignments import AUTOGRADERS, SOURCES

# Each submission gets empty ones, so that a file which one of them writes is not there for the next.
PRIVATE_FOLDERS = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SHIFTNB_HOME", "TMPDIR", "TEMP", "TMP")
CRASHED = "crashed, or is not a notebook of this assignment"


def _end(process: subprocess.Popen[bytes]) -> None:
    """End otter, and the kernel that it started."""
    for each in [*psutil.Process(process.pid).children(recursive=True), process]:
        with suppress(psutil.Error):
            each.kill()
    process.wait()


def grade(submission: bytes, name: str, autograder: bytes, timeout: float) -> dict[str, Any]:
    """One row: who, how it went, the score for each question, and what the failed checks said."""
    row: dict[str, Any] = {"student": "", "status": "graded", "total": 0.0}
    try:
        notebook = nbformat.reads(submission.decode("utf-8-sig"), 4)
        code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError):
        return row | {"status": CRASHED}
    if named := re.search(r"""^STUDENT\s*=\s*(?:(["'])(.*?)\1|(\d+))""", code, re.MULTILINE):
        row["student"] = named[2] or named[3] or ""
    checks = [index for index, cell in enumerate(notebook.cells) if cell.source.startswith("grader.check(")]
    if checks:  # what follows the last check is not graded, and may be slow
        del notebook.cells[checks[-1] + 1 :]
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}  # theirs may not exist here
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        work, home = Path(folder), Path(folder, "user")
        home.mkdir()
        nbformat.write(notebook, copy := work / f"{name}.ipynb")
        (archive := work / f"{name}.zip").write_bytes(autograder)
        command: list[Any] = [sys.executable, "-m", "otter", "run", "--no-logo", "-a", archive, "-o", work, copy]
        env = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "JUPYTER_", "IPYTHON"))}
        env |= dict.fromkeys(PRIVATE_FOLDERS, str(home)) | {"SHIFTNB_DATA": str(data_folder()), "OMP_NUM_THREADS": "1"}
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=work, env=env, stdin=quiet, stdout=quiet, stderr=quiet)
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            return row | {"status": f"timed out after {timeout:g} s"}
        finally:
            if process.poll() is None:
                _end(process)
        results = work / "results.json"
        tests = json.loads(results.read_text(encoding="utf-8")).get("tests", []) if results.exists() else []
    if not (scored := [test for test in tests if "max_score" in test]):
        return row | {"status": CRASHED}
    said = dict.fromkeys(
        line for test in scored for line in re.findall(r"(?m)^\s*(\w+Error: .*)", test.get("output", ""))
    )
    scores = {test["name"]: test["score"] for test in scored}
    return (
        row
        | {"total": sum(scores.values()), "out_of": sum(test["max_score"] for test in scored)}
        | scores
        | {"feedback": " ".join(said).replace("AssertionError: ", "")}
    )


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignment", type=int, choices=range(1, len(SOURCES) + 1))
    parser.add_argument("folder", type=Path, help="it is searched for .ipynb files, in subfolders too")
    parser.add_argument("--out", type=Path, help="(default: grades.csv, in that folder)")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each submission (default: 300)")
    parser.add_argument("--autograders", type=Path, default=AUTOGRADERS, help="where `make assignments` put them")
    args = parser.parse_args(argv)
    autograder, out = (
        args.autograders.absolute() / f"{SOURCES[args.assignment - 1].stem}.zip",
        args.out or args.folder / "grades.csv",
    )
    places = [path.relative_to(args.folder) for path in sorted(args.folder.rglob("*.ipynb")) if path.is_file()]
    if not (places := [place for place in places if not any(part.startswith(".") for part in place.parts)]):
        parser.error(f"{args.folder} has no notebooks. Give the folder that holds the submissions.")
    if not autograder.exists():
        parser.error(f"There is no {autograder}. Run `make assignments` first.")
    if out.exists() or not os.access(out.parent, os.W_OK):
        parser.error(f"{out} exists already, or cannot be written. Move it away, or pass --out.")
    rows, checks = [], autograder.read_bytes()
    submissions = {place: (args.folder / place).read_bytes() for place in places}  # before any of them has run
    for place, submission in submissions.items():
        rows.append({"file": place.as_posix()} | grade(submission, autograder.stem, checks, args.timeout))
        print("{file}: {total:g} ({status})".format(**rows[-1]), flush=True)
        # After each, so that an interruption loses little.
        with replacing(out) as draft, draft.open("w", newline="", encoding="utf-8-sig") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
            writer.writeheader()
            writer.writerows({name: as_text(value) for name, value in row.items()} for row in rows)


if __name__ == "__main__":
    main()
