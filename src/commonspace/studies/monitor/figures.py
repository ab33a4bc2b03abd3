"""Findings against the known faults: by row, by incident and by alert."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from commonspace.detection.incidents.metrics import alert_outcome, f1_of, outcome, rows_inside
from commonspace.studies.monitor.alarms import Findings


@dataclass(frozen=True)
class Scored:
    """The test rows of one recording."""

    name: str
    is_faulty: np.ndarray
    findings: Findings


def _mean(values: Sequence[float] | np.ndarray) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def _median(values: Sequence[float]) -> float:
    return float(np.median(values)) if values else np.nan


def _mixed(recordings: Sequence[Scored]) -> list[Scored]:
    """Those with both normal and faulty rows, since only there can a ranking be judged."""
    return [scored for scored in recordings if 0 < scored.is_faulty.mean() < 1]


def by_row(recordings: Sequence[Scored]) -> dict[str, float]:
    """AUC is the mean over recordings, and the rest pool their rows. Each row counts for itself."""
    is_faulty = np.concatenate([scored.is_faulty for scored in recordings])
    alarms = np.concatenate([scored.findings.alarms for scored in recordings])
    aucs = [
        roc_auc_score(scored.is_faulty, -scored.findings.scores) for scored in _mixed(recordings)
    ]
    return {
        "auc": _mean(aucs),
        "f1": f1_of(is_faulty.sum(), alarms[is_faulty].sum(), alarms[~is_faulty].sum()),
        "false_alarms": _mean(alarms[~is_faulty]),
        "detected": _mean(alarms[is_faulty]),
    }


def at_equal_rate(recordings: Sequence[Scored]) -> dict[str, float]:
    """The share of faulty rows detected at the threshold that 1% of the normal test rows pass.

    Methods that are asked for one rate realise different ones. This puts them all at the same.
    """
    is_faulty = np.concatenate([scored.is_faulty for scored in recordings])
    scores = np.concatenate([scored.findings.scores for scored in recordings])
    if is_faulty.all():
        return {}
    threshold = np.quantile(scores[~is_faulty], 0.01, method="higher")
    return {"detected_at_equal_rate": _mean(scores[is_faulty] < threshold)}


def by_hindsight(recordings: Sequence[Scored]) -> dict[str, float]:
    """The mean over recordings of the average precision of their rows."""
    precisions = [
        average_precision_score(scored.is_faulty, -scored.findings.hindsight)
        for scored in _mixed(recordings)
    ]
    return {"average_precision": _mean(precisions)}


def by_incident(recordings: Sequence[Scored]) -> dict[str, float]:
    """Totals over the recordings, and the median delay in rows of the faults that were caught.

    Long incidents overlap faults by chance, which `normal_inside` shows: it is the share of the
    normal rows that lie inside an incident.
    """
    outcomes = [outcome(scored.findings.spans, scored.is_faulty) for scored in recordings]
    faults = sum(result.faults for result in outcomes)
    caught = sum(result.caught for result in outcomes)
    false = sum(result.false_incidents for result in outcomes)
    normal_inside = [
        rows_inside(scored.findings.spans, len(scored.is_faulty))[~scored.is_faulty]
        for scored in recordings
    ]
    return {
        "faults": faults,
        "caught": caught,
        "false_incidents": false,
        "delay": _median([delay for result in outcomes for delay in result.delays]),
        "overlap_f1": f1_of(faults, caught, false),
        "normal_inside": _mean(np.concatenate(normal_inside)),
    }


def by_alert(recordings: Sequence[Scored]) -> dict[str, float]:
    """As `by_incident`, but an incident counts only by the row at which it was raised."""
    outcomes = [alert_outcome(scored.findings.raised, scored.is_faulty) for scored in recordings]
    faults = sum(result.faults for result in outcomes)
    caught = sum(result.caught for result in outcomes)
    false = sum(result.false_alerts for result in outcomes)
    return {
        "alert_f1": f1_of(faults, caught, false),
        "false_alerts": false,
        "alert_delay": _median([delay for result in outcomes for delay in result.delays]),
        "repeated_alerts": sum(result.repeated_alerts for result in outcomes),
    }


def when_healthy(recordings: Sequence[Scored]) -> dict[str, float]:
    """For recordings without a fault, where every alarm and every incident is false."""
    return {
        "healthy_alarms": by_row(recordings)["false_alarms"],
        "healthy_incidents": by_incident(recordings)["false_incidents"],
    }


def by_warning(engines: Sequence[Scored]) -> dict[str, float]:
    """For recordings that end in a failure. An alert is early if its row still counts as normal."""
    warned = [engine for engine in engines if engine.findings.raised]
    warnings = [len(engine.is_faulty) - 1 - min(engine.findings.raised) for engine in warned]
    early = [int((~engine.is_faulty[engine.findings.raised]).sum()) for engine in warned]
    return {
        "engines": len(engines),
        "warned": len(warned),
        "warning": _median(warnings),
        "early_alerts": sum(early),
        "false_alarms": by_row(engines)["false_alarms"],
    }


def named_column(recording: Scored, incident: str) -> int | None:
    """The column blamed by the "first" incident that overlaps the fault, or by the "longest"."""
    spans, sensors = recording.findings.spans, recording.findings.sensors
    overlaps = {
        i: count
        for i, (first, last) in enumerate(spans)
        if (count := recording.is_faulty[first : last + 1].sum())
    }
    if not overlaps or not sensors:
        return None
    if incident == "first":
        return sensors[min(overlaps, key=lambda i: spans[i][0])]
    return sensors[max(overlaps, key=lambda i: overlaps[i])]
