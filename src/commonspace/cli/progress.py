"""Progress on the terminal, or in a log file."""

from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

_LOG_STEPS = 10
_WORTH_LOGGING = 30  # seconds left


class TerminalProgress:
    """A bar on standard error."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False)

    def say(self, message: str) -> None:
        self._console.print(message, markup=False, soft_wrap=True)

    def track[Item](self, items: Iterator[Item], total: int, title: str) -> Iterator[Item]:
        progress = rich.progress.Progress(
            *rich.progress.Progress.get_default_columns(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
            console=self._console,
            refresh_per_second=2,
            speed_estimate_period=3600,
        )
        with progress:
            progress.add_task(title, total=total)
            [bar] = progress.tasks
            for done, item in enumerate(items, start=1):
                progress.advance(bar.id)
                # A log file shows no moving bar, so a long run writes a line at every tenth.
                tenth = done * _LOG_STEPS // total > (done - 1) * _LOG_STEPS // total
                left = bar.time_remaining or 0
                if tenth and left > _WORTH_LOGGING and not self._console.is_terminal:
                    self.say(f"{title}: {done} of {total}, about {left:.0f} s left")
                yield item


@contextmanager
def showing_progress() -> Iterator[TerminalProgress]:
    """A `TerminalProgress` that also explains the wait if the solvers have to be compiled."""
    from commonspace.solvers.compilation import on_compilation  # It loads Numba.

    progress = TerminalProgress()
    with on_compilation(lambda: progress.say("Compiling the solvers. This happens only once.")):
        yield progress
