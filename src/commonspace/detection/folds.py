"""Folds whose held-out rows are as new to the model as future rows will be.

Neighbours in a time series resemble each other. Shuffled folds would put a near copy of each
held-out row among the training rows, and the threshold would come out too tight.
"""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import maximum_filter1d

from commonspace.rows import Scaler
from commonspace.views import Blocks

_UNRELATED = 0.85  # rows this far apart, as a share of the mean squared distance, count as such
_PAIRS = 2000


def _memory(rows: np.ndarray) -> int:
    """For how many rows a view goes on resembling itself, to within a factor of two."""
    sample = rows[:: max(1, len(rows) // _PAIRS)]
    scaler = Scaler.fit(sample, np.ones(len(sample)))
    typical, lag = 2 * scaler(sample).var(axis=0).sum(), 1
    while lag <= len(rows) // 4:
        starts = np.arange(0, len(rows) - lag, max(1, len(rows) // _PAIRS))
        steps = (rows[starts + lag] - rows[starts]) / scaler.scale
        if np.square(steps).sum(axis=1).mean() >= _UNRELATED * typical:
            break
        lag *= 2
    return lag - 1


def folds(blocks: Blocks, groups: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of training and held-out rows. Equal rows (a group) follow the first of them.

    A fold is a run of consecutive rows, and those next to it that still resemble it sit out.
    """
    present, n_folds = blocks.present, 10 if len(groups) < 500 else 5
    first = np.sort(np.unique(groups, return_index=True)[1])
    # A view that only a stretch of the rows has must still be spread over all folds.
    rarest = np.where(present[first], present.sum(axis=0), np.inf).argmin(axis=1)
    numbers = np.empty(len(first), int)
    for view in np.unique(rarest):
        members = groups[first[rarest == view]]
        numbers[members] = np.arange(len(members)) * n_folds // len(members)
    memory = max(_memory(blocks.rows_with(m)) for m in range(present.shape[1]))
    for number in np.unique(numbers):
        held, run, gap = numbers[groups] == number, np.zeros(len(groups), bool), memory
        run[first] = held[first]
        while True:
            train = ~(held | maximum_filter1d(run, 2 * gap + 1))
            if not gap or (2 * present[train].sum(axis=0) >= present.sum(axis=0)).all():
                break
            gap //= 2
        yield train, held
