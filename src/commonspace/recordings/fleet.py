"""A table that holds several machines, which one column tells apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from commonspace.core.errors import InputError
from commonspace.io.tables.formats import Options
from commonspace.io.tables.groups import groups_of
from commonspace.io.tables.long_form import find_long_form
from commonspace.io.tables.names import key, names_identifier, names_machine
from commonspace.io.tables.sheet import Sheet
from commonspace.recordings.recording import Recording

_LEAST_ROWS = 5  # of a unit, on average, before a column is suggested
_LEAST_STAIRS = 4


def check_wide(sheet: Sheet, column: str, options: Options) -> None:
    form = find_long_form(sheet, options)
    if form and form.names != (sheet.names[sheet.position(column)],):
        raise InputError(
            f"{sheet.path} is in long form, with the sensors' names in {form.names[0]!r}. --unit "
            "needs a column for each sensor."
        )


def grouped(sheet: Sheet, column: str) -> Sheet:
    """With each unit's rows together, so that its counters can be told from its sensors."""
    order = np.argsort(groups_of(sheet.column(column))[0], kind="stable")
    return replace(sheet, cells=sheet.cells.iloc[order])


def by_unit(recording: Recording, column: str, known: Sequence[str] = ()) -> Iterator[Recording]:
    """Yield a recording for each unit. `known` has the spellings of a model's units."""
    titles = {key(str(name)): name for name in recording.carried}
    if key(column) not in titles:
        raise InputError(f"{column!r} cannot both tell the units apart and be a sensor.")
    codes, names = groups_of(recording.carried[title := titles[key(column)]], known)
    if (codes < 0).any():
        row = recording.row_numbers[codes.argmin()]
        raise InputError(f"{recording.source}, row {row}: the column {title!r} names no unit.")
    order, notes = np.argsort(codes, kind="stable"), recording.notes
    for name, rows in zip(names, np.split(order, np.bincount(codes).cumsum()[:-1]), strict=True):
        yield replace(recording.rows(rows), unit=name, unit_column=title, notes=notes)
        notes = []


def likely_unit(recording: Recording) -> str | None:
    """A column that seems to tell machines apart, by its name or as a staircase 1, 2, 3, ..."""
    for name, cells in recording.carried.items():
        is_named_so = names_machine(str(name)) or names_identifier(str(name))
        if is_named_so and 1 < cells.nunique() <= len(cells) / _LEAST_ROWS:
            return str(name)
    for name, values in recording.table.select_dtypes("number").items():
        steps = np.diff(values.to_numpy())
        is_staircase = values.iloc[0] in (0, 1) and ((steps == 0) | (steps == 1)).all()
        if is_staircase and _LEAST_STAIRS <= steps.sum() <= len(values) / _LEAST_ROWS:
            return str(name)
    return None
