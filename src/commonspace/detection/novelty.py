"""How unusual one view of a row is, by itself."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Self

import numpy as np

from commonspace.core.caching import Caching
from commonspace.core.kernels import Kernel, KernelMap
from commonspace.core.rbf import Similarities, rbf_by_products
from commonspace.core.rows import Distinct, Scaler, chunks, mean_and_deviation, squared_lengths
from commonspace.core.stored import Integers, Key

COMPONENTS = 20
_WIDTH = 4.0  # 2σ² as a multiple of the mean squared distance between rows
_MOST_LANDMARKS = 256
_LANDMARKS_PER_COLUMN = 16


def scaling(rows: np.ndarray, train: np.ndarray) -> tuple[Scaler, np.ndarray]:
    """The scaler of the rows that `train` picks, and the columns that never move in those."""
    mean, deviation = mean_and_deviation(rows, train.astype(float))
    if len(constant := np.flatnonzero(deviation == 0)):
        # Borrowing a scale keeps the view's unit from mattering.
        deviation[constant] = np.median(deviation[deviation > 0]) if deviation.any() else 1.0
    return Scaler(mean, deviation), constant


@dataclass(frozen=True)
class ViewModel(Caching):
    """One view's normal rows: their centre, and their leading kernel principal components."""

    scaler: Annotated[Scaler, Key("scaler")]
    constant: Annotated[Integers, Key("constant_columns")]  # the columns that never moved
    kernel_map: Annotated[KernelMap, Key("kernel_map")]
    n_components: Annotated[int, Key("n_components")] = COMPONENTS
    residual_floor: Annotated[float, Key("residual_floor")] = 2e-5
    distance_floor: Annotated[float, Key("distance_floor")] = 2.5e-4
    move_tolerance: Annotated[float, Key("move_tolerance")] = 1e-7
    value_limit: Annotated[float, Key("value_limit")] = 1e100  # keeps squares finite

    @classmethod
    def fit(
        cls, scaler: Scaler, constant: np.ndarray, sample: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """The model of a `sample` of the rows behind a `scaling`, and the sample's components."""
        distinct, varying = Distinct.of(sample), max(1, sample.shape[1] - len(constant))
        points, counts = _scaled(scaler, distinct.rows), distinct.counts
        kernel = Kernel("rbf", 1 / (2 * _WIDTH * varying))
        against = partial(rbf_by_products, kernel.gamma)
        if len(points) > _MOST_LANDMARKS:
            size = min(_MOST_LANDMARKS, _LANDMARKS_PER_COLUMN * max(4, varying))
            own = KernelMap.nystroem(kernel, against, points, counts, size, COMPONENTS)
            model = cls(scaler, constant, own)
            return model, model(sample)[0]
        own = KernelMap.exact(kernel, against, points, counts, min(COMPONENTS, len(points) // 2))
        features = np.zeros((COMPONENTS, len(points)))
        features[: len(own.eigenvalues)] = (own.basis * own.eigenvalues).T / counts
        return cls(scaler, constant, own), features[:, distinct.inverse]

    def moved(self, rows: np.ndarray) -> np.ndarray:
        """Whether a row differs in a column that was constant, by more than float32 rounding."""
        value = self.scaler.mean[self.constant]
        tolerance = self.move_tolerance * np.abs(value)
        return (np.abs(rows[:, self.constant] - value) > tolerance).any(axis=1)

    @cached_property
    def _affine(self) -> tuple[Similarities, np.ndarray, np.ndarray]:
        """From kernel values to the components and, last, the squared distance from the mean."""
        own = self.kernel_map
        matrix = np.zeros((self.n_components + 1, len(own.landmarks)))
        matrix[: own.basis.shape[1]], matrix[-1] = own.basis.T, -2 * own.weights
        offset = -matrix @ own.mean
        offset[-1] = 1 + own.mean @ own.weights
        return rbf_by_products(own.kernel.gamma, own.landmarks), matrix, offset[:, None]

    def __call__(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows' components, as (components, rows) with zeros to fill, and their strangeness.

        The residual off the components is the sharper sign, but it saturates. The distance from
        the centre does not, so a row far from everything is always strange.
        """
        points = _scaled(self.scaler, rows)
        lengths = squared_lengths(points.clip(-self.value_limit, self.value_limit, out=points))
        similarities, matrix, offset = self._affine
        values = np.empty((len(matrix), len(rows)))
        for part in chunks(len(rows), matrix.shape[1]):
            np.add((similarities(points[part]) @ matrix.T).T, offset, out=values[:, part])
        residual = np.maximum(values[-1] - squared_lengths(values[:-1].T), 0)
        distance = self.kernel_map.kernel.gamma * lengths
        return values[:-1], np.log(
            (residual + self.residual_floor) * (distance + self.distance_floor)
        )


def _scaled(scaler: Scaler, rows: np.ndarray) -> np.ndarray:
    """NumPy is fast along the contiguous axis only if that is a long one."""
    return scaler(rows, "F" if rows.shape[1] < 32 else "C")
