"""Probabilities for the separate classifiers, learned from scores on rows that they did not see."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline

from commonspace.solvers.classifier.softmax import softmax, softmax_regression

Probabilities = Callable[[np.ndarray], np.ndarray]
"""From a view's rows to (rows, classes)."""

_FOLDS = 5


def _scores(model: Pipeline, X: np.ndarray) -> np.ndarray:
    return model.decision_function(X).reshape(len(X), -1).T


def _held_out_scores(model: Pipeline, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    folds = min(_FOLDS, int(np.unique(y, return_counts=True)[1].min()))
    if folds < 2:  # A class of one row cannot be left out.
        return _scores(model, X)
    scores = np.empty((len(_scores(model, X[:1])), len(X)))
    for train, test in StratifiedKFold(folds).split(X, y):
        scores[:, test] = _scores(clone(model).fit(X[train], y[train]), X[test])
    return scores


def recalibrated(model: Pipeline, X: np.ndarray, y: np.ndarray) -> Probabilities:
    """A softmax regression on a fitted model's scores, like the one in SupCFA's readouts."""
    members = (model.classes_[:, None] == y).astype(float)
    return partial(_mixed, model, *softmax_regression(_held_out_scores(model, X, y), members))


def _mixed(model: Pipeline, W: np.ndarray, b: np.ndarray, X: np.ndarray) -> np.ndarray:
    return softmax(W @ _scores(model, X) + b).T


def pairwise_coupled(model: Pipeline, X: np.ndarray, y: np.ndarray) -> Probabilities:
    """LIBSVM's method for a fitted one-against-one SVM: a sigmoid for each pair, then coupling.

    scikit-learn has deprecated `SVC(probability=True)`, which does this.
    """
    pairs, sigmoids = itertools.combinations(model.classes_, 2), []
    for pair, scores in zip(pairs, _held_out_scores(model, X, y), strict=True):
        rows = np.isin(y, pair)
        members = (np.array(pair)[:, None] == y[rows]).astype(float)
        # Platt's targets, as if each class had one more row of either kind, replace a penalty.
        doubt = 1 / (members.sum(axis=1) + 2) @ members
        targets = np.abs(members - doubt)
        sigmoids.append(softmax_regression(scores[None, rows], targets, penalty=0.0))
    return partial(_coupled, model, sigmoids)


def _coupled(
    model: Pipeline, sigmoids: list[tuple[np.ndarray, np.ndarray]], X: np.ndarray
) -> np.ndarray:
    """Minimise `Σ_i<j (r_ji p_i − r_ij p_j)²` with `Σ p = 1`; `r_ij` is the chance of i over j."""
    k = len(model.classes_)
    system = np.zeros((len(X), k + 1, k + 1))
    system[:, k, :k] = system[:, :k, k] = 1
    pairs = itertools.combinations(range(k), 2)
    for (i, j), (W, b), scores in zip(pairs, sigmoids, _scores(model, X), strict=True):
        r_ij, r_ji = softmax(W * scores + b).clip(1e-7, 1 - 1e-7)
        system[:, i, i] += r_ji**2
        system[:, j, j] += r_ij**2
        system[:, i, j] = system[:, j, i] = -r_ij * r_ji
    return np.linalg.solve(system, np.eye(k + 1)[k])[:, :k]
