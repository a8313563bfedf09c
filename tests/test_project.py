"""What holds the project together: imports, links, notebooks and packaging."""

import ast
import json
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import shiftnb as sn

ROOT = Path(__file__).parent.parent
NOTEBOOKS = [path for path in ROOT.glob("nbs/**/*.ipynb") if ".ipynb_checkpoints" not in path.parts]
MAY_IMPORT = {
    "data": set(),
    "models": set(),
    "objectives": {"data", "models"},
    "evaluation": {"data"},
    "training": {"data", "models", "objectives", "evaluation"},
    "experiments": {"data", "models", "objectives", "evaluation", "training"},
}


def cells(path):
    return json.loads(path.read_text(encoding="utf-8"))["cells"]


def test_heavy_libraries_load_late_or_never():
    program = """
import sys, shiftnb as sn
from shiftnb.data.cdsprites import sprite_task
assert not {"sklearn", "scipy", "pandas", "matplotlib", "torchvision"} & sys.modules.keys()
task = sprite_task([90] * 5, 1.0, 0.0, "classroom", 0)
print(sn.evaluate(sn.train(task, "simclr", steps=2), task))
assert not {"umap", "ipywidgets", "anywidget", "wilds", "dask", "nbdev", "fastcore", "matplotlib"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    for path in (ROOT / "shiftnb" / package).glob("*.py"):
        imports = [
            node for node in ast.parse(path.read_text(encoding="utf-8")).body if isinstance(node, ast.ImportFrom)
        ]
        outside = {(node.module or node.names[0].name).split(".")[0] for node in imports if node.level == 2}
        assert outside <= MAY_IMPORT[package] | {"checks", "devices", "folders"}, path


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in sn.__all__ if not re.search(rf"`{name}\b", reference)] == []


def test_local_links_lead_somewhere():
    pages = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
    for path in NOTEBOOKS:
        pages[path] = "".join("".join(cell["source"]) for cell in cells(path) if cell["cell_type"] == "markdown")
    links = [(path, link) for path, text in pages.items() for link in re.findall(r"\]\((?!https?:)([^)#]+)", text)]
    assert len(links) > 20 and [(path.name, link) for path, link in links if not (path.parent / link).exists()] == []


def test_no_real_image_or_dead_widget_is_committed():
    hidden = [cell for path in NOTEBOOKS for cell in cells(path) if "#| hide_output" in "".join(cell["source"])]
    assert hidden and not any(cell["outputs"] for cell in hidden), "run `make outputs`"


@pytest.mark.slow
def test_a_wheel_built_from_the_sdist_runs_the_demo_in_a_clean_environment(tmp_path):
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "*.egg-info", "nbs"))
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, source], check=True)
    shutil.rmtree(source)
    venv.create(tmp_path / "env", with_pip=True)
    scripts = tmp_path / "env" / Path(sys.executable).parent.name
    try:
        subprocess.run(
            [scripts / "python", "-m", "pip", "install", "--no-compile", *tmp_path.glob("*.whl")], check=True
        )
        assert "simclr" in subprocess.check_output(
            [scripts / "shiftnb", "demo", "--steps", "5"], cwd=tmp_path, text=True
        )
    finally:
        shutil.rmtree(tmp_path / "env")  # gigabytes
