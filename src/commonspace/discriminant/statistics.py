"""All that MvDA keeps of a view: class counts, class means, and the scatter about those means.

A sample is a (features, width) matrix, and a vector has width 1. Statistics are never changed in
place, so a refused update cannot leave half of itself behind.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np

from commonspace.core.caching import Caching
from commonspace.core.stored import Integers, Key, Matrix, Tensor, Vector
from commonspace.discriminant.scatter import Scatter

_ROUNDING = 1e-12
_LEAST_SHARE = 1e-10  # of its peak is the least scatter that keeps six digits


@dataclass(frozen=True)
class Statistics(Caching):
    counts: Annotated[Integers, Key("counts")]  # (classes,)
    # (features, classes, width), less `origin`; zero for an empty class
    means: Annotated[Tensor, Key("means")]
    within: Annotated[Scatter, Key("within_scatter")]
    # (features, width) near the data, so that an offset costs no digits
    origin: Annotated[Matrix, Key("origin")]
    # (features,) the most scatter ever held, which sets the level of rounding
    peak: Annotated[Vector, Key("peak_scatter")]
    rounding: Annotated[float, Key("rounding")] = _ROUNDING  # as a share of `peak`

    @classmethod
    def empty(cls, features: int, classes: int, width: int) -> Statistics:
        means, origin = np.zeros((features, classes, width)), np.zeros((features, width))
        return cls(
            np.zeros(classes, int), means, Scatter.empty(features), origin, np.zeros(features)
        )

    @cached_property
    def holds_samples(self) -> bool:
        return bool(self.counts.any())

    @property
    def centre(self) -> np.ndarray:
        """The view's mean, less `origin`."""
        return self.counts / max(1, self.counts.sum()) @ self.means

    @property
    def noise(self) -> np.ndarray:
        """For each feature, the scatter that could be rounding alone."""
        return self.rounding * self.peak

    def with_classes(self, positions: np.ndarray) -> Statistics:
        """The classes at `positions`, where -1 is a new and empty one."""
        known = positions >= 0
        means = np.zeros((len(self.means), len(positions), self.means.shape[2]))
        counts = np.zeros(len(positions), int)
        means[:, known], counts[known] = (
            self.means[:, positions[known]],
            self.counts[positions[known]],
        )
        return replace(self, counts=counts, means=means)

    def updated(self, X: np.ndarray, labels: np.ndarray, sign: int) -> Statistics:
        """With the samples `X` merged in, or if `sign` is -1 taken out, by the pairwise update."""
        if not len(X):
            return self
        features, _, width = self.means.shape
        origin = self.origin if self.holds_samples else X.mean(axis=0)
        classes, own_counts = np.unique(labels, return_counts=True)
        D, own_means = _deviations(X, origin, labels, own_counts)

        before = self.counts[classes]
        after = before + sign * own_counts
        apart = own_means - self.means[:, classes]
        means, counts = self.means.copy(), self.counts.copy()
        means[:, classes] += apart * (sign * own_counts / np.maximum(after, 1))[:, None]
        means[:, classes[after == 0]], counts[classes] = 0, after
        # What the gap between the two parts' means adds to the scatter of their union.
        weights = np.where(after > 0, before * own_counts / np.maximum(after, 1), 0)
        gaps = (apart[:, weights > 0] * np.sqrt(weights[weights > 0])[:, None]).reshape(
            features, -1
        )

        if sign < 0:
            if not counts.any():
                return replace(self.empty(features, len(counts), width), rounding=self.rounding)
            within = self.within.minus(D, gaps)
            lost = np.einsum("ij,ij->i", D, D) + np.einsum("ij,ij->i", gaps, gaps)
            if (self.within.diagonal - lost < -1e6 * self.noise - 1e-300).any():
                raise ValueError("These rows were never added: the model holds less scatter.")
            rest = replace(self, counts=counts, means=means, within=within)
            rest._check_digits()
            return rest
        within = self.within.plus(D, gaps)
        held = within.diagonal + np.einsum("icw,icw->ic", means, means) @ counts
        return Statistics(counts, means, within, origin, np.maximum(self.peak, held), self.rounding)

    def _check_digits(self) -> None:
        """Refuse what is left after a removal, if rounding at the removed values has drowned it.

        A feature may also have become constant. Class means lose half as many digits as scatter
        does, so they tell the two apart, until the values were beyond all the other features too.
        If they were so in every feature, nothing tells, and several rows are taken to differ.
        """
        offsets = self.means - self.centre[:, None]
        between = np.einsum("icw,icw->ic", offsets, offsets) @ self.counts
        total = self.within.diagonal + between
        is_small = total < _LEAST_SHARE * self.peak
        largest_sound = total.max(where=~is_small, initial=0)
        varies = between > self.rounding**2 * self.peak
        was_beyond_all = (largest_sound > 0) & (largest_sound < _LEAST_SHARE**2 * self.peak)
        is_all_lost = largest_sound == 0 and self.counts.sum() > 1
        if (is_drowned := is_small & (varies | was_beyond_all | is_all_lost)).any():
            raise ValueError(
                f"Cannot remove these rows exactly: in feature {is_drowned.argmax()} of a view, "
                "they are so far out that rounding has drowned the others. Fit again without them."
            )


def _deviations(
    X: np.ndarray, origin: np.ndarray, labels: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The samples about their class means, as (features, columns), and those means."""
    order, width = np.argsort(labels, kind="stable"), X.shape[2]
    # The layout is the one that lets the final reshape be free.
    D = X[order] if width == 1 else X.transpose(1, 0, 2).take(order, axis=1).transpose(1, 0, 2)
    D -= origin
    means = np.empty((X.shape[1], len(counts), width))
    for k, (end, count) in enumerate(zip(counts.cumsum(), counts, strict=True)):
        members = D[end - count : end]
        means[:, k] = members.sum(axis=0) / count
        members -= means[:, k]
    if (counts == 1).any():  # A lone sample is its own mean.
        D = D[np.repeat(counts > 1, counts)]
    return D.transpose(1, 0, 2).reshape(X.shape[1], -1), means
