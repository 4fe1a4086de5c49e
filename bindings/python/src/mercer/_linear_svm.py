"""The linear SVMs, with scikit-learn's parameters, for the problems that Mercer solves."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.linear_model._base import LinearClassifierMixin, LinearModel, SparseCoefMixin
from sklearn.utils._param_validation import Interval, StrOptions

from mercer._base import Estimator, Examples, RandomState, class_weight_option, seed, warn
from mercer._data import Samples
from mercer._library import MercerError
from mercer._model import Model, Path

if TYPE_CHECKING:
    from typing_extensions import Self

_POSITIVE = [Interval(Real, 0, None, closed="neither")]


@dataclass(kw_only=True, eq=False, repr=False)
class _LinearSVM(Estimator):
    """As in scikit-learn, prediction is from `coef_` and `intercept_`, which may be changed."""

    dual: bool | Literal["auto"] = "auto"
    tol: float = 1e-4
    C: float = 1.0
    fit_intercept: bool = True
    intercept_scaling: float = 1
    verbose: bool | int = 0
    random_state: RandomState = None
    max_iter: int = 1000

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "dual": ["boolean", StrOptions({"auto"})],
        "tol": _POSITIVE,
        "C": _POSITIVE,
        "fit_intercept": ["boolean"],
        "intercept_scaling": _POSITIVE,
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
    }

    def fit(self, X: Samples, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "Self":
        """Fits the weights. A sample whose weight is 0 is left out."""
        return self._fit(X, y, sample_weight, None)

    def _options(self, examples: Examples) -> dict[str, object]:
        return {
            "kernel": "linear",
            "C": self.C,
            "tolerance": self.tol,
            # scikit-learn counts passes over the samples, and the library counts steps.
            "max-iterations": max(self.max_iter * examples.X.shape[0], 1),
            "seed": seed(self.random_state),
        }

    def _check_free_intercept(self) -> None:
        if not self.fit_intercept:
            raise self._unsolved("fit_intercept=False")
        if self.intercept_scaling != 1:
            warn(["intercept_scaling has no effect, as Mercer does not penalise the intercept."])

    def _unsolved(self, what: str) -> ValueError:
        return ValueError(
            f"Mercer does not solve this problem with {what}; "
            f"use sklearn.svm.{type(self).__name__} for it."
        )

    def _adopt(self, model: Model, examples: Examples | None) -> None:
        if examples is not None:
            self.n_iter_ = math.ceil(model.by_problem("iterations").max() / examples.X.shape[0])
            # The library keeps the support vectors only if weights would lose the scores' digits.
            with suppress(MercerError):
                model = model.without_support_vectors()
        super()._adopt(model, examples)
        self.coef_, self.intercept_ = model.weights, model.intercepts


@dataclass(eq=False, repr=False)
class LinearSVC(LinearClassifierMixin, SparseCoefMixin, _LinearSVM):
    """Linear classification, with the parameters and attributes of `sklearn.svm.LinearSVC`.

    The optimum differs from scikit-learn's, which penalises the intercept like a weight. Here it is
    free, as in `SVC`, and there always is one. Only `multi_class="crammer_singer"` is the same
    problem in both. The penalty must be "l2", and Mercer chooses its solver whatever `dual` is.
    """

    __module__ = "mercer.svm"

    penalty: Literal["l2"] = "l2"
    loss: Literal["hinge", "squared_hinge"] = "squared_hinge"
    _: KW_ONLY
    multi_class: Literal["ovr", "crammer_singer"] = "ovr"
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    _parameter_constraints: ClassVar[dict[str, Any]] = _LinearSVM._parameter_constraints | {
        "penalty": [StrOptions({"l1", "l2"})],
        "loss": [StrOptions({"hinge", "squared_hinge"})],
        "multi_class": [StrOptions({"ovr", "crammer_singer"})],
        "class_weight": [StrOptions({"balanced"}), dict, None],
    }

    def save(self, path: Path, *, format: str = "mercer") -> None:
        """Writes the model's file, for `mercer.load`, the command line and the other languages."""
        if self._has_constant_feature():
            raise ValueError(
                "A model's file cannot hold the intercepts of multi_class='crammer_singer'; "
                "pickle the estimator, or set fit_intercept=False."
            )
        super().save(path, format=format)

    def _machine(self) -> str:
        if self.multi_class == "crammer_singer":
            return "crammer-singer"
        return "c-svc" if self.loss == "hinge" else "l2-svc"

    def _has_constant_feature(self) -> bool:
        """Crammer and Singer's machine has no offsets, so it learns them as a feature's weights."""
        return self.multi_class == "crammer_singer" and self.fit_intercept

    def _examples(
        self, X: Samples, y: ArrayLike | None, weights: ArrayLike | None, groups: ArrayLike | None
    ) -> Examples:
        examples = super()._examples(X, y, weights, groups)
        if self._has_constant_feature():
            parts = [examples.X, np.full((examples.X.shape[0], 1), float(self.intercept_scaling))]
            examples.X = sparse.hstack(parts, "csr") if sparse.issparse(X) else np.hstack(parts)
        return examples

    def _options(self, examples: Examples) -> dict[str, object]:
        if self.penalty != "l2":
            raise self._unsolved(f"penalty={self.penalty!r}")
        assert examples.classes is not None
        options = super()._options(examples)
        options["class-weight"] = class_weight_option(self.class_weight, examples.classes)
        if self.multi_class == "ovr":
            self._check_free_intercept()
            # The library's squared loss has a factor of a half.
            cost = self.C if self.loss == "hinge" else 2 * self.C
            options |= {"multiclass": "one-vs-all", "C": cost}
        return options

    def _adopt(self, model: Model, examples: Examples | None) -> None:
        super()._adopt(model, examples)
        if len(self.coef_) == 2:
            self.coef_, self.intercept_ = np.diff(self.coef_, axis=0), np.diff(self.intercept_)
        if self._has_constant_feature():
            self.intercept_ = self.intercept_scaling * self.coef_[:, -1]
            self.coef_ = self.coef_[:, :-1]


@dataclass(kw_only=True, eq=False, repr=False)
class LinearSVR(RegressorMixin, _LinearSVM, LinearModel):
    """Linear regression, with the parameters and attributes of `sklearn.svm.LinearSVR`.

    The optimum differs from scikit-learn's, which penalises the intercept like a weight. Here it is
    free, as in `SVR`, and there always is one. The loss must be "epsilon_insensitive", and Mercer
    chooses its solver whatever `dual` is.
    """

    __module__ = "mercer.svm"

    epsilon: float = 0.0
    loss: Literal["epsilon_insensitive"] = "epsilon_insensitive"

    _parameter_constraints: ClassVar[dict[str, Any]] = _LinearSVM._parameter_constraints | {
        "epsilon": [Interval(Real, 0, None, closed="left")],
        "loss": [StrOptions({"epsilon_insensitive", "squared_epsilon_insensitive"})],
    }

    def _machine(self) -> str:
        return "epsilon-svr"

    def _options(self, examples: Examples) -> dict[str, object]:
        if self.loss != "epsilon_insensitive":
            raise self._unsolved(f"loss={self.loss!r}")
        self._check_free_intercept()
        return super()._options(examples) | {"epsilon": self.epsilon}

    def _adopt(self, model: Model, examples: Examples | None) -> None:
        super()._adopt(model, examples)
        self.coef_ = self.coef_.ravel()
