"""The search of `python -m run method=NAME`, as a script with scikit-learn alone would do it."""

import sys

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, StratifiedShuffleSplit

from commonspace import MSSVDD, SSVDD, SVDD

C = {"C": [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6]}
BETA = {"beta": np.logspace(-4, 4, 9)}
SEARCHES = {
    "svdd": (SVDD(), C),
    "ssvdd": (SSVDD(boundary="sphere"), C | BETA | {"n_components": [1, 2, 3, 4, 5, 10, 20]}),
    "mssvdd": (MSSVDD([10, 10, 10], boundary="sphere"), C | BETA | {"n_components": range(1, 6)}),
}


def gm(model, X, y):
    accepted = model.predict(X) == 1
    return np.sqrt(accepted[y == 1].mean() * (~accepted[y == 0]).mean())


if __name__ == "__main__":
    X, y = load_breast_cancer(return_X_y=True)
    for estimator, grid in map(SEARCHES.get, sys.argv[1:]):
        for train, test in StratifiedShuffleSplit(5, test_size=0.3, random_state=0).split(X, y):
            rows, labels = X[train], y[train]
            folds = [(a[labels[a] == 1], b) for a, b in StratifiedKFold().split(rows, labels)]
            search = GridSearchCV(estimator, grid, scoring=gm, cv=folds, refit=False, n_jobs=-1)
            estimator.set_params(**search.fit(rows, labels).best_params_).fit(rows[labels == 1])
            print(gm(estimator, X[test], y[test]))
