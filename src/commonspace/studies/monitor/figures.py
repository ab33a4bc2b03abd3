"""Findings against the known faults, by row and by incident."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from commonspace.detection.incidents.metrics import outcome
from commonspace.studies.monitor.alarms import Findings


@dataclass(frozen=True)
class Scored:
    """The test rows of one recording."""

    name: str
    is_faulty: np.ndarray
    findings: Findings


def _mean(values: Sequence[float] | np.ndarray) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def by_row(recordings: Sequence[Scored]) -> dict[str, float]:
    """AUC is the mean over recordings, and the rest pool their rows. Each row counts for itself."""
    is_faulty = np.concatenate([own.is_faulty for own in recordings])
    alarms = np.concatenate([own.findings.alarms for own in recordings])
    mixed = [own for own in recordings if own.is_faulty.any() and not own.is_faulty.all()]
    return {
        "auc": _mean([roc_auc_score(own.is_faulty, -own.findings.scores) for own in mixed]),
        "f1": f1_score(is_faulty, alarms) if is_faulty.any() else np.nan,
        "false_alarms": _mean(alarms[~is_faulty]),
        "detected": _mean(alarms[is_faulty]),
    }


def by_incident(recordings: Sequence[Scored]) -> dict[str, float]:
    """Totals over the recordings, and the median delay in rows of the faults that were caught."""
    outcomes = [outcome(own.findings.spans, own.is_faulty) for own in recordings]
    delays = [delay for own in outcomes for delay in own.delays]
    return {
        "faults": sum(own.faults for own in outcomes),
        "caught": sum(own.caught for own in outcomes),
        "false_incidents": sum(own.false_incidents for own in outcomes),
        "delay": float(np.median(delays)) if delays else np.nan,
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
