"""The lines of the page's two tables: the incidents, and the worst rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from commonspace.cli.report.axis import Axis
from commonspace.cli.report.closeup import Closeups
from commonspace.cli.report.expectation import can_expect
from commonspace.cli.report.timeline import colour_of, view_names
from commonspace.cli.report.wording import compared, subject_of, text_of
from commonspace.cli.scored import Scored

_WORST_ROWS = 20
_CARRIED_COLUMNS = 4
_KNOWN_CATEGORY = "a category seen in training"


@dataclass(frozen=True)
class IncidentLine:
    start: str
    end: str
    duration: str
    subject: str
    view: str
    colour: str
    reading: str
    expected: str
    kind: str
    sentence: str


def _is_category(scored: Scored, sensor: Any) -> bool:
    return sensor in scored.table.columns[list(scored.detector.model_.categories)]


def incident_line(scored: Scored, axis: Axis, incident: Any) -> IncidentLine:
    subject, view = subject_of(incident), str(incident.view)
    if _is_category(scored, incident.sensor):
        cells = scored.table[incident.sensor].iloc[incident.first : incident.last + 1]
        reading, expected = ", ".join(map(str, cells.mode()[:1])), _KNOWN_CATEGORY
    else:
        values = pd.to_numeric(pd.Series([incident.reading, incident.expected])).astype(float)
        reading, expected = compared(*values)

    if incident.kind == "dead":
        finding, reading = "gave no reading", "none"
    elif incident.kind == "outage":
        finding, reading = "fell silent, as did all other sensors", reading or "none"
    elif incident.kind == "pattern":
        finding = "followed an unusual pattern"
    elif incident.kind == "frozen":
        finding = f"was frozen at {reading}"
    elif reading and expected:
        finding = f"read {reading}, where {expected} was expected"
    else:
        finding = "was out of the ordinary"
    start, end = text_of(incident.start), text_of(incident.end)
    if scored.clock is None:
        start, end = f"row {start}", f"row {end}"
    duration = axis.duration(incident.first, incident.last)
    sentence = f"From {start} to {end} ({duration}), {subject} {finding}."
    if incident.episodes > 1:
        sentence += f" It came in {incident.episodes:,} episodes."
    if incident.ongoing:
        sentence += " It is still going on."
    colour = colour_of(view_names(scored).index(view))
    return IncidentLine(
        start, end, duration, subject, view, colour, reading, expected, incident.kind, sentence
    )


def _values(scored: Scored, closeups: Closeups, row: int) -> tuple[str, str, str]:
    """The sensor to blame for an alarm, its reading and its expected value."""
    sensor = scored.scores["sensor"].iloc[row]
    column = list(map(str, scored.table.columns)).index(str(sensor))
    cell = scored.table.iloc[row, column]
    if _is_category(scored, sensor):
        return str(sensor), text_of(cell), _KNOWN_CATEGORY
    reading = np.nan if pd.isna(cell) else float(cell)
    return str(sensor), *compared(reading, closeups.expected_in(row, column))


def worst_rows(scored: Scored, closeups: Closeups) -> list[list[tuple[str, str]]]:
    """The strangest alarms, each as pairs of a heading and a cell."""
    scores, clock, lines = scored.scores.reset_index(drop=True), scored.clock, []
    alarms = scores["score"][scores["alarm"].to_numpy(bool, na_value=False)]
    carried = scored.carried.drop(columns=list(clock.columns) if clock else [], errors="ignore")
    for row, score in alarms.nsmallest(_WORST_ROWS).items():
        line = [("Row", str(scored.row_numbers[row]))]
        if clock:
            line.append(("Time", text_of(clock.text.iloc[row])))
        if can_expect(scored.detector):
            values = _values(scored, closeups, row)
            line += zip(("Sensor", "Reading", "Expected"), values, strict=True)
        line += [("View", text_of(scores["blame"].iloc[row])), ("Score", f"{score:.1f}")]
        for name, cells in carried.iloc[:, :_CARRIED_COLUMNS].items():
            line.append((str(name), text_of(cells.iloc[row])))
        lines.append(line)
    return lines
