"""Telling the channels, the times and the labels apart, in a table of runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from commonspace.core.errors import InputError
from commonspace.io.signals.columns import FOLDER, times_of
from commonspace.io.tables.formats import Options
from commonspace.io.tables.names import key
from commonspace.io.tables.roles import TIME, why_carried
from commonspace.io.tables.selection import Selection
from commonspace.io.tables.sheet import Sheet, listed
from commonspace.signals.cutting import describes_runs


@dataclass(frozen=True)
class CycleColumns:
    channels: list[str]
    time: str | None
    notes: tuple[str, ...] = ()

    @classmethod
    def find(
        cls,
        sheet: Sheet,
        edges: np.ndarray,
        wanted: Sequence[str],
        skip: Sequence[str],
        options: Options,
    ) -> CycleColumns:
        """The sheet has each run's rows together, from one of the `edges` to the next.

        `wanted` has the channels' names or patterns. Without any, all measurements are taken.
        """
        for name in skip:
            if name != FOLDER:
                sheet.position(name)  # It raises the error that lists the columns.
        numbers = filter(sheet.is_numeric, sheet.names)
        of_runs = [name for name in numbers if describes_runs(sheet.rough_values(name), edges)]
        views = {"channels": wanted} if wanted else {}
        selection = Selection.from_sheet(sheet, views, [*skip, *of_runs], options)
        channels = [name for names in selection.columns.values() for name in names]
        skipped = {key(name) for name in (*skip, *channels)}
        unused = [name for name in sheet.names if key(name) not in skipped]
        times = (name for name in unused if why_carried(sheet, name) == TIME)
        time = options.time or next((n for n in times if _ticks(sheet, n, edges, options)), None)
        notes = [
            f"Time: {time}" if time else "No times are found, so the rows count as even steps."
        ]
        if unused := [
            name for name in unused if key(name) not in map(key, (time or "").split(","))
        ]:
            notes.append(f"Not used: {listed(unused)}")
        return cls(channels, time, tuple(notes))


def _ticks(sheet: Sheet, name: str, edges: np.ndarray, options: Options) -> bool:
    """Whether the column changes in most rows of a run, unlike a date or a coarse clock."""
    if (sheet.column(name) != sheet.column(name).shift()).sum() <= len(edges):
        return False
    try:
        steps = np.delete(np.diff(times_of(sheet, name, options)[0]), edges[1:-1] - 1)
    except InputError as error:
        raise InputError(f"{error} To do without these times, add --ignore {name}.") from error
    return bool(2 * np.count_nonzero(steps) > len(steps))
