"""Numbers as people write them: with decimal commas, thousands separators and words for none."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute

SPREADSHEET_ERRORS = {"#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!"}
SPREADSHEET_ERRORS |= {"#calc!", "#spill!", "#error!", "#nv", "#wert!", "#zahl!", "#bezug!"}
NOTHING = {"", "-", "--", "—", "–", "?", "na", "n/a", "nan", "null", "none", "\\n"}
NOTHING |= SPREADSHEET_ERRORS
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+"
_SPACES = " '\u00a0\u202f\u2019"


def _pattern(mark: str) -> str:
    """A number whose decimal mark is `mark`."""
    grouped = _GROUPED.format(_SPACES + {".": ",", ",": "."}[mark])
    plain = rf"[-+]?(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    return rf"(?:{plain}|{grouped}(?:[{mark}]\d*)?|[-+]?(?i:inf|infinity))"


_PATTERNS = {mark: _pattern(mark) for mark in ".,"}
NUMBER = "|".join(_PATTERNS.values())


def cleaned(cells: pd.Series) -> pd.Series:
    """Text without padding, and missing where it says that there is no value."""
    cells = cells.astype("string[pyarrow]").str.strip().str.replace("−", "-", regex=False)
    return cells.mask(cells.str.lower().isin(NOTHING))


def decimal_marks(columns: Iterable[pd.Series]) -> set[str]:
    """The marks that some cell can only have as its decimal one, as `0,5` has and `1,234` not."""
    marks = set()
    for cells in columns:
        point, comma = (cells.str.fullmatch(_PATTERNS[mark]).fillna(False) for mark in ".,")
        if 2 * (point | comma).sum() > cells.count():
            marks |= {"."} if (point & ~comma).any() else set()
            marks |= {","} if (comma & ~point).any() else set()
    return marks


def parsed(cells: pd.Series, mark: str) -> np.ndarray:
    """Cleaned text as floats; NaN where it is missing or no number."""
    cells = cells.where(cells.str.fullmatch(_PATTERNS[mark]).fillna(False))
    cells = cells.str.replace(f"[{_SPACES}{',' if mark == '.' else '.'}]|^\\+", "", regex=True)
    plain = cells.str.replace(",", ".", regex=False)
    return plain.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)


def as_floats(cells: pd.Series) -> np.ndarray | None:
    """Numbers, or text in which every cell is a plain number, as floats; otherwise None."""
    if pd.api.types.is_numeric_dtype(cells):
        return None if cells.dtype.kind == "c" else cells.to_numpy(float, na_value=np.nan)
    if not pd.api.types.is_string_dtype(cells.dtype):
        return None
    text = pyarrow.array(cells.array)
    try:
        pyarrow.compute.cast(text[:8], pyarrow.float64())  # Failing on a long column is slow.
        return pyarrow.compute.cast(text, pyarrow.float64()).to_numpy(zero_copy_only=False)
    except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError):
        return None


def could_be_thousands(cells: pd.Series) -> bool:
    """Whether the column has marks, and each of them could as well separate thousands."""
    for part in (
        cells.iloc[:20],
        cells.iloc[:2000],
        cells,
    ):  # Nearly always, the first few cells settle it.
        marked = part[part.str.contains("[.,]").fillna(False)].str.strip()
        if not marked.str.fullmatch(_GROUPED.format(".,")).all():
            return False
    return bool(len(marked))
