"""Counts and readings as the page spells them."""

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


def compared(reading: float, expected: float) -> tuple[str, str]:
    """Both values, with enough digits to show their difference. A missing one is empty."""
    digits, size = _LEAST_DIGITS, abs(expected)
    if 0 < (difference := abs(reading - expected)) < size:
        digits = min(max(digits, math.ceil(math.log10(size / difference)) + 2), _MOST_DIGITS)
    return _number(reading, digits), _number(expected, digits)


def _number(value: float, digits: int) -> str:
    if math.isnan(value):
        return ""
    return f"{float(f'{value:.{digits}g}'):,.{_MOST_DIGITS}g}"


def subject_of(incident: Any) -> str:
    """Its sensor, or its view if the detector names no sensors."""
    return text_of(incident.sensor) or f"view {incident.view}"
