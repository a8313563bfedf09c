"""Run the commands in docs/audit.md on EuroSAT, and write what they print into that page."""

import contextlib
import io
import re
import runpy
import shlex
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import torch
from safetensors.torch import save_file

import shiftnb as sn
from benchmarks import browsers, pages
from benchmarks.new_domain import backbone, tiles_of
from shiftnb.cli import main
from shiftnb.io.eurosat_waterbirds import eurosat_folder
from shiftnb.io.folders import data_folder

PAGE = pages.ROOT / "docs/audit.md"
MODEL = """
import timm, torch
from safetensors.torch import load_file
from torchvision.transforms import Normalize

def classifier(weights="germany.safetensors"):
    network = timm.create_model("resnet18", num_classes=6)
    model = torch.nn.Sequential(Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)), network)
    model.load_state_dict(load_file(weights))
    return model
"""


def lay_out() -> dict[str, str]:
    """Write the user's model and images here, and give each tile's true label. Half of Germany trains the model."""
    (tiles, images), source = tiles_of("Germany", "Spain"), eurosat_folder(data_folder(), download=False) / "2750"
    is_training = (tiles["country"] == "Germany") & (tiles["place"] % 2 == 0)
    for tile in tiles[~is_training].itertuples():
        folder = Path("tiles", tile.country, tile.label if tile.country == "Germany" else "")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / tile.file, folder)
    rows = (is_training | (tiles["country"] == "Spain")).to_numpy(copy=True)
    task = sn.from_arrays(images[rows], tiles["label"][rows], tiles["country"][rows], ood="Spain")
    weight, bias = sn.repair(backbone(), task, "none").model.get_submodule("1").folded()  # type: ignore[operator]
    save_file(backbone().state_dict() | {"1.fc.weight": weight, "1.fc.bias": bias}, "germany.safetensors")
    Path("mine.py").write_text(MODEL, encoding="utf-8")
    return dict(zip(tiles["file"].str.rpartition("/")[2], tiles["label"], strict=True))


def printed(command: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        if main(shlex.split(command)[1:]):
            raise RuntimeError(f"{command} failed")
    return output.getvalue().replace(f"{Path.cwd()}/", "").strip()


def walk() -> tuple[dict[str, str], float]:
    """What each command prints, and the accuracy of the page's own Python on the tiles that got no label."""
    text, truth, outputs = PAGE.read_text(encoding="utf-8"), lay_out(), {}
    for command in re.findall(r"```sh\n(shiftnb \w+ tiles .*)", text.partition("## Your data")[0]):
        name = command.split()[1]
        outputs[name] = printed(command)
        if name == "detect":
            table = pd.read_csv("to_label.csv")
            table.assign(label=[truth[Path(path).name] for path in table["path"]]).to_csv("to_label.csv", index=False)
    Path("deployed.py").write_text(deployed_lines(), encoding="utf-8")
    with contextlib.redirect_stdout(io.StringIO()) as answers:
        runpy.run_path("deployed.py")
    said = dict(line.split() for line in answers.getvalue().splitlines())
    unseen = said.keys() - {Path(path).name for path in table["path"]}
    return outputs, sum(said[name] == truth[name] for name in unseen) / len(unseen)


def deployed_lines() -> str:
    """The page's program that needs only onnxruntime and Pillow."""
    (lines,) = re.findall(r"```python\n(import json\n.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    return str(lines)


if __name__ == "__main__":
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        parts, accuracy = walk()
        with browsers.tab() as (page, _):
            page.set_viewport_size({"width": 720, "height": 400})
            page.goto(Path("audit/report.html").absolute().as_uri())
            page.screenshot(path=pages.ROOT / "docs/report.png")
    for name, output in parts.items():
        if name != "audit":
            pages.fill(name, f"```text\n{output}\n```", PAGE)
    pages.fill("deployed", f"On the Spanish tiles that got no label, this program is right on {accuracy:.1%}.", PAGE)
