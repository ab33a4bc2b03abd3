"""A `Detector`'s evidence: gross readings, and runs of rows that together are too strange.

Its normal p-values are uniform. Each row adds its log-likelihood ratio for a Beta(a, 1) instead,
and by Ville's inequality such a sum reaches h from a given row with a chance under exp(-h).
"""

import math

import numpy as np

from commonspace.detection.history import History
from commonspace.detection.incidents.episodes import CHANCE
from commonspace.detection.incidents.evidence import MACHINE, Evidence, Level

_A = 0.1
_LEAST_TRIES = 100_000  # rows, in which chance should give no incident
_CEILING = 1.5  # thresholds, so that a long fault is soon forgotten


def add_strange_runs(evidence: Evidence, scores: np.ndarray, history: History) -> None:
    """Add them to the machine's track. A score is NaN for a row that has no reading."""
    threshold = math.log(_LEAST_TRIES / CHANCE)
    steps = np.nan_to_num(math.log(_A) - (1 - _A) * math.log(10) * scores)
    (sums,), (ages,) = history.cusum("runs", steps[None], np.array([_CEILING * threshold]))
    rows = np.flatnonzero((sums > threshold) & (steps > 0))
    evidence.levels[MACHINE, rows] = Level.NEW
    evidence.strengths[MACHINE, rows] = sums[rows] / threshold
    evidence.lengths[MACHINE, rows] = 1
    evidence.since_start[MACHINE, rows] = ages[rows] - 1
