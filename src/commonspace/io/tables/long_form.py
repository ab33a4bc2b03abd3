"""Recognising the long form, which has a row for each sensor and time."""

from dataclasses import dataclass, replace

import pandas as pd

from commonspace.core.errors import InputError
from commonspace.io.tables.clock import find_clock, named_columns
from commonspace.io.tables.formats import Options
from commonspace.io.tables.names import mentions_time, words
from commonspace.io.tables.roles import why_carried
from commonspace.io.tables.sheet import Sheet

_VALUES = {"value", "val", "values", "v", "state", "reading", "wert", "messwert"}
_NAMES = {"tag", "tagname", "name", "series", "sensor", "entity", "field", "metric", "variable"}
_NAMES |= {"signal", "channel", "point", "item", "parameter", "measurement", "key", "itemid"}
_QUALITIES = {"quality", "status", "qualitycode", "statuscode", "flag", "flags", "q"}
_SAMPLE_ROWS, _SAMPLE_PIECES = 100_000, 100
_MOST_COLUMNS = 30


@dataclass(frozen=True)
class LongForm:
    """The columns of a long table."""

    names: tuple[str, ...]  # Together they name the sensor.
    value: str
    times: tuple[str, ...]
    date_order: str | None

    @property
    def option(self) -> str:
        """What `--long` takes."""
        return ",".join([*self.names, self.value])


def names_quality(name: str) -> bool:
    return bool(_QUALITIES.intersection(words(name)[-1:]))


def _names_sensors(name: str) -> bool:
    parts = [word for word in words(name) if word not in ("id", "index")]
    return bool(parts) and _NAMES.issuperset(parts)


def _sample(sheet: Sheet) -> Sheet:
    """Evenly spread stretches of a large sheet."""
    if (n_rows := len(sheet.cells)) <= _SAMPLE_ROWS:
        return sheet
    size, starts = _SAMPLE_ROWS // _SAMPLE_PIECES, range(0, n_rows, n_rows // _SAMPLE_PIECES)
    return replace(sheet, cells=pd.concat(sheet.cells.iloc[i : i + size] for i in starts))


def _with_times(
    sheet: Sheet, names: tuple[str, ...], value: str, options: Options
) -> LongForm | None:
    others = [name for name in sheet.names if name not in (*names, value)]
    clock = find_clock(sheet, others, options.time, options.dates)
    # Plain numbers restart with each sensor of a grouped table, so their name has to tell.
    named = (name for name in others if mentions_time(name) and sheet.is_numeric(name))
    if clock is None and (name := next(named, None)):
        clock = find_clock(sheet, others, name)
    return LongForm(names, value, clock.columns, clock.date_order) if clock else None


def _as_given(sheet: Sheet, option: str, options: Options) -> LongForm:
    *names, value = named_columns(sheet, option)
    if not names or value in names:
        raise InputError(f"--long takes two columns, as NAME,VALUE; got {option!r}.")
    if form := _with_times(sheet, tuple(names), value, options):
        return form
    raise InputError(f"{sheet.path}: the long form needs a column of times. Name it with --time.")


def _alternates(cells: pd.Series) -> bool:
    """Whether a few values take turns, as the names in an interleaved table do."""
    codes, distinct = pd.factorize(cells)
    return bool(4 * len(distinct) <= len(codes) < 2 * (codes[1:] != codes[:-1]).sum())


def find_long_form(sheet: Sheet, options: Options) -> LongForm | None:
    """The columns that `options.long` names, or else those of a table that is plainly long.

    That takes one column of values and one that names the sensors. Either the header must say so,
    or the rows: the names take turns, or each time comes once for each name.
    """
    if options.long:
        return _as_given(_sample(sheet), options.long, options)
    if not 2 < len(sheet.names) <= _MOST_COLUMNS or sheet.cells.columns.has_duplicates:
        return None
    sheet = _sample(sheet)
    reasons = {name: why_carried(sheet, name) for name in sheet.names}
    value = _value_column(sheet, reasons)
    if value is None or not (form := _with_times(sheet, (), value, options)):
        return None
    others = [name for name in sheet.names if name not in (value, *form.times)]
    candidates = [
        name
        for name in others
        if _names_sensors(name)
        or (reasons[name] in ("mostly not numbers", "an identifier") and not names_quality(name))
    ]
    names = _naming_columns(sheet, sorted(candidates, key=_names_sensors, reverse=True), form)
    if not names:
        return None
    # A further measurement, which the sensor's name does not settle, shows a wide table.
    further = [n for n in others if not reasons[n] and not names_quality(n) and n not in names]
    n_distinct = len(sheet.cells[[*names, *further]].drop_duplicates())
    is_long = n_distinct == len(sheet.cells[list(names)].drop_duplicates())
    return replace(form, names=names) if is_long else None


def _value_column(sheet: Sheet, reasons: dict[str, str | None]) -> str | None:
    """The column that is named like one of values, or else the only measurement."""
    measured = [name for name in sheet.names if not reasons[name] and not names_quality(name)]
    measured = [name for name in measured if not _names_sensors(name)]
    named = [name for name in sheet.names if "".join(words(name)) in _VALUES]
    named = [name for name in named if name in measured or not measured]
    found = named or measured
    return found[0] if len(found) == 1 else None


def _naming_columns(sheet: Sheet, candidates: list[str], form: LongForm) -> tuple[str, ...]:
    """The fewest of the candidates that tell the sensors apart, the likeliest first."""
    cells, times = sheet.cells, list(form.times)
    varying = [name for name in candidates if 1 < cells[name].nunique() <= max(len(cells) / 2, 2)]
    names: list[str] = []
    n_repeats = int(cells.duplicated(times).sum())
    for name in varying:
        left = int(cells.duplicated([*times, *names, name]).sum())
        tells_apart = n_repeats > len(cells) / 10 and left <= 0.6 * n_repeats
        is_first = not names and (_names_sensors(name) or _alternates(cells[name]))
        if tells_apart or is_first:
            names, n_repeats = [*names, name], left
    if not names and "".join(words(form.value)) in _VALUES:  # The table holds a single sensor.
        names = [name for name in candidates if _names_sensors(name)][:1]
    return tuple(names)
