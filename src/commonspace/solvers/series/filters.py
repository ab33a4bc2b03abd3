"""Recursions along time. Each updates its state in place, so rows may come in any chunks."""

import math

import numpy as np

from commonspace.solvers.compilation import compiled


@compiled
def fading_maximum(values: np.ndarray, kept: float, state: np.ndarray, out: np.ndarray) -> None:
    """The greatest value so far, of which the share `kept` is left after each step."""
    for sensor in range(len(values)):
        greatest = state[sensor]
        for step in range(values.shape[1]):
            greatest *= kept
            if values[sensor, step] > greatest:
                greatest = values[sensor, step]
            out[sensor, step] = greatest
        state[sensor] = greatest


@compiled
def cusum(
    steps: np.ndarray, ceilings: np.ndarray, state: np.ndarray, sums: np.ndarray, ages: np.ndarray
) -> None:
    """Page's cumulative sum, kept between 0 and a ceiling, and the rows since it was last 0.

    `state` (sensors, 2) holds the last of both.
    """
    for sensor in range(len(steps)):
        total, age = state[sensor, 0], state[sensor, 1]
        for row in range(steps.shape[1]):
            total = min(max(total + steps[sensor, row], 0.0), ceilings[sensor])
            age = age + 1 if total > 0 else 0
            sums[sensor, row], ages[sensor, row] = total, age
        state[sensor, 0], state[sensor, 1] = total, age


@compiled
def moving_level(values: np.ndarray, span: float, state: np.ndarray, out: np.ndarray) -> None:
    """The exponential mean of the values before each row. It stands still while they are NaN."""
    weight = 1 / span
    for sensor in range(len(values)):
        level = state[sensor]
        for row in range(values.shape[1]):
            out[sensor, row] = level
            if not math.isnan(values[sensor, row]):
                level += weight * (values[sensor, row] - level)
        state[sensor] = level


@compiled
def run_lengths(holds: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
    """For how many rows in a row the mask has been true."""
    for sensor in range(len(holds)):
        length = state[sensor]
        for row in range(holds.shape[1]):
            length = length + 1 if holds[sensor, row] else 0
            out[sensor, row] = length
        state[sensor] = length


@compiled
def add_excess(
    distances: np.ndarray,
    bars: np.ndarray,
    recent: np.ndarray,
    spreads: np.ndarray,
    latest: np.ndarray,
    plain: np.ndarray,
    fresh: np.ndarray,
) -> None:
    """Add the squared excess of each row's `latest` window, which is -1 if there is none.

    The excess is `log(distance / bar) / spread` where that is positive. For `fresh`, the bar is
    raised to the `recent` distance.
    """
    for sensor in range(len(distances)):
        bar, spread = bars[sensor], spreads[sensor]
        for row in range(len(latest)):
            window = latest[row]
            if window >= 0 and distances[sensor, window] > bar:
                distance, raised = distances[sensor, window], max(bar, recent[sensor, window])
                plain[sensor, row] += (math.log(distance / bar) / spread) ** 2
                if distance > raised:
                    fresh[sensor, row] += (math.log(distance / raised) / spread) ** 2


@compiled
def add_to_covered_rows(
    values: np.ndarray,
    ends: np.ndarray,
    length: int,
    weight: float,
    totals: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Add each window's weighted value to all the rows that it covers, unless it is NaN."""
    for sensor in range(len(values)):
        for window in range(len(ends)):
            if not math.isnan(values[sensor, window]):
                value, stop = np.float32(weight * values[sensor, window]), ends[window] + 1
                for row in range(np.uintp(stop - length), np.uintp(stop)):
                    totals[sensor, row] += value
                    weights[sensor, row] += np.float32(weight)
