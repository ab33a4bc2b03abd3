"""Turning scores into probabilities, by minimising the cross-entropy.

Scores and probabilities are (classes, rows): NumPy is slow along a short contiguous axis.
"""

from collections.abc import Callable

import numpy as np
import scipy.optimize

# Only large enough to keep the intercept finite for a class that has no rows.
_INTERCEPT_PENALTY = 1e-3


def log_softmax(logits: np.ndarray) -> np.ndarray:
    """The logarithm of each class's probability."""
    shifted = logits - logits.max(axis=0)
    return shifted - np.log(np.exp(shifted).sum(axis=0))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Each class's probability."""
    weights = np.exp(logits - logits.max(axis=0))
    return weights / weights.sum(axis=0)


def best_parameter(
    logits_at: Callable[[float], np.ndarray], targets: np.ndarray, low: float, high: float
) -> float:
    """The number between `low` and `high` whose logits best predict the probabilities `targets`."""

    def cross_entropy(parameter: float) -> float:
        return -float((targets * log_softmax(logits_at(parameter))).sum())

    result = scipy.optimize.minimize_scalar(
        cross_entropy, bounds=(low, high), method="bounded", options={"xatol": 1e-2}
    )
    return float(result.x)


def softmax_regression(
    scores: np.ndarray, targets: np.ndarray, penalty: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The `W` (classes, scores) and `b` (classes, 1) for which `W scores + b` are the best logits.

        minimise  ½ penalty |W|² − Σ targets ∘ log softmax(W scores + b)

    The penalty applies to scores whose mean deviation is 1, so their unit does not matter.
    """
    mean, unit = scores.mean(axis=1, keepdims=True), float(scores.std(axis=1).mean())
    if unit < 1e-9:  # The scores are constant but for rounding, which must not be magnified.
        unit = 1.0
    inputs = np.vstack([(scores - mean) / unit, np.ones(scores.shape[1])])
    penalties = np.append(np.full(len(scores), penalty), _INTERCEPT_PENALTY)

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        weights = x.reshape(len(targets), -1)
        logs = log_softmax(weights @ inputs)
        value = (penalties * weights**2).sum() / 2 - (targets * logs).sum()
        return value, (penalties * weights + (np.exp(logs) - targets) @ inputs.T).ravel()

    start = np.zeros(len(targets) * len(inputs))
    result = scipy.optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}
    )
    weights = result.x.reshape(len(targets), -1)
    W = weights[:, :-1] / unit
    return W, weights[:, -1:] - W @ mean
