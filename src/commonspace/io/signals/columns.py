"""What the readers of cycles and of waveforms share: finding files, channels and times."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from commonspace.core.errors import InputError
from commonspace.io.tables.clock import find_clock, named_columns
from commonspace.io.tables.formats import Options
from commonspace.io.tables.names import key
from commonspace.io.tables.sheet import Sheet, listed
from commonspace.signals.cutting import as_numbers

type PathLike = str | os.PathLike[str]

FOLDER, NOTES = "folder", "notes"
"""The column with the name of each file's folder, and the key of `attrs` with notes on reading."""


def as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def files_among(
    paths: PathLike | Sequence[PathLike], within: Callable[[Path], list[Path]]
) -> list[Path]:
    """The paths, with each folder replaced by the files that `within` finds there."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = []
    for path in (Path(path).expanduser() for path in given):
        if str(path) == "-":
            raise InputError("Cycles and waveforms are read from files, and not from -.")
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        files += within(path) if path.is_dir() else [path]
    if not files:
        raise InputError("No file is given.")
    if len({path.resolve() for path in files}) < len(files):
        raise InputError("A file is given twice.")
    return files


def spelled_as(wanted: Sequence[str], found: Sequence[str], source: object) -> tuple[str, ...]:
    """The channels `found`, spelled as those `wanted`, all of which must be among them."""
    spellings = {key(name): name for name in wanted}
    names = tuple(name if name in wanted else spellings.get(key(name), name) for name in found)
    if missing := [name for name in wanted if name not in names]:
        raise InputError(f"{source} lacks the channel {missing[0]!r}. It has: {listed(found)}.")
    return names


def times_of(sheet: Sheet, column: str, options: Options) -> tuple[np.ndarray, str]:
    """A column's times as numbers, and their name. Dates and times of day become seconds."""
    first, *others = named_columns(sheet, column)
    if not others and sheet.is_numeric(first):
        return sheet.values(first), first
    clock = find_clock(sheet, (), column, options.dates)
    assert clock
    return as_numbers(clock.times), "seconds"
