"""Labelled cycles and waveforms, as a data set with one row for each run or frame."""

import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd

from commonspace.core.errors import InputError
from commonspace.datasets.dataset import Dataset, label_of
from commonspace.io.signals.columns import FOLDER, NOTES
from commonspace.io.tables.faults import fault_column, labels_in
from commonspace.io.tables.text import unpacked_name
from commonspace.signals.cutting import RECORDING
from commonspace.signals.cycles import Cycles
from commonspace.signals.pieces import CYCLE
from commonspace.signals.spectra import Spectra


def dataset_of(pieces: pd.DataFrame, labels: pd.Series, groups: pd.Series | None) -> Dataset:
    """The transformer sees all the pieces, but takes only their length and channels from them."""
    transformer = (Cycles() if CYCLE in pieces else Spectra()).fit(pieces)
    table, views = transformer.transform(pieces), transformer.views_
    arrays = {
        str(v): table.iloc[:, part] for v, part in zip(views.names, views.columns, strict=True)
    }
    data = replace(Dataset.of(arrays, labels), names=tuple(table), transformer=transformer)
    return data if groups is None else data.with_groups(groups)


def from_pieces(pieces: pd.DataFrame, path: Path, label: str | None, group: str | None) -> Dataset:
    """Without a column of labels, each file's folder names its class."""
    for note in pieces.attrs.pop(NOTES):
        warnings.warn(note, stacklevel=2)
    labels = labels_in(pieces, label or fault_column(pieces) or FOLDER, str(path))[0]
    if labels.isna().any():
        raise InputError(f"{path}: the run {labels.index[labels.isna().argmax()]} has no label.")
    groups = None if CYCLE in pieces else pieces[RECORDING]
    if group:
        groups = labels_in(pieces, group, str(path))[0]
    data = dataset_of(pieces, labels.map(label_of), groups)
    return replace(data, name=unpacked_name(path).stem)
