"""The normal rows that new ones are predicted from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from commonspace.core.caching import Caching
from commonspace.core.stored import Integers, Key, Matrix
from commonspace.solvers.neighbours.prediction import predict
from commonspace.solvers.neighbours.search import as_blocks, nearest

_ALL = -1


@dataclass(frozen=True)
class Queries:
    """Scaled rows to look up."""

    values: np.ndarray  # NaN where missing
    modes: np.ndarray
    positions: np.ndarray | None = None  # a training row's place in the order that it came in


@dataclass(frozen=True)
class Memory(Caching):
    """A row's neighbours are of its own mode, if that has enough."""

    points: Annotated[Matrix, Key("points")]  # scaled, without gaps, and in random order
    modes: Annotated[Integers, Key("modes")]
    positions: Annotated[Integers, Key("positions")]
    # A training row ignores those within this many positions of itself, which resemble it in time.
    reach: Annotated[int, Key("reach")]
    n_neighbours: Annotated[int, Key("n_neighbours")] = 15
    ridge: Annotated[float, Key("ridge")] = 0.3  # of the weights that predict a row
    crowd_size: Annotated[int, Key("crowd_size")] = 300
    crowd_share: Annotated[float, Key("crowd_share")] = 0.05
    least_of_mode: Annotated[int, Key("least_of_mode")] = 30

    @cached_property
    def _blocks(self) -> dict[tuple[int, int], tuple[np.ndarray, np.ndarray]]:
        return {}

    def _among(self, mode: int, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The first `most` points of a mode: their numbers, and their layout for the search."""
        if (mode, most) not in self._blocks:
            members = np.flatnonzero((self.modes == mode) | (mode == _ALL))[:most]
            self._blocks[mode, most] = members, as_blocks(self.points[members])
        return self._blocks[mode, most]

    def _search(self, queries: Queries, most: int, k: int) -> tuple[np.ndarray, np.ndarray]:
        indices = np.full((len(queries.values), k), -1)
        distances = np.full(indices.shape, np.inf)
        is_own = queries.positions is not None
        positions = queries.modes if queries.positions is None else queries.positions
        sizes = np.bincount(self.modes)
        for mode in [*np.flatnonzero((sizes >= self.least_of_mode) & (sizes < sizes.sum())), _ALL]:
            rows = np.flatnonzero(indices[:, -1] < 0 if mode == _ALL else queries.modes == mode)
            if len(rows):
                members, blocks = self._among(mode, most)
                places = self.positions[members], positions[rows], self.reach if is_own else -1
                found, distances[rows] = nearest(blocks, queries.values[rows], k, *places)
                indices[rows] = np.where(found < 0, -1, members[found])
        return indices, distances

    def neighbours(self, queries: Queries) -> tuple[np.ndarray, np.ndarray]:
        """Their numbers and squared distances, nearest first; -1 at infinity where too few."""
        return self._search(queries, len(self.points), min(self.n_neighbours, len(self.points) - 1))

    def predict(self, queries: Queries, neighbours: np.ndarray) -> np.ndarray:
        return predict(self.points, queries.values, neighbours, self.ridge)

    def crowd_distances(self, queries: Queries) -> np.ndarray:
        """The squared distance that takes in a twentieth of the points, which a few cannot fake."""
        k = max(2, int(self.crowd_share * min(self.crowd_size, len(self.points))))
        distances = self._search(queries, self.crowd_size, k)[1]
        return distances.max(axis=1, where=distances < np.inf, initial=0)
