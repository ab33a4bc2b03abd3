"""Collect a `Detector`'s evidence: gross readings, dead sensors, and runs of low p-values.

Runs are found with a CUSUM. The p-values of normal rows are uniform, and each row adds its
log-likelihood ratio of a Beta(a, 1) distribution against the uniform one. By Ville's inequality,
such a sum reaches h from a given row with a probability of at most exp(-h). That holds for
independent rows, so where neighbouring rows are correlated, a burst of them counts as one row.
"""

import math

import numpy as np

from commonspace.detection.history import History
from commonspace.detection.incidents.episodes import CHANCE
from commonspace.detection.incidents.evidence import MACHINE, Cause, Evidence, Level
from commonspace.detection.rows.model import RowModel
from commonspace.detection.silence import dead_for

_BETA_SHAPE = 0.1  # the parameter a of the Beta(a, 1) distribution
_NORMAL_ROWS = 100_000  # normal rows, which give a false incident with a probability under CHANCE
_CEILING = 1.15  # The sum is capped at this many thresholds, so it falls soon after a fault.


def _add_anomalous_runs(
    evidence: Evidence, scores: np.ndarray, burst: float, history: History
) -> None:
    """Add evidence to the machine's track where the CUSUM is above its threshold and rising.

    `scores` are log10 p-values, with NaN for a row that has no reading. `burst` is the number of
    rows that count as one.
    """
    threshold = math.log(_NORMAL_ROWS / CHANCE)
    steps = np.nan_to_num(math.log(_BETA_SHAPE) - (1 - _BETA_SHAPE) * math.log(10) * scores) / burst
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
    """Return the evidence for a chunk of rows that a `RowModel` has scored.

    `blamed` has, for each row, the position in `X` of the sensor that is most to blame.
    """
    in_table = np.zeros(model.n_columns, int)
    in_table[model.layout.columns] = np.arange(table.shape[1])
    readings = table[:, : len(model.layout.sensors)]
    evidence = Evidence.blank(table.shape[1], in_table[blamed], readings, expected)
    _add_anomalous_runs(evidence, scores, model.burst, history)
    if model.ranges:
        evidence.add_excess(model.layout.excess(table, model.ranges).T, history)
    evidence.add_lasting(Cause.DEAD, dead_for(readings.T, model.most_empty, history))
    return evidence


def evidence_of_views(
    scores: np.ndarray, blamed: np.ndarray, n_views: int, history: History
) -> Evidence:
    """Return the evidence for a commonspace 0.2 model, which blames views and has no readings."""
    no_readings = np.empty((len(scores), 0))
    evidence = Evidence.blank(n_views, blamed, no_readings, no_readings)
    _add_anomalous_runs(evidence, scores, 1, history)
    return evidence
