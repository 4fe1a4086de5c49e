"""Cross-validation and tuning inside the library, which shares work between fits."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import check_cv

from mercer._base import Problem, warn
from mercer._data import Samples
from mercer._kernel import Kernel
from mercer._library import (
    Floats,
    Handle,
    array,
    c_text,
    check,
    create,
    ffi,
    flag,
    lib,
    number,
    pointer,
    text,
    texts,
)
from mercer._machines import Machine, option_of
from mercer._params import in_pairs, library_name, option_text, option_value

MachineT = TypeVar("MachineT", bound=Machine)

# The parameters that only some machines or kernels have, and that a point of a grid may leave out.
_CONDITIONAL = ("C", "coef0", "degree", "epsilon", "gamma", "multiclass", "nu")


@dataclass(frozen=True)
class Validation:
    """Every sample's prediction by a fit that did not see it.

    `scores` has each metric of all the predictions together, and `fold_scores` of each fold. A
    sample of weight 0 has the fold -1, and is masked in `predictions`. `confusion` is the samples'
    weight by true class (down) and predicted class. What a machine has not is None.
    """

    __module__ = "mercer"

    scores: dict[str, float]
    fold_scores: dict[str, Floats]
    folds: NDArray[np.int64]
    predictions: NDArray[Any]
    decision_values: Floats | None
    probabilities: Floats | None
    classes: NDArray[Any] | None
    confusion: Floats | None
    converged: bool


@dataclass(frozen=True)
class Trial:
    """One point of a search. It is not `complete` if it was dropped, failed or was not reached."""

    __module__ = "mercer"

    params: dict[str, Any]
    score: float
    fold_scores: Floats
    complete: bool
    converged: bool
    error: str | None


@dataclass(frozen=True)
class Tuning(Generic[MachineT]):
    """What a search found. `best_score` is the best of many on the same samples, and so optimistic.

    Lower is better for the metrics "log_loss", "mse" and "mae". The search is not `complete` if
    `max_seconds` ended it.
    """

    __module__ = "mercer"

    best_estimator: MachineT
    best_params: dict[str, Any]
    best_score: float
    metric: str
    trials: list[Trial]
    complete: bool


def cross_validate(
    estimator: Machine,
    X: Samples,
    y: ArrayLike,
    *,
    cv: Any = 5,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Validation:
    """Predicts each fold by a fit on the others.

    `cv` is a number of stratified folds, which are drawn by the estimator's `random_state` and keep
    `groups` whole, or a splitter of scikit-learn's whose test sets share out the samples.
    """
    estimator, problem = pose(estimator, X, y, sample_weight, groups)
    arguments = *problem.labelled, *_folds(cv, problem), *estimator._progress()
    found = create("validation", lib.mercer_cross_validate, problem.params, *arguments)
    converged = flag(lib.mercer_validation_converged, found)
    warn(texts(lib.mercer_validation_warnings, found), converged)

    def output(kind: int) -> Floats:
        values = array(lib.mercer_validation_predictions, found, kind)
        return values if values.size == problem.data.rows else values.reshape(problem.data.rows, -1)

    folds = array(lib.mercer_validation_folds, found, c_type="int64_t")
    predictions: NDArray[Any] = output(lib.MERCER_OUTPUT_LABELS)
    classes = confusion = decision_values = probabilities = None
    if problem.examples.classes is not None:
        present = problem.examples.classes.only(array(lib.mercer_validation_classes, found))
        predictions = present.decode(np.where(folds < 0, present.labels[0], predictions))
        classes, decision_values = present.values, output(lib.MERCER_OUTPUT_SCORES)
        confusion = array(lib.mercer_validation_confusion, found).reshape(len(classes), -1)
        if hasattr(estimator, "predict_proba"):
            probabilities = output(lib.MERCER_OUTPUT_PROBABILITIES)
    metrics = {
        _python_name(name): c_text(name) for name in texts(lib.mercer_validation_metrics, found)
    }
    return Validation(
        scores={k: number(lib.mercer_validation_score, found, name) for k, name in metrics.items()},
        fold_scores={
            k: array(lib.mercer_validation_fold_scores, found, name) for k, name in metrics.items()
        },
        folds=folds,
        predictions=np.ma.array(predictions, mask=folds < 0) if folds.min() < 0 else predictions,
        decision_values=decision_values,
        probabilities=probabilities,
        classes=classes,
        confusion=confusion,
        converged=converged,
    )


def tune(
    estimator: MachineT,
    X: Samples,
    y: ArrayLike,
    param_grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    metric: str | None = None,
    cv: Any = 5,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Tuning[MachineT]:
    """Finds the parameters that cross-validate best, and fits a clone with them to all samples.

    Without a grid, it searches those of `scale`, `gamma`, `C`, `nu`, `epsilon` and `regularization`
    that apply and are None, and drops hopeless points early. With one, it scores every combination,
    less the parameters for which a point's machine or kernel has no use. `metric` is by default
    "accuracy" or "mse", `cv` is as for `cross_validate`, and the estimator's `max_seconds` is the
    budget of the whole search.
    """
    _check_supervised(estimator)
    grid = {name: _axis(estimator, name, values) for name, values in (param_grid or {}).items()}
    # The library refuses an option that is both set and searched, and scikit-learn's grids win.
    searched = clone(estimator).set_params(**dict.fromkeys(grid.keys() - {"machine"}))
    estimator, problem = pose(searched, X, y, sample_weight, groups)
    search = create("search", lib.mercer_search_new, problem.params)
    if metric is not None:
        check(lib.mercer_search_set_metric(search, c_text(library_name(metric))))
    for name, values in grid.items():
        for value in values:
            _add(search, option_of(name), value)
    arguments = *problem.labelled, *_folds(cv, problem), *estimator._progress()
    found = create("tuning", lib.mercer_tune, search, *arguments)
    warn(texts(lib.mercer_tuning_describe, found, b"warnings"))

    def figure(field: bytes) -> int:
        return int(number(lib.mercer_tuning_report, found, field))

    trials = list(_trials(found, figure(b"trials"), estimator, grid.get("kernel", [])))
    best = trials[figure(b"best")]
    problem.params = create("params", lib.mercer_tuning_trial_params, found, figure(b"best"))
    model = estimator._solve(problem, None)
    used = dict(in_pairs(texts(lib.mercer_model_options, model)))
    unused = [name for name in _CONDITIONAL if hasattr(estimator, name) and name not in used]
    estimator.set_params(**(dict.fromkeys(unused) | best.params))
    return Tuning(
        best_estimator=estimator._finish(model, problem.examples),
        best_params=best.params,
        best_score=best.score,
        metric=_python_name(text(lib.mercer_tuning_describe, found, b"metric")),
        trials=trials,
        complete=bool(figure(b"complete")),
    )


def pose(
    estimator: MachineT,
    X: Samples,
    y: ArrayLike,
    weights: ArrayLike | None,
    groups: ArrayLike | None = None,
) -> tuple[MachineT, Problem]:
    """A clone of a supervised estimator, and the problem that it would solve."""
    _check_supervised(estimator)
    estimator = clone(estimator)
    return estimator, estimator._problem(X, y, weights, groups)


def _check_supervised(estimator: object) -> None:
    if not (
        isinstance(estimator, Machine) and (is_classifier(estimator) or is_regressor(estimator))
    ):
        raise TypeError(
            f"The estimator is a {type(estimator).__name__}, but must be one of mercer's "
            "KernelClassifier, KernelRegressor, KernelLDA and Perceptron."
        )


def _python_name(name: str) -> str:
    return name.replace("-", "_")


def _folds(cv: Any, problem: Problem) -> tuple[int, Handle]:
    """A call's arguments `folds` and `fold_of`."""
    if isinstance(cv, Integral):
        if int(cv) < 2:
            raise ValueError(f"cv is {cv} but must be at least 2.")
        return int(cv), ffi.NULL
    examples, rows = problem.examples, problem.data.rows
    fold_of = np.full(rows, -1, np.int64)
    is_partition = True
    splits = check_cv(cv).split(examples.X, examples.labels, examples.groups)
    for fold, (train, test) in enumerate(splits):
        is_partition &= bool((fold_of[test] < 0).all()) and len(train) + len(test) == rows
        fold_of[test] = fold
    if not is_partition or fold_of.min() < 0:
        raise ValueError("cv must test each sample once, and each time train on all the others.")
    return 0, pointer(fold_of, "int64_t")


def _axis(estimator: Machine, name: str, values: Iterable[Any]) -> list[Any]:
    if name not in estimator.get_params():
        raise ValueError(f"param_grid has {name!r}, which {type(estimator).__name__} has not.")
    if isinstance(values, str) or not (listed := list(values)):
        raise ValueError(f"param_grid's {name} is {values!r} but must list some values.")
    if name == "machine" and (foreign := set(listed) - set(estimator._MACHINES)):
        raise ValueError(f"{type(estimator).__name__} does not serve the machines {foreign}.")
    return listed


def _add(search: Handle, option: str, value: object) -> None:
    if isinstance(value, Kernel):
        check(lib.mercer_search_add_kernel(search, value._handle))
    else:
        check(lib.mercer_search_add_str(search, c_text(option), c_text(option_text(option, value))))


def _trials(found: Handle, count: int, estimator: Machine, kernels: list[Any]) -> Iterator[Trial]:
    def figure(at: int, field: bytes) -> float:
        return number(lib.mercer_tuning_trial_report, found, at, field)

    parameter_of = {option_of(name): name for name in estimator.get_params()}
    seen: Counter[tuple[str, ...]] = Counter()
    for at in range(count):
        chosen = texts(lib.mercer_tuning_trial_describe, found, at, b"options")
        params: dict[str, Any] = {}
        for name, words in in_pairs(chosen):
            if name == "kernel":
                # Kernels that call functions can read alike, but come in the grid's order.
                alike = [kernel for kernel in kernels if option_text(name, kernel) == words]
                params[name] = alike[seen[tuple(chosen)]]
            else:
                params[parameter_of[name]] = (
                    words if name == "machine" else option_value(name, words)
                )
        seen[tuple(chosen)] += 1
        yield Trial(
            params=params,
            score=figure(at, b"score"),
            fold_scores=array(lib.mercer_tuning_trial_fold_scores, found, at),
            complete=bool(figure(at, b"complete")),
            converged=bool(figure(at, b"converged")),
            error=text(lib.mercer_tuning_trial_describe, found, at, b"error") or None,
        )
