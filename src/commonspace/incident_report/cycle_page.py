"""One HTML file that draws each rejected run over the band of normal runs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonspace.incident_report import cycle_chart, cycle_text
from commonspace.io.atomic import atomic
from commonspace.io.tables.sheet import listed
from commonspace.reporting.render import html
from commonspace.signals.cycle_review import CycleReview, curves_of
from commonspace.signals.cycles import DURATION
from commonspace.signals.pieces import Piece

MOST_DRAWN = 500  # runs
_MOST_CHANNELS = 3  # of each run


@dataclass(frozen=True)
class Card:
    name: str
    finding: str
    charts: list[cycle_chart.Chart]


def _card(review: CycleReview, name: str, run: Any, piece: Piece) -> Card:
    card = Card(name, cycle_text.finding(review, run), [])
    if pd.isna(run.channel):
        return card
    cycles = review.cycles
    times, curves = curves_of(cycles, piece)
    points = np.linspace(0, cycles.span_, cycles.low_.shape[1])
    bands = dict(zip(curves, zip(cycles.low_, cycles.high_, strict=True), strict=True))

    def priority(channel: str) -> tuple[bool, float]:
        """The blamed channel comes first, and then those that most often leave their band."""
        values, (low, high) = np.interp(points, times, curves[channel]), bands[channel]
        return channel != run.channel, -np.mean((values < low) | (values > high))

    for channel in sorted(curves, key=priority)[:_MOST_CHANNELS]:
        blamed = (run.start, run.end) if run.channel in (channel, DURATION) else None
        band = points, *bands[channel]
        card.charts.append(cycle_chart.chart_of(channel, times, curves[channel], band, blamed))
    return card


def report_page(review: CycleReview) -> str:
    files = list(dict.fromkeys(piece.signal.name for piece in review.pieces))
    positions = review.worst_first[:MOST_DRAWN]
    names = cycle_text.names_of(review, positions)
    runs = zip(names, review.runs.iloc[positions].itertuples(), positions, strict=True)
    return html(
        "cycles.html",
        "commonspace.incident_report",
        source=listed([Path(name).name for name in files], 3) or "Runs",
        headline=cycle_text.headline(review),
        by_chance=cycle_text.by_chance(review),
        n_rejected=len(review.worst_first),
        cards=[_card(review, name, run, review.pieces[at]) for name, run, at in runs],
        time=cycle_text.time_title(review),
        area=cycle_chart,
    )


def write_report(review: CycleReview, path: str | os.PathLike[str]) -> None:
    page = report_page(review).encode()
    with atomic(Path(path).expanduser()) as partial:
        partial.write_bytes(page)
