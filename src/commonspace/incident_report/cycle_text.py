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
    for number, run in enumerate(rejected.head(_MOST_LISTED).itertuples(), start=1):
        yield f"{number:>3}. {run.Index}: {finding(review, run)}"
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
    return {
        "headline": headline(review),
        "runs": len(review.runs),
        "false_alarm_rate": review.false_alarm_rate,
        "rejected": records(review.rejected.rename_axis("run").reset_index()),
        "labels": None if is_faulty is None else against_labels(review, is_faulty),
    }
