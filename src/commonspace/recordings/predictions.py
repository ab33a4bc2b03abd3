"""The answers of an estimator that is no `Detector`, for the rows of recordings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_outlier_detector

from commonspace.core.errors import InputError
from commonspace.datasets.dataset import label_of
from commonspace.io.tables.sheet import listed
from commonspace.recordings.recording import Recording, joined_carried
from commonspace.recordings.scores import beside


@dataclass
class Predictions:
    """It answers rows as they come, and keeps only the counts."""

    model: Any
    labels: str | None  # the option `COLUMN` or `COLUMN=NORMAL`
    n_rows: int = 0
    counts: Counter[str] = field(default_factory=Counter)  # of each answer
    n_right: int = 0  # by the labels
    notes: list[str] = field(default_factory=list)  # on how the files were read

    @property
    def n_rejected(self) -> int:
        return self.counts["-1"] if is_outlier_detector(self.model) else 0

    def table_for(self, recordings: Sequence[Recording]) -> pd.DataFrame:
        """A line for every row. One with no measurement gets no answer."""
        if not self.n_rows:
            self.notes = [note for recording in recordings for note in recording.notes]
        answers = pd.concat(map(self._answer, recordings), ignore_index=True)
        return beside(joined_carried(recordings), answers)

    def _answer(self, recording: Recording) -> pd.DataFrame:
        _refuse_empty_cells(self.model, recording)
        if (X := recording.table.dropna(how="all")).empty:
            raise InputError(f"{recording.source} has no measurement in any row.")
        answers = _answers(self.model, X).reindex(recording.table.index)
        self.n_rows += len(answers)
        if "predicted" in answers:
            self.counts.update(answers["predicted"].dropna().astype(str))
            if self.labels:
                self.n_right += _count_right(
                    self.model, recording, self.labels, answers["predicted"]
                )
        return answers

    @property
    def _is_checked(self) -> bool:
        return bool(self.labels and self.counts)

    def lines(self) -> Iterator[str]:
        yield from self.notes
        yield f"The {type(self.model).__name__} took {self.n_rows:,} rows."
        if is_outlier_detector(self.model):
            yield f"It accepts {self.counts['1']:,} (1), and rejects {self.n_rejected:,} (-1)."
        elif self.counts:
            classes = [f"{name} {count:,}" for name, count in self.counts.most_common()]
            yield f"Classes: {listed(classes, 10)}"
        if self._is_checked:
            yield f"{self.n_right:,} agree with the labels ({self.n_right / self.n_rows:.1%})."

    def for_json(self) -> dict[str, Any]:
        right = self.n_right if self._is_checked else None
        return {"rows": self.n_rows, "predicted": self.counts, "right": right, "notes": self.notes}


def _refuse_empty_cells(model: Any, recording: Recording) -> None:
    """The model would refuse them too, but could not name their place in the file."""
    for columns in model.views_.columns:
        is_empty = recording.table.iloc[:, columns].isna().to_numpy()
        if len(cells := np.argwhere(is_empty & ~is_empty.all(axis=1, keepdims=True))):
            row, column = cells[0]
            raise InputError(
                f"{recording.source}, row {recording.row_numbers[row]}, column "
                f"{recording.table.columns[columns[column]]!r} is empty. A {type(model).__name__} "
                "takes rows that lack a whole view, but single cells must be imputed first."
            )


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


def _count_right(model: Any, recording: Recording, labels: str, predicted: pd.Series) -> int:
    if not is_classifier(model):
        return int((predicted.eq(-1) == recording.faults(labels)).sum())
    truth = recording.labels(labels)[0]
    return int((predicted.astype(object).map(label_of) == truth.map(label_of)).sum())
