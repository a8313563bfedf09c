"""Keep each lesson's set-up cell and Colab badge in step with the repository's address in settings.ini."""

import re
from configparser import ConfigParser
from pathlib import Path

import nbformat

ROOT = Path(__file__).parent.parent
MARK = "# Set-up:"
BADGE = "[![Open in Colab](https://colab.research.google.com/assets/colab-badge.svg)]"


def repository() -> str:
    settings = ConfigParser()
    settings.read_string((ROOT / "settings.ini").read_text(encoding="utf-8"))
    return settings["project"]["repository"].rstrip("/")


FROM_UPLOAD = """
    from google.colab import files

    for name in files.upload():
        wheel = name.partition(" (")[0].removesuffix(".whl") + ".whl"  # pip refuses a second upload's NAME (1).whl
        shutil.move(name, wheel)
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", wheel], check=True)"""
OTTER = """
if "google.colab" in sys.modules and not importlib.util.find_spec("otter"):
    # otter brings ipywidgets 8, which Colab cannot draw, so Colab's own is put back.
    for package in ("otter-grader>=7,<8", f"ipywidgets=={importlib.metadata.version('ipywidgets')}"):
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-warn-conflicts", package], check=True)"""


def set_up(address: str, graded: bool = False) -> str:
    """The cell that installs shiftnb in Colab, and does nothing elsewhere."""
    imports = ["import importlib.metadata"] * graded + ["import importlib.util", "import subprocess", "import sys"]
    if address:
        how = "installs shiftnb"
        install = f'\n    source = "git+{address}"\n'
        install += '    subprocess.run([sys.executable, "-m", "pip", "install", "-q", source], check=True)'
    else:
        how, install = "asks for shiftnb's wheel file, and installs it", FROM_UPLOAD
        imports = sorted([*imports, "import shutil"])
    condition = 'if "google.colab" in sys.modules and not importlib.util.find_spec("shiftnb"):'
    lines = [f"{MARK} in Colab, this {how}. Elsewhere it does nothing.", *imports, "", condition + install]
    return "\n".join(lines) + OTTER * graded


def stamped(path: Path, address: str) -> nbformat.NotebookNode:
    """The notebook, with its set-up cell and, for a tutorial or a chapter on GitHub, its badge."""
    notebook: nbformat.NotebookNode = nbformat.read(path, 4)
    graded = path.parent.name == "assignments"
    cell = next((each for each in notebook.cells if each.source.startswith(MARK)), None)
    if cell is None:
        raise SystemExit(f"{path} needs a code cell that begins with {MARK!r}.")
    cell.source = set_up(address, graded)
    intro = notebook.cells[1]
    intro.source = re.sub(rf"^{re.escape(BADGE)}\(\S+\)\n\n", "", intro.source)
    if not graded and address.startswith("https://github.com/"):
        link = address.replace("github.com", "colab.research.google.com/github")
        intro.source = f"{BADGE}({link}/blob/main/nbs/{path.parent.name}/{path.name})\n\n{intro.source}"
    return notebook
