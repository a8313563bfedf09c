"""The computed parts of docs/claims.md: each claim's verdict, and the ablations."""

import math
from typing import Any

import pandas as pd

import shiftnb as sn
from benchmarks import ablations, pages
from shiftnb.paper.claims import judge
from shiftnb.sweeps.results import at, of_target, select
from shiftnb.training.building import BUILT_IN

PAGE = pages.ROOT / "docs/claims.md"
SYNTHETIC = ("cdsprites", "mnist_cifar")


def extreme(results: pd.DataFrame, dataset: str) -> Any:
    """The target's rows at r_id = 1 and r_ood = 0, by objective."""
    return at(of_target(select(results, dataset)), 1).groupby("objective")


def _test(claim: Any) -> list[str]:
    bound = f"{claim.low:g} to {claim.high:g}"
    if claim.high == math.inf:
        bound = f"≥ {claim.low:g}"
    elif claim.low == -math.inf:
        bound = f"≤ {claim.high:g}"
    return [f"{claim.quantity}: {bound}", "plot" if pd.isna(claim.paper) else f"{claim.paper:z.1f}"]


def _verdict(claim: Any) -> str:
    if claim.verdict == "not run":
        return "not run"
    verdict = "holds" if claim.verdict == "holds" else "**fails**"
    passes = {claim.low <= each <= claim.high for each in (claim.ours_low, claim.ours_high)}
    return f"{verdict}{', though seeds differ' * (len(passes) > 1)}: {claim.ours:z.1f}"


def _claim_row(claim: Any, classroom: Any) -> list[str]:
    return [f"{claim.says} (§{claim.section})", *_test(claim), _verdict(claim), _verdict(classroom)]


def _shift(claim: Any) -> str:
    return "Natural" if pd.isna(claim.r_id) else f"r_id = {claim.r_id:g}"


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
    }
    for name in SYNTHETIC:
        both = (each[each["dataset"] == name].itertuples() for each in (claims, classroom))
        parts[name] = pages.table([*header, "Desktop", "Classroom"], map(_claim_row, *both))
    stand_in = judge(sn.atlas().query("dataset == 'eurosat'").assign(dataset="fmow")).query("dataset == 'fmow'")
    lines = ([_shift(each), *_claim_row(each, each)[:-1]] for each in stand_in.itertuples())
    return parts | {"eurosat": pages.table(["Shift", *header[:2], "The paper's, on FMoW", "On EuroSAT"], lines)}


def ablation_table(name: str, rows: pd.DataFrame) -> str:
    """A line for each change to one objective's run."""
    scores = ("not run" if pd.isna(each) else f"{100 * each:.1f}" for each in rows["acc_ood"])
    lines = map(list, zip(rows["cause"], rows["change"], scores, strict=True))
    return pages.table(["Suspect", "Change", BUILT_IN[name].title], lines)


def parts() -> dict[str, str]:
    """By the name of their marker."""
    groups = ablations.measured().groupby("objective")
    return claim_tables() | {f"ablations_{name}": ablation_table(str(name), rows) for name, rows in groups}
