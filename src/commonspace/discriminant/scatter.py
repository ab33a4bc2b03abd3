"""A view's within-class scatter, held as a matrix or, while that is smaller, as a thin factor.

Deviations are passed as `D`, of shape (features, columns), and their scatter is `D Dᵀ`.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy.linalg

from commonspace.core.stored import Key, Matrix


@dataclass(frozen=True)
class Scatter:
    values: Annotated[Matrix, Key("values")]
    # Whether the scatter is `values @ values.T`, or `values` itself
    thin: Annotated[bool, Key("is_factor")]

    @classmethod
    def empty(cls, features: int) -> Scatter:
        return cls(np.zeros((features, 0)), thin=True)

    @property
    def diagonal(self) -> np.ndarray:
        return (
            np.einsum("ij,ij->i", self.values, self.values) if self.thin else self.values.diagonal()
        )

    def matrix(self) -> np.ndarray:
        """The scatter, as a new array."""
        return self.values @ self.values.T if self.thin else self.values.copy()

    def plus(self, *deviations: np.ndarray) -> Scatter:
        if self.thin and sum(D.shape[1] for D in (self.values, *deviations)) < len(self.values):
            return Scatter(np.hstack([self.values, *deviations]), thin=True)
        return Scatter(sum((D @ D.T for D in deviations), self.matrix()), thin=False)

    def minus(self, *deviations: np.ndarray) -> Scatter:
        """What is left without `deviations`, which were part of it."""
        if not self.thin:
            return Scatter(self.values - sum(D @ D.T for D in deviations), thin=False)
        # In a basis of the factor's span the difference is small, and can be factored again.
        scale = np.sqrt(self.diagonal)[:, None]
        inverse = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
        basis, R = scipy.linalg.qr(self.values * inverse, mode="economic", check_finite=False)
        removed = basis.T @ (np.hstack(deviations) * inverse)
        values, vectors = np.linalg.eigh(R @ R.T - removed @ removed.T)
        keep = values > 1e-15 * np.vdot(R, R)
        return Scatter(scale * (basis @ (vectors[:, keep] * np.sqrt(values[keep]))), thin=True)
