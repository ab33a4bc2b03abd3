"""Finding the rows that a column of labels marks as faulty."""

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.io.tables.names import key, names_label, words
from commonspace.io.tables.numbers import cleaned
from commonspace.io.tables.sheet import TEXT, listed

_NORMAL = {"0", "false", "no", "none", "normal", "nominal", "ok", "good", "healthy"}
_FAULT_WORDS = {"anomaly", "anomalous", "fault", "faulty", "attack", "failure", "outlier"}


def _normalised_labels(cells: pd.Series) -> pd.Series:
    """The labels as lower-case text, with `1.0` written as `1`, so that they can be compared."""
    text = cleaned(cells.astype(TEXT)).str.casefold()
    return text.str.replace(r"^(-?\d+)[.,]0*$", r"\1", regex=True)


def _names_faults(name: str) -> bool:
    return bool(_FAULT_WORDS.intersection(words(name)))


def faulty_rows(cells: pd.Series, normal: str | None = None) -> np.ndarray:
    """A mask of the rows that have a label other than `normal`. An empty cell is no fault.

    By default, 0, "ok" and similar labels are normal. If no row has a normal label, that is an
    error, unless the column's name says that it marks faults.
    """
    text = _normalised_labels(cells)
    accepted = _NORMAL if normal is None else set(_normalised_labels(pd.Series([normal])))
    values = set(text.dropna().unique())
    if values and not values & accepted and not _names_faults(str(cells.name)):
        raise InputError(
            f"No label in the column {cells.name!r} is known to mean normal. It has: "
            f"{listed(sorted(values), 10)}. Name that label, as in --labels {cells.name}=LABEL."
        )
    return np.asarray((text.notna() & ~text.isin(accepted)).to_numpy(bool))


def fault_column(carried: pd.DataFrame) -> str | None:
    """The name of the first column of labels that marks faults, or None.

    A name such as `anomaly` is enough. A general name such as `class` counts only if most of the
    column's labels mean normal.
    """
    for name, cells in carried.items():
        is_label = names_label(name) and key(name) != "changepoint"
        if is_label and _names_faults(name):
            return str(name)
        if is_label and 2 * _normalised_labels(cells).isin(_NORMAL).sum() > cells.count():
            return str(name)
    return None
