"""The API reference: a page for each public name, made of its docstrings."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import commonspace

PUBLIC: dict[str, Any] = {name: getattr(commonspace, name) for name in commonspace.__all__}

_INTRODUCTION = """# API reference

Every estimator is a scikit-learn estimator, and takes [the same input](../docs/mssvdd.md#input).

| name | what it is |
| --- | --- |
"""


def _methods(kind: type, package: str) -> dict[str, Callable[..., Any]]:
    return {
        name: method
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_") and method.__module__.startswith(package)
    }


def own_methods(kind: type) -> dict[str, Callable[..., Any]]:
    """A class's public methods, less those that it inherits from scikit-learn."""
    return _methods(kind, "commonspace")


def _page(name: str, public: Any) -> str:
    module = "commonspace" if name in commonspace.__all__ else public.__module__
    lines = [name, "=" * len(name), ""]
    if not inspect.isclass(public):
        return "\n".join([*lines, f".. autofunction:: {module}.{name}", ""])
    lines += [f".. autoclass:: {module}.{name}", f"   :members: {', '.join(own_methods(public))}"]
    inherited = [f"``{method}``" for method in _methods(public, "sklearn")]
    if inherited:
        lines += ["", f"From scikit-learn it also has {', '.join(inherited)}."]
    return "\n".join([*lines, ""])


def write_reference(folder: Path) -> None:
    folder.mkdir(parents=True)
    names = sorted(PUBLIC, key=lambda name: (not inspect.isclass(PUBLIC[name]), name.lower()))
    rows = [f"| [{name}]({name}.rst) | {PUBLIC[name].__doc__.splitlines()[0]} |" for name in names]
    contents = ["", "```{toctree}", ":hidden:", "", *names, "```", ""]
    (folder / "index.md").write_text(_INTRODUCTION + "\n".join(rows + contents), "utf-8")
    for name in names:
        (folder / f"{name}.rst").write_text(_page(name, PUBLIC[name]), "utf-8")
