"""The groups of rows that a column of names makes, such as the units of a fleet or its runs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from commonspace.io.tables.names import key
from commonspace.io.tables.numbers import cleaned
from commonspace.io.tables.sheet import TEXT


def as_category(cells: pd.Series, known: Sequence[str]) -> pd.Categorical:
    """Text in any letter case is one category, spelled as the model knows it or as first seen."""
    text = cleaned(cells)
    spellings = {key(value): value for value in known}
    respelled = {value: spellings.setdefault(key(value), value) for value in text.dropna().unique()}
    return pd.Categorical(text.map(respelled))


def groups_of(cells: pd.Series, known: Sequence[str] = ()) -> tuple[np.ndarray, list[str]]:
    """Each row's number among the names, or -1. Letter case does not count, nor does a `.0`."""
    codes, values = pd.factorize(cells)
    names = cleaned(pd.Series(values).astype(TEXT)).str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    merged, distinct = pd.factorize(as_category(names, known))
    return np.append(merged, -1)[codes], list(distinct)
