"""Monitor."""

from functools import partial

import numpy as np
from scipy.signal import lfilter
from sklearn.covariance import LedoitWolf

from benchmarks.harness import duration, generated, peak_megabytes, seconds, versus
from commonspace import Monitor


def _series(rows, columns, seed=0):
    return lfilter([0.3], [1, -0.7], generated(rows + 100, columns, seed), axis=0)[100:]


def growth():
    """Twenty sensors. Memory is the peak of what `review` allocates."""
    for rows in 10_000, 100_000, 1_000_000:
        X, new, monitor = _series(rows, 20), _series(rows, 20, seed=1), Monitor()
        yield {
            "rows": f"{rows:,}",
            "fit": duration(seconds(partial(monitor.fit, X))),
            "score_samples": duration(seconds(partial(monitor.score_samples, new))),
            "review": duration(seconds(partial(monitor.review, new))),
            "MB": peak_megabytes(partial(monitor.review, new)),
            "a streamed row": duration(seconds(partial(monitor.stream().assess, new[:1]))),
        }


def against_a_smoothed_distance():
    """Fitted and scored, against a Mahalanobis distance with a 15-row mean.

    That is the most accurate of the quick peers. It names no sensor, and finds less.
    """
    for rows, columns in (1000, 8), (300_000, 20), (5000, 300):
        X, new = _series(rows, columns), _series(rows, columns, seed=1)
        ours, theirs = (seconds(partial(action, X, new)) for action in (_monitor, _distance))
        yield versus(f"{rows:,} x {columns}", ours, "LedoitWolf", theirs)


def _monitor(X, new):
    Monitor().fit(X).score_samples(new)


def _distance(X, new):
    np.convolve(LedoitWolf().fit(X).mahalanobis(new), np.ones(15) / 15)


TABLES = [growth, against_a_smoothed_distance]
