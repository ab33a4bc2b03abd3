"""Metrics that compare the incidents that were found with the faults that are known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

TOLERANCE = 64
"""How many rows before a fault's start, or after its end, an alert still catches it."""


@dataclass(frozen=True)
class Outcome:
    """Counts of faults and incidents, where an incident catches the faults that it overlaps."""

    faults: int
    caught: int  # the faults that an incident overlaps
    false_incidents: int  # those that overlap no fault
    delays: list[int]  # for each fault caught, the rows until its first incident starts


@dataclass(frozen=True)
class AlertOutcome:
    """Counts of faults and alerts, where an alert catches the faults within `TOLERANCE` rows."""

    faults: int
    caught: int  # the faults that an alert is near
    false_alerts: int  # those that are near no fault
    repeated_alerts: int  # those that are only near faults which were caught already
    # For each fault caught, the rows until its first alert, or 0 if that alert came early.
    delays: list[int]


def runs_of(mask: np.ndarray) -> list[tuple[int, int]]:
    """The first and the last position of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


def joined_runs(alarms: np.ndarray, longest_step: int) -> list[np.ndarray]:
    """The alarms' positions, in groups whose neighbours are at most `longest_step` rows apart."""
    rows = np.flatnonzero(alarms)
    return np.split(rows, np.flatnonzero(np.diff(rows) > longest_step) + 1)


def rows_inside(spans: Sequence[tuple[int, int]], n_rows: int) -> np.ndarray:
    """Whether each row lies in one of the spans, which include both their ends."""
    is_inside = np.zeros(n_rows, bool)
    for first, last in spans:
        is_inside[first : last + 1] = True
    return is_inside


def outcome(spans: Sequence[tuple[int, int]], is_faulty: np.ndarray) -> Outcome:
    """Match incidents to faults by overlap.

    `spans` has the first and last row of each incident. A fault is a run of faulty rows.
    """
    in_incident = rows_inside(spans, len(is_faulty))
    faults = [in_incident[first : last + 1] for first, last in runs_of(is_faulty)]
    delays = [int(fault.argmax()) for fault in faults if fault.any()]
    false = sum(not is_faulty[first : last + 1].any() for first, last in spans)
    return Outcome(len(faults), len(delays), false, delays)


def alert_outcome(raised: Sequence[int], is_faulty: np.ndarray) -> AlertOutcome:
    """Match alerts to faults. `raised` has the row at which each incident raised its alert.

    Only that row counts. Otherwise one endless incident would catch every fault, as it does in
    `outcome`.
    """
    alerts, faults = np.sort(np.asarray(raised, int)), runs_of(is_faulty)
    is_near_a_fault, is_first = np.zeros((2, len(alerts)), bool)
    delays = []
    for first, last in faults:
        near = np.flatnonzero((alerts >= first - TOLERANCE) & (alerts <= last + TOLERANCE))
        if len(near):
            is_near_a_fault[near] = True
            is_first[near[0]] = True
            delays.append(max(int(alerts[near[0]]) - first, 0))
    false, repeated = int((~is_near_a_fault).sum()), int((is_near_a_fault & ~is_first).sum())
    return AlertOutcome(len(faults), len(delays), false, repeated, delays)


def f1_of(faults: int, caught: int, false: int) -> float:
    """The harmonic mean of precision and recall, from counts. It is NaN without a fault."""
    return 2 * caught / (caught + faults + false) if faults else np.nan
