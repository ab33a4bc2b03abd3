"""What `score` tells of a run, in words or as JSON."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from commonspace.detection.detector import Detector
from commonspace.detection.incidents.metrics import Outcome
from commonspace.io.tables.sheet import listed

_MOST_PRINTED = 20


@dataclass
class Summary:
    """It grows with each part of the scores, and keeps none of them."""

    detector: Detector
    rows: int = 0
    scored_rows: int = 0
    alarms: int = 0
    empty_cells: int = 0
    blame: Counter[str] = field(default_factory=Counter)
    sensors: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    incidents: pd.DataFrame = field(default_factory=pd.DataFrame)  # worst first
    outcomes: list[Outcome] = field(default_factory=list)  # of each recording, if it has labels

    def add(self, scores: pd.DataFrame) -> None:
        self.rows += len(scores)
        self.scored_rows += int(scores["alarm"].count())
        self.alarms += int(scores["alarm"].sum())
        self.empty_cells += int(scores["empty_cells"].sum())
        self.blame.update(scores["blame"].value_counts().to_dict())
        self.sensors.update(scores["sensor"].value_counts().to_dict())

    def _against_labels(self) -> dict[str, Any]:
        faults, caught, false = (
            sum(getattr(outcome, name) for outcome in self.outcomes)
            for name in ("faults", "caught", "false_incidents")
        )
        delays = [delay for outcome in self.outcomes for delay in outcome.delays]
        return {
            "faults": faults,
            "caught": caught,
            "missed": faults - caught,
            "false_incidents": false,
            "median_delay_rows": float(np.median(delays)) if delays else None,
        }

    def as_json(self) -> str:
        incidents = self.incidents.astype(object).where(self.incidents.notna(), None)
        summary = {
            "model": type(self.detector).__name__,
            "rows": self.rows,
            "scored_rows": self.scored_rows,
            "empty_cells": self.empty_cells,
            "alarms": self.alarms,
            "false_alarm_rate": self.detector.false_alarm_rate,
            "alarms_by_view": dict(self.blame.most_common()),
            "alarms_by_sensor": dict(self.sensors.most_common()),
            "incidents": incidents.to_dict("records"),
            "labels": self._against_labels() if self.outcomes else None,
            "notes": self.notes,
        }
        return json.dumps(summary, indent=2)

    def lines(self) -> Iterator[str]:
        yield from self.notes
        count = len(self.incidents)
        yield f"{count:,} incident(s), worst first:" if count else "No incident."
        for number, incident in enumerate(self.incidents[:_MOST_PRINTED].itertuples(), start=1):
            yield f"{number:>3}. {_sentence(incident)}"
        if count > _MOST_PRINTED:
            yield f"     and {count - _MOST_PRINTED:,} more. --incidents writes them all."
        if self.outcomes:
            labels = self._against_labels()
            line = "By the labels: {caught:,} of {faults:,} fault(s) caught, {missed:,} missed, "
            line += "{false_incidents:,} false incident(s)."
            if labels["caught"]:
                line += " The median delay is {median_delay_rows:g} row(s)."
            yield line.format(**labels)
        yield (
            f"{self.alarms:,} alarm(s) in {self.scored_rows:,} rows "
            f"({self.alarms / max(1, self.scored_rows):.1%}); normal rows alone would raise about "
            f"{100 * self.detector.false_alarm_rate:g}%."
        )
        for heading, counts in ("To blame:", self.blame), ("Sensors:", self.sensors):
            if counts and count:
                shares = [f"{name} {n / counts.total():.0%}" for name, n in counts.most_common()]
                yield f"{heading} {listed(shares, 8)}"
        if self.empty_cells:
            unscored = self.rows - self.scored_rows
            yield f"{self.empty_cells:,} empty cell(s); {unscored:,} row(s) had no measurement."


def _sentence(incident: Any) -> str:
    when = f"{incident.start} to {incident.end}"
    if not isinstance(incident.start, str):
        when = f"rows {when}"
    if hasattr(incident, "file"):
        when = f"{incident.file}, {when}"
    details = [f"{incident.rows:,} rows"]
    if incident.episodes > 1:
        details.append(f"{incident.episodes:,} episodes")
    if incident.ongoing:
        details.append("still going on")
    sentence = f"{when} ({', '.join(details)}): {_finding(incident)}"
    if incident.others and incident.kind != "outage":
        sentence += f"; also {listed(list(map(str, incident.others)), 3)}"
    return sentence


def _finding(incident: Any) -> str:
    if incident.kind == "outage":
        return "all sensors are silent"
    if pd.isna(incident.sensor):
        return f"the view {incident.view} is off"
    if incident.kind == "dead":
        return f"{incident.sensor} is dead"
    if incident.kind == "pattern":
        return f"{incident.sensor} follows an unusual pattern"
    if pd.isna(incident.reading):
        return f"{incident.sensor} is off"
    verb = {"frozen": "is frozen at", "drift": "drifts to"}.get(incident.kind, "reads")
    return f"{incident.sensor} {verb} {incident.reading:.5g}, expected {incident.expected:.5g}"
