"""Copying a comparison's files into a folder, without replacing files from any other source."""

import shutil
from pathlib import Path

from commonspace.core.errors import InputError
from commonspace.io.atomic import atomic

_MANIFEST = ".commonspace-files"  # It lists the files that were last copied into the folder.


def check_folder(folder: Path) -> None:
    if folder == Path("-") or (folder.exists() and not folder.is_dir()):
        raise InputError(f"Cannot write into {folder}: it is not a folder. Give -o another name.")


def _write_manifest(names: set[str], folder: Path) -> None:
    with atomic(folder / _MANIFEST) as scratch:
        scratch.write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8")


def publish(source: Path, folder: Path) -> None:
    """Copy the files of `source` into `folder`, in place of those that an earlier call copied."""
    folder.mkdir(parents=True, exist_ok=True)
    new = {path.name for path in source.iterdir()}
    present = {path.name for path in folder.iterdir()}
    earlier = set()
    if _MANIFEST in present:
        earlier = present & set((folder / _MANIFEST).read_text(encoding="utf-8").splitlines())
    for name in sorted(new - earlier):
        if (folder / name).exists() or (folder / name).is_symlink():
            raise InputError(
                f"{folder / name} exists and is no part of an earlier comparison, so it is not "
                "replaced. Give -o another folder."
            )
    # The new files are listed first, so that the next call may replace them if this one is stopped.
    _write_manifest(earlier | new, folder)
    for name in new:
        with atomic(folder / name) as scratch:
            shutil.copyfile(source / name, scratch)
    for name in earlier - new:
        (folder / name).unlink()
    _write_manifest(new, folder)
