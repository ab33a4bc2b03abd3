"""Predicting the sensors from the inputs, such as a bearing's heat from the load.

This is a Hammerstein model. Each input gives a few non-linear terms. Each term is taken as it is,
delayed, and smoothed over several spans, and a ridge regression weighs all of those. The sensors'
own past is not used, so the prediction never follows a fault.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from scipy.signal import fftconvolve, lfilter

from commonspace.core.stored import Integers, Key, Mask, Matrix, Vector
from commonspace.detection.history import History
from commonspace.detection.series.regression import folds

MOST_INPUTS = 20
_SPANS = (2, 4, 8, 16, 32, 64, 128)  # rows
_LONGEST_DELAY, _MOST_DELAYS = 128, 3
_MOST_PAIRED = 4  # Up to this many inputs are also multiplied with each other.
_RIDGES = np.logspace(-7, 2, 10)
_MOST_UNEXPLAINED = 0.8  # of a sensor's held-out variance, or else the inputs are not used for it
_TRIAL_STARTS, _TRIAL_ROWS = 24, 512


@dataclass(frozen=True)
class Terms:
    """Turns inputs (inputs, rows) into the regression's features (features, rows)."""

    low: Annotated[Vector, Key("low")]  # the inputs' range in training
    high: Annotated[Vector, Key("high")]
    is_angle: Annotated[Mask, Key("is_angle")]
    delays: Annotated[Integers, Key("delays")]  # in rows
    spans: Annotated[Integers, Key("spans")]
    margin: Annotated[float, Key("margin")] = 0.1  # An input this far outside is still familiar.

    def _positions(self, inputs: np.ndarray) -> np.ndarray:
        """Return where each input lies in its range, from -1 to 1."""
        widths = np.maximum(self.high - self.low, 1e-7 * np.abs(self.high) + 1e-30)
        return (2 * inputs - (self.low + self.high)[:, None]) / widths[:, None]

    def is_unfamiliar(self, inputs: np.ndarray) -> np.ndarray:
        return (np.abs(self._positions(inputs)) > 1 + 2 * self.margin) & ~self.is_angle[:, None]

    def static(self, inputs: np.ndarray) -> np.ndarray:
        """Return a cubic spline in each input, two harmonics of each angle, and some products."""
        limit = 1 + 2 * self.margin
        x = np.nan_to_num(self._positions(inputs[:])).clip(-limit, limit)[~self.is_angle]
        turn = np.radians(np.nan_to_num(inputs[self.is_angle]))
        terms = [x, x**2, x**3, np.abs(x) ** 3]
        terms += [wave(k * turn) for k in (1, 2) for wave in (np.sin, np.cos)]
        if len(x) <= _MOST_PAIRED:
            terms += [(a * b)[None] for a, b in itertools.combinations(x, 2)]
        return np.vstack(terms)

    def __call__(self, inputs: np.ndarray, elapsed: np.ndarray, history: History) -> np.ndarray:
        """Where history restarts, the inputs are taken to have stood still until then."""
        static, parts = self.static(inputs), []
        state = history.state("input filters", (len(self.spans), len(static)))
        past = history.state("past inputs", (len(static), self.delays.max(initial=0)))
        cuts = np.unique([0, *np.flatnonzero(elapsed == 0), len(elapsed)])
        for start, stop in itertools.pairwise(cuts):
            terms = static[:, start:stop]
            if elapsed[start] == 0 or np.isnan(state).any():
                state[:], past[:] = terms[:, 0], terms[:, :1]
            joined = np.hstack([past, terms])
            features = [terms, *(joined[:, :-delay][:, start - stop :] for delay in self.delays)]
            for span, level in zip(self.spans, state, strict=True):
                kept = 1 - 1 / span
                features.append(lfilter([1 - kept], [1, -kept], terms, zi=kept * level[:, None])[0])
                level[:] = features[-1][:, -1]
            past[:] = joined[:, stop - start :]
            parts.append(np.vstack(features))
        return np.hstack(parts)


@dataclass(frozen=True)
class Inputs:
    """The prediction of those sensors that the inputs explain."""

    columns: Annotated[Integers, Key("columns")]  # of the inputs, among the sensors
    terms: Annotated[Terms, Key("terms")]
    explained: Annotated[Integers, Key("explained")]
    weights: Annotated[Matrix, Key("weights")]  # (explained, features)
    intercepts: Annotated[Vector, Key("intercepts")]
    # For how many rows after a restart each prediction still depends on the unknown past.
    settling: Annotated[Integers, Key("settling")]
    longest_hold: Annotated[int, Key("longest_hold")]  # rows, for which a missing input stands

    @classmethod
    def fit(
        cls, columns: np.ndarray, is_angle: np.ndarray, values: np.ndarray, elapsed: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """Return the model, and the held-out predictions of the sensors that it explains."""
        filled = _filled(values)
        inputs, sensors = filled[columns], np.setdiff1d(np.arange(len(values)), columns)
        usual_rows = len(elapsed) / max(1, int((elapsed == 0).sum()))
        spans = np.array([span for span in _SPANS if span <= max(2, usual_rows / 10)])
        terms = Terms(inputs.min(axis=1), inputs.max(axis=1), is_angle, np.empty(0, int), spans)
        longest = int(min(_LONGEST_DELAY, usual_rows / 10))
        terms = replace(terms, delays=_delays(terms.static(inputs), filled[sensors], longest))
        features = terms(inputs, elapsed, History())
        weights, intercepts, held_out = _ridge(features, filled[sensors])
        errors = np.std(filled[sensors] - held_out, axis=1)
        helps = errors**2 < _MOST_UNEXPLAINED * filled[sensors].var(axis=1)
        settling = _settling(terms, inputs, elapsed, features, weights[helps], errors[helps])
        longest_hold = 10 + 3 * int(History().run_lengths("", np.isnan(values[columns])).max())
        parts = sensors[helps], weights[helps], intercepts[helps], settling.clip(0, usual_rows // 4)
        return cls(columns, terms, *parts[:3], parts[3].astype(int), longest_hold), held_out[helps]

    def __call__(
        self, values: np.ndarray, elapsed: np.ndarray, history: History
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the predictions, where they can be trusted, and where an input is unfamiliar."""
        inputs = history.held("inputs", values[self.columns])[:, 1:]
        n_missing = history.run_lengths("missing inputs", np.isnan(values[self.columns]))
        is_unfamiliar = self.terms.is_unfamiliar(inputs) | (n_missing > self.longest_hold)
        is_known = ~(is_unfamiliar | np.isnan(inputs)).any(axis=0) & (elapsed > 0)
        is_settled = history.run_lengths("familiar", is_known[None]) >= self.settling[:, None]
        is_trusted = is_settled & ~(is_unfamiliar | np.isnan(inputs)).any(axis=0)
        predicted = self.weights @ self.terms(inputs, elapsed, history) + self.intercepts[:, None]
        return predicted, is_trusted, is_unfamiliar


def _filled(values: np.ndarray) -> np.ndarray:
    """Give each empty cell the reading before it or, at the start, the mean."""
    held = History().held("", values)[:, 1:]
    means = np.nansum(held, axis=1) / np.isfinite(held).sum(axis=1).clip(1)
    return np.where(np.isnan(held), means[:, None], held)


def _delays(terms: np.ndarray, sensors: np.ndarray, longest: int) -> np.ndarray:
    """Return the few delays at which the sensors' steps correlate most with the terms' steps."""
    if longest < 1:
        return np.empty(0, int)
    x, y = (np.diff(part[:, :5000]) for part in (terms, sensors))
    x, y = (part / (np.linalg.norm(part, axis=1, keepdims=True) + 1e-300) for part in (x, y))
    strengths = np.zeros(longest + 1)
    for steps in y:
        by_lag = fftconvolve(steps[None], x[:, ::-1], axes=1)[:, len(steps) - 1 :][:, : longest + 1]
        strengths = np.maximum(strengths, np.abs(by_lag).max(axis=0))
    best = 1 + np.argsort(-strengths[1:], kind="stable")[:_MOST_DELAYS]
    return np.sort(best[strengths[best] > 5 / np.sqrt(x.shape[1])])


def _ridge(features: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the weights, the intercepts and the held-out predictions.

    Each sensor's ridge is chosen on consecutive folds.
    """
    parts, means = folds(features.shape[1]), (features.mean(axis=1), targets.mean(axis=1))
    X = np.vstack([features - means[0][:, None], np.full(features.shape[1], 100.0)])
    Y = targets - means[1][:, None]  # The large constant makes the intercept's penalty negligible.
    grams, products = [X[:, f] @ X[:, f].T for f in parts], [Y[:, f] @ X[:, f].T for f in parts]

    def solver(gram: np.ndarray, product: np.ndarray) -> np.ndarray:
        """The weights for every ridge, as (ridges, sensors, features)."""
        variances, axes = np.linalg.eigh(gram)
        return product @ axes / (variances + X.shape[1] * _RIDGES[:, None, None]) @ axes.T

    by_fold = [
        solver(sum(grams) - gram, sum(products) - product)
        for gram, product in zip(grams, products, strict=True)
    ]
    errors = sum(
        np.vecdot(W @ gram - 2 * product, W)
        for W, gram, product in zip(by_fold, grams, products, strict=True)
    )
    best = np.argmin(errors, axis=0), np.arange(len(Y))
    held_out = np.hstack([W[best] @ X[:, fold] for W, fold in zip(by_fold, parts, strict=True)])
    weights = solver(np.sum(grams, axis=0), np.sum(products, axis=0))[best]
    intercepts = means[1] + 100 * weights[:, -1] - weights[:, :-1] @ means[0]
    return weights[:, :-1], intercepts, held_out + means[1][:, None]


def _settling(
    terms: Terms,
    inputs: np.ndarray,
    elapsed: np.ndarray,
    features: np.ndarray,
    weights: np.ndarray,
    errors: np.ndarray,
) -> np.ndarray:
    """Restart at several training rows, and see for how long that spoils each prediction."""
    n_rows = min(_TRIAL_ROWS, len(elapsed) // 2)
    worst = np.zeros((len(weights), n_rows))
    for start in np.linspace(0, len(elapsed) - n_rows, _TRIAL_STARTS).astype(int):
        rows = slice(start, start + n_rows)
        restarted = terms(inputs[:, rows], elapsed[rows], History())
        worst = np.maximum(worst, np.abs(weights @ (restarted - features[:, rows])))
    return np.max((worst > errors[:, None] / 2) * np.arange(1, n_rows + 1), axis=1, initial=0)
