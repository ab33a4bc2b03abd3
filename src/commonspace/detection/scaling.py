"""Standardising every sensor by its normal mean and spread, within each operating mode.

A mode is one combination of the categorical columns' values. Without such columns, there is one
mode.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Mask, Matrix, Tensor, Vector

MOST_MODES = 1000
_MIN_ROWS = 10  # a mode with fewer readings of a sensor uses the fallback standard deviation
# If more than this share of the rows hold a singleton (see `_is_singleton`) in a view, the view is
# taken to be sparse, and its constant columns may change.
_MAX_SINGLETON_SHARE = 0.01
_ROUNDING = 1e-9

Deviance = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""A function from scaled rows and their modes to -2 times their log-likelihood."""


def _order_statistics(ordered: np.ndarray, counts: np.ndarray, share: float) -> np.ndarray:
    """Return each sorted column's values at `share` from either end, at most a quarter in."""
    skipped = np.minimum(np.ceil(share * counts), (counts - 1) // 4).clip(0).astype(int)
    return np.take_along_axis(ordered, np.array([skipped, (counts - 1 - skipped).clip(0)]), axis=0)


def _limits(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the limits at which to clip each column, and the width of its usual range.

    Clipping keeps a few fill values, such as -9999, from inflating the standard deviation.
    """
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
    """Return each column's mean and variance. A constant column gets exactly its value and 0."""
    origin = np.fmin.reduce(values)
    offsets = values - origin
    mean = np.nansum(offsets, axis=0) / np.maximum(counts, 1)
    return origin + mean, np.nansum((offsets - mean) ** 2, axis=0) / np.maximum(counts, 1)


@dataclass(frozen=True)
class Scaling:
    """The centre and the standard deviation of each sensor in each mode."""

    modes: Annotated[Matrix, Key("modes")]  # (modes, categorical columns) their codes
    counts: Annotated[Matrix, Key("counts")]  # (modes, sensors) the numbers of training readings
    limits: Annotated[Tensor, Key("limits")]  # (modes, 2, sensors) where to clip, from `_limits`
    centres: Annotated[Matrix, Key("centres")]  # (modes, sensors)
    variances: Annotated[Matrix, Key("variances")]  # (modes, sensors) 0 if constant or rarely seen
    # (sensors,) the standard deviation that is used where the variance is 0.
    fallback_deviations: Annotated[Vector, Key("borrowed")]
    spans: Annotated[Vector, Key("spans")]  # (sensors,) the usual range, in standard deviations
    # (sensors,) the constant sensors in which any change is a fault.
    must_stay_constant: Annotated[Mask, Key("guarded")]
    # A relative change up to this size is only the rounding of single precision.
    move_tolerance: Annotated[float, Key("move_tolerance")] = 1e-7
    # Scaled values are clipped here, so that their squares stay finite.
    max_scaled: Annotated[float, Key("largest")] = 1e50

    @classmethod
    def fit(
        cls,
        table: np.ndarray,
        n_sensors: int,
        views: Sequence[np.ndarray],
        sharing: Sequence[np.ndarray] = (),
    ) -> Self:
        """`views` holds each view's sensors, and `sharing` the views that have one scale each."""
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
        counts = np.array([np.count_nonzero(~np.isnan(rows), axis=0) for rows in members])
        limits, spans = map(np.array, zip(*map(_limits, members, counts, strict=True), strict=True))
        clipped = (rows.clip(*ends) for rows, ends in zip(members, limits, strict=True))
        centres, variances = map(
            np.array, zip(*map(_moments, clipped, counts, strict=True), strict=True)
        )
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        pooled = np.sqrt((shares * variances).sum(axis=0))
        is_constant = np.fmin.reduce(values) == np.fmax.reduce(values)
        centres = np.where(counts > 0, centres, np.nan_to_num(np.fmin.reduce(values)))
        if len(modes) > 1:
            variances[counts < _MIN_ROWS] = 0

        # A constant sensor falls back on the median standard deviation of its view. The result then
        # does not depend on the unit in which the view is measured.
        fallback_deviations, must_stay_constant = np.ones(n_sensors), is_constant.copy()
        is_singleton = _is_singleton(values)
        for view in views:
            if pooled[view].any():
                fallback_deviations[view] = np.median(pooled[view][pooled[view] > 0])
            # Constants may change in a sparse view. With sparse counts, a normal row is often the
            # first to have a nonzero value in some column.
            if is_singleton[:, view].any(axis=1).mean() > _MAX_SINGLETON_SHARE:
                must_stay_constant[view] = False
        fallback_deviations = np.where(
            (pooled > 0) & ~is_singleton.any(axis=0), pooled, fallback_deviations
        )
        for view in sharing:
            fallback_deviations[view] = np.sqrt(np.mean(pooled[view] ** 2)) or 1.0
            variances[:, view], must_stay_constant[view] = 0, False
        ranges = np.where(variances > 0, spans / np.sqrt(np.where(variances > 0, variances, 1)), 5)
        typical = np.where(counts.any(axis=0), (shares * ranges).sum(axis=0), 5)
        return cls(
            modes,
            counts * 1.0,
            limits,
            centres,
            variances,
            fallback_deviations,
            typical,
            must_stay_constant,
        )

    def deviations(self, modes: np.ndarray) -> np.ndarray:
        return np.where(self.variances > 0, np.sqrt(self.variances), self.fallback_deviations)[
            self._mode_index(modes)
        ]

    def _mode_index(self, modes: np.ndarray) -> np.ndarray | int:
        return modes if len(self.modes) > 1 else 0

    def __call__(self, values: np.ndarray, modes: np.ndarray) -> np.ndarray:
        scaled = (values - self.centres[self._mode_index(modes)]) / self.deviations(modes)
        return scaled.clip(-self.max_scaled, self.max_scaled, out=scaled)

    def inverse(self, scaled: np.ndarray, modes: np.ndarray) -> np.ndarray:
        return self.centres[self._mode_index(modes)] + scaled * self.deviations(modes)

    def leave_one_out(self, values: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """Scale training rows, each by the standard deviations of the other rows alone.

        With few rows or sparse columns, a row noticeably widens the scale that it is measured by. A
        new row cannot do that, so it would otherwise look stranger than the training rows.
        """
        at = self._mode_index(modes)
        n, centres, variances = self.counts[at], self.centres[at], self.variances[at]
        clipped = values.clip(self.limits[at, 0], self.limits[at, 1]) - centres
        others = np.maximum(n - 1, 1)
        rest = (n * variances - n / others * clipped**2) / others
        deviations = np.where(
            rest > _ROUNDING * variances, np.sqrt(np.abs(rest)), self.fallback_deviations
        )
        scaled = (values - centres) / deviations
        return scaled.clip(-self.max_scaled, self.max_scaled, out=scaled)

    def modes_of(self, table: np.ndarray, deviance: Deviance | None = None) -> np.ndarray:
        """Return each row's mode: the one that matches most of its categories.

        If several match equally, as when a category is empty or unseen, the row gets the one in
        which its readings are most likely.
        """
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
                deviances = [
                    self._deviance(values[rows], int(mode), deviance) for mode in candidates
                ]
                modes[rows] = candidates[np.argmin(deviances, axis=0)]
        return modes

    def _deviance(self, values: np.ndarray, mode: int, deviance: Deviance | None) -> np.ndarray:
        """Return -2 log-likelihood in one mode. By default, sensors are independent Gaussians."""
        modes = np.full(len(values), mode)
        scaled = self(values, modes)
        scaled_deviance = deviance(scaled, modes) if deviance else np.nansum(scaled**2, axis=1)
        return scaled_deviance + 2 * np.sum(
            ~np.isnan(values) * np.log(self.deviations(modes)), axis=1
        )

    def moved(self, values: np.ndarray) -> np.ndarray:
        """Mark each cell (rows, sensors) in which a sensor that must stay constant has changed."""
        moved, constants = np.zeros(values.shape, bool), self.centres[0, self.must_stay_constant]
        distances = np.abs(values[:, self.must_stay_constant] - constants)
        moved[:, self.must_stay_constant] = distances > self.move_tolerance * np.abs(constants)
        return moved


def _is_singleton(values: np.ndarray) -> np.ndarray:
    """Mark each cell that is the only one to differ from an otherwise constant column."""
    low, high = values == np.fmin.reduce(values), values == np.fmax.reduce(values)
    others = np.count_nonzero(~np.isnan(values), axis=0) - 1
    return (low & (high.sum(axis=0) == others)) | (high & (low.sum(axis=0) == others))
