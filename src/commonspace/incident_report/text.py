"""A review as the lines that `commonspace score` prints, as JSON, and as a table of incidents."""

from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from commonspace.detection.incidents.metrics import Outcome
from commonspace.detection.review import Review
from commonspace.incident_report import sentences
from commonspace.incident_report.wording import counted
from commonspace.io.tables.sheet import listed

_MOST_INCIDENTS, _MOST_EXTREMES = 20, 5


def _name_rows(review: Review, first: int, last: int) -> str:
    labels = review.labels
    start, end = (first, last) if labels is None else (labels.loc[first], labels.loc[last])
    if isinstance(start, Integral):
        return f"row {start}" if first == last else f"rows {start} to {end}"
    return str(start) if first == last else f"{start} to {end}"


def lines(review: Review, outcomes: Sequence[Outcome] = ()) -> Iterator[str]:
    """`outcomes` compare each recording's incidents with its labels."""
    summary, name_rows = review.summary, partial(_name_rows, review)
    n_incidents = len(summary.incidents)
    yield from summary.notes
    yield (
        f"{n_incidents:,} incident(s), worst first:" if n_incidents else sentences.headline(review)
    )
    shown = sentences.worst_incidents(review, _MOST_INCIDENTS)
    for number, incident in enumerate(shown, start=1):
        sentence = sentences.incident_sentence(incident, name_rows, counted(incident.rows, "row"))
        yield f"{number:>3}. {sentence}"
    if n_incidents > len(shown):
        yield f"     and {n_incidents - len(shown):,} more. --incidents writes them all."
    if extremes := sentences.untold_extremes(review, shown)[:_MOST_EXTREMES]:
        yield "Extreme readings, worst first:"
        yield from (f"     {sentences.extreme_sentence(one, name_rows)}" for one in extremes)
    yield from sentences.ranking(review)
    if outcomes:
        yield _labels_sentence(_against_labels(outcomes))
    yield sentences.alarms(review)
    if n_incidents and summary.counts.alarms_by_view:
        yield f"To blame: {shares(summary.counts.alarms_by_view)}"
    if n_incidents and summary.counts.alarms_by_sensor:
        yield f"Sensors: {shares(summary.counts.alarms_by_sensor)}"
    yield from sentences.missing_data(review, name_rows)


def shares(counts: Any) -> str:
    return listed([f"{name} {n / counts.total():.0%}" for name, n in counts.most_common()], 8)


def _against_labels(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    n_faults = sum(outcome.faults for outcome in outcomes)
    n_caught = sum(outcome.caught for outcome in outcomes)
    delays = [delay for outcome in outcomes for delay in outcome.delays]
    return {
        "faults": n_faults,
        "caught": n_caught,
        "missed": n_faults - n_caught,
        "false_incidents": sum(outcome.false_incidents for outcome in outcomes),
        "median_delay_rows": float(np.median(delays)) if delays else None,
    }


def _labels_sentence(totals: dict[str, Any]) -> str:
    sentence = (
        "By the labels: {caught:,} of {faults:,} fault(s) caught, {missed:,} missed, "
        "{false_incidents:,} false incident(s)."
    )
    if totals["caught"]:
        sentence += " The median delay is {median_delay_rows:g} row(s)."
    return sentence.format(**totals)


def incidents_table(review: Review) -> pd.DataFrame:
    """The incidents, worst first. With several files, a first column names the file."""
    incidents = review.incidents.sort_values("severity", ascending=False, kind="stable")
    names = dict.fromkeys(["view", "sensor", "kind", "recording"], "string")
    incidents = incidents.astype(names).reset_index(drop=True)
    if len(review.spans) > 1 and review.units is None:
        incidents.insert(0, "file", incidents["recording"])
    return incidents


def records(table: pd.DataFrame) -> Any:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def for_json(review: Review, outcomes: Sequence[Outcome] = ()) -> dict[str, Any]:
    summary, counts = review.summary, review.summary.counts
    name_rows = partial(_name_rows, review)
    return {
        "healthy": review.healthy,
        "headline": sentences.headline(review),
        "rows": counts.rows,
        "scored_rows": counts.scored_rows,
        "empty_cells": counts.empty_cells,
        "alarms": counts.alarms,
        "false_alarm_rate": summary.false_alarm_rate,
        "alarms_by_view": {str(view): n for view, n in counts.alarms_by_view.most_common()},
        "alarms_by_sensor": {str(name): n for name, n in counts.alarms_by_sensor.most_common()},
        "incidents": records(incidents_table(review)),
        "units": None if review.units is None else records(review.units),
        "extremes": records(review.extremes),
        "gaps": records(review.gaps),
        "gap_share": summary.gap_share,
        "missing_data": list(sentences.missing_data(review, name_rows)),
        "labels": _against_labels(outcomes) if outcomes else None,
        "notes": summary.notes,
    }
