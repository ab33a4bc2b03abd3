"""The defaults on six kinds of data."""

import time
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.harness import dataset, duration, peak_megabytes, seconds
from commonspace import MSSVDD, Detector, MvDA, SupCFA
from commonspace.core.view_scaler import ViewScaler
from commonspace.reporting.results import title
from commonspace.studies.fair.baselines import NeighboursByView

SETS = ("ngs", "bbcsport", "webkb", "hw2sources", "prokaryotic", "msrc")
SEEDS = range(3)


def _row(name, values):
    cells = {title(key): f"{value:.3f}" for key, value in zip(SETS, values, strict=True)}
    return {"model": name, **cells, "mean": f"{np.mean(values):.3f}"}


def _one_class_figures(make, data):
    """The mean AUC, and the mean share of unseen target rows that are rejected."""
    figures = []
    for rng in map(np.random.default_rng, SEEDS):
        for target in data.classes[:5]:
            rows = rng.permutation(np.flatnonzero(data.y == target))
            train = rows[: min(300, int(0.7 * len(rows)))]
            test = data.rows(np.setdiff1d(np.arange(len(data.y)), train))
            n_distinct = len(np.unique(data.X[train], axis=0))
            model = make(list(data.views.values()), n_distinct).fit(data.X[train])
            scores, is_target = model.decision_function(test.X), test.y == target
            figures.append((roc_auc_score(is_target, scores), np.mean(scores[is_target] < 0)))
    return np.mean(figures, axis=0)


def one_class():
    """Test AUC, and the share of unseen target rows that are rejected when 0.1 is asked for.
    Each of a set's first five classes is the target in turn, fitted on 70% of its rows and at
    most 300. These are means over three seeds. The defaults were designed on these sets."""
    models = {
        "`MSSVDD`": lambda views, n: MSSVDD(views),
        '`variant="npt"`': lambda views, n: MSSVDD(views, variant="npt"),
        '`decision="and"`': lambda views, n: MSSVDD(views, decision="and"),
        "`standardize=True`": lambda views, n: MSSVDD(views, standardize=True),
        "`Detector`": lambda views, n: Detector(views, max(0.1, 1 / n)),
        "neighbours by view, scaled alike": lambda views, n: NeighboursByView(views, min(5, n - 1)),
    }
    for name, make in models.items():
        auc, rejected = np.transpose([_one_class_figures(make, dataset(key)) for key in SETS])
        yield _row(name, auc) | {"rejected": f"{rejected.mean():.3f}"}


def _logistic(views):
    """Each view gets a total variance of 1."""
    scales = np.repeat(np.sqrt(views), views)
    balance = FunctionTransformer(lambda X: X / scales)
    return make_pipeline(
        ViewScaler(views), balance, LogisticRegression(alpha=1 / 30, max_iter=2000)
    )


def classifiers():
    """Test accuracy with all views present, over three 70/30 splits, and the time of a fit on NGs.
    The logistic regression has `C=30`, and the joined views are scaled as ours are."""
    for name, make in {
        "`MvDA`": MvDA,
        "`SupCFA`": SupCFA,
        "logistic regression": _logistic,
    }.items():
        accuracy, fits = [], []
        for data in map(dataset, SETS):
            scores = []
            for seed in SEEDS:
                options = {"test_size": 0.3, "stratify": data.y, "random_state": seed}
                X, new, y, truth = train_test_split(data.X, data.y, **options)
                fit = partial(make(list(data.views.values())).fit, X, y)
                scores.append(fit().score(new, truth))
            accuracy.append(np.mean(scores))
            fits.append(fit)
        yield _row(name, accuracy) | {"fit": duration(seconds(fits[0], budget=2))}


def _texts(topics, n_words, rng):
    """150 words each, by Zipf's law. Each topic has a tenth of the words ten times as often."""
    columns = np.empty((len(topics), 150), int)
    for topic in np.unique(topics):
        boost = np.where(np.random.default_rng(topic).random(n_words) < 0.1, 10, 1)
        chances = boost / np.arange(5, n_words + 5)
        shape = columns[topics == topic].shape
        columns[topics == topic] = rng.choice(n_words, shape, p=chances / chances.sum())
    rows = np.repeat(np.arange(len(topics)), columns.shape[1])
    return sparse.csr_array((np.ones(len(rows)), (rows, columns.ravel())), (len(topics), n_words))


def sparse_texts():
    """Fitting and scoring 20,000 generated texts, with two sparse views of 50,000 words each."""
    rng, y = np.random.default_rng(0), np.arange(20_000) % 4
    X = sparse.hstack([_texts(y, 50_000, rng) for _ in range(2)], format="csr")
    for kind in MSSVDD, SupCFA:
        start = time.perf_counter()
        peak = peak_megabytes(lambda kind=kind: kind([50_000] * 2).fit(X, y).predict(X))
        taken = duration(time.perf_counter() - start)
        yield {"model": f"`{kind.__name__}`", "time": taken, "peak memory": f"{peak:,} MB"}


TABLES = (one_class, classifiers, sparse_texts)
