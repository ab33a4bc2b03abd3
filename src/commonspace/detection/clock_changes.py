"""The hour that local clocks repeat when summer time ends. Times are in seconds, without a zone.

No table of time zones is needed. The change shows as a step back at night that, with the hour
added, would be an ordinary step forward.
"""

import numpy as np

HOUR = 3600.0
_CHANGES = HOUR, HOUR / 2  # Lord Howe Island changes by half an hour.
_NIGHT = 22, 5  # the hours between which every zone makes its change
_ORDINARY_STEPS = 3
_FEW = 0.02  # If more of the steps go back, the times are in no order, and show no change.


def changes_before(seconds: np.ndarray, step: float | None) -> np.ndarray:
    """Return by how much the clock was put back just before each time, which is usually 0.

    The times are in the order in which they were logged, usually one every `step`.
    """
    changes, steps = np.zeros(len(seconds)), np.diff(seconds)
    if step is None or step > HOUR or np.count_nonzero(steps < 0) > 1 + _FEW * len(steps):
        return changes
    rows = np.flatnonzero(steps <= 0 if step == HOUR else steps < 0)
    hours = seconds[rows + 1] / HOUR % 24
    rows = rows[(hours >= _NIGHT[0]) | (hours < _NIGHT[1])]
    for change in reversed(_CHANGES):
        forward = steps[rows] + change
        # Rows that share a time, or come a little late, step back by far less than the change.
        longest = step if step >= change / 2 else min(_ORDINARY_STEPS * step, change / 2)
        changes[rows[(forward > 0) & (forward <= longest)] + 1] = change
    return changes


def steady(seconds: np.ndarray, step: float | None) -> np.ndarray:
    """Return the times as a clock that was never put back would have shown them."""
    changes = changes_before(seconds, step)
    return seconds + changes.cumsum() if changes.any() else seconds


def steady_by(seconds: np.ndarray, changes: dict[float, float]) -> np.ndarray:
    """Like `steady`, for sparse times. `changes` were seen in others, by the time just after each.

    A time within a repeated hour belongs to its second pass once the times have stepped back.
    """
    result = seconds.copy()
    for after, change in changes.items():
        is_repeated = (after - change / 2 <= seconds) & (seconds < after + change)
        steps_back = is_repeated & (np.diff(seconds, prepend=-np.inf) <= 0)
        is_later = (seconds >= after + change) | (is_repeated & (steps_back.cumsum() > 0))
        result += change * is_later
    return result
