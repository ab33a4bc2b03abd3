"""How MLflow opens a logged model. Logged models name this module, so it must keep its path."""

from typing import Any

from commonspace.io.models.archive import load


def _load_pyfunc(path: str) -> Any:
    return load(path)
