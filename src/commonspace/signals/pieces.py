"""A cycle or a frame, as a stretch of rows that stay where they are until they are needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

CYCLE, FRAME = "cycle", "frame"
"""The names of the column that holds the pieces, in a table of cycles and in one of frames."""

_CHUNK_CELLS = 2**20


class Samples(Protocol):
    """Rows of floats that can be read a stretch at a time, such as an array or a sound file."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Signal:
    """The rows that pieces are cut from. They have a column for each channel, and then the time."""

    samples: Samples
    channels: tuple[str, ...]
    name: str = ""  # of its file
    time: str | None = None  # what the times are called, or None if the rows have none
    rate: float | None = None  # of a waveform, in samples a second
    file_options: dict[str, Any] = field(default_factory=dict)  # how its file was read
    unused: tuple[str, ...] = ()  # the channels that a new model is to leave out

    @property
    def width(self) -> int:
        return len(self.channels) + bool(self.time)

    def positions(self, channels: Sequence[str]) -> list[int]:
        """Where the channels of a fitted model are."""
        if missing := [name for name in channels if name not in self.channels]:
            raise ValueError(
                f"{self.name or 'X'} lacks the channel {missing[0]!r}. "
                f"It has: {', '.join(self.channels)}."
            )
        return [self.channels.index(name) for name in channels]


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Piece:
    """One cycle, or one frame of a waveform."""

    signal: Signal
    start: int
    stop: int

    @property
    def n_rows(self) -> int:
        return self.stop - self.start

    def read(self) -> np.ndarray:
        return self.signal.samples[self.start : self.stop]

    def to_frame(self) -> pd.DataFrame:
        """Its rows, with a column for each channel. The index has the times, if there are any."""
        rows, signal = self.read(), self.signal
        index = pd.Index(rows[:, -1], name=signal.time) if signal.time else None
        return pd.DataFrame(rows[:, : len(signal.channels)], index, signal.channels)

    def __repr__(self) -> str:
        return f"<{self.n_rows:,} rows of {', '.join(self.signal.channels)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy for another process takes its own rows along, since a file may be temporary."""
        return Piece, (replace(self.signal, samples=self.read()), 0, self.n_rows)


def as_objects(pieces: Sequence[Piece]) -> np.ndarray:
    return np.fromiter(pieces, object, len(pieces))


def channel_names(count: int) -> tuple[str, ...]:
    """The names of channels that have none of their own."""
    return tuple(f"channel {number}" for number in range(1, count + 1))


@dataclass(frozen=True)
class Chunk:
    """Pieces that were read together."""

    signal: Signal
    rows: np.ndarray
    starts: np.ndarray  # of each piece, in `rows`
    stops: np.ndarray

    @classmethod
    def of(cls, pieces: Sequence[Piece]) -> Chunk:
        starts, stops = np.array([(piece.start, piece.stop) for piece in pieces]).T
        first, signal = starts.min(), pieces[0].signal
        return cls(signal, signal.samples[first : stops.max()], starts - first, stops - first)


def in_chunks(pieces: Sequence[Piece]) -> Iterator[Chunk]:
    """Read the pieces in their order. Those that lie close together are read at once."""
    first = 0
    for position, piece in enumerate(pieces[1:], start=1):
        opening = pieces[first]
        is_near = 0 <= piece.start - opening.start < _CHUNK_CELLS // piece.signal.width
        if piece.signal is not opening.signal or not is_near:
            yield Chunk.of(pieces[first:position])
            first = position
    yield Chunk.of(pieces[first:])
