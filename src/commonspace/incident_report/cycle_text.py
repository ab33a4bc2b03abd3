"""A review of runs in words and as JSON. The terminal and the page share these sentences."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from commonspace.incident_report.text import records, shares
from commonspace.incident_report.wording import compared, counted
from commonspace.signals.cycle_review import CycleReview
from commonspace.signals.cycles import DURATION

_MOST_LISTED = 20


def headline(review: CycleReview) -> str:
    return f"{review.runs['alarm'].sum():,} of {counted(len(review.runs), 'run')} rejected."


def by_chance(review: CycleReview) -> str:
    rate = review.false_alarm_rate
    return (
        f"If all were normal, about {rate * len(review.runs):,.1f} would be, at the false-alarm "
        f"rate of {100 * rate:g}%."
    )


def names_of(review: CycleReview, positions: np.ndarray) -> list[str]:
    """What some runs are called. Two files may use the same names, so each then names its file."""
    has_several_files = len({piece.signal.name for piece in review.pieces}) > 1
    names = []
    for position in positions.tolist():
        name, file = str(review.runs.index[position]), review.pieces[position].signal.name
        names.append(f"{name} in {file}" if has_several_files and file != name else name)
    return names


def time_title(review: CycleReview) -> str:
    return review.cycles.time_ or "row"


def finding(review: CycleReview, run: Any) -> str:
    """`run` is a named tuple with the columns of `CycleReview.runs`."""
    if pd.isna(run.channel):
        return f"it {run.finding}, and cannot be judged"
    text = f"{run.channel} {run.finding}"
    if run.channel != DURATION:
        step = review.cycles.span_ / review.cycles.n_parts_
        decimals = max(0, 1 - int(np.floor(np.log10(step)))) if review.cycles.time_ else 0
        ends = dict.fromkeys(f"{time:.{decimals}f}" for time in (run.start, run.end))
        text += f" at {time_title(review)} {' to '.join(ends)}"
    if not pd.isna(run.reading):
        text += " ({}, expected {})".format(*compared(run.reading, run.expected))
    return text


def against_labels(review: CycleReview, is_faulty: np.ndarray) -> dict[str, int]:
    is_rejected = review.runs["alarm"].to_numpy()
    return {
        "faulty": int(is_faulty.sum()),
        "caught": int((is_faulty & is_rejected).sum()),
        "normal": int((~is_faulty).sum()),
        "false_alarms": int((~is_faulty & is_rejected).sum()),
    }


def lines(review: CycleReview, is_faulty: np.ndarray | None = None) -> Iterator[str]:
    """`is_faulty` has each run's label."""
    rejected = review.rejected
    yield f"{headline(review)} {by_chance(review)}"
    names = names_of(review, review.worst_first[:_MOST_LISTED])
    for number, (name, run) in enumerate(zip(names, rejected.itertuples(), strict=False), start=1):
        yield f"{number:>3}. {name}: {finding(review, run)}"
    if len(rejected) > _MOST_LISTED:
        yield f"     and {len(rejected) - _MOST_LISTED:,} more. -o writes them all."
    if rejected["channel"].count():
        yield f"To blame: {shares(Counter(rejected['channel'].dropna()))}"
    if is_faulty is not None:
        yield (
            "By the labels: {caught:,} of {faulty:,} faulty run(s) rejected, and {false_alarms:,} "
            "of {normal:,} normal one(s)."
        ).format(**against_labels(review, is_faulty))


def for_json(review: CycleReview, is_faulty: np.ndarray | None = None) -> dict[str, Any]:
    rejected, names = review.rejected, names_of(review, review.worst_first)
    return {
        "headline": headline(review),
        "runs": len(review.runs),
        "false_alarm_rate": review.false_alarm_rate,
        "rejected": records(rejected.assign(run=names)[["run", *rejected]]),
        "labels": None if is_faulty is None else against_labels(review, is_faulty),
    }
