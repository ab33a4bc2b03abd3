"""Counts, readings and durations as the outputs spell them."""

import math
from typing import Any

import pandas as pd

_LEAST_DIGITS, _MOST_DIGITS = 4, 12


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def text_of(cell: Any) -> str:
    return "" if pd.isna(cell) else str(cell)


def compared(first: float, second: float) -> tuple[str, str]:
    """Both values, with enough digits to show their difference. A missing one is empty."""
    digits, size = _LEAST_DIGITS, abs(second)
    if 0 < (difference := abs(first - second)) < size:
        digits = min(max(digits, math.ceil(math.log10(size / difference)) + 2), _MOST_DIGITS)
    return _number(first, digits), _number(second, digits)


def _number(value: float, digits: int) -> str:
    if math.isnan(value):
        return ""
    return f"{float(f'{value:.{digits}g}'):.{_MOST_DIGITS}g}"


def duration(seconds: float) -> str:
    """In its two largest units, such as "3 h 20 min"."""
    if seconds < 60:
        return f"{seconds:.3g} s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    while not parts[0][0]:
        del parts[0]
    return " ".join(f"{count} {unit}" for count, unit in parts[:2] if count)
