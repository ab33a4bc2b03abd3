"""Operations on padded rows, which the solvers' formulas are written in.

A row is a contiguous vector whose length is a multiple of `LANES`. The first argument sets the
length, and the others may be longer. Each docstring gives the NumPy equivalent. Some operations
write a result and also return a sum, because that takes one pass over the row instead of two.

The order of the arithmetic is part of the contract: MS-SVDD's iteration can be chaotic, so another
order gives other results.
"""

import numpy as np

from commonspace.solvers.compilation import inlined
from commonspace.solvers.simd.lanes import (
    LANES,
    Lanes,
    fma,
    largest,
    load,
    maximum,
    splat,
    store,
    total,
)


@inlined
def fill_row(row: np.ndarray, value: float) -> None:
    """`row[:] = value`."""
    for j in range(0, len(row), LANES):
        store(row, j, splat(value))


@inlined
def copy_row(row: np.ndarray, source: np.ndarray) -> None:
    """`row[:] = source`."""
    for j in range(0, len(row), LANES):
        store(row, j, load(source, j))


@inlined
def scale_row(row: np.ndarray, factor: float) -> None:
    """`row *= factor`."""
    for j in range(0, len(row), LANES):
        store(row, j, load(row, j) * splat(factor))


@inlined
def add_row(row: np.ndarray, factor: float, other: np.ndarray) -> None:
    """`row += factor * other`."""
    for j in range(0, len(row), LANES):
        store(row, j, fma(splat(factor), load(other, j), load(row, j)))


@inlined
def add_weighted_row(
    row: np.ndarray, factor: float, weights: np.ndarray, other: np.ndarray
) -> None:
    """`row += factor * weights * other`."""
    for j in range(0, len(row), LANES):
        store(row, j, fma(splat(factor) * load(weights, j), load(other, j), load(row, j)))


@inlined
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """`a @ b`."""
    result = splat(0.0)
    for j in range(0, len(a), LANES):
        result = fma(load(a, j), load(b, j), result)
    return total(result)


@inlined
def squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    """`(a - b) @ (a - b)`."""
    result = splat(0.0)
    for j in range(0, len(a), LANES):
        difference = load(a, j) - load(b, j)
        result = fma(difference, difference, result)
    return total(result)


@inlined
def sum_weighted_offsets(weights: np.ndarray, row: np.ndarray, centre: float) -> float:
    """`weights @ (row - centre)`."""
    result = splat(0.0)
    for j in range(0, len(weights), LANES):
        result = fma(load(weights, j), load(row, j) - splat(centre), result)
    return total(result)


@inlined
def add_weighted_offsets(
    out: np.ndarray, factor: float, weights: np.ndarray, row: np.ndarray, centre: float
) -> float:
    """`out += factor * (weights * (row - centre))`. Return `weights @ (row - centre)**2`."""
    squares = splat(0.0)
    for j in range(0, len(out), LANES):
        offset = load(row, j) - splat(centre)
        weighted = load(weights, j) * offset
        squares = fma(weighted, offset, squares)
        store(out, j, fma(splat(factor), weighted, load(out, j)))
    return total(squares)


@inlined
def argmax_weighted_offset(weights: np.ndarray, row: np.ndarray, centre: float, bar: float) -> int:
    """`argmax(weights * (row - centre))`, or -1 unless that maximum exceeds `bar`, which is ≥ 0."""
    highest, centres = splat(0.0), splat(centre)
    for j in range(0, len(weights), LANES):
        highest = maximum(load(weights, j) * (load(row, j) - centres), highest)
    peak = largest(highest)
    if peak > bar:
        for j in range(0, len(weights), LANES):
            if largest(load(weights, j) * (load(row, j) - centres)) == peak:
                for i in range(j, j + LANES):
                    if weights[i] * (row[i] - centre) == peak:
                        return i
    return -1


@inlined
def weigh_rows(out: np.ndarray, factor: float, weights: np.ndarray, A: np.ndarray) -> float:
    """`out[:] = factor * (weights * A)`. Return `sum(weights * A**2)`."""
    squares = splat(0.0)
    for i in range(len(out)):
        for j in range(0, out.shape[1], LANES):
            weighted = load(weights, j) * load(A, (i, j))
            squares = fma(weighted, load(A, (i, j)), squares)
            store(out, (i, j), splat(factor) * weighted)
    return total(squares)


@inlined
def weigh_offsets(out: np.ndarray, weights: np.ndarray, A: np.ndarray, centre: np.ndarray) -> float:
    """`out[:] = weights * D`, where `D = A - centre[:, None]`. Return `sum(weights * D**2)`."""
    squares = splat(0.0)
    for i in range(len(out)):
        for j in range(0, out.shape[1], LANES):
            offset = load(A, (i, j)) - splat(centre[i])
            weighted = load(weights, j) * offset
            squares = fma(weighted, offset, squares)
            store(out, (i, j), weighted)
    return total(squares)


@inlined
def overwrite_rows(out: np.ndarray, A: np.ndarray) -> float:
    """`out[:] = A`. Return the largest change of an entry."""
    change = splat(0.0)
    for i in range(len(out)):
        for j in range(0, out.shape[1], LANES):
            new, old = load(A, (i, j)), load(out, (i, j))
            change = maximum(maximum(new - old, old - new), change)
            store(out, (i, j), new)
    return largest(change)


@inlined
def start_sum() -> Lanes:
    """A running sum of zero. Several rows can add to it before `finish_sum` gives its value."""
    return splat(0.0)


@inlined
def finish_sum(running: Lanes) -> float:
    return total(running)


@inlined
def signed_hinge(
    row: np.ndarray, signs: np.ndarray, margin: float, squares: Lanes
) -> tuple[float, Lanes]:
    """`row[:] = signs * maximum(margin - signs * row, 0)`.

    Return the sum of the new row, and the running sum `squares` with the row's squares added.
    """
    summed = zero = splat(0.0)
    for j in range(0, len(row), LANES):
        sign = load(signs, j)
        slack = sign * maximum(splat(margin) - sign * load(row, j), zero)
        squares, summed = fma(slack, slack, squares), fma(slack, splat(1.0), summed)
        store(row, j, slack)
    return total(summed), squares
