"""Every slider in the book, moved to each of its stops in JupyterLab."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from benchmarks.browsers import lab, run_cell
from tools.book import chapters

pytestmark = pytest.mark.slow
SLIDER = re.compile(r"\b(sliders|browse|\w+_slider)\(")
NO_DATA = "[data-mime-type='application/vnd.jupyter.stdout']"  # where a chapter says how to get the real images


def cells_for_sliders(path):
    """A chapter's code up to its last slider, with the slow cells only as far as a slider is among them."""
    cells, kept, slow = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"], [], False
    for cell in reversed(cells):
        slow |= "#| slow" in cell and bool(SLIDER.search(cell))
        if (kept or SLIDER.search(cell)) and (slow or "#| slow" not in cell):
            kept.insert(0, cell)
    return kept


def redraws(picture, move, *arguments):
    before = picture.get_attribute("src")
    move(*arguments)
    expect(picture).not_to_have_attribute("src", before, timeout=60_000)


def move_everything(view):
    picture = view.locator(".widget-image")
    for handle in view.locator(".noUi-handle").all():
        now, last = (round(float(handle.get_attribute(f"aria-value{end}"))) for end in ("now", "max"))
        if now:
            redraws(picture, handle.press, "Home")
        for _ in range(last):
            redraws(picture, handle.press, "ArrowRight")
    for menu in view.locator("select").all():
        for name in menu.locator("option:not(:checked)").all_text_contents():
            redraws(picture, menu.select_option, name)


@pytest.mark.parametrize(
    "path", list(filter(cells_for_sliders, chapters())), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_each_stop_of_each_slider_draws_a_new_picture(path, page, tmp_path):
    page.set_viewport_size({"width": 1300, "height": 1100})
    cells, moved = cells_for_sliders(path), 0
    with lab(page, tmp_path, cells):
        for index, source in enumerate(cells):
            run_cell(page, index)
            cell = page.locator(".jp-Cell.jp-mod-active")
            if SLIDER.search(source):
                page.evaluate("index => jupyterapp.shell.currentWidget.content.scrollToItem(index)", index)
                output = cell.locator(".jp-OutputArea")
                shown = f".widget-image, {NO_DATA}" if "#| hide_output" in source else ".widget-image"
                expect(output.locator(shown)).to_be_visible(timeout=60_000)
                move_everything(output)
                output.screenshot(path=tmp_path / f"{index}.png")
                moved += output.locator(".noUi-handle, select").count()
    assert moved
