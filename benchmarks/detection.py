"""Detector and Monitor."""

from functools import partial

import numpy as np
import stumpy
from sklearn.covariance import LedoitWolf
from sklearn.ensemble import IsolationForest

from benchmarks.harness import (
    duration,
    generated,
    peak_megabytes,
    seconds,
    series,
    speed_up,
    versus,
)
from commonspace import Detector, Monitor
from commonspace.studies.detector.baselines import FifthNeighbour, Mixture

SHAPES = {  # rows, columns and views
    "small": (1000, 20, 2),
    "tall": (100_000, 20, 2),
    "wide": (2000, 500, 2),
    "many views": (3000, 96, 12),
}


def _fit_and_score(model, X, new):
    model.fit(X).decision_function(new)


def _smoothed_distance(X, new):
    np.convolve(LedoitWolf().fit(X).mahalanobis(new), np.ones(15) / 15)


def _race(estimator, make, peers):
    for shape, (rows, columns, views) in SHAPES.items():
        X, new = make(rows, columns), make(rows, columns, seed=1)
        ours = seconds(partial(_fit_and_score, estimator([columns // views] * views), X, new))
        row = {"input": f"{shape}: {rows:,} x {columns}", "ours": duration(ours)}
        for name, peer in peers.items():
            row[name] = speed_up(ours, seconds(partial(peer, X, new)))
        yield row


def detector():
    """`Detector`, fitted and then scoring as many rows, with its speed-up over each peer.

    No peer is as accurate. On ADBench, kNN and the mixture come closest, and IsolationForest is
    0.07 of AUC behind.
    """
    peers = {
        "kNN": FifthNeighbour(),
        "Gaussian mixture": Mixture(),
        "IsolationForest": IsolationForest(random_state=0),
    }
    return _race(Detector, generated, {k: partial(_fit_and_score, v) for k, v in peers.items()})


def monitor():
    """`Monitor`, likewise.

    No peer is as accurate, and none names a sensor. The quickest good one is a Ledoit-Wolf distance
    with a mean over 15 rows.
    """
    peers = {"Ledoit-Wolf": _smoothed_distance, "kNN": partial(_fit_and_score, FifthNeighbour())}
    return _race(Monitor, series, peers)


def _joins(X, new):
    for normal, later in zip(X.T, new.T, strict=True):
        stumpy.stump(later, 64, normal, ignore_trivial=False)


def windows():
    """`Monitor.fit` and `review` at all window lengths, against STUMPY at one.

    STUMPY joins each sensor's new rows with its training rows, in windows of 64. It compares all
    pairs of windows exactly, where `Monitor` keeps 256 training windows of each kind.
    """
    _joins(series(200, 1), series(200, 1))  # It compiles on first use.
    for rows, sensors in (3000, 1), (5000, 8), (24_000, 38):
        X, new = series(rows, sensors), series(rows, sensors, seed=1)
        ours = seconds(lambda X=X, new=new: Monitor().fit(X).review(new))
        yield versus(f"{rows:,} x {sensors}", ours, "STUMPY", seconds(partial(_joins, X, new)))


def growth():
    """Both on twenty sensors, as the rows grow. Memory is the peak of what `review` allocates."""
    for estimator, make in (Detector, generated), (Monitor, series):
        for rows in 10_000, 100_000, 1_000_000:
            model, X, new = estimator(), make(rows, 20), make(rows, 20, seed=1)
            row = {"model": f"`{estimator.__name__}`", "rows": f"{rows:,}"}
            row["`fit`"] = duration(seconds(partial(model.fit, X)))
            row["`assess`"] = duration(seconds(partial(model.assess, new)))
            row["`review`"] = duration(seconds(partial(model.review, new)))
            row["MB"] = peak_megabytes(partial(model.review, new))
            (stream := model.stream()).assess(new[:3000])
            yield row | {"one more row": duration(seconds(partial(stream.assess, new[:1])))}


TABLES = [detector, monitor, windows, growth]
