"""The incidents in one stretch of rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from commonspace.detection.model import RowModel
from commonspace.detection.series.history import History, stretches
from commonspace.detection.series.model import SeriesModel

CHUNK = 20_000  # rows
_MEMORY = 100  # rows, after which the means have forgotten a reading


@dataclass(frozen=True)
class Incident:
    first: int
    last: int
    column: int  # of the table
    kind: str
    p_value: float = 0.0


def incidents_in(rows: RowModel, series: SeriesModel, table: np.ndarray) -> list[Incident]:
    history, rule = History(), series.accumulation
    strangeness, blame = np.empty(len(table)), np.empty(table.shape, np.float32)
    silences: dict[tuple[int, int, str], int] = {}
    for part in stretches(np.zeros(len(table), bool), CHUNK):
        found = series.examine(rows, table[part], history)
        strangeness[part], blame[part] = found.strangeness, np.nan_to_num(found.blame).clip(0, 1e9)
        for kind, lengths in found.silent.items():
            for row, column, length in _ends(lengths):
                silences[part.start + row - length + 1, column, kind] = part.start + row
    silent = [Incident(first, last, j, kind) for (first, j, kind), last in silences.items()]

    deviations = []
    for first, last, peak in rule.rises(strangeness, rule.threshold):
        if peak > rule.threshold:
            column = int(np.mean(blame[first : last + 1] ** 2, axis=0).argmax())
            incident = Incident(first, last, column, "deviation", rule.p_value(peak))
            if not any(_explains(silence, incident) for silence in silent):
                deviations.append(incident)
    return sorted(silent + deviations, key=lambda incident: incident.first)


def _ends(lengths: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """The last row of each silence, its column and its length."""
    is_last = lengths > 0
    is_last[:-1] &= lengths[1:] <= lengths[:-1]
    for row, column in np.argwhere(is_last).tolist():
        yield row, column, int(lengths[row, column])


def _explains(silence: Incident, deviation: Incident) -> bool:
    """A sensor that falls silent disturbs its own terms, and for a while the others'."""
    until = silence.last if silence.column == deviation.column else silence.first
    return silence.first <= deviation.last <= until + _MEMORY and deviation.first <= silence.last


def values_of(
    rows: RowModel, series: SeriesModel, table: np.ndarray, incident: Incident
) -> tuple[float, float]:
    """The sensor's median reading in the half of the rows that are furthest off; and expected."""
    n_sensors, lead = len(rows.layout.sensors), min(incident.first, _MEMORY)
    if incident.column >= n_sensors:
        return np.nan, np.nan
    table = table[incident.first - lead : incident.last + 1]
    suspects = np.zeros((len(table), n_sensors), bool)
    suspects[max(lead, 1) :, incident.column] = True
    expected = series.expected(rows, table, suspects)[lead:, incident.column]
    readings = table[lead:, incident.column]
    distances = np.abs(readings - expected)
    if np.isnan(distances).all():
        return np.nan, float(np.median(expected))
    worst = distances >= np.nanmedian(distances)
    return float(np.median(readings[worst])), float(np.median(expected[worst]))
