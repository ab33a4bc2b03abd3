"""Readers for the benchmarks whose rows are in time order. Each recording is a part."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from commonspace.datasets.dataset import CALIBRATION, TRAIN, Dataset

TEST = "test"
_TEP_FIRST_FAULTY_ROW = 160
_BATADAL_TIME = "%d/%m/%y %H"
_TURBOFAN_FIRST_SENSOR = 5  # The engine, the cycle and three settings come before it.


def is_training_part(parts: np.ndarray) -> np.ndarray:
    """Whether each part is "train", or one of several training recordings such as "train/7"."""
    return (parts == TRAIN) | np.char.startswith(parts, f"{TRAIN}/")


def train_and_test(train: np.ndarray, test: np.ndarray, is_faulty: np.ndarray) -> Dataset:
    """One view of all the sensors. `is_faulty` marks test rows, and the others count as normal."""
    labels = np.concatenate([np.zeros(len(train), bool), is_faulty])
    parts = np.repeat([TRAIN, TEST], [len(train), len(test)])
    data = Dataset.of({"sensors": np.vstack([train, test])}, np.where(labels, "1", "0"), parts)
    return replace(data, target=("0",))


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
    table = pd.concat({TRAIN: pd.read_csv(train).round(2), TEST: pd.read_csv(test)})
    times = pd.to_datetime(table["DATETIME"], format=_BATADAL_TIME)
    is_attacked = np.zeros(len(table), bool)
    for period in attacks:
        is_attacked |= times.between(*pd.to_datetime(period, format=_BATADAL_TIME)).to_numpy()
    arrays = {view: table.filter(regex=f"^{start}") for view, start in views.items()}
    return Dataset.of(arrays, is_attacked.astype(int), table.index.get_level_values(0))


def ett(path: Path, training_rows: int) -> Dataset:
    """The source marks no faults, so every row counts as normal."""
    table = pd.read_csv(path, parse_dates=["date"])
    times = table.pop("date")
    train, test = np.split(table.to_numpy(), [training_rows])
    data = train_and_test(train, test, np.zeros(len(test), bool))
    return replace(data, names=tuple(table.columns)).with_times(times)


def turbofan(path: Path, training_engines: int, training_cycles: int, worn_cycles: int) -> Dataset:
    """The early cycles of the first engines, as `train/1`, and the others whole, as `test/61`."""
    table = np.loadtxt(path)
    engines, cycles = table[:, 0].astype(int), table[:, 1]
    cycles_left = pd.Series(cycles).groupby(engines).transform("max").to_numpy() - cycles
    is_test = engines > training_engines
    is_worn = is_test & (cycles_left <= worn_cycles)
    parts = np.char.add(np.where(is_test, f"{TEST}/", f"{TRAIN}/"), engines.astype(str))
    data = Dataset.of({"sensors": table[:, _TURBOFAN_FIRST_SENSOR:]}, is_worn.astype(int), parts)
    return data.rows(is_test | (cycles <= training_cycles))
