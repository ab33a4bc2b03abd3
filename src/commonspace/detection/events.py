"""What a live user is told: that an incident was raised, has got clearly worse, or has ended."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from commonspace.detection.incidents.episodes import Incident

EVENT_COLUMNS = ["event", "id", "at", "unit", "sensor", "view", "kind", "start", "end", "rows"]
EVENT_COLUMNS += ["reading", "expected", "severity", "others"]
QUIET_ROWS = 64
"""An incident has ended once it has shown nothing for this many rows. A pause may be as long."""

_WORSE = 3  # times the departure that was last told
_SETTLING_ROWS = 16  # A fault's first rows do not show its size yet.


@dataclass
class Teller:
    """Remembers what has been told of one recording's incidents."""

    # By incident: the departure that was last told, and the row at which it was said to end, or -1.
    told: dict[str, tuple[float, int]] = field(default_factory=dict)

    def events(
        self,
        incidents: pd.DataFrame,
        last_row: int,
        label: Callable[[int], Any],
        unit: Any = None,
        *,
        has_dates: bool,
        is_over: bool,
    ) -> list[dict[str, Any]]:
        """Return what is new in a `Summary`'s incidents. `is_over` says that no rows follow."""
        events = []
        for incident in incidents.itertuples():
            key = _key(incident.raised, incident.founder)
            departure = abs(incident.reading - incident.expected)
            departure = 0.0 if math.isnan(departure) else departure
            earlier, ended_at = self.told.get(key, (None, -1))
            news = []
            if earlier is None:
                news.append(("raised", incident.raised))
            elif 0 <= ended_at < incident.end:  # It has come back.
                news.append(("worsened", incident.end))
            elif last_row - incident.raised <= _SETTLING_ROWS:
                earlier = departure
            elif departure > _WORSE * earlier > 0:
                news.append(("worsened", incident.end))
            if news:
                earlier, ended_at = departure, -1
            is_quiet = is_over or last_row - incident.end > QUIET_ROWS
            if is_quiet and not incident.ongoing and ended_at < 0:
                news.append(("ended", incident.end))
                ended_at = last_row
            self.told[key] = earlier or 0.0, ended_at
            # The id depends on where the incident was raised, and not on how the rows were cut.
            when = label(incident.raised) if has_dates else incident.raised
            origin = f"{unit}|{when}|{incident.founder}"
            common = incident._asdict() | {
                "id": hashlib.sha256(origin.encode()).hexdigest()[:12],
                "unit": unit,
                "start": label(incident.start),
                "end": label(incident.end),
            }
            events += [common | {"event": name, "at": label(row)} for name, row in news]
        return events

    def may_have_news(self, incident: Incident) -> bool:
        """Whether it has not been said to end, or has shown something since."""
        ended_at = self.told.get(_key_of(incident), (0, -1))[1]
        return ended_at < 0 or any(episode.end > ended_at for episode in incident.episodes)

    def only_of(self, incidents: list[Incident]) -> Teller:
        return Teller({key: self.told[key] for key in map(_key_of, incidents) if key in self.told})


def _key(raised: int, founder: int) -> str:
    return f"{raised}:{founder}"


def _key_of(incident: Incident) -> str:
    return _key(incident.raised, incident.episodes[0].track)


def event_table(events: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(events, columns=EVENT_COLUMNS, dtype=object)
