"""The rows' times: their usual step, and the gaps across which no window reaches."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from commonspace.core.stored import Key
from commonspace.detection.clock_changes import changes_before

_GAP = 10  # median steps
_COMMON = 0.95  # of the steps. A pause among these, as between a logger's bursts, is no gap.
_LONGER = 3  # A gap is this many times as long as those.
_NEXT_ROW = 1.5  # median steps


def seconds_of(X: Any) -> np.ndarray | None:
    """The rows' times, if `X` is indexed by dates and times, or by durations."""
    if not isinstance(X, pd.DataFrame):
        return None
    if not isinstance(X.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return None
    if X.index.hasnans:
        raise ValueError(f"Row {X.index.isna().argmax()} has no time.")
    return np.asarray(X.index.as_unit("us").asi8 / 1e6)


def usual_step(seconds: np.ndarray | None) -> float | None:
    steps = np.diff(seconds) if seconds is not None else np.empty(0)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else None


def first_rows(recording: Any, n_rows: int) -> np.ndarray:
    """Whether each row is the first of its recording, given a label for each row or None."""
    labels = np.zeros(n_rows) if recording is None else np.asarray(recording)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"recording needs one label for each of the {n_rows:,} rows; got shape {labels.shape}."
        )
    return np.diff(pd.factorize(labels)[0], prepend=-2) != 0


@dataclass(frozen=True)
class Pace:
    """How the training rows followed each other. Both are None if they had no times."""

    step: Annotated[float | None, Key("step")]  # the median, in seconds
    longest_pause: Annotated[float | None, Key("longest_pause")]  # Anything longer is a gap.

    @classmethod
    def fit(cls, seconds: np.ndarray | None) -> Self:
        if seconds is None or (step := usual_step(seconds)) is None:
            return cls(None, None)
        common = np.quantile(np.abs(np.diff(seconds)), _COMMON, method="lower")
        return cls(step, max(_GAP * step, _LONGER * float(common)))

    def _pauses(self, seconds: np.ndarray, previous: float) -> np.ndarray:
        """The seconds since the row before, also where the clock was put back for the winter."""
        seconds = np.r_[previous, seconds]
        return np.diff(seconds) + changes_before(seconds, self.step)[1:]

    def is_gap(
        self, n_rows: int, seconds: np.ndarray | None, previous: float = np.nan
    ) -> np.ndarray:
        """Whether each row's time lies far from that of the row before it."""
        if seconds is None or self.longest_pause is None:
            return np.zeros(n_rows, bool)
        return np.abs(self._pauses(seconds, previous)) > self.longest_pause

    def elapsed(
        self, is_first: np.ndarray, seconds: np.ndarray | None, previous: float
    ) -> np.ndarray:
        """The usual steps since the row before. It is positive, but 0 where history restarts.

        That is after a gap, and in the first row of a recording, unless the times show that it
        simply goes on where the last one ended.
        """
        if seconds is None or self.step is None:
            return np.where(is_first, 0.0, 1.0)
        pauses = self._pauses(seconds, previous)
        goes_on = (pauses > 0) & (pauses < _NEXT_ROW * self.step)
        is_restart = self.is_gap(len(seconds), seconds, previous) | (is_first & ~goes_on)
        return np.where(is_restart, 0.0, np.fmax(pauses / self.step, 1e-6))
