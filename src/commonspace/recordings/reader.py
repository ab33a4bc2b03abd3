"""Finding a fitted model's columns in new files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from commonspace.core.errors import InputError
from commonspace.detection.monitor import Monitor
from commonspace.io.tables.formats import Options
from commonspace.io.tables.long_form import LongForm, find_long_form
from commonspace.io.tables.selection import Selection, measurements_of
from commonspace.io.tables.sheet import Sheet, listed
from commonspace.recordings.alignment import recording_of_views
from commonspace.recordings.files import Paths, files_of, read, view_files
from commonspace.recordings.fleet import by_unit
from commonspace.recordings.frames import scoring_frame
from commonspace.recordings.matching import match_files
from commonspace.recordings.recording import Recording
from commonspace.recordings.schedule import Schedule
from commonspace.recordings.widening import widened


def _columns_in(sheet: Sheet, option: str) -> list[str]:
    return [option] if sheet.has(option) else option.split(",")


@dataclass(frozen=True)
class Reader:
    model: Any  # a fitted estimator of ours
    given: Options

    @cached_property
    def _remembered(self) -> dict[str, Any]:
        """What `fit` was told about the training files, or found out."""
        return dict(getattr(self.model, "file_options_", {}))

    @cached_property
    def options(self) -> Options:
        """The given options, and the remembered ones that hold for any file."""
        encoding, dates = map(self._remembered.get, ("encoding", "dates"))
        given = self.given
        return replace(given, encoding=given.encoding or encoding, dates=given.dates or dates)

    def _options_for(self, sheet: Sheet) -> Options:
        """A remembered option that names columns holds for a file that has them."""
        found = {}
        for option in "time", "long", "unit":
            names = self._remembered.get(option, "")
            if not getattr(self.given, option) and all(map(sheet.has, _columns_in(sheet, names))):
                found[option] = names
        return replace(self.options, **found)

    def long_form(self, sheet: Sheet) -> LongForm | None:
        """A table that has the model's columns is wide, whatever it looks like."""
        if not self.given.long and self._has_names:
            names = (name for view in self.views.values() for name in view)
            if any(sheet.has(name) or sheet.has(name.partition("/")[2]) for name in names):
                return None
        return find_long_form(sheet, self._options_for(sheet))

    @property
    def schedule(self) -> Schedule | None:
        known = self._remembered.get("schedule")
        return Schedule(**known) if known else None

    def _read(self, path: Path) -> Sheet:
        sheet = read(path, self.options)
        form = self.long_form(sheet)
        return widened(sheet, form, self.schedule) if form else sheet

    @property
    def _has_names(self) -> bool:
        return hasattr(self.model, "feature_names_in_")

    def _matched_by_order(self, sheet: Sheet) -> Sheet:
        """Where the model or the file has no names for its columns, their order must tell."""
        if self._has_names and not all(map(str.isdigit, sheet.names)):
            return sheet
        measurements = measurements_of(sheet, (), self.options)
        if self._has_names:
            names = list(self.model.feature_names_in_)
            if sheet.has(names[0]) or len(measurements) != len(names):
                return sheet
            cells = sheet.cells.rename(columns=dict(zip(measurements, names, strict=True)))
            sheet = replace(sheet, cells=cells)
        elif len(measurements) == self.model.n_features_in_:
            self.model.feature_names_in_ = np.array(measurements, object)
        else:
            raise InputError(
                f"The model was fitted on {self.model.n_features_in_} columns without names, but "
                f"{sheet.path} has {len(measurements)} of measurements: {listed(measurements, 10)}."
            )
        note = f"{sheet.path}: its measurements are taken as the model's columns, in their order."
        return replace(sheet, notes=(*sheet.notes, note))

    @cached_property
    def views(self) -> dict[str, list[str]]:
        """The names of each view's columns."""
        if not self._has_names:
            raise InputError("The model was fitted on columns without names, so it needs one file.")
        views, names = self.model.views_, self.model.feature_names_in_
        pairs = zip(views.names, views.columns, strict=True)
        return {str(view): list(names[positions]) for view, positions in pairs}

    @property
    def header_names(self) -> list[str]:
        """Names that tell a header: the model's first column, and that of a long table's values."""
        long = self.given.long or self._remembered.get("long")
        return [next(iter(self.views.values()))[0], *([long.rpartition(",")[2]] if long else [])]

    @property
    def _is_from_view_files(self) -> bool:
        """A model that was fitted on one file for each view has columns named "view/column"."""
        views = self.views.items()
        return all(name.startswith(f"{view}/") for view, names in views for name in names)

    def recordings(self, paths: Paths) -> list[Recording]:
        """Files that each hold all of the model's columns are recordings, and others are views."""
        if isinstance(paths, Mapping):
            return [self._of_views(paths, {})]
        files = files_of(paths)
        first = self._matched_by_order(self._read(files[0]))
        has_all = all(first.has(name) for names in self.views.values() for name in names)
        could_be_views = len(files) == len(self.views) > 1 and files == list(paths)
        if has_all or not (self._is_from_view_files or could_be_views):
            others = (self._matched_by_order(self._read(file)) for file in files[1:])
            return [one for sheet in chain([first], others) for one in self.recordings_in(sheet)]
        already_read = {files[0]: first}
        if len(self.views) == 1:
            return [self._of_views(dict.fromkeys(self.views, file), already_read) for file in files]
        named = view_files(files)
        if len(files) == len(self.views) and set(named) != set(self.views):
            named = match_files(files, list(self.views))
        return [self._of_views(named, already_read)]

    def recordings_in(self, sheet: Sheet, n_skipped: int = 0) -> list[Recording]:
        """From a sheet that holds every view: one recording, or one for each unit of a fleet."""
        options = self._options_for(sheet)
        selection = Selection(dict.fromkeys(self.views, sheet), self.views, options)
        whole = self._complete(Recording.of(selection, partial(scoring_frame, model=self.model)))
        whole = whole.rows(slice(n_skipped, None)) if n_skipped else whole
        if not options.unit:
            return [whole]
        sheet.position(options.unit)  # It raises the error that lists the columns.
        known = self.model.model_.roles.units if isinstance(self.model, Monitor) else []
        return list(by_unit(whole, options.unit, known))

    def _of_views(self, paths: Mapping[str, Path], already_read: dict[Path, Sheet]) -> Recording:
        views = self.views
        if set(paths) != set(views):
            raise InputError(
                f"The model needs a file for each view, in this order: {', '.join(views)}."
            )
        if self._is_from_view_files:
            views = {v: [name.removeprefix(f"{v}/") for name in views[v]] for v in views}
        sheets = {v: already_read.get(paths[v]) or self._read(paths[v]) for v in views}
        make_frame = partial(scoring_frame, model=self.model)
        options = self._options_for(next(iter(sheets.values())))
        return self._complete(recording_of_views(sheets, views, options, make_frame))

    def _complete(self, recording: Recording) -> Recording:
        """With the model's columns in its order. Those that are in no view are empty."""
        table = recording.table.loc[:, ~recording.table.columns.duplicated()]
        return replace(recording, table=table.reindex(columns=self.model.feature_names_in_))
