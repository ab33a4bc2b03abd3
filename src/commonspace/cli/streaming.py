"""Scoring rows as they arrive on standard input, in constant memory."""

import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from typing import cast

import numpy as np
import pandas as pd

from commonspace.cli.inputs import Reader
from commonspace.cli.judging import beside, incidents_table, scores_table, worst_first
from commonspace.cli.recording import Recording
from commonspace.cli.summary import Summary
from commonspace.core.errors import InputError
from commonspace.detection.incidents.metrics import outcome
from commonspace.detection.monitor import Monitor
from commonspace.io.outputs import Write
from commonspace.io.tables.piped import sheets_of

_LEAST_FALLS = 3  # Fewer steps back in time may be a late row, or a clock that was set.


class Direction:
    """Refuses rows that come newest first, since a pipe cannot be turned round as a file can."""

    def __init__(self) -> None:
        self._last = np.empty(0, "datetime64[us]")
        self._rises = self._falls = 0

    def check(self, rows: Recording) -> None:
        if not isinstance(index := rows.timed_table.index, pd.DatetimeIndex):
            return
        times = np.concatenate([self._last, index.to_numpy("datetime64[us]")])
        self._last = times[-1:]
        self._rises += int(np.count_nonzero(times[1:] > times[:-1]))
        self._falls += int(np.count_nonzero(times[1:] < times[:-1]))
        if self._falls >= _LEAST_FALLS and self._falls > self._rises:
            raise InputError(
                "The rows on standard input go back in time, but a Monitor judges each row by "
                "those before it. Send the oldest row first, or give the file by its name."
            )


def arrivals(reader: Reader) -> Iterator[Recording]:
    """Ctrl-C and a request to terminate both end the input, so that the summary is still given."""
    stream, is_stopped = cast(BufferedIOBase, sys.stdin.buffer), False
    is_waiting = True

    def stop(*_: object) -> None:
        nonlocal is_stopped
        is_stopped = True
        if is_waiting:  # Otherwise the rows in hand are finished first.
            raise KeyboardInterrupt

    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with suppress(KeyboardInterrupt):
            for sheet, n_known in sheets_of(stream, reader.reading.encoding, reader.first_column):
                is_waiting = False
                yield reader.whole(sheet).rows(slice(n_known, None))
                is_waiting = True
                if is_stopped:
                    return
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def score_arrivals(reader: Reader, labels: str | None, write: Write | None) -> Summary:
    detector = reader.model
    summary, stream, direction = Summary(detector), detector.stream(), Direction()
    faults, is_timed = [], False
    for rows in arrivals(reader):
        if isinstance(detector, Monitor):
            direction.check(rows)
        table, is_timed = rows.timed_table, is_timed or rows.clock is not None
        assessed = stream.assess(table, rows.clock.text if rows.clock else rows.row_numbers)
        scores = scores_table(detector, table, assessed)
        if labels:
            faults.append(rows.faults(labels))
        if write:
            write(beside(rows.carried, scores))
        summary.notes = summary.notes or rows.notes
        summary.add(scores)
    if not summary.rows:
        raise KeyboardInterrupt
    found = incidents_table(stream.incidents(positions=True), stream.incidents(), is_timed)
    if labels:
        summary.outcomes = [
            outcome(found[["first", "last"]].to_numpy().tolist(), np.concatenate(faults))
        ]
    summary.incidents = worst_first(found).drop(columns=["first", "last"])
    return summary
