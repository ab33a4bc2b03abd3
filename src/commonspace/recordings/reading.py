"""`read_recordings`, and the list of frames that it returns."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from sklearn.utils.validation import check_is_fitted

from commonspace.core.errors import InputError
from commonspace.detection.sources import Source
from commonspace.io.signals.columns import PathLike, as_list
from commonspace.io.tables.faults import column_named_by
from commonspace.io.tables.formats import Options
from commonspace.io.tables.times import DATE_ORDERS
from commonspace.recordings.choosing import Choice, choose
from commonspace.recordings.files import Paths, is_piped
from commonspace.recordings.reader import Reader
from commonspace.recordings.recording import Recording
from commonspace.recordings.stretch import Stretch
from commonspace.recordings.training import Training


@dataclass(frozen=True)
class Request:
    """What `read_recordings` was asked for, as far as it holds for any model."""

    paths: Paths
    options: Options
    labels: str | None
    keep_faults: bool


class Recordings(list[pd.DataFrame]):
    """A list of frames that remembers the files behind them. `Detector` and `Monitor` take it.

    The frames are in time order, and so are the rows within each. Their values may be changed.
    """

    def __init__(self, as_read: Sequence[Recording], choice: Choice, request: Request) -> None:
        self.as_read, self.choice, self._request = as_read, choice, request
        self.order = list(range(len(as_read)))  # each frame's place among those `as_read`
        starts = [recording.clock.instants.min() for recording in as_read if recording.clock]
        if len(starts) == len(as_read):
            self.order.sort(key=starts.__getitem__)
        self._ordered = [as_read[place].in_time_order() for place in self.order]
        super().__init__(recording.frame for recording in self._ordered)

    @property
    def views(self) -> dict[str, list[str]]:
        """The views that were asked for or found, of those columns that the frames still have."""
        views = self.choice.views.items()
        kept = {view: [name for name in names if name in self[0]] for view, names in views}
        return {view: names for view, names in kept.items() if names}

    @property
    def notes(self) -> list[str]:
        """What the person should know of how the files were read."""
        return [note for recording in self.as_read for note in recording.notes]

    @property
    def file_options(self) -> dict[str, Any]:
        """How the files were read. A model keeps this, and reads later files the same way."""
        given = {
            name: getattr(self._request.options, name) for name in ("time", "encoding", "unit")
        }
        decided = {name: v for one in self.as_read[::-1] for name, v in one.decisions.items()}
        if "schedule" in decided:  # A sensor may be in some recordings only.
            holds = dict(decided["schedule"]["holds"])
            for recording in self.as_read:
                holds = holds | recording.decisions.get("schedule", {}).get("holds", {}) | holds
            decided["schedule"] = decided["schedule"] | {"holds": holds}
        return {name: value for name, value in given.items() if value} | decided

    def in_time_order(self) -> list[Recording]:
        """The recording behind each frame, with the values that the frame has now."""
        indexes = [recording.index for recording in self._ordered]
        if len(self) != len(indexes) or not all(map(_has_index, self, indexes, strict=True)):
            raise ValueError(
                "Rows or frames were added to these recordings, or removed from them. Pass one "
                "frame, or join them with pandas.concat and label their rows in `recording`."
            )
        pairs = zip(self._ordered, self, strict=True)
        return [replace(one, table=frame.reset_index(drop=True)) for one, frame in pairs]

    def training(self) -> Training:
        return Training.of(self.in_time_order(), self._request.labels, self._request.keep_faults)

    def normal_rows(self) -> tuple[pd.DataFrame, np.ndarray]:
        training = self.training()
        return training.table, training.stretches

    def units(self) -> np.ndarray | None:
        return self.training().units if any(one.unit for one in self.as_read) else None

    def within(self, stretch: Stretch) -> Recordings:
        return Recordings(stretch.of(self.in_time_order()), self.choice, self._request)

    @property
    def has_several_files(self) -> bool:
        return len({one.source for one in self.as_read}) > 1

    def for_model(self, model: Any) -> Recordings:
        """These recordings or, if they lack a column of the model, their files read again for it.

        Without the model, a sensor that is empty today is not taken as a measurement, and a name in
        another letter case is another name.
        """
        names = getattr(model, "feature_names_in_", ())
        unit = getattr(model, "file_options_", {}).get("unit")
        is_unsplit = unit and self.as_read[0].unit is None and unit in self.as_read[0].carried
        if set(names) <= set(self[0].columns) and not is_unsplit:
            return self
        return _read_for(model, self._request)

    def sources(self) -> list[Source]:
        sources = []
        for frame, recording in zip(self, self.in_time_order(), strict=True):
            if not frame.notna().to_numpy().any():
                raise InputError(f"{recording.source} has no measurement in any row.")
            clock = recording.clock
            time_columns = list(clock.columns) if clock else []
            source = Source(
                frame,
                recording.source,
                recording.unit or (recording.source if len(self) > 1 else None),
                recording.row_numbers,
                recording.carried.drop(columns=time_columns, errors="ignore"),
                clock.utc_offsets if clock else None,
                has_unitless_times=clock is not None and clock.is_unitless,
                notes=recording.notes,
            )
            sources.append(source)
        return sources


def _has_index(frame: pd.DataFrame, index: pd.Index) -> bool:
    return bool(frame.index.equals(index))


def _compacted(recordings: list[Recording]) -> list[Recording]:
    """Hand back the memory of the files' text, and make each table one block, as models want it."""
    pyarrow.default_memory_pool().release_unused()
    recordings[:] = [replace(one, table=one.table.copy()) for one in recordings]
    pyarrow.default_memory_pool().release_unused()
    return recordings


def _read_for(model: Any, request: Request) -> Recordings:
    reader = Reader(model, request.options)
    recordings = _compacted(reader.recordings(request.paths))
    return Recordings(recordings, Choice(reader.views, reader.views, {}), request)


def _as_paths(paths: PathLike | Sequence[PathLike] | Mapping[str, PathLike]) -> Paths:
    if isinstance(paths, Mapping):
        return {view: Path(path).expanduser() for view, path in paths.items()}
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    return [Path(path).expanduser() for path in paths]


def read_recordings(
    paths: PathLike | Sequence[PathLike] | Mapping[str, PathLike],
    *,
    model: Any = None,
    views: Mapping[str, str | Sequence[str]] | None = None,
    ignore: str | Sequence[str] = (),
    recordings: bool = False,
    labels: str | None = None,
    keep_faults: bool = False,
    time: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    dates: str | None = None,
    long: str | None = None,
    unit: str | None = None,
) -> Recordings:
    """Read files as the commands do, into one frame for each recording.

    `fit`, `partial_fit` and `review` of a `Detector` or a `Monitor` take the whole list, and then
    do just what the commands do. The frames have every row; those that are marked as faulty are
    left out only when the list is fitted on.

    Parameters
    ----------
    paths : path, list of paths, or mapping
        Files and folders, or each view's file under the view's name.
    model : fitted estimator, default=None
        If given, its columns are taken, as by `commonspace score`. Otherwise the measurements are
        found, as by `commonspace fit`.
    views : mapping, default=None
        Each view's columns, or patterns such as `"Accel*"`. By default all are one view.
    ignore : str or list of str, default=()
        Columns of numbers that are no measurements.
    recordings : bool, default=False
        Whether several files are recordings, where they could also be views of the same rows.
    labels : str, default=None
        The column that marks faulty rows, as `"COLUMN"` or `"COLUMN=NORMAL"`. None finds it.
    keep_faults : bool, default=False
        Whether a model is to learn from the rows that are marked as faulty, too.
    time : str, default=None
        The column of times, or `"DATE,TIME"`. None finds it.
    encoding : str, default=None
        That of text files, if it is not UTF-8, UTF-16 or Windows-1252.
    sheet : str, default=None
        A workbook's sheet, by name or number. None takes the first with a table.
    dates : {"dmy", "mdy", "ymd"}, default=None
        The order of day, month and year, where the dates leave it open.
    long : str, default=None
        For a table with a row for each sensor and time, its columns as `"NAME,VALUE"`. None finds
        them where that is plain.
    unit : str, default=None
        The column that tells a fleet's machines apart. Each gets a frame, with its name in
        `attrs["unit"]`.

    Returns
    -------
    list of pandas.DataFrame of shape (n_samples, n_features)
        In time order. The index has the times, or else the rows' numbers in the file.

    Examples
    --------
    >>> from pathlib import Path
    >>> from commonspace import read_recordings
    >>> _ = Path("pump.csv").write_text("Time;Flow\\n28.02.2026 10:05;3,5\\n28.02.2026 10:00;3,25")
    >>> [pump] = read_recordings("pump.csv")
    >>> pump["Flow"].tolist(), str(pump.index[0])
    ([3.25, 3.5], '2026-02-28 10:00:00')
    """
    if dates not in (None, *DATE_ORDERS):
        raise InputError(f"dates must be one of {', '.join(DATE_ORDERS)}; got {dates!r}.")
    options = Options(encoding, None if sheet is None else str(sheet), time, dates, long, unit)
    request = Request(_as_paths(paths), options, labels, keep_faults)
    if not request.paths:
        raise InputError("No file is given.")
    is_piped(request.paths)
    if views and (model is not None or isinstance(request.paths, Mapping)):
        raise InputError("The views are already given by the model, or by a file for each.")
    if model is not None:
        check_is_fitted(model)
        return _read_for(model, request)
    ignored = as_list(ignore)
    if labels:
        ignored.append(column_named_by(labels))
    wanted = {view: as_list(columns) for view, columns in (views or {}).items()}
    found, choice = choose(request.paths, wanted, ignored, options, recordings)
    return Recordings(_compacted(found), choice, request)
