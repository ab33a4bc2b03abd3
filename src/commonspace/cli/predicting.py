"""`commonspace score` with an estimator that is no `Detector`."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_outlier_detector

from commonspace.cli.judging import beside
from commonspace.cli.recording import Recording, joined
from commonspace.core.errors import InputError
from commonspace.datasets.dataset import label_of
from commonspace.io.outputs import table_writer
from commonspace.io.tables.sheet import listed


@dataclass
class Tally:
    model: Any
    rows: int = 0
    predicted: Counter[str] = field(default_factory=Counter)
    right: int | None = None  # how many agree with the labels, if there are any
    notes: list[str] = field(default_factory=list)

    @property
    def rejected(self) -> int:
        return self.predicted["-1"] if is_outlier_detector(self.model) else 0

    def as_json(self) -> str:
        return json.dumps(vars(self) | {"model": type(self.model).__name__}, indent=2)

    def lines(self) -> Iterator[str]:
        yield from self.notes
        yield f"The {type(self.model).__name__} took {self.rows:,} rows."
        if is_outlier_detector(self.model):
            yield f"It accepts {self.predicted['1']:,} (1), and rejects {self.rejected:,} (-1)."
        elif self.predicted:
            yield f"Classes: {listed([f'{k} {n:,}' for k, n in self.predicted.most_common()], 10)}"
        if self.right is not None:
            yield f"{self.right:,} agree with the labels ({self.right / self.rows:.1%})."


def _checked(model: Any, rows: Recording) -> Recording:
    """Name an empty cell by its place in the file, which the model cannot."""
    for columns in model.views_.columns:
        is_empty = rows.table.iloc[:, columns].isna().to_numpy()
        if len(gaps := np.argwhere(is_empty & ~is_empty.all(axis=1, keepdims=True))):
            row, column = gaps[0]
            raise InputError(
                f"{rows.source}, row {rows.row_numbers[row]}, column "
                f"{rows.table.columns[columns[column]]!r} is empty. A {type(model).__name__} takes "
                "rows that lack a whole view, but single cells must be imputed first."
            )
    return rows


def _answers(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    if not hasattr(model, "predict"):
        points = pd.DataFrame(np.asarray(model.transform(X)), X.index)
        return points.rename(columns=lambda j: f"component_{j + 1}")
    answers = {"predicted": pd.array(model.predict(X))}
    if is_outlier_detector(model):
        answers["score"] = model.decision_function(X)
    elif hasattr(model, "predict_proba"):
        names = (f"probability_{name}" for name in model.classes_)
        answers |= dict(zip(names, model.predict_proba(X).T, strict=True))
    return pd.DataFrame(answers, X.index)


def _count_right(model: Any, rows: Recording, labels: str, predicted: pd.Series) -> int:
    if not is_classifier(model):
        return int((predicted.eq(-1) == rows.faults(labels)).sum())
    truth = rows.labels(labels)[0]
    return int((predicted.astype(object).map(label_of) == truth.map(label_of)).sum())


def predict(
    model: Any, parts: Iterable[Recording], labels: str | None, output: Path | None
) -> Tally:
    """Write a row for every row. One with no measurement gets no answer."""
    tally = Tally(model)
    checked: Iterable[Recording] = (_checked(model, part) for part in parts)
    if isinstance(parts, list):  # Files may differ in their other columns.
        tally.notes = [note for part in parts for note in part.notes]
        checked = [joined(list(checked))]
    with table_writer(output) if output else nullcontext() as write:
        for rows in checked:
            if (X := rows.table.dropna(how="all")).empty:
                raise InputError(f"{rows.source} has no measurement in any row.")
            answers = _answers(model, X).reindex(rows.table.index)
            tally.rows += len(answers)
            if "predicted" in answers:
                tally.predicted.update(answers["predicted"].dropna().astype(str))
                if labels:
                    right = _count_right(model, rows, labels, answers["predicted"])
                    tally.right = (tally.right or 0) + right
            if write:
                write(beside(rows.carried, answers))
    return tally
