"""What the commands make of their arguments."""

import sys
from collections.abc import Sequence
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from commonspace.core.errors import InputError
from commonspace.io.outputs import STANDARD
from commonspace.io.tables.formats import Options, read_sheet, tables_in
from commonspace.io.tables.piped import read_whole
from commonspace.io.tables.sheet import Sheet
from commonspace.io.tables.text import unpacked_name


def parse_view_options(options: Sequence[str]) -> dict[str, str]:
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


def view_files(files: Sequence[Path], views: dict[str, str]) -> dict[str, Path]:
    """One file for each view, named by `--view` or after the file."""
    if bool(files) == bool(views):
        raise InputError("Give one file, several files, or --view NAME=FILE for each view.")
    paths = {unpacked_name(path).stem: path for path in files}
    paths = paths or {name: Path(text) for name, text in views.items()}
    if len(paths) < len(files):
        raise InputError("Two files have the same name. Name the views with --view NAME=FILE.")
    return paths


def is_piped(paths: Sequence[Path]) -> bool:
    """Whether the input is standard input, which must then be the only one."""
    if STANDARD in paths and len(paths) > 1:
        raise InputError("Standard input, -, cannot be combined with other files.")
    return STANDARD in paths


def files_of(paths: Sequence[Path]) -> list[Path]:
    """With each folder replaced by its tables."""
    found = [file for path in paths for file in (tables_in(path) if path.is_dir() else [path])]
    if len({path.resolve() for path in found}) < len(found):
        raise InputError("A file is given twice.")
    return found


def read(path: Path, reading: Options) -> Sheet:
    if path == STANDARD:
        return read_whole(cast(BufferedIOBase, sys.stdin.buffer), reading.encoding)
    return read_sheet(path, reading)
