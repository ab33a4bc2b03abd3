"""Choosing the views and their columns in files for which there is no model yet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from commonspace.core.errors import InputError
from commonspace.io.tables.formats import Options
from commonspace.io.tables.long_form import find_long_form
from commonspace.io.tables.names import key
from commonspace.io.tables.selection import Selection, measurements_of
from commonspace.io.tables.sheet import Sheet
from commonspace.recordings.alignment import recording_of_views
from commonspace.recordings.files import Paths, files_of, read, view_files
from commonspace.recordings.fleet import by_unit, check_wide, grouped
from commonspace.recordings.frames import training_frame
from commonspace.recordings.grouping import are_recordings, judge_folder
from commonspace.recordings.recording import Recording
from commonspace.recordings.widening import widened


@dataclass(frozen=True)
class Choice:
    """Which of the files' columns make up each view."""

    views: dict[str, list[str]]  # each view's columns, as the model names them
    in_files: dict[str, list[str]]  # the same columns, as the files name them
    unused: dict[str, list[str]]  # the columns that are in no view, by the reason


def choose(
    paths: Paths,
    wanted: Mapping[str, Sequence[str]],
    ignore: Sequence[str],
    options: Options,
    as_recordings: bool,
) -> tuple[list[Recording], Choice]:
    """`wanted` has each view's columns or patterns. Without any, all measurements are taken."""
    files = files_of(paths)
    if options.unit:
        if isinstance(paths, Mapping):
            raise InputError(
                "--unit needs all the sensors in one table, and not a file for each view."
            )
        return _of_fleet([read(path, options) for path in files], wanted, ignore, options)
    sheets = [_wide(read(path, options), wanted, options) for path in files]
    for name in ignore:
        if not any(sheet.has(name) or name in sheet.views for sheet in sheets):
            sheets[0].position(name)  # It raises the error that lists the columns.

    def as_one_view(view: str, sheet: Sheet) -> Selection:
        columns = measurements_of(sheet, ignore, options)
        return Selection.of_one_view(view, sheet, columns, options, ignore)

    if not isinstance(paths, Mapping):
        is_stacked = len(files) == 1 or bool(wanted) or as_recordings
        if not is_stacked and files != list(paths):
            is_stacked, notes = judge_folder([as_one_view("all", sheet) for sheet in sheets])
            sheets[0] = replace(sheets[0], notes=(*notes, *sheets[0].notes))
        elif not is_stacked:
            is_stacked = are_recordings([as_one_view("all", sheet) for sheet in sheets])
        if is_stacked:
            sheets = _with_every_sensor(sheets)
            return _of_recordings(
                [Selection.from_sheet(s, wanted, ignore, options) for s in sheets]
            )

    named = dict(zip(view_files(paths), sheets, strict=True))
    selections = [as_one_view(view, sheet) for view, sheet in named.items()]
    in_files = {view: names for one in selections for view, names in one.columns.items()}
    # Separate files often use the same column names, so each name gets its view's in front.
    views = {view: [f"{view}/{name}" for name in names] for view, names in in_files.items()}
    make_frame = partial(training_frame, titles=views, known={})
    recording = recording_of_views(named, in_files, options, make_frame)
    return [recording], Choice(views, in_files, _unused(selections))


def _of_fleet(
    sheets: list[Sheet],
    wanted: Mapping[str, Sequence[str]],
    ignore: Sequence[str],
    options: Options,
) -> tuple[list[Recording], Choice]:
    column = str(options.unit)
    for sheet in sheets:
        check_wide(sheet, column, options)
    for name in ignore:
        sheets[0].position(name)  # It raises the error that lists the columns.
    skip = [*ignore, column]
    files = [Selection.from_sheet(grouped(s, column), wanted, skip, options) for s in sheets]
    recordings, choice = _of_recordings(files)
    units: list[Recording] = []
    for recording in recordings:
        units += by_unit(recording, column, [str(earlier.unit) for earlier in units])
    return units, choice


def _wide(sheet: Sheet, wanted: Mapping[str, Sequence[str]], options: Options) -> Sheet:
    """Widen a long table, unless a view names its column of values."""
    if (form := find_long_form(sheet, options)) is None:
        return sheet
    named = {key(name) for texts in wanted.values() for text in texts for name in text.split(",")}
    return sheet if key(form.value) in named and not options.long else widened(sheet, form)


def _with_every_sensor(sheets: list[Sheet]) -> list[Sheet]:
    """A long table has no row for a sensor that was silent, and so gets an empty column."""
    by_sheet = [sheet.decisions.get("schedule", {}).get("holds", {}) for sheet in sheets]
    sensors = dict.fromkeys(name for names in by_sheet for name in names)
    return [
        replace(sheet, cells=sheet.cells.assign(**{n: np.nan for n in sensors if not sheet.has(n)}))
        if names
        else sheet
        for sheet, names in zip(sheets, by_sheet, strict=True)
    ]


def _of_recordings(files: list[Selection]) -> tuple[list[Recording], Choice]:
    """A column that is a measurement in any recording is needed in all."""
    views: dict[str, list[str]] = {}
    for file in files:
        for view, names in file.columns.items():
            earlier = set(map(key, views.setdefault(view, [])))
            views[view] += [name for name in names if key(name) not in earlier]
    files = [
        replace(file, sheets=dict.fromkeys(views, file.files[0]), columns=views) for file in files
    ]
    make_frame = partial(training_frame, titles=views, known={})
    return [Recording.of(file, make_frame) for file in files], Choice(views, views, _unused(files))


def _unused(files: Sequence[Selection]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for file in files:
        for reason, names in file.reasons().items():
            found[reason] = list(dict.fromkeys([*found.get(reason, []), *names]))
    return found
