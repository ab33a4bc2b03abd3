"""The files that a person names: folders, standard input, and one file for each view."""

import sys
from collections.abc import Mapping, Sequence
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from commonspace.core.errors import InputError
from commonspace.io.outputs import STANDARD
from commonspace.io.tables.formats import Options, read_sheet, tables_in
from commonspace.io.tables.piped import read_whole
from commonspace.io.tables.sheet import Sheet
from commonspace.io.tables.text import unpacked_name

Paths = Sequence[Path] | Mapping[str, Path]
"""Files and folders, or each view's file under the view's name."""


def all_paths(paths: Paths) -> list[Path]:
    return list(paths.values() if isinstance(paths, Mapping) else paths)


def is_piped(paths: Paths) -> bool:
    """Whether the input is standard input, which must then be the only one."""
    has_standard_input = STANDARD in all_paths(paths)
    if has_standard_input and len(paths) > 1:
        raise InputError("Standard input, -, cannot be combined with other files.")
    return has_standard_input


def files_of(paths: Paths) -> list[Path]:
    """The paths, with each folder replaced by its tables."""
    if isinstance(paths, Mapping):
        return all_paths(paths)
    found = [file for path in paths for file in (tables_in(path) if path.is_dir() else [path])]
    if len({path.resolve() for path in found}) < len(found):
        raise InputError("A file is given twice.")
    return found


def view_files(paths: Paths) -> dict[str, Path]:
    """One file for each view. A view that was given no name is named after its file."""
    if isinstance(paths, Mapping):
        return dict(paths)
    files = files_of(paths)
    named = {unpacked_name(path).stem: path for path in files}
    if len(named) < len(files):
        raise InputError("Two files have the same name. Name the views with --view NAME=FILE.")
    return named


def read(path: Path, options: Options) -> Sheet:
    if path == STANDARD:
        return read_whole(cast(BufferedIOBase, sys.stdin.buffer), options.encoding)
    return read_sheet(path, options)
