"""Python's garbage collector, tuned for processes of our own. The library never touches it."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """By default, a third of a short command goes on walking the libraries' objects in vain."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # Ending the process frees them all anyway.
