"""Seeded, stratified splits that can keep equal rows, and the rows of one group, together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from commonspace.core.errors import InputError
from commonspace.core.rows import Distinct
from commonspace.datasets.dataset import Dataset

Pair = tuple[np.ndarray, np.ndarray]
"""The rows to fit on, and the rows to score."""


@dataclass(frozen=True)
class Split:
    """A training and a test part, with the folds of the training part."""

    train: np.ndarray
    test: np.ndarray
    folds: list[Pair]


def _merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Groups in which any two rows stay together that share a group of either kind."""
    second = second + first.max() + 1
    links = coo_array((np.ones(len(first)), (first, second)), shape=(second.max() + 1,) * 2)
    return np.asarray(connected_components(links, directed=False)[1][first])


def _group_labels(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give each group the class of which it holds the largest share.

    A rare class then gets its groups too, even if it is in the minority in every one of them.
    """
    shares = pd.crosstab(groups, labels, normalize="columns")
    return np.asarray(shares.idxmax(axis=1), str)


def make_splits(
    data: Dataset,
    strata: np.ndarray,
    seed: int,
    *,
    splits: int,
    test_size: float | None,
    given_split: bool,
    folds: int,
    group_equal_rows: bool,
) -> list[Split]:
    """Random splits, or with `test_size=None` the parts of one `splits`-fold division."""
    groups = np.arange(len(strata))
    if group_equal_rows:
        groups = Distinct.of(np.nan_to_num(data.flattened().X, nan=np.inf)).inverse
    if data.groups is not None:
        groups = _merged(groups, data.groups)
    everything = np.arange(len(groups))

    def divide(rows: np.ndarray, splitter: StratifiedKFold | StratifiedShuffleSplit) -> list[Pair]:
        members, first = np.unique(groups[rows], return_index=True)
        labels = strata[rows][first]
        if data.groups is not None:
            labels = _group_labels(groups[rows], strata[rows])
        names, sizes = np.unique(labels, return_counts=True)
        needed = splitter.n_splits if isinstance(splitter, StratifiedKFold) else 2
        if sizes.min() < needed:
            part, key = (
                ("the data", "splits") if rows is everything else ("a training part", "folds")
            )
            advice = (
                f"set protocol.{key}={sizes.min()}" if sizes.min() > 1 else "leave that class out"
            )
            what = "rows" if data.groups is None else "recordings or groups"
            raise InputError(
                f"Too few {what}: {part} of {data.name} has {sizes.min()} of class "
                f"{str(names[sizes.argmin()])!r}, and splitting it needs {needed}. "
                f"Add {what}, or {advice}."
            )
        masks = (np.isin(groups[rows], members[held]) for _, held in splitter.split(labels, labels))
        return [(rows[~mask], rows[mask]) for mask in masks]

    if given_split and (is_test := data.parts == "test").any():
        outer = [(everything[~is_test], everything[is_test])]
    elif test_size is None:
        outer = divide(everything, StratifiedKFold(splits, shuffle=True, random_state=seed))
    else:
        shuffler = StratifiedShuffleSplit(splits, test_size=test_size, random_state=seed)
        outer = divide(everything, shuffler)
    inner = StratifiedKFold(folds, shuffle=True, random_state=seed) if folds else None
    return [Split(train, test, divide(train, inner) if inner else []) for train, test in outer]
