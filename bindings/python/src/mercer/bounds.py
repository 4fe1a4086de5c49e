"""Learning theory: bounds on a classifier's risk, and the choices of parameters that follow.

`delta` is the probability that a bound fails. `mercer.Kernel` has the geometry of feature space.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import column_or_1d

from mercer._base import Estimator, Examples, Problem
from mercer._data import Samples, as_vector
from mercer._library import (
    Function,
    Handle,
    c_text,
    count,
    create,
    lib,
    number,
    pointer,
    text,
    texts,
)
from mercer._progress import progress
from mercer._selection import MachineT, pose

__all__ = [
    "Bound",
    "StructuralRisk",
    "bound_countable",
    "bound_margin",
    "bound_support_vectors",
    "bound_vc",
    "claimed_confidence",
    "fit_scheduled",
    "minimize_risk",
    "risk_bounds",
]


@dataclass(frozen=True)
class Bound:
    """A bound on the risk, with the figures behind it; those that it does not use are NaN.

    It is `vacuous` if it is 1 or more, and an `estimate` if an assumption is known not to hold.
    Printing it shows all that there is to say of it.
    """

    name: str
    value: float
    vacuous: bool
    estimate: bool
    statement: str
    assumptions: tuple[str, ...]
    n_samples: float
    delta: float
    training_error: float
    vc_dimension: float
    radius: float
    margin: float
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True)
class StructuralRisk(Generic[MachineT]):
    """A bound for each value that was tried, and the fit whose bound is the smallest."""

    best_estimator: MachineT
    best_value: float
    bounds: list[Bound]


def risk_bounds(
    estimator: Estimator,
    X: Samples,
    y: ArrayLike,
    *,
    delta: float = 0.05,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> dict[str, Bound]:
    """The bounds that apply to a fitted classifier, given the data that it was fitted to."""
    if not (isinstance(estimator, Estimator) and is_classifier(estimator)):
        raise TypeError(f"{type(estimator).__name__} is not one of Mercer's classifiers.")
    X = estimator._matrix(X)
    weights = (
        None if sample_weight is None else as_vector(sample_weight, "sample_weight", X.shape[0])
    )
    labels = estimator._classes.encode(column_or_1d(y))
    problem = Problem(None, Examples(X, labels, weights, None, groups), estimator._model.imputes)
    arguments = estimator._model.handle, *problem.labelled, delta, *progress()
    found = create("bounds", lib.mercer_model_bounds, *arguments)
    return {bound.name: bound for bound in _read(found)}


def minimize_risk(
    estimator: MachineT,
    X: Samples,
    y: ArrayLike,
    parameter: Literal["C", "degree"],
    values: Iterable[float],
    *,
    delta: float = 0.05,
    sample_weight: ArrayLike | None = None,
) -> StructuralRisk[MachineT]:
    """Structural risk minimisation: fits two classes at each of a parameter's rising values."""
    estimator, problem = pose(estimator, X, y, sample_weight)
    listed = list(values)
    axis = c_text(parameter), pointer(np.array(listed, np.float64)), len(listed)
    arguments = problem.params, *problem.labelled, *axis, delta, *estimator._progress()
    found = create("bounds", lib.mercer_minimize_risk, *arguments)
    best = listed[count(lib.mercer_bounds_best, found)]
    estimator.set_params(**{parameter: best})
    estimator._finish(create("model", lib.mercer_bounds_model, found), problem.examples)
    return StructuralRisk(estimator, best, _read(found))


def fit_scheduled(
    estimator: MachineT,
    X: Samples,
    y: ArrayLike,
    *,
    factor: float,
    beta: float,
    sample_weight: ArrayLike | None = None,
) -> MachineT:
    """A clone, fitted with C = factor * n**beta / (2 n), where n is the samples' total weight.

    It warns if `beta` or the kernel is not what the theory of consistency asks for.
    """
    estimator, problem = pose(estimator, X, y, sample_weight)
    arguments = problem.params, *problem.labelled, factor, beta, *estimator._progress()
    model = create("model", lib.mercer_fit_scheduled, *arguments)
    estimator.set_params(C=float(text(lib.mercer_model_option, model, b"C")))
    return estimator._finish(model, problem.examples)


def bound_countable(*, n_samples: float, prior: float, delta: float = 0.05) -> Bound:
    """For a classifier with no training error, which had this prior weight in a countable class."""
    return _one(lib.mercer_bound_countable, n_samples, prior, delta)


def bound_vc(
    *, n_samples: float, training_error: float, vc_dimension: float, delta: float = 0.05
) -> Bound:
    """The Vapnik-Chervonenkis bound, for two classes."""
    return _one(lib.mercer_bound_vc, n_samples, training_error, vc_dimension, delta)


def bound_margin(
    *,
    n_samples: float,
    training_error: float,
    radius: float,
    margin: float,
    vc_dimension: float = math.inf,
    delta: float = 0.05,
) -> Bound:
    """An estimate from the margin, 1/|w|. Samples inside the margin count as training errors."""
    figures = n_samples, training_error, radius, margin, vc_dimension, delta
    return _one(lib.mercer_bound_margin, *figures)


def bound_support_vectors(*, n_samples: float, support_vectors: float) -> Bound:
    """The bound on the leave-one-out error, from the number of support vectors."""
    return _one(lib.mercer_bound_support_vectors, n_samples, support_vectors)


def claimed_confidence(
    *,
    n_samples: float,
    n_classes: int,
    epsilon: float,
    c_prime: float,
    covering_factor: float,
    covering_exponent: float,
) -> float:
    """The expression of Theorem 1 in Glasmachers (2010).

    That is the probability with which it claims that "crammer-singer" is within `epsilon` of the
    Bayes risk. This is not a guarantee: the claim is false where no class has a probability above a
    half. A value of 0 or less claims nothing.
    """
    figures = n_samples, n_classes, epsilon, c_prime, covering_factor, covering_exponent
    return number(lib.mercer_claimed_confidence, *figures)


def _one(function: Function, *figures: float) -> Bound:
    return _bound(create("bounds", function, *figures), 0)


def _read(found: Handle) -> list[Bound]:
    return [_bound(found, at) for at in range(count(lib.mercer_bounds_count, found))]


def _bound(found: Handle, at: int) -> Bound:
    def figure(name: bytes) -> float:
        return number(lib.mercer_bounds_report, found, at, name)

    def words(name: bytes) -> str:
        return text(lib.mercer_bounds_describe, found, at, name)

    return Bound(
        name=words(b"name"),
        value=figure(b"value"),
        vacuous=bool(figure(b"vacuous")),
        estimate=bool(figure(b"estimate")),
        statement=words(b"statement"),
        assumptions=tuple(texts(lib.mercer_bounds_describe, found, at, b"assumptions")),
        n_samples=figure(b"rows"),
        delta=figure(b"delta"),
        training_error=figure(b"training_error"),
        vc_dimension=figure(b"vc_dimension"),
        radius=figure(b"radius"),
        margin=figure(b"margin"),
        _text=words(b"text"),
    )
