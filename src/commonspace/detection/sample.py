"""The training rows that a model keeps: a uniform sample of bounded size, which can grow."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.rows import Distinct
from commonspace.core.stored import Integers, Key, Matrix, Vector

_FEW_COPIES = 8
_UNLIKELY = 1e-5  # the chance that a row has an equal by accident


@dataclass(frozen=True)
class Sample:
    """Each row draws a number, and those with the lowest stay, in that order."""

    table: Annotated[Matrix, Key("table")]
    positions: Annotated[Integers, Key("positions")]  # each row's place among all that were seen
    draws: Annotated[Vector, Key("draws")]
    n_seen: Annotated[int, Key("n_seen")]
    seed: Annotated[int, Key("seed")]

    @classmethod
    def empty(cls, n_columns: int, seed: int) -> Self:
        return cls(np.empty((0, n_columns)), np.empty(0, int), np.empty(0), 0, seed)

    def with_rows(self, table: np.ndarray, capacity: int, block: int = 1) -> Self:
        """A row's number depends only on its place, so any division into calls gives one sample.

        The rows of a `block` stay or go together, and the last of them go first.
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
        """Each row's own number or, for a copy of one measurement, that of the earliest.

        A copy would vouch for its original as no new row can. But coarse sensors give equal rows by
        chance, and a machine at rest may give one row over and over: new rows will do that too.
        """
        numbers = np.arange(len(self.table))
        distinct = Distinct.of(np.nan_to_num(self.table, nan=np.inf))
        if len(distinct.rows) == len(numbers) or _chance_of_an_equal(distinct.rows) > _UNLIKELY:
            return numbers
        by_time, earliest = np.argsort(-self.positions), np.empty(len(distinct.rows), int)
        earliest[distinct.inverse[by_time]] = by_time
        recurs = distinct.counts > max(_FEW_COPIES, 3 * np.median(distinct.counts))
        return np.where(recurs[distinct.inverse], numbers, earliest[distinct.inverse])


def _chance_of_an_equal(rows: np.ndarray) -> float:
    """That a new row equals one of the distinct `rows`, were the columns independent."""
    chance = float(len(rows))
    for column in rows.T:
        values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
        steps = np.diff(values)
        is_coarse = len(steps) < 2 or steps.min() > 0.5 * np.median(steps)
        shared = float(counts @ (counts - 1) / max(1, counts.sum() * (counts.sum() - 1)))
        chance *= max(shared, 1 / max(1, len(values)) if is_coarse else 0)
        if chance <= _UNLIKELY:
            break
    return chance
