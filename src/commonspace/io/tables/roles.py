"""Telling measurements from labels, times, identifiers and counters.

Columns that are no measurements are "carried": they are copied to the output, but the model does
not see them. A counter or a clock never returns to its training values, so a model that used one
would alarm on every new row. A sensor's readings may rise too, but not in exactly equal steps.
"""

import numpy as np

from commonspace.io.tables import names
from commonspace.io.tables.sheet import Sheet

TIME = "a time"
_LEAST_STEPS = 8  # Fewer steps than this could be regular by chance.
_ENOUGH_ROWS = 5000
_NEARLY_ALL = 0.9  # The other steps may be gaps or restarts.
_CLOCK_RANGES = {
    "year": (0, 2200),
    "month": (0, 12),
    "day": (0, 100_000),
    "hour": (0, 100_000),
    "minute": (0, 10**7),
    "second": (0, 10**9),
    "day of year": (0, 366),
    "weekday": (0, 7),
    "week": (0, 53),
}
EPOCH_UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_EPOCH_SECONDS = (6e8, 5e9)  # From 1989 to 2128.


def _is_whole(values: np.ndarray) -> bool:
    return np.array_equal(values, values.round())


def runs_one_way(values: np.ndarray) -> bool:
    """Whether the values change, and nearly all the changes are in the same direction."""
    steps = np.diff(values)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(max(rises, falls) >= max(1, _NEARLY_ALL * (rises + falls)))


def _constant_step(values: np.ndarray, share: float = _NEARLY_ALL) -> float:
    """The median step between rows, if at least `share` of the steps equal it, or else 0."""
    steps = np.diff(values)
    if len(steps) < _LEAST_STEPS:
        return 0.0
    usual = float(np.sort(steps)[len(steps) // 2])
    return usual if np.mean(np.abs(steps - usual) <= 1e-5 * abs(usual)) >= share else 0.0


def epoch_unit(values: np.ndarray) -> str | None:
    """The unit, such as "ms", in which all the values are plausible Unix times, or None."""
    low, high = _EPOCH_SECONDS
    fitting = (
        u for u, n in EPOCH_UNITS.items() if low * n < values.min() <= values.max() < high * n
    )
    return next(fitting, None)


def _wraps_like_a_clock(values: np.ndarray) -> bool:
    """Whether the values advance in equal steps and wrap at 24 or 60, like hours or minutes."""
    steps = np.diff(values)
    moves = steps[steps != 0]
    if len(moves) < _LEAST_STEPS or values.min() < 0 or not _is_whole(values):
        return False
    for period in 24, 60:
        if period / 2 <= np.ptp(values) and values.max() < period and np.ptp(moves % period) == 0:
            return len(np.unique(values)) > 2  # A column with only two values is an on/off signal.
    return False


def is_clock_part(name: str, values: np.ndarray) -> bool:
    """Whether the column is a part of a date or time, such as the hour.

    Its name must say so, and its values must be in range. They must also rarely change, or change
    mostly in one direction, or change by at most two different steps.
    """
    part = names.clock_part(name)
    if (
        part is None
        or not _CLOCK_RANGES[part][0] <= values.min() <= values.max() <= _CLOCK_RANGES[part][1]
    ):
        return False
    steps = np.diff(values)
    moves = steps[steps != 0]
    if len(moves) < _LEAST_STEPS:
        return _is_whole(values)
    one_way = max(np.mean(moves > 0), np.mean(moves < 0)) >= 0.7
    return (one_way and (_is_whole(values) or part == "second")) or len(np.unique(moves)) <= 2


def _keeps_ticking(values: np.ndarray) -> bool:
    """Whether the values change in most rows, or often and by one step, as a coarse clock does."""
    moved = values[np.diff(values, prepend=np.nan) != 0]
    return 2 * len(moved) > len(values) or _constant_step(moved, 0.5) != 0


def _is_time(name: str, values: np.ndarray) -> bool:
    if names.mentions_time(name) and runs_one_way(values) and _keeps_ticking(values):
        return True
    if is_clock_part(name, values):
        return True
    first = values[:_ENOUGH_ROWS]
    if names.mentions_duration(name) and len(names.words(name)) == 1 and name != "T":
        return runs_one_way(values)
    return _wraps_like_a_clock(first) or (
        bool(epoch_unit(first)) and _constant_step(first, 0.5) != 0
    )


def _is_counter(name: str, values: np.ndarray) -> bool:
    if names.mentions_counter(name) and _is_whole(values) and runs_one_way(values):
        return True
    first = values[:_ENOUGH_ROWS]
    if not (step := _constant_step(first)):
        return False
    counts = abs(step) == 1 and _is_whole(first)
    starts_at_zero = min(abs(values[0]), abs(values[-1])) <= 1.001 * abs(step)
    has_hint = names.mentions_counter(name) or names.mentions_duration(name) or name == "1"
    return counts or starts_at_zero or has_hint


def _numbers_machines(values: np.ndarray) -> bool:
    """Whether whole numbers each come in one block, or take turns, unlike a machine's states."""
    n_changes = np.count_nonzero(np.diff(values))
    takes_turns = n_changes >= _NEARLY_ALL * len(values)
    return _is_whole(values) and bool(takes_turns or n_changes < len(np.unique(values)))


def looks_like_angle(name: str, values: np.ndarray) -> bool:
    """Whether the values fit a circle in degrees, and are named so or leap across its seam."""
    values = values[np.isfinite(values)]
    if len(values) < 2 or values.min() < -180 or values.max() > 360 or np.ptp(values) > 360:
        return False
    steps = np.abs(np.diff(values))
    return names.mentions_direction(name) or bool((steps > 330).sum() > ((steps > 90).sum() / 2))


def why_carried(sheet: Sheet, name: str) -> str | None:
    """The reason why the column is no measurement, as words for a message, or None if it is one."""
    if name == sheet.label or names.names_label(name):
        return "a label"
    if names.key(name) in names.CLOCKS or sheet.column(name).dtype.kind in "mM":
        return TIME
    if names.names_identifier(name):
        return "an identifier"
    if not sheet.is_numeric(name):
        if sheet.is_empty(name):
            return "empty"
        return TIME if names.mentions_time(name) else "mostly not numbers"
    values = sheet.rough_values(name)
    if not np.isfinite(values).all():
        values = values[np.isfinite(values)]
    if len(values) < 2:
        return None
    if names.names_machine(name) and _numbers_machines(values):
        return "an identifier"
    if _is_time(name, values):
        return TIME
    return "a counter" if _is_counter(name, values) else None
