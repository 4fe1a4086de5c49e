"""Every machine of the library as an estimator, with the library's own options and defaults."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    DensityMixin,
    OutlierMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from mercer._base import (
    Estimator,
    Examples,
    Problem,
    RandomState,
    available_if,
    class_weight_option,
    seed,
)
from mercer._data import Samples
from mercer._kernel import Kernel
from mercer._labels import Classes
from mercer._library import Floats, Handle, MercerError, array, c_text, check, create, lib, text
from mercer._model import Model
from mercer._params import library_name, option_text

if TYPE_CHECKING:
    from typing_extensions import Self

#: The parameters that have scikit-learn's name, and not the option's.
OPTION_OF = {
    "cache_size": "cache-mb",
    "max_iter": "max-iterations",
    "n_components": "components",
    "n_jobs": "threads",
    "random_state": "seed",
    "tol": "tolerance",
}
_NOT_OPTIONS = ("machine", "options", "strings", "verbose", "warm_start")

# The library checks the values of its options. These check what Python alone can get wrong.
_NUMBER, _WHOLE, _WORD = [Real, None], [Integral, None], [str, None]
_CONSTRAINTS: dict[str, Any] = {
    **dict.fromkeys(("C", "bandwidth", "cache_size", "coef0", "epsilon", "gamma"), _NUMBER),
    **dict.fromkeys(("max_seconds", "nu", "regularization", "threshold", "tol"), _NUMBER),
    **dict.fromkeys(("interval", "score_threshold"), _NUMBER),
    **dict.fromkeys(("basis", "degree", "epochs", "max_iter", "n_components"), _WHOLE),
    **dict.fromkeys(("calibration", "estimator", "impute", "multiclass", "scale"), _WORD),
    **dict.fromkeys(("device", "strings"), _WORD),
    "averaged": ["boolean", None],
    "class_weight": [StrOptions({"balanced"}), dict, None],
    "kernel": [str, callable, None],
    "n_jobs": [
        Interval(Integral, None, -1, closed="right"),
        Interval(Integral, 1, None, closed="left"),
        None,
    ],
    "options": [dict, None],
    "positive_class": "no_validation",
    "random_state": ["random_state"],
    "verbose": ["verbose"],
    "warm_start": ["boolean"],
}


def option_of(parameter: str) -> str:
    return OPTION_OF.get(parameter, library_name(parameter))


def _class_text(value: Any, classes: Classes | None) -> str:
    if classes is not None:
        return classes.text(value)
    return value if isinstance(value, str) else repr(float(value))


@dataclass(kw_only=True, eq=False, repr=False)
class Machine(Estimator):
    """A parameter that is None is left to the library, and one that it cannot honour is refused.

    X may be a frame with text columns. With `impute`, it may have missing cells.
    """

    impute: Literal["none", "mean", "median"] | None = None
    scale: Literal["none", "range", "standard", "sample", "max-abs", "min-max"] | None = None
    max_seconds: float | None = None
    cache_size: float | None = None
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: bool | int = False
    options: Mapping[str, Any] | None = None

    _parameter_constraints: ClassVar[dict[str, Any]] = _CONSTRAINTS
    #: The library's machines that the class serves.
    _MACHINES: ClassVar[tuple[str, ...]]
    _TAKES_TABLES = True

    def with_option(self, name: str, value: Any) -> "Self":
        """A fitted copy with a new `positive_class`, `threshold`, `score_threshold` or `interval`.

        Those need no new fit. Either threshold replaces the other.
        """
        model, option = self._fitted(), library_name(name)
        is_class = option == "positive-class"
        words = (
            _class_text(value, getattr(self, "_classes", None))
            if is_class
            else option_text(name, value)
        )
        handle = create(
            "model", lib.mercer_model_with_option, model.handle, c_text(option), c_text(words)
        )
        adjusted = copy.copy(self).set_params(**{option.replace("-", "_"): value})
        for other in {"threshold", "score_threshold"} & self.get_params().keys():
            now = text(lib.mercer_model_option, handle, c_text(library_name(other)))
            adjusted.set_params(**{other: float(now) if now else None})
        adjusted._adopt(Model(handle, model.kernel), None)
        return cast("Self", adjusted)

    @property
    def imputed_values_(self) -> Floats:
        """What a missing number in each column becomes. It is empty without `impute`."""
        return array(lib.mercer_model_imputed_values, self._fitted().handle)

    @property
    def support_(self) -> NDArray[np.int32]:
        """Each support vector's position among the training samples."""
        return self._fitted().support

    @property
    def support_vectors_(self) -> Floats:
        """The support vectors, dense and unscaled."""
        return self._fitted().support_vectors

    @property
    def dual_coef_(self) -> Floats:
        """A column for each support vector, and a row for each function.

        One-vs-one has instead a row for each class but the support vector's own.
        """
        return self._fitted().coefficients

    @property
    def coef_(self) -> Floats:
        """With a linear kernel, each function's weights, in the data's own units."""
        try:
            return self._fitted().weights
        except MercerError as error:
            raise AttributeError(f"There is no coef_: {error}") from None

    @property
    def intercept_(self) -> Floats:
        """Each function's offset: with `coef_` if there is one, and else with `dual_coef_`."""
        try:
            return self._fitted().intercepts
        except MercerError:
            return self._model.offsets

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model

    def _machine(self) -> str:
        machine: str = getattr(self, "machine", self._MACHINES[0])
        if machine not in self._MACHINES:
            raise ValueError(f"machine is {machine!r} but must be one of {self._MACHINES}.")
        return machine

    def _options(self, examples: Examples) -> dict[str, object]:
        parameters = self.get_params(deep=False)
        options = {option_of(k): v for k, v in parameters.items() if k not in _NOT_OPTIONS}
        options["seed"] = seed(self.random_state)
        if examples.classes is not None and "class_weight" in parameters:
            options["class-weight"] = class_weight_option(self.class_weight, examples.classes)
        if options.get("positive-class") is not None:
            options["positive-class"] = _class_text(options["positive-class"], examples.classes)
        for name, value in (self.options or {}).items():
            if library_name(name) in options:
                raise ValueError(f"options has {name!r}, which is set by a parameter of its own.")
            options[library_name(name)] = value
        return options


@dataclass(kw_only=True, eq=False, repr=False)
class _KernelMachine(Machine):
    kernel: str | Kernel | Callable[[Any, Any], Any] = "rbf"
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    #: The frame's column that a string kernel sees, if it has several of text.
    strings: str | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _SVM(_KernelMachine):
    nu: float | None = None
    tol: float | None = None
    max_iter: int | None = None
    warm_start: bool = False
    #: Where it fits and predicts. Like `n_jobs`, it can be changed after the fit.
    device: Literal["cpu", "gpu"] | None = None

    @property
    def n_iter_(self) -> int:
        """The solver's steps, in all its problems."""
        return int(self._fitted().figure("iterations"))

    def _solve(self, problem: Problem, previous: Model | None) -> Handle:
        if self.warm_start and previous is not None:
            check(lib.mercer_params_set_start(problem.params, previous.handle))
        return super()._solve(problem, previous)

    def _evaluate(self, X: Samples, output: int) -> Floats:
        model, device = self.__dict__.get("_model"), self.device or "cpu"
        if model is not None and model.device != device:
            moved = model.handle, b"device", c_text(device)
            self._model = Model(create("model", lib.mercer_model_with_option, *moved), model.kernel)
        return super()._evaluate(X, output)


@dataclass(kw_only=True, eq=False, repr=False)
class _Classifier(ClassifierMixin, _KernelMachine):
    calibration: Literal["none", "platt", "temperature", "isotonic"] | None = None
    positive_class: Any = None
    threshold: float | None = None
    score_threshold: float | None = None

    def fit(
        self,
        X: Samples,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> "Self":
        """Fits the machine. Samples of one group share a fold of the calibration."""
        return self._fit(X, y, sample_weight, groups)

    def predict(self, X: Samples) -> NDArray[Any]:
        """Each sample's class. With a calibration, it follows the probabilities."""
        labels = self._predictions(X)
        return self._classes.decode(labels)

    def decision_function(self, X: Samples) -> Floats:
        """A score for each class; or with two classes one score, positive for the second."""
        return self._scores(X)

    def _offers_probabilities(self) -> bool:
        if self.calibration in (None, "none"):
            raise AttributeError("Probabilities need the parameter calibration, such as 'platt'.")
        return True

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Samples) -> Floats:
        """Each class's probability."""
        return self._evaluate(X, lib.MERCER_OUTPUT_PROBABILITIES)

    @available_if(_offers_probabilities)
    def predict_log_proba(self, X: Samples) -> Floats:
        """The logarithms of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))


class _Unsupervised(Machine):
    def fit(self, X: Samples, y: object = None, sample_weight: ArrayLike | None = None) -> "Self":
        """Fits the machine. `y` is not used."""
        return self._fit(X, None, sample_weight, None)


class _Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Machine):
    def transform(self, X: Samples) -> Floats:
        """Each sample's coordinate along each component."""
        return self._evaluate(X, lib.MERCER_OUTPUT_PROJECTIONS)

    @property
    def eigenvalues_(self) -> Floats:
        """Each component's eigenvalue, falling."""
        return self._fitted().series("eigenvalues")

    @property
    def _n_features_out(self) -> int:
        return self._fitted().width(lib.MERCER_OUTPUT_PROJECTIONS)


@dataclass(kw_only=True, eq=False, repr=False)
class KernelClassifier(_Classifier, _SVM):
    """Any of the classifying SVMs, with all of the library's options.

    `machine` is "c-svc", "l2-svc" (the squared hinge), "nu-svc", or one of the true multi-class
    machines "crammer-singer", "weston-watkins" and "lee-lin-wahba". A parameter that is None has
    the library's default, and `options` sets those that have no parameter here. The first two also
    take a matrix `y` of 0 and 1, with a column for each of several labels.
    """

    __module__ = "mercer"

    machine: str = "c-svc"
    C: float | None = None
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    multiclass: Literal["one-vs-one", "one-vs-all"] | None = None

    _MACHINES = ("c-svc", "l2-svc", "nu-svc", "crammer-singer", "weston-watkins", "lee-lin-wahba")


@dataclass(kw_only=True, eq=False, repr=False)
class KernelRegressor(RegressorMixin, _SVM):
    """The machine "epsilon-svr" or "nu-svr", with parameters as for `KernelClassifier`.

    `y` may have a column for each of several targets. With `interval`, such as 0.9, the fit also
    measures held-out residuals for `predict_interval`.
    """

    __module__ = "mercer"

    machine: str = "epsilon-svr"
    C: float | None = None
    epsilon: float | None = None
    interval: float | None = None

    _MACHINES = ("epsilon-svr", "nu-svr")

    def fit(self, X: Samples, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "Self":
        """Fits the machine."""
        return self._fit(X, y, sample_weight, None)

    def predict(self, X: Samples) -> Floats:
        """The function's value for each sample."""
        return self._predictions(X)

    def predict_interval(self, X: Samples) -> Floats:
        """The two ends of each prediction's interval, along the last axis."""
        ends = self._evaluate(X, lib.MERCER_OUTPUT_INTERVALS)
        return ends if ends.shape[1] == 2 else ends.reshape(len(ends), -1, 2)


@dataclass(kw_only=True, eq=False, repr=False)
class NoveltyDetector(OutlierMixin, _Unsupervised, _SVM):
    """The one-class SVM, with parameters as for `KernelClassifier`.

    Unlike `svm.OneClassSVM`, it counts the samples on its boundary as inside, so it rejects at most
    a share `nu` of the training samples.
    """

    __module__ = "mercer"

    positive_class: Any = None
    score_threshold: float | None = None

    _MACHINES = ("one-class",)

    def predict(self, X: Samples) -> NDArray[np.intp]:
        """1 for an ordinary sample, and -1 for a novel one."""
        return self._predictions(X).astype(np.intp)

    def decision_function(self, X: Samples) -> Floats:
        """Each sample's score, which is positive for an ordinary one."""
        return self._scores(X)

    def score_samples(self, X: Samples) -> Floats:
        """The scores before `offset_` is subtracted."""
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> float:
        """The value of `score_samples` on the boundary."""
        return -float(self._fitted().offsets[0])


@dataclass(kw_only=True, eq=False, repr=False)
class KernelPCA(_Projection, _Unsupervised, _KernelMachine):
    """Kernel principal component analysis. It keeps two components unless told otherwise."""

    __module__ = "mercer"

    n_components: int | None = None
    tol: float | None = None

    _MACHINES = ("kernel-pca",)
    _LEAST_SAMPLES = 2

    @property
    def explained_variance_ratio_(self) -> Floats:
        """Each component's share of the variance in feature space."""
        return self._fitted().series("explained_variance")


@dataclass(kw_only=True, eq=False, repr=False)
class KernelLDA(_Projection, _Classifier):
    """Kernel Fisher discriminant analysis, which both classifies and projects.

    `basis` builds the directions from at most so many samples, which large sets need.
    """

    __module__ = "mercer"

    n_components: int | None = None
    regularization: float | None = None
    basis: int | None = None

    _MACHINES = ("kernel-lda",)


@dataclass(kw_only=True, eq=False, repr=False)
class Perceptron(_Classifier):
    """The kernel perceptron, averaged over its steps unless `averaged` is False.

    A sample's weight is the size of its steps. There are no offsets: add a constant to the kernel.
    """

    __module__ = "mercer"

    epochs: int | None = None
    averaged: bool | None = None
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    _MACHINES = ("perceptron",)

    @property
    def mistakes_(self) -> NDArray[np.intp]:
        """The number of mistakes in each epoch."""
        return self._fitted().series("mistakes").astype(np.intp)


@dataclass(kw_only=True, eq=False, repr=False)
class KernelDensity(DensityMixin, _Unsupervised):
    """A density as a mixture of Gaussians at a few of the samples.

    `estimator` "ise" minimises the integrated squared error, and "cdf" follows the empirical
    distribution function. The bandwidth is chosen from the data unless it is given.
    """

    __module__ = "mercer"

    bandwidth: float | None = None
    estimator: Literal["ise", "cdf"] | None = None
    positive_class: Any = None
    tol: float | None = None

    _MACHINES = ("density",)
    _LEAST_SAMPLES = 2

    def score_samples(self, X: Samples) -> Floats:
        """The logarithm of the density at each sample."""
        return self._evaluate(X, lib.MERCER_OUTPUT_LOG_DENSITIES).ravel()

    def score(self, X: Samples, y: object = None) -> float:
        """The samples' total log-likelihood."""
        return float(self.score_samples(X).sum())

    @property
    def bandwidth_(self) -> float:
        """The Gaussians' standard deviation, after any scaling."""
        return self._fitted().figure("bandwidth")


#: The class that serves each of the library's machines.
CLASS_OF: dict[str, type[Machine]] = {
    machine: kind
    for kind in (
        KernelClassifier,
        KernelRegressor,
        NoveltyDetector,
        KernelPCA,
        KernelLDA,
        Perceptron,
        KernelDensity,
    )
    for machine in kind._MACHINES
}
