"""One channel of a run over the band of normal runs, in the coordinates of a small SVG picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np

WIDTH, HEIGHT = 360, 190
LEFT, RIGHT, TOP, BOTTOM = 52, 346, 8, 156  # the edges of the plotting area

_MOST_POINTS = 600
_LEAST_MARK = 5  # The marked stretch is at least this wide, so that a single moment shows.


@dataclass(frozen=True)
class Chart:
    channel: str
    curve: str  # as the points of a polyline
    band: str  # as those of a polygon
    mark: tuple[float, float] | None  # the left edge and the width of the stretch that is to blame
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def _ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Up to five round values within the range, each with its label."""
    power = 10 ** np.floor(np.log10((high - low) / 5))
    step = next(n * power for n in (1, 2, 5, 10) if (high - low) / (n * power) < 5)
    values = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0
    return [(value, f"{value:.10g}") for value in values.tolist()]


def _thinned(values: np.ndarray) -> np.ndarray:
    """The rows to draw. Of each stretch the lowest and highest stay, so that no spike is lost."""
    if len(values) <= _MOST_POINTS:
        return np.arange(len(values))
    stretches = np.array_split(np.arange(len(values)), _MOST_POINTS // 2)
    kept = [rows[[values[rows].argmin(), values[rows].argmax()]] for rows in stretches]
    return np.unique([*np.ravel(kept), 0, len(values) - 1])


def chart_of(
    channel: str,
    times: np.ndarray,
    values: np.ndarray,
    band: tuple[np.ndarray, np.ndarray, np.ndarray],
    blamed: tuple[float, float] | None,
) -> Chart:
    """`band` has its times, and its lower and upper edges."""
    band_times, lower, upper = band
    end = max(times[-1], band_times[-1], blamed[1] if blamed else 0)
    low, high = min(values.min(), lower.min()), max(values.max(), upper.max())
    margin = max(0.05 * (high - low), 1e-9 * abs(high)) or 1.0
    low, high = low - margin, high + margin

    def x(time: Any) -> Any:
        return np.interp(time, [0, end], [LEFT, RIGHT]).round(1)

    def y(value: Any) -> Any:
        return np.interp(value, [low, high], [BOTTOM, TOP]).round(1)

    def points(times: np.ndarray, values: np.ndarray) -> str:
        return ",".join(map(repr, np.column_stack([x(times), y(values)]).ravel().tolist()))

    mark = None
    if blamed:
        left, right = float(x(blamed[0])), float(x(blamed[1]))
        width = max(right - left, _LEAST_MARK)
        mark = round((left + right - width) / 2, 1), round(width, 1)
    rows = _thinned(values)
    return Chart(
        channel,
        points(times[rows], values[rows]),
        points(np.r_[band_times, band_times[::-1]], np.r_[lower, upper[::-1]]),
        mark,
        [(float(x(value)), label) for value, label in _ticks(0, end)],
        [(float(y(value)), label) for value, label in _ticks(low, high)],
    )
