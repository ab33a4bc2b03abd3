"""SVDD, MS-SVDD and their search."""

import os
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.svm import OneClassSVM

from benchmarks.harness import (
    BENCHMARK_SETS,
    command_seconds,
    config,
    dataset,
    duration,
    generated,
    seconds,
    versus,
)
from commonspace import MSSVDD, SVDD
from commonspace.core.threads import one_thread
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


def boundaries():
    """Linear `MSSVDD.fit` with the ellipsoid against the sphere, on two views of ten columns."""
    for rows in 300, 3000, 30_000, 300_000:
        X = generated(rows, 20)
        models = (MSSVDD([10, 10], boundary=name) for name in ("ellipsoid", "sphere"))
        ellipsoid, sphere = (seconds(partial(model.fit, X)) for model in models)
        yield versus(f"{rows:,} rows", ellipsoid, "sphere", sphere)


def rbf_svdd():
    """RBF `SVDD` against `OneClassSVM` at its default tolerance: 20 columns, `nu=0.1`."""
    for rows in 300, 3000, 30_000:
        X, new = generated(rows, 20), generated(rows, 20, seed=1)
        ours = SVDD(kernel="rbf", standardize=False)
        theirs = OneClassSVM(nu=0.1, gamma=ours.fit(X).kernel_.gamma)
        for method, data in ("fit", X), ("predict", new):
            a, b = (seconds(partial(getattr(model, method), data)) for model in (ours, theirs))
            yield versus(f"{method}, {rows:,} rows", a, "OneClassSVM", b)


def search():
    """The search on one core: the time for each fit that it computes, with its scoring.

    Each figure is over 60 settings of the published grid for every regularizer, under all four
    decision rules, on one fold.
    """
    for name in BENCHMARK_SETS:
        row = {"data set": name}
        for variant in VARIANTS:
            overrides = "regularizer=all", "decision=all", "grid.sample=60"
            study = Study.of(config(*overrides, f"method.variant={variant}"), dataset(name))
            settings = [candidate.parameters for candidate in study.candidates]
            validate = partial(study.task.validate, study.estimator, settings, *_fold(study))
            with one_thread():
                row[variant] = duration(seconds(validate) / validate()[1])
        yield row


def run_command():
    """`python -m run` on breast cancer, against the same search by `GridSearchCV` on all cores.

    That script uses our estimators, and neither records nor writes anything. `method=mssvdd`
    covers 9,000 settings and folds. The first run ever also compiles, as the last row does.
    """
    program, script = [sys.executable, "-m", "run"], Path(__file__).with_name("grid_search.py")
    with tempfile.TemporaryDirectory() as folder:
        for methods in "mssvdd", "svdd,ssvdd,mssvdd":
            arguments = ["-m"] * ("," in methods) + [f"method={methods}"]
            ours = command_seconds(program + arguments, folder)
            theirs = command_seconds([sys.executable, script, *methods.split(",")], folder)
            yield versus(f"`{' '.join(arguments)}`", ours, "GridSearchCV", theirs)
        ours, theirs = (
            command_seconds(command, folder, os.environ | {"NUMBA_CACHE_DIR": f"{folder}/{cache}"})
            for cache, command in enumerate([program, [sys.executable, script, "mssvdd"]])
        )
        yield versus("`method=mssvdd`, compiling", ours, "GridSearchCV", theirs)


TABLES = [mssvdd_fit, boundaries, rbf_svdd, search, run_command]
