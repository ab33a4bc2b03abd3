"""From a data set's config to its rows."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from commonspace.datasets.dataset import Dataset
from commonspace.datasets.download import Remote, fetch
from commonspace.errors import InputError

_RESERVED = ("name", "reader", "target", "files")


def download(config: Mapping[str, Any], folder: Path) -> list[Path]:
    """Fetch the files that the config lists, into the data set's own folder."""
    files = [Remote(name, **source) for name, source in config.get("files", {}).items()]
    return fetch(files, folder / "raw" / config["name"])


def load_dataset(config: Mapping[str, Any], folder: Path) -> Dataset:
    """Call the config's `reader` on its `files`, with its other keys as options."""
    options = {key: value for key, value in config.items() if key not in _RESERVED}
    data = resolve_name(config["reader"])(*download(config, folder), **options)
    target = config.get("target")
    target = [] if target is None else target if isinstance(target, list) else [target]
    labels = np.unique(data.y).tolist()
    if unknown := [label for label in target if str(label) not in labels]:
        raise InputError(
            f"No row of {config['name']} has the label {unknown[0]!r}. "
            f"Set dataset.target to one of: {', '.join(labels[:30])}."
        )
    return replace(data, name=config["name"], target=tuple(map(str, target)))
