"""Parsing numbers with decimal commas, thousands separators and words for missing values.

Throughout, a `mark` is the decimal mark, which is a point or a comma.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute

SPREADSHEET_ERRORS = {"#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!"}
SPREADSHEET_ERRORS |= {"#calc!", "#spill!", "#error!", "#nv", "#wert!", "#zahl!", "#bezug!"}
MISSING_VALUES = {"", "-", "--", "—", "–", "?", "na", "n/a", "nan", "null", "none", "\\n"}
MISSING_VALUES |= SPREADSHEET_ERRORS
# What historians and Home Assistant write in place of a reading. Outside a column of numbers these
# are ordinary words.
STATUS_WORDS = {"unavailable", "unknown", "no data", "bad input", "i/o timeout", "comm fail"}
STATUS_WORDS |= {"shutdown", "scan off", "pt created", "not connect", "intf shut", "calc failed"}
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+"
_SPACES = " '\u00a0\u202f\u2019"


def _pattern(mark: str) -> str:
    """A regular expression for a number whose decimal mark is `mark`."""
    grouped = _GROUPED.format(_SPACES + {".": ",", ",": "."}[mark])
    plain = rf"[-+]?(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    return rf"(?:{plain}|{grouped}(?:[{mark}]\d*)?|[-+]?(?i:inf|infinity))"


_PATTERNS = {mark: _pattern(mark) for mark in ".,"}
NUMBER = "|".join(_PATTERNS.values())


def cleaned(cells: pd.Series) -> pd.Series:
    """The cells as text without surrounding spaces. `N/A` and the like become missing values."""
    cells = cells.astype("string[pyarrow]").str.strip().str.replace("−", "-", regex=False)
    return cells.mask(cells.str.lower().isin(MISSING_VALUES))


def decimal_marks(columns: Iterable[pd.Series]) -> set[str]:
    """The decimal marks for which these columns of cleaned text give clear evidence.

    `0,5` shows a decimal comma. `1,234` shows nothing, because its comma may separate thousands.
    Only columns that are mostly numbers count.
    """
    marks = set()
    for cells in columns:
        point, comma = (cells.str.fullmatch(_PATTERNS[mark]).fillna(False) for mark in ".,")
        if 2 * (point | comma).sum() > cells.count():
            marks |= {"."} if (point & ~comma).any() else set()
            marks |= {","} if (comma & ~point).any() else set()
    return marks


def parsed(cells: pd.Series, mark: str) -> np.ndarray:
    """Convert cleaned text to floats. A cell that is missing or is not a number becomes NaN."""
    cells = cells.where(cells.str.fullmatch(_PATTERNS[mark]).fillna(False))
    cells = cells.str.replace(f"[{_SPACES}{',' if mark == '.' else '.'}]|^\\+", "", regex=True)
    plain = cells.str.replace(",", ".", regex=False)
    return plain.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)


def as_floats(cells: pd.Series) -> np.ndarray | None:
    """The column as floats, or None if it is neither real numbers nor text of plain numbers.

    This is the fast path. A plain number has no decimal comma and no thousands separator.
    """
    if pd.api.types.is_numeric_dtype(cells):
        return None if cells.dtype.kind == "c" else cells.to_numpy(float, na_value=np.nan)
    if not pd.api.types.is_string_dtype(cells.dtype):
        return None
    text = pyarrow.array(cells.array)
    try:
        # Try a few cells first, because a cast that fails is slow on a long column.
        pyarrow.compute.cast(text[:8], pyarrow.float64())
        return pyarrow.compute.cast(text, pyarrow.float64()).to_numpy(zero_copy_only=False)
    except pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError:
        return None


def holds_lists(cells: pd.Series) -> bool:
    """Whether cleaned cells such as `131,131,132` are lists of numbers, and not large numbers.

    In lists of three digits no group starts with 0 and none is shorter, and their members are many
    or are close to each other.
    """
    cells = cells[cells.str.contains(",", regex=False)]
    if cells.empty or not cells.str.fullmatch(r"[1-9]\d\d(,[1-9]\d\d)+").all():
        return False
    lists = [list(map(int, cell.split(","))) for cell in cells.unique()]
    longest = max(map(len, lists))
    return longest > 3 or (longest == 3 and all(np.ptp(members) < 50 for members in lists))


def could_be_thousands(cells: pd.Series) -> bool:
    """Whether the column has points or commas, and all of them could separate thousands."""
    # The first few cells nearly always rule it out, which saves searching the whole column.
    for part in (cells.iloc[:20], cells.iloc[:2000], cells):
        marked = part[part.str.contains("[.,]").fillna(False)].str.strip()
        if not marked.str.fullmatch(_GROUPED.format(".,")).all():
            return False
    return bool(len(marked))
