"""Every estimator, on inputs of every shape."""

import re
import tempfile
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSSVD
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import OneClassSVM

from benchmarks.harness import (
    duration,
    generated,
    peak_megabytes,
    seconds,
    versus,
)
from commonspace import CFA, MSSVDD, SSVDD, SVDD, Detector, MvDA, SupCFA, load, save
from commonspace.studies.crossmodal.baselines import Separate
from commonspace.studies.mssvdd.baselines import OCSVM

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


def _classes(X):
    total = X[:, 0] + X[:, -1]
    return np.digitize(total, np.quantile(total, [0.2, 0.4, 0.6, 0.8]))


def _ratio(ours, theirs):
    return f"{theirs / ours:.{0 if theirs > 10 * ours else 1 if theirs > ours else 2}f}"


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
    OneClassSVM solves one. `Detector` also calibrates itself. IsolationForest has its
    default of one job; with more it is slower, except in predicting the tall input. PLSSVD takes
    the columns as two views. The logistic regression is one for each view, and predicts from one.
    """
    rows = {}
    for shape, make in SHAPES.items():
        X, views = make()
        y = _classes(X)
        for name, ours, peer, theirs in _pairs(views):
            use, ratios = "transform" if name == "CFA" else "predict", []
            for method, arguments in ("fit", (X, y)), (use, (X,)), (use, (X[:1],)):
                a, b = (
                    seconds(partial(getattr(m, method), *arguments), 0.05) for m in (ours, theirs)
                )
                ratios.append(_ratio(a, b))
            rows.setdefault(name, {"estimator": name, "peer": peer})[shape] = " / ".join(ratios)
    return rows.values()


def methods():
    """The other methods, on a DataFrame of 5,000 rows and two views of 20 columns.

    Each peer is fitted on the same frame. LDA cannot be updated, so it is fitted again.
    """
    X, views = pd.DataFrame(generated(5000, 40)).add_prefix("x"), [20, 20]
    y = _classes(X.to_numpy())
    svm, forest = OneClassSVM(nu=0.1), IsolationForest(random_state=0)
    lda, logistic = LinearDiscriminantAnalysis(), LogisticRegression(tol=0.01, max_iter=2000)
    cases = [
        (SVDD(kernel="rbf"), ["decision_function"], svm, "decision_function"),
        (SSVDD(), ["decision_function"], svm, "decision_function"),
        (MSSVDD(views), ["decision_function", "view_scores"], svm, "decision_function"),
        (MSSVDD(views, variant="npt"), ["decision_function"], svm, "decision_function"),
        (MSSVDD(views), ["transform"], PCA(20), "transform"),
        (Detector(views), ["p_values", "explain", "assess"], forest, "score_samples"),
        (SupCFA(views), ["decision_function"], logistic, "decision_function"),
        (SupCFA(views, 5), ["transform"], PCA(10), "transform"),
        (MvDA(views), ["transform"], lda, "transform"),
    ]
    for ours, names, theirs, counterpart in cases:
        ours.fit(X, y), theirs.fit(X, y)
        for name in names:
            row = {"method": re.sub(r"(, )?views=\[.*]", "", f"`{ours}.{name}`")}
            row["against"] = f"`{type(theirs).__name__}.{counterpart}`"
            for title, rows in ("5,000 rows", X), ("one row", X[:1]):
                calls = getattr(ours, name), getattr(theirs, counterpart)
                row[title] = _ratio(*(seconds(partial(call, rows), 0.05) for call in calls))
            yield row
    model, refit = MvDA(views).fit(X, y), seconds(partial(lda.fit, X, y))

    def update(rows):
        for step in model.partial_fit, model.remove_samples:
            assert step(X[:rows], y[:rows]).components_

    ratios = [_ratio(seconds(partial(update, rows)) / 2, refit) for rows in (5000, 1)]
    names = "`MvDA().partial_fit` or `remove_samples`, solved", "`LinearDiscriminantAnalysis.fit`"
    yield dict(zip(row, [*names, *ratios], strict=True))


def growth():
    """Linear `MSSVDD.fit` on two views of 20 columns.

    The defaults settle. With `omega0` the projections keep moving, so every step visits every row.
    """
    for name, setting in ("defaults", {}), ("`omega0`", {"regularizer": "omega0"}):
        previous = np.nan
        for rows in 10_000, 100_000, 1_000_000:
            X = generated(rows, 40)
            taken = seconds(fit := partial(MSSVDD([20, 20], **setting).fit, X), budget=4)
            step = "" if np.isnan(previous) else f"{taken / previous:.1f}"
            row = {"setting": name, "rows": f"{rows:,}", "time": duration(taken)}
            peak = peak_megabytes(fit) / (X.nbytes / 1e6)
            yield row | {"times the last": step, "peak memory / input": f"{peak:.1f}"}
            previous = taken


def files():
    """`save` and `load` against joblib's pickles, which neither check nor sync what they write."""
    X = generated(50_000, 20)
    models = {
        "SVDD": SVDD().fit(X[:200]),
        "Detector": Detector([10, 10]).fit(X),
        "Detector of 12 views": Detector([8] * 12).fit(generated(2000, 96)),
    }
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        for name, model in models.items():
            a, b = seconds(partial(save, model, ours)), seconds(partial(joblib.dump, model, theirs))
            yield versus(f"save {name}", a, "joblib", b)
            a, b = seconds(partial(load, ours)), seconds(partial(joblib.load, theirs))
            yield versus(f"load {name}", a, "joblib", b)


TABLES = [estimators, methods, growth, files]
