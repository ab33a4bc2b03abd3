"""What was found in some rows, in a size that does not grow with their number."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from commonspace.core.views import Views
from commonspace.detection.extremes import MOST_KEPT
from commonspace.detection.incidents.table import ROW_COLUMNS

POSITIONS = {"incidents": ROW_COLUMNS, "gaps": ["start", "end"], "extremes": ["row"]}
"""The columns of each table that name a row."""

_RATE_TOLERANCE = 1.5  # The rate of false alarms is itself estimated, from the training rows.
_STANDARD_ERRORS = 3


def count_empty(table: Any, views: Views) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number of empty cells in the views, and whether it has any measurement."""
    used = np.unique(np.concatenate(views.columns))
    counts = np.asarray(pd.isna(table))[:, used].sum(axis=1)
    return counts, counts < len(used)


@dataclass(frozen=True)
class Counts:
    """A row with no measurement is not scored, and raises no alarm here."""

    rows: int = 0
    scored_rows: int = 0
    empty_cells: int = 0
    alarms: int = 0
    alarms_by_view: Counter[Any] = field(default_factory=Counter)
    alarms_by_sensor: Counter[Any] = field(default_factory=Counter)

    def __add__(self, other: Self) -> Self:
        names = [one.name for one in fields(self)]
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))


@dataclass(frozen=True)
class Summary:
    """Its tables name rows by their positions."""

    # Beyond the public columns, it has the sensor's `low` and `high` readings during the incident,
    # its `normal_low` and `normal_high` in training, and the `founder` of `Description`.
    incidents: pd.DataFrame
    gaps: pd.DataFrame
    extremes: pd.DataFrame
    counts: Counts
    seconds: float  # how long the recordings lasted, with their gaps; 0 if they have no times
    notes: list[str]
    false_alarm_rate: float
    burst: float  # about how many false alarms come together, because neighbouring rows are alike
    units: pd.DataFrame | None = None  # as in `Review`

    @property
    def has_too_many_alarms(self) -> bool:
        """Whether there are clearly more than normal rows would raise."""
        usual = self.false_alarm_rate * self.counts.scored_rows
        chance = _STANDARD_ERRORS * math.sqrt(max(usual, 1) * self.burst)
        return self.counts.alarms > _RATE_TOLERANCE * usual + chance

    @property
    def gap_share(self) -> float:
        """The share of the recordings' time that has no rows."""
        return min(float(self.gaps["seconds"].sum() / self.seconds), 1.0) if self.seconds else 0.0

    def positions(self) -> list[int]:
        """The rows that its tables name."""
        tables = (getattr(self, kind)[columns] for kind, columns in POSITIONS.items())
        return sorted({int(row) for table in tables for row in table.to_numpy().flat})

    @classmethod
    def joined(
        cls,
        parts: Sequence[Self],
        first_rows: Sequence[int],
        names: Sequence[Any],
        units: Sequence[str | None],
    ) -> Self:
        """One summary from those of several recordings, which follow one another."""
        tables = {}
        for kind, columns in POSITIONS.items():
            moved = [
                getattr(part, kind).assign(**getattr(part, kind)[columns] + first, recording=name)
                for part, first, name in zip(parts, first_rows, names, strict=True)
            ]
            # An empty table would blur the types of the others' columns.
            tables[kind] = pd.concat([t for t in moved if len(t)] or moved[:1], ignore_index=True)
        extremes = tables["extremes"].sort_values("deviations", ascending=False, kind="stable")
        return cls(
            tables["incidents"],
            tables["gaps"],
            extremes.head(MOST_KEPT).reset_index(drop=True),
            sum((part.counts for part in parts), Counts()),
            sum(part.seconds for part in parts),
            [note for part in parts for note in part.notes],
            parts[0].false_alarm_rate,
            parts[0].burst,
            _ranking(parts, units) if any(units) else None,
        )


def _ranking(parts: Sequence[Summary], units: Sequence[str | None]) -> pd.DataFrame:
    """The units by their worst incident, and then by their share of alarms."""
    lines = [
        (
            unit,
            len(one.incidents),
            max(one.incidents["severity"], default=np.nan),
            one.counts.alarms,
        )
        for one, unit in zip(parts, units, strict=True)
    ]
    table = pd.DataFrame(lines, columns=["unit", "incidents", "severity", "alarms"])
    groups = table.assign(rows=[one.counts.scored_rows for one in parts]).groupby(
        "unit", sort=False
    )
    table = groups.agg({"incidents": "sum", "severity": "max", "alarms": "sum", "rows": "sum"})
    table = table.assign(alarm_share=table.pop("alarms") / table["rows"].clip(1))
    return table.sort_values(["severity", "alarm_share"], ascending=False).reset_index()
