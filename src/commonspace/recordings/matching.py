"""Telling which of the files is which of the model's views."""

import re
from collections.abc import Sequence
from pathlib import Path

from commonspace.core.errors import InputError
from commonspace.io.tables.text import unpacked_name

_SHORTEST_PART = 3  # A shorter name turns up inside other words by chance.
_LETTER = r"[^\W\d_]"


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.casefold()))


def _holds(stem: str, name: str) -> bool:
    """Whether `name` is in `stem`, and is not part of a longer number: `s1` is not in `s10`."""
    pattern = re.escape(name)
    if name[0].isdigit():
        pattern = rf"(?<!\d){pattern}"
    elif len(name) < _SHORTEST_PART:
        pattern = rf"(?<!{_LETTER}){pattern}"
    if name[-1].isdigit():
        pattern += r"(?!\d)"
    elif len(name) < _SHORTEST_PART:
        pattern += f"(?!{_LETTER})"
    return bool(re.search(pattern, stem, re.IGNORECASE))


def _hinted_views(stem: str, views: Sequence[str]) -> list[str]:
    """The views that a file's name points to: by a view's whole name, or a word only it has."""
    whole = [view for view in views if _holds(stem, view)]
    if whole:
        return [view for view in whole if not any(view != o and _holds(o, view) for o in whole)]
    hinted = []
    for view in views:
        others = set().union(*(_words(other) for other in views if other != view))
        if (_words(view) - others) & _words(stem):
            hinted.append(view)
    return hinted


def match_files(files: Sequence[Path], views: Sequence[str]) -> dict[str, Path]:
    """Each view's file: by the files' names, or by their order unless a name speaks against it."""
    hints = [_hinted_views(unpacked_name(file).stem, views) for file in files]
    if all(not hinted or view in hinted for view, hinted in zip(views, hints, strict=True)):
        return dict(zip(views, files, strict=True))
    named = {hinted[0]: file for hinted, file in zip(hints, files, strict=True) if len(hinted) == 1}
    if len(named) == len(views):
        return named
    unnamed = [view for view in views if view not in named]
    rest = [(file, hinted) for file, hinted in zip(files, hints, strict=True) if len(hinted) != 1]
    if len(unnamed) == len(rest) == 1 and unnamed[0] in (rest[0][1] or unnamed):
        return named | {unnamed[0]: rest[0][0]}
    options = " ".join(f"--view {view}=FILE" for view in views)
    raise InputError(f"The files' names do not tell which view is which. Say so with {options}.")
