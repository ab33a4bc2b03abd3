"""A `Detector`'s evidence: gross readings, and runs of rows that together are too strange.

Its normal p-values are uniform. Each row adds its log-likelihood ratio for a Beta(a, 1) instead,
and by Ville's inequality such a sum reaches h from a given row with a chance under exp(-h).
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from commonspace.core.rows import chunks
from commonspace.detection.history import History
from commonspace.detection.incidents.episodes import CHANCE
from commonspace.detection.incidents.evidence import MACHINE, Evidence, Level
from commonspace.detection.rows.model import RowModel

_A = 0.1
_LEAST_TRIES = 100_000  # rows, in which chance should give no incident
_CEILING = 1.15  # thresholds, so that a long fault is soon forgotten


def _add_strange_runs(evidence: Evidence, scores: np.ndarray, history: History) -> None:
    """Add them to the machine's track. A score is NaN for a row that has no reading."""
    threshold = math.log(_LEAST_TRIES / CHANCE)
    steps = np.nan_to_num(math.log(_A) - (1 - _A) * math.log(10) * scores)
    (sums,), (ages,) = history.cusum("runs", steps[None], np.array([_CEILING * threshold]))
    rows = np.flatnonzero((sums > threshold) & (steps > 0))
    evidence.levels[MACHINE, rows] = Level.NEW
    evidence.strengths[MACHINE, rows] = evidence.weights[MACHINE, rows] = sums[rows] / threshold
    evidence.lengths[MACHINE, rows] = 1
    evidence.since_start[MACHINE, rows] = ages[rows] - 1


def evidence_of_rows(
    model: RowModel, X: Any, scores: np.ndarray, blamed: np.ndarray, history: History
) -> Iterator[Evidence]:
    """In chunks. `blamed` has the position in `X` of each row's sensor most to blame."""
    table, in_table = model.layout.table(X, empty_rows=True), np.zeros(model.n_columns, int)
    in_table[model.layout.columns] = np.arange(table.shape[1])
    for part in chunks(len(table), table.shape[1] // 4):
        values = partial(model.readings_and_expected, table[part])
        evidence = Evidence.blank(table.shape[1], in_table[blamed[part]], values)
        _add_strange_runs(evidence, scores[part], history)
        if model.ranges:
            evidence.add_excess(model.layout.excess(table[part], model.ranges).T, history)
        yield evidence


def evidence_of_views(
    scores: np.ndarray, blamed: np.ndarray, n_views: int, history: History
) -> Evidence:
    """For a model of commonspace 0.2, which blames views and knows no readings."""
    evidence = Evidence.blank(n_views, blamed, lambda rows: (np.empty((0, 0)), np.empty((0, 0))))
    _add_strange_runs(evidence, scores, history)
    return evidence
