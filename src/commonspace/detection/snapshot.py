"""A stream's memory as plain data, and back.

The field names of the classes below are the stored keys, so renaming one after a release takes a
step in `io.models.upgrades`. A stored state in the tests guards that.
"""

from collections import Counter
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from commonspace.detection.events import Teller
from commonspace.detection.history import History
from commonspace.detection.incidents.episodes import Departures, Episode, Incident
from commonspace.detection.incidents.evidence import Cause
from commonspace.detection.incidents.finder import Finder, Run
from commonspace.detection.seen import Seen


def _plain(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def _episode(stored: dict[str, Any]) -> Episode:
    departures = {column: Departures(**each) for column, each in stored["departures"].items()}
    return replace(Episode(**stored), cause=Cause(stored["cause"]), departures=departures)


def finder_to_plain(finder: Finder) -> dict[str, Any]:
    """Episodes and incidents are shared between tracks, so they are referred to by number."""
    in_runs = [episode for _, episode, _ in finder.runs.values() if episode]
    in_incidents = [episode for incident in finder.incidents for episode in incident.episodes]
    numbers = {episode: i for i, episode in enumerate(dict.fromkeys(in_incidents + in_runs))}
    return {
        "n_rows": finder.n_rows,
        "n_weak": dict(finder.n_weak),
        "episodes": [
            _plain(episode) | {"departures": {c: _plain(d) for c, d in episode.departures.items()}}
            for episode in numbers
        ],
        "incidents": [
            _plain(incident) | {"episodes": [numbers[episode] for episode in incident.episodes]}
            for incident in finder.incidents
        ],
        "latest": {
            track: (numbers[episode], finder.incidents.index(incident))
            for track, (episode, incident) in finder.latest.items()
        },
        "runs": {
            track: (run._asdict(), numbers[episode] if episode else None, off_since)
            for track, (run, episode, off_since) in finder.runs.items()
        },
    }


def restore_finder(finder: Finder, stored: dict[str, Any]) -> None:
    episodes = list(map(_episode, stored["episodes"]))
    finder.n_rows, finder.n_weak = stored["n_rows"], Counter(stored["n_weak"])
    finder.incidents = [
        Incident(**each | {"episodes": [episodes[number] for number in each["episodes"]]})
        for each in stored["incidents"]
    ]
    finder.latest = {
        track: (episodes[episode], finder.incidents[incident])
        for track, (episode, incident) in stored["latest"].items()
    }
    finder.runs = {
        track: (Run(**run), None if episode is None else episodes[episode], off_since)
        for track, (run, episode, off_since) in stored["runs"].items()
    }


def parts_to_plain(history: History, seen: Seen, teller: Teller) -> dict[str, Any]:
    return {"history": _plain(history), "seen": _plain(seen), "teller": _plain(teller)}


def parts_from(stored: dict[str, Any]) -> tuple[History, Seen, Teller]:
    return History(**stored["history"]), Seen(**stored["seen"]), Teller(**stored["teller"])


def labels_to_plain(labels: pd.Index) -> dict[str, Any]:
    """Numbers and times keep their type. Any other label is stored as its text."""
    if isinstance(labels, pd.DatetimeIndex) and labels.tz is not None:
        return {"values": labels.tz_convert(None).to_numpy(), "zone": str(labels.tz)}
    if labels.dtype.kind in "iufmM":
        return {"values": labels.to_numpy(), "zone": None}
    return {
        "values": np.array([str(label).encode() for label in labels.tolist()], "S"),
        "zone": None,
    }


def labels_from(stored: dict[str, Any]) -> pd.Index:
    values = stored["values"]
    if values.dtype.kind == "S":
        return pd.Index([label.decode() for label in values.tolist()], dtype="string")
    labels = pd.Index(values)
    return labels.tz_localize("UTC").tz_convert(stored["zone"]) if stored["zone"] else labels
