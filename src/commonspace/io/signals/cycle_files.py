"""`read_cycles`, which cuts the tables in files into runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.core.threads import one_ahead
from commonspace.io.signals.columns import (
    FOLDER,
    NOTES,
    PathLike,
    as_list,
    files_among,
    spelled_as,
    times_of,
)
from commonspace.io.signals.cycle_columns import CycleColumns
from commonspace.io.signals.spool import Spool
from commonspace.io.tables.batches import read_batches
from commonspace.io.tables.faults import column_named_by, fault_column, is_abnormal, labels_in
from commonspace.io.tables.formats import Options, tables_in
from commonspace.io.tables.groups import groups_of
from commonspace.io.tables.names import key
from commonspace.io.tables.sheet import Sheet
from commonspace.signals.cutting import table_of_cycles
from commonspace.signals.cycles import Cycles
from commonspace.signals.pieces import Piece, Signal
from commonspace.signals.transformer import fitted_step

FILE = "file"
_RECENT_RUNS = 1000  # A run that goes on in the next batch keeps the spelling of its name.


def read_cycles(
    paths: PathLike | Sequence[PathLike],
    cycle: str | None = None,
    *,
    per_file: bool = False,
    model: Any = None,
    channels: Sequence[str] = (),
    ignore: Sequence[str] = (),
    labels: str | None = None,
    time: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    dates: str | None = None,
) -> pd.DataFrame:
    """Read runs as the commands do, for `Cycles`. Long tables go to a temporary file.

    Parameters
    ----------
    paths : path or list of paths
        Tables, or folders of tables.
    cycle : str, default=None
        The column that tells a file's runs apart.
    per_file : bool, default=False
        Whether each file is one run instead.
    model : Cycles or Pipeline, default=None
        If given, its channels are taken, and the files are read as its training files were.
    channels : list of str, default=()
        The channels' names, or patterns such as `"force*"`. By default all measurements are taken.
    ignore : list of str, default=()
        Columns of numbers that are no channels.
    labels : str, default=None
        The column that marks faults, as `"COLUMN"` or `"COLUMN=NORMAL"`. None finds it. A run gets
        the label of its first faulty row, if it has any.
    time : str, default=None
        The column of times. None finds it.
    encoding : str, default=None
        As in `read_recordings`.
    sheet : str, default=None
        As in `read_recordings`.
    dates : {"dmy", "mdy", "ymd"}, default=None
        As in `read_recordings`.

    Returns
    -------
    pandas.DataFrame of shape (n_runs, 1 + n_other_columns)
        As from `cut_cycles`. With several files, it also has each run's `file` and that file's
        `folder`. `attrs["notes"]` has what you should know of how the files were read.

    Examples
    --------
    >>> from pathlib import Path
    >>> from commonspace import read_cycles
    >>> _ = Path("runs.csv").write_text("Run;Force\\nA;0,5\\nA;2,5\\nB;0,25\\nB;2,75\\nB;1,5")
    >>> read_cycles("runs.csv", "run").loc["B", "cycle"].to_frame()["Force"].tolist()
    [0.25, 2.75, 1.5]
    """
    if cycle and per_file:
        raise InputError("Give --cycle or --cycle-per-file, and not both.")
    options, columns = Options(encoding, sheet, time, dates), None
    if model is not None:
        cycles = fitted_step(model, Cycles)
        known = cycles.file_options_
        if not (cycle or per_file):
            cycle, per_file = known.get("cycle"), known.get("per_file", False)
        options = Options(
            encoding or known.get("encoding"), sheet, time, dates or known.get("dates")
        )
        time = (time or known.get("time") or cycles.time_) if cycles.time_ else None
        columns = CycleColumns(list(cycles.feature_names_in_), time)
    if not (cycle or per_file):
        raise InputError(
            "Name the column that tells the runs apart with --cycle, or --cycle-per-file."
        )
    reader = _Reader(cycle, options, as_list(channels), as_list(ignore), labels, columns)
    files = files_among(paths, tables_in)
    tables = [reader.read(path) for path in files]
    table = pd.concat(tables) if len(tables) > 1 else tables[0]
    if len(files) > 1:
        counts = list(map(len, tables))
        names = {FILE: list(map(str, files))} if cycle else {}
        names[FOLDER] = [path.absolute().parent.name for path in files]
        table = table.assign(
            **{k: np.repeat(v, counts) for k, v in names.items() if k not in table}
        )
    table.attrs[NOTES] = [*reader.notes, *(reader.columns.notes if reader.columns else ())]
    return table


@dataclass
class _Reader:
    """The first rows of the first file decide the columns, unless a model has done so."""

    cycle: str | None
    options: Options
    wanted: list[str]
    ignore: list[str]
    labels: str | None
    columns: CycleColumns | None
    notes: list[str] = field(default_factory=list)
    spool: Spool = field(default_factory=Spool)

    def read(self, path: Path) -> pd.DataFrame:
        signal, others = None, []
        stretches: dict[str, list[tuple[int, int]]] = {}  # of each run's rows in the spool
        for sheet in one_ahead(read_batches(path, self.options)):
            sheet, names, edges = self._by_run(sheet, list(stretches)[-_RECENT_RUNS:])
            rows, unit = self._numbers(sheet, edges)
            if signal is None:
                samples = self.spool.begin(rows.shape[1])
                signal = self._signal(samples, path, unit)
            ends = (len(samples) + edges).tolist()
            for name, start, stop in zip(names, ends, ends[1:], strict=False):
                stretches.setdefault(name, []).append((start, stop))
            samples.append(rows)
            others.append(self._other_columns(sheet, names, edges))
            self.notes += sheet.notes
        assert signal
        pieces = []
        for (start, stop), *rest in stretches.values():
            # A run that was spread over several batches is written again in one piece.
            if rest:
                whole = np.vstack([samples[a:b] for a, b in [(start, stop), *rest]])
                start, stop = len(samples), len(samples) + len(whole)
                samples.append(whole)
            pieces.append(Piece(signal, start, stop))
        about = pd.concat(others) if len(others) > 1 else others[0]
        if about.index.has_duplicates:
            about = self._one_row_each(about, path).reindex(list(stretches))
        title = sheet.names[sheet.position(self.cycle)] if self.cycle else FILE
        return table_of_cycles(pieces, about.rename_axis(title))

    def _by_run(self, sheet: Sheet, known: list[str]) -> tuple[Sheet, list[str], np.ndarray]:
        """The sheet with each run's rows together, the runs' names, and their edges."""
        if not self.cycle:
            return sheet, [str(sheet.path)], np.array([0, len(sheet.cells)])
        codes, names = groups_of(sheet.column(self.cycle), known)
        if codes.min() < 0:
            raise InputError(f"{sheet.where(self.cycle, int(codes.argmin()))} names no run.")
        if (codes[1:] < codes[:-1]).any():
            sheet = replace(sheet, cells=sheet.cells.iloc[np.argsort(codes, kind="stable")])
        return sheet, names, np.r_[0, np.bincount(codes).cumsum()]

    def _numbers(self, sheet: Sheet, edges: np.ndarray) -> tuple[np.ndarray, str | None]:
        """The channels and then the times, and what the times are called."""
        if self.columns is None:
            named = [self.cycle, self.labels and column_named_by(self.labels)]
            skip = [*self.ignore, *filter(None, named)]
            self.columns = CycleColumns.find(sheet, edges, self.wanted, skip, self.options)
        spelled_as(self.columns.channels, sheet.names, sheet.path)
        values = [sheet.values(name) for name in self.columns.channels]
        if not self.columns.time:
            return np.column_stack(values), None
        times, unit = times_of(sheet, self.columns.time, self.options)
        return np.column_stack([*values, times]), unit

    def _signal(self, samples: Any, path: Path, unit: str | None) -> Signal:
        assert self.columns
        remembered = {"cycle": self.cycle, "per_file": not self.cycle, "time": self.columns.time}
        remembered |= {"encoding": self.options.encoding, "dates": self.options.dates}
        return Signal(samples, tuple(self.columns.channels), str(path), unit, None, remembered)

    def _other_columns(self, sheet: Sheet, names: list[str], edges: np.ndarray) -> pd.DataFrame:
        """Each run's first row and its first faulty one, without the channels."""
        assert self.columns
        used = {key(name) for name in (*self.columns.channels, self.cycle or "")}
        if (time := self.columns.time) and sheet.has(time) and sheet.is_numeric(time):
            used.add(key(time))
        others = sheet.cells.loc[:, [key(name) not in used for name in sheet.names]]
        faulty = np.flatnonzero(self._is_faulty(others, sheet.path))
        following = faulty.searchsorted(edges[:-1])
        rows = np.union1d(edges[:-1], faulty[following[following < len(faulty)]])
        runs = np.array(names, object)[edges.searchsorted(rows, "right") - 1]
        return others.iloc[rows].set_axis(runs)

    def _is_faulty(self, table: pd.DataFrame, path: Path) -> np.ndarray:
        labels = self.labels or fault_column(table)
        if not labels or labels.partition("=")[0] == FOLDER:
            return np.zeros(len(table), bool)
        return is_abnormal(*labels_in(table, labels, str(path)))

    def _one_row_each(self, table: pd.DataFrame, path: Path) -> pd.DataFrame:
        table = table.iloc[np.argsort(~self._is_faulty(table, path), kind="stable")]
        return table[~table.index.duplicated()]
