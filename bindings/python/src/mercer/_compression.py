"""Smaller models: fewer support vectors, or a linear model's weights alone."""

import copy
from typing import TypeVar

from sklearn.utils.validation import check_is_fitted

from mercer._base import Estimator
from mercer._data import Data, Samples
from mercer._library import create, lib
from mercer._model import Model

_EstimatorT = TypeVar("_EstimatorT", bound=Estimator)


def compress(
    estimator: _EstimatorT, X: Samples | None = None, *, support_vectors: int | None = None
) -> _EstimatorT:
    """A copy of a fitted estimator that keeps at most so many of its `support_vectors`.

    Their coefficients are fitted to the estimator's own scores on X, for which the training samples
    will do. The result is an approximation, and its `report_` says how far its labels and scores
    moved. Without `support_vectors`, a linear model keeps only its weights, which is exact.
    """
    if not isinstance(estimator, Estimator):
        raise TypeError(f"{type(estimator).__name__} is not one of Mercer's estimators.")
    check_is_fitted(estimator)
    if support_vectors is not None and support_vectors < 1:
        raise ValueError(f"support_vectors is {support_vectors} but must be at least 1.")
    if support_vectors is not None and X is None:
        raise ValueError("support_vectors needs samples X, on which to fit the coefficients.")
    model = estimator._model
    if X is None:
        model = model.without_support_vectors()
    else:
        data = Data(estimator._matrix(X), model.imputes)
        arguments = (
            data.handle,
            support_vectors or 0,
            estimator._threads() or 0,
            *estimator._progress(),
        )
        handle = create("model", lib.mercer_model_compress, model.handle, *arguments)
        model = Model(handle, model.kernel)
    smaller = copy.copy(estimator)
    smaller._adopt(model, None)
    return smaller
