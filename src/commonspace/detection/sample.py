"""The training rows that a model keeps: a uniform reservoir sample, to which rows can be added."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.rows import Distinct
from commonspace.core.stored import Integers, Key, Matrix, Vector

_MAX_COPIES = 8  # a row that repeats more often may be a recurring state rather than a duplicate
_MAX_TIE_CHANCE = 1e-5  # equal rows count as duplicates only if chance ties are rarer than this


@dataclass(frozen=True)
class Sample:
    """A reservoir sample. Each row draws a random number, and the lowest draws are kept, sorted."""

    table: Annotated[Matrix, Key("table")]
    positions: Annotated[Integers, Key("positions")]  # each row's place among all that were seen
    draws: Annotated[Vector, Key("draws")]
    n_seen: Annotated[int, Key("n_seen")]
    seed: Annotated[int, Key("seed")]

    @classmethod
    def empty(cls, n_columns: int, seed: int) -> Self:
        return cls(np.empty((0, n_columns)), np.empty(0, int), np.empty(0), 0, seed)

    def with_rows(self, table: np.ndarray, capacity: int, block: int = 1) -> Self:
        """Return the sample after it has also seen the rows of `table`.

        A row's draw depends only on its position, so the sample is the same however the rows are
        divided between calls. Each `block` of consecutive rows shares one draw, and is kept or
        dropped together. If a block only partly fits, its last rows are dropped.
        """
        generator = np.random.Generator(np.random.PCG64(self.seed).advance(self.n_seen // block))
        blocks, within = np.divmod(self.n_seen % block + np.arange(len(table)), block)
        draws = generator.random(blocks[-1] + 1)[blocks] + within * 1e-14
        capacity = max(capacity, len(self.table))
        new = np.argpartition(draws, min(capacity, len(draws) - 1))[:capacity]
        both = replace(
            self,
            table=np.vstack([self.table, table[new]]),
            positions=np.concatenate([self.positions, self.n_seen + new]),
            draws=np.concatenate([self.draws, draws[new]]),
            n_seen=self.n_seen + len(table),
        )
        return both.take(np.argsort(both.draws)[:capacity])

    def take(self, rows: np.ndarray) -> Self:
        table, positions, draws = self.table[rows], self.positions[rows], self.draws[rows]
        return replace(self, table=table, positions=positions, draws=draws)

    def originals(self) -> np.ndarray:
        """Return each row's index or, if it is a duplicate, the index of its earliest copy.

        A duplicate would be a perfect neighbour of its original, and make training rows look more
        normal than new rows. Equal rows do not count as duplicates if the sensors are coarse enough
        to give them by chance, or if one row recurs very often, as from a machine at rest. New rows
        will be equal in those ways too.
        """
        numbers = np.arange(len(self.table))
        distinct = Distinct.of(np.nan_to_num(self.table, nan=np.inf))
        if len(distinct.rows) == len(numbers) or _chance_of_a_tie(distinct.rows) > _MAX_TIE_CHANCE:
            return numbers
        by_time, earliest = np.argsort(-self.positions), np.empty(len(distinct.rows), int)
        earliest[distinct.inverse[by_time]] = by_time
        recurs = distinct.counts > max(_MAX_COPIES, 3 * np.median(distinct.counts))
        return np.where(recurs[distinct.inverse], numbers, earliest[distinct.inverse])


def _chance_of_a_tie(rows: np.ndarray) -> float:
    """Estimate the chance that a new row equals one of `rows`, assuming independent columns."""
    chance = float(len(rows))
    for column in rows.T:
        values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
        steps = np.diff(values)
        is_coarse = len(steps) < 2 or steps.min() > 0.5 * np.median(steps)
        shared = float(counts @ (counts - 1) / max(1, int(counts.sum() * (counts.sum() - 1))))
        chance *= max(shared, 1 / max(1, len(values)) if is_coarse else 0)
        if chance <= _MAX_TIE_CHANCE:
            break
    return chance
