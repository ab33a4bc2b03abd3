"""Putting every sensor in units of its normal spread, within each operating mode.

A mode is one combination of the categorical columns' values. Without any, there is one mode.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Mask, Matrix, Tensor, Vector

MOST_MODES = 1000
_LEAST_ROWS = 10  # for a mode to have a spread of its own
_SINGLE_MOVERS = 0.01  # of the rows may be alone in moving a column, before that counts as normal
_ROUNDING = 1e-9

Misfit = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From scaled rows and their modes to minus twice their log-likelihood."""


def _order_statistics(ordered: np.ndarray, counts: np.ndarray, share: float) -> np.ndarray:
    """Each sorted column's values at `share` from either end. The very last never count."""
    skipped = np.minimum(np.ceil(share * counts), (counts - 1) // 4).clip(0).astype(int)
    return np.take_along_axis(ordered, np.array([skipped, (counts - 1 - skipped).clip(0)]), axis=0)


def _limits(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where to clip each column so that a few codes such as -9999 set no scale; and its span."""
    ordered = np.sort(values, axis=0)
    limits = np.array([[-np.inf], [np.inf]]).repeat(values.shape[1], axis=1)
    span = np.diff(_order_statistics(ordered, counts, 0), axis=0)[0]
    for share, margin in (0.002, 1), (0.02, 10):
        low, high = _order_statistics(ordered, counts, share)
        limits[0] = np.where(high > low, np.fmax(limits[0], low - margin * (high - low)), limits[0])
        limits[1] = np.where(
            high > low, np.fmin(limits[1], high + margin * (high - low)), limits[1]
        )
        if margin == 1:
            span = np.where(high > low, high - low, span)
    return limits, np.minimum(span, limits[1] - limits[0])


def _moments(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance; for a constant one, exactly its value and 0."""
    origin = np.fmin.reduce(values)
    offsets = values - origin
    mean = np.nansum(offsets, axis=0) / np.maximum(counts, 1)
    return origin + mean, np.nansum((offsets - mean) ** 2, axis=0) / np.maximum(counts, 1)


@dataclass(frozen=True)
class Scaling:
    modes: Annotated[Matrix, Key("modes")]  # (modes, categorical columns) their codes
    counts: Annotated[Matrix, Key("counts")]  # (modes, sensors) the training readings
    limits: Annotated[Tensor, Key("limits")]  # (modes, 2, sensors) those of `_limits`
    centres: Annotated[Matrix, Key("centres")]  # (modes, sensors)
    variances: Annotated[Matrix, Key("variances")]  # (modes, sensors) 0 where a mode has none
    borrowed: Annotated[Vector, Key("borrowed")]  # (sensors,) the deviation to use in its place
    spans: Annotated[Vector, Key("spans")]  # (sensors,) the usual range, in deviations
    guarded: Annotated[Mask, Key("guarded")]  # (sensors,) the constants that may never move
    move_tolerance: Annotated[float, Key("move_tolerance")] = 1e-7  # that of single precision
    largest: Annotated[float, Key("largest")] = 1e50  # deviations, so that squares stay finite

    @classmethod
    def fit(cls, table: np.ndarray, n_sensors: int, views: Sequence[np.ndarray]) -> Self:
        values, codes = np.hsplit(table, [n_sensors])
        modes, members = np.zeros((1, 0)), [values]
        if codes.shape[1]:
            modes = np.unique(codes[~np.isnan(codes).any(axis=1)], axis=0)
            if not 0 < len(modes) <= MOST_MODES:
                raise ValueError(
                    f"The categorical columns' values occur in {len(modes):,} whole combinations, "
                    f"but there must be from 1 to {MOST_MODES:,}."
                )
            members = [values[(codes == mode).all(axis=1)] for mode in modes]
        counts = np.array([np.count_nonzero(~np.isnan(own), axis=0) for own in members])
        limits, spans = map(np.array, zip(*map(_limits, members, counts), strict=True))
        clipped = (own.clip(*ends) for own, ends in zip(members, limits, strict=True))
        centres, variances = map(np.array, zip(*map(_moments, clipped, counts), strict=True))
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        pooled = np.sqrt((shares * variances).sum(axis=0))
        is_constant = np.fmin.reduce(values) == np.fmax.reduce(values)
        centres = np.where(counts > 0, centres, np.nan_to_num(np.fmin.reduce(values)))
        if len(modes) > 1:
            variances[counts < _LEAST_ROWS] = 0

        # A constant borrows from its view, so that the view's unit does not matter.
        borrowed, guarded = np.ones(n_sensors), is_constant.copy()
        is_alone = _is_alone(values)
        for own in views:
            if pooled[own].any():
                borrowed[own] = np.median(pooled[own][pooled[own] > 0])
            # Among sparse counts, a normal row often is the first to move a column.
            if is_alone[:, own].any(axis=1).mean() > _SINGLE_MOVERS:
                guarded[own] = False
        borrowed = np.where((pooled > 0) & ~is_alone.any(axis=0), pooled, borrowed)
        ranges = np.where(variances > 0, spans / np.sqrt(np.where(variances > 0, variances, 1)), 5)
        typical = np.where(counts.any(axis=0), (shares * ranges).sum(axis=0), 5)
        return cls(modes, counts * 1.0, limits, centres, variances, borrowed, typical, guarded)

    def deviations(self, modes: np.ndarray) -> np.ndarray:
        return np.where(self.variances > 0, np.sqrt(self.variances), self.borrowed)[self._at(modes)]

    def _at(self, modes: np.ndarray) -> np.ndarray | int:
        return modes if len(self.modes) > 1 else 0

    def __call__(self, values: np.ndarray, modes: np.ndarray) -> np.ndarray:
        scaled = (values - self.centres[self._at(modes)]) / self.deviations(modes)
        return scaled.clip(-self.largest, self.largest, out=scaled)

    def inverse(self, scaled: np.ndarray, modes: np.ndarray) -> np.ndarray:
        return self.centres[self._at(modes)] + scaled * self.deviations(modes)

    def left_out(self, values: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """Training rows, each divided by the deviations of the other rows alone.

        With few rows or sparse columns, a row has a say in its own scale, and new rows have none.
        """
        at = self._at(modes)
        n, centres, variances = self.counts[at], self.centres[at], self.variances[at]
        clipped = values.clip(self.limits[at, 0], self.limits[at, 1]) - centres
        others = np.maximum(n - 1, 1)
        rest = (n * variances - n / others * clipped**2) / others
        deviations = np.where(rest > _ROUNDING * variances, np.sqrt(np.abs(rest)), self.borrowed)
        scaled = (values - centres) / deviations
        return scaled.clip(-self.largest, self.largest, out=scaled)

    def modes_of(self, table: np.ndarray, misfit: Misfit | None = None) -> np.ndarray:
        """Each row's mode. Where its categories name none, the one that its readings fit best."""
        modes = np.zeros(len(table), int)
        if len(self.modes) == 1:
            return modes
        values, codes = np.hsplit(table, [self.centres.shape[1]])
        kinds, inverse = np.unique(np.nan_to_num(codes, nan=-1), axis=0, return_inverse=True)
        for number, kind in enumerate(kinds):
            rows, matches = inverse == number, (self.modes == kind).sum(axis=1)
            candidates = np.flatnonzero(matches == matches.max())
            modes[rows] = candidates[0]
            if len(candidates) > 1:
                misfits = [self._misfit(values[rows], int(mode), misfit) for mode in candidates]
                modes[rows] = candidates[np.argmin(misfits, axis=0)]
        return modes

    def _misfit(self, values: np.ndarray, mode: int, misfit: Misfit | None) -> np.ndarray:
        """Without a `misfit`, the sensors are taken to be independent and Gaussian."""
        modes = np.full(len(values), mode)
        scaled = self(values, modes)
        own = misfit(scaled, modes) if misfit else np.nansum(scaled**2, axis=1)
        return own + 2 * np.sum(~np.isnan(values) * np.log(self.deviations(modes)), axis=1)

    def moved(self, values: np.ndarray) -> np.ndarray:
        """(rows, sensors): whether a constant that is `guarded` has another value."""
        moved, constants = np.zeros(values.shape, bool), self.centres[0, self.guarded]
        distances = np.abs(values[:, self.guarded] - constants)
        moved[:, self.guarded] = distances > self.move_tolerance * np.abs(constants)
        return moved


def _is_alone(values: np.ndarray) -> np.ndarray:
    """Whether a cell is the only one to differ from the rest of its column."""
    low, high = values == np.fmin.reduce(values), values == np.fmax.reduce(values)
    others = np.count_nonzero(~np.isnan(values), axis=0) - 1
    return (low & (high.sum(axis=0) == others)) | (high & (low.sum(axis=0) == others))
