"""Scaling each view as suits its kind. This is what the parameter `standardize` chooses.

readings      Each column is standardised. Wild training values, such as -9999, set no scale.
counts        Each row becomes a vector of length 1 (see `counts`), and the columns share a scale.
standardized  Each column is standardised on all its values, as in the papers. This is `True`.
unscaled      The values stay as they are. This is `False`.

It takes two steps. A `Scaling` prepares a view's rows, and then gives the `Scaler` that centres and
divides the columns. The second step is linear, so the estimators can fold it into their weights.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np

from commonspace.core.counts import Counts, looks_like_counts
from commonspace.core.rows import Scaler
from commonspace.core.stored import Key
from commonspace.core.tables import dense
from commonspace.core.views import Blocks, Views
from commonspace.core.wild import WildValues

READINGS, COUNTS, STANDARDIZED, UNSCALED = KINDS = "readings", "counts", "standardized", "unscaled"

type Standardize = bool | str | Mapping[Any, bool | str]
"""One choice for all views, or a choice for some of them by name or index."""


def kinds_of(standardize: Standardize, views: Views, arrays: Sequence[Any]) -> list[str]:
    """Return each view's kind. `arrays` holds each view's training rows, for "auto" to look at."""
    choices: list[Any] = [standardize] * len(views)
    if isinstance(standardize, Mapping):
        by_position = {views.index(view): choice for view, choice in standardize.items()}
        choices = [by_position.get(m, "auto") for m in range(len(views))]
    if views.are_readings:
        choices = [READINGS if choice == "auto" else choice for choice in choices]
    return list(map(_kind, choices, views.names, arrays, strict=True))


def _kind(choice: Any, view: Hashable, rows: Any) -> str:
    if isinstance(choice, bool | np.bool_):
        return STANDARDIZED if choice else UNSCALED
    if choice == "auto":
        return COUNTS if looks_like_counts(rows) else READINGS
    if choice not in KINDS:
        raise ValueError(
            f"standardize gives {choice!r} for view {view!r}. Choose from True, False, 'auto', "
            f"{', '.join(map(repr, KINDS))}."
        )
    if choice == COUNTS and rows.ndim != 2:
        raise ValueError(f"View {view!r} holds images, which cannot be scaled as counts.")
    return str(choice)


@dataclass(frozen=True)
class Scaling:
    """One view's kind, and what was learned from its training rows to prepare any rows."""

    kind: Annotated[str, Key("kind")]
    wild: Annotated[WildValues | None, Key("wild")] = None
    counts: Annotated[Counts | None, Key("counts")] = None

    @classmethod
    def fit(cls, kind: str, rows: Any) -> Self:
        if kind == COUNTS:
            return cls(kind, counts=Counts.fit(rows))
        is_checked = kind == READINGS and rows.ndim == 2
        return cls(kind, wild=WildValues.find(dense(rows)) if is_checked else None)

    @classmethod
    def for_updates(cls, kind: str, rows: Any) -> Self:
        """Like `fit`, for a model that takes more rows later, whose first may be very few.

        Counts are then neither weighted nor reduced, so each row is scaled by itself alone.
        """
        if kind == COUNTS:
            return cls(kind, counts=Counts(np.ones(rows.shape[1])))
        return cls.fit(kind, rows)

    def prepared(self, rows: Any, *, keep_outliers: bool) -> np.ndarray:
        """Return the rows as the `scaler` takes them.

        A one-class model must see how far a new row is, so it keeps the outliers. In training, and
        for a classifier, they would only mislead: wild values are replaced, and totals are ignored.
        """
        if self.counts:
            return self.counts(rows, stretch_far_rows=keep_outliers)
        rows = dense(rows)
        return self.wild.replaced(rows) if self.wild and not keep_outliers else rows

    @property
    def is_reduced(self) -> bool:
        return bool(self.counts and self.counts.reduction)

    def scaler(self, rows: np.ndarray, repeats: np.ndarray | None = None) -> Scaler:
        """Fit on prepared rows. Unless the view is unscaled, its mean variance becomes 1."""
        if self.kind == COUNTS:
            return Scaler.fit_shared(rows, repeats)
        return Scaler.fit(rows, repeats, self.kind != UNSCALED)


def fit_scalings(blocks: Blocks, views: Views, standardize: Standardize) -> list[Scaling]:
    """Return a scaling for each view of the training rows."""
    arrays = [blocks.rows_with(m) for m in range(len(views))]
    return list(map(Scaling.fit, kinds_of(standardize, views, arrays), arrays, strict=True))


def prepare(blocks: Blocks, scalings: Sequence[Scaling], *, keep_outliers: bool) -> Blocks:
    """Return `Scaling.prepared` of every view, with NaN where a row lacks it."""
    arrays = []
    for m, scaling in enumerate(scalings):
        if scaling.counts and blocks.present[:, m].any():
            rows = scaling.prepared(blocks.rows_with(m), keep_outliers=keep_outliers)
            arrays.append(blocks.padded(m, rows))
        elif scaling.counts:
            arrays.append(np.full((len(blocks.present), scaling.counts.n_features), np.nan))
        else:
            arrays.append(scaling.prepared(blocks.arrays[m], keep_outliers=keep_outliers))
    is_same = all(new is old for new, old in zip(arrays, blocks.arrays, strict=True))
    return blocks if is_same else Blocks(arrays, blocks.present)
