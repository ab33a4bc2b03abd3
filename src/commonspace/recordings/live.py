"""Scoring rows that go on from earlier ones: those of a pipe, or of files after a saved state."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from commonspace.detection.review import Review
from commonspace.detection.stream import Stream
from commonspace.recordings.reader import Reader
from commonspace.recordings.recording import Recording
from commonspace.recordings.scores import beside, scores_of


class Live:
    """Passes recordings to a stream, and `write`s their scores at once."""

    def __init__(
        self,
        reader: Reader,
        stream: Stream,
        labels: str | None,
        write: Callable[[pd.DataFrame], None] | None,
        skips_seen: bool,
    ) -> None:
        self._reader, self.stream, self._labels = reader, stream, labels
        self._write, self._skips_seen = write, skips_seen
        self._notes: list[str] = []
        self._faults: dict[str | None, list[np.ndarray]] = defaultdict(list)
        self.n_scored = self.n_skipped = 0

    def add(self, part: Recording) -> None:
        self._notes = self._notes or part.notes
        if self._skips_seen:
            part = self._unseen(part)
        if not len(part.table):
            return
        assessed = self.stream.assess(part.frame, part.as_typed)
        self.n_scored += len(assessed)
        if self._labels:
            self._faults[part.unit].append(part.faults(self._labels))
        if self._write:
            scores = scores_of(assessed, part.table, self._reader.model.views_)
            self._write(beside(part.carried, scores))

    def _unseen(self, part: Recording) -> Recording:
        seen = self.stream._feed(part.unit).seen
        is_new = seen.take_new(part.frame)
        self.n_skipped += int((~is_new).sum())
        part = part if is_new.all() else part.rows(np.flatnonzero(is_new))
        if is_new.any() and "schedule" in part.decisions and (schedule := self._reader.schedule):
            table = seen.with_held_readings(part.frame, schedule.holds)
            part = replace(part, table=table.reset_index(drop=True))
        return part

    def review(self) -> tuple[Review, list[np.ndarray]]:
        """The review of these rows and, if there are labels, which rows they mark as faulty."""
        review, notes = self.stream._review(only_current=True), list(self._notes)
        if self.n_skipped:
            notes.append(
                f"Skipped {self.n_skipped:,} row(s) that are no later than those scored before."
            )
        summary = replace(review.summary, notes=[*notes, *review.summary.notes])
        return replace(review, summary=summary), list(map(np.concatenate, self._faults.values()))
