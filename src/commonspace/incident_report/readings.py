"""The readings behind a review, as the page looks them up, and each sensor over the whole file."""

import base64
import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from commonspace.detection.review import Details, Review
from commonspace.incident_report.wording import text_of

_POINTS_IN_ALL = 200_000  # of all sensors together
_LEAST_POINTS, _MOST_POINTS = 100, 20_000  # of each sensor
_MOST_BREAKS = 200
_MOST_CATEGORIES, _LONGEST_CATEGORY = 100, 40
_LARGEST = 1e38  # in single precision


def packed(values: np.ndarray) -> str:
    """The bytes of an array, compressed and in base 64."""
    return base64.b64encode(zlib.compress(values.tobytes(), 1)).decode()


class Readings:
    """Rows are positions in the review. Columns go by name."""

    def __init__(self, review: Review, details: Details) -> None:
        self.details, self._spans = details, review.spans
        names = details.sources[0].table.columns
        self.columns = names[np.unique(np.concatenate(details.views.columns))].tolist()
        self.n_rows = len(details.rows)
        gaps = review.summary.gaps.sort_values("seconds", ascending=False, kind="stable")
        self.gaps = gaps["end"].to_numpy(int)  # the row after each, the longest first
        self.starts = np.array([span.start for span in review.spans])  # of the recordings

    def cells(self, column: Any, start: int, stop: int) -> pd.Series:
        parts = [
            source.table[column].iloc[max(start - span.start, 0) : stop - span.start]
            for source, span in zip(self.details.sources, self._spans, strict=True)
            if start < span.stop and span.start < stop
        ]
        return parts[0] if len(parts) == 1 else pd.concat(parts)

    def numbers(self, column: Any, start: int, stop: int) -> np.ndarray:
        return np.asarray(self.cells(column, start, stop).to_numpy(float, na_value=np.nan))

    def texts(self, cells: pd.Series) -> list[str | None]:
        return [text_of(cell)[:_LONGEST_CATEGORY] or None for cell in cells]

    def sensor_number(self, column: Any) -> int | None:
        """Its position in `expected` and `normal`. A category has none, nor has an old model."""
        expected = self.details.expected
        if expected is None or column not in expected.columns:
            return None
        return int(expected.columns.get_loc(column))

    def is_category(self, column: Any) -> bool:
        has_expected = self.details.expected is not None
        return has_expected and column in self.columns and self.sensor_number(column) is None

    def training_range(self, column: Any) -> tuple[float, float] | None:
        normal, sensor = self.details.normal, self.sensor_number(column)
        if normal is None or sensor is None or np.isnan(normal.low[sensor]):
            return None
        return float(normal.low[sensor]), float(normal.high[sensor])

    def other_cells(self, row: int) -> dict[str, str]:
        """A row's number in its file, and its cells that are no measurements."""
        number = int(np.searchsorted(self.starts, row, side="right")) - 1
        source, row = self.details.sources[number], row - self.starts[number]
        cells = {} if source.label is None else {"File": str(source.label)}
        if source.other_columns is not None:
            others = source.other_columns.items()
            cells |= {str(name): text_of(column.iloc[row]) for name, column in others}
        return cells


@dataclass(frozen=True)
class Trace:
    """One column over the whole file."""

    name: str
    # The lowest reading at each point and then the highest, in single precision. They are counted
    # from the `origin`, so that small changes of a large value survive.
    values: str
    origin: float
    normal: tuple[float, float] | None  # the range in training
    categories: list[str | None]  # what the values 0, 1 and so on stand for, if it is no sensor


@dataclass(frozen=True)
class Overview:
    rows: list[int]  # the first of those that each point stands for
    breaks: list[int]  # the rows that follow a gap or start a recording
    rows_per_point: int  # at most
    traces: list[Trace]


def overview_of(readings: Readings) -> Overview:
    n_points = min(max(_POINTS_IN_ALL // len(readings.columns), _LEAST_POINTS), _MOST_POINTS)
    stride = math.ceil(readings.n_rows / n_points)
    breaks = np.union1d(readings.gaps[:_MOST_BREAKS], readings.starts[:_MOST_BREAKS])
    rows = np.union1d(np.arange(0, readings.n_rows, stride), breaks)
    traces = [_trace(readings, column, rows) for column in readings.columns]
    return Overview(rows.tolist(), breaks.tolist(), stride, traces)


def _trace(readings: Readings, column: Any, rows: np.ndarray) -> Trace:
    categories = []
    if readings.is_category(column):
        codes, found = pd.factorize(readings.cells(column, 0, readings.n_rows))
        values = np.where(codes < 0, np.nan, np.minimum(codes, _MOST_CATEGORIES))
        categories = [*readings.texts(found[:_MOST_CATEGORIES]), "another"][: len(found)]
    else:
        values = readings.numbers(column, 0, readings.n_rows)
    ends = np.array([np.fmin.reduceat(values, rows), np.fmax.reduceat(values, rows)])
    known = ends[np.isfinite(ends)]
    origin = float(np.quantile(known, 0.5, method="lower")) if len(known) else 0.0
    shifted = (ends / 2 - origin / 2).clip(-_LARGEST / 2, _LARGEST / 2) * 2
    normal = readings.training_range(column)
    return Trace(str(column), packed(shifted.astype("<f4")), origin, normal, categories)
