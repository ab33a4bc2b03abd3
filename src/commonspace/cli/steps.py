"""Showing on standard error what a command is busy with, once it has taken a while."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

_PATIENCE = {"terminal": 1.0, "log": 5.0}  # seconds
_TICK = 0.25


@contextmanager
def showing_steps() -> Iterator[Callable[[str], None]]:
    """Yield a function that names the present step. A log gets one line for each long step."""
    console, start, done = Console(stderr=True), time.monotonic(), threading.Event()
    steps = ["Starting"]

    def follow() -> None:
        if done.wait(_PATIENCE["terminal" if console.is_terminal else "log"]):
            return
        shown = None
        with console.status("") as status:
            while not done.is_set():
                line = Text(f"{steps[-1]} ({time.monotonic() - start:.0f} s)")
                status.update(line)
                if not console.is_terminal and shown != steps[-1]:
                    console.print(line)
                    shown = steps[-1]
                done.wait(_TICK)

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield steps.append
    finally:
        done.set()
        follower.join()
