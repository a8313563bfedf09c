"""Open the course or run the tests, on any system, with nothing but Python. It makes .venv, and installs there."""

import argparse
import os
import platform
import signal
import subprocess
import sys
import tempfile
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ON_WINDOWS = sys.platform == "win32"
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if ON_WINDOWS else "bin")
EXTRAS = {"lab": "lab", "dev": "lab,wilds,models,cluster,dev"}

CHECKS = {
    "lint": [["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports", "--no-logo"]],
    "check-export": [["python", "-m", "tools.export", "--check"]],
    "notebooks": [["python", "-m", "tools.notebooks"]],
    "pytest": [["pytest", "-n", "2"]],
}


def run(program: str, *arguments: str, **variables: str) -> None:
    print(program, *arguments, flush=True)
    if status := subprocess.call([SCRIPTS / program, *arguments], cwd=ROOT, env=os.environ | variables):
        sys.exit(status)


def install(kind: str) -> None:
    """Install, unless that has been done since the dependencies last changed."""
    changed = max((ROOT / name).stat().st_mtime for name in ("settings.ini", "setup.py", "pyproject.toml"))
    stamps = [VENV / f"{each}.stamp" for each in {kind, "lab"}]
    if all(stamp.exists() and stamp.stat().st_mtime >= changed for stamp in stamps):
        return
    if not list(SCRIPTS.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=not ON_WINDOWS)
    run("python", "-m", "pip", "install", "-e", f".[{EXTRAS[kind]}]")
    for stamp in stamps:
        stamp.touch()


def check(names: list[str]) -> None:
    """Run these checks with no network, datasets, browser or stored runs, whatever this machine has."""
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "hosts.log")
        variables = {
            "SHIFTNB_HOME": scratch,
            "SHIFTNB_DATA": f"{scratch}/data",
            "SHIFTNB_OFFLINE_LOG": str(log),
        }
        variables |= {"PYTHONPATH": str(ROOT / "tools/offline"), "OMP_NUM_THREADS": "1", "PYTHONUTF8": "1"}
        variables |= {"SHIFTNB_CHROMIUM": "", "CI": ""}

        def in_turn(names: list[str]) -> None:
            for command in (command for name in names for command in CHECKS[name]):
                run(*command, **variables)

        with ThreadPoolExecutor(2) as pool:  # the first two use one core, so the others need not wait for them
            list(pool.map(in_turn, (names[:2], names[2:])))
        if log.exists():
            sys.exit(f"The tests tried to reach other hosts:\n{log.read_text(encoding='utf-8')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["lab", "test", "install", *CHECKS])
    task = parser.parse_args().task
    if sys.version_info < (3, 11):  # noqa: UP036  (this file is run before anything is installed)
        sys.exit("shiftnb needs Python 3.11 or later. Run this with a newer one, or: make PYTHON=python3.12")
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        sys.exit("torch 2.6 and later have no build for Intel Macs. Use Colab or, on Apple silicon, an arm64 Python.")
    install("lab" if task == "lab" else "dev")
    if task == "lab":
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is for JupyterLab, which asks before it stops
        run("shiftnb", "lab")
    elif task != "install":
        check([name for name in CHECKS if task in (name, "test")])


if __name__ == "__main__":
    main()
