"""SupCFA's similarity: the chance that two rows share a class, and their cosine.

The shared classifier gives every view's scores the same size, however weak the view, and so ranks
poorly. Retrieval therefore reads the classes from each view's features, with a readout of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Matrix
from commonspace.crossmodal.calibration import fit_pooling, mean_scores
from commonspace.crossmodal.features import Features
from commonspace.solvers.classifier.ridge import leave_one_out_ridge
from commonspace.solvers.classifier.softmax import softmax, softmax_regression

# How much of a readout's target is the opinion of the row's other views, and not its label.
_OPINION_SHARE = 0.25
# The factor from scores, in units of the margin, to the logits of that opinion.
_OPINION_SHARPNESS = 3.0


@dataclass(frozen=True)
class Readout:
    """One view's logits, as a linear function of its features."""

    weights: Annotated[Matrix, Key("weights")]  # (classes, features)
    intercept: Annotated[Matrix, Key("intercept")]  # (classes, 1)


@dataclass(frozen=True)
class Retrieval:
    """The readouts, and how they make a similarity. Models of 0.1 and 0.2 have no readouts."""

    readouts: Annotated[list[Readout] | None, Key("readouts")]
    pooling: Annotated[float, Key("pooling")]  # see `fit_pooling`
    cosine_weight: Annotated[float, Key("cosine_weight")] = 0.01

    @classmethod
    def fit(
        cls, features: Features, members: np.ndarray, scores: Sequence[np.ndarray]
    ) -> tuple[Self, list[np.ndarray]]:
        """Also give each view's logits for every training row, found with that row left out.

        `members` is 1 for each row's class and else 0. `scores` are the shared classifier's for
        each view, in units of the margin. These and the logits are (classes, rows).
        """
        readouts, held_out = [], []
        for m, (X, has) in enumerate(zip(features.arrays, features.present.T, strict=True)):
            targets = _targets(m, members, scores, features.present)
            weights, left_out = leave_one_out_ridge(X, targets.compress(has, axis=1))
            mixing, intercept = softmax_regression(left_out, members.compress(has, axis=1))
            readouts.append(Readout(mixing @ weights, intercept))
            logits = np.zeros(members.shape)
            logits[:, has] = mixing @ left_out + intercept
            held_out.append(logits)
        mean = mean_scores(held_out, features.present)
        return cls(readouts, fit_pooling(mean, features.present, members, low=0.0)), held_out

    def widened(self, bases: Sequence[np.ndarray | None]) -> Self:
        """Undo `Features.narrowed`."""
        readouts = [
            readout if basis is None else replace(readout, weights=readout.weights @ basis.T)
            for readout, basis in zip(self.readouts or [], bases, strict=True)
        ]
        return replace(self, readouts=readouts)

    def probabilities(self, logits: Sequence[np.ndarray], present: np.ndarray) -> np.ndarray:
        """Pool the logits of each row's views, as (classes, rows)."""
        return softmax(mean_scores(logits, present) * present.sum(axis=1) ** self.pooling)

    def embed(self, probabilities: np.ndarray, points: np.ndarray) -> np.ndarray:
        """A vector for each row, such that the product of two vectors is their similarity."""
        lengths = np.linalg.norm(points, axis=1, keepdims=True)
        directions = points / np.where(lengths > 0, lengths, 1)
        return np.hstack([probabilities.T, np.sqrt(self.cosine_weight) * directions])


def _targets(
    view: int, members: np.ndarray, scores: Sequence[np.ndarray], present: np.ndarray
) -> np.ndarray:
    """The labels, softened by what a row's other views say: they know which classes are close."""
    others = present.copy()
    others[:, view] = False
    paired = others.any(axis=1)
    mean = mean_scores([own[:, paired] for own in scores], others[paired])
    opinions = members.copy()
    opinions[:, paired] = softmax(_OPINION_SHARPNESS * mean)
    return (1 - _OPINION_SHARE) * members + _OPINION_SHARE * opinions
