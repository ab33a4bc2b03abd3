"""ADBench's tables."""

from pathlib import Path

import numpy as np

from commonspace.core.errors import InputError
from commonspace.datasets.dataset import Dataset


def adbench(*paths: Path, table: str) -> Dataset:
    """One of the tables, by its name without the number. The label 1 marks an anomaly."""
    by_name = {path.stem.partition("_")[2].lower(): path for path in paths}
    if table.lower() not in by_name:
        raise InputError(f"ADBench has no table {table!r} here. Choose from: {', '.join(by_name)}.")
    with np.load(by_name[table.lower()]) as file:
        return Dataset.of({"all": file["X"]}, file["y"].astype(int))
