"""One HTML file that says when things went wrong, which sensor showed it and what that read."""

import base64
import hashlib
import json
import os
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import numpy as np

from commonspace.detection.normal import COVERAGE
from commonspace.detection.review import Details, Review
from commonspace.incident_report import sentences
from commonspace.incident_report.axis import Axis
from commonspace.incident_report.closeup import Closeups
from commonspace.incident_report.listing import incident_line, worst_rows
from commonspace.incident_report.readings import Readings, overview_of
from commonspace.incident_report.timeline import MOST_MARKS, colour_of, timeline_of
from commonspace.io.atomic import atomic
from commonspace.io.tables.sheet import listed
from commonspace.reporting.render import html

MOST_LISTED = 40  # incidents
_PACKAGE = "commonspace.incident_report"
_LIBRARY = ("bokeh.min.js", "bokeh-api.min.js")
_SCRIPTS = ("charts", "clock", "line", "timeline", "moving", "closeup", "overview", "page")


def _scripts() -> list[str]:
    """Bokeh's, which are read without importing its package, and the page's own."""
    bokeh = metadata.distribution("bokeh")
    library = [bokeh.locate_file(f"bokeh/server/static/js/{name}") for name in _LIBRARY]
    folder = resources.files(_PACKAGE) / "scripts"
    return [
        *(Path(str(path)).read_text(encoding="utf-8") for path in library),
        "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS),
    ]


def _policy(scripts: list[str]) -> str:
    """The browser may run these scripts alone, and may fetch and send nothing."""
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else vars(value)


def _json(value: Any) -> str:
    """Without a `<`, no text can end the element that holds it."""
    text = json.dumps(value, default=_plain, separators=(",", ":"), allow_nan=False)
    return text.replace("<", r"\u003c")


def _title(details: Details) -> str:
    """The files' names. A recording that was made of several files lists them with commas."""
    names = [name for source in details.sources for name in (source.name or "").split(", ") if name]
    return listed([Path(name).name for name in dict.fromkeys(names)], 3) or "Review"


def _level(review: Review) -> str:
    if review.healthy:
        return "healthy"
    return "faulty" if len(review.summary.incidents) else "doubtful"


def report_page(review: Review) -> str:
    details, summary, scripts = review.details, review.summary, _scripts()
    assert details
    readings, axis = Readings(review, details), Axis.of(details.sources)
    shown = sentences.worst_incidents(review, MOST_LISTED)
    extremes = sentences.untold_extremes(review, shown)
    closeups = Closeups(readings, axis, len(shown))
    timeline, overview = timeline_of(review, readings, axis, extremes), overview_of(readings)
    names = enumerate(details.views.names)
    views = [{"name": str(name), "colour": colour_of(view)} for view, name in names]
    charts = {
        "rate": summary.false_alarm_rate,
        "views": views,
        "axis": axis.for_charts(),
        "timeline": timeline,
        "overview": overview,
        "closeups": [closeups.of(incident) for incident in shown],
    }
    blamed = [str(line.sensor) for line in [*shown, *extremes]]
    lists_rows = axis.kind == "row" or _level(review) == "doubtful"
    return html(
        "report.html",
        _PACKAGE,
        source=_title(details),
        policy=_policy(scripts),
        level=_level(review),
        headline=sentences.headline(review),
        alarms=sentences.alarms(review),
        missing_data=list(sentences.missing_data(review, axis.name_rows)),
        notes=[*sentences.ranking(review), *summary.notes],
        units=[] if review.units is None else list(review.units.itertuples()),
        incidents=[incident_line(incident, review, readings, axis) for incident in shown],
        n_incidents=len(summary.incidents),
        extremes=[sentences.extreme_sentence(extreme, axis.name_rows) for extreme in extremes],
        rows=worst_rows(readings, axis) if lists_rows else [],
        can_expect=details.expected is not None,
        coverage=COVERAGE,
        most_marks=MOST_MARKS,
        views=views,
        timeline=timeline,
        overview=overview,
        first_sensor=blamed[0] if blamed else None,
        charts=_json(charts),
        scripts=scripts,
    )


def write_report(review: Review, path: str | os.PathLike[str]) -> None:
    page = report_page(review).encode()
    with atomic(Path(path).expanduser()) as partial:
        partial.write_bytes(page)
