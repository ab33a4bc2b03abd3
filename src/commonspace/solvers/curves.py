"""Summaries of curves that are sampled at uneven times, and are straight between their samples."""

import numpy as np

from commonspace.solvers.compilation import compiled


@compiled
def _part_means(t: np.ndarray, x: np.ndarray, step: float, means: np.ndarray) -> None:
    """Set the curve's mean over each of the consecutive parts of length `step`.

    `t` (rows,) has the times, and `x` (rows,) the values. A curve that ends early keeps its last
    value, and the last part reaches to the end of one that goes on longer.
    """
    row, now, value = 0, t[0], x[0]
    for part in range(len(means)):
        start, end = now, t[0] + (part + 1) * step
        if part == len(means) - 1:
            end = max(end, t[-1])
        # The area is taken above the part's first value, so that a constant has no rounding error.
        base, area = value, 0.0
        while row + 1 < len(t) and t[row + 1] <= end:
            row += 1
            area += (t[row] - now) * ((value - base) + (x[row] - base)) / 2
            now, value = t[row], x[row]
        last = value
        if row + 1 < len(t):
            last += (x[row + 1] - value) * (end - now) / (t[row + 1] - now)
        area += (end - now) * ((value - base) + (last - base)) / 2
        now, value = end, last
        means[part] = base + area / (end - start) if end > start else base


@compiled
def _roughness(t: np.ndarray, x: np.ndarray, largest: np.ndarray) -> None:
    """Set the largest second difference in each of the curve's equal sections."""
    sections_per_time = len(largest) / (t[-1] - t[0])
    for row in range(1, len(t) - 1):
        section = min(int((t[row] - t[0]) * sections_per_time), len(largest) - 1)
        largest[section] = max(largest[section], abs(x[row - 1] - 2 * x[row] + x[row + 1]))


@compiled
def summarise(
    t: np.ndarray,
    channels: np.ndarray,
    ends: np.ndarray,
    span: float,
    levels: np.ndarray,
    course: np.ndarray,
    roughness: np.ndarray,
    extremes: np.ndarray,
) -> None:
    """Summarise the `channels` (channels, rows) of the runs that lie between `ends` (runs, 2).

    The results have the shape (runs, channels, values), and start as zeros. `levels` gets the means
    over parts of the fixed `span`, and `course` those over parts of the run's own duration.
    """
    for run in range(len(ends)):
        times = t[ends[run, 0] : ends[run, 1]]
        for c in range(len(channels)):
            x = channels[c][ends[run, 0] : ends[run, 1]]
            _part_means(times, x, span / levels.shape[2], levels[run, c])
            _part_means(times, x, (times[-1] - times[0]) / course.shape[2], course[run, c])
            _roughness(times, x, roughness[run, c])
            low = high = x[0]
            for value in x:
                low, high = min(low, value), max(high, value)
            extremes[run, c, 0], extremes[run, c, 1] = low, high
