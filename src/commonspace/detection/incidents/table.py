"""The table of incidents that users see, with their own names for rows, sensors and views."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from commonspace.core.views import Views
from commonspace.detection.incidents.episodes import Description

ROW_COLUMNS = ["start", "end", "raised"]
_TYPES = {
    "start": int,
    "end": int,
    "rows": int,
    "p_value": float,
    "view": None,
    "sensor": None,
    "reading": float,
    "expected": float,
    "kind": str,
    "raised": int,
    "severity": float,
    "others": object,
    "episodes": int,
    "ongoing": bool,
    "recording": object,
}
INCIDENT_COLUMNS = list(_TYPES)


def incident_table(
    found: Sequence[Description], views: Views, positions: Sequence[int], names: Sequence[Any]
) -> pd.DataFrame:
    """By position. For each column of the model's table, give its position in `X` and its name."""
    view_of = {
        position: name
        for name, columns in reversed(list(zip(views.names, views.columns, strict=True)))
        for position in columns.tolist()
    }
    lines = [
        vars(incident)
        | {
            "rows": incident.end - incident.start + 1,
            "view": view_of[positions[incident.column]],
            "sensor": names[incident.column],
            "others": tuple(names[column] for column in incident.others),
            "recording": None,
        }
        for incident in found
    ]
    types = {name: kind for name, kind in _TYPES.items() if kind}
    return pd.DataFrame(lines, columns=INCIDENT_COLUMNS).astype(types)
