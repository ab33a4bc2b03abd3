"""The runs or frames in files, for a model that starts with `Cycles` or `Spectra`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.detection.review import Review
from commonspace.io.signals.columns import FOLDER, NOTES
from commonspace.io.signals.cycle_files import read_cycles
from commonspace.io.signals.waveform_files import holds_sound, read_frames
from commonspace.io.tables.faults import fault_column, faulty_rows, labels_in
from commonspace.io.tables.formats import Options
from commonspace.io.tables.sheet import listed
from commonspace.recordings.recording import Recording
from commonspace.signals.cycles import Cycles
from commonspace.signals.pieces import CYCLE, FRAME
from commonspace.signals.transformer import transformer_of


@dataclass(frozen=True)
class Cutting:
    """The options that say how files are cut."""

    cycle: str | None = None
    per_file: bool = False
    rate: float | None = None
    frame: float | None = None
    channels: Sequence[str] = ()

    @property
    def is_into_cycles(self) -> bool:
        return bool(self.cycle or self.per_file)

    @property
    def is_into_frames(self) -> bool:
        return self.rate is not None or self.frame is not None

    def applies_to(self, paths: Sequence[Path]) -> bool:
        return self.is_into_cycles or self.is_into_frames or holds_sound(paths)


@dataclass(frozen=True)
class SignalFiles:
    pieces: pd.DataFrame  # as from `read_cycles` or `read_frames`
    notes: list[str]
    source: str

    @classmethod
    def read(
        cls,
        paths: Sequence[Path],
        cutting: Cutting,
        options: Options,
        labels: str | None,
        model: Any = None,
        ignore: Sequence[str] = (),
    ) -> SignalFiles:
        if options.long or options.unit:
            raise InputError("--long and --unit are not for cycles or waveforms.")
        has_cycles = cutting.is_into_cycles
        if model is not None:
            has_cycles = isinstance(transformer_of(model), Cycles)
        if cutting.is_into_frames if has_cycles else cutting.is_into_cycles:
            raise InputError(
                "--cycle is for runs, and --rate for waveforms. A model takes one kind."
            )
        common: dict[str, Any] = {"model": model, "ignore": ignore, "time": options.time}
        common |= {
            "encoding": options.encoding,
            "sheet": options.sheet,
            "channels": cutting.channels,
        }
        if has_cycles:
            common |= {"labels": labels, "dates": options.dates, "per_file": cutting.per_file}
            pieces = read_cycles(paths, cutting.cycle, **common)
        else:
            pieces = read_frames(paths, rate=cutting.rate, frame=cutting.frame, **common)
        return cls(pieces, pieces.attrs.pop(NOTES), listed(list(map(str, paths)), 3))

    @property
    def has_cycles(self) -> bool:
        return CYCLE in self.pieces

    @property
    def count(self) -> str:
        return f"{len(self.pieces):,} {'runs' if self.has_cycles else 'frames'}"

    @property
    def other_columns(self) -> pd.DataFrame:
        """Each run's name or each frame's time, and what else is known of it, by position."""
        table = self.pieces.drop(columns=CYCLE if self.has_cycles else FRAME)
        if not self.has_cycles:
            table = table.set_axis(table.index.total_seconds().rename("seconds"))
        return table.reset_index(allow_duplicates=True)

    def faults(self, labels: str) -> np.ndarray:
        return faulty_rows(*labels_in(self.other_columns, labels, self.source))

    def normal(self, labels: str | None) -> SignalFiles:
        """Without the runs or frames that a label marks as faulty."""
        others = self.other_columns.drop(columns=FOLDER, errors="ignore")
        if not (column := labels or fault_column(others)):
            return self
        if (is_faulty := self.faults(column)).all():
            raise InputError(f"{column!r} marks all of {self.source} as faulty.")
        note = f"Left out {is_faulty.sum():,} that {column!r} marks as faulty."
        note += " --keep-faults keeps them."
        notes = [*self.notes, note] if is_faulty.any() else self.notes
        return replace(self, pieces=self.pieces[~is_faulty], notes=notes)

    def as_recording(self, table: pd.DataFrame) -> Recording:
        """`table` has the transformed pieces."""
        numbers, table = np.arange(1, len(table) + 1), table.reset_index(drop=True)
        return Recording(self.source, table, self.other_columns, None, numbers, self.notes, {})

    def with_times_as_text(self, review: Review) -> Review:
        """The review with these notes, naming its frames by times such as 0:01:15.250."""
        milliseconds = pd.Series(self.pieces.index.total_seconds() * 1000).round().astype(int)
        texts = [
            f"{ms // 3_600_000}:{ms // 60_000 % 60:02}:{ms % 60_000 / 1000:06.3f}"
            for ms in milliseconds.tolist()
        ]
        summary = replace(review.summary, notes=self.notes)
        return replace(review, summary=summary, labels=pd.Series(texts, dtype="string"))
