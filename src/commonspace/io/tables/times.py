"""Dates and times as people write them."""

import numpy as np
import pandas as pd
import pyarrow.compute

from commonspace.core.errors import InputError

DATE = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\.?|\d{1,2}\.?[- ]?[A-Za-z]{3,9}\.?[- ,]*\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2},? \d{4}|(?:19|20|21)\d{6}"
)
TIME_OF_DAY = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
_ZONE = r"(?: ?(?:Z|UTC|GMT))?(?: ?[-+]\d\d(?::?\d\d)?)?"
DATE_AND_TIME = rf"(?P<date>{DATE})(?:[T_, ]+(?P<time>(?:{TIME_OF_DAY}|\d{{1,6}}){_ZONE}))?"
_ZONE_AFTER_TIME = (
    r"[T_, ]\d[\d:.,]*(?: ?[AaPp][Mm])? ?(?P<zone>Z|UTC|GMT|(?:UTC|GMT)? ?[-+]\d\d(?::?\d\d)?)\s*$"
)
_UNIX_TIME = r"\s*(?:\d{9,}(?:[.,]\d*)?|\d[.,]\d+[Ee]\+?\d+)\s*"

_UNAMBIGUOUS = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_DAY = pd.Timedelta(days=1)


def _parse(text: pd.Series, formats: tuple[str, ...]) -> pd.Series | None:
    """The times in UTC by the first format that reads every cell; without an offset, as written."""
    codes, distinct = pd.factorize(text)
    for form in formats:
        try:
            times = pd.to_datetime(distinct, format=form, utc=True).tz_localize(None)
        except ValueError:
            continue
        return pd.Series(times.take(codes), text.index)
    return None


def _since_midnight(text: pd.Series) -> pd.Series | None:
    text = text.str.upper().str.replace(",", ".").str.replace(r" ?(UTC|GMT)| ", "", regex=True)
    twelve_hours = (f"%Y-%m-%d %I:%M{rest}%p" for rest in (":%S", "", ":%S.%f"))
    times = _parse("2000-01-01 " + text, ("ISO8601", *twelve_hours, "mixed"))
    return None if times is None else times - pd.Timestamp("2000-01-01")


def times_of_day(text: pd.Series) -> pd.Series | None:
    """Times without a date. A leap of over half a day is taken to cross midnight."""
    if (times := _since_midnight(text)) is None:
        return None
    return pd.Series(np.unwrap(times / _DAY, period=1).round(11) * _DAY, text.index)


def _minutes_ahead(zone: str) -> int:
    digits = "".join(filter(str.isdigit, zone)).ljust(4, "0")
    return (60 * int(digits[:2]) + int(digits[2:])) * (-1 if "-" in zone else 1)


def utc_offsets(text: pd.Series) -> pd.Series:
    """The minutes by which each time is ahead of UTC: 0 for Unix times, NaN if it does not say."""
    found = pyarrow.compute.extract_regex(pyarrow.array(text), _ZONE_AFTER_TIME)
    zones = pyarrow.compute.struct_field(found, "zone").to_pandas().astype("category")
    minutes = zones.map(_minutes_ahead, na_action="ignore").astype(float).set_axis(text.index)
    return minutes.mask(text.str.fullmatch(_UNIX_TIME), 0)


def _unevenness(times: pd.Series) -> float:
    steps = np.diff(np.unique(times)) / np.timedelta64(1, "s")
    return float(np.abs(steps - np.median(steps)).sum()) if len(steps) else 0.0


def _choose(day_first: pd.Series, month_first: pd.Series, example: str, where: str) -> pd.Series:
    """Whichever gives the more even steps. A tie matters only if the rows' order differs."""
    by_day, by_month = _unevenness(day_first), _unevenness(month_first)
    if by_day == by_month and not day_first.rank().equals(month_first.rank()):
        raise InputError(
            f"{where}: dates such as {example!r} could have the day or the month first, which "
            "changes the order of the rows. Write them as 2031-03-01."
        )
    return day_first if by_day <= by_month else month_first


def dates_and_times(text: pd.Series, where: str) -> pd.Series | None:
    """Dates, each with or without a time; None if no one spelling reads them all."""
    if text.iloc[0][:4].isdigit():
        try:
            return pd.to_datetime(text, format="ISO8601", utc=True).dt.tz_localize(None)
        except ValueError:
            pass  # The spellings below may yet read it.
    pattern = f"^{DATE_AND_TIME}$"
    if not text.str.fullmatch(pattern).all():
        return None
    dates, hours = (text.str.replace(pattern, group, regex=True) for group in (r"\1", r"\2"))
    if (times := _since_midnight(hours.mask(hours == "", "00:00"))) is None:
        return None
    dates = dates.str.replace(r"([A-Za-z]+)", r" \1 ", regex=True)
    dates = dates.str.replace(r"[-/., ]+", " ", regex=True).str.strip()
    if (days := _parse(dates, _UNAMBIGUOUS)) is not None:
        return days + times
    day_first, month_first = _parse(dates, _DAY_FIRST), _parse(dates, _MONTH_FIRST)
    if day_first is not None and month_first is not None:
        return _choose(day_first + times, month_first + times, text.iloc[0], where)
    days = month_first if day_first is None else day_first
    return None if days is None else days + times
