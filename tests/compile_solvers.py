"""Fill Numba's cache with the solvers that most tests need."""

import numpy as np

from commonspace import MSSVDD

MSSVDD(max_iter=1, variant="npt").fit(np.random.default_rng(0).normal(size=(10, 4)))
