"""How light the site's front page is, and how soon it answers."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import browsers
from benchmarks.timing import Finding, seconds
from tools import essay

LOADED = """() => ["navigation", "resource"].flatMap((kind) => performance.getEntriesByType(kind))
    .reduce((bytes, entry) => bytes + entry.transferSize, 0)"""
# The move is made as a frame begins, so the time is that of its script, layout and paint, with no wait in it.
REDRAW = """async (slider, stop) => {
    await new Promise((next) => setTimeout(() => requestAnimationFrame(next), 50));
    const began = performance.now();
    slider.value = stop;
    slider.dispatchEvent(new Event("input"));
    await new Promise((painted) => setTimeout(painted));
    return performance.now() - began;
}"""
PREDICT = """async (figure, angle) => {
    const began = performance.now();
    const classified = new Promise((done) => figure.addEventListener("classified", done, { once: true }));
    figure.querySelector("[name=angle]").value = angle;
    figure.querySelector("form").dispatchEvent(new Event("input"));
    await classified;
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    return performance.now() - began;
}"""


def front_page() -> Iterator[Finding]:
    with tempfile.TemporaryDirectory() as site, browsers.served(Path(site)) as url, browsers.tab() as (page, _):
        essay.write(Path(site))
        page.set_viewport_size({"width": 1920, "height": 1080})
        page.goto(url, wait_until="networkidle")
        first = page.evaluate(LOADED)
        (model := page.locator("#model")).scroll_into_view_if_needed()
        page.wait_for_selector("#model[data-ready]")
        predictions = [model.evaluate(PREDICT, 5 * turn) for turn in range(30)]
        page.locator("#shortcut").scroll_into_view_if_needed()
        redraws = [page.locator("[name=r_id]").evaluate(REDRAW, stop % 7) for stop in range(28)]

        def refit(n_labels: int) -> None:
            page.locator(f'[data-labels="{n_labels}"] button').click()
            page.wait_for_selector(".asked", state="detached")

        refits = {n: seconds(partial(refit, n)) for n in (100, 3000)}
        whole = page.evaluate(LOADED)
    yield Finding("The site's front page: its first screen, uncompressed", np.array([first / 1e3]), " kB")
    yield Finding("The same, with both models and their runtime", np.array([whole / 1e6]), " MB")
    yield Finding("A redraw for its r_id slider", np.array(redraws), " ms")
    yield Finding("A live prediction, to the next frame", np.array(predictions), " ms")
    yield Finding("Its first two new heads, on 100 labels", np.array([refits[100]]), " s")
    yield Finding("Two more, on 3,000", np.array([refits[3000]]), " s")
