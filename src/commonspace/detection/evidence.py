"""What can be unusual about a row: each view by itself, and each pair of views together.

Evidence is a table of log-scale terms, one column for each view and then one for each pair.
A term is NaN where the row lacks a view that it needs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from commonspace.core.caching import Caching
from commonspace.core.stored import Key
from commonspace.core.views import Blocks
from commonspace.detection.agreement import Agreement, Pairs, agreements
from commonspace.detection.novelty import COMPONENTS, ViewModel, scaling

_SAMPLE = 4096


def _sample(blocks: Blocks, train: np.ndarray, seed: int) -> Blocks:
    """Every view gets its full share of the sample, however rarely it is present."""
    if len(rows := np.flatnonzero(train)) > _SAMPLE:
        np.random.default_rng(seed).shuffle(rows)
        views = [rows] if blocks.complete else [rows[has[rows]] for has in blocks.present.T]
        rows = np.unique(np.concatenate([own[:_SAMPLE] for own in views]))
    return blocks.take(rows)


@dataclass(frozen=True)
class Evidence(Caching):
    """The models behind every term. One is None if the training rows could not support it."""

    views: Annotated[list[ViewModel | None], Key("views")]
    pairs: Annotated[list[Agreement | None], Key("pairs")]
    n_components: Annotated[int, Key("n_components")] = COMPONENTS
    pair_floor: Annotated[float, Key("pair_floor")] = 1e-3

    @classmethod
    def fit(cls, blocks: Blocks, train: np.ndarray, seed: int) -> Self:
        """Fit on the rows that the mask `train` picks."""
        sample, n_views = _sample(blocks, train, seed), len(blocks.arrays)
        views: list[ViewModel | None] = [None] * n_views
        components = np.empty((n_views, COMPONENTS, len(sample.present)))
        for m, has in enumerate(blocks.present.T):
            if train[has].any():
                own = scaling(blocks.rows_with(m), train[has])
                views[m], features = ViewModel.fit(*own, sample.rows_with(m))
                components[m] = sample.padded(m, features.T).T
        return cls(views, agreements(components, sample.present) if n_views > 1 else [])

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs.of(self.pairs, self.n_components, self.pair_floor)

    def __call__(self, blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
        """The terms, and for each row and view whether a constant column moved."""
        n, n_views = blocks.present.shape
        components = np.empty((n_views, self.n_components, n))
        terms, moved = np.empty((n_views + len(self.pairs), n)), np.zeros((n, n_views), bool)
        for m, model in enumerate(self.views):
            if model is None:
                components[m], terms[m] = np.nan, np.nan
                continue
            features, term = model(blocks.rows_with(m))
            components[m], terms[m] = blocks.padded(m, features.T).T, blocks.padded(m, term)
            if len(model.constant):
                moved[:, m] = model.moved(blocks.arrays[m])
        terms[n_views:] = self._pairs(components)
        return terms.T, moved
