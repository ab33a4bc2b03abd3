"""How the incidents that were found compare with the faults that are known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Outcome:
    faults: int
    caught: int  # the faults that an incident overlaps
    false_incidents: int  # those that overlap no fault
    delays: list[int]  # for each fault caught, the rows until its first incident starts


def runs_of(mask: np.ndarray) -> list[tuple[int, int]]:
    """The first and the last position of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


def outcome(spans: Sequence[tuple[int, int]], is_faulty: np.ndarray) -> Outcome:
    """`spans` are the first and last rows of the incidents. A fault is a run of faulty rows."""
    in_incident = np.zeros(len(is_faulty), bool)
    for first, last in spans:
        in_incident[first : last + 1] = True
    faults = [in_incident[first : last + 1] for first, last in runs_of(is_faulty)]
    delays = [int(fault.argmax()) for fault in faults if fault.any()]
    false = sum(not is_faulty[first : last + 1].any() for first, last in spans)
    return Outcome(len(faults), len(delays), false, delays)
