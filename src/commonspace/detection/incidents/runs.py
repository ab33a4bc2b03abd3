"""A `Detector`'s evidence: gross readings, dead sensors, and runs of rows that are too strange.

Its normal p-values are uniform. Each row adds its log-likelihood ratio for a Beta(a, 1) instead,
and by Ville's inequality such a sum reaches h from a given row with a chance under exp(-h).
That holds for independent rows. Where neighbours are alike, a burst of them counts as one row.
"""

import math

import numpy as np

from commonspace.detection.history import History
from commonspace.detection.incidents.episodes import CHANCE
from commonspace.detection.incidents.evidence import MACHINE, Cause, Evidence, Level
from commonspace.detection.rows.model import RowModel
from commonspace.detection.silence import dead_for

_A = 0.1
_LEAST_TRIES = 100_000  # rows, in which chance should give no incident
_CEILING = 1.15  # thresholds, so that a long fault is soon forgotten


def _add_strange_runs(
    evidence: Evidence, scores: np.ndarray, burst: float, history: History
) -> None:
    """Add them to the machine's track. A score is NaN for a row that has no reading."""
    threshold = math.log(_LEAST_TRIES / CHANCE)
    steps = np.nan_to_num(math.log(_A) - (1 - _A) * math.log(10) * scores) / burst
    (sums,), (ages,) = history.cusum("runs", steps[None], np.array([_CEILING * threshold]))
    rows = np.flatnonzero((sums > threshold) & (steps > 0))
    evidence.levels[MACHINE, rows] = Level.NEW
    evidence.strengths[MACHINE, rows] = evidence.weights[MACHINE, rows] = sums[rows] / threshold
    evidence.lengths[MACHINE, rows] = 1
    evidence.since_start[MACHINE, rows] = ages[rows] - 1


def evidence_of_rows(
    model: RowModel,
    table: np.ndarray,
    scores: np.ndarray,
    blamed: np.ndarray,
    expected: np.ndarray,
    history: History,
) -> Evidence:
    """`blamed` has the position in `X` of each row's sensor that is most to blame."""
    in_table = np.zeros(model.n_columns, int)
    in_table[model.layout.columns] = np.arange(table.shape[1])
    readings = table[:, : len(model.layout.sensors)]
    evidence = Evidence.blank(table.shape[1], in_table[blamed], readings, expected)
    _add_strange_runs(evidence, scores, model.burst, history)
    if model.ranges:
        evidence.add_excess(model.layout.excess(table, model.ranges).T, history)
    evidence.add_lasting(Cause.DEAD, dead_for(readings.T, model.most_empty, history))
    return evidence


def evidence_of_views(
    scores: np.ndarray, blamed: np.ndarray, n_views: int, history: History
) -> Evidence:
    """For a model of commonspace 0.2, which blames views and knows no readings."""
    no_readings = np.empty((len(scores), 0))
    evidence = Evidence.blank(n_views, blamed, no_readings, no_readings)
    _add_strange_runs(evidence, scores, 1, history)
    return evidence
