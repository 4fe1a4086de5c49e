"""Judging a fitted estimator on new samples: its metrics, and which features it depends on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from mercer._base import Estimator, Problem, RandomState, labelled, seed
from mercer._data import Samples
from mercer._library import Floats, c_text, count, create, ffi, filled, lib
from mercer._params import library_name
from mercer._selection import Validation, read_validation


@dataclass(frozen=True)
class Importance:
    """The features, most important first, by name or else by position, and what each is worth."""

    __module__ = "mercer"

    features: list[str] | list[int]
    importances: Floats
    standard_errors: Floats


def validate(
    estimator: Estimator,
    X: Samples,
    y: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> Validation:
    """All that `cross_validate` gives, for a fitted estimator and samples that it has not seen."""
    problem = _pose(estimator, X, y, sample_weight)
    arguments = *problem.labelled, estimator._threads() or 0, *estimator._progress()
    found = create("validation", lib.mercer_model_validate, estimator._model.handle, *arguments)
    return read_validation(found, estimator, getattr(estimator, "_classes", None))


def importance(
    estimator: Estimator,
    X: Samples,
    y: ArrayLike | None = None,
    *,
    metric: str | None = None,
    repeats: int = 5,
    random_state: RandomState = None,
    sample_weight: ArrayLike | None = None,
) -> Importance:
    """Ranks the features by how much worse `metric` gets when each is shuffled among the samples.

    Use samples that the estimator was not fitted to. A text column is one feature. The standard
    errors allow for other samples as well as other shuffles.
    """
    if repeats < 1:
        raise ValueError(f"repeats is {repeats} but must be at least 1.")
    problem, model = _pose(estimator, X, y, sample_weight), estimator._model
    name = ffi.NULL if metric is None else c_text(library_name(metric))
    draws = repeats, seed(random_state) or 0, estimator._threads() or 0
    arguments = model.handle, *problem.labelled, name, *draws, *estimator._progress()
    shape = count(lib.mercer_model_features, model.handle), 3
    places, importances, errors = filled(shape, lib.mercer_model_importance, *arguments).T
    features, names = places.astype(np.intp), getattr(estimator, "feature_names_in_", None)
    return Importance(
        (features if names is None else names[features]).tolist(), importances, errors
    )


def _pose(
    estimator: Estimator, X: Samples, y: ArrayLike | None, weights: ArrayLike | None
) -> Problem:
    if not isinstance(estimator, Estimator):
        raise TypeError(f"{type(estimator).__name__} is not one of Mercer's estimators.")
    check_is_fitted(estimator)
    examples = labelled(estimator, estimator._matrix(X), y, weights, None)
    return Problem(None, examples, estimator._model.imputes)
