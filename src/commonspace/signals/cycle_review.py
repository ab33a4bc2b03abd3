"""Which runs a detector rejects, and where each of them went wrong."""

import os
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from commonspace.detection.detector import Detector
from commonspace.signals.cycles import (
    DURATION,
    HIGHEST,
    LEVEL,
    LOWEST,
    ROUGHNESS,
    SECTIONS,
    Cycles,
    Feature,
)
from commonspace.signals.pieces import Piece

FINDING_COLUMNS = ["channel", "finding", "start", "end", "reading", "expected"]

_CHUNK_RUNS = 4096
_PART_OF_FAULT = 0.5  # A neighbouring part is included if it has this share of the worst blame.


@dataclass(frozen=True, eq=False, repr=False)
class CycleReview:
    """What `review` returns for a pipeline of `Cycles` and a `Detector`.

    It prints as `commonspace score` does.

    Parameters
    ----------
    runs : pandas.DataFrame of shape (n_runs, 9)
        Each run's `score`, `p_value` and `alarm`. A rejected run also has the `channel` most to
        blame, the `finding` in words, its `start` and `end` in the time from the run's start, the
        `reading` and the `expected` value. A run that cannot be judged, such as one of a single
        row, is rejected with no score.
    false_alarm_rate : float
        The share of normal runs that are rejected.
    cycles : Cycles
        The transformer, which has the band of normal runs.
    pieces : list
        The runs themselves. Only `review` makes these four.

    Attributes
    ----------
    rejected : pandas.DataFrame of shape (n_rejected, 9)
        The `runs` that raise an alarm, worst first.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from commonspace import Cycles, Detector, review
    >>> runs = np.hanning(100) + np.random.default_rng(0).normal(0, 0.02, (101, 100))
    >>> runs[100, 50:60] += 0.5
    >>> found = review(make_pipeline(Cycles(), Detector()).fit(runs[:100]), runs[100:])
    >>> found.rejected[["channel", "finding"]]
         channel      finding
    0  channel 1  is too high
    >>> found.to_html("runs.html")
    """

    runs: pd.DataFrame
    false_alarm_rate: float
    cycles: Cycles
    pieces: list[Piece]

    @property
    def worst_first(self) -> np.ndarray:
        """The positions of the rejected runs."""
        positions = np.flatnonzero(self.runs["alarm"])
        scores = self.runs["score"].fillna(-np.inf).to_numpy()[positions]
        return positions[np.argsort(scores, kind="stable")]

    @property
    def rejected(self) -> pd.DataFrame:
        return self.runs.iloc[self.worst_first]

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write a page that draws each rejected run over the band of normal runs.

        Parameters
        ----------
        path : str or path-like
            A file that exists is replaced.
        """
        _report("cycle_page").write_report(self, path)

    def __str__(self) -> str:
        return "\n".join(_report("cycle_text").lines(self))

    def __repr__(self) -> str:
        return f"<CycleReview: {_report('cycle_text').headline(self)}>"


def _report(module: str) -> Any:
    """The report builds on this package, and nothing that fits or scores needs it."""
    return import_module(f"commonspace.incident_report.{module}")


def curves_of(cycles: Cycles, piece: Piece) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A usable run's times from its start, and each channel's values."""
    times, values = next(cycles._runs([piece])).curves(0)
    return times, dict(zip(cycles.feature_names_in_, values, strict=True))


def review_cycles(cycles: Cycles, detector: Detector, X: Any) -> CycleReview:
    pieces, index = cycles._pieces(X)
    table, problems = cycles._describe(pieces, index)
    table.attrs = {}  # pandas would copy them for every column that is looked at.
    scores, findings = np.full(len(table), np.nan), {}
    for position, problem in enumerate(problems):
        if problem:
            findings[position] = {"finding": problem}
    usable, features = np.flatnonzero([not problem for problem in problems]), cycles._features()
    for start in range(0, len(usable), _CHUNK_RUNS):
        positions = usable[start : start + _CHUNK_RUNS]
        scores[positions] = detector.score_samples(table.iloc[positions])
        if len(rejected := positions[scores[positions] < detector.offset_]):
            rows = table.iloc[rejected]
            parts = rows, detector.expected(rows), detector.explain(rows, by="column")
            arrays = (part.reindex(columns=table.columns).to_numpy() for part in parts)
            for position, *values in zip(rejected.tolist(), *arrays, strict=True):
                findings[position] = _finding(cycles, features, pieces[position], *values)
    runs = pd.DataFrame({"score": scores, "p_value": detector._p_values(scores)})
    runs["alarm"] = runs.index.isin(list(findings))
    found = pd.DataFrame(findings.values(), list(findings), FINDING_COLUMNS)
    types = dict.fromkeys(FINDING_COLUMNS, "float") | {"channel": "string", "finding": "string"}
    runs = runs.join(found.astype(types)).set_axis(index)
    return CycleReview(runs, detector.false_alarm_rate, cycles, pieces)


def _finding(
    cycles: Cycles,
    features: list[Feature],
    piece: Piece,
    row: np.ndarray,
    expected: np.ndarray,
    blame: np.ndarray,
) -> dict[str, Any]:
    """Put the column that is most to blame into the terms of the run's curves."""
    duration, step = row[-1], cycles.span_ / cycles.n_parts_
    # The parts after a run's end only repeat its last values, and show nothing on its curves.
    is_after_end = [one.kind == LEVEL and one.number * step >= duration for one in features]
    blame = np.where(is_after_end, -np.inf, blame)
    column = int(np.nanargmax(blame))
    feature, is_high = features[column], row[column] > expected[column]
    values = {"reading": row[column], "expected": expected[column]}
    if feature.kind == DURATION:
        finding = "is too long" if is_high else "is too short"
        start, end = sorted([duration, expected[column]])
    elif feature.kind == LEVEL:
        finding = "is too high" if is_high else "is too low"
        levels = slice(column - feature.number, column - feature.number + cycles.n_parts_)
        is_alike = (row[levels] > expected[levels]) == is_high
        is_off = is_alike & (blame[levels] >= _PART_OF_FAULT * blame[column])
        breaks = np.flatnonzero(~np.r_[False, is_off, False]) - 1
        first, stop = breaks[breaks < feature.number][-1] + 1, breaks[breaks > feature.number][0]
        start, end = (
            first * step,
            min(stop * step, duration) if stop < cycles.n_parts_ else duration,
        )
    elif feature.kind in (LOWEST, HIGHEST):
        finding = f"has its {feature.kind} value too {'high' if is_high else 'low'}"
        times, curves = curves_of(cycles, piece)
        start = end = times[np.abs(curves[feature.channel] - row[column]).argmin()]
    else:
        words = ("is too rough", "is too smooth")
        if feature.kind != ROUGHNESS:
            words = ("bends too sharply", "lacks its usual bend")
        finding, values = words[0 if is_high else 1], {}
        start, end = np.array([feature.number, feature.number + 1]) * duration / SECTIONS
    return {"channel": feature.channel, "finding": finding, "start": start, "end": end} | values
