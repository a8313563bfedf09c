"""For the kernels that build the site: a description of each figure, and a picture of each position of its sliders."""

import base64
import math
from io import BytesIO
from itertools import product
from typing import Any

import numpy as np
import torch
from matplotlib import pyplot
from matplotlib.figure import Figure

from shiftnb.views.sliders import Sliders

POSITIONS = "application/x-shiftnb-positions+json"
MOST_POSITIONS = 100  # of one figure. Controls that would make more stay as they are.


def description(fig: Figure) -> str:
    """A figure's titles and the names of its axes or, for a diagram, its words."""
    words = [part.get_suptitle() for part in (fig, *fig.subfigs)]
    for ax in fig.axes:
        axes = f"{ax.get_ylabel()} against {ax.get_xlabel()}" if ax.get_xlabel() and ax.get_ylabel() else ""
        words += [ax.get_title() or ax.get_title("left"), axes]
    if not any(words):
        words = [text.get_text() for ax in fig.axes for text in ax.texts]
    phrases = dict.fromkeys(" ".join(each.replace("$", "").split()) for each in words if each)
    return "; ".join(phrases)[:400] or "A figure"


def stops(control: Any) -> list[Any]:
    """The values that a control can take."""
    if hasattr(control, "options"):
        return list(control.options)
    values: list[float] = np.arange(control.min, control.max + control.step / 2, control.step).round(6).tolist()
    return values


def picture(fig: Figure) -> dict[str, str]:
    fig.savefig(file := BytesIO(), format="webp", dpi=130, facecolor="white", pil_kwargs={"quality": 90, "method": 2})
    pyplot.close(fig)
    return {"webp": base64.b64encode(file.getvalue()).decode(), "alt": description(fig)}


def positions(view: Sliders) -> dict[str, Any]:
    """The controls, and a picture for each combination of their values, with the last control moving fastest."""
    values = {name: [control.value] for name, control in view.controls.items()}
    for name in sorted(values, key=lambda name: view.controls[name].description != "r_id"):
        if len(stops(view.controls[name])) * math.prod(map(len, values.values())) <= MOST_POSITIONS:
            values[name] = stops(view.controls[name])
    with torch.random.fork_rng():  # so that the cells below go on as they would have
        pictures = [picture(view.draw(**dict(zip(values, each, strict=True)))) for each in product(*values.values())]
    controls = [
        {
            "name": control.description,
            "is_menu": isinstance(control.value, str),
            "labels": [each if isinstance(each, str) else f"{each:g}" for each in values[name]],
            "index": values[name].index(control.value),
        }
        for name, control in view.controls.items()
    ]
    return {"controls": controls, "pictures": pictures, "width": int(view.image.width)}


def start(shell: Any) -> None:
    """Have IPython show figures and sliders so."""
    Figure.__repr__ = description  # type: ignore[method-assign, assignment]
    formatter = shell.display_formatter
    formatter.active_types = [*formatter.active_types, POSITIONS]
    formatter.mimebundle_formatter.for_type(Sliders, lambda view: {POSITIONS: positions(view)})
