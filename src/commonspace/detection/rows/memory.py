"""The stored training rows, and the search for a row's nearest neighbours among them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from commonspace.core.caching import Caching
from commonspace.core.stored import Integers, Key, Matrix
from commonspace.solvers.neighbours.prediction import predict
from commonspace.solvers.neighbours.search import as_blocks, nearest

_ALL_MODES = -1


@dataclass(frozen=True)
class Queries:
    """Scaled rows whose neighbours are wanted."""

    values: np.ndarray  # NaN where missing
    modes: np.ndarray
    positions: np.ndarray | None = None  # for training rows, their places in the original order


@dataclass(frozen=True)
class Memory(Caching):
    """The stored rows. Neighbours come from the query's operating mode, if that has enough rows."""

    points: Annotated[Matrix, Key("points")]  # scaled, imputed and in random order
    modes: Annotated[Integers, Key("modes")]
    positions: Annotated[Integers, Key("positions")]
    # A training row's neighbours exclude the rows within this many positions of it. In a time
    # series those are autocorrelated with it, and would predict it better than a new row can be.
    exclusion_radius: Annotated[int, Key("reach")]
    n_neighbours: Annotated[int, Key("n_neighbours")] = 15
    ridge: Annotated[float, Key("ridge")] = 0.3  # regularises the weights of the neighbours
    # The far neighbour is sought among this many points, and has this share of them within it.
    subsample_size: Annotated[int, Key("crowd_size")] = 300
    far_neighbour_share: Annotated[float, Key("crowd_share")] = 0.05
    min_mode_size: Annotated[int, Key("least_of_mode")] = 30

    @cached_property
    def _blocks(self) -> dict[tuple[int, int], tuple[np.ndarray, np.ndarray]]:
        return {}

    def _candidates(self, mode: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of a mode's first `limit` points, and their blocks for the search."""
        if (mode, limit) not in self._blocks:
            members = np.flatnonzero((self.modes == mode) | (mode == _ALL_MODES))[:limit]
            self._blocks[mode, limit] = members, as_blocks(self.points[members])
        return self._blocks[mode, limit]

    def _search(self, queries: Queries, limit: int, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Find `k` neighbours in each row's mode, or among all modes if that gives too few."""
        indices = np.full((len(queries.values), k), -1)
        distances = np.full(indices.shape, np.inf)
        is_training = queries.positions is not None
        positions = queries.modes if queries.positions is None else queries.positions
        sizes = np.bincount(self.modes)
        for mode in [
            *np.flatnonzero((sizes >= self.min_mode_size) & (sizes < sizes.sum())),
            _ALL_MODES,
        ]:
            rows = np.flatnonzero(
                indices[:, -1] < 0 if mode == _ALL_MODES else queries.modes == mode
            )
            if len(rows):
                members, blocks = self._candidates(mode, limit)
                exclusion = (
                    self.positions[members],
                    positions[rows],
                    self.exclusion_radius if is_training else -1,
                )
                found, distances[rows] = nearest(blocks, queries.values[rows], k, *exclusion)
                indices[rows] = np.where(found < 0, -1, members[found])
        return indices, distances

    def neighbours(self, queries: Queries) -> tuple[np.ndarray, np.ndarray]:
        """Return the neighbours' indices and squared distances, nearest first.

        Where there are too few neighbours, the index is -1 and the distance is infinite.
        """
        return self._search(queries, len(self.points), min(self.n_neighbours, len(self.points) - 1))

    def predict(self, queries: Queries, neighbours: np.ndarray) -> np.ndarray:
        return predict(self.points, queries.values, neighbours, self.ridge)

    def far_neighbour_distances(self, queries: Queries) -> np.ndarray:
        """Return the squared distance within which `far_neighbour_share` of the points lie.

        A few faulty training rows can be a faulty row's nearest neighbours, but they are too few to
        make this distance small.
        """
        k = max(2, int(self.far_neighbour_share * min(self.subsample_size, len(self.points))))
        distances = self._search(queries, self.subsample_size, k)[1]
        return distances.max(axis=1, where=distances < np.inf, initial=0)
