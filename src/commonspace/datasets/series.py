"""Readers for the benchmarks whose rows are in time order. Each recording is a part."""

from pathlib import Path

import numpy as np
import pandas as pd

from commonspace.datasets.dataset import CALIBRATION, TRAIN, Dataset

_TEP_FIRST_FAULTY_ROW = 160
_BATADAL_TIME = "%d/%m/%y %H"


def skab(*paths: Path, views: dict[str, list[str]]) -> Dataset:
    """Parts are named like `valve1/0`. The file without labels is all normal."""
    table = pd.concat({f"{p.parent.name}/{p.stem}": pd.read_csv(p, sep=";") for p in paths})
    labels = table["anomaly"].fillna(0).astype(int)
    arrays = {view: table[columns] for view, columns in views.items()}
    return Dataset.of(arrays, labels, table.index.get_level_values(0))


def tep(train: Path, calibration: Path, *faults: Path, views: dict[str, list[int]]) -> Dataset:
    """Two normal runs, of which the first is stored transposed, then one run for each fault."""
    runs = {TRAIN: np.loadtxt(train).T, CALIBRATION: np.loadtxt(calibration)}
    runs |= {path.stem.removesuffix("_te"): np.loadtxt(path) for path in faults}
    table = pd.concat({name: pd.DataFrame(run) for name, run in runs.items()})
    parts, rows = table.index.get_level_values(0), table.index.get_level_values(1)
    is_faulty = ~parts.isin([TRAIN, CALIBRATION]) & (rows >= _TEP_FIRST_FAULTY_ROW)
    arrays = {view: table[[number - 1 for number in columns]] for view, columns in views.items()}
    return Dataset.of(arrays, is_faulty.astype(int), parts)


def batadal(train: Path, test: Path, views: dict[str, str], attacks: list[list[str]]) -> Dataset:
    """A normal year, rounded as the test months are. `views` gives the start of their names."""
    table = pd.concat({TRAIN: pd.read_csv(train).round(2), "test": pd.read_csv(test)})
    times = pd.to_datetime(table["DATETIME"], format=_BATADAL_TIME)
    is_attacked = np.zeros(len(table), bool)
    for period in attacks:
        is_attacked |= times.between(*pd.to_datetime(period, format=_BATADAL_TIME)).to_numpy()
    arrays = {view: table.filter(regex=f"^{start}") for view, start in views.items()}
    return Dataset.of(arrays, is_attacked.astype(int), table.index.get_level_values(0))
