"""Timing by turns, so that a machine's slow moments fall on every contender alike."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]


def seconds(work: Callable[[], object]) -> float:
    """How long one call takes."""
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def by_turns(contenders: Mapping[str, Callable[[], float]], rounds: int, warm_up: bool = True) -> dict[str, Samples]:
    """Each contender's measurement in each round, after a round that is thrown away."""
    times = np.array([[measure() for measure in contenders.values()] for _ in range(rounds + warm_up)])
    return dict(zip(contenders, times[int(warm_up) :].T, strict=True))


def python(*arguments: str) -> str:
    """The output of a new Python process on two threads, with no GPU and nothing in shiftnb's cache."""
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"SHIFTNB_HOME": home, "OMP_NUM_THREADS": "2", "CUDA_VISIBLE_DEVICES": ""}
        return subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True, check=True).stdout


@dataclass(frozen=True)
class Finding:
    """A row of the benchmark."""

    what: str
    samples: Samples
    unit: str

    def cells(self) -> list[str]:
        """What was measured, and the median with its range."""
        low, median, high = np.percentile(self.samples, [0, 50, 100])
        digits = 0 if median >= 100 else 1 if median >= 10 else 2
        measured = f"{median:,.{digits}f}{self.unit}"
        if len(self.samples) > 1:
            measured += f" ({low:,.{digits}f} to {high:,.{digits}f})"
        return [self.what, measured]
