"""A data set whose rows have times, so that a `Monitor` can start afresh after each gap."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from commonspace.datasets.dataset import Dataset


@dataclass(frozen=True)
class TimedDataset(Dataset):
    times: pd.DatetimeIndex = field(kw_only=True)

    @property
    def checksum(self) -> str:
        steps = np.diff(self.times.as_unit("us").asi8)
        return hashlib.sha256(super().checksum.encode() + steps.tobytes()).hexdigest()

    def rows(self, index: np.ndarray) -> Self:
        return replace(super().rows(index), times=self.times[index])


def with_times(data: Dataset, times: pd.Series) -> TimedDataset:
    return TimedDataset(**vars(data), times=pd.DatetimeIndex(times))
