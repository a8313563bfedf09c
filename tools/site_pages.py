"""Write the site's pages into _proc/, for Quarto: the docs, the notebooks with their outputs, and the explorer."""

import base64
import inspect
import os
import re
import shutil
import tempfile
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import nbformat

import shiftnb as sn
from shiftnb.io.student_copy import WIDGET, is_hidden
from shiftnb.views.explorer_settings import SETTINGS
from tools.colab import MARK
from tools.site import ROOT, executed_copy, site_files

SOURCE = ROOT / "_proc"
RESULT = '<details class="result"><summary>Show the experiment, and its result</summary>'


def explorer_frame(place: Path, settings: dict[str, Any]) -> str:
    """The live explorer, in a frame that grows to fit it."""
    state = urlencode(
        {name: ",".join(value) if name == "hide" else value for name, value in settings.items() if value is not None}
    )
    url = f"{'../' * len(place.parent.parts)}explorer.html#{state}".replace("&", "&amp;")
    return f'\n```{{=html}}\n<iframe class="explorer" title="The explorer" src="{url}"></iframe>\n```\n'


def stand_in(model: str, models: dict[str, Any], place: Path) -> list[Any]:
    """What a page shows for a widget: the live explorer, a slider's picture, or nothing for a progress bar."""
    state = models[model]["state"]
    if "_datasets" in state:
        frame = explorer_frame(place, {name: state[name] for name in (*SETTINGS, "hide")})
        return [nbformat.v4.new_output("display_data", {"text/markdown": frame})]
    if models[model]["model_name"] == "ImageModel":
        picture = {"image/png": base64.b64encode(base64.b64decode(models[model]["buffers"][0]["data"])).decode()}
        note = {"text/markdown": "*In a notebook, this picture has sliders.*"}
        size = {"image/png": {"width": int(state["width"])}}
        return [
            nbformat.v4.new_output("display_data", picture, metadata=size),
            nbformat.v4.new_output("display_data", note),
        ]
    children = [child.removeprefix("IPY_MODEL_") for child in state.get("children", ())]
    return [output for child in children for output in stand_in(child, models, place)]


def with_results_folded(cells: list[Any]) -> list[Any]:
    """The cells, with the code and the outputs that follow each prediction in a fold."""
    page: list[Any] = []
    for kind, group in groupby(cells, key=lambda cell: cell.cell_type):
        if kind == "code" and "**Predict" in page[-1].source:
            start, end = map(nbformat.v4.new_markdown_cell, (RESULT, "</details>"))
            page += [start, *group, end]
        else:
            page += group
    return page


def as_page(path: Path) -> None:
    """Write the notebook's prose with the outputs of its run or, if there is none, with those saved in it."""
    ran = executed_copy(path) if executed_copy(path).exists() else path
    notebook, run, place = nbformat.read(path, 4), nbformat.read(ran, 4), path.relative_to(ROOT)
    models = run.metadata.get("widgets", {}).get("application/vnd.jupyter.widget-state+json", {}).get("state", {})
    cells, executed = ([cell for cell in each.cells if cell.cell_type == "code"] for each in (notebook, run))
    for cell, done in zip(cells, executed, strict=True):
        hidden, cell.outputs = "#| hide_output" in cell.source, []
        if is_hidden(cell) or re.search(r": \.\.\.\n+check_\w+\(\w+\)\Z", cell.source):  # a test, or a blank exercise
            cell.source = "" if is_hidden(cell) else cell.source
            continue
        for output in done.outputs:
            if WIDGET in output.get("data", {}):
                cell.outputs += stand_in(output.data[WIDGET]["model_id"], models, place)
            elif "text/html" in output.get("data", {}) and not hidden:  # as it is, Quarto would add scripts from a CDN
                raw = f"\n```{{=html}}\n{output.data['text/html']}\n```\n"
                cell.outputs.append(nbformat.v4.new_output("display_data", {"text/markdown": raw}))
            elif output.get("name") != "stderr" and not hidden:  # hidden ones are other people's images
                cell.outputs.append(output)
        cell.source = re.sub(r"^#\|.*\n?", "", cell.source, flags=re.MULTILINE)
        if hidden and not cell.outputs:
            cell.outputs = [
                nbformat.v4.new_output("display_data", {"text/markdown": "*Run the notebook to see this.*"})
            ]
    notebook.cells = [cell for cell in notebook.cells if cell.source and not cell.source.startswith(MARK)]
    if path.parent.name == "tutorials":
        notebook.cells = with_results_folded(notebook.cells)
    title, _, subtitle = notebook.cells[0].source.partition("\n\n> ")
    notebook.cells[0] = nbformat.v4.new_raw_cell(f"---\ntitle: |\n  {title[2:]}\nsubtitle: |\n  {subtitle}\n---")
    nbformat.write(notebook, SOURCE / place)


def api_page() -> str:
    """Each public name, with its signature and docstring."""
    parts = ["# API\n\nEvery public name, from its docstring. [The reference](reference.md) puts them in context."]
    for name in sn.__all__:
        thing, signature = getattr(sn, name), ""
        if inspect.isfunction(thing):
            bare = [each.replace(annotation=each.empty) for each in inspect.signature(thing).parameters.values()]
            signature = f"```python\nsn.{name}{inspect.Signature(bare)}\n```\n\n"
        parts.append(f"## {name}\n\n{signature}{inspect.getdoc(thing)}")
    return "\n\n".join(parts) + "\n"


def main() -> None:
    for path, place in [*site_files(), *((path, Path(path.name)) for path in (ROOT / "site").iterdir())]:
        (SOURCE / place).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".ipynb":
            as_page(path)
        elif place.name != "README.md":
            shutil.copy(path, SOURCE / place)
    with tempfile.TemporaryDirectory() as empty:
        os.environ["SHIFTNB_DATA"] = os.environ["SHIFTNB_HOME"] = empty  # so that no real image goes into the explorer
        sn.explore().save(SOURCE / "explorer.html")
    front = (ROOT / "README.md").read_text(encoding="utf-8").partition("-->")[2].lstrip()
    front = re.sub(r"!\[.*\]\(docs/explorer.png\)", lambda _: explorer_frame(Path("index.md"), {}), front)
    (SOURCE / "index.md").write_text(front, encoding="utf-8")
    (SOURCE / "docs/api.md").write_text(api_page(), encoding="utf-8")


if __name__ == "__main__":
    main()
