"""From a data set's config to its rows."""

import hashlib
import inspect
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from commonspace.core.errors import InputError
from commonspace.datasets.dataset import Dataset, label_of
from commonspace.datasets.download import download

_RESERVED = ("name", "reader", "target", "files", "file_list", "cache", "series")

EVERY_CLASS = "all"
"""The `target` with which each class takes its turn, unless a class has that name."""


def load_dataset(config: Mapping[str, Any], folder: Path) -> Dataset:
    """Call the config's `reader` on its files, with its other keys as options.

    With `cache: true` the result is kept until the config or the reader's module changes.
    """
    reader = resolve_name(config["reader"])
    source = repr(config).encode() + Path(inspect.getfile(reader)).read_bytes()
    cached = folder / "cache" / f"{hashlib.sha256(source).hexdigest()}.npz"
    if config.get("cache") and cached.exists():
        return Dataset.load(cached)
    options = {key: value for key, value in config.items() if key not in _RESERVED}
    data = reader(*download(config, folder), **options)
    data = replace(data, name=config.get("name") or data.name)
    data = replace(data, target=_targets(data, config.get("target")))
    if config.get("cache"):
        data.save(cached)
    return data


def _targets(data: Dataset, target: Any) -> tuple[str, ...]:
    wanted = [] if target is None else target if isinstance(target, list) else [target]
    labels = {label_of(label): label for label in np.unique(data.y).tolist()}
    if target == EVERY_CLASS and EVERY_CLASS not in labels:
        return ()
    if unknown := [label for label in wanted if label_of(label) not in labels]:
        raise InputError(
            f"No row of {data.name} has the label {unknown[0]!r}. "
            f"Set dataset.target to one of: {', '.join(list(labels.values())[:30])}; or to all."
        )
    return tuple(labels[label_of(label)] for label in wanted)
