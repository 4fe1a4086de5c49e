"""Figures worked out in f64 from what a program returns, outside its timing and its process."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .data import DataSet, Problem

Array = NDArray[Any]
BLOCK_ROWS = 1024


def log_loss(data: DataSet, probabilities: Array) -> float:
    """Mean test loss of probabilities whose columns are in the order of the sorted labels."""
    truth = data.labels("test")
    columns = np.searchsorted(np.unique(data.labels("train")), truth)
    return float(-np.log(probabilities[np.arange(len(truth)), columns].clip(1e-15)).mean())


def _squared_norm(x: sparse.csr_matrix, coefficients: Array, gamma: float) -> float:
    """The squared length of the weight vector that `coefficients` give to the rows of `x`."""
    norms = np.asarray(x.multiply(x).sum(axis=1)).ravel()
    rows = x.toarray() if x.nnz > 0.01 * np.prod(x.shape) else x
    total = 0.0
    for start in range(0, len(norms), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        products = rows[block] @ rows.T
        distances = norms[block, None] + norms - 2 * products  # Dense, even if products is not.
        total += coefficients[block] @ np.exp(-gamma * np.asarray(distances)) @ coefficients
    return total


def dual_objective(
    data: DataSet, problem: Problem, support: Array, coefficients: Array, classes: Array
) -> float:
    """The maximised dual, summed over pairs of classes.

    `support` indexes training rows. `coefficients` has LIBSVM's compact layout for `classes`:
    in the machine for classes i < j, i's coefficients are in row j - 1 and j's in row i.
    """
    x, y = data.rows("train")[support], data.labels("train")[support]
    coefficients = coefficients.astype(np.float64)
    if problem.epsilon is not None:
        (signed,) = coefficients
        linear = y @ signed - problem.epsilon * np.abs(signed).sum()
        return float(linear - _squared_norm(x, signed, problem.gamma) / 2)
    total = 0.0
    for (i, first), (j, second) in combinations(enumerate(classes), 2):
        signed = (y == first) * coefficients[j - 1] + (y == second) * coefficients[i]
        used = np.flatnonzero(signed)
        total += np.abs(signed).sum() - _squared_norm(x[used], signed[used], problem.gamma) / 2
    return float(total)
