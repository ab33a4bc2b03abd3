"""Comparing the windows of a signal with those of training.

A channel is one way to describe a window, at one length. It gives each window a distance from
normal, and knows how large that distance got in training:

summary : the reading's mean, deviation, extremes and steps, against the nearest training window
shape   : the reading's course, against the nearest training window, as in the matrix profile
residual: how far the residual's mean is from 0, and its deviation above the usual one
machine : how far the sensors as a whole lie from their centres

Training windows are held out: none is compared with those that lie near it in time.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Matrix, Tensor, Vector
from commonspace.detection.series.regression import LAGS
from commonspace.solvers.series import descriptions, search
from commonspace.solvers.series.descriptions import FEATURES

_EXAMPLES = 256  # training windows for each sensor: half far apart, and half at random
_CANDIDATES = 4096  # training windows, from which those are chosen
_HELD_OUT = 0.2  # of the training rows, on each side of a window
_BLOCKS = 16
_RESOLUTION = 0.7  # of a sensor's smallest step, which is added to the unit of its summaries
_LEAST_SPREAD = 0.28
# A feature's unit is at least this share of the windows' mean deviation. It is larger for those
# that one row decides, which a switch that is now and then still for a whole window would upset.
_LEAST_UNITS = np.array([0.2, 0.05, 0.6, 0.6, 0.05, 0.6, 0, 0])


@dataclass(frozen=True)
class Kind:
    lengths: tuple[int, ...]
    floor: float  # is added to every distance, so that a ratio of two tiny ones is no evidence
    weight: float


KINDS = {
    "summary": Kind((16, 64, 256, 1024), floor=0.3, weight=1.2),
    "shape": Kind((16, 64, 256, 512, 1024, 2048), floor=0.03, weight=1.6),
    "residual": Kind((1, 4, 16, 64, 256), floor=0.3, weight=1.4),
    "machine": Kind((16, 64), floor=0.3, weight=4.0),
}


def stride_of(length: int) -> int:
    """A window ends every so many rows."""
    return max(1, length // 8)


def window_ends(length: int, first_row: int, n_rows: int) -> np.ndarray:
    """The rows of a chunk at which a window ends, given the chunk's position in the series."""
    stride = stride_of(length)
    return np.arange(-(first_row + 1) % stride, n_rows, stride)


def _describe(kind: str, signals: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
    """The features of the windows, with the shape (sensors, features, windows)."""
    describe = {"summary": descriptions.summaries, "shape": descriptions.shapes}.get(kind)
    features = np.zeros((len(signals), FEATURES if describe else 2, len(ends)), np.float32)
    (describe or descriptions.moments)(signals, ends, length, features)
    return features


def heavy_tails(scaled: np.ndarray) -> np.ndarray:
    """How much to widen each sensor's spreads: 0 if its steps are Gaussian, and at most 0.5.

    Spikes and switches are rare events, of which training shows only some kinds.
    """
    steps = np.abs(np.nan_to_num(np.diff(scaled, axis=1, prepend=scaled[:, :1])))
    usual = np.sqrt(np.mean(steps**2, axis=1)) + 1e-300
    ratios = np.quantile(steps, 0.999, axis=1) / (3.5 * usual)
    return np.asarray(0.5 * np.log(ratios.clip(1, np.e)))


def _resolution(signal: np.ndarray) -> float:
    """The smallest step that the signal takes."""
    steps = np.abs(np.diff(signal))
    return float(np.min(steps, where=steps > 0, initial=steps.max(where=steps > 0, initial=0)))


def _scales(kind: str, features: np.ndarray, length: int, signal: np.ndarray) -> np.ndarray:
    """The unit of each feature, from one sensor's training windows of shape (features, windows)."""
    if kind == "shape":
        scales = np.full(FEATURES, np.sqrt(np.mean(features**2) * FEATURES / 6))
    else:
        scales = features.std(axis=1) + _LEAST_UNITS[: len(features)] * features[1].mean()
    if kind == "summary":
        # One step of a coarse sensor must be no great distance.
        scales += _RESOLUTION * _resolution(signal) * np.where(_LEAST_UNITS > 0.5, 1, length**-0.5)
    if kind in ("residual", "machine"):
        scales[0] = np.sqrt(np.mean(features[0] ** 2))
    return np.where(scales > 1e-6, scales, 1)


def _examples(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which windows to keep. Those far apart cover the rare ones, and the rest the common."""
    n_windows = features.shape[1]
    if n_windows <= _EXAMPLES:
        return np.arange(_EXAMPLES) % n_windows
    chosen = rng.choice(n_windows, _EXAMPLES, replace=False)
    least, scratch = np.full(n_windows, np.inf, np.float32), np.empty(FEATURES, np.float32)
    search.farthest_first(np.ascontiguousarray(features), least, scratch, chosen[: _EXAMPLES // 2])
    return chosen


def _tail(distances: np.ndarray) -> tuple[float, float, float, float]:
    """One sensor's median, 99% quantile, bar and spread, from its held-out distances in order.

    The bar is about the second highest of the blocks' maxima, so one extreme moment does not set
    it. The spread is how much those maxima differ, which is large if the sensor has heavy tails.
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
    kind: Annotated[str, Key("kind")]
    length: Annotated[int, Key("length")]
    floor: Annotated[float, Key("floor")]
    scales: Annotated[Matrix, Key("scales")]  # (sensors, features)
    # (sensors, examples, features), scaled. For a residual or the machine it is the mean window.
    examples: Annotated[Tensor, Key("examples")]
    # (sensors,) of the held-out distances
    medians: Annotated[Vector, Key("medians")]
    highs: Annotated[Vector, Key("highs")]  # their 99% quantiles
    bars: Annotated[Vector, Key("bars")]  # Greater distances are evidence of a fault.
    spreads: Annotated[Vector, Key("spreads")]  # the logarithm of the ratio that counts as 1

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
        """The channel, and the held-out distances of the windows at `window_ends`.

        `ages` counts the rows since history restarted, and `tails` is from `heavy_tails`.
        """
        rng, is_searched = np.random.default_rng(seed), kind in ("summary", "shape")
        # Candidates end at any row, so that a new window finds its like at any offset.
        candidates = np.flatnonzero(ages >= length - 1)
        if len(candidates) > _CANDIDATES:
            candidates = np.sort(rng.choice(candidates, _CANDIDATES, replace=False))
        features = _describe(kind, signals, candidates, length)
        shape = len(signals), _EXAMPLES if is_searched else 1, features.shape[1]
        scales, examples = np.ones(shape[::2], np.float32), np.full(shape, np.nan, np.float32)
        rows = np.zeros(shape[:2], int)
        for sensor, described in enumerate(features):
            if not len(valid := np.flatnonzero(~np.isnan(described[0]))):
                continue
            scales[sensor] = _scales(kind, described[:, valid], length, signals[sensor])
            scaled = described[:, valid] / scales[sensor, :, None]
            if is_searched:
                chosen = _examples(scaled, rng)
                examples[sensor], rows[sensor] = scaled[:, chosen].T, candidates[valid[chosen]]
            else:
                examples[sensor] = scaled.mean(axis=1)
        channel = cls(kind, length, KINDS[kind].floor, scales, examples, *np.empty((4, 0)))

        ends = window_ends(length, 0, len(ages))
        reach = max(length, int(_HELD_OUT * len(ages)))
        excluded = np.searchsorted(ends, rows[:, :, None] + [1 - reach, reach])
        distances = channel.distances(signals, ends, ages[ends], excluded)
        medians, highs, bars, spreads = np.array(list(map(_tail, distances))).T.copy()
        # Training holds few windows of a great length, so their bar is less sure.
        spreads += length / len(ages)
        if kind != "machine":
            spreads += tails
        spreads /= KINDS[kind].weight
        return replace(channel, medians=medians, highs=highs, bars=bars, spreads=spreads), distances

    def without_alerts(self, is_exempt: np.ndarray) -> Self:
        """This channel, giving no evidence for the sensors that may make any move."""
        if self.kind == "machine":
            return self
        return replace(self, bars=np.where(is_exempt, np.inf, self.bars))

    @property
    def least_age(self) -> int:
        """The rows that must lie between a restart and the end of a window.

        The first residuals have no past to go by, so they are unlike the rest.
        """
        return self.length - 1 + (LAGS if self.kind == "residual" and self.length > 1 else 0)

    def distances(
        self,
        signals: np.ndarray,
        ends: np.ndarray,
        ages: np.ndarray,
        excluded: np.ndarray | None = None,
    ) -> np.ndarray:
        """(sensors, windows): how far from normal the windows are that end at the given rows.

        It is NaN for a window that is too empty, or that `ages` show to reach across a restart.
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
