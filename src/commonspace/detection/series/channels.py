"""Compare the windows of a signal with the training windows.

A channel is one way to describe a window, at one window length. It gives each window a distance
from normal. It also keeps a threshold for each sensor, called the bar, which is about the largest
distance seen in training. There are four kinds of channel:

- summary: the distance to the nearest neighbour among the training windows, by the reading's mean,
  standard deviation, extremes and steps.
- shape: the same by the reading's course within the window, as in the matrix profile.
- residual: how far the residual's mean is from 0, and its standard deviation above the usual one.
- machine: how much further than usual most sensors lie from their centres.

A training window is never compared with those near it in time. They would resemble it more than
they resemble new data, and the bar would be too low.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Matrix, Tensor, Vector
from commonspace.detection.incidents.evidence import STRIDES_PER_WINDOW
from commonspace.detection.series.regression import LAGS
from commonspace.solvers.series import descriptions, search
from commonspace.solvers.series.descriptions import FEATURES

_EXAMPLES = 256  # training windows for each sensor: half far apart, and half at random
_CANDIDATES = 4096  # training windows, from which those are chosen
# A training window's neighbours must lie at least this share of the training rows away from it.
_HELD_OUT = 0.2
_BLOCKS = 16  # consecutive parts of the training, whose largest distances set the bar
# This share of a sensor's smallest step is added to the scales of its summary features.
_RESOLUTION = 0.7
_LEAST_SPREAD = 0.28  # is added to every spread, in case the blocks' maxima agree by chance
# Each feature's scale is at least this share of the windows' mean standard deviation. The share is
# larger for the features that a single row decides: the extremes and the largest step. Otherwise a
# switch that now and then stays still for a whole window would raise an alert.
_LEAST_SCALES = np.array([0.2, 0.05, 0.6, 0.6, 0.05, 0.6, 0, 0])


@dataclass(frozen=True)
class Kind:
    """The settings that all channels of one kind share."""

    lengths: tuple[int, ...]
    # The floor is added to every distance, so that a ratio of two tiny distances is no evidence.
    floor: float
    weight: float  # multiplies the evidence of these channels


KINDS = {
    "summary": Kind((16, 64, 256, 1024), floor=0.3, weight=1.2),
    "shape": Kind((16, 64, 256, 512, 1024, 2048), floor=0.03, weight=1.6),
    "residual": Kind((1, 4, 16, 64, 256), floor=0.3, weight=1.4),
    "machine": Kind((16, 64), floor=0.3, weight=4.0),
}


def stride_of(length: int) -> int:
    """Return the number of rows between the ends of consecutive windows of this length."""
    return max(1, length // STRIDES_PER_WINDOW)


def window_ends(length: int, first_row: int, n_rows: int) -> np.ndarray:
    """Return the positions at which windows end, in a chunk that starts at the row `first_row`."""
    stride = stride_of(length)
    return np.arange(-(first_row + 1) % stride, n_rows, stride)


def _describe(kind: str, signals: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    """Return the features of the windows, with the shape (sensors, features, windows)."""
    describe = {"summary": descriptions.summaries, "shape": descriptions.shapes}.get(kind)
    features = np.zeros((len(signals), FEATURES if describe else 2, len(ends)), np.float32)
    (describe or descriptions.moments)(signals, ends, length, features)
    return features


def heavy_tails(scaled: np.ndarray) -> np.ndarray:
    """Return how much to add to each sensor's spreads: 0 for Gaussian steps, and at most 0.5.

    Spikes and switches are rare, so the training shows only some of the normal ones. A sensor whose
    steps have heavy tails therefore needs a wider margin.
    """
    steps = np.abs(np.nan_to_num(np.diff(scaled, axis=1, prepend=scaled[:, :1])))
    root_mean_square = np.sqrt(np.mean(steps**2, axis=1)) + 1e-300
    ratios = np.quantile(steps, 0.999, axis=1) / (3.5 * root_mean_square)
    return np.asarray(0.5 * np.log(ratios.clip(1, np.e)))


def _resolution(signal: np.ndarray) -> float:
    """Return the smallest step above 0 that the signal takes, or 0 if it is constant."""
    steps = np.abs(np.diff(signal))
    return float(np.min(steps, where=steps > 0, initial=steps.max(where=steps > 0, initial=0)))


def _scales(kind: str, features: np.ndarray, length: int, signal: np.ndarray) -> np.ndarray:
    """Return each feature's scale, from one sensor's training `features` (features, windows)."""
    if kind == "shape":
        scales = np.full(FEATURES, np.sqrt(np.mean(features**2) * FEATURES / 6))
    else:
        scales = features.std(axis=1) + _LEAST_SCALES[: len(features)] * features[1].mean()
    if kind == "summary":
        # Widen the scales of a coarsely quantised sensor, so that one step is a small distance.
        scales += _RESOLUTION * _resolution(signal) * np.where(_LEAST_SCALES > 0.5, 1, length**-0.5)
    if kind in ("residual", "machine"):
        scales[0] = np.sqrt(np.mean(features[0] ** 2))
    return np.where(scales > 1e-6, scales, 1)


def _choose_examples(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Choose the training windows to keep for the nearest-neighbour search.

    Half are chosen by farthest-first traversal, to cover rare behaviour. The rest are chosen at
    random, to cover common behaviour.
    """
    n_windows = features.shape[1]
    if n_windows <= _EXAMPLES:
        return np.arange(_EXAMPLES) % n_windows
    chosen = rng.choice(n_windows, _EXAMPLES, replace=False)
    least, scratch = np.full(n_windows, np.inf, np.float32), np.empty(FEATURES, np.float32)
    search.farthest_first(np.ascontiguousarray(features), least, scratch, chosen[: _EXAMPLES // 2])
    return chosen


def _distance_statistics(distances: np.ndarray) -> tuple[float, float, float, float]:
    """Return one sensor's median, 99% quantile, bar and spread, from its held-out distances.

    The distances come in time order and are cut into blocks. The bar is the 90% quantile of the
    blocks' maxima, so that one extreme moment does not set it. The spread measures how much those
    maxima differ, and is large if the sensor has heavy tails.
    """
    distances = distances[~np.isnan(distances)]
    if not len(distances):
        return np.nan, np.nan, np.inf, 1.0
    starts = np.unique(np.arange(_BLOCKS) * len(distances) // _BLOCKS)
    maxima = np.sort(np.maximum.reduceat(distances, starts))
    low, bar = np.interp([0.3, 0.9], np.linspace(0, 1, len(maxima)), maxima)
    places = (np.array([0.5, 0.99]) * (len(distances) - 1)).astype(int)
    median, high = np.partition(distances, places)[places]
    return median, high, bar, np.log(bar / low) + _LEAST_SPREAD


@dataclass(frozen=True)
class Channel:
    """One kind of window at one length, with what the training showed for each sensor.

    A distance above the bar gives the evidence `log(distance / bar) / spread`.
    """

    kind: Annotated[str, Key("kind")]
    length: Annotated[int, Key("length")]
    floor: Annotated[float, Key("floor")]
    scales: Annotated[Matrix, Key("scales")]  # (sensors, features)
    # (sensors, examples, features): the scaled training windows that are kept. A residual or
    # machine channel keeps only the mean window.
    examples: Annotated[Tensor, Key("examples")]
    # The remaining fields have the shape (sensors,), and come from the held-out distances.
    medians: Annotated[Vector, Key("medians")]
    highs: Annotated[Vector, Key("highs")]  # their 99% quantiles
    bars: Annotated[Vector, Key("bars")]  # Greater distances are evidence of a fault.
    spreads: Annotated[Vector, Key("spreads")]  # the unit of log(distance / bar)

    @classmethod
    def fit(
        cls,
        kind: str,
        length: int,
        signals: np.ndarray,
        ages: np.ndarray,
        tails: np.ndarray,
        seed: int,
    ) -> tuple[Self, np.ndarray]:
        """Return the channel, and the held-out distances of the training windows at `window_ends`.

        `signals` has the shape (sensors, rows). `ages` counts the rows since the history restarted,
        and `tails` comes from `heavy_tails`.
        """
        rng, is_searched = np.random.default_rng(seed), kind in ("summary", "shape")
        # Candidates may end at any row, so that a new window finds a neighbour at any offset.
        candidates = np.flatnonzero(ages >= length - 1)
        if len(candidates) > _CANDIDATES:
            candidates = np.sort(rng.choice(candidates, _CANDIDATES, replace=False))
        features = _describe(kind, signals, candidates, length)
        shape = len(signals), _EXAMPLES if is_searched else 1, features.shape[1]
        scales, examples = np.ones(shape[::2], np.float32), np.full(shape, np.nan, np.float32)
        rows = np.zeros(shape[:2], int)
        for sensor, sensor_features in enumerate(features):
            if not len(valid := np.flatnonzero(~np.isnan(sensor_features[0]))):
                continue
            scales[sensor] = _scales(kind, sensor_features[:, valid], length, signals[sensor])
            scaled = sensor_features[:, valid] / scales[sensor, :, None]
            if is_searched:
                chosen = _choose_examples(scaled, rng)
                examples[sensor], rows[sensor] = scaled[:, chosen].T, candidates[valid[chosen]]
            else:
                examples[sensor] = scaled.mean(axis=1)
        channel = cls(kind, length, KINDS[kind].floor, scales, examples, *np.empty((4, 0)))

        ends = window_ends(length, 0, len(ages))
        exclusion_zone = max(length, int(_HELD_OUT * len(ages)))
        excluded = np.searchsorted(ends, rows[:, :, None] + [1 - exclusion_zone, exclusion_zone])
        distances = channel.distances(signals, ends, ages[ends], excluded)
        medians, highs, bars, spreads = np.array(
            list(map(_distance_statistics, distances))
        ).T.copy()
        # The training holds few independent long windows, so their bar gets a wider margin.
        spreads += length / len(ages)
        if kind != "machine":
            spreads += tails
        spreads /= KINDS[kind].weight
        return replace(channel, medians=medians, highs=highs, bars=bars, spreads=spreads), distances

    def without_alerts(self, is_exempt: np.ndarray) -> Self:
        """Return a copy with infinite bars for the exempt sensors, so they give no evidence."""
        if self.kind == "machine":
            return self
        return replace(self, bars=np.where(is_exempt, np.inf, self.bars))

    @property
    def least_age(self) -> int:
        """The number of rows that must lie between a restart and the end of a window.

        The first residuals after a restart are computed without earlier rows. They are unlike the
        rest, so windows of several residuals skip them.
        """
        return self.length - 1 + (LAGS if self.kind == "residual" and self.length > 1 else 0)

    def distances(
        self,
        signals: np.ndarray,
        ends: np.ndarray,
        ages: np.ndarray,
        excluded: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the distances from normal (sensors, windows) of the windows that end at `ends`.

        A distance is NaN if the window has too many empty cells, or if `ages` shows that it reaches
        across a restart. `excluded` (sensors, examples, 2) gives the range of windows that may not
        take each example as their nearest neighbour.
        """
        features = _describe(self.kind, signals, np.maximum(ends, self.length - 1), self.length)
        features /= self.scales[:, :, None]
        if self.kind == "machine":
            squares = np.maximum(features[:, 0], 0) ** 2
        elif self.kind == "residual":
            noise = np.maximum(features[:, 1] - self.examples[:, :, 1], 0)
            squares = features[:, 0] ** 2 + noise**2
        else:
            squares = np.full((len(signals), len(ends)), np.inf, np.float32)
            if excluded is None:
                excluded = np.zeros((*self.examples.shape[:2], 2), np.intp)
            search.nearest(features, self.examples, excluded, squares)
            squares[squares == np.inf] = np.nan
        squares[:, ages < self.least_age] = np.nan
        return np.asarray(np.sqrt(squares) + np.float32(self.floor))
