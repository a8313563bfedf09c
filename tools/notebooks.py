"""Run notebooks, each in a process of its own. Their asserts are the test."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, chdir
from functools import partial
from pathlib import Path

import nbformat

ROOT = Path(__file__).resolve().parent.parent
BOOK, COURSE = ("datasets", "objectives", "metrics", "repairs"), ("tutorials", "assignments")
# Each process is forked from one that has imported these, which saves seconds for every notebook.
PRELOADED = [
    "shiftnb", "shiftnb.views.style", "torch._dynamo", "torchvision", "sklearn.linear_model", "pandas", "ipywidgets",
    "matplotlib.pyplot", "IPython.core.interactiveshell", "nbformat",
]  # fmt: skip


def in_folders(*folders: str) -> list[Path]:
    """The numbered notebooks in these folders of nbs/, in reading order."""
    return [path for folder in folders for path in sorted(ROOT.glob(f"nbs/{folder}/[0-9]*.ipynb"))]


def library() -> list[Path]:
    """Every notebook but the course's."""
    paths = (path for path in ROOT.glob("nbs/**/*.ipynb") if path.parent.name not in (*COURSE, ".ipynb_checkpoints"))
    return sorted(paths)


def changed() -> list[Path]:
    """The notebooks that are new, or differ from the last commit."""
    commands = (["diff", "--name-only", "HEAD"], ["ls-files", "--others", "--exclude-standard"])
    names = "".join(subprocess.check_output(["git", *each, "--", "nbs"], cwd=ROOT, text=True) for each in commands)
    return [ROOT / name for name in names.splitlines() if name.endswith(".ipynb") and (ROOT / name).exists()]


def tests_for(paths: list[Path]) -> list[Path]:
    """The folder or the file of tests/ that is named like each notebook's folder, or like the notebook."""
    places = (path.relative_to(ROOT / "nbs").with_suffix("").parts[0] for path in paths)
    return sorted(
        {each for name in places for each in (ROOT / "tests" / name, ROOT / f"tests/test_{name}.py") if each.exists()}
    )


def run(path: Path, slow: bool, simulate: bool) -> str:
    """The notebook's first error, or nothing."""
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.utils.capture import capture_output

    from tools.simulated_gpu import simulated_gpu

    if path.name[0].isdigit():  # a student has neither
        sys.modules.update(nbdev=None, fastcore=None)  # type: ignore[call-overload]
    sys.path.insert(0, str(path.parent))
    cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, chdir(scratch), ExitStack() as stack:
        os.environ |= {"IPYTHONDIR": scratch, "MPLBACKEND": "agg"}
        shell = InteractiveShell.instance()
        stack.enter_context(capture_output())
        if simulate:
            stack.enter_context(simulated_gpu())
        for source in (each for each in cells if slow or "#| slow" not in each):
            result = shell.run_cell(source.replace('"your name or ID"', '"ada"'))  # type: ignore[no-untyped-call]
            if error := result.error_before_exec or result.error_in_exec:
                return f"\n{source}\n\n{''.join(traceback.format_exception(error))}"
    return ""


def report(path: Path, slow: bool, simulate: bool) -> bool:
    started, error = time.perf_counter(), run(path, slow, simulate)
    name = path.relative_to(ROOT / "nbs").as_posix()
    print(f"{'FAILED' if error else 'ok'} {name}, {time.perf_counter() - started:.0f} s{error}", flush=True)
    return not error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="(default: all but the course)")
    parser.add_argument(
        "--changed", action="store_true", help="those that differ from the last commit, and their tests"
    )
    parser.add_argument("--lessons", action="store_true", help="the book and the course, whole")
    parser.add_argument("--slow", action="store_true", help="run the cells that are marked slow too")
    parser.add_argument("--simulated-gpu", action="store_true", help="fail on a device mismatch, with no GPU at hand")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    paths = [path.resolve() for path in args.paths]
    if not paths:
        paths = changed() if args.changed else in_folders(*COURSE, *BOOK) if args.lessons else library()
    context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
    context.set_forkserver_preload(PRELOADED)
    with ProcessPoolExecutor(args.workers, context, max_tasks_per_child=1) as pool:
        passed = list(pool.map(partial(report, slow=args.slow or args.lessons, simulate=args.simulated_gpu), paths))
    print(f"notebooks: {sum(passed)} passed, {len(passed) - sum(passed)} failed")
    if args.changed and (tests := tests_for(paths)):
        passed.append(subprocess.call([sys.executable, "-m", "pytest", "-q", "-n", "2", *tests], cwd=ROOT) in (0, 5))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
