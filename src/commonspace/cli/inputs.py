"""Finding a model's columns in the files that `score` and `update` are given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from commonspace.cli.arguments import files_of, read, view_files
from commonspace.cli.frames import scoring_frame
from commonspace.cli.matching import match_files
from commonspace.cli.recording import Recording
from commonspace.core.errors import InputError
from commonspace.detection.detector import Detector
from commonspace.io.tables.formats import Options
from commonspace.io.tables.selection import Selection
from commonspace.io.tables.sheet import Sheet


@dataclass(frozen=True)
class Reader:
    detector: Detector
    reading: Options

    @classmethod
    def of(cls, model: object, path: Path, reading: Options) -> Self:
        if not isinstance(model, Detector) or not hasattr(model, "feature_names_in_"):
            raise InputError(f"{path} is no Detector or Monitor that was fitted on named columns.")
        return cls(model, reading)

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        views, names = self.detector.views_, self.detector.feature_names_in_
        return {str(v): list(names[own]) for v, own in zip(views.names, views.columns, strict=True)}

    @property
    def first_column(self) -> str:
        return next(iter(self.columns.values()))[0]

    @property
    def _is_from_view_files(self) -> bool:
        """A model that was fitted on one file for each view has columns named "view/column"."""
        return all(c.startswith(f"{view}/") for view, own in self.columns.items() for c in own)

    def recordings(self, paths: Sequence[Path], views: dict[str, str]) -> list[Recording]:
        """Files that each hold all of the model's columns are recordings, and others are views."""
        files = files_of(paths)
        if not files or views:
            return [self._of_views(view_files(files, views))]
        first = read(files[0], self.reading)
        has_all = all(first.has(name) for own in self.columns.values() for name in own)
        could_be_views = len(files) == len(self.columns) > 1 and files == list(paths)
        if not has_all and (self._is_from_view_files or could_be_views):
            if len(self.columns) == 1:
                return [self._of_views(dict.fromkeys(self.columns, file)) for file in files]
            named = view_files(files, {})
            if len(files) == len(self.columns) and set(named) != set(self.columns):
                named = match_files(files, list(self.columns))
            return [self._of_views(named)]
        return [self.whole(first), *(self.whole(read(file, self.reading)) for file in files[1:])]

    def whole(self, sheet: Sheet) -> Recording:
        """From a sheet that holds every view."""
        selection = Selection(dict.fromkeys(self.columns, sheet), self.columns, self.reading)
        return self._complete(
            Recording.of(selection, partial(scoring_frame, detector=self.detector))
        )

    def _of_views(self, paths: dict[str, Path]) -> Recording:
        columns = self.columns
        if set(paths) != set(columns):
            raise InputError(
                f"The model needs a file for each view, in this order: {', '.join(columns)}."
            )
        if self._is_from_view_files:
            columns = {v: [c.removeprefix(f"{v}/") for c in columns[v]] for v in columns}
        sheets = {view: read(paths[view], self.reading) for view in columns}
        make_frame = partial(scoring_frame, detector=self.detector)
        return self._complete(Recording.of_views(sheets, columns, self.reading, make_frame))

    def _complete(self, recording: Recording) -> Recording:
        """With the model's columns in its order. Those that are in no view are empty."""
        table = recording.table.loc[:, ~recording.table.columns.duplicated()]
        return replace(recording, table=table.reindex(columns=self.detector.feature_names_in_))
