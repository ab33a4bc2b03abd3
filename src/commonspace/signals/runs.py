"""Putting the rows of runs in time order, filling their empty cells, and refusing unusable runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from commonspace.core.views import LARGEST_VALUE
from commonspace.signals.pieces import Chunk

_MOST_REPEATED = 0.25  # of a run's times. More, after a restart, means that it is really two runs.


@dataclass(frozen=True)
class Runs:
    """The runs of one chunk."""

    times: np.ndarray  # (rows,) from the start of the row's run, if that is usable
    values: np.ndarray  # (channels, rows)
    ends: np.ndarray  # (runs, 2) each run's first row, and the row after its last
    problems: list[str | None]  # why a run cannot be used, as the rest of a sentence about it

    @classmethod
    def of(cls, chunk: Chunk, channels: Sequence[str], has_times: bool) -> Runs:
        signal, rows = chunk.signal, chunk.rows
        if has_times and not signal.time:
            raise ValueError(f"{signal.name or 'X'} has no times, but the training runs had.")
        values = np.ascontiguousarray(rows.T[signal.positions(channels)], float)
        times = np.array(rows[:, -1] if has_times else np.arange(len(rows)), float)
        runs = cls(times, values, np.column_stack([chunk.starts, chunk.stops]), [])
        # Few runs need mending, so those are found for the whole chunk at once.
        is_odd = ~(np.abs(values) <= LARGEST_VALUE).all(axis=0) | ~np.isfinite(times)
        n_odd = np.r_[0, is_odd.cumsum()]
        n_falls = np.r_[0, (times[1:] < times[:-1]).cumsum()]
        for start, stop in runs.ends.tolist():
            is_plain = (
                stop - start > 1
                and n_odd[stop] == n_odd[start]
                and n_falls[stop - 1] == n_falls[start]
                and times[stop - 1] > times[start]
            )
            run = slice(start, stop)
            runs.problems.append(None if is_plain else _mend(times[run], values[:, run], channels))
            if not runs.problems[-1]:
                _count_from_start(times[run])
        return runs

    @property
    def is_usable(self) -> np.ndarray:
        return np.array([problem is None for problem in self.problems])

    @property
    def durations(self) -> np.ndarray:
        """Those of the usable runs."""
        return np.asarray(self.times[self.ends[self.is_usable, 1] - 1])

    def curves(self, run: int) -> tuple[np.ndarray, np.ndarray]:
        """A run's times from its start, and its values (channels, rows)."""
        rows = slice(*self.ends[run])
        return self.times[rows], self.values[:, rows]


def _count_from_start(times: np.ndarray) -> None:
    """Subtract the first time, in place, and drop the digits that only come from rounding.

    They grow with the clock's reading. Runs of one length would otherwise differ in their duration,
    and ever more so.
    """
    first, last = float(times[0]), float(times[-1])
    noise = max(4 * math.ulp(max(abs(first), abs(last))), 1e-9 * (last - first))
    if noise < (last - first) / len(times) / 10:
        np.round(times - first, -math.ceil(math.log10(noise)), out=times)
    else:
        times -= first


def _mend(times: np.ndarray, values: np.ndarray, channels: Sequence[str]) -> str | None:
    """Sort and fill one run in place, or else say what is wrong with it."""
    if len(times) < 2:
        return "has only one row" if len(times) else "has no row"
    if not np.isfinite(times).all():
        return "has a row without a time"
    if times.min() == times.max():
        return "has the same time in every row"
    steps = np.diff(times)
    order = np.argsort(times, kind="stable")
    if (steps < 0).sum() > (steps > 0).sum():  # Rows that share a time are newest first, too.
        order = len(times) - 1 - np.argsort(times[::-1], kind="stable")
    times[:], values[:] = times[order], values[:, order]
    if np.sum(np.diff(times) == 0) - np.sum(steps == 0) > _MOST_REPEATED * len(times):
        return "has its times more than once, so several runs seem to share its name"
    for name, curve in zip(channels, values, strict=True):
        is_empty = np.isnan(curve)
        if is_empty.all():
            return f"has no value of {name!r}"
        if np.abs(curve[~is_empty]).max() > LARGEST_VALUE:
            return f"has a value of {name!r} beyond the limit of ±{LARGEST_VALUE:g}"
        curve[is_empty] = np.interp(times[is_empty], times[~is_empty], curve[~is_empty])
    return None
