"""What `fit` and `score` both make of their arguments."""

from collections.abc import Sequence
from pathlib import Path

from commonspace.core.errors import InputError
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


def _would_overwrite(output: Path, other: Path) -> bool:
    if output.exists() and other.exists():
        return output.samefile(other) or output.resolve().is_relative_to(other.resolve())
    return output.resolve() == other.resolve()


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse, before any work, to write over an input or where no file can be."""
    for number, output in enumerate(outputs):
        for other in (*inputs, *outputs[:number]):
            if _would_overwrite(output, other.expanduser()):
                raise InputError(f"Writing {output} would overwrite {other}. Choose another name.")
        if output.exists() and not output.is_file():
            raise InputError(f"Cannot write {output}: it is not a plain file.")
        if not output.resolve().parent.is_dir():
            raise InputError(f"Cannot write {output}: the folder {output.parent} does not exist.")
