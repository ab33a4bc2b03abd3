"""Seeded, stratified splits that can keep equal rows together."""

from dataclasses import dataclass

import numpy as np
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
    everything = np.arange(len(groups))

    def divide(rows: np.ndarray, splitter: StratifiedKFold | StratifiedShuffleSplit) -> list[Pair]:
        members, first = np.unique(groups[rows], return_index=True)
        labels = strata[rows][first]
        names, sizes = np.unique(labels, return_counts=True)
        needed = splitter.n_splits if isinstance(splitter, StratifiedKFold) else 2
        if sizes.min() < needed:
            part, key = (
                ("the data", "splits") if rows is everything else ("a training part", "folds")
            )
            advice = (
                f"set protocol.{key}={sizes.min()}" if sizes.min() > 1 else "leave that class out"
            )
            raise InputError(
                f"Too few rows: {part} of {data.name} has {sizes.min()} of class "
                f"{str(names[sizes.argmin()])!r}, and splitting it needs {needed}. "
                f"Add rows, or {advice}."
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
