"""The other estimators."""

from functools import partial

import numpy as np
from sklearn.cross_decomposition import PLSSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from benchmarks.harness import duration, generated, seconds, speed_up
from commonspace import CFA, MSSVDD, SVDD, MvDA, SupCFA
from commonspace.studies.crossmodal.baselines import Separate
from commonspace.studies.mssvdd.baselines import OCSVM

SHAPES = {
    "small: 200 x 20": (200, [10, 10]),
    "tall: 20,000 x 20": (20_000, [10, 10]),
    "wide: 200 x 4,000": (200, [2000, 2000]),
    "12 views: 2,000 x 96": (2000, [8] * 12),
}


class _PairedSVD(PLSSVD):
    def fit(self, X, y):
        return super().fit(*np.hsplit(X, 2))

    def transform(self, X):
        return super().transform(*np.hsplit(X, 2))


def _classes(X):
    total = X[:, 0] + X[:, -1]
    return np.digitize(total, np.quantile(total, [0.2, 0.4, 0.6, 0.8]))


def _pairs(views):
    """Each estimator's name, itself, its peer's name and its peer."""
    yield "SVDD", SVDD(), "linear OneClassSVM", OCSVM(kernel="linear")
    yield "RBF SVDD", SVDD(kernel="rbf"), "OneClassSVM", OCSVM()
    yield "MSSVDD", MSSVDD(views), "OneClassSVM", OCSVM()
    yield "MSSVDD, sphere", MSSVDD(views, boundary="sphere"), "OneClassSVM", OCSVM()
    yield "CFA", CFA(views, 5), "PLSSVD", _PairedSVD(5)
    yield "SupCFA", SupCFA(views, 5), "LogisticRegression", Separate(views)
    yield "MvDA", MvDA(views), "LDA", LinearDiscriminantAnalysis()


def _fit_and_use(model, method, X, y):
    getattr(model.fit(X, y), method)(X)


def estimators():
    """The time to fit and then to predict or transform those rows, and the speed-up over a peer.

    `MSSVDD` has no peer of its own, and solves 101 SVDD problems where OneClassSVM solves one.
    PLSSVD takes the columns as two views. The logistic regression is one for each view.
    """
    rows = {}
    for shape, (n_rows, views) in SHAPES.items():
        X = generated(n_rows, sum(views))
        for name, model, peer, other in _pairs(views):
            use = "transform" if name == "CFA" else "predict"
            calls = (partial(_fit_and_use, own, use, X, _classes(X)) for own in (model, other))
            ours, theirs = (seconds(call, 0.1) for call in calls)
            row = rows.setdefault(name, {"estimator": name, "peer": peer})
            row[shape] = f"{duration(ours)}, {speed_up(ours, theirs)}"
    return rows.values()


TABLES = [estimators]
