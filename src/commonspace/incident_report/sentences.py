"""What a review says in words. The terminal, the JSON and the page share these sentences."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from commonspace.detection.review import Review
from commonspace.incident_report.wording import compared, counted, text_of
from commonspace.io.tables.sheet import listed

NameRows = Callable[[int, int], str]
"""Names the rows from one position to another, such as "rows 5 to 9" or "10:00 to 10:20"."""


def _with_units_named(review: Review, table: pd.DataFrame) -> pd.DataFrame:
    """A unit's name is often a bare number, which would puzzle in a sentence."""
    if review.units is None:
        return table
    is_unit = table["recording"].isin(review.units["unit"])
    named = "unit " + table["recording"].astype(str)
    return table.assign(recording=named.where(is_unit, table["recording"]))


def worst_incidents(review: Review, count: int) -> list[Any]:
    """Named tuples with the columns of `Summary.incidents`."""
    incidents = review.summary.incidents.sort_values("severity", ascending=False, kind="stable")
    return list(_with_units_named(review, incidents.head(count)).itertuples())


def headline(review: Review) -> str:
    summary = review.summary
    if review.healthy and not summary.counts.rows:
        return "No new rows."
    if review.healthy:
        return "No incident. Looks healthy."
    if len(summary.incidents):
        return f"{counted(len(summary.incidents), 'incident')}."
    if len(summary.extremes):
        return "No incident. But a reading is far from normal."
    return "No incident. But there are more alarms than is normal."


def alarms(review: Review) -> str:
    counts = review.summary.counts
    return (
        f"{counts.alarms:,} alarm(s) in {counts.scored_rows:,} rows "
        f"({counts.alarms / max(1, counts.scored_rows):.1%}); normal rows alone would raise about "
        f"{100 * review.summary.false_alarm_rate:g}%."
    )


def ranking(review: Review) -> Iterator[str]:
    """A sentence on a fleet's worst units."""
    if (units := review.units) is not None and len(units) > 1:
        faulty = units[units["incidents"] > 0]
        names = f", worst first: {listed(list(faulty['unit']), 10)}" if len(faulty) else ""
        yield f"{len(faulty):,} of {len(units):,} units have an incident{names}."


def missing_data(review: Review, name_rows: NameRows) -> Iterator[str]:
    """Sentences on gaps and empty cells."""
    summary, counts = review.summary, review.summary.counts
    if len(gaps := summary.gaps):
        longest = next(_with_units_named(review, gaps.nlargest(1, "seconds")).itertuples())
        share = f"{summary.gap_share:.0%}" if summary.gap_share >= 0.01 else "under 1%"
        which = "It runs" if len(gaps) == 1 else "The longest runs"
        yield (
            f"There are no rows for {share} of the time, in {counted(len(gaps), 'gap')}. "
            f"{which} from {name_rows(longest.start, longest.end)}{_in_recording(longest)}."
        )
    if counts.empty_cells:
        n_unscored = counts.rows - counts.scored_rows
        yield f"{counts.empty_cells:,} empty cell(s); {n_unscored:,} row(s) had no measurement."


def _in_recording(line: Any) -> str:
    return "" if pd.isna(line.recording) else f" in {line.recording}"


def _place(line: Any, rows: str) -> str:
    return rows if pd.isna(line.recording) else f"{line.recording}, {rows}"


def subject_of(incident: Any) -> str:
    """Its sensor, or its view if the model names no sensors."""
    return text_of(incident.sensor) or f"view {incident.view}"


def incident_sentence(incident: Any, name_rows: NameRows, length: str, category: str = "") -> str:
    """`category` is the value of the incident's column, if that is no sensor."""
    details = [length]
    if incident.episodes > 1:
        details.append(f"{incident.episodes:,} episodes")
    if incident.ongoing:
        details.append("still going on")
    place = _place(incident, name_rows(incident.start, incident.end))
    finding = f"{incident.sensor} is {category}" if category else _finding(incident)
    sentence = f"{place} ({', '.join(details)}): {finding}"
    if incident.others and incident.kind != "outage":
        sentence += f"; also {listed(list(map(str, incident.others)), 3)}"
    return sentence


def _finding(incident: Any) -> str:
    subject = subject_of(incident)
    if incident.kind == "outage":
        return "all sensors are silent"
    if incident.kind == "dead":
        return f"{subject} is dead"
    if incident.kind == "pattern":
        return f"{subject} follows an unusual pattern{_swing(incident)}"
    if pd.isna(incident.reading):
        return f"{subject} is off"
    reading, expected = compared(incident.reading, incident.expected)
    if incident.kind == "frozen":
        return f"{subject} is frozen at {reading}"
    verb = "drifts to" if incident.kind == "drift" else "reads"
    return f"{subject} {verb} {reading}, expected {expected}"


def _swing(incident: Any) -> str:
    """A pattern has no one reading. Its range is told, and the normal one if the two differ."""
    if pd.isna(incident.low):
        return ""
    swing = ", between {} and {}".format(*compared(incident.low, incident.high))
    normal_low, normal_high = incident.normal_low, incident.normal_high
    leaves_range = incident.low < normal_low or incident.high > normal_high
    if leaves_range or incident.high - incident.low < (normal_high - normal_low) / 2:
        swing += " (in training, {} to {})".format(*compared(normal_low, normal_high))
    return swing


def untold_extremes(review: Review, shown: list[Any]) -> list[Any]:
    """The extreme readings, without those that one of the incidents `shown` already tells of."""
    extremes = _with_units_named(review, review.summary.extremes).itertuples()
    return [one for one in extremes if not any(_tells_of(incident, one) for incident in shown)]


def _tells_of(incident: Any, extreme: Any) -> bool:
    if incident.sensor != extreme.sensor or not incident.start <= extreme.row <= incident.end:
        return False
    if incident.kind == "pattern":
        return bool(incident.low <= extreme.reading <= incident.high)
    return bool(
        2 * abs(incident.reading - incident.expected) >= abs(extreme.reading - extreme.expected)
    )


def extreme_sentence(extreme: Any, name_rows: NameRows) -> str:
    reading, expected = compared(extreme.reading, extreme.expected)
    place = _place(extreme, name_rows(extreme.row, extreme.row))
    return f"{place}: {extreme.sensor} reads {reading}, expected {expected}"
