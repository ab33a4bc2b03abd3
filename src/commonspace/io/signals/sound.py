"""Waveforms in sound files and NumPy files, which are read where they lie."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from commonspace.core.errors import InputError
from commonspace.io.tables.formats import naming_damage
from commonspace.signals.pieces import Signal, channel_names

SOUND_SUFFIXES = (".wav", ".wave", ".flac", ".w64", ".rf64", ".aif", ".aiff")
LOSSY_SUFFIXES = (".mp3", ".ogg", ".opus", ".m4a", ".aac", ".wma")


@dataclass(frozen=True)
class _SoundFile:
    path: Path
    n_rows: int

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, rows: slice) -> np.ndarray:
        import soundfile

        start, stop, _ = rows.indices(self.n_rows)
        with naming_damage(self.path):
            values = soundfile.read(self.path, start=start, stop=stop, always_2d=True)[0]
        if len(values) < stop - start:
            raise InputError(f"{self.path} is cut off, or has changed while it was read.")
        return np.asarray(values)


def open_sound(path: Path) -> tuple[Signal, list[str]]:
    """The waveform, on a scale from -1 to 1 whatever its bits, and notes on the file."""
    import soundfile  # Only this format needs it.

    about, notes = soundfile.info(path), []
    if re.search(r"^ *(data|SSND) : \d+ \(should be", about.extra_info, re.MULTILINE):
        notes.append(f"{path} is cut off. The {about.duration:.3g} s that it still has are used.")
    samples = _SoundFile(path.resolve(), about.frames)
    return Signal(samples, channel_names(about.channels), str(path), rate=about.samplerate), notes


@dataclass(frozen=True)
class _ArrayFile:
    """The file is mapped anew for each stretch, so that what has been read leaves the memory."""

    path: Path

    def mapped(self) -> np.ndarray:
        """With its longer side as the time."""
        array = np.load(self.path, mmap_mode="r", allow_pickle=False)
        if array.ndim not in (1, 2) or array.dtype.kind not in "iuf":
            raise InputError(f"{self.path} is no waveform: it holds {array.dtype} {array.shape}.")
        array = array[:, None] if array.ndim == 1 else array
        return np.asarray(array.T if 0 < len(array) < array.shape[1] else array)

    def __len__(self) -> int:
        return len(self.mapped())

    def __getitem__(self, rows: slice) -> np.ndarray:
        return np.array(self.mapped()[rows], float)


def open_array(path: Path) -> Signal:
    samples = _ArrayFile(path.resolve())
    return Signal(samples, channel_names(samples.mapped().shape[1]), str(path))
