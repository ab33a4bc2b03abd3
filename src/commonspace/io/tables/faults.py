"""Which rows a column of labels marks as faulty."""

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.io.tables.names import key, names_label, words
from commonspace.io.tables.numbers import cleaned
from commonspace.io.tables.sheet import TEXT, listed

_NORMAL = {"0", "false", "no", "none", "normal", "nominal", "ok", "good", "healthy"}
_FAULT_WORDS = {"anomaly", "anomalous", "fault", "faulty", "attack", "failure", "outlier"}


def _spelled(cells: pd.Series) -> pd.Series:
    text = cleaned(cells.astype(TEXT)).str.casefold()
    return text.str.replace(r"^(-?\d+)[.,]0*$", r"\1", regex=True)


def _names_faults(name: str) -> bool:
    return bool(_FAULT_WORDS.intersection(words(name)))


def faulty_rows(cells: pd.Series, normal: str | None = None) -> np.ndarray:
    """Every label is a fault but the `normal` one, which by default is 0, "ok" or the like."""
    text = _spelled(cells)
    accepted = _NORMAL if normal is None else set(_spelled(pd.Series([normal])))
    values = set(text.dropna().unique())
    if values and not values & accepted and not _names_faults(str(cells.name)):
        raise InputError(
            f"No label in the column {cells.name!r} is known to mean normal. It has: "
            f"{listed(sorted(values), 10)}. Name that label, as in --labels {cells.name}=LABEL."
        )
    return np.asarray((text.notna() & ~text.isin(accepted)).to_numpy(bool))


def fault_column(carried: pd.DataFrame) -> str | None:
    """The column that marks faults. One that is only named as a class must be mostly normal."""
    for name, cells in carried.items():
        is_label = names_label(name) and key(name) != "changepoint"
        if is_label and _names_faults(name):
            return str(name)
        if is_label and 2 * _spelled(cells).isin(_NORMAL).sum() > cells.count():
            return str(name)
    return None
