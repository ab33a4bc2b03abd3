"""What can be unusual about a run of residuals.

`shape` and `column` are the row model's terms, on the residuals' means over 1, 4 and 16 rows: they
find a leap, and a small lasting shift. The means of their squares find a rise in noise.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key
from commonspace.detection.precision import Precision, Weighed, say_of
from commonspace.detection.series.forecast import FOLDS, folds_of
from commonspace.detection.series.history import History

_SPANS = (4, 16)
_USUAL = 0.99  # of the rows enter the means in full


def _precision(residuals: np.ndarray, span: int) -> Precision:
    """Means over a span hold that much less independent data, so their ridge is larger."""
    ridge = min(1, 0.001 + 0.3 * residuals.shape[1] * (span - 1) / len(residuals))
    return Precision.fit(residuals, say_of(residuals), ridge)


def _out_of_fold(residuals: np.ndarray, span: int) -> Weighed:
    folds = folds_of(len(residuals))
    parts = [
        vars(_precision(residuals[folds != k], span).weigh(residuals[folds == k])).values()
        for k in range(FOLDS)
    ]
    return Weighed(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Evidence:
    single: Annotated[Precision, Key("single")]
    spans: Annotated[list[int], Key("spans")]
    of_means: Annotated[list[Precision], Key("of_means")]
    # A residual is shortened to this shape for the means, so that one moment does not linger.
    largest: Annotated[float, Key("largest")]
    loudest: Annotated[float, Key("loudest")] = 16.0  # likewise, for one column's square
    floor: Annotated[float, Key("floor")] = 0.1

    @classmethod
    def fit(cls, residuals: np.ndarray, parts: list[slice]) -> tuple[Self, np.ndarray, np.ndarray]:
        """The models, and the training rows' terms and signed deviations out of fold."""
        single = _out_of_fold(residuals, 1)
        largest = float(np.quantile(np.nan_to_num(single.shape), _USUAL)) + 1e-9
        model = cls(_precision(residuals, 1), list(_SPANS), [], largest)
        short, loud = model._bounded(residuals, single)
        weighed = [single]
        for span in _SPANS:
            means = np.vstack([History().smoothed("", short[part], span) for part in parts])
            model.of_means.append(_precision(means, span))
            weighed.append(_out_of_fold(means, span))
        noise = np.vstack([History().smoothed("", loud[part], _SPANS[-1], 1) for part in parts])
        return model, model._terms(weighed, noise), single.deviations

    def __call__(self, residuals: np.ndarray, history: History) -> tuple[np.ndarray, ...]:
        """The rows' terms, each cell's blame in deviations, and its own signed deviation."""
        weighed = [self.single.weigh(residuals)]
        short, loud = self._bounded(residuals, weighed[0])
        for span, precision in zip(self.spans, self.of_means, strict=True):
            weighed.append(precision.weigh(history.smoothed(f"mean {span}", short, span)))
        noise = history.smoothed("noise", loud, self.spans[-1], 1)
        squares = sum(own.deviations**2 for own in weighed) + noise[:, 1:] ** 2
        blame = np.sqrt(squares / (len(weighed) + 1))
        return self._terms(weighed, noise), blame, weighed[0].deviations

    def _bounded(self, residuals: np.ndarray, single: Weighed) -> tuple[np.ndarray, np.ndarray]:
        """What enters the means: the residuals, and the squares of the row and of each column."""
        shape = np.nan_to_num(single.shape, nan=1)[:, None]
        short = np.where(np.isnan(residuals), single.implied, residuals)
        short *= np.sqrt(self.largest / np.maximum(shape, self.largest))
        squares = np.minimum(np.nan_to_num(single.deviations**2, nan=1), self.loudest)
        return short, np.hstack([np.minimum(shape, self.largest), squares])

    def _terms(self, weighed: list[Weighed], noise: np.ndarray) -> np.ndarray:
        shapes = [own.shape for own in weighed]
        columns = [np.fmax.reduce(own.deviations**2, axis=1) for own in weighed]
        terms = np.column_stack([*shapes, *columns, noise[:, 0], noise[:, 1:].max(axis=1)])
        return np.log(terms + self.floor)
