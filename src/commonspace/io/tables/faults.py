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


def column_named_by(option: str) -> str:
    """The `COLUMN` of an option `COLUMN` or `COLUMN=NORMAL`."""
    return option.rpartition("=")[0] or option


def labels_in(table: pd.DataFrame, option: str, source: str) -> tuple[pd.Series, str | None]:
    """The column that an option `COLUMN` or `COLUMN=NORMAL` names, and its `NORMAL`."""
    columns = {key(str(name)): name for name in table}
    name, _, normal = (option, "", "") if key(option) in columns else option.rpartition("=")
    if key(name) not in columns:
        raise InputError(
            f"{source} has no column of labels {name or option!r}. Beside the sensors, it "
            f"has: {listed(list(map(repr, table))) or 'nothing'}."
        )
    return table[columns[key(name)]], normal or None


def is_abnormal(cells: pd.Series, normal: str | None = None) -> np.ndarray:
    """Like `faulty_rows`, for a part of a table, in which every row may be faulty."""
    text = _normalised_labels(cells)
    accepted = _NORMAL if normal is None else set(_normalised_labels(pd.Series([normal])))
    return np.asarray((text.notna() & ~text.isin(accepted)).to_numpy(bool))


def faulty_rows(cells: pd.Series, normal: str | None = None) -> np.ndarray:
    """A mask of the rows that have a label other than `normal`. An empty cell is no fault.

    By default, 0, "ok" and similar labels are normal. If no row has a normal label, that is an
    error, unless the column's name says that it marks faults.
    """
    is_faulty, text = is_abnormal(cells, normal), _normalised_labels(cells)
    if 0 < is_faulty.sum() == text.count() and not _names_faults(str(cells.name)):
        raise InputError(
            f"No label in the column {cells.name!r} is known to mean normal. It has: "
            f"{listed(sorted(text.dropna().unique()), 10)}. Name that label, as in "
            f"--labels {cells.name}=LABEL."
        )
    return is_faulty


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
