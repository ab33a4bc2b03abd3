"""The transformer from runs of any length to one row each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from commonspace.core.errors import InputError
from commonspace.core.sklearn_private import Constraints, Interval
from commonspace.core.stored import Key, Matrix
from commonspace.core.threads import one_ahead
from commonspace.signals.cutting import signal_of
from commonspace.signals.pieces import CYCLE, Piece, in_chunks
from commonspace.signals.runs import Runs
from commonspace.signals.transformer import SignalTransformer
from commonspace.solvers.curves import summarise

DURATION = "duration"
LEVEL, LOWEST, HIGHEST, ROUGHNESS, BEND = "level", "lowest", "highest", "roughness", "bend"
SECTIONS = 8  # of a run's own duration. Each has a roughness and a bend.
BAND_POINTS = 200

_BENDS_PER_SECTION = 4
_SPAN_QUANTILE = 0.95  # of the durations, so that a few overlong runs do not stretch the parts
_BAND_QUANTILES = (0.01, 0.99)
_MOST_SAMPLED = 2000  # runs, from which the span and the band are taken


@dataclass(frozen=True)
class Feature:
    """What a column of the output measures."""

    channel: str
    kind: str
    number: int = 0  # of the part or the section


class Cycles(SignalTransformer):
    """Turn runs of any length into one row each, with a view for each channel and the duration.

    A channel's view has its mean over each of `n_parts` stretches of time from the run's start, and
    its lowest and highest value. For each eighth of the run it also has the roughness and the
    sharpest bend, which show spikes and dents that a mean would hide. Runs are not aligned, so a
    faster or later run is normal only if training showed such runs.

    Parameters
    ----------
    n_parts : int, default=40
        The number of equal parts into which `span_` is divided.

    Attributes
    ----------
    span_ : float
        The time within which 95% of the training runs end. A shorter run keeps its last values
        until then, and the last part takes in the rest of a longer one.
    time_ : str or None
        What the runs' times are called. With None, time is counted in rows.
    low_, high_ : ndarray of shape (n_channels, 200)
        The band that holds 98% of the training runs, at even times from 0 to `span_`.
    feature_names_in_ : ndarray of shape (n_channels,)
        The channels.

    Notes
    -----
    The means are a piecewise aggregate approximation. The manual's page on cycles describes the
    rest, since as a whole it follows no paper.

    References
    ----------
    E. Keogh, K. Chakrabarti, M. Pazzani and S. Mehrotra, "Dimensionality Reduction for Fast
    Similarity Search in Large Time Series Databases", Knowledge and Information Systems, 2001.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from commonspace import Cycles, Detector
    >>> rng = np.random.default_rng(0)
    >>> runs = [np.hanning(n) + rng.normal(0, 0.02, n) for n in rng.integers(90, 110, 100)]
    >>> model = make_pipeline(Cycles(), Detector()).fit(runs)
    >>> model.predict([2 * runs[0], runs[0][:60]])
    array([-1, -1])
    >>> cycles = Cycles().fit(runs[:50]).partial_fit(runs[50:])
    >>> cycles.transform(runs).shape, cycles.get_feature_names_out()[-1]
    ((100, 59), 'duration')
    """

    _constraints: ClassVar[Constraints] = {"n_parts": [Interval(Integral, 1, 1000, closed="both")]}
    _column = CYCLE

    span_: Annotated[float, Key("span")]
    n_parts_: Annotated[int, Key("n_parts")]
    time_: Annotated[str | None, Key("time")]
    low_: Annotated[Matrix, Key("low")]
    high_: Annotated[Matrix, Key("high")]

    def __init__(self, n_parts: int = 40) -> None:
        self.n_parts = n_parts

    def _piece_of(self, values: Any) -> Piece:
        signal = signal_of(values)
        return Piece(signal, 0, len(signal.samples))

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn the channels, how long a run takes, and the band of normal runs.

        Parameters
        ----------
        X : DataFrame or list of shape (n_runs,)
            What `cut_cycles` or `read_cycles` returns. A list or a dict of runs will also do, each
            an array or a DataFrame of shape (n_rows, n_channels). An index of floats, dates or
            durations gives a run's times. Empty cells are interpolated.
        y : None, default=None
            Ignored.

        Returns
        -------
        self
        """
        self._start_fit()
        pieces, index = self._pieces(X)
        if DURATION in pieces[0].signal.channels:
            raise InputError(f"A channel cannot be called {DURATION!r}, as the runs' duration is.")
        self._learn_channels(pieces[0].signal)
        self.time_, self.n_parts_ = pieces[0].signal.time, int(self.n_parts)
        durations = np.concatenate([runs.durations for runs in self._sample(pieces, index)])
        self.span_ = float(np.quantile(durations, _SPAN_QUANTILE))
        self.low_, self.high_ = self._band(pieces, index)
        by_view: dict[str, list[str]] = {}
        for feature in self._features():
            by_view.setdefault(feature.channel, []).append(self._name(feature))
        self._learn_columns(by_view)
        return self

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Widen the band by further normal runs. What `transform` gives does not change.

        Parameters
        ----------
        X : DataFrame or list of shape (n_runs,)
        y : None, default=None
            Ignored.

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        low, high = self._band(*self._pieces(X))
        self.low_, self.high_ = np.minimum(self.low_, low), np.maximum(self.high_, high)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Describe each run. One of a single row, or without a channel, is an error.

        Parameters
        ----------
        X : DataFrame or list of shape (n_runs,)

        Returns
        -------
        pandas.DataFrame of shape (n_runs, n_channels * (n_parts + 18) + 1)
            An estimator of ours whose `views` is None takes its views from this table.
        """
        check_is_fitted(self)
        pieces, index = self._pieces(X)
        table, problems = self._describe(pieces, index)
        _refuse_unusable(problems, pieces, index)
        return table

    def _describe(self, pieces: Sequence[Piece], index: pd.Index) -> tuple[pd.DataFrame, list[Any]]:
        """Like `transform`, but an unusable run gets NaN, and its problem in the list."""
        values = np.full((len(pieces), len(self.columns_)), np.nan)
        problems: list[str | None] = []
        for runs in one_ahead(self._runs(pieces)):
            values[len(problems) + np.flatnonzero(runs.is_usable)] = self._summaries(runs)
            problems += runs.problems
        return self._table(values, index), problems

    def _runs(self, pieces: Sequence[Piece]) -> Iterator[Runs]:
        channels = list(self.feature_names_in_)
        return (Runs.of(chunk, channels, bool(self.time_)) for chunk in in_chunks(pieces))

    def _sample(self, pieces: list[Piece], index: pd.Index) -> Iterator[Runs]:
        """Evenly spread runs, all of which are usable."""
        taken = slice(None, None, 1 + len(pieces) // _MOST_SAMPLED)
        pieces, index, done = pieces[taken], index[taken], 0
        for runs in self._runs(pieces):
            part = slice(done, done := done + len(runs.problems))
            _refuse_unusable(runs.problems, pieces[part], index[part])
            yield runs

    def _band(self, pieces: list[Piece], index: pd.Index) -> np.ndarray:
        points, resampled = np.linspace(0, self.span_, BAND_POINTS), []
        for runs in self._sample(pieces, index):
            for times, values in map(runs.curves, range(len(runs.ends))):
                resampled.append([np.interp(points, times, curve) for curve in values])
        return np.asarray(np.quantile(resampled, _BAND_QUANTILES, axis=0))

    def _summaries(self, runs: Runs) -> np.ndarray:
        """The rows of the usable runs, with their columns in the order of `_features`."""
        ends = runs.ends[runs.is_usable]
        widths = self.n_parts_, SECTIONS * _BENDS_PER_SECTION + 2, SECTIONS, 2
        results = [np.zeros((len(ends), self.n_features_in_, width)) for width in widths]
        summarise(runs.times, runs.values, ends, self.span_, *results)
        levels, course, roughness, extremes = results
        bends = np.abs(np.diff(course, 2)).reshape(*roughness.shape, _BENDS_PER_SECTION).max(axis=3)
        # The roots tame the heavy tails that a steep edge gives where it crosses between sections.
        by_channel = np.concatenate([levels, extremes, np.sqrt(roughness), np.sqrt(bends)], axis=2)
        by_run = by_channel.reshape(len(ends), len(self.columns_) - 1)
        return np.column_stack([by_run, runs.durations])

    def _features(self) -> list[Feature]:
        counts = {LEVEL: self.n_parts_, LOWEST: 1, HIGHEST: 1, ROUGHNESS: SECTIONS, BEND: SECTIONS}
        features = [
            Feature(channel, kind, number)
            for channel in self.feature_names_in_
            for kind, count in counts.items()
            for number in range(count)
        ]
        return [*features, Feature(DURATION, DURATION)]

    def _name(self, feature: Feature) -> str:
        if feature.kind == LEVEL:
            start, end = np.array([feature.number, feature.number + 1]) * self.span_ / self.n_parts_
            return f"{feature.channel} from {start:.5g} to {end:.5g}"
        if feature.kind in (ROUGHNESS, BEND):
            return f"{feature.channel} {feature.kind} {feature.number + 1}/{SECTIONS}"
        return DURATION if feature.kind == DURATION else f"{feature.channel} {feature.kind}"


def _refuse_unusable(problems: Sequence[Any], pieces: Sequence[Piece], index: pd.Index) -> None:
    if unusable := [position for position, problem in enumerate(problems) if problem]:
        first = unusable[0]
        name, file = str(index[first]), pieces[first].signal.name
        where = f" of {file}" if file and file != name else ""
        more = f" {len(unusable) - 1:,} more cannot be used." if unusable[1:] else ""
        raise InputError(f"The run {name}{where} {problems[first]}.{more}")
