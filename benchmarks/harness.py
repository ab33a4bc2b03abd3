"""Timing, and the data that the suites share."""

import subprocess
import time
import tracemalloc
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from commonspace.core.threads import one_thread
from commonspace.datasets.catalogue import load_dataset
from commonspace.experiments.config import composed, resolved

BENCHMARK_SETS = ("robot", "caltech7", "ionosphere", "handwritten", "spectf")


def _least(action: Callable, budget: float) -> float:
    """The least time of as many calls as fit in `budget` seconds, and at least one."""
    least, deadline = np.inf, time.perf_counter() + budget
    while least == np.inf or time.perf_counter() < deadline:
        start = time.perf_counter()
        action()
        least = min(least, time.perf_counter() - start)
    return least


def seconds(action: Callable, budget: float = 0.3) -> float:
    """The better time with all threads or with one, since idle thread pools can slow a peer."""
    if (least := _least(action, budget)) > 1:
        return least
    with one_thread():
        return min(least, _least(action, budget))


def command_seconds(command, folder, environment=None, budget: float = 3.0) -> float:
    def call():
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)

    return _least(call, budget)


def peak_megabytes(action: Callable) -> int:
    tracemalloc.start()
    try:
        action()
        return round(tracemalloc.get_traced_memory()[1] / 1e6)
    finally:
        tracemalloc.stop()


def duration(value: float) -> str:
    unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{value * scale:.{0 if value * scale >= 100 else 1}f} {unit}"


def speed_up(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.{0 if theirs > 10 * ours else 1 if theirs > ours else 2}f}x"


def versus(case: str, ours: float, peer: str, theirs: float) -> dict:
    """One row of a comparison."""
    times = {"ours": duration(ours), "against": peer, "theirs": duration(theirs)}
    return {"case": case, **times, "speed-up": speed_up(ours, theirs)}


def config(*overrides: str) -> dict:
    return resolved(composed(overrides))


@cache
def dataset(name: str):
    return load_dataset(config(f"dataset={name}")["dataset"], Path("data"))


def generated(rows: int, columns: int, seed: int = 0) -> np.ndarray:
    """Noisy mixtures of five skewed factors."""
    rng = np.random.default_rng(seed)
    X = rng.gamma(4.0, size=(rows, 5)) @ np.random.default_rng(0).normal(size=(5, columns))
    X += rng.normal(size=X.shape)
    return X


def series(rows: int, columns: int, seed: int = 0) -> np.ndarray:
    """`generated` rows that each resemble the one before."""
    return lfilter([0.3], [1, -0.7], generated(rows + 100, columns, seed), axis=0)[100:]
