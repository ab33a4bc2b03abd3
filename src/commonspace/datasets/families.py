"""Readers for the families of unrelated time series, in which each series needs its own model.

Each reader gives a `Dataset` for every series, by name, with the parts "train" and "test".
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.datasets.dataset import Dataset
from commonspace.datasets.pickles import read_array
from commonspace.datasets.series import TEST, train_and_test

_NAB_TRAINING_SHARE = 0.3


def spacecraft(paths: Sequence[Path]) -> dict[str, Dataset]:
    """Column 0 of each channel, which is its telemetry. The other columns mark commands."""
    [labels] = [pd.read_csv(path, index_col="chan_id") for path in paths if path.suffix == ".csv"]
    training = {path.stem: path for path in paths if path.parent.name == "train"}
    testing = {path.stem: path for path in paths if path.parent.name == "test"}
    channels = {}
    for name, path in testing.items():
        test = np.load(path)[:, :1]
        is_faulty = np.zeros(len(test), bool)
        for first, last in json.loads(labels.loc[name, "anomaly_sequences"]):
            is_faulty[first : last + 1] = True
        channels[name] = train_and_test(np.load(training[name])[:, :1], test, is_faulty)
    return channels


def nab(paths: Sequence[Path]) -> dict[str, Dataset]:
    """The training part is the first 30% of a series, or ends at its first labelled window."""
    [windows] = [json.loads(path.read_bytes()) for path in paths if path.suffix == ".json"]
    series: dict[str, Dataset] = {}
    for path in [path for path in paths if path.suffix == ".csv"]:
        table = pd.read_csv(path, parse_dates=["timestamp"])
        is_faulty = np.zeros(len(table), bool)
        for window in windows[f"{path.parent.name}/{path.name}"]:
            is_faulty |= table["timestamp"].between(*pd.to_datetime(window)).to_numpy()
        count = min([int(_NAB_TRAINING_SHARE * len(table)), *np.flatnonzero(is_faulty)[:1]])
        X = table[["value"]].to_numpy()
        data = train_and_test(X[:count], X[count:], is_faulty[count:])
        series[path.stem] = data.with_times(table["timestamp"])
    return series


def servers(paths: Sequence[Path]) -> dict[str, Dataset]:
    """Each server has three pickles: its training rows, its test rows and their labels."""
    arrays = {path.stem: read_array(path) for path in paths}
    names = [stem.removesuffix("_train") for stem in arrays if stem.endswith("_train")]
    return {
        name: train_and_test(
            arrays[f"{name}_train"], arrays[f"{name}_test"], arrays[f"{name}_test_label"] > 0
        )
        for name in names
    }


def tsb_ad(source: Dataset, training_rows: int) -> Dataset:
    """A file of TSB-AD is another benchmark's test part, whose first rows also serve to fit on."""
    test = source.rows(source.parts == TEST)
    return train_and_test(test.X[:training_rows], test.X, ~test.is_target)


READERS = {"spacecraft": spacecraft, "nab": nab, "servers": servers}


def one_series(*paths: Path, family: str, series_name: str) -> Dataset:
    series = READERS[family](paths)
    if series_name not in series:
        raise InputError(
            f"{family} has no series {series_name!r}. Choose from: {', '.join(series)}."
        )
    return series[series_name]
