"""Write the docs' computed tables and their pictures, from the atlas and the files in results/."""

import tempfile
from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

import shiftnb as sn
from benchmarks import (
    browsers,
    causes,
    crop,
    desktop,
    heads,
    new_domain,
    pacs,
    pages,
    paper_scale,
    repairs,
    replication,
    verdicts,
)
from benchmarks.replication import extreme
from shiftnb.paper.tables import mean_and_spread
from shiftnb.repairing.methods import METHODS
from shiftnb.training.building import BUILT_IN, objective_title
from shiftnb.views.atlas_view import eurosat_report, plot_tiles
from shiftnb.views.diagrams.tutorials import experiment
from shiftnb.views.style import CLASS_COLORS, Picture, chart, draw_level

DOCS = pages.ROOT / "docs"
HEADLINE = ["supervised", "simclr", "vae", "untrained"]


def accuracy_table(dataset: str) -> str:
    """`acc_ood` for each objective, at each scale and with each head."""
    at_paper_scale = pd.read_csv(paper_scale.FILE).query("seed < 2")  # the third seed has only its control
    tables = {
        "Classroom": sn.atlas(),
        "Desktop": sn.atlas(scale="desktop"),
        "Desktop, SGD head": sn.atlas(scale="desktop", head="sgd"),
        "Paper scale": at_paper_scale.query("head == 'default'"),
        "Paper scale, its head": at_paper_scale.query("head == 'paper'"),
        "Published": sn.published(),
    }
    columns = {title: dict(extreme(each, dataset)["acc_ood"].apply(mean_and_spread)) for title, each in tables.items()}
    unwhitened = pd.read_csv(causes.FILE).query("experiment == 'whitening' and column == 'As published'")
    for name, runs in unwhitened.groupby("row"):
        columns["Classroom"][f"{name}_whitened"] = columns["Classroom"][name]
        columns["Classroom"][name] = mean_and_spread(runs["acc_ood"]) if dataset == "cdsprites" else ""
    names = sorted(desktop.WITH_WHITENING, key=lambda name: BUILT_IN[name].is_control)
    rows = ([BUILT_IN[name].title, *(each.get(name, "") for each in columns.values())] for name in names)
    return pages.table(["Objective", *columns], rows)


def natural() -> Any:
    """EuroSAT's rows under its natural shift, by objective."""
    return sn.atlas().query("dataset == 'eurosat' and r_id.isna()").groupby("objective", sort=False)


def eurosat_table() -> str:
    figures, planted = ["acc_id", "acc_ood_id_head", "acc_ood", "b", "s"], sn.atlas().query("dataset == 'eurosat'")
    rows = []
    for name, runs in natural():
        at_ends = (planted[(planted.objective == name) & (planted.r_id == r)].acc_ood for r in (0, 1))
        title = BUILT_IN.get(f"{name}_whitened", BUILT_IN[name]).title
        rows.append([title, *map(mean_and_spread, [*(runs[each] for each in figures), *at_ends])])
    header = ["`acc_id`", "`acc_ood_id_head`", "`acc_ood`", "b", "s", "`acc_ood`, r_id = 0", "`acc_ood`, r_id = 1"]
    return pages.table(["Objective", *header], rows)


def headline_rows() -> str:
    """The rows of the README's table."""
    names, rows = {"cdsprites": "CdSprites (chance 33)", "mnist_cifar": "MNIST-CIFAR (chance 50)"}, []
    for dataset, name in names.items():
        for scale in ("classroom", "desktop"):
            means = extreme(sn.atlas(scale=scale), dataset)["acc_ood"].apply(mean_and_spread).str.partition(" ")[0]
            cells = " | ".join(means[HEADLINE])
            rows.append(f"| {name} | {scale} | {cells} |")
    means = natural()["acc_ood"].apply(mean_and_spread).str.partition(" ")[0][HEADLINE]
    return "\n".join([*rows, f"| EuroSAT, real tiles from Spain (chance 17) | classroom | {' | '.join(means)} |"])


def cause_table(experiment: str, first: str) -> str:
    runs = pd.read_csv(causes.FILE).query("experiment == @experiment")
    cells = runs.groupby(["row", "column"], sort=False)["acc_ood"].apply(mean_and_spread)
    columns = runs["column"].unique()
    return pages.table(
        [first, *columns], [[row, *(cells[row, each] for each in columns)] for row in runs["row"].unique()]
    )


def computed() -> dict[Path, dict[str, str]]:
    """Each page's computed parts, by the name of their marker."""
    experiments = {
        "movement": cause_table("movement", "Canvas, and movement"),
        "heads": cause_table("heads", "Encoder"),
        "curves": paper_scale.curve_table(),
    }
    return {
        pages.PAGE: {name: accuracy_table(name) for name in ("cdsprites", "mnist_cifar")}
        | {"eurosat": eurosat_table(), "flips": cause_table("flips", "Flipped"), "heads": heads.table()},
        replication.PAGE: replication.parts() | experiments,
        DOCS / "paper.md": {"crop": crop.table()},
        repairs.PAGE: repairs.tables(),
        pacs.PAGE: pacs.tables(),
        verdicts.PAGE: verdicts.tables(pd.read_csv(verdicts.FILE)) | new_domain.tables(),
    }


SLIDES = ("by_hand", "why_shortcuts_win", "reconstruction", "invariance", "repairs")


def cliff() -> Picture:
    """One panel of the trends, which a lecture hall can read."""
    rows = sn.atlas().query("dataset == 'cdsprites' and target == 'shape' and r_ood == 0")
    means = 100 * rows.pivot_table("acc_ood", "r_id", "objective")
    fig, ax = chart("What the features know about shape (mean of three seeds)", "r_id", "a new head's accuracy (%)")
    for name in ("supervised", "simclr", "untrained"):
        ax.plot(means[name], "o-", color=BUILT_IN[name].color, label=BUILT_IN[name].title)
    draw_level(ax, 100 / 3)
    ax.legend(frameon=False, loc="center left", bbox_to_anchor=(0, 0.3))
    return fig


def repair_ranking() -> Picture:
    """One bar for each repair, under the data that it needs."""
    means = 100 * repairs.main_rows().groupby(["needs", "repair"], sort=False)["ood_accuracy"].mean()
    fig, ax = chart("", "accuracy after the shift (%)", "")
    fig.set_size_inches(7.5, 3.9)
    for (needs, part), color in zip(means.groupby(level="needs", sort=False), cycle(CLASS_COLORS)):
        titles = [METHODS[name].title for _, name in part.index]
        ax.bar_label(ax.barh(titles, part, color=color, label=needs), fmt="%.0f", padding=3)
    ax.invert_yaxis()
    ax.set_xlim(0, 110)
    fig.legend(title="It needs", loc="outside right center", frameon=False)
    return fig


def draw_pictures() -> None:
    """The first seed's two waterfalls, the trends at both scales, the slides' pictures, and the explorer."""
    task, names = sn.cdsprites(), {"supervised": "Supervised", "simclr": "SimCLR, with no labels"}
    figure = sn.plot_reports({title: sn.evaluate(sn.atlas_run(name), task) for name, title in names.items()})
    figure.savefig(DOCS / "finding.png", dpi=130, metadata={"Software": None})
    sn.paper_figure(sn.atlas(), 3).savefig(DOCS / "trends.png", dpi=110, metadata={"Software": None})
    replicated = sn.paper_figure(sn.atlas(scale="desktop"), 4)
    replicated.savefig(DOCS / "desktop.png", dpi=100, metadata={"Software": None})
    (slides := DOCS / "slides").mkdir(exist_ok=True)
    pictures = {name: experiment(name) for name in SLIDES} | {"comparison": repair_ranking(), "cliff": cliff()}
    real = sn.plot_reports({objective_title(name): eurosat_report(name) for name in names})
    for name, picture in (pictures | {"sprites": sn.plot_task(task), "tiles": plot_tiles(), "spain": real}).items():
        picture.savefig(slides / f"{name}.png", dpi=110, metadata={"Software": None})
    with tempfile.TemporaryDirectory() as folder, browsers.tab() as (page, _):
        sn.explore().save(file := Path(folder, "page.html"))
        page.set_viewport_size({"width": 1024, "height": 900})
        page.goto(file.as_uri())
        top, last = page.locator("main").bounding_box(), page.locator(".sn-column").first.bounding_box()
        assert top and last
        top["height"] = last["y"] + last["height"] + 8 - top["y"]  # down to the waterfalls
        page.screenshot(path=DOCS / "explorer.png", clip=top, full_page=True)


def shrink_pictures() -> None:
    """To 256 colors, since the wheel carries them."""
    for path in DOCS.rglob("*.png"):
        Image.open(path).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def main() -> None:
    for page, parts in computed().items():
        for name, text in parts.items():
            pages.fill(name, text, page)
    draw_pictures()
    shrink_pictures()
    print("The README's table, in nbs/index.ipynb, should read:", headline_rows(), sep="\n")


if __name__ == "__main__":
    main()
