"""The lines of the page's two tables: the incidents, and the worst rows."""

import shlex
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from commonspace.detection.review import Review
from commonspace.detection.sources import unit_of
from commonspace.incident_report.axis import Axis
from commonspace.incident_report.readings import Readings
from commonspace.incident_report.sentences import incident_sentence, subject_of
from commonspace.incident_report.timeline import colour_of
from commonspace.incident_report.wording import compared, text_of

_WORST_ROWS = 20
_OTHER_COLUMNS = 4
_KNOWN_CATEGORY = "a category seen in training"


@dataclass(frozen=True)
class IncidentLine:
    subject: str
    recording: str
    start: str
    end: str
    length: str
    reading: str
    expected: str
    kind: str
    view: str
    colour: str
    sentence: str
    command: str  # that tells the model that this was fine


def incident_line(incident: Any, review: Review, readings: Readings, axis: Axis) -> IncidentLine:
    category, length = "", axis.length(incident.start, incident.end)
    if incident.kind in ("dead", "outage"):
        reading, expected = "none", ""
    elif readings.is_category(incident.sensor):
        cells = readings.cells(incident.sensor, incident.start, incident.end + 1)
        category = ", ".join(map(str, cells.mode()[:1]))
        reading, expected = category, _KNOWN_CATEGORY
    elif incident.kind == "pattern":
        reading, expected = "{} to {}".format(*compared(incident.low, incident.high)), ""
    else:
        reading, expected = compared(incident.reading, incident.expected)
    return IncidentLine(
        subject_of(incident),
        text_of(incident.recording),
        axis.name_rows(incident.start, incident.start),
        "still going on" if incident.ongoing else axis.name_rows(incident.end, incident.end),
        length,
        reading,
        expected,
        incident.kind,
        str(incident.view),
        colour_of(list(readings.details.views.names).index(incident.view)),
        incident_sentence(incident, axis.name_rows, length, category),
        _update_command(incident, review),
    )


def _update_command(incident: Any, review: Review) -> str:
    """It is empty unless the rows come from one file that `update` can read again."""
    assert review.details
    pairs = zip(review.details.sources, review.spans, strict=True)
    source, rows = next((source, rows) for source, rows in pairs if incident.start < rows.stop)
    if source.row_numbers is None or not source.name or not Path(source.name).is_file():
        return ""
    ends = source.table.index[[incident.start - rows.start, incident.end - rows.start]]
    start, end = map(str, ends.total_seconds() if ends.dtype.kind == "m" else ends)
    words = ["commonspace", "update", "MODEL", source.name, "--from", start, "--to", end]
    if unit := unit_of(source.table):
        words += ["--of", unit]
    return shlex.join([*words, "-o", "MODEL"])


def worst_rows(readings: Readings, axis: Axis) -> list[list[tuple[str, str]]]:
    """The strangest alarms, each as pairs of a heading and a cell."""
    details, lines = readings.details, []
    alarms = np.flatnonzero(details.is_scored & details.rows["alarm"].to_numpy())
    order = np.argsort(details.rows["score"].to_numpy()[alarms], kind="stable")
    for row in alarms[order[:_WORST_ROWS]].tolist():
        score, view, sensor = (
            details.rows[name].iloc[row] for name in ("score", "blame", "sensor")
        )
        line = [("Row" if axis.kind == "row" else "Time", axis.name(row))]
        if details.expected is not None:
            if readings.is_category(sensor):
                values = text_of(readings.cells(sensor, row, row + 1).iloc[0]), _KNOWN_CATEGORY
            else:
                reading = readings.numbers(sensor, row, row + 1)[0]
                values = compared(reading, details.expected[sensor].iloc[row])
            line += [("Sensor", str(sensor)), ("Reading", values[0]), ("Expected", values[1])]
        line += [("View", str(view)), ("Score", f"{score:.1f}")]
        lines.append([*line, *islice(readings.other_cells(row).items(), _OTHER_COLUMNS)])
    return lines
