"""Tying a worker process's life to its parent's. It imports little, so that it starts at once."""

import os
import signal
import threading
import time

import psutil

from commonspace.core.garbage import collect_garbage_rarely
from commonspace.core.streams import escape_unencodable_output

_SECONDS_BETWEEN_LOOKS = 0.5


def follow_parent(parent: int) -> None:
    """Start a worker: leave Ctrl-C to the parent, and end when it does, however it was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_garbage_rarely()
    escape_unencodable_output()

    def watch() -> None:
        while _is_alive(parent):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _is_alive(process: int) -> bool:
    try:
        return bool(psutil.Process(process).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
