"""Run notebooks in a real kernel, and keep the outputs that are worth committing.

A cell marked `#| hide_output` keeps none: it shows the explorer, or images that are not ours to publish. Sliders
keep their first picture.
"""

import sys
from base64 import b64decode, b64encode
from concurrent.futures import ProcessPoolExecutor
from io import BytesIO
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

from shiftnb.course import WIDGET


def shrunk(png: str) -> str:
    """The picture in 256 colors, which takes a third of the bytes. The wheel carries every saved picture."""
    picture, file = Image.open(BytesIO(b64decode(png))).convert("RGB"), BytesIO()
    picture.quantize(method=Image.Quantize.MAXCOVERAGE).save(file, "png", optimize=True)
    return b64encode(file.getvalue()).decode()


def refresh(path: Path) -> Path:
    notebook = nbformat.read(path, 4)
    resources = {"metadata": {"path": path.parent}}
    NotebookClient(notebook, record_timing=False, store_widget_state=False, resources=resources).execute()
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        shown = [] if "#| hide_output" in cell.source else cell.outputs
        for output in (out for out in shown if "image/png" in out.get("data", {})):
            output.data.pop(WIDGET, None)
            output.data["image/png"] = shrunk(output.data["image/png"])
        # Progress bars mean nothing once saved, and warnings hold this machine's paths.
        cell.outputs = [out for out in shown if WIDGET not in out.get("data", {}) and out.get("name") != "stderr"]
        for numbered in (cell, *(out for out in cell.outputs if "execution_count" in out)):
            numbered.execution_count = None
    nbformat.write(notebook, path)
    return path


if __name__ == "__main__":
    paths = [Path(name) for name in sys.argv[1:]] or sorted(
        {*Path("nbs").rglob("*.ipynb")} - {*Path("nbs/assignments").iterdir()}
    )
    with ProcessPoolExecutor(2) as pool:
        for done in pool.map(refresh, [path for path in paths if ".ipynb_checkpoints" not in path.parts]):
            print(done, flush=True)
