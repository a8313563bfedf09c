"""How soon the atlas and the explorer answer."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import shiftnb as sn
from benchmarks import browsers
from benchmarks.timing import Finding, python, seconds

# From the input event to the frame after the one that drew it.
MOVE = """async (slider, stop) => {
    const began = performance.now();
    slider.value = stop;
    slider.dispatchEvent(new Event("input"));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - began;
}"""


def atlas() -> Iterator[Finding]:
    program = "import time, shiftnb as sn; t = time.perf_counter(); sn.atlas(); print(time.perf_counter() - t)"
    times = np.array([float(python("-c", program)) for _ in range(3)])
    yield Finding("`sn.atlas()`, first call in a new process", times, " s")


def explorer() -> Iterator[Finding]:
    with tempfile.TemporaryDirectory() as folder, browsers.tab() as (page, _):
        with browsers.lab(page, Path(folder), ["import shiftnb as sn", "sn.explore()"]):
            browsers.run_cell(page, 0)

            def first_picture() -> None:
                browsers.run_cell(page, 1)
                page.wait_for_selector(".sn-explorer [data-figure]", state="attached")

            first = seconds(first_picture)
            moves = [page.locator("[name=r_id]").evaluate(MOVE, stop % 7) for stop in range(21)]
        sn.explore().save(file := Path(folder, "page.html"))
        opened = [seconds(partial(page.goto, f"{file.as_uri()}?{turn}")) for turn in range(3)]
        size = file.stat().st_size / 1e6
    yield Finding("`sn.explore()` in JupyterLab, first call, to the first picture", np.array([first]), " s")
    yield Finding("A move of its r_id slider, to the next frame", np.array(moves), " ms")
    yield Finding("The saved page, to the first picture", np.array(opened), " s")
    yield Finding("The saved page's size", np.array([size]), " MB")

    own = sn.explore(sn.atlas_run("simclr"), sn.cdsprites(), compare="simclr", progress=False)
    own.close()  # UMAP would share the cores
    for name, values, what in (
        ("labels", (10, 30, 100, 300, 1000), "A head refitted on your own model, for a new label budget"),
        ("target", ("color",), "Both heads refitted, for a new target"),
        ("r_ood", (0.25, 0.5, 0.75), "A new r_ood, which first draws and reads 6,000 images"),
    ):
        times = [seconds(partial(setattr, own, name, value)) for value in values]
        own.labels, own.target = None, "shape"
        yield Finding(what, 1000 * np.array(times), " ms")
