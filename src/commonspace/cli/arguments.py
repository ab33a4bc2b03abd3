"""The arguments that `fit`, `update` and `score` share."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from commonspace.core.errors import InputError
from commonspace.detection.stream import Stream
from commonspace.io.models.archive import load
from commonspace.io.tables.formats import Options
from commonspace.recordings.files import Paths, all_paths, is_piped
from commonspace.recordings.reading import Recordings, read_recordings
from commonspace.recordings.signal_files import Cutting
from commonspace.signals.transformer import transformer_of


def parse_views(options: Sequence[str]) -> dict[str, str]:
    """The `--view NAME=VALUE` options."""
    views: dict[str, str] = {}
    for option in options:
        name, _, value = option.partition("=")
        if not (name and value):
            raise InputError(f"--view {option!r} should be NAME=COLUMNS or NAME=FILE.")
        if name in views:
            raise InputError(f"--view {name} is given twice. Separate its columns by commas.")
        views[name] = value
    return views


def paths_of(files: Sequence[Path] | None, views: Sequence[str] | None) -> Paths:
    """The files, or else those that the `--view` options name."""
    if bool(files) == bool(views):
        raise InputError("Give one file, several files, or --view NAME=FILE for each view.")
    return files or {name: Path(text) for name, text in parse_views(views or []).items()}


@dataclass(frozen=True)
class Input:
    """The rows that a command is given."""

    paths: Paths
    options: Options
    labels: str | None
    cutting: Cutting = field(default_factory=Cutting)

    @property
    def files(self) -> list[Path]:
        return all_paths(self.paths)

    @property
    def is_piped(self) -> bool:
        return is_piped(self.paths)

    def read(self, **more: Any) -> Recordings:
        return read_recordings(self.paths, labels=self.labels, **asdict(self.options), **more)


def load_fitted(path: Path, given: Input) -> Any:
    model = load(path)
    if isinstance(model, Stream):
        raise InputError(f"{path} holds a Stream. Give its model here, and this file as --state.")
    if not model.__sklearn_is_fitted__():
        raise InputError(f"{path} holds a {type(model).__name__} that was never fitted.")
    if transformer_of(model) is model:
        raise InputError(f"{path} holds only a {type(model).__name__}. Save the whole Pipeline.")
    if transformer_of(model) is None:
        if isinstance(model, Pipeline):
            raise InputError(f"The Pipeline in {path} does not start with Cycles or Spectra.")
        if given.cutting.applies_to(given.files):
            raise InputError(f"{path} was fitted on single rows, and not on cycles or waveforms.")
    return model
