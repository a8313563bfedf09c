"""Write the library and the README from the notebooks or, with --check, say whether they are up to date."""

import argparse
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import nbformat

from tools import colab, references
from tools.book import chapters

ROOT = Path(__file__).parent.parent


def readme() -> str:
    """The front page's prose, with its links made relative to the repository's root."""
    cells = nbformat.read(ROOT / "nbs/index.ipynb", 4).cells
    text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    text = re.sub(r"\]\((?!https?:|#)", "](nbs/", text).replace("](nbs/../", "](")
    return f"<!-- Written from nbs/index.ipynb by `make export`. Edit that. -->\n\n{text}\n"


def generated(root: Path) -> dict[Path, str]:
    """The text of each generated file under `root`."""
    paths = [root / "README.md", *(root / "shiftnb").rglob("*.py")]
    return {path.relative_to(root): path.read_text(encoding="utf-8") for path in paths}


def fresh_export() -> dict[Path, str]:
    """Export into an empty folder, since nbdev leaves behind the modules of deleted notebooks."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        shutil.copytree(ROOT / "nbs", scratch / "nbs", ignore=shutil.ignore_patterns(".*", "_*", "assignments"))
        shutil.copy(ROOT / "pyproject.toml", scratch)
        subprocess.run([Path(sysconfig.get_path("scripts"), "nbdev-export")], cwd=scratch, check=True)
        (scratch / "README.md").write_text(readme(), encoding="utf-8")
        return generated(scratch)


def stale_lessons() -> dict[Path, nbformat.NotebookNode]:
    """The lessons whose set-up cell or references are out of step, as they should be."""
    course = [*ROOT.glob("nbs/tutorials/*.ipynb"), *ROOT.glob("nbs/assignments/*.ipynb")]
    fresh = {path: colab.stamped(path, colab.repository()) for path in [*course, *chapters()]}
    for path in chapters():
        references.stamp(fresh[path], path.name)
    return {path: notebook for path, notebook in fresh.items() if notebook != nbformat.read(path, 4)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    check = parser.parse_args().check
    current, fresh = generated(ROOT), fresh_export()
    stale = sorted(path for path in current.keys() | fresh.keys() if current.get(path) != fresh.get(path))
    lessons = stale_lessons()
    if check and lessons:
        names = ", ".join(path.name for path in lessons)
        sys.exit(f"Out of step with settings.ini or references.bib: {names}. Run `make export`.")
    for lesson, notebook in lessons.items():
        nbformat.write(notebook, lesson)
    if check and stale:
        sys.exit(f"Out of step with nbs/: {', '.join(map(str, stale))}. Edit the notebooks, then `make export`.")
    for path in stale:
        if path in fresh:
            (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
            (ROOT / path).write_text(fresh[path], encoding="utf-8", newline="\n")
        else:
            (ROOT / path).unlink()


if __name__ == "__main__":
    main()
