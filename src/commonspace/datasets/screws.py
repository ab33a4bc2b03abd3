"""The screw-tightening runs of N. West and J. Deuse."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from commonspace.datasets.dataset import Dataset
from commonspace.datasets.signals import dataset_of
from commonspace.signals.cutting import cut_cycles

_CURVES = ("time", "angle", "torque", "gradient")


def _run(path: Path) -> pd.DataFrame:
    """The tightening steps are joined. A step's curve may be a lone number."""
    run = json.loads(path.read_bytes())
    graphs = [step["graph"] for step in run["tightening steps"]]
    curves = {name: np.hstack([graph[f"{name} values"] for graph in graphs]) for name in _CURVES}
    about = {"run": run["cycle"], "id code": run["id code"], "result": run["result"]}
    return pd.DataFrame(about | curves)


def table_of(*paths: Path) -> pd.DataFrame:
    """A row for each moment of each run."""
    return pd.concat(map(_run, paths), ignore_index=True)


def screws(*paths: Path) -> Dataset:
    """The runs that share an `id code` form a group."""
    runs = cut_cycles(table_of(*paths), "run", time="time")
    return dataset_of(runs, runs["result"].str.lower(), runs["id code"])


def halves(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The runs of every other `id code`, and the rest."""
    is_odd = pd.factorize(table["id code"], sort=True)[0] % 2 == 1
    return table[~is_odd], table[is_odd]
