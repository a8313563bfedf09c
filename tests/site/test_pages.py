"""The pages that are handed to Quarto."""

import base64
from io import BytesIO

import nbformat
import pytest
from PIL import Image

from tools import site, site_pages


@pytest.mark.parametrize(
    ("lesson", "asked", "is_shown"),
    [("09_real_shifts", "", False), ("09_real_shifts", "1", True), ("01_tour", "", True)],
)
def test_other_peoples_images_reach_the_site_only_if_asked(lesson, asked, is_shown, tmp_path, monkeypatch):
    run = nbformat.read(path := site.ROOT / f"nbs/tutorials/{lesson}.ipynb", 4)
    Image.new("RGB", (4, 4)).save(file := BytesIO(), "png")
    picture = nbformat.v4.new_output("display_data", {"image/png": base64.b64encode(file.getvalue()).decode()})
    for cell in (cell for cell in run.cells if cell.cell_type == "code"):
        cell.outputs = [picture] if "#| hide_output" in cell.source else []
    nbformat.write(run, tmp_path / "run.ipynb")
    (tmp_path / "nbs/tutorials").mkdir(parents=True)
    monkeypatch.setattr(site_pages, "executed_copy", lambda _: tmp_path / "run.ipynb")
    monkeypatch.setattr(site_pages, "SOURCE", tmp_path)
    monkeypatch.setenv(site.REAL_IMAGES, asked)
    site_pages.as_page(path)
    assert bool(list(tmp_path.glob("figures/*"))) == is_shown
