"""Build the table of incidents that users see, with their names for sensors and views."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from commonspace.core.views import Views
from commonspace.detection.incidents.episodes import Description
from commonspace.detection.normal import Normal

# A fault also disturbs the residuals of healthy sensors. So a further sensor is named only if its
# readings lie this many deviations from their expected values.
_LEAST_DEVIATIONS = 2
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
_HIDDEN = dict.fromkeys(["low", "high", "normal_low", "normal_high"], float) | {"founder": int}


def incident_table(
    found: Sequence[Description],
    views: Views,
    positions: Sequence[int],
    names: Sequence[Any],
    normal: Normal | None,
) -> pd.DataFrame:
    """Return a table with one line for each incident, in which rows are given by position.

    `positions` and `names` give, for each column of the model's table, its position in `X` and its
    name.
    """
    view_of = {
        position: name
        for name, columns in reversed(list(zip(views.names, views.columns, strict=True)))
        for position in columns.tolist()
    }
    ranges = np.full((2, len(positions)), np.nan)
    least_departures = np.zeros(len(positions))
    if normal:
        ranges[:, : len(normal.low)] = normal.low, normal.high
        least_departures[: len(normal.low)] = _LEAST_DEVIATIONS * normal.deviations
    lines = [
        vars(incident)
        | {
            "rows": incident.end - incident.start + 1,
            "view": view_of[positions[incident.column]],
            "sensor": names[incident.column],
            "others": tuple(
                names[j] for j, size in incident.others.items() if size >= least_departures[j]
            ),
            "recording": None,
            "normal_low": ranges[0, incident.column],
            "normal_high": ranges[1, incident.column],
        }
        for incident in found
    ]
    types = {name: kind for name, kind in (_TYPES | _HIDDEN).items() if kind}
    return pd.DataFrame(lines, columns=[*_TYPES, *_HIDDEN]).astype(types)
