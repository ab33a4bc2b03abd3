"""Appending events to a file of JSON lines."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from commonspace.io.outputs import STANDARD

LINE_START = b'{"event": '
_TAIL_BYTES = 2**22


def _identity(event: dict[str, Any]) -> tuple[str, str, str]:
    """An incident is raised once, but it may get worse, and end, several times."""
    return event["id"], event["event"], "" if event["event"] == "raised" else str(event["at"])


class EventLog:
    """With `skips_repeats`, an event that is among the file's last is not written again.

    That happens when a run is killed after it has written its events, but before its state.
    """

    def __init__(self, path: Path, skips_repeats: bool) -> None:
        self._path = path
        self._written: set[tuple[str, str, str]] = set()
        self._opening = ""
        if path == STANDARD:
            return
        with path.open("a+b") as file:  # It is made at once, so that `tail -f` can follow it.
            file.seek(max(0, file.tell() - _TAIL_BYTES))
            tail = file.read()
        if tail and not tail.endswith(b"\n"):  # A full disk has cut the last line short.
            self._opening = "\n"
        for line in tail.splitlines() if skips_repeats else ():
            with suppress(ValueError, KeyError, TypeError):
                self._written.add(_identity(json.loads(line)))

    def append(self, events: pd.DataFrame) -> None:
        """The lines are on the disk when this returns."""
        records = events.where(events.notna(), None).to_dict("records")
        new = [event for event in records if _identity(event) not in self._written]
        text = "".join(json.dumps(event, default=str) + "\n" for event in new)
        if self._path == STANDARD:
            print(text, end="", file=sys.stdout, flush=True)
        elif text:
            with self._path.open("ab") as file:  # It is opened anew, as the log may be rotated.
                file.write((self._opening + text).encode())
                file.flush()
                os.fsync(file.fileno())
            self._opening = ""
