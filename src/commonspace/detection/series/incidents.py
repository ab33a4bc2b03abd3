"""The incidents in one stretch of rows."""

from dataclasses import dataclass, replace

import numpy as np

from commonspace.detection.model import RowModel
from commonspace.detection.series.accumulation import rises
from commonspace.detection.series.model import Findings, SeriesModel
from commonspace.detection.series.silence import ends_of

MEMORY = 100  # rows, after which the means have forgotten a reading
_ECHO = 48  # rows, for which they may still show a fault that has ended
_ENOUGH_ROWS = 20_000  # to tell whether one sensor explains an incident
_LOUDEST = 4.0  # deviations


@dataclass(frozen=True)
class Incident:
    first: int
    last: int
    column: int  # of the table
    kind: str
    p_value: float = 0.0

    def overlaps(self, other: "Incident") -> bool:
        return self.first <= other.last and other.first <= self.last


class Trace:
    """As much of the findings on one stretch as its incidents depend on."""

    def __init__(self, rows: RowModel, series: SeriesModel, table: np.ndarray) -> None:
        self._rows, self._series, self._table, shape = rows, series, table, table.shape
        self._strangeness, self._blame = np.empty(shape[0]), np.empty(shape, np.float32)
        self._deviations = np.empty((shape[0], len(series.levels.means)), np.float32, order="F")
        self._is_whole = np.ones(shape[0], bool)  # whether no sensor is silent
        self._silences: dict[tuple[int, int, str], int] = {}

    def add(self, part: slice, found: Findings) -> None:
        self._strangeness[part] = np.nan_to_num(found.strangeness)
        self._blame[part] = np.fmax(found.blame, 0).clip(max=1e9)
        self._deviations[part] = found.deviations.clip(-1e9, 1e9)
        for kind, lengths in found.silent.items():
            self._is_whole[part] &= ~lengths.any(axis=1)
            for row, column, length in ends_of(lengths):
                self._silences[part.start + row - length + 1, column, kind] = part.start + row

    def incidents(self) -> list[Incident]:
        silences = self._joined_silences()
        deviations = [
            incident
            for incident in self._with_shifts(self._strange_runs())
            if not any(_explains(silence, incident) for silence in silences)
        ]
        return sorted(deviations + silences, key=lambda incident: incident.first)

    def _joined_silences(self) -> list[Incident]:
        """A sensor that stirs for a moment and falls silent again has one incident."""
        by_sensor: dict[tuple[int, str], list[Incident]] = {}
        for (first, column, kind), last in sorted(self._silences.items()):
            own = by_sensor.setdefault((column, kind), [])
            if own and first - own[-1].last <= MEMORY:
                first = own.pop().first
            own.append(Incident(first, last, column, kind))
        return [incident for own in by_sensor.values() for incident in own]

    def _strange_runs(self) -> list[Incident]:
        rule, found = self._series.accumulation, []
        steps = rule.steps(self._strangeness)
        for first, last, peak in rises(steps, rule.threshold, rule.threshold):
            column = self._most_blamed(first, last)
            end = self._without_echo(first, last, column)
            found.append(Incident(first, end, column, "deviation", rule.p_value(peak)))
        return found

    def _most_blamed(self, first: int, last: int) -> int:
        lead = min(first, MEMORY)
        table = self._table[first - lead : min(last + 1, first + _ENOUGH_ROWS)]
        if (culprit := self._series.lone_culprit(self._rows, table, lead)) is not None:
            return culprit
        # Every row has the same say, so that a wild late stage does not outvote the rest.
        blame, is_whole = self._blame[first : last + 1], self._is_whole[first : last + 1]
        if np.count_nonzero(is_whole) > _ECHO:
            blame = blame[is_whole]
        shares = blame / (blame.max(axis=1, keepdims=True) + 1e-9)
        return int(np.mean(shares**2, axis=0).argmax())

    def _without_echo(self, first: int, last: int, column: int) -> int:
        """The row after which the sensor's own deviations are likelier normal than faulty."""
        if last == len(self._strangeness) - 1 or column >= self._deviations.shape[1]:
            return last
        sizes = np.fmin(np.abs(self._deviations[first : last + 1, column]), _LOUDEST)
        variance = max(float(np.mean(sizes**2)), 1.01)
        totals = np.cumsum(sizes**2 * (1 - 1 / variance) - np.log(variance))
        earliest = max(len(totals) // 2, len(totals) - _ECHO)
        return first + earliest + int(totals[earliest:].argmax())

    def _with_shifts(self, incidents: list[Incident]) -> list[Incident]:
        """A shift joins the incidents of its sensor, and gives way to those of any other."""
        shifts = self._series.shifts(self._deviations)
        for first, last, column, p_value in sorted(shifts, key=lambda shift: shift[-1]):
            shift = Incident(first, last, column, "deviation", p_value)
            inside = [own for own in incidents if own.overlaps(shift)]
            if any(own.column != column for own in inside):
                continue
            if len(inside) == 1 and 2 * (inside[0].last - inside[0].first) > last - first:
                continue  # That incident has the sharper ends.
            for own in inside:
                incidents.remove(own)
                shift = replace(
                    shift,
                    first=min(shift.first, own.first),
                    last=max(shift.last, own.last),
                    p_value=min(shift.p_value, own.p_value),
                )
            incidents.append(shift)
        return incidents


def _explains(silence: Incident, deviation: Incident) -> bool:
    """A sensor that falls silent disturbs its own terms, and for a while the others'."""
    if not silence.first - _ECHO <= deviation.first <= silence.last:
        return False
    until = silence.last if silence.column == deviation.column else silence.first
    return silence.first <= deviation.last <= until + MEMORY


def values_of(
    rows: RowModel, series: SeriesModel, table: np.ndarray, incident: Incident
) -> tuple[float, float]:
    """What the incident's sensor read, and what it should have."""
    n_sensors, lead = len(rows.layout.sensors), min(incident.first, MEMORY)
    if incident.column >= n_sensors:
        return np.nan, np.nan
    table = table[incident.first - lead : incident.last + 1]
    suspects = np.zeros((len(table), n_sensors), bool)
    suspects[max(lead, 1) :, incident.column] = True
    expected = series.expected(rows, table, suspects)[lead:, incident.column]
    return typical_pair(table[lead:, incident.column], expected)


def typical_pair(readings: np.ndarray, expected: np.ndarray) -> tuple[float, float]:
    """The medians of both, in the half of the rows where they are furthest apart."""
    distances = np.abs(readings - expected)
    if np.isnan(distances).all():
        return np.nan, float(np.median(expected))
    worst = distances >= np.nanmedian(distances)
    return float(np.median(readings[worst])), float(np.median(expected[worst]))
