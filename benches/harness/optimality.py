"""How near a solution is to the optimum, worked out in f64 from its coefficients alone."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .data import THREADS, DataSet, Problem
from .measure import MeasurementError, run

Array = NDArray[Any]
BLOCK_ROWS = 256
# The relative error that is put down to rounding, in a coefficient at its bound and in their sum.
ROUNDING = 1e-9


def _squared_norms(x: sparse.csr_matrix) -> Array:
    return np.asarray(x.multiply(x).sum(axis=1)).ravel()


def _kernel_blocks(
    x: sparse.csr_matrix, vectors: sparse.csr_matrix, problem: Problem
) -> Iterator[Array]:
    """The kernel's values with `vectors`, for the rows of `x` a block at a time."""
    is_dense = vectors.nnz > 0.01 * np.prod(vectors.shape)
    columns, norms = vectors.toarray().T if is_dense else vectors.T.tocsr(), _squared_norms(vectors)
    for start in range(0, x.shape[0], BLOCK_ROWS):
        rows = x[start : start + BLOCK_ROWS]
        values = rows.toarray() @ columns if is_dense else (rows @ columns).toarray()
        if (gamma := problem.gamma) is not None and problem.degree:
            values = (gamma * values + 1) ** problem.degree
        elif gamma is not None:
            values *= 2 * gamma
            values -= gamma * _squared_norms(rows)[:, None]
            values -= gamma * norms
            np.exp(values, out=values)
        yield values


def _scores(x: sparse.csr_matrix, vectors: sparse.csr_matrix, b: Array, problem: Problem) -> Array:
    return np.concatenate([block @ b for block in _kernel_blocks(x, vectors, problem)])


def dual_objective(
    data: DataSet, problem: Problem, support: Array, coefficients: Array, classes: Array
) -> float:
    """The maximised dual, summed over pairs of classes.

    `support` indexes training rows. `coefficients` has LIBSVM's compact layout for `classes`:
    in the machine for classes i < j, i's coefficients are in row j - 1 and j's in row i.
    """
    x, y = data.rows("train")[support], data.labels("train")[support]
    coefficients = coefficients.astype(np.float64)

    def squared_length(signed: Array) -> float:
        used = np.flatnonzero(signed)
        return float(signed[used] @ _scores(x[used], x[used], signed[used], problem))

    if problem.epsilon is not None:
        (signed,) = coefficients
        linear = y @ signed - problem.epsilon * np.abs(signed).sum()
        return float(linear - squared_length(signed) / 2)
    total = 0.0
    for (i, first), (j, second) in combinations(enumerate(classes), 2):
        signed = (y == first) * coefficients[j - 1] + (y == second) * coefficients[i]
        total += np.abs(signed).sum() - squared_length(signed) / 2
    return float(total)


def _coefficients(program: Path, model: Path, rows: int) -> sparse.csc_matrix:
    """Training rows by functions, as `mercer inspect` lists them."""
    listing = run([program, "inspect", model, "--show", "coefficients"], THREADS).stdout
    values, numbers, starts = [], [], [0]
    for line in csv.DictReader(listing.splitlines()):
        if line["row"]:
            numbers.append(int(line["row"]) - 1)
            values.append(float(line["coefficient"]))
        else:  # The offset ends a function.
            starts.append(len(values))
    return sparse.csc_matrix((values, numbers, starts), shape=(rows, len(starts) - 1))


def _gaps(alpha: Array, gradient: Array, sign: Any, cost: float) -> tuple[Array, Array]:
    """Each column's largest gradient where `sign * alpha` may rise, and least where it may fall."""
    if alpha.min() < 0 or alpha.max() > cost * (1 + ROUNDING):
        raise MeasurementError("a coefficient is outside its bounds")
    grows, shrinks = alpha < cost * (1 - ROUNDING), alpha > 0
    rises, falls = np.where(sign > 0, grows, shrinks), np.where(sign > 0, shrinks, grows)
    return gradient.max(0, where=rises, initial=-np.inf), gradient.min(
        0, where=falls, initial=np.inf
    )


def kkt_violation(program: Path, model: Path, data: DataSet, problem: Problem) -> float:
    """LIBSVM's measure for Mercer's model, over all training rows and all pairs of classes."""
    x, y = data.rows("train"), data.labels("train")
    b = _coefficients(program, model, len(y))
    if np.any(np.abs(b.sum(axis=0)) > ROUNDING * abs(b).sum(axis=0)):
        raise MeasurementError("the coefficients do not sum to 0")
    highest, lowest = np.full(b.shape[1], -np.inf), np.full(b.shape[1], np.inf)

    def solution(rows: Array, functions: Array) -> tuple[Array, Array]:
        """The coefficients and the scores of some rows in some functions."""
        chosen = b[:, functions].tocsr()
        used = np.flatnonzero(chosen.getnnz(axis=1))
        return chosen[rows].toarray(), _scores(x[rows], x[used], chosen[used].toarray(), problem)

    def include(functions: Array, alpha: Array, gradient: Array, sign: Any) -> None:
        high, low = _gaps(alpha, gradient, sign, problem.cost)
        np.maximum.at(highest, functions, high)
        np.minimum.at(lowest, functions, low)

    if problem.epsilon is not None:
        only = np.array([0])
        signed, scores = solution(np.arange(len(y)), only)
        for sign in (1, -1):
            include(
                only, (sign * signed).clip(0), y[:, None] - sign * problem.epsilon - scores, sign
            )
    else:
        pairs = np.array(list(combinations(np.unique(y), 2)))
        for label in np.unique(y):
            functions, sides = np.nonzero(pairs == label)
            signs = 2 * sides - 1  # A pair's function is positive for its second class.
            signed, scores = solution(np.flatnonzero(y == label), functions)
            include(functions, signs * signed, signs - scores, signs)
    return float((highest - lowest).max(initial=0))


@dataclass(frozen=True)
class LinearSolution:
    violation: float
    # The primal objective if offsets count in the norm, as they do in LIBLINEAR's.
    penalised_objective: float


def linear_solution(
    program: Path, model: Path, data: DataSet, cost: float, squared: bool
) -> LinearSolution:
    """The same measure for a linear model of one-vs-all, whose hinge may be `squared`."""
    x, y = data.rows("train"), data.labels("train")
    b = _coefficients(program, model, len(y)).toarray()
    if np.any(np.abs(b.sum(axis=0)) > ROUNDING * np.abs(b).sum(axis=0)):
        raise MeasurementError("the coefficients do not sum to 0")
    signs = np.where(y[:, None] == np.unique(y)[-b.shape[1] :], 1, -1)
    weights = x.T @ b
    gradient = signs - x @ weights
    bound = np.inf if squared else cost
    high, low = _gaps(signs * b, gradient - squared * b / cost, signs, bound)
    offsets = (high + low) / 2
    hinges = (signs * (gradient - offsets)).clip(0)
    loss = cost * ((hinges**2).sum() / 2 if squared else hinges.sum())
    objective = ((weights**2).sum() + (offsets**2).sum()) / 2 + loss
    return LinearSolution(float((high - low).max()), float(objective))
