"""Guessing from a column's name whether it holds labels, times, identifiers or a counter."""

import re

LABELS = {"label", "labels", "class", "target", "anomaly", "changepoint"}
LABELS |= {"truelabel", "gnd", "truth", "groundtruth"}
LABELS |= {"fault", "faulty", "attack", "isanomaly", "isfault"}
CLOCKS = {"time", "date", "datetime", "timestamp", "epoch", "ts"}
_TIME_WORDS = CLOCKS | {"elapsed", "uptime", "runtime", "millis", "zeit", "datum", "utc", "unix"}
_DURATION_WORDS = {"s", "ms", "sec", "secs", "seconds", "min", "mins", "minutes", "h", "hours", "t"}
_IDENTIFIER_WORDS = {"id", "uuid", "serial"}
_MACHINE_WORDS = {"unit", "engine", "machine", "asset", "device", "turbine"}
_COUNTER_WORDS = {"index", "idx", "row", "sample", "no", "nr", "num", "number", "seq", "sequence"}
_COUNTER_WORDS |= {"record", "rec", "recno", "rn", "scan", "frame", "line", "counter", "unnamed"}
_COUNTER_WORDS |= {"step", "tick", "ticks", "entry"}
_CLOCK_PARTS = {
    "year": ("year", "yr", "yyyy", "yy"),
    "month": ("month", "mon", "mo"),
    "day": ("day", "dd", "dom", "day of month"),
    "hour": ("hour", "hr", "hh", "hour of day"),
    "minute": ("minute", "min", "mn", "mi", "mm"),
    "second": ("second", "sec", "ss"),
    "day of year": ("doy", "jday", "julian day", "day of year", "dayofyear"),
    "weekday": ("weekday", "dow", "day of week", "dayofweek"),
    "week": ("week", "wk"),
}


def key(name: str) -> str:
    """The name in the form used to compare names: lower case, single spaces, no leading `# `."""
    return " ".join(name.casefold().split()).removeprefix("# ")


def words(name: str) -> list[str]:
    """Split a name into lower-case words. `RecNo` and `rec_no` both give `rec` and `no`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_label(name: str) -> bool:
    return "".join(re.split(r"[ _]", key(name))) in LABELS


def names_identifier(name: str) -> bool:
    return bool(_IDENTIFIER_WORDS.intersection(words(name)[-1:]))


def names_machine(name: str) -> bool:
    """Whether the name is one such as `unit`, `Engine No` or `machine_name`."""
    first, *others = words(name) or [""]
    return first in _MACHINE_WORDS and {"no", "nr", "num", "number", "name", "id"} >= set(others)


def mentions_time(name: str) -> bool:
    """Whether the name suggests a time. `t` does, but `T` is just as often a temperature."""
    return name == "t" or bool(_TIME_WORDS.intersection(words(name)))


def mentions_direction(name: str) -> bool:
    return bool({"direction", "dir", "heading", "azimuth", "yaw", "wd"}.intersection(words(name)))


def mentions_duration(name: str) -> bool:
    return bool(_DURATION_WORDS.intersection(words(name)))


def mentions_counter(name: str) -> bool:
    return name == "#" or bool(_COUNTER_WORDS.intersection(words(name)))


def clock_part(name: str) -> str | None:
    """The part of a date or time that the whole name stands for, such as "hour", or None."""
    spelling = " ".join(words(name))
    return next((part for part, known in _CLOCK_PARTS.items() if spelling in known), None)


def suggests_metadata(name: str) -> bool:
    """Whether the name alone suggests a time, a counter, an identifier or a label."""
    checks = names_label, names_identifier, mentions_time, mentions_counter
    return any(check(name) for check in checks)
