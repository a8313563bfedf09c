"""shiftnb's speed on two cores, beside its peers. Each part rewrites its rows in results/speed.json as it ends."""

import argparse
import json
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from distributed import Client
from torch import nn

import shiftnb as sn
from benchmarks import files, front_page, grading, interaction, pages, peers
from benchmarks.timing import Finding, by_turns, python, seconds
from shiftnb.metrics.features import encode_task
from shiftnb.objectives.augmentation import FULL
from shiftnb.repairing.methods import METHODS
from shiftnb.repairs.registry import ROBUST_OBJECTIVES
from shiftnb.training.loop import Stepper, batches


def per_step(start: Callable[[int], Iterator[Any]], steps: int = 24, skip: int = 6) -> float:
    """Seconds a step, in the middle of a run: after the start-up, and while a loader is still loading ahead."""
    run = start(skip + steps + skip)

    def take(count: int) -> None:
        list(islice(run, count))
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()

    take(skip)
    taken = seconds(partial(take, steps))
    list(run)
    return taken / steps


def simclr_steps(device: str = "cpu", scale: str = "classroom") -> tuple[sn.Task, sn.Run, dict[str, Any]]:
    """shiftnb's steps with the full augmentation, and the same network's with nothing around them."""
    task, where = sn.mnist_cifar(scale=scale), torch.device(device)
    run = sn.train(task, "simclr", steps=0, device=where)
    recipe = replace(run.recipe, augmentation=replace(FULL, panels=2))

    def ours(steps: int) -> Iterator[Any]:
        stepper = Stepper(deepcopy(run.objective).train(), replace(recipe, steps=steps), 0, where)
        for step, batch in enumerate(batches(task, run.objective, stepper.recipe, 0, 0, where)):
            yield stepper(batch, step)

    def bare(steps: int) -> Iterator[Any]:
        stepper = Stepper(model := deepcopy(run.objective).train(), recipe, 0, where)
        network = nn.Sequential(model.encoder, model.get_submodule("projector"))
        views = torch.rand(2 * recipe.batch_size, *model.image_shape, device=where)
        views = views.contiguous(memory_format=torch.channels_last)
        for _ in range(steps):
            stepper.optimizer.zero_grad()
            with torch.autocast(where.type, stepper.half, enabled=stepper.half is not None):
                output = network(views)
            output.square().mean().backward()
            yield stepper.optimizer.step()

    return task, run, {"ours": ours, "bare": bare}


def usual_steps(task: sn.Task, run: sn.Run, workers: int, steps: int) -> Iterator[Any]:
    network = nn.Sequential(run.encoder, run.objective.get_submodule("projector")).train()
    return peers.usual_simclr(network, task.id_train.images[:], run.recipe.batch_size, workers, steps)


def training() -> Iterator[Finding]:
    task, run, contenders = simclr_steps()

    def usual(workers: int, threads: int) -> float:
        torch.set_num_threads(threads)
        taken = per_step(partial(usual_steps, task, run, workers))
        torch.set_num_threads(2)
        return taken

    with warnings.catch_warnings(action="ignore"):  # that three workers are many for two cores
        best = min([(0, 2), (1, 1), (2, 1), (3, 1)], key=lambda setting: usual(*setting))
        times = by_turns(
            {n: partial(per_step, each) for n, each in contenders.items()} | {"usual": lambda: usual(*best)}, 7
        )
    yield Finding(
        "SimCLR on MNIST-CIFAR with the full augmentation, views a second",
        2 * run.recipe.batch_size / times["ours"],
        "",
    )
    against = f"lightly, torchvision and a DataLoader at its best (workers {best[0]}, threads {best[1]})"
    yield Finding(f"The same, against {against}", times["usual"] / times["ours"], "×")
    yield Finding("The same, as a share of the bare network's rate", 100 * times["bare"] / times["ours"], "%")


def augmentation() -> Iterator[Finding]:
    images = sn.mnist_cifar().id_train.images[:640][:, :, 32:].contiguous()
    parts, one, batched = images.split(128), peers.torchvision_augmentation(), peers.kornia_augmentation()
    work = {
        "ours": lambda: [FULL(part) for part in parts],
        "torchvision, image by image": lambda: [torch.stack([one(image) for image in part]) for part in parts],
        "kornia": lambda: [batched(part) for part in parts],
    }
    times = by_turns({name: partial(seconds, each) for name, each in work.items()}, 7)
    yield Finding("The full augmentation, 32×32 images a second", len(images) / times["ours"], "")
    for name in ("torchvision, image by image", "kornia"):
        yield Finding(f"The same, against {name}", times[name] / times["ours"], "×")


def start_up() -> Iterator[Finding]:
    times = by_turns(
        {name: partial(seconds, partial(python, "-c", f"import {name}")) for name in ("shiftnb", "torch")}, 3
    )
    yield Finding("`import shiftnb`, beyond `import torch`", times["shiftnb"] - times["torch"], " s")
    demo = partial(python, "-c", "from shiftnb.cli import main; raise SystemExit(main(['demo', '--device', 'cpu']))")
    yield Finding(
        "`shiftnb demo`, from a new process and an empty store",
        np.array([seconds(demo) for _ in range(3)]),
        " s",
    )


def accuracy() -> Iterator[Finding]:
    tasks = [sn.mnist_cifar(seed=seed) for seed in range(3)]
    runs = (sn.train(task, "simclr", seed=task.seed, device="cpu", cache=False, progress=False) for task in tasks)
    mean = np.mean([100 * sn.evaluate(run, task).acc_ood for run, task in zip(runs, tasks, strict=True)], keepdims=True)
    yield Finding("Classroom SimCLR on MNIST-CIFAR, `acc_ood`, mean of three seeds", mean, "%")


def in_new_process(*arguments: str) -> dict[str, float]:
    footprint: dict[str, float] = json.loads(python("-m", "benchmarks.footprint", *arguments))
    return footprint


def scaling() -> Iterator[Finding]:
    rounds = [[in_new_process("size", str(times)) for times in (1, 10)] for _ in range(2)]
    for key, what in (("seconds", "time"), ("megabytes", "peak memory")):
        ratios = np.array([large[key] / usual[key] for usual, large in rounds])
        yield Finding(f"Building and evaluating a task of ten times the size: {what}", ratios, "×")


def default_runs() -> Iterator[Finding]:
    """The costliest objective of each family."""
    for dataset in ("cdsprites", "mnist_cifar"):
        runs = {name: in_new_process("run", dataset, name) for name in ("byol", "iwae")}
        for name, footprint in runs.items():
            yield Finding(f"A default run of {name} on {dataset}", np.array([footprint["seconds"]]), " s")
        peak = max(footprint["megabytes"] for footprint in runs.values())
        yield Finding("The most memory that one of these takes, beyond torch", np.array([peak]), " MB")


def desktop_memory() -> Iterator[Finding]:
    """SimCLR has the largest batch, and the pixels have the most features."""
    for name in ("simclr", "pixels"):
        peak = np.array([in_new_process("desktop", name)["megabytes"]])
        what = f"Training and evaluating {name} on desktop CdSprites: peak memory, with torch's"
        yield Finding(what, peak, " MB")


def repairs(*names: str) -> Iterator[Finding]:
    """With their searches, on a supervised run. A new head is timed once the features are read."""
    task = sn.cdsprites(0.95)
    model = encode_task(sn.train(task, "supervised", device="cpu", progress=False), task)
    model.rows("id_train"), model.rows("ood_train")
    for name in names:
        with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, SHIFTNB_HOME=home):  # no stored run
            taken = seconds(partial(METHODS[name].fit, model, 0, None))
        yield Finding(f"The repair {name}, on cdsprites", np.array([taken]), " s")


def new_heads() -> Iterator[Finding]:
    return repairs("ood_head", "dfr", "pooled_head")


def retraining() -> Iterator[Finding]:
    return repairs("lp_ft", *ROBUST_OBJECTIVES)


def many_classes(rows: int = 20_000, width: int = 512) -> Iterator[Finding]:
    """Each image is a row of features, in a cloud about its class's center, so that no time goes into reading them."""

    def audit(n_classes: int) -> float:
        rng, labels, is_new = np.random.default_rng(0), np.arange(rows) % n_classes, np.arange(rows) >= rows // 2
        points = rng.normal(size=(n_classes, width))[labels] / 2 + rng.normal(size=(rows, width)) + is_new[:, None] / 4
        mixed = points @ (rng.normal(size=(width, width)) / np.arange(1, width + 1)[:, None] ** 0.25)  # correlated
        gray = (128 + 30 * mixed / mixed.std()).clip(0, 255).astype(np.uint8).reshape(rows, 1, 16, -1)
        task = sn.from_arrays(gray.repeat(3, axis=1), labels, is_new.astype(int), ood=1)
        first_channel = nn.Sequential(nn.ZeroPad3d((0, 0, 0, 0, 0, -2)), nn.Flatten())
        return seconds(lambda: sn.audit(first_channel, task, controls=False, device="cpu"))

    few, many = np.array([[audit(250)], [audit(1000)]])
    yield Finding(f"An audit of {rows:,} rows of {width} features in 1,000 classes, with no controls", many, " s")
    yield Finding("The same, against a quarter as many classes", many / few, "×")


def subset() -> Iterator[Finding]:
    rng = np.random.default_rng(0)
    domains, labels = np.divmod(rng.choice(5 * 62, size=500_000, p=rng.dirichlet(np.full(5 * 62, 0.7))), 62)
    names = np.array([f"name {i}" for i in range(62)])
    with warnings.catch_warnings(action="ignore"):  # that such uneven cells cannot reach this r
        times = [seconds(lambda: sn.controllable_subset(names[domains], names[labels], 0.5)) for _ in range(3)]
    yield Finding("`controllable_subset`: 500,000 rows, 62 labels, 5 domains", np.array(times), " s")


def cluster() -> Iterator[Finding]:
    def sweep(client: Client) -> float:
        grid: dict[str, Any] = {"r_id": [0.9, 1], "steps": 200, "cache": False, "device": "cpu", "progress": False}
        return seconds(lambda: sn.sweep(["cdsprites"], ["simclr", "simsiam"], executor=client, **grid))

    def start(workers: int) -> Client:
        client = Client(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        sn.sweep(["cdsprites"], ["simclr", "simsiam"], steps=1, executor=client, cache=False, progress=False)  # imports
        return client

    with start(1) as one, start(2) as two:
        times = by_turns({"one": partial(sweep, one), "two": partial(sweep, two)}, 2, warm_up=False)
    yield Finding("A sweep on two Dask workers, against one", times["one"] / times["two"], "×")


def cuda() -> Iterator[Finding]:
    workers = max(1, (os.cpu_count() or 1) - 1)
    for scale in ("classroom", "paper") if torch.cuda.is_available() else ():
        task, run, contenders = simclr_steps("cuda", scale)
        contenders["usual"] = partial(usual_steps, task, run, workers)
        # Long enough that the two batches which each worker loads ahead count for little.
        times = by_turns({name: partial(per_step, each, 90, 2 * workers) for name, each in contenders.items()}, 3)
        rate = 2 * run.recipe.batch_size / times["ours"]
        yield Finding(f"SimCLR on MNIST-CIFAR at {scale} scale, on CUDA, views a second", rate, "")
        against = f"lightly, torchvision and a DataLoader with {workers} workers"
        yield Finding(f"The same, against {against}", times["usual"] / times["ours"], "×")
        yield Finding("The same, as a share of the bare network's rate", 100 * times["bare"] / times["ours"], "%")


_HERE = (
    training,
    accuracy,
    augmentation,
    start_up,
    scaling,
    subset,
    cluster,
    default_runs,
    desktop_memory,
    new_heads,
    retraining,
    many_classes,
    cuda,
)
PARTS: dict[str, Callable[[], Iterator[Finding]]] = {part.__name__: part for part in _HERE} | {
    "atlas": interaction.atlas,
    "explorer": interaction.explorer,
    "front_page": front_page.front_page,
    "autograders": grading.autograders,
    "file_time": files.file_time,
    "whole_audit": files.whole_audit,
    "file_memory": files.file_memory,
}
SHOWN = ("training", "start_up", "default_runs", "new_heads", "whole_audit", "many_classes", "autograders")
FILE = pages.ROOT / "results/speed.json"


def table(parts: dict[str, Any]) -> str:
    """The measured rows, under the machine that measured them."""
    rows: dict[str, list[list[str]]] = {}
    for part in (parts[name] for name in SHOWN):
        rows.setdefault(part["machine"], []).extend(part["rows"])
    header = ["Work", "Median (range)"]
    return "\n\n".join(f"Measured on {machine}.\n\n{pages.table(header, each)}" for machine, each in rows.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, help="measure just these, and keep the other rows")
    parser.add_argument("--files", type=int, default=10_000, help="how many file_time reads (default: 10,000)")
    args = parser.parse_args()
    names, PARTS["file_time"] = args.only or PARTS, partial(files.file_time, args.files)
    torch.set_num_threads(2)
    os.environ["SHIFTNB_CACHE_MB"] = "0"  # or a repeat would not run the model
    print(pages.machine())
    for name in names:
        rows = [finding.cells() for finding in PARTS[name]()]
        print(*("{:<100} {:>28}".format(*row) for row in rows), sep="\n", flush=True)
        parts = json.loads(FILE.read_text(encoding="utf-8")) | {name: {"machine": pages.machine(), "rows": rows}}
        FILE.write_text(json.dumps(parts, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        pages.fill("speed", table(parts))


if __name__ == "__main__":
    main()
