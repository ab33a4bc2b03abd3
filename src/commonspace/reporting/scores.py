"""Several methods' scores on the same splits of several data sets, and their ranks."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from commonspace.reporting.items import Cell, Table, number, with_spread

DECIMALS = 5
"""Means that agree this far tie. The files hold six digits, so equal means can differ in those."""


@dataclass(frozen=True)
class Problem:
    """A data set, or one of several tasks on it, such as a target class."""

    dataset: str
    name: str
    scores: pd.DataFrame  # splits by methods, with no empty cell
    test_to_train: float | None  # the ratio of the parts' sizes, if it is known


@dataclass(frozen=True)
class Comparison:
    metric: str
    lower_is_better: bool
    methods: Sequence[str]
    problems: Sequence[Problem]
    remarks: Sequence[str] = ()  # sentences on what was left out, pooled or not checked
    searches: pd.DataFrame | None = None  # each method's protocol, input, variant and grid

    def merits(self) -> pd.DataFrame:
        """Data sets by methods: mean scores, with the sign that makes higher better.

        Only problems that every method has count, and each data set counts once.
        """
        complete = [own for own in self.problems if own.scores.shape[1] == len(self.methods)]
        means = pd.DataFrame(
            [own.scores.mean() for own in complete], columns=list(self.methods), dtype=float
        )
        means = means.groupby(pd.Index([own.dataset for own in complete]), sort=False).mean()
        return (-means if self.lower_is_better else means).round(DECIMALS)

    def mean_ranks(self) -> pd.Series:
        """1 is the best, and tied methods share their ranks."""
        return self.merits().rank(axis=1, ascending=False).mean()


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def _column(problem: Problem, comparison: Comparison) -> list[Cell]:
    scores = problem.scores.reindex(columns=list(comparison.methods))
    means = scores.mean().round(3)  # as they are shown
    best = means.min() if comparison.lower_is_better else means.max()
    has_rivals = problem.scores.shape[1] > 1
    return [
        with_spread(own.mean(), own.std(), bold=has_rivals and means[method] == best)
        for method, own in scores.items()
    ]


def _on_splits(problems: Sequence[Problem]) -> str:
    sizes = {len(own.scores) for own in problems}
    if sizes == {1}:
        return "There is one split, and so no spread."
    if len(sizes) == 1:
        return f"Mean ± standard deviation over {sizes.pop()} splits."
    each = "; ".join(f"{own.name}: {len(own.scores)}" for own in problems)
    return f"Mean ± standard deviation over the splits ({each})."


def _on_ranks(comparison: Comparison) -> list[str]:
    problems, merits = comparison.problems, comparison.merits()
    if len(comparison.methods) == 1:
        return ["There is only one method, so nothing is ranked or tested."]
    sentences = []
    if lacking := [own.name for own in problems if own.scores.shape[1] < len(comparison.methods)]:
        sentences.append(f"Some methods have no score (–) on {'; '.join(lacking)}.")
    if merits.empty:
        return [*sentences, "No data set has every method, so there are no mean ranks."]
    sets = counted(len(merits), "data set")
    sentences.append(f"Ranks are over {'the ' + sets + ' with every method' if lacking else sets}.")
    if len({own.dataset for own in problems}) < len(problems):
        sentences.append("A data set with several columns is ranked once, by their mean.")
    if (merits.nunique(axis=1) < merits.shape[1]).any():
        sentences.append("Methods that tie share their ranks.")
    return sentences


def searches_table(searches: pd.DataFrame) -> Table:
    """What each method was given, without which its name says too little."""
    rows = [[Cell(text or "–") for text in row] for row in searches.itertuples(index=False)]
    note = "Settings is how many each selection chose from. More settings favour a method."
    columns = [("", label) for label in searches]
    return Table("searches", "What each method searched", note, columns, rows, len(columns) - 1)


def scores_table(comparison: Comparison) -> Table:
    """Methods by data sets, with the best mean rank first."""
    ranks = comparison.mean_ranks()
    labels = ["method", *(own.name for own in comparison.problems)]
    columns = [list(map(Cell, comparison.methods))]
    columns += [_column(own, comparison) for own in comparison.problems]
    if len(ranks) > 1 and ranks.notna().all():
        labels.append("mean rank")
        columns.append([number(rank, bold=rank == ranks.min()) for rank in ranks])
    order = ranks.fillna(0).argsort(kind="stable")
    rows = [[column[i] for column in columns] for i in order]
    direction = "Lower is better." if comparison.lower_is_better else "Higher is better."
    note = [_on_splits(comparison.problems), direction, *_on_ranks(comparison), *comparison.remarks]
    heading = f"Test {comparison.metric} by method and data set"
    return Table("scores", heading, " ".join(note), [("", label) for label in labels], rows)
