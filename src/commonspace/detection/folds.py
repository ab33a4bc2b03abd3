"""Folds whose held-out rows are as new to the model as future rows will be.

Neighbours in a time series resemble each other. Shuffled folds would put a near copy of each
held-out row among the training rows, and the threshold would come out too tight.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from commonspace.core.rows import Scaler, chunks
from commonspace.core.views import Blocks

_UNRELATED = 0.85  # rows this far apart, as a share of the mean squared distance, count as such
_PAIRS = 2000


def _memory(rows: np.ndarray) -> int:
    """For how many rows a view goes on resembling itself, to within a factor of two."""
    sample = rows[:: max(1, len(rows) // _PAIRS)]
    scaler = Scaler.fit(sample)
    typical, lag = 2 * scaler(sample).var(axis=0).sum(), 1
    while lag <= len(rows) // 4:
        starts = np.arange(0, len(rows) - lag, max(1, len(rows) // _PAIRS))
        steps = (rows[starts + lag] - rows[starts]) / scaler.scale
        if np.square(steps).sum(axis=1).mean() >= _UNRELATED * typical:
            break
        lag *= 2
    return lag - 1


def equal_rows(blocks: Blocks) -> np.ndarray:
    """A group's number for each row, in order of appearance. Equal rows are told by a hash."""
    random, hashes = np.random.default_rng(0), np.zeros(len(blocks.present), np.uint64)
    for array in blocks.arrays:
        factors = random.integers(2**64, size=array.shape[1], dtype=np.uint64) | 1
        for part in chunks(len(array), 4 * array.shape[1]):
            values = array[part] + 0.0  # This unsigns -0.
            values[np.isnan(values)] = np.inf
            bits = values.view(np.uint64)
            bits ^= bits >> 32
            bits *= factors
            bits ^= bits >> 29
            hashes[part] += bits @ factors
    return pd.factorize(hashes)[0]


def _within(run: np.ndarray, gap: int) -> np.ndarray:
    """Whether each row is at most `gap` rows from one in the mask `run`."""
    if not gap:
        return run
    before = np.pad(run, (gap + 1, gap)).cumsum()
    return before[2 * gap + 1 :] > before[: len(run)]


def folds(blocks: Blocks, groups: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of training and held-out rows. `equal_rows` follow the first of them.

    A fold is a run of consecutive rows, and those next to it that still resemble it sit out.
    """
    present, n_folds = blocks.present, 10 if len(groups) < 500 else 5
    is_first, totals = np.diff(np.maximum.accumulate(groups), prepend=-1) > 0, present.sum(axis=0)
    # A view that only a stretch of the rows has must still be spread over all folds.
    numbers = np.full(is_first.sum(), -1)
    for view in np.argsort(totals, kind="stable"):
        members = np.flatnonzero(present[is_first, view] & (numbers < 0))
        numbers[members] = np.arange(len(members)) * n_folds // max(1, len(members))
    memory = max(_memory(blocks.rows_with(m)) for m in range(present.shape[1]))
    for number in np.flatnonzero(np.bincount(numbers)):
        held, gap = numbers[groups] == number, memory
        while True:
            train = ~(held | _within(held & is_first, gap))
            if not gap or (2 * present[train].sum(axis=0) >= totals).all():
                break
            gap //= 2
        yield train, held
