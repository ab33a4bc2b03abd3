"""Distances between described windows, which have the shape (features, windows) for each sensor."""

import numpy as np

from commonspace.solvers.compilation import compiled, inlined
from commonspace.solvers.series.descriptions import FEATURES

_BATCH = 512  # windows, which stay in the processor's first cache while every example passes them


@inlined
def _squared_distance(windows: np.ndarray, window: int, example: np.ndarray) -> float:
    total = np.float32(0)
    for feature in range(FEATURES):
        difference = windows[feature, window] - example[feature]
        total += difference * difference
    return total  # type: ignore[return-value]


@inlined
def _lower(
    least: np.ndarray, windows: np.ndarray, start: int, stop: int, example: np.ndarray
) -> None:
    """Take `example` into the least squared distances of the windows from `start` to `stop`."""
    for window in range(np.uintp(start), np.uintp(max(start, stop))):
        squared = _squared_distance(windows, window, example)
        least[window] = squared if squared < least[window] else least[window]


@compiled
def nearest(
    windows: np.ndarray, examples: np.ndarray, excluded: np.ndarray, least: np.ndarray
) -> None:
    """Lower `least` (sensors, windows) to each window's squared distance from its nearest example.

    `examples` has the shape (sensors, examples, features). `excluded` (sensors, examples, 2) has
    the start and the stop of the windows that an example is not compared with.
    """
    n_windows = windows.shape[2]
    for sensor in range(len(windows)):
        described, found = windows[sensor], least[sensor]
        for start in range(0, n_windows, _BATCH):
            stop = min(start + _BATCH, n_windows)
            for number in range(examples.shape[1]):
                example = examples[sensor, number]
                _lower(found, described, start, min(stop, excluded[sensor, number, 0]), example)
                _lower(found, described, max(start, excluded[sensor, number, 1]), stop, example)


@compiled
def farthest_first(
    windows: np.ndarray, least: np.ndarray, example: np.ndarray, chosen: np.ndarray
) -> None:
    """Fill `chosen` with windows of one sensor, each the farthest from those chosen before it.

    `least` must be infinite at first, and `example` is scratch space for one window.
    """
    farthest = 0
    for number in range(len(chosen)):
        chosen[number] = farthest
        for feature in range(FEATURES):
            example[feature] = windows[feature, farthest]
        _lower(least, windows, 0, len(least), example)
        greatest = least[farthest]
        for window in range(np.uintp(len(least))):
            if least[window] > greatest:
                greatest, farthest = least[window], np.intp(window)  # type: ignore[assignment]
