"""Features and audits from folders of JPEG files: the time beside the model's own, and the memory."""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image

import shiftnb as sn
from benchmarks.timing import Finding, python, seconds
from shiftnb.metrics.features import encode_task

RESNET = "timm/resnet18.a1_in1k"


def _read_all(model: torch.nn.Module, task: sn.Task) -> None:
    features = encode_task(model, task)
    for name in ("id_train", "id_test", "ood_train", "ood_test"):
        features.rows(name)


@contextmanager
def jpegs(count: int, size: tuple[int, int]) -> Iterator[Path]:
    """A folder of this many files, in two domains and five classes. They are links to 500 smooth, grainy pictures."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name, f"domain {i % 2}", f"class {i % 5}", f"{i}.jpg") for i in range(count)]
        for i, path in enumerate(paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            if i >= 500:
                os.link(paths[i % 500], path)
                continue
            smooth = Image.fromarray(rng.integers(230, size=(12, 12, 3), dtype=np.uint8)).resize(size)
            Image.fromarray(np.asarray(smooth) + rng.integers(16, size=(*size[::-1], 1), dtype=np.uint8)).save(
                path, quality=90
            )
        yield Path(name)


def bare_pass(count: int) -> float:
    """Seconds for a plain ResNet-18 to read this many images that are in memory, from a timing of a tenth of them."""
    network, batch = timm.create_model("resnet18").eval(), torch.randn(16, 3, 224, 224)
    with torch.no_grad():
        network(batch)
        rounds = count // 10 // len(batch)
        return seconds(lambda: [network(batch) for _ in range(rounds)]) * count / (rounds * len(batch))


def file_time(count: int = 10_000) -> Iterator[Finding]:
    """The bare network is timed before, and again after."""
    model, before = sn.load_model(RESNET, device="cpu"), bare_pass(count)
    with jpegs(count, (256, 256)) as folder, warnings.catch_warnings(action="ignore"):  # that the pictures repeat
        ours = seconds(lambda: _read_all(model, sn.from_folder(folder, ood="domain 1", progress=False)))
    what = (
        f"Checking {count:,} JPEG files of 256×256 and reading their ResNet-18 features, against its bare forward pass"
    )
    yield Finding(what, ours / np.array([before, bare_pass(count)]), "×")


def _write_patterns(folder: Path, count: int) -> None:
    """All differ, and a class is a size of grain. ResNet-18 beats its controls on these, as it does on photographs."""
    rng = np.random.default_rng(0)
    for i in range(count):
        (path := folder / f"domain {i % 2}" / f"class {i % 5}" / f"{i}.jpg").parent.mkdir(parents=True, exist_ok=True)
        cells = round(6 * 1.3 ** (i % 5 + rng.random()))
        pixels = rng.integers(rng.integers(60, 256), size=(cells, cells, 3), dtype=np.uint8)
        Image.fromarray(pixels).resize((224, 224)).save(path)


def whole_audit(count: int = 5000) -> Iterator[Finding]:
    """Each command is a new process, and they share only the cache."""
    with tempfile.TemporaryDirectory() as folder:
        _write_patterns(Path(folder, "images"), count)
        command = [sys.executable, "-c", "from shiftnb.cli import main; raise SystemExit(main())", "audit"]
        command += [f"{folder}/images", "--ood", "domain 1", "--model", RESNET, "--device", "cpu"]
        env = os.environ | {"SHIFTNB_HOME": folder, "SHIFTNB_CACHE_MB": "", "OMP_NUM_THREADS": "2"}
        run = partial(subprocess.run, command, env=env, capture_output=True, check=True)
        before, first, after, second = bare_pass(count), seconds(run), bare_pass(count), seconds(run)
    yield Finding(f"`shiftnb audit` of ResNet-18 on {count:,} JPEG files of 224×224", np.array([first]), " s")
    yield Finding("The same, against one bare pass of that network", first / np.array([before, after]), "×")
    yield Finding("The same command again, with the features in the cache", np.array([second]), " s")


def file_memory(count: int = 100_000) -> Iterator[Finding]:
    with jpegs(count, (128, 128)) as folder:
        footprint = json.loads(python("-m", "benchmarks.footprint", "folder", str(folder)))
    what = f"An audit of {count:,} JPEG files of 128×128, with its controls: peak memory beyond its 2,048 features each"
    yield Finding(what, np.array([footprint["megabytes"]]), " MB")
