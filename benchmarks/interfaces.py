"""Every estimator, on inputs of every shape."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from sklearn.cross_decomposition import PLSSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import IsolationForest

from benchmarks.harness import (
    command_seconds,
    duration,
    generated,
    peak_megabytes,
    seconds,
    versus,
)
from commonspace import CFA, MSSVDD, SVDD, Detector, MvDA, SupCFA, load, save
from commonspace.experiments.baselines import OCSVM
from commonspace.experiments.classifiers import Separate

SHAPES = {
    "small": lambda: (generated(200, 20), [10, 10]),
    "tall": lambda: (generated(20_000, 20), [10, 10]),
    "wide": lambda: (generated(200, 4000), [2000, 2000]),
    "12 views": lambda: (generated(2000, 96), [8] * 12),
    "equal rows": lambda: (np.tile(generated(100, 20), (100, 1)), [10, 10]),
    "float32": lambda: (generated(5000, 40).astype(np.float32), [20, 20]),
}


class _PairedSVD(PLSSVD):
    def fit(self, X, y):
        return super().fit(*np.hsplit(X, 2))

    def transform(self, X):
        return super().transform(*np.hsplit(X, 2))


def _pairs(views):
    """Each estimator's name, itself, its peer's name and its peer."""
    yield "SVDD", SVDD(), "linear OneClassSVM", OCSVM(kernel="linear")
    yield "RBF SVDD", SVDD(kernel="rbf"), "OneClassSVM", OCSVM()
    yield "MSSVDD", MSSVDD(views), "OneClassSVM", OCSVM()
    yield "Detector", Detector(views), "IsolationForest", IsolationForest(random_state=0)
    yield "CFA", CFA(views, 5), "PLSSVD", _PairedSVD(5)
    yield "SupCFA", SupCFA(views, 5), "LogisticRegression", Separate(views)
    yield "MvDA", MvDA(views), "LDA", LinearDiscriminantAnalysis()


def estimators():
    """The speed-up over a peer for `fit` / `predict` (or `transform`) / the same on one row.

    The inputs are 200 x 20, 20,000 x 20, 200 x 4,000, 2,000 x 96, 100 rows of 20 columns a hundred
    times each, and 5,000 x 40. `MSSVDD` has no peer of its own, and solves 101 SVDD problems where
    OneClassSVM solves one. `Detector` fits 6 or 11 times, to calibrate. The logistic regression is
    one for each view, and predicts from one.
    """
    rows = {}
    for shape, make in SHAPES.items():
        X, views = make()
        y = np.digitize(X[:, 0] + X[:, -1], np.quantile(X[:, 0] + X[:, -1], [0.2, 0.4, 0.6, 0.8]))
        for name, ours, peer, theirs in _pairs(views):
            use, ratios = "transform" if name == "CFA" else "predict", []
            for method, arguments in ("fit", (X, y)), (use, (X,)), (use, (X[:1],)):
                a, b = (
                    seconds(partial(getattr(m, method), *arguments), 0.05) for m in (ours, theirs)
                )
                ratios.append(f"{b / a:.{0 if b > 10 * a else 1 if b > a else 2}f}")
            rows.setdefault(name, {"estimator": name, "peer": peer})[shape] = " / ".join(ratios)
    return rows.values()


def growth():
    """Linear `MSSVDD.fit` with its defaults, on two views of 20 columns."""
    previous = np.nan
    for rows in 10_000, 100_000, 1_000_000:
        X = generated(rows, 40)
        taken = seconds(partial((model := MSSVDD([20, 20])).fit, X))
        peak = peak_megabytes(partial(MSSVDD([20, 20], max_iter=3).fit, X)) / (X.nbytes / 1e6)
        step = "" if np.isnan(previous) else f"{taken / previous:.1f}"
        row = {"rows": f"{rows:,}", "iterations": model.n_iter_, "time": duration(taken)}
        yield row | {"times the last": step, "peak memory / input": f"{peak:.1f}"}
        previous = taken


def files():
    """`save` and `load` against joblib's pickles, which neither check nor sync what they write."""
    X = generated(50_000, 20)
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        for model in SVDD().fit(X[:200]), Detector([10, 10]).fit(X):
            name = type(model).__name__
            a, b = seconds(partial(save, model, ours)), seconds(partial(joblib.dump, model, theirs))
            yield versus(f"save {name}", a, "joblib", b)
            a, b = seconds(partial(load, ours)), seconds(partial(joblib.load, theirs))
            yield versus(f"load {name}", a, "joblib", b)


def commands():
    """Whole commands. Each evaluation's time is the one recorded with its committed results."""
    sweep = ["-m", "method=svdd,ocsvm,ssvdd,mssvdd", "grid=tiny"]
    with tempfile.TemporaryDirectory() as folder:
        for arguments in ["--help"], sweep:
            taken = command_seconds([sys.executable, "-m", "run", *arguments], folder)
            yield {"command": f"`python -m run {' '.join(arguments)}`", "time": duration(taken)}
    for family in sorted(Path("results").glob("*/*/")):
        runs = [json.loads(path.read_text()) for path in family.glob("*/run.json")]
        name = f"the {len(runs)} evaluation(s) in `{family.as_posix()}`"
        yield {"command": name, "time": duration(sum(run["wall_seconds"] for run in runs))}


TABLES = [estimators, growth, files, commands]
