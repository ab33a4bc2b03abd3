"""How MLflow opens a logged model. Logged models name this module, so it must keep its path."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from commonspace.io.models.archive import load
from commonspace.signals.cutting import cut_cycles, cut_frames
from commonspace.signals.cycles import Cycles

_RUN = "run"


@dataclass(frozen=True)
class _OnRawRows:
    """A pipeline that is sent the rows of runs, or one waveform, and answers for each piece."""

    pipeline: Pipeline

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        first = self.pipeline[0]
        channels = list(first.feature_names_in_)
        if isinstance(first, Cycles):
            pieces = cut_cycles(table, _RUN, time=first.time_, channels=channels)
        else:
            pieces = cut_frames(table[channels], first.rate_, frame=first.frame_)
        return np.asarray(self.pipeline.predict(pieces))


def input_types(path: Path) -> dict[str, str]:
    """MLflow's type of each column that a saved model takes. It is empty if they have no names."""
    model = load(path)
    types = dict.fromkeys(getattr(model, "feature_names_in_", ()), "double")
    if isinstance(model, Pipeline) and isinstance(model[0], Cycles):
        return {_RUN: "string"} | ({model[0].time_: "double"} if model[0].time_ else {}) | types
    return types


def _load_pyfunc(path: str) -> Any:
    model = load(path)
    return _OnRawRows(model) if isinstance(model, Pipeline) else model
