"""Installing as a user does: outside the checkout, in an environment that has no nbdev."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest

from benchmarks import grading
from shiftnb.io.folders import data_folder
from tests.conftest import lacking
from tools import assignments, colab

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, cwd=None):
    return subprocess.check_output(command, cwd=cwd, env=ENV | {"SHIFTNB_HOME": os.environ["SHIFTNB_HOME"]}, text=True)


@pytest.fixture
def source(tmp_path):
    """The working tree, as a repository of one commit."""
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "source" / name)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "copy"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *command, cwd=tmp_path / "source")
    return tmp_path / "source"


@pytest.fixture
def wheel(source, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, source)  # the sdist, and then the wheel from it
    return next(tmp_path.glob("*.whl"))


@pytest.fixture
def scripts(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "env")
    yield tmp_path / "env" / Path(sys.executable).parent.name
    shutil.rmtree(tmp_path / "env")  # gigabytes


def pip(scripts, *arguments):
    return run(scripts / "python", "-m", "pip", *arguments)


def assert_works(scripts, folder):
    folder.mkdir()
    assert "nbdev" not in pip(scripts, "freeze") and "simclr" in run(
        scripts / "shiftnb", "demo", "--steps", "5", cwd=folder
    )
    run(scripts / "shiftnb", "lab", "--no-open", cwd=folder)
    run(scripts / "jupyter", "execute", "--inplace", tour := folder / "shiftnb-course/nbs/tutorials/01_tour.ipynb")
    assert "Explorer(dataset='cdsprites'" in tour.read_text(encoding="utf-8")
    run(scripts / "python", "-c", "import shiftnb as sn; sn.explore().save('page.html')", cwd=folder)
    assert (folder / "page.html").stat().st_size > 1e6
    run(scripts / "jupyter", "execute", folder / "shiftnb-course/nbs/metrics/02_decomposition.ipynb")
    repair = "import shiftnb as sn; print(sn.repair(sn.atlas_run('simclr'), sn.cdsprites(), 'ood_head').ood_accuracy)"
    assert float(run(scripts / "python", "-c", repair, cwd=folder)) > 0.8


def test_a_wheel_built_from_the_sdist(wheel, scripts, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        assert (
            wheel.stat().st_size < 25e6
            and "shiftnb/course_files/assignments/1_shift/1_shift.ipynb" in archive.namelist()
        )
        assert not [name for name in archive.namelist() if b"BEGIN SOLUTION" in archive.read(name)]
    pip(scripts, "install", "--no-compile", f"{wheel}[lab]")
    assert_works(scripts, tmp_path / "work")


def test_an_install_from_git(source, scripts, tmp_path):
    pip(scripts, "install", "--no-compile", f"git+{source.as_uri()}", "nbclient", "ipykernel")
    assert_works(scripts, tmp_path / "work")


def test_under_colabs_versions_nothing_is_upgraded(wheel, scripts, tmp_path):
    if not (pins := data_folder().parent / "colab-versions.txt").exists():
        lacking("needs colab-versions.txt beside SHIFTNB_DATA")
    pip(scripts, "install", "--no-compile", "--constraint", pins, wheel, "nbclient", "ipykernel")
    in_colab = "import sys\nsys.modules['google.colab'] = sys\n"
    run(scripts / "python", "-c", in_colab + colab.set_up("", graded=True))  # which installs otter
    installed = {
        each["name"].lower(): each["version"].partition("+")[0]
        for each in json.loads(pip(scripts, "list", "--format=json"))
    }
    pinned = dict(
        line.split("==") for line in pins.read_text().splitlines() if "==" in line and not line.startswith("#")
    )
    assert {"torch", "numpy", "ipywidgets"} <= pinned.keys() & installed.keys()
    assert all(installed.get(name, version) == version for name, version in pinned.items())
    assert_works(scripts, tmp_path / "colab")

    folder = tmp_path / "colab/shiftnb-course/assignments/1_shift"
    notebook = nbformat.read(grading.solution(assignments.SOURCES[0], folder / "solved.ipynb"), 4)
    notebook.cells.append(nbformat.v4.new_code_cell("import otter\nprint(otter.Notebook().check('table').passed_all)"))
    nbformat.write(notebook, folder / "solved.ipynb")
    (folder / "1_shift.ipynb").unlink()
    run(scripts / "jupyter", "execute", "--inplace", folder / "solved.ipynb")
    assert nbformat.read(folder / "solved.ipynb", 4).cells[-1].outputs[-1].text == "True\n"
