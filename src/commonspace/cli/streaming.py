"""Scoring rows as they arrive on standard input, in constant memory."""

import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from typing import Any, cast

import numpy as np
import pandas as pd

from commonspace.cli.inputs import Reader
from commonspace.cli.judging import assess_rows, beside, judge, scores_table, worst_first
from commonspace.cli.recording import Recording, joined
from commonspace.cli.summary import Summary
from commonspace.core.errors import InputError
from commonspace.detection.detector import Detector
from commonspace.detection.incidents.metrics import outcome
from commonspace.detection.monitor import Monitor
from commonspace.io.outputs import Write
from commonspace.io.tables.piped import sheets_of

_WINDOW, _OVERLAP = 50_000, 5_000  # rows
_MOST_PIECES = 200
_LEAST_FALLS = 3  # Fewer steps back in time may be a late row, or a clock that was set.


class Windows:
    """Finds incidents in windows of the latest rows, and joins those that two windows share."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._pieces: list[Recording] = []
        self._assessed: list[pd.DataFrame] = []  # the same rows
        self._start = 0  # the position of the window's first row
        self._found: list[dict[str, Any]] = []
        self._blank = pd.DataFrame()

    def add(self, rows: Recording, assessed: pd.DataFrame) -> None:
        self._pieces.append(rows)
        self._assessed.append(assessed)
        if len(self._pieces) > _MOST_PIECES:
            self._join()
        if (n_rows := sum(map(len, self._assessed))) >= _WINDOW:
            self._search()
            self._pieces = [self._pieces[0].rows(np.arange(n_rows - _OVERLAP, n_rows))]
            self._assessed = [self._assessed[0].iloc[-_OVERLAP:]]
            self._start += n_rows - _OVERLAP

    def finish(self) -> pd.DataFrame:
        self._search()
        return pd.DataFrame(self._found, columns=self._blank.columns).astype(self._blank.dtypes)

    def _join(self) -> None:
        self._pieces = [joined(self._pieces)]
        self._assessed = [pd.concat(self._assessed, ignore_index=True)]

    def _search(self) -> None:
        self._join()
        found = judge(self._detector, self._pieces[0], self._assessed[0])[1]
        found[["first", "last"]] += self._start
        self._blank = found[:0]
        earlier = [own for own in self._found if own["last"] >= self._start]
        for new in found.to_dict("records"):
            if (old := next((own for own in earlier if _continues(own, new)), None)) is None:
                self._found.append(new)
                continue
            ends = {"first": old["first"], "start": old["start"]}
            ends |= {"last": new["last"], "end": new["end"]}
            old |= max(old, new, key=lambda own: own["rows"]) | ends
            old["rows"] = old["last"] - old["first"] + 1


def _continues(old: dict[str, Any], new: dict[str, Any]) -> bool:
    is_alike = old["kind"] == new["kind"] and (
        new["kind"] == "deviation" or old["sensor"] == new["sensor"]
    )
    return bool(is_alike and new["first"] <= old["last"] and old["first"] <= new["last"])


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
    summary, windows, faults = Summary(detector), Windows(detector), []
    stream = detector.stream() if isinstance(detector, Monitor) else None
    direction = Direction()
    for rows in arrivals(reader):
        if stream:
            direction.check(rows)
        table = rows.timed_table
        assessed = stream.assess(table) if stream else assess_rows(detector, table)
        scores = scores_table(detector, table, assessed)
        if labels:
            faults.append(rows.faults(labels))
        if write:
            write(beside(rows.carried, scores))
        summary.notes = summary.notes or rows.notes
        summary.add(scores)
        windows.add(rows, assessed)
    if not summary.rows:
        raise KeyboardInterrupt
    found = worst_first(windows.finish())
    if labels:
        summary.outcomes = [
            outcome(found[["first", "last"]].to_numpy().tolist(), np.concatenate(faults))
        ]
    summary.incidents = found.drop(columns=["first", "last"])
    return summary
