"""One HTML file that says when things went wrong, which sensor showed it and what that read."""

import base64
import hashlib
import json
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import numpy as np

from commonspace.cli.report.axis import Axis
from commonspace.cli.report.closeup import Closeups
from commonspace.cli.report.expectation import COVERAGE, can_expect
from commonspace.cli.report.health import health_of
from commonspace.cli.report.listing import incident_line, worst_rows
from commonspace.cli.report.timeline import MOST_MARKS, colour_of, timeline_of, view_names
from commonspace.cli.scored import Scored
from commonspace.reporting.render import html

MOST_LISTED = 40  # incidents
_PACKAGE = "commonspace.cli.report"
_LIBRARY = ("bokeh.min.js", "bokeh-api.min.js")
_SCRIPTS = ("charts.js", "timeline.js", "closeup.js", "page.js")


def _scripts() -> list[str]:
    """Bokeh's, which are read without importing its package, and the page's own."""
    bokeh = metadata.distribution("bokeh")
    library = [bokeh.locate_file(f"bokeh/server/static/js/{name}") for name in _LIBRARY]
    folder = resources.files(_PACKAGE) / "scripts"
    return [
        *(Path(str(path)).read_text(encoding="utf-8") for path in library),
        "\n".join((folder / name).read_text(encoding="utf-8") for name in _SCRIPTS),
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


def report_page(scored: Scored) -> str:
    axis, scripts = Axis.of(scored), _scripts()
    listed = list(scored.incidents.head(MOST_LISTED).itertuples())
    closeups, timeline = Closeups(scored, axis, len(listed)), timeline_of(scored, axis)
    health = health_of(scored, has_dead_sensor=bool(timeline.silences))
    views = [{"name": name, "colour": colour_of(k)} for k, name in enumerate(view_names(scored))]
    charts = {
        "rate": scored.detector.false_alarm_rate,
        "views": views,
        "axis": {"kind": axis.kind, "title": axis.title, "step": axis.step},
        "timeline": timeline,
        "closeups": [closeups.of(incident) for incident in listed],
    }
    lists_rows = scored.clock is None or health.level == "doubtful"
    return html(
        "report.html",
        _PACKAGE,
        source=scored.source,
        policy=_policy(scripts),
        health=health,
        incidents=[incident_line(scored, axis, incident) for incident in listed],
        n_incidents=len(scored.incidents),
        rows=worst_rows(scored, closeups) if lists_rows else [],
        n_empty=int(scored.scores["empty_cells"].sum()),
        n_unjudged=int(scored.scores["score"].isna().sum()),
        can_expect=can_expect(scored.detector),
        coverage=COVERAGE,
        most_marks=MOST_MARKS,
        views=views,
        timeline=timeline,
        charts=_json(charts),
        scripts=scripts,
    )
