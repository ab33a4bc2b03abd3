"""Choosing the views and their columns in the files that `fit` is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from commonspace.cli.arguments import files_of, read, view_files
from commonspace.cli.frames import training_frame
from commonspace.cli.grouping import are_recordings
from commonspace.cli.recording import Recording
from commonspace.io.tables.formats import Options
from commonspace.io.tables.names import key
from commonspace.io.tables.selection import Selection, measurements_of
from commonspace.io.tables.sheet import Sheet


@dataclass(frozen=True)
class Choice:
    recordings: list[Recording]
    titles: dict[str, list[str]]  # each view's columns, as the model names them
    columns: dict[str, list[str]]  # and as the files do
    reasons: dict[str, list[str]]  # the columns that are in no view, by the reason


def choose(
    paths: Sequence[Path],
    views: dict[str, str],
    ignore: Sequence[str],
    reading: Options,
    as_recordings: bool,
) -> Choice:
    files = files_of(paths)
    sheets = [read(path, reading) for path in files or view_files([], views).values()]
    for name in ignore:
        if not any(sheet.has(name) or name in sheet.views for sheet in sheets):
            sheets[0].position(name)
    is_settled = len(files) == 1 or views or as_recordings or files != list(paths)
    if files and (
        is_settled or are_recordings([_alone("all", s, ignore, reading) for s in sheets])
    ):
        wanted = {view: [text] for view, text in views.items()}
        return _of_recordings([Selection.from_sheet(s, wanted, ignore, reading) for s in sheets])
    named = dict(zip(view_files(files, views), sheets, strict=True))
    parts = [_alone(view, sheet, ignore, reading) for view, sheet in named.items()]
    columns = {view: names for part in parts for view, names in part.columns.items()}
    # Separate files often use the same column names.
    titles = {view: [f"{view}/{name}" for name in names] for view, names in columns.items()}
    make_frame = partial(training_frame, titles=titles, known={})
    recording = Recording.of_views(named, columns, reading, make_frame)
    return Choice([recording], titles, columns, _reasons(parts))


def _alone(view: str, sheet: Sheet, ignore: Sequence[str], reading: Options) -> Selection:
    return Selection.of_one_view(
        view, sheet, measurements_of(sheet, ignore, reading), reading, ignore
    )


def _of_recordings(files: list[Selection]) -> Choice:
    """A column that is a measurement in any recording is needed in all."""
    columns: dict[str, list[str]] = {}
    for file in files:
        for view, names in file.columns.items():
            earlier = set(map(key, columns.setdefault(view, [])))
            columns[view] += [name for name in names if key(name) not in earlier]
    files = [
        replace(file, sheets=dict.fromkeys(columns, file.files[0]), columns=columns)
        for file in files
    ]
    make_frame = partial(training_frame, titles=columns, known={})
    return Choice(
        [Recording.of(file, make_frame) for file in files], columns, columns, _reasons(files)
    )


def _reasons(files: Sequence[Selection]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for file in files:
        for reason, names in file.reasons().items():
            found[reason] = list(dict.fromkeys([*found.get(reason, []), *names]))
    return found
