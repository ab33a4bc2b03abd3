"""A few numbers that describe each window of a signal.

Each function takes `signals` of shape (sensors, rows), the last row of each window in `ends`, and
the windows' `length`. It fills `out`, of shape (sensors, features, windows). Empty cells are passed
over, and a window in which over a quarter are empty gets NaN.
"""

import math

import numpy as np

from commonspace.solvers.compilation import compiled, inlined

FEATURES = 8
"""The parts of a shape. A summary has fewer features, and leaves the rest as they are."""


@inlined
def _mean_and_deviation(signal: np.ndarray, start: int, stop: int) -> tuple[float, float]:
    count, total, squares = 0, 0.0, 0.0
    for row in range(np.uintp(start), np.uintp(stop)):  # Unsigned indices need no check for -1.
        if not math.isnan(signal[row]):
            value = np.float64(signal[row])
            count += 1
            total += value
            squares += value * value
    if 4 * count < 3 * (stop - start):
        return math.nan, math.nan
    mean = total / count
    return mean, math.sqrt(max(squares / count - mean**2, 0.0))


@compiled
def moments(signals: np.ndarray, ends: np.ndarray, length: int, out: np.ndarray) -> None:
    """The mean and the standard deviation."""
    for sensor in range(len(signals)):
        signal = signals[sensor]
        for window in range(len(ends)):
            stop = ends[window] + 1
            mean, deviation = _mean_and_deviation(signal, stop - length, stop)
            out[sensor, 0, window] = mean
            out[sensor, 1, window] = deviation


@compiled
def summaries(signals: np.ndarray, ends: np.ndarray, length: int, out: np.ndarray) -> None:
    """The `moments`, the highest and lowest value, and the mean and largest absolute step."""
    moments(signals, ends, length, out)
    for sensor in range(len(signals)):
        signal = signals[sensor]
        for window in range(len(ends)):
            stop = ends[window] + 1
            highest, lowest, previous = -math.inf, math.inf, math.nan
            n_steps, all_steps, largest_step = 0, 0.0, 0.0
            for row in range(np.uintp(stop - length), np.uintp(stop)):
                value = signal[row]
                step, previous = abs(value - previous), value
                # A comparison with NaN is false, so an empty cell changes nothing.
                highest = value if value > highest else highest
                lowest = value if value < lowest else lowest
                if step >= 0:
                    n_steps += 1
                    all_steps += step
                    largest_step = step if step > largest_step else largest_step
            out[sensor, 2, window] = highest
            out[sensor, 3, window] = lowest
            out[sensor, 4, window] = all_steps / max(n_steps, 1)
            out[sensor, 5, window] = largest_step


@compiled
def shapes(signals: np.ndarray, ends: np.ndarray, length: int, out: np.ndarray) -> None:
    """The means of eight equal parts, less their own mean. The rule for empty cells is by part."""
    part_length = length // FEATURES
    for sensor in range(len(signals)):
        signal = signals[sensor]
        for window in range(len(ends)):
            centre = 0.0
            for part in range(FEATURES):
                start = ends[window] + 1 - length + part * part_length
                mean = _mean_and_deviation(signal, start, start + part_length)[0]
                out[sensor, part, window] = mean
                centre += mean / FEATURES
            for part in range(FEATURES):
                out[sensor, part, window] -= centre
