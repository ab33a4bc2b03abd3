"""`commonspace score` on a pipe, or with `--state` or `--events`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from commonspace.cli.arguments import Input
from commonspace.detection.detector import Detector
from commonspace.detection.review import Review
from commonspace.detection.stream import Stream
from commonspace.io.event_log import EventLog
from commonspace.io.locking import taking_turns
from commonspace.io.models.archive import load_state, save_state
from commonspace.io.outputs import Write
from commonspace.recordings.live import Live
from commonspace.recordings.piped import arrivals_in_order
from commonspace.recordings.reader import Reader

_SAVING_INTERVAL = 10  # seconds. A pipe's state is also saved after each event, and at its end.


@contextmanager
def resumed(model: Detector, state: Path | None) -> Iterator[Stream]:
    """A stream that goes on from the state, which is saved again if all goes well."""
    if state is None:
        yield model.stream()
        return
    with taking_turns(state):
        is_new = not state.exists() or not state.stat().st_size
        yield (stream := model.stream() if is_new else load_state(state, model))
        save_state(stream, state)


def watch(
    model: Detector,
    stream: Stream,
    given: Input,
    write: Write | None,
    state: Path | None,
    events: Path | None,
) -> tuple[Review, list[np.ndarray]]:
    """Events are written before the state that has seen their rows, so that a kill loses none."""
    reader = Reader(model, given.options)
    live = Live(reader, stream, given.labels, write, skips_seen=state is not None)
    log = EventLog(events, skips_repeats=state is not None) if events else None
    parts = arrivals_in_order(reader) if given.is_piped else given.read(model=model).in_time_order()
    saved_at = time.monotonic()
    for part in parts:
        live.add(part)
        has_news = False
        if log and (has_news := len(news := stream.events()) > 0):
            log.append(news)
        if (
            state
            and given.is_piped
            and (has_news or time.monotonic() > saved_at + _SAVING_INTERVAL)
        ):
            save_state(stream, state)
            saved_at = time.monotonic()
    if not live.n_scored and not live.n_skipped:  # The input was ended before its first row.
        raise KeyboardInterrupt
    if log and not state:
        log.append(stream.events(last=True))
    return live.review()
