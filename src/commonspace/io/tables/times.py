"""Dates and times as people write them."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow.compute

from commonspace.core.errors import InputError

DATE = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\.?|\d{1,2}\.?[- ]?[A-Za-z]{3,9}\.?[- ,]*\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2},? \d{4}|(?:19|20|21)\d{6}"
    r"|\d\d? \d\d? \d{4}|\d{4} \d\d? \d\d?|\d\d \d\d \d\d"
)
TIME_OF_DAY = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
_ZONE = r"(?: ?(?:Z|UTC|GMT))?(?: ?[-+]\d\d(?::?\d\d)?)?"
DATE_AND_TIME = rf"(?P<date>{DATE})(?:[T_, ]+(?P<time>(?:{TIME_OF_DAY}|\d{{1,6}}){_ZONE}))?"
_ZONE_AFTER_TIME = (
    r"[T_, ]\d[\d:.,]*(?: ?[AaPp][Mm])? ?(?P<zone>Z|UTC|GMT|(?:UTC|GMT)? ?[-+]\d\d(?::?\d\d)?)\s*$"
)
_UNIX_TIME = r"\s*(?:\d{9,}(?:[.,]\d*)?|\d[.,]\d+[Ee]\+?\d+)\s*"

_UNAMBIGUOUS = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y")
DATE_ORDERS = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_CLEARLY = 2  # One reading of the dates is clearly more even if another is this much more uneven.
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


def _choose(
    readings: dict[str, pd.Series], example: str, where: str
) -> tuple[pd.Series, str | None]:
    """Return the reading that has the most even steps, and its order if that is clear.

    A close call matters only if the two readings put the rows in different orders.
    """
    unevenness = {order: _unevenness(times) for order, times in readings.items()}
    best, *others = sorted(readings, key=unevenness.__getitem__)
    rivals = [order for order in others if unevenness[order] <= _CLEARLY * unevenness[best]]
    if differing := [o for o in rivals if not readings[o].rank().equals(readings[best].rank())]:
        raise InputError(
            f"{where}: dates such as {example!r} could have the day or the month first, or the "
            f"year, which changes the order of the rows. Add --dates {best} or --dates "
            f"{differing[0]}, or write them as 2031-03-01."
        )
    return readings[best], None if rivals else best


def _iso(text: pd.Series) -> pd.Series | None:
    """The times in UTC or, without an offset, as written. Arrow is faster; pandas reads more."""
    for kind in pyarrow.timestamp("us"), pyarrow.timestamp("us", "UTC"):
        with suppress(pyarrow.ArrowInvalid):
            pyarrow.array(text.iloc[:1]).cast(kind)  # A cast that fails is slow on a long column.
            return pd.Series(pyarrow.array(text).cast(kind).to_numpy(), text.index)
    with suppress(ValueError):
        return pd.to_datetime(text, format="ISO8601", utc=True).dt.tz_localize(None)
    return None


def dates_and_times(
    text: pd.Series, where: str, order: str | None = None
) -> tuple[pd.Series | None, str | None]:
    """Read dates, each with or without a time. The result is None if no one spelling reads all.

    `order` is one of the `DATE_ORDERS`, and settles dates that it fits. The second result is the
    order that the dates have clearly shown, if they could have had another.
    """
    if text.iloc[0][:4].isdigit() and (times := _iso(text)) is not None:
        return times, None
    codes, distinct = pd.factorize(text)  # A long table has each time many times.
    times, order = _spelled(pd.Series(distinct), where, order)
    return None if times is None else times.take(codes).set_axis(text.index), order


def _spelled(text: pd.Series, where: str, order: str | None) -> tuple[pd.Series | None, str | None]:
    pattern = f"^{DATE_AND_TIME}$"
    if not text.str.fullmatch(pattern).all():
        return None, None
    dates, hours = (text.str.replace(pattern, group, regex=True) for group in (r"\1", r"\2"))
    if (times := _since_midnight(hours.mask(hours == "", "00:00"))) is None:
        return None, None
    dates = dates.str.replace(r"([A-Za-z]+)", r" \1 ", regex=True)
    dates = dates.str.replace(r"[-/., ]+", " ", regex=True).str.strip()
    if (days := _parse(dates, _UNAMBIGUOUS)) is not None:
        return days + times, None
    parsed = {name: _parse(dates, formats) for name, formats in DATE_ORDERS.items()}
    readings = {name: days + times for name, days in parsed.items() if days is not None}
    if order in readings:
        return readings[order], order
    return _choose(readings, text.iloc[0], where) if readings else (None, None)
