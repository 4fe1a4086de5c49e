"""The five kernel SVMs, with scikit-learn's parameters, attributes, signs and shapes.

A few messages open with the words that scikit-learn's have, because its users' code filters
warnings and matches errors by them.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import sklearn.svm
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import assert_all_finite, compute_class_weight
from sklearn.utils._param_validation import Hidden, Interval, StrOptions
from sklearn.utils.multiclass import _ovr_decision_function
from sklearn.utils.validation import check_is_fitted

from mercer._base import Estimator, Examples, Problem, RandomState, available_if, seed, warn
from mercer._data import Data, Matrix, Samples, as_vector
from mercer._kernel import Kernel
from mercer._library import Floats, Handle, MercerError, lib
from mercer._model import Model

if TYPE_CHECKING:
    from typing_extensions import Self

_FORMULAS = {
    "linear": (),
    "poly": ("gamma", "degree", "coef0"),
    "precomputed": (),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
}

# The library's C is finite. No coefficient of a hard margin comes near this one, and its products
# with kernel values stay far from overflow.
_INFINITE_C = 1e100
_NO_ITERATION_LIMIT = 2**64 - 1

_NOT_FINITE = "The dual coefficients or intercepts are not finite"

_COST = [Interval(Real, 0, None, closed="right")]
_SHARE = [Interval(Real, 0, 1, closed="right")]


@dataclass(kw_only=True, eq=False, repr=False)
class _KernelSVM(Estimator):
    kernel: str | Kernel | Callable[[Any, Any], Any] = "rbf"
    degree: int = 3
    gamma: float | Literal["scale", "auto"] = "scale"
    coef0: float = 0.0
    tol: float = 1e-3
    shrinking: bool = True
    cache_size: float = 200
    verbose: bool | int = False
    max_iter: int = -1

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "kernel": [StrOptions(set(_FORMULAS)), callable],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "shrinking": ["boolean"],
        "cache_size": [Interval(Real, 0, None, closed="neither")],
        "verbose": ["verbose"],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
    }

    def fit(self, X: Samples, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "Self":
        """Fits the machine. A sample whose weight is 0 or less is left out."""
        return self._fit(X, y, sample_weight, None)

    @property
    def coef_(self) -> Matrix:
        """With a linear kernel, each function's weights. They cannot be changed."""
        if self.kernel != "linear":
            raise AttributeError("coef_ exists only with the linear kernel.")
        check_is_fitted(self)
        return _read_only(self._like_input(self._sign() * self._model.weights))

    # Converters, such as those to ONNX, read these. They have LIBSVM's signs.

    @property
    def _dual_coef_(self) -> Matrix:
        return self.dual_coef_

    @property
    def _intercept_(self) -> Floats:
        return self.intercept_

    @property
    def _n_support(self) -> NDArray[np.int32]:
        return self.n_support_

    def _sign(self) -> float:
        """What the library's functions are multiplied by in the attributes."""
        return 1.0

    def _examples(
        self, X: Samples, y: ArrayLike | None, weights: ArrayLike | None, groups: ArrayLike | None
    ) -> Examples:
        self._sparse = sparse.issparse(X) and not self._is_over_samples()
        examples = super()._examples(X, y, weights, groups)
        shape = examples.X.shape
        self.shape_fit_ = getattr(X, "shape", shape[:1]) if self._is_over_samples() else shape
        return examples

    def _weights(self, given: ArrayLike, rows: int) -> Floats:
        weights = as_vector(given, "sample_weight", rows)
        assert_all_finite(weights, input_name="sample_weight")
        weights = np.maximum(weights, 0)
        if not weights.any():
            raise ValueError("Invalid input - all samples have zero or negative weights.")
        return weights

    def _options(self, examples: Examples) -> dict[str, object]:
        # The library refuses a parameter that the kernel has not, where scikit-learn ignores it.
        if isinstance(self.kernel, Kernel):
            defaults = {name: getattr(_KernelSVM, name) for name in _FORMULAS["poly"]}
            used = [name for name, default in defaults.items() if getattr(self, name) != default]
        else:
            used = [] if callable(self.kernel) else list(_FORMULAS[self.kernel])
        self._gamma = self._resolved_gamma(examples.X) if "gamma" in used else 0.0
        formula = {"gamma": self._gamma, "degree": self.degree, "coef0": self.coef0}
        return {
            "kernel": self.kernel,
            **{name: formula[name] for name in used},
            "tolerance": self.tol,
            "shrinking": self.shrinking,
            "cache-mb": self.cache_size,
            "max-iterations": _NO_ITERATION_LIMIT if self.max_iter < 0 else max(self.max_iter, 1),
        }

    def _resolved_gamma(self, X: Matrix) -> float:
        if not isinstance(self.gamma, str):
            return self.gamma
        spread = Data(X).variance() if self.gamma == "scale" else 1.0
        if not math.isfinite(spread):
            raise ValueError(f"{_NOT_FINITE}: the variance of X overflows, so scale it.")
        return 1.0 / (int(X.shape[1]) * spread) if spread != 0 else 1.0

    def _solve(self, problem: Problem, previous: Model | None) -> Handle:
        try:
            return super()._solve(problem, previous)
        except MercerError as error:
            if "infeasible" in str(error):
                error.args = (f"The specified nu is infeasible: {error}",)
            elif "overflow" in str(error):
                error.args = (f"{_NOT_FINITE}: {error}",)
            raise

    def _adopt(self, model: Model, examples: Examples | None) -> None:
        super()._adopt(model, examples)
        support = model.support
        if self.kernel == "precomputed" or self._is_over_samples():
            vectors = np.empty((0, 0))
        elif not self._sparse:
            vectors = model.support_vectors
        elif examples is not None:
            vectors = self._like_input(examples.X[support].astype(np.float64))
        else:
            place = {row: at for at, row in enumerate(self.support_)}
            vectors = self.support_vectors_[[place[row] for row in support]]
        self.support_: NDArray[np.int32] = support
        self.n_support_ = np.array([len(support)], np.int32)
        # Changing these would not change the model, so that is refused.
        self.support_vectors_: Matrix = _read_only(vectors)
        self.dual_coef_ = _read_only(self._like_input(self._sign() * model.coefficients))
        self.intercept_: Floats = self._sign() * model.offsets + 0.0
        if examples is not None:
            self.fit_status_ = int(not self.report_.converged)
            self.n_iter_: Any = self.report_.iterations

    def _like_input(self, values: Matrix) -> Matrix:
        if not self._sparse:
            return values
        wants_arrays = sklearn.get_config().get("sparse_interface") == "sparray"
        return (sparse.csr_array if wants_arrays else sparse.csr_matrix)(values)

    def _warn(self) -> None:
        sentences = self.report_.warnings
        if self.fit_status_ and 0 <= self.max_iter <= np.max(self.n_iter_):
            stopped = f"Solver terminated early (max_iter={self.max_iter})."
            advice = "Consider pre-processing your data with StandardScaler or MinMaxScaler."
            sentences = (f"{stopped}  {advice} {'; '.join(sentences)}",)
        warn(sentences, self.report_.converged)
        # Whoever patches scikit-learn is not told otherwise that a result can differ.
        is_indefinite = self.kernel == "sigmoid" or (self.kernel == "poly" and self.coef0 < 0)
        if is_indefinite and sklearn.svm.SVC is SVC:
            warn(["This kernel allows local optima, and Mercer's may not be scikit-learn's."])

    def _evaluate(self, X: Samples, output: int) -> Floats:
        if sparse.issparse(X) and not (getattr(self, "_sparse", True) or self._is_over_samples()):
            name = type(self).__name__
            raise ValueError(f"cannot use sparse input in {name!r} trained on dense data")
        return super()._evaluate(X, output)


@dataclass(kw_only=True, eq=False, repr=False)
class _KernelSVC(ClassifierMixin, _KernelSVM):
    probability: bool = False
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    decision_function_shape: Literal["ovr", "ovo"] = "ovr"
    break_ties: bool = False
    random_state: RandomState = None

    _parameter_constraints: ClassVar[dict[str, Any]] = _KernelSVM._parameter_constraints | {
        # scikit-learn 1.9's default, which copies of its parameters bring along.
        "probability": ["boolean", Hidden(StrOptions({"deprecated"}))],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
    }

    def decision_function(self, X: Samples) -> Floats:
        """With two classes, one score, positive for the second.

        With more, "ovr" gives each class's votes plus a fraction that breaks ties, and "ovo" the
        score of each pair of classes, positive for its first.
        """
        scores = self._evaluate(X, lib.MERCER_OUTPUT_PAIR_SCORES)
        if len(self.classes_) == 2:
            return scores.ravel()
        if self.decision_function_shape == "ovo":
            return -scores
        return np.asarray(_ovr_decision_function(scores > 0, scores, len(self.classes_)))

    def predict(self, X: Samples) -> NDArray[Any]:
        """The class with the most votes. A tie goes to the first, unless `break_ties` is set."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and len(self.classes_) > 2:
            chosen = self.decision_function(X).argmax(axis=1)
        elif self._is_calibrated:
            # The library's labels would follow the probabilities, and scikit-learn's do not.
            votes = self._scores(X)
            chosen = votes.argmax(axis=1) if votes.ndim == 2 else (votes >= 0).astype(np.intp)
        else:
            return self._classes.decode(self._predictions(X))
        return np.asarray(self.classes_[chosen])

    def _has_probabilities(self) -> bool:
        return bool(self.probability) and str(self.probability) != "deprecated"

    def _offers_probabilities(self) -> bool:
        if not self._has_probabilities():
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Samples) -> Floats:
        """Each class's probability, by Platt's method on five folds."""
        check_is_fitted(self)
        if not self._is_calibrated:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._evaluate(X, lib.MERCER_OUTPUT_PROBABILITIES)

    @available_if(_offers_probabilities)
    def predict_log_proba(self, X: Samples) -> Floats:
        """The logarithms of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))

    @property
    def probA_(self) -> Floats:
        """For each pair, A in 1 / (1 + exp(A f + B)), the probability of its first class.

        f is the pair's score, positive for that class. It is empty without probabilities, and if
        the fit warned that they say little.
        """
        check_is_fitted(self)
        return -self._model.series("platt_slopes")

    @property
    def probB_(self) -> Floats:
        """For each pair, the B that goes with `probA_`."""
        check_is_fitted(self)
        return self._model.series("platt_intercepts")

    @property
    def _dual_coef_(self) -> Matrix:
        return _read_only(-self._sign() * self.dual_coef_)

    @property
    def _intercept_(self) -> Floats:
        return np.asarray(_read_only(-self._sign() * self.intercept_))

    def _sign(self) -> float:
        # A pair is positive for its second class, but in scikit-learn only if it is the only one.
        return 1.0 if len(self.classes_) == 2 else -1.0

    def _options(self, examples: Examples) -> dict[str, object]:
        classes, labels = examples.classes, examples.labels
        assert classes is not None and labels is not None
        if self.class_weight == "balanced":
            present = {"classes": classes.labels, "y": labels}
            self.class_weight_: Floats = compute_class_weight("balanced", **present)
        else:
            self.class_weight_ = classes.weights(self.class_weight or {})
        if examples.weights is not None and np.ptp(labels[examples.weights > 0]) == 0:
            raise ValueError(self._ONE_CLASS_LEFT)
        options = super()._options(examples) | {"vote-ties": "first"}
        if self.class_weight is not None:
            options["class-weight"] = classes.weight_options(self._class_factors())
        self._is_calibrated = self._has_probabilities()
        if self._is_calibrated:
            options |= {"calibration": "platt", "seed": seed(self.random_state)}
        return options

    def _class_factors(self) -> Floats:
        return self.class_weight_

    def _adopt(self, model: Model, examples: Examples | None) -> None:
        super()._adopt(model, examples)
        self.n_support_ = model.support_counts
        if examples is not None and examples.classes is not None:
            self.n_iter_ = model.by_problem("iterations").astype(np.int32)
            self.class_weight_ = self.class_weight_[np.isin(examples.classes.labels, model.labels)]


@dataclass(kw_only=True, eq=False, repr=False)
class SVC(_KernelSVC):
    """C-support vector classification, in place of `sklearn.svm.SVC`.

    The parameters and attributes are scikit-learn's. `kernel` may also be a `mercer.Kernel`, and
    `report_` tells how the fit ended. A class whose weight is 0 is left out, also of `classes_`.
    """

    __module__ = "mercer.svm"

    C: float = 1.0

    _parameter_constraints: ClassVar[dict[str, Any]] = _KernelSVC._parameter_constraints | {
        "C": _COST
    }
    _ONE_CLASS_LEFT = "Invalid input - all samples with positive weights belong to the same class."

    def _machine(self) -> str:
        return "c-svc"

    def _options(self, examples: Examples) -> dict[str, object]:
        return super()._options(examples) | {"C": min(self.C, _INFINITE_C)}


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVC(_KernelSVC):
    """Nu-support vector classification, in place of `sklearn.svm.NuSVC`.

    It is as `SVC`, with `nu` for `C`. As in scikit-learn, `class_weight` does not enter the
    problem, which brings a warning; but a class whose weight is 0 is left out.
    """

    __module__ = "mercer.svm"

    nu: float = 0.5

    _parameter_constraints: ClassVar[dict[str, Any]] = _KernelSVC._parameter_constraints | {
        "nu": _SHARE
    }
    _ONE_CLASS_LEFT = "The specified nu is infeasible, as only one class has positive weights."

    def _machine(self) -> str:
        return "nu-svc"

    def _options(self, examples: Examples) -> dict[str, object]:
        return super()._options(examples) | {"nu": self.nu}

    def _class_factors(self) -> Floats:
        factors: Floats = np.sign(self.class_weight_)
        if (factors != self.class_weight_).any():
            warn(["As in scikit-learn, class_weight has no effect on NuSVC; use sample_weight."])
        return factors


@dataclass(kw_only=True, eq=False, repr=False)
class _KernelSVR(RegressorMixin, _KernelSVM):
    C: float = 1.0

    _parameter_constraints: ClassVar[dict[str, Any]] = _KernelSVM._parameter_constraints | {
        "C": _COST
    }

    def predict(self, X: Samples) -> Floats:
        """The function's value for each sample."""
        return self._predictions(X)

    def _options(self, examples: Examples) -> dict[str, object]:
        return super()._options(examples) | {"C": min(self.C, _INFINITE_C)}


@dataclass(kw_only=True, eq=False, repr=False)
class SVR(_KernelSVR):
    """Epsilon-support vector regression, in place of `sklearn.svm.SVR`.

    The parameters and attributes are scikit-learn's. `kernel` may also be a `mercer.Kernel`, and
    `report_` tells how the fit ended.
    """

    __module__ = "mercer.svm"

    epsilon: float = 0.1

    _parameter_constraints: ClassVar[dict[str, Any]] = _KernelSVR._parameter_constraints | {
        "epsilon": [Interval(Real, 0, None, closed="left")]
    }

    def _machine(self) -> str:
        return "epsilon-svr"

    def _options(self, examples: Examples) -> dict[str, object]:
        return super()._options(examples) | {"epsilon": self.epsilon}


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVR(_KernelSVR):
    """Nu-support vector regression, in place of `sklearn.svm.NuSVR`.

    It is as `SVR`, with `nu` for `epsilon`.
    """

    __module__ = "mercer.svm"

    nu: float = 0.5

    _parameter_constraints: ClassVar[dict[str, Any]] = _KernelSVR._parameter_constraints | {
        "nu": _SHARE
    }

    def _machine(self) -> str:
        return "nu-svr"

    def _options(self, examples: Examples) -> dict[str, object]:
        return super()._options(examples) | {"nu": self.nu}


@dataclass(kw_only=True, eq=False, repr=False)
class OneClassSVM(OutlierMixin, _KernelSVM):
    """Novelty detection, in place of `sklearn.svm.OneClassSVM`.

    The parameters and attributes are scikit-learn's. `kernel` may also be a `mercer.Kernel`, and
    `report_` tells how the fit ended.
    """

    __module__ = "mercer.svm"

    nu: float = 0.5

    _parameter_constraints: ClassVar[dict[str, Any]] = _KernelSVM._parameter_constraints | {
        "nu": _SHARE
    }

    def fit(
        self, X: Samples, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> "Self":
        """Finds the region that holds most of the samples. `y` is not used."""
        return self._fit(X, None, sample_weight, None)

    def decision_function(self, X: Samples) -> Floats:
        """Each sample's score, which is positive inside the region."""
        return self._scores(X)

    def score_samples(self, X: Samples) -> Floats:
        """The scores before `offset_` is subtracted."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Samples) -> NDArray[np.intp]:
        """1 for a sample inside the region, and -1 for one outside."""
        return self._predictions(X).astype(np.intp)

    def _machine(self) -> str:
        return "one-class"

    def _options(self, examples: Examples) -> dict[str, object]:
        return super()._options(examples) | {"nu": self.nu, "boundary": "exact"}

    def _adopt(self, model: Model, examples: Examples | None) -> None:
        super()._adopt(model, examples)
        self.offset_: Floats = -self.intercept_


def _read_only(values: Matrix) -> Matrix:
    (values.data if sparse.issparse(values) else values).flags.writeable = False
    return values
