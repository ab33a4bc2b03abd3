"""Finding a model's columns in the files that `score` and `update` are given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from commonspace.cli.arguments import files_of, read, view_files
from commonspace.cli.frames import scoring_frame
from commonspace.cli.matching import match_files
from commonspace.cli.recording import Recording
from commonspace.core.errors import InputError
from commonspace.io.models.archive import load
from commonspace.io.tables.formats import Options
from commonspace.io.tables.selection import Selection, measurements_of
from commonspace.io.tables.sheet import Sheet, listed


@dataclass(frozen=True)
class Reader:
    model: Any  # a fitted estimator of ours
    reading: Options

    @classmethod
    def of(cls, path: Path, reading: Options) -> Self:
        model = load(path)
        if not model.__sklearn_is_fitted__():
            raise InputError(f"{path} holds a {type(model).__name__} that was never fitted.")
        return cls(model, reading)

    @property
    def _has_names(self) -> bool:
        return hasattr(self.model, "feature_names_in_")

    def _in_order(self, sheet: Sheet) -> Sheet:
        """Where the model or the file has no names for its columns, their order must tell."""
        if self._has_names and not all(map(str.isdigit, sheet.names)):
            return sheet
        measured = measurements_of(sheet, (), self.reading)
        if self._has_names:
            names = list(self.model.feature_names_in_)
            if sheet.has(names[0]) or len(measured) != len(names):
                return sheet
            cells = sheet.cells.rename(columns=dict(zip(measured, names, strict=True)))
            sheet = replace(sheet, cells=cells)
        elif len(measured) == self.model.n_features_in_:
            self.model.feature_names_in_ = np.array(measured, object)
        else:
            raise InputError(
                f"The model was fitted on {self.model.n_features_in_} columns without names, but "
                f"{sheet.path} has {len(measured)} of measurements: {listed(measured, 10)}."
            )
        note = f"{sheet.path}: its measurements are taken as the model's columns, in their order."
        return replace(sheet, notes=(*sheet.notes, note))

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        if not self._has_names:
            raise InputError("The model was fitted on columns without names, so it needs one file.")
        views, names = self.model.views_, self.model.feature_names_in_
        return {
            str(v): list(names[columns])
            for v, columns in zip(views.names, views.columns, strict=True)
        }

    @property
    def first_column(self) -> str:
        return next(iter(self.columns.values()))[0]

    @property
    def _is_from_view_files(self) -> bool:
        """A model that was fitted on one file for each view has columns named "view/column"."""
        return all(
            c.startswith(f"{view}/") for view, columns in self.columns.items() for c in columns
        )

    def recordings(self, paths: Sequence[Path], views: dict[str, str]) -> list[Recording]:
        """Files that each hold all of the model's columns are recordings, and others are views."""
        files = files_of(paths)
        if not files or views:
            return [self._of_views(view_files(files, views), {})]
        first = self._in_order(read(files[0], self.reading))
        has_all = all(first.has(name) for columns in self.columns.values() for name in columns)
        could_be_views = len(files) == len(self.columns) > 1 and files == list(paths)
        if not has_all and (self._is_from_view_files or could_be_views):
            known = {files[0]: first}
            if len(self.columns) == 1:
                return [self._of_views(dict.fromkeys(self.columns, file), known) for file in files]
            named = view_files(files, {})
            if len(files) == len(self.columns) and set(named) != set(self.columns):
                named = match_files(files, list(self.columns))
            return [self._of_views(named, known)]
        others = (self._in_order(read(file, self.reading)) for file in files[1:])
        return [self.whole(first), *map(self.whole, others)]

    def whole(self, sheet: Sheet) -> Recording:
        """From a sheet that holds every view."""
        selection = Selection(dict.fromkeys(self.columns, sheet), self.columns, self.reading)
        return self._complete(Recording.of(selection, partial(scoring_frame, model=self.model)))

    def _of_views(self, paths: dict[str, Path], known: dict[Path, Sheet]) -> Recording:
        """`known` are the files that have been read already."""
        columns = self.columns
        if set(paths) != set(columns):
            raise InputError(
                f"The model needs a file for each view, in this order: {', '.join(columns)}."
            )
        if self._is_from_view_files:
            columns = {v: [c.removeprefix(f"{v}/") for c in columns[v]] for v in columns}
        sheets = {v: known.get(paths[v]) or read(paths[v], self.reading) for v in columns}
        make_frame = partial(scoring_frame, model=self.model)
        return self._complete(Recording.of_views(sheets, columns, self.reading, make_frame))

    def _complete(self, recording: Recording) -> Recording:
        """With the model's columns in its order. Those that are in no view are empty."""
        table = recording.table.loc[:, ~recording.table.columns.duplicated()]
        return replace(recording, table=table.reindex(columns=self.model.feature_names_in_))
