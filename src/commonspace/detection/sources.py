"""The recordings that a detector is given, and what is known of where their rows came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol, Self, TypeGuard

import numpy as np
import pandas as pd

from commonspace.detection.timing import first_rows

UNIT = "unit"
"""The key of a frame's `attrs` that names the machine of a fleet that its rows come from."""


@dataclass(frozen=True)
class Source:
    """One recording. A model needs only its table; the rest is for showing the results."""

    table: Any  # an array or a pandas frame
    name: str | None = None  # of its file
    label: Any = None  # what the column `recording` of the results calls it
    row_numbers: np.ndarray | None = None  # as the person sees them in the file
    other_columns: pd.DataFrame | None = None  # those of the file that are no measurements
    utc_offsets: np.ndarray | None = None  # each row's, in minutes, as the file has them
    has_unitless_times: bool = False  # They were plain numbers, and are taken as seconds.
    notes: Sequence[str] = ()  # on how the file was read


class Files(Protocol):
    """What `read_recordings` returns. The models cannot name it, since it builds on them."""

    @property
    def views(self) -> dict[str, list[str]]: ...

    @property
    def file_options(self) -> dict[str, Any]: ...

    def units(self) -> np.ndarray | None:
        """The name of the unit of each of the `normal_rows`, if the files hold a fleet."""

    def normal_rows(self) -> tuple[pd.DataFrame, np.ndarray]:
        """The rows to learn from, and a label for each that changes wherever the series breaks."""

    def for_model(self, model: Any) -> Self:
        """The same files, with the columns that a fitted model needs."""

    def sources(self) -> list[Source]: ...


def is_files(X: Any) -> TypeGuard[Files]:
    return isinstance(X, list) and hasattr(X, "sources")


def name_of(table: Any) -> str | None:
    """The file that `read_recordings` made a frame of."""
    return table.attrs.get("source") if isinstance(table, pd.DataFrame) else None


def unit_of(table: Any) -> str | None:
    unit = table.attrs.get(UNIT) if isinstance(table, pd.DataFrame) else None
    return None if unit is None else str(unit)


def take_rows(table: Any, rows: slice | np.ndarray) -> Any:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def split_recordings(table: Any, recording: Any) -> list[Source]:
    """Cut a table wherever the rows' labels in `recording` change. None leaves it whole."""
    if recording is None:
        return [Source(table, name_of(table))]
    cuts = [*np.flatnonzero(first_rows(recording, len(table))).tolist(), len(table)]
    labels = np.asarray(recording)
    return [Source(take_rows(table, slice(a, b)), label=labels[a]) for a, b in pairwise(cuts)]
