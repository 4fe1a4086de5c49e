"""What every estimator shares: checking its input, posing the problem, and asking the model.

Estimators are dataclasses, so that each parameter is declared once, with its type and default.
"""

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_consistent_length, column_or_1d, metaestimators
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _num_samples, check_is_fitted, validate_data

from mercer._data import AS_MATRIX, Data, Matrix, Samples, as_vector, is_matrix
from mercer._kernel import Kernel
from mercer._labels import Classes
from mercer._library import Floats, Handle, MercerError, create, lib, pointer, texts
from mercer._model import Model, Path, Report
from mercer._params import new_params
from mercer._progress import progress
from mercer._tables import Table, are_strings, has_text, is_frame, with_strings
from mercer._threads import threads

if TYPE_CHECKING:
    from typing_extensions import Self

RandomState = int | np.random.RandomState | None
_Method = TypeVar("_Method")


@dataclass
class Examples:
    """Checked training input."""

    X: Matrix
    labels: Floats | None
    weights: Floats | None
    classes: Classes | None
    groups: ArrayLike | None
    #: Their names, if each sample has several labels.
    targets: list[str] | None = None


class Problem:
    """Examples and options in the library's form."""

    def __init__(self, params: Handle, examples: Examples, imputes: bool = False) -> None:
        self.params, self.examples, self.data = params, examples, Data(examples.X, imputes)
        if examples.targets is not None:
            self.data.set_target_names(examples.targets)
        if examples.weights is not None:
            self.data.set_weights(examples.weights)
        if examples.groups is not None:
            self.data.set_groups(examples.groups)
        if examples.classes is not None and examples.classes.names is not None:
            self.data.set_class_names(examples.classes.names)

    @property
    def labelled(self) -> tuple[Handle, Handle, int]:
        """A call's arguments `data`, `labels` and `count`."""
        labels = self.examples.labels
        return self.data.handle, pointer(labels), 0 if labels is None else labels.size


class Estimator(BaseEstimator):
    """A subclass names its machine and gives its options."""

    _parameter_constraints: ClassVar[dict[str, Any]]
    _LEAST_SAMPLES: ClassVar[int] = 1
    #: Whether it takes text columns and several labels, which scikit-learn's namesakes refuse.
    _TAKES_TABLES: ClassVar[bool] = False

    _model: Model
    _classes: Classes
    # The training samples, if a callable kernel needs them again.
    _samples: Samples

    classes_: NDArray[Any]
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    report_: Report

    def _machine(self) -> str:
        raise NotImplementedError

    def _options(self, examples: Examples) -> dict[str, object]:
        raise NotImplementedError

    def _adopt(self, model: Model, examples: Examples | None) -> None:
        """Becomes fitted. A model that was loaded or compressed comes without its examples."""
        self._model, self.report_ = model, model.report()
        if examples is not None and examples.classes is not None and is_classifier(self):
            self._classes = examples.classes.only(model.labels)
        if is_classifier(self):
            self.classes_ = self._classes.values

    @property
    def support_strings_(self) -> list[str]:
        """With a string kernel, the support vectors' strings."""
        check_is_fitted(self)
        if not self._model.takes_strings:
            raise AttributeError("support_strings_ exists only with a string kernel.")
        return texts(lib.mercer_model_support_strings, self._model.handle)

    def save(self, path: Path, *, format: str = "mercer") -> None:
        """Writes the model's file, for `mercer.load`, the command line and the other languages.

        The format is "mercer", "libsvm", or for a linear model "liblinear".
        """
        check_is_fitted(self)
        self._model.save(path, format, getattr(self, "feature_names_in_", None))

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._kernel() == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        tags.input_tags.allow_nan = self._imputes()
        return tags

    def _imputes(self) -> bool:
        return getattr(self, "impute", None) not in (None, "none")

    def _kernel(self) -> Any:
        return getattr(self, "kernel", None)

    def _is_over_samples(self) -> bool:
        """Whether the kernel is a callable that gives the Gram matrix of two sets of samples."""
        return callable(kernel := self._kernel()) and not isinstance(kernel, Kernel)

    def _takes_strings(self) -> bool:
        kernel = self._kernel()
        if isinstance(kernel, str):
            # A kernel that cannot be read is refused later, with the other options.
            with contextlib.suppress(ValueError):
                kernel = Kernel(kernel)
        is_named = getattr(self, "strings", None) is not None
        return is_named or (isinstance(kernel, Kernel) and kernel.takes_strings())

    def _threads(self) -> int | None:
        return threads(getattr(self, "n_jobs", None))

    def _progress(self) -> tuple[Handle, Handle]:
        return progress(type(self).__name__ if self.verbose else None)

    def _fit(
        self, X: Samples, y: ArrayLike | None, weights: ArrayLike | None, groups: ArrayLike | None
    ) -> "Self":
        # A fit that fails must not leave the old model beside the new input's width and names.
        previous = self.__dict__.pop("_model", None)
        problem = self._problem(X, y, weights, groups)
        return self._finish(self._solve(problem, previous), problem.examples)

    def _problem(
        self, X: Samples, y: ArrayLike | None, weights: ArrayLike | None, groups: ArrayLike | None
    ) -> Problem:
        self._validate_params()
        examples = self._examples(X, y, weights, groups)
        if y is not None and examples.labels is None:
            # A machine that learns without labels is judged by them.
            examples = labelled(self, examples.X, y, examples.weights, groups)
        return Problem(self._params(examples), examples, self._imputes())

    def _params(self, examples: Examples) -> Handle:
        options = self._options(examples) | {"threads": self._threads()}
        if self._is_over_samples():
            options["kernel"] = "precomputed"
        return new_params(self._machine(), options)

    def _solve(self, problem: Problem, previous: Model | None) -> Handle:
        arguments = problem.params, *problem.labelled, *self._progress()
        return create("model", lib.mercer_fit_observed, *arguments)

    def _finish(self, handle: Handle, examples: Examples) -> "Self":
        kernel = self._kernel()
        self._adopt(Model(handle, kernel if isinstance(kernel, Kernel) else None), examples)
        if self.verbose:
            report = self.report_
            print(
                f"[{type(self).__name__}] {'Converged' if report.converged else 'Stopped'} in "
                f"{report.fit_seconds:.1f} s: {report.iterations} iterations, "
                f"{report.support_vectors} support vectors"
            )
        self._warn()
        return self

    def _warn(self) -> None:
        warn(self.report_.warnings, self.report_.converged)

    def _examples(
        self, X: Samples, y: ArrayLike | None, weights: ArrayLike | None, groups: ArrayLike | None
    ) -> Examples:
        is_supervised = is_classifier(self) or is_regressor(self)
        if self._kernel() == "precomputed" and sparse.issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported.")
        targets = _target_names(y) if self._TAKES_TABLES and is_supervised else None
        if self._TAKES_TABLES and is_supervised:
            _refuse_missing(y)
        checks = _matrix_checks(self._imputes())
        is_table = self._TAKES_TABLES and is_frame(X) and has_text(X)
        if self._is_over_samples() or are_strings(X) or self._takes_strings():
            if is_supervised:
                check_consistent_length(X, y := y if targets else column_or_1d(y, warn=True))
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
            if self._is_over_samples():
                self._samples = X
                X = self._gram(X)
            else:
                X = with_strings(X, getattr(self, "strings", None))
        elif is_table and (table := Table(X)).has_words:
            if is_supervised:
                check_consistent_length(X, y := y if targets else column_or_1d(y, warn=True))
            validate_data(self, X, skip_check_array=True, **({"y": y} if is_supervised else {}))
            X = table
        elif is_supervised:
            X, y = validate_data(self, X, y, multi_output=bool(targets), **checks)
        else:
            X = validate_data(self, X, ensure_min_samples=self._LEAST_SAMPLES, **checks)

        labels = classes = None
        if is_classifier(self):
            check_classification_targets(y)
            values, positions = np.unique(np.asarray(y), return_inverse=True)
            if len(values) < 2:
                raise ValueError("A classifier needs at least two classes, but y has 1 class.")
            classes = Classes.of(values)
            labels = classes.labels[positions.ravel()]
        elif y is not None and is_supervised:
            labels = as_vector(
                np.ravel(y) if targets else y, "y", X.shape[0] * len(targets or [""])
            )
        weights = None if weights is None else self._weights(weights, X.shape[0])
        return Examples(X, labels, weights, classes, groups, targets)

    def _weights(self, given: ArrayLike, rows: int) -> Floats:
        if not (weights := as_vector(given, "sample_weight", rows)).any():
            raise ValueError("Every sample's weight is zero.")
        return weights

    def _gram(self, X: Samples) -> Matrix:
        values = self._kernel()(X, self._samples)
        values = values.toarray() if sparse.issparse(values) else values
        values = check_array(values, dtype=AS_MATRIX["dtype"], input_name="The kernel's result")
        if values.shape != (shape := (_num_samples(X), _num_samples(self._samples))):
            raise ValueError(f"The kernel's function gave the shape {values.shape}, not {shape}.")
        return values

    def _matrix(self, X: Samples) -> Matrix:
        """New samples, checked against the training samples."""
        check_is_fitted(self)
        if self._is_over_samples():
            return self._gram(X)
        names, checks = self._model.feature_names, _matrix_checks(self._model.imputes)
        if self._model.takes_strings:
            column = self._model.string_column if is_frame(X) else None
            return with_strings(X, column, names if column else None)
        # A model that knows a table's columns finds them itself, and takes them expanded too.
        if names and is_frame(X):
            return Table(X, names)
        if names and len(names) != self._model.columns:
            return check_array(X, input_name="X", **checks)
        return validate_data(self, X, reset=False, **checks)

    def _evaluate(self, X: Samples, output: int) -> Floats:
        state = self.__dict__
        is_plain = "_model" in state and "feature_names_in_" not in state
        if is_plain and is_matrix(X) and not self._is_over_samples():
            # scikit-learn's checks take longer than scoring a row. The library makes its own, so
            # they are needed only to word a refusal as scikit-learn's users know it.
            try:
                return self._model.evaluate(X, output, self._threads())
            except MercerError as error:
                if error._status != lib.MERCER_ERROR_INVALID_DATA:
                    raise
        X = self._matrix(X)
        return self._model.evaluate(X, output, self._threads())

    def _predictions(self, X: Samples) -> Floats:
        labels = self._evaluate(X, lib.MERCER_OUTPUT_LABELS)
        return labels.ravel() if labels.shape[1] == 1 else labels

    def _scores(self, X: Samples) -> Floats:
        """A score for each class, or as in scikit-learn just one where there are two or none."""
        scores = self._evaluate(X, lib.MERCER_OUTPUT_SCORES)
        if scores.shape[1] == 2 and not self._model.target_names:
            return scores[:, 1] - scores[:, 0]
        return scores.ravel() if scores.shape[1] == 1 else scores


def _matrix_checks(imputes: bool) -> dict[str, Any]:
    return AS_MATRIX | {"ensure_all_finite": "allow-nan" if imputes else True}


def _target_names(y: Any) -> list[str] | None:
    """A name for each column of `y`, if it has several."""
    shape = () if sparse.issparse(y) else np.asarray(y).shape
    if len(shape) != 2 or shape[1] < 2:
        return None
    return [str(name) for name in getattr(y, "columns", range(shape[1]))]


def _refuse_missing(y: Any) -> None:
    """Refuses None, NaN and pandas' NA among labels of text, which NumPy would fail to sort."""
    if y is None or sparse.issparse(y) or (labels := np.asarray(y)).dtype != object:
        return
    for at, label in enumerate(labels.flat):
        if not isinstance(label, str) and str(label) in ("None", "nan", "<NA>"):
            raise ValueError(f"y has a missing label at position {at}. Leave out such samples.")


def labelled(
    estimator: Estimator,
    X: Matrix,
    y: ArrayLike | None,
    weights: ArrayLike | None,
    groups: ArrayLike | None,
) -> Examples:
    """Checked samples with the labels that are to judge an estimator, whatever their classes."""
    _refuse_missing(y)
    rows, targets, labels, classes = X.shape[0], _target_names(y), None, None
    if y is not None and is_regressor(estimator):
        labels = as_vector(np.ravel(y), "y", rows * len(targets or [""]))
    elif y is not None:
        values, positions = np.unique(np.ravel(y), return_inverse=True)
        classes = Classes.of(values)
        labels = classes.labels[positions]
    checked = None if weights is None else as_vector(weights, "sample_weight", rows)
    return Examples(X, labels, checked, classes, groups, targets)


def available_if(check: Callable[[Any], bool]) -> Callable[[_Method], _Method]:
    """scikit-learn's decorator, which would hide the method's annotations."""
    return cast("Callable[[_Method], _Method]", metaestimators.available_if(check))


def class_weight_option(given: Mapping[Any, float] | str | None, classes: Classes) -> object:
    """The value of the option `class-weight`."""
    if given is None or isinstance(given, str):
        return given
    return classes.weight_options(classes.weights(given))


def seed(random_state: RandomState) -> int | None:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(np.iinfo(np.int32).max))
    return random_state


def warn(sentences: Iterable[str], converged: bool = True) -> None:
    """Issues the library's warnings as coming from the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for sentence in sentences:
        warnings.warn(sentence, UserWarning if converged else ConvergenceWarning, stacklevel=level)
