"""The operating states of a machine. Readings are taken from their state's centre, so that a
change of state is no event, and a small fault shows in every state.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key, Matrix, Vector
from commonspace.detection.states import Gaps

_MOST_STATES = 32
_LEAST_ROWS = 20  # in a state, and in the mean in each stay
_COVERED = 0.95  # of the rows must be in a state, or else the machine has too many to learn


@dataclass(frozen=True)
class Operation:
    centres: Annotated[Matrix, Key("centres")]  # (states, sensors)
    columns: Annotated[Integers, Key("columns")]  # those that tell the states apart
    spreads: Annotated[Vector, Key("spreads")]  # theirs, within a state
    # One sensor counts for no more than these deviations, so that its fault changes no state.
    furthest: Annotated[float, Key("furthest")] = 6.0

    @classmethod
    def fit(cls, scaled: np.ndarray, gaps: Gaps, ignored: np.ndarray) -> Self:
        """A state is a common combination of the sides that readings take of their gaps."""
        single = cls(np.zeros((1, scaled.shape[1])), np.empty(0, int), np.empty(0))
        known = scaled[~np.isnan(scaled[:, gaps.columns]).any(axis=1)]
        sides = known[:, gaps.columns] > gaps.centres.mean(axis=1)
        # A coarse sensor has gaps too, but flickers between its steps.
        visits = np.count_nonzero(sides[1:] != sides[:-1], axis=0) / 2
        flickers = np.minimum(sides.sum(axis=0), (~sides).sum(axis=0)) < _LEAST_ROWS * visits
        used = np.flatnonzero(~np.isin(gaps.columns, np.append(ignored, gaps.columns[flickers])))
        if not len(used):
            return single
        _, states, counts = np.unique(
            sides[:, used], axis=0, return_inverse=True, return_counts=True
        )
        common = np.argsort(-counts, kind="stable")[:_MOST_STATES]
        common = common[counts[common] >= _LEAST_ROWS]
        if len(common) < 2 or counts[common].sum() < _COVERED * len(known):
            return single
        readings = np.ma.masked_invalid(known)
        centres = [np.ma.median(readings[states == state], axis=0).filled(0) for state in common]
        columns, first = np.unique(gaps.columns[used], return_index=True)
        return cls(np.array(centres), columns, gaps.deviations[used][first].max(axis=1))

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        """The centre of each row's nearest state."""
        own, distances = scaled[:, self.columns], []
        for centre in self.centres[:, self.columns]:
            offsets = np.minimum(np.abs(own - centre) / self.spreads, self.furthest)
            distances.append(np.nansum(offsets**2, axis=1))
        return self.centres[np.argmin(distances, axis=0)]
