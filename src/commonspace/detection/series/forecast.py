"""Predicting each row from the two before it.

A sensor that wandered in training is first taken relative to its own recent mean, so that more
wandering is normal. An empty cell takes the value that the row's other readings imply.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key, Matrix, Vector
from commonspace.detection.precision import Precision, say_of
from commonspace.detection.series.history import History
from commonspace.detection.series.operation import Operation
from commonspace.detection.states import Gaps

FOLDS = 5
_LAGS = 2
_RIDGES = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
# Into how many parts the training rows are cut, and the share of variance that lies between them.
_WANDERING, _SLOW = (8, 0.6), (24, 0.7)
_LONG_TRAINING = 1000  # rows
_RELATED = 0.2  # the correlation of two sensors' steps
_FURTHEST = 8.0  # deviations; a training reading beyond them teaches no more than one there


def folds_of(n_rows: int) -> np.ndarray:
    return np.arange(n_rows) * FOLDS // n_rows


def _varies_between(values: np.ndarray, n_parts: int, share: float) -> np.ndarray:
    means = [part.mean(axis=0) for part in np.array_split(values, min(n_parts, len(values)))]
    return np.asarray(np.var(means, axis=0) > share * values.var(axis=0) + 1e-12)


def _wandering(scaled: np.ndarray) -> np.ndarray:
    """A slow sensor gets the benefit of the doubt, unless others can vouch for its level."""
    values = np.nan_to_num(scaled).clip(-_FURTHEST, _FURTHEST)
    wanders = _varies_between(values, *_WANDERING)
    if len(values) >= _LONG_TRAINING:
        steps = np.diff(values, axis=0)
        steps /= np.linalg.norm(steps, axis=0) + 1e-12
        is_alone = np.count_nonzero(np.abs(steps.T @ steps) > _RELATED, axis=0) <= 1
        wanders |= is_alone & _varies_between(values, *_SLOW)
    return np.flatnonzero(wanders)


def _root(rows: np.ndarray, power: float) -> np.ndarray:
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    return (axes * (variances.clip(0) + 1e-4) ** power) @ axes.T


def _lagged(levels: np.ndarray, history: History) -> np.ndarray:
    joined = history.with_earlier("levels", levels, _LAGS)
    lags = [joined[lag : lag + len(levels)] for lag in range(_LAGS)]
    return np.hstack([*lags, np.ones((len(levels), 1))])


@dataclass(frozen=True)
class Levels:
    """Each sensor's reading in its own deviations, from its state's centre or else its course."""

    operation: Annotated[Operation, Key("operation")]
    wandering: Annotated[Integers, Key("wandering")]
    means: Annotated[Vector, Key("means")]
    deviations: Annotated[Vector, Key("deviations")]
    span: Annotated[int, Key("span")] = 16

    @classmethod
    def fit(cls, scaled: np.ndarray, parts: list[slice], gaps: Gaps) -> Self:
        operation, width = Operation.fit(scaled, gaps, ignored=np.empty(0)), scaled.shape[1]
        wandering = _wandering(scaled - operation(scaled))
        # What wanders within its states only happened to be elsewhere in another recording.
        if len(false_states := np.intersect1d(wandering, operation.columns)):
            operation = Operation.fit(scaled, gaps, ignored=false_states)
            wandering = np.union1d(false_states, _wandering(scaled - operation(scaled)))
        wandering = np.setdiff1d(wandering, np.setdiff1d(gaps.columns, false_states))
        plain = cls(operation, wandering, np.zeros(width), np.ones(width))
        levels = np.vstack([plain(scaled[part], History()) for part in parts])
        levels = np.ma.masked_invalid(levels.clip(-_FURTHEST, _FURTHEST))
        means, deviations = levels.mean(axis=0).filled(0), levels.std(axis=0).filled(0)
        return replace(plain, means=means, deviations=np.where(deviations > 1e-9, deviations, 1))

    def origins(self, scaled: np.ndarray, history: History) -> np.ndarray:
        """The scaled readings whose level is 0."""
        centres = self.operation(scaled)
        origins = centres + self.means
        if len(self.wandering):
            held = history.held("wandering", (scaled - centres)[:, self.wandering])
            # Smoothing the steps gives the distance from the mean, and needs no first value.
            steps = history.smoothed("course", np.nan_to_num(np.diff(held, axis=0)), self.span)
            origins[:, self.wandering] += np.nan_to_num(held[1:]) - (self.span - 1) * steps
        return origins

    def __call__(self, scaled: np.ndarray, history: History) -> np.ndarray:
        return (scaled - self.origins(scaled, history)) / self.deviations


@dataclass(frozen=True)
class Forecast:
    relations: Annotated[Precision, Key("relations")]  # between the levels of one row
    coefficients: Annotated[Matrix, Key("coefficients")]
    # Turns the levels of rows that have no past into residuals of the usual size.
    opening: Annotated[Matrix, Key("opening")]
    scales: Annotated[Vector, Key("scales")]  # the residuals' deviations

    @classmethod
    def fit(cls, levels: np.ndarray, parts: list[slice]) -> tuple[Self, np.ndarray]:
        """The forecast, and the training rows' residuals out of fold."""
        clipped = levels.clip(-_FURTHEST, _FURTHEST)
        relations = Precision.fit(clipped, say_of(clipped), 0.001)
        filled = _filled(relations, clipped)
        past = np.vstack([_lagged(filled[part], History()) for part in parts])
        has_past = ~np.isnan(past[:, 0])
        coefficients, predicted = _ridge(np.nan_to_num(past), filled * has_past[:, None])
        errors = (filled - predicted)[has_past | ~has_past.any()]
        scales = np.maximum(errors.std(axis=0), 1e-3)
        scales[errors.std(axis=0) < 1e-9] = 1
        model = cls(relations, coefficients, _root(filled, -0.5) @ _root(errors, 0.5), scales)
        return model, model._residuals(levels, filled, predicted, has_past)

    def __call__(self, levels: np.ndarray, history: History) -> np.ndarray:
        """The residuals, which are NaN where the levels are."""
        filled = _filled(self.relations, levels)
        past = _lagged(filled, history)
        return self._residuals(levels, filled, past @ self.coefficients, ~np.isnan(past[:, 0]))

    def _residuals(
        self, levels: np.ndarray, filled: np.ndarray, predicted: np.ndarray, has_past: np.ndarray
    ) -> np.ndarray:
        residuals = levels - predicted
        residuals[~has_past] = filled[~has_past] @ self.opening + 0 * levels[~has_past]
        return residuals / self.scales


def _filled(relations: Precision, levels: np.ndarray) -> np.ndarray:
    if not (missing := np.isnan(levels)).any():
        return levels
    return np.where(missing, relations.weigh(levels).implied, levels)


def _ridge(past: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and predictions out of fold, with each column's best ridge."""
    gram, moments, folds = past.T @ past, past.T @ levels, folds_of(len(past))
    least = np.full(levels.shape[1], np.inf)
    coefficients, predicted, trial = np.zeros(moments.shape), 0 * levels, 0 * levels
    held = [(folds == k, past[folds == k]) for k in range(FOLDS)]
    others = [(gram - own.T @ own, moments - own.T @ levels[rows]) for rows, own in held]
    for share in _RIDGES:
        ridge = share * len(past) * np.eye(len(gram))
        for (rows, own), (other_gram, other_moments) in zip(held, others, strict=True):
            trial[rows] = own @ np.linalg.solve(other_gram + ridge, other_moments)
        errors = ((levels - trial) ** 2).sum(axis=0)
        better, least = errors < least, np.minimum(errors, least)
        coefficients[:, better] = np.linalg.solve(gram + ridge, moments[:, better])
        predicted[:, better] = trial[:, better]
    return coefficients, predicted
