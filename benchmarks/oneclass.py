"""SVDD and MS-SVDD."""

import subprocess
import sys
import timeit
import warnings
from functools import partial

import numpy as np
from sklearn.svm import OneClassSVM

from benchmarks.harness import (
    BENCHMARK_SETS,
    config,
    dataset,
    duration,
    generated,
    peak_megabytes,
    seconds,
    versus,
)
from commonspace import MSSVDD, SVDD
from commonspace.experiments.study import Study
from tests import literal_mssvdd

VARIANTS = ("linear", "kernel", "npt")


def _fold(study):
    return [study.data.rows(rows) for rows in study.splits[0].folds[0]]


def mssvdd_fit():
    """A 100-iteration `MSSVDD.fit` on one training fold of each benchmark set, in the mean.

    The setting is `omega2` with `n_components=3`, `C=0.1` and `beta=0.1`. The peer is the same
    algorithm on NumPy and cvxpy, at Clarabel's default tolerance.
    """
    for variant in VARIANTS:
        ours, theirs = [], []
        for name in BENCHMARK_SETS:
            train, _ = _fold(Study.of(config("grid=tiny"), dataset(name)))
            train = train.rows(train.is_target)
            setting = {"C": 0.1, "regularizer": "omega2", "beta": 0.1, "variant": variant}
            model = MSSVDD(list(train.views.values()), 3, boundary="sphere", **setting)
            ours.append(seconds(partial(model.fit, train.X)))
            views = [train.view(view) for view in train.views]
            slow = partial(literal_mssvdd.view_scores, views, views, d=3, max_iter=100, **setting)
            with warnings.catch_warnings(action="ignore"):
                theirs.append(seconds(partial(slow, polish=False)))
        yield versus(variant, np.mean(ours), "cvxpy", np.mean(theirs))


def _heavy_tailed(rows):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(5, 27))
    return rng.standard_t(3, (rows, 5)) @ mixing + 0.3 * rng.standard_t(3, (rows, 27))


def growth():
    """Linear `MSSVDD.fit` with three components, on three views of nine heavy-tailed columns.

    The defaults settle. With `omega0` the projections keep moving, so every step visits every row.
    """
    for name, setting, sizes in (
        ("defaults", {}, (20_000, 200_000, 2_000_000)),
        ("`omega0`", {"regularizer": "omega0"}, (20_000, 200_000)),
    ):
        previous = None
        for rows in sizes:
            X = _heavy_tailed(rows)
            taken = seconds(fit := partial(MSSVDD([9] * 3, 3, **setting).fit, X), budget=1.5)
            row = {"setting": name, "rows": f"{rows:,}", "time": duration(taken)}
            row["times the last"] = f"{taken / previous:.1f}" if previous else ""
            yield row | {"peak memory / input": f"{peak_megabytes(fit) / (X.nbytes / 1e6):.1f}"}
            previous = taken


def beside_a_busy_core():
    """A small `MSSVDD.fit` while another process keeps a core busy: medians, taken in turns."""
    for variant in "linear", "npt":
        fit = partial(MSSVDD([10, 10], variant=variant).fit, generated(300, 20))
        idle, busy = [], []
        for _ in range(5):
            idle += timeit.repeat(fit, number=1, repeat=20)
            with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
                busy += timeit.repeat(fit, number=1, repeat=20)
                other.kill()
        row = {"variant": variant, "idle": duration(np.median(idle))}
        yield row | {"busy / idle": f"{np.median(busy) / np.median(idle):.2f}"}


def rbf_svdd():
    """RBF `SVDD.fit` against `OneClassSVM`, with 17 columns and `nu=0.1`.

    Binary rows put thousands of points on the sphere.
    """
    cases = {f"{rows:,} rows": generated(rows, 17) for rows in (2000, 20_000)}
    cases["20,000 binary rows"] = np.random.default_rng(0).integers(2, size=(20_000, 17)) * 1.0
    for case, X in cases.items():
        model = SVDD(kernel="rbf", standardize=False)
        ours = seconds(partial(model.fit, X))
        theirs = seconds(partial(OneClassSVM(nu=0.1, gamma=model.kernel_.gamma).fit, X))
        yield versus(case, ours, "OneClassSVM", theirs)


TABLES = [mssvdd_fit, growth, beside_a_busy_core, rbf_svdd]
