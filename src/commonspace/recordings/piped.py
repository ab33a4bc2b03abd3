"""Rows that arrive on standard input, a few at a time."""

import itertools
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from io import BufferedIOBase
from typing import cast

import numpy as np

from commonspace.core.errors import InputError
from commonspace.detection.monitor import Monitor
from commonspace.detection.timing import seconds_of
from commonspace.io.tables.piped import sheets_of
from commonspace.recordings.reader import Reader
from commonspace.recordings.recording import Recording
from commonspace.recordings.schedule import Schedule
from commonspace.recordings.widening import widened_as_they_come

_LEAST_FALLS = 3  # Fewer steps back in time may be a late row, or a clock that was set.


def _recordings(stream: BufferedIOBase, reader: Reader) -> Iterator[Recording]:
    batches = sheets_of(stream, reader.options.encoding, reader.header_names)
    first = next(batches)
    batches = itertools.chain([first], batches)
    if (form := reader.long_form(first[0])) is None:
        for sheet, n_known in batches:
            yield from reader.recordings_in(sheet, n_known)
        return
    new = (replace(sheet, cells=sheet.cells.iloc[n_known:]) for sheet, n_known in batches)
    # A model that was fitted on a wide table gets a row at each time, with the latest readings.
    sensors = [name for names in reader.views.values() for name in names]
    schedule = reader.schedule or Schedule(0.0, dict.fromkeys(sensors, np.inf))
    for sheet in widened_as_they_come(new, form, schedule):
        yield from reader.recordings_in(sheet)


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
            for recording in _recordings(stream, reader):
                is_waiting = False
                yield recording
                is_waiting = True
                if is_stopped:
                    return
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _oldest_first(parts: Iterable[Recording]) -> Iterator[Recording]:
    """Refuse rows that come newest first, since a pipe cannot be turned round as a file can."""
    latest: dict[str | None, float] = {}  # by unit
    n_rises = n_falls = 0
    for part in parts:
        if (seconds := seconds_of(part.frame)) is not None:
            steps = np.diff(seconds, prepend=latest.get(part.unit, np.nan))
            latest[part.unit] = seconds[-1]
            n_rises += int(np.count_nonzero(steps > 0))
            n_falls += int(np.count_nonzero(steps < 0))
        if n_falls >= _LEAST_FALLS and n_falls > n_rises:
            raise InputError(
                "The rows on standard input go back in time, but a Monitor judges each row by "
                "those before it. Send the oldest row first, or give the file by its name."
            )
        yield part


def arrivals_in_order(reader: Reader) -> Iterator[Recording]:
    """The order matters only to a `Monitor`."""
    return (
        _oldest_first(arrivals(reader)) if isinstance(reader.model, Monitor) else arrivals(reader)
    )
