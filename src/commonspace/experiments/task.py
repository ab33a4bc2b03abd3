"""What a family of methods has to tell the runner."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from commonspace.core.errors import InfeasibleSettingError
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.settings import Axes, Candidate
from commonspace.experiments.splits import Split, make_splits

Setting = Mapping[str, Any]

_SETTINGS_PER_BATCH = 64
_SPLITTING = ("splits", "test_size", "given_split", "folds", "group_equal_rows")


def configured(estimator: BaseEstimator, setting: Setting) -> BaseEstimator:
    """An unfitted copy with the setting applied; in a pipeline, to its last step."""
    model = clone(estimator)
    (model[-1] if isinstance(model, Pipeline) else model).set_params(**setting)
    return model


def timed(action: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The action's result, and its least time in milliseconds."""
    least = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = action()
        least = min(least, time.perf_counter() - start)
    return result, 1000 * least


class Task(ABC):
    """How models are fitted and judged. Its fields come from the protocol's `options`."""

    criterion: ClassVar[str]
    """The metric that cross-validation maximises."""

    metrics: ClassVar[tuple[str, ...]]
    """The columns of `assess` that hold results."""

    counts: ClassVar[tuple[str, ...]] = ()
    """The metrics that are whole numbers."""

    keys: ClassVar[tuple[str, ...]] = ()
    """The columns that tell apart the rows of one `assess`."""

    classifies: ClassVar[bool] = False
    """Whether models are fitted on labels."""

    takes_images: ClassVar[bool] = False

    def strata(self, data: Dataset) -> np.ndarray:
        """The labels whose shares every split keeps."""
        return data.y

    def splits(self, data: Dataset, seed: int, protocol: Mapping[str, Any]) -> list[Split]:
        """The rows to fit on and to test on; by default, random ones."""
        splitting = {key: protocol[key] for key in _SPLITTING}
        return make_splits(data, self.strata(data), seed, **splitting)

    def narrowed(self, axes: Axes, data: Dataset) -> Axes:
        """The values that are worth searching on `data`, of those that a config lists."""
        return axes

    def warm_up(self, estimator: BaseEstimator) -> None:  # noqa: B027
        """Compile what `estimator` needs in this process, so that the workers find it cached."""

    def batches(
        self, estimator: BaseEstimator, candidates: Sequence[Candidate]
    ) -> Iterator[list[int]]:
        """The candidates' positions, in groups of a few seconds' work for `validate`.

        The groups must depend on the arguments alone, never on the number of workers.
        """
        for start in range(0, len(candidates), _SETTINGS_PER_BATCH):
            yield list(range(start, min(start + _SETTINGS_PER_BATCH, len(candidates))))

    def validate(
        self, estimator: BaseEstimator, settings: Sequence[Setting], train: Dataset, test: Dataset
    ) -> tuple[np.ndarray, int]:
        """Each setting's criterion, NaN if infeasible, and the number of fits that it took."""
        scores = np.full(len(settings), np.nan)
        for i, setting in enumerate(settings):
            try:
                scores[i] = self.score(configured(estimator, setting), train, test)
            except InfeasibleSettingError:
                continue
        return scores, int(np.isfinite(scores).sum())

    def validates_in_threads(self, estimator: BaseEstimator) -> bool:
        """Whether `validate` is safe in several threads, and spends most of its time compiled."""
        return False

    def score(self, model: BaseEstimator, train: Dataset, test: Dataset) -> float:
        """Fit `model`, and give the criterion alone."""
        return self.assess(model, train, test)[-1][self.criterion]

    @abstractmethod
    def assess(self, model: BaseEstimator, train: Dataset, test: Dataset) -> list[dict[str, Any]]:
        """Fit `model`, and give rows of `keys`, `metrics` and times."""
