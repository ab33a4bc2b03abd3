"""From SupCFA's scores to probabilities, for any pattern of present views."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key
from commonspace.core.views import average
from commonspace.solvers.classifier.softmax import best_parameter, softmax


def mean_scores(scores: Sequence[np.ndarray], present: np.ndarray) -> np.ndarray:
    """The mean over each row's views, of one (classes, rows) array for each view."""
    return np.ascontiguousarray(average([own.T for own in scores], present).T)


def fit_pooling(logits: np.ndarray, present: np.ndarray, targets: np.ndarray, low: float) -> float:
    """The exponent for which `logits x (a row's number of views) ** exponent` are the best logits.

    It is 0 if further views add no certainty, and 1 if they are independent evidence.
    """
    counts = present.sum(axis=1)
    if counts.max() == 1:
        return 0.0
    return best_parameter(lambda exponent: logits * counts**exponent, targets, low, 1.0)


@dataclass(frozen=True)
class Calibration:
    """A softmax of the scores times one positive number, which keeps the order of the classes.

    That number is the mean `sharpness` of a row's views, times their count to the power `pooling`.
    """

    sharpness: Annotated[list[float], Key("sharpness")]
    pooling: Annotated[float, Key("pooling")]

    @classmethod
    def fit(
        cls,
        scores: Sequence[np.ndarray],
        present: np.ndarray,
        held_out: Sequence[np.ndarray],
        held_out_pooled: np.ndarray,
    ) -> Self:
        """Match probabilities that were found without each row's label, by view and over all.

        The labels themselves would make the model too sure, since `scores` were trained on them.
        All arrays but `present` are (classes, rows).
        """
        sharpness = [
            _best_factor(own.compress(has, axis=1), targets.compress(has, axis=1))
            for own, targets, has in zip(scores, held_out, present.T, strict=True)
        ]
        logits = cls(sharpness, 0.0)._logits(mean_scores(scores, present), present)
        # A weak view dilutes a strong one in the mean, so more views may call for less certainty.
        return cls(sharpness, fit_pooling(logits, present, held_out_pooled, low=-1.0))

    def _logits(self, scores: np.ndarray, present: np.ndarray) -> np.ndarray:
        counts = present.sum(axis=1)
        return scores * (present @ np.array(self.sharpness) / counts * counts**self.pooling)

    def probabilities(self, scores: np.ndarray, present: np.ndarray) -> np.ndarray:
        """From the mean scores of each row's views; both are (classes, rows)."""
        return softmax(self._logits(scores, present))


def _best_factor(scores: np.ndarray, targets: np.ndarray) -> float:
    standard = 1 / (scores.std(axis=0).mean() or 1.0)
    power = best_parameter(lambda power: scores * (standard * np.exp(power)), targets, -5.0, 5.0)
    return float(standard * np.exp(power))
