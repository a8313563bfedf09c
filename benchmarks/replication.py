"""The computed parts of docs/claims.md: the tables at desktop scale, each claim's verdict, and the ablations."""

import math
from typing import Any

import pandas as pd

import shiftnb as sn
from benchmarks import ablations, desktop, pages, search
from shiftnb.paper.claims import judge
from shiftnb.paper.tables import mean_and_spread
from shiftnb.sweeps.results import at, of_target, select
from shiftnb.training.building import BUILT_IN

PAGE = pages.ROOT / "docs/claims.md"
SYNTHETIC = ("cdsprites", "mnist_cifar")

_AE, _SL = (
    "[Position, layer or head](#autoencoders-on-cdsprites)",
    "[The head and the recipe](#supervised-learning-on-mnist-cifar)",
)
_SSL = "[BYOL and SimSiam](#self-supervised-learning-on-cdsprites)"
CAUSES = {
    ("cdsprites", "AE stays near 50%"): _AE,
    ("cdsprites", "SSL is on par with SL at r_id = 0.5"): _SSL,
    ("cdsprites", "SSL is almost perfect below r_id = 1"): _SSL,
    ("mnist_cifar", "SSL is far better than SL"): _SL,
    ("mnist_cifar", "AE is far better than SL"): _SL,
    ("mnist_cifar", "SL is by far the most sensitive to the shift"): _SL,
    ("mnist_cifar", "SL stays near chance"): _SL,
    ("mnist_cifar", "A new head wins back little for SL"): _SL,
}


def extreme(results: pd.DataFrame, dataset: str) -> Any:
    """The target's rows at r_id = 1 and r_ood = 0, by objective."""
    return at(of_target(select(results, dataset)), 1).groupby("objective")


def accuracy_table(dataset: str) -> str:
    converged, sgd = (extreme(sn.atlas(scale="desktop", head=head), dataset) for head in (None, "sgd"))
    paper = extreme(sn.published(), dataset)["acc_ood"].mean()
    trials = pd.read_csv(search.FILE).query("dataset == @dataset")["objective"].value_counts()
    rows = [
        [
            BUILT_IN[name].title,
            trials.get(name, ""),
            *(f"{100 * runs[each].mean():z.1f}" for each in ("acc_id", "b", "s")),
            f"**{mean_and_spread(runs['acc_ood'])}**",
            mean_and_spread(sgd.get_group(name)["acc_ood"]),
            f"{100 * paper[name]:.1f}" if name in paper else "",
        ]
        for name in sorted(desktop.WITH_WHITENING, key=lambda name: BUILT_IN[name].is_control)
        for runs in [converged.get_group(name)]
    ]
    return pages.table(["Objective", "Trials", "`acc_id`", "b", "s", "`acc_ood`", "With SGD head", "The paper's"], rows)


def _test(claim: Any) -> list[str]:
    bound = f"{claim.low:g} to {claim.high:g}"
    if claim.high == math.inf:
        bound = f"≥ {claim.low:g}"
    elif claim.low == -math.inf:
        bound = f"≤ {claim.high:g}"
    return [f"{claim.quantity}: {bound}", "Plotted only" if pd.isna(claim.paper) else f"{claim.paper:z.1f}"]


def _verdict(claim: Any) -> str:
    if claim.verdict == "not run":
        return "not run"
    verdict = "holds" if claim.verdict == "holds" else "**fails**"
    passes = {claim.low <= each <= claim.high for each in (claim.ours_low, claim.ours_high)}
    spread = f"{claim.ours_low:z.1f} to {claim.ours_high:z.1f}" if claim.seeds > 1 else "one seed"
    return f"{verdict}{', though seeds differ' * (len(passes) > 1)}: {claim.ours:z.1f} ({spread})"


def _claim_row(claim: Any, classroom: Any) -> list[str]:
    cause = "" if claim.verdict in ("holds", "not run") else CAUSES.get((claim.dataset, claim.says), "None known")
    return [f"{claim.says} (§{claim.section})", *_test(claim), _verdict(claim), cause, _verdict(classroom)]


def _wilds_row(claim: Any) -> list[str]:
    shift = "original" if pd.isna(claim.r_id) else f"r_id = {claim.r_id:g}"
    return [f"{claim.says} ({claim.dataset}, {shift}; §{claim.section})", *_test(claim)]


def _count(claims: pd.DataFrame) -> str:
    verdicts = claims["verdict"][claims["dataset"].isin(SYNTHETIC)]
    hold, left = ((verdicts == each).sum() for each in ("holds", "not run"))
    return f"{hold} hold and {len(verdicts) - hold - left} fail" + f", and {left} have not been run" * bool(left)


def claim_tables() -> dict[str, str]:
    claims, classroom = judge(sn.atlas(scale="desktop")), judge(sn.atlas())
    header, is_run = ["Claim", "Our test of it", "The paper's"], claims["dataset"].isin(SYNTHETIC)
    parts = {
        "count": f"Of the paper's {is_run.sum()} claims about these two datasets, {_count(claims)} at desktop scale. "
        f"At classroom scale, {_count(classroom)}.",
        "wilds": pages.table(header, map(_wilds_row, claims[~is_run].itertuples())),
    }
    for name in SYNTHETIC:
        both = (each[each["dataset"] == name].itertuples() for each in (claims, classroom))
        parts[name] = pages.table([*header, "Desktop", "Cause", "Classroom"], map(_claim_row, *both))
    return parts


def ablation_table(rows: pd.DataFrame) -> str:
    """A line for each change, and a column for each objective."""
    names = list(rows["objective"].unique())
    cells = rows.set_index(["cause", "change", "objective"])["acc_ood"]
    lines = [
        [*change, *("not run" if pd.isna(x := cells[*change, name]) else f"{100 * x:.1f}" for name in names)]
        for change in rows[["cause", "change"]].drop_duplicates().itertuples(index=False)
    ]
    return pages.table(["Suspect", "Change", *(BUILT_IN[name].title for name in names)], lines)


def parts() -> dict[str, str]:
    """By the name of their marker."""
    tables = {f"{name}_table": accuracy_table(name) for name in SYNTHETIC}
    groups = ablations.measured().groupby(["dataset", "r_id"])
    return tables | claim_tables() | {f"ablations_{key[0]}_{key[1]:g}": ablation_table(rows) for key, rows in groups}
