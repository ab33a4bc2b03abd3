"""Which of the package's files import which, read from their source."""

import ast
import re
from functools import cache
from pathlib import Path

import commonspace

SOURCE = Path(__file__).parents[1] / "src"


def file_of(name):
    """The file that defines a module, or something in one."""
    parts = name.split(".")
    if parts[1:] and parts[1] in commonspace.__all__:
        parts = getattr(commonspace, parts[1]).__module__.split(".")
    while True:
        stem = SOURCE.joinpath(*parts)
        for path in stem.with_suffix(".py"), stem / "__init__.py":
            if path.is_file():
                return path
        parts.pop()


def _nodes(node):
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield child
            yield from _nodes(child)


@cache
def imported_names(path):
    """Everything that a file imports, inside its functions too."""
    names = set()
    for node in _nodes(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        if isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return names


def imported_files(path):
    return {file_of(name) for name in imported_names(path) if name.startswith("commonspace")}


def named_in(config):
    """The files whose classes and functions a YAML file names."""
    return set(map(file_of, re.findall(r"commonspace(?:\.\w+)+", config.read_text("utf-8"))))


def holds_code(path):
    return path.suffix != ".py" or len(ast.parse(path.read_text(encoding="utf-8")).body) > 1


def closure(paths, leaving_out=()):
    """The files with code that `paths` import, directly or not, themselves included."""
    found, pending = set(), set(paths)
    while pending:
        found.add(path := pending.pop())
        pending |= imported_files(path) - found - set(leaving_out)
    return set(filter(holds_code, found))
