"""Adding up the rows' strangeness, so that a lasting fault is one incident and a blip is none."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key

CHANCE = 0.01  # of an incident in a normal recording as long as the training data
_ORDINARY = 0.93  # of the normal rows lower the sum
_MOST = 2.5  # deviations beyond those is all that a row can add
_HIGHEST_PEAKS = 12
_LEAST_SCALE = 4.0


@dataclass(frozen=True)
class Accumulation:
    """A CUSUM. The highest peaks of normal data are taken to have an exponential tail."""

    allowance: Annotated[float, Key("allowance")]
    unit: Annotated[float, Key("unit")]
    base: Annotated[float, Key("base")] = 0.0  # A normal recording has about one peak above it.
    scale: Annotated[float, Key("scale")] = _LEAST_SCALE
    most: Annotated[float, Key("most")] = _MOST

    @classmethod
    def fit(cls, strangeness: np.ndarray, parts: list[slice]) -> Self:
        low, allowance = np.quantile(strangeness, [1 - _ORDINARY, _ORDINARY])
        model = cls(float(allowance), max(float(allowance - low) / 3, 0.1))
        steps = model.steps(strangeness)
        found = (peak for part in parts for *_, peak in rises(steps[part], np.inf))
        peaks = np.sort([0.0, 0.0, 0.0, *found])[-_HIGHEST_PEAKS:]
        # The two highest count as the third, so that an extreme moment sets no bar.
        excess = np.minimum(peaks[1:], peaks[-3]) - peaks[0]
        scale = max(float(excess.sum()) / max(len(excess) - 2, 1), _LEAST_SCALE)
        return replace(model, base=float(peaks[0]) + scale * math.log(len(peaks)), scale=scale)

    @property
    def threshold(self) -> float:
        return self.base - self.scale * math.log(CHANCE)

    def p_value(self, peak: float) -> float:
        return math.exp(min(0.0, (self.base - peak) / self.scale))

    def steps(self, strangeness: np.ndarray) -> np.ndarray:
        return np.minimum((strangeness - self.allowance) / self.unit, self.most)


def rises(steps: np.ndarray, fall: float, least: float = 0) -> Iterator[tuple[int, int, float]]:
    """The first row, the last and the height of each rise of the sum that is above `least`.

    A rise ends at 0, or on a `fall` from its peak.
    """
    totals = np.cumsum(np.append(0, steps))
    heights = totals - np.minimum.accumulate(totals)
    if heights.max() <= least:
        return
    # Only the few runs between two zeros that get high enough need a look at each row.
    zeros = np.append(np.flatnonzero(heights == 0), len(heights))
    for run in np.flatnonzero(np.maximum.reduceat(heights, zeros[:-1]) > least).tolist():
        start = int(zeros[run])
        for first, last, peak in _rises_row_by_row(steps[start : zeros[run + 1]], fall):
            if peak > least:
                yield start + first, start + last, peak


def _rises_row_by_row(steps: np.ndarray, fall: float) -> Iterator[tuple[int, int, float]]:
    total, peak, first, last = 0.0, 0.0, 0, 0
    for row, step in enumerate([*steps.tolist(), -math.inf]):
        total += step
        if total > peak:
            peak, last = total, row
        elif total <= 0 or total <= peak - fall:
            if peak:
                yield first, last, peak
            total, peak, first = 0.0, 0.0, row + 1
