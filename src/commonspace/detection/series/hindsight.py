"""Scores that may use later rows. Each row takes the mean over all the windows that cover it."""

import numpy as np

from commonspace.detection.series.model import Findings
from commonspace.solvers.series.filters import add_to_covered_rows

_LONGEST = 256  # rows. A longer window would blur a fault over too many.


class Hindsight:
    """Takes the findings of one recording in order. Only the rows of one window stay open."""

    def __init__(self, n_columns: int) -> None:
        # For the open rows: the windows' weighted evidence, their weights, and what is certain.
        self._open = np.zeros((3, n_columns, _LONGEST), np.float32)
        self._scores: list[np.ndarray] = []

    def add(self, findings: Findings) -> None:
        n_rows = findings.certain.shape[1]
        rows = np.pad(self._open, [(0, 0), (0, 0), (0, n_rows)])
        totals, weights, certain = rows
        certain[:, _LONGEST:] = np.log1p(findings.certain)
        for distances in findings.distances:
            channel = distances.channel
            if channel.kind != "machine" and channel.length <= _LONGEST:
                evidence = np.log1p(distances.values[:, 1:] / channel.highs[:, None].astype("f4"))
                # Longer windows are surer, and up to eight of one length cover each row.
                weight = np.sqrt(min(channel.length, 64)) / min(channel.length, 8)
                weight *= 0.3 if channel.kind == "residual" else 1
                ends = distances.ends + _LONGEST
                add_to_covered_rows(evidence, ends, channel.length, weight, totals, weights)
        self._close(rows[:, :, :n_rows])
        self._open = rows[:, :, n_rows:]

    def _close(self, rows: np.ndarray) -> None:
        totals, weights, certain = rows
        evidence = totals / np.maximum(weights, 1e-9) + 0.1 * certain
        self._scores.append(-np.sqrt(np.mean(evidence**2, axis=0)))

    def scores(self) -> np.ndarray:
        """Higher is more normal."""
        self._close(self._open)
        return np.concatenate(self._scores)[_LONGEST:].astype(float)
