"""Putting files into a folder that may hold other people's."""

import shutil
from pathlib import Path

from commonspace.core.errors import InputError
from commonspace.io.atomic import atomic

_LIST = ".commonspace-files"  # the names of those that were put there last time


def check_folder(folder: Path) -> None:
    if folder == Path("-") or (folder.exists() and not folder.is_dir()):
        raise InputError(f"Cannot write into {folder}: it is not a folder. Give -o another name.")


def _write_list(names: set[str], folder: Path) -> None:
    with atomic(folder / _LIST) as scratch:
        scratch.write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8")


def publish(source: Path, folder: Path) -> None:
    """Copy the files of `source` into `folder`, in place of those that an earlier call copied."""
    folder.mkdir(parents=True, exist_ok=True)
    new, present = ({path.name for path in directory.iterdir()} for directory in (source, folder))
    ours = set()
    if _LIST in present:
        ours = present & set((folder / _LIST).read_text(encoding="utf-8").splitlines())
    for name in sorted(new - ours):
        if (folder / name).exists() or (folder / name).is_symlink():
            raise InputError(
                f"{folder / name} exists and is no part of an earlier comparison, so it is not "
                "replaced. Give -o another folder."
            )
    _write_list(ours | new, folder)  # An interruption must leave no file of ours unlisted.
    for name in new:
        with atomic(folder / name) as scratch:
            shutil.copyfile(source / name, scratch)
    for name in ours - new:
        (folder / name).unlink()
    _write_list(new, folder)
