"""Score rows in hindsight: each takes the mean evidence of all the windows that cover it."""

import numpy as np

from commonspace.detection.incidents.evidence import STRIDES_PER_WINDOW
from commonspace.detection.series.model import Findings
from commonspace.solvers.series.filters import add_to_covered_rows

_LONGEST = 256  # rows. Longer windows are left out, as they would blur a fault over too many rows.


class Hindsight:
    """Turns the findings of one recording, added in order, into a score for each row.

    A row stays open while a later window may still cover it. After that, only its score is kept.
    """

    def __init__(self, n_columns: int) -> None:
        # Three values for each open cell: the weighted sum of the windows' evidence, the sum of
        # their weights, and log(1 + `Findings.certain`).
        self._open = np.zeros((3, n_columns, _LONGEST), np.float32)
        self._scores: list[np.ndarray] = []

    def add(self, findings: Findings) -> None:
        """Add the next chunk's findings, and score the rows that no later window can cover."""
        n_rows = findings.certain.shape[1]
        rows = np.pad(self._open, [(0, 0), (0, 0), (0, n_rows)])
        totals, weights, certain = rows
        certain[:, _LONGEST:] = np.log1p(findings.certain)
        for distances in findings.distances:
            channel = distances.channel
            if channel.kind != "machine" and channel.length <= _LONGEST:
                evidence = np.log1p(distances.values[:, 1:] / channel.highs[:, None].astype("f4"))
                # Longer windows are more reliable, so they weigh more. The divisor is the number of
                # windows of this length that cover each row.
                weight = np.sqrt(min(channel.length, 64)) / min(channel.length, STRIDES_PER_WINDOW)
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
        """Return every row's score, where higher is more normal. Call it once, at the end."""
        self._close(self._open)
        return np.concatenate(self._scores)[_LONGEST:].astype(float)
