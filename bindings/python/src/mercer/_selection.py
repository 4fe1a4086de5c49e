"""Cross-validation and tuning inside the library, which shares work between fits."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv

from mercer._base import Estimator, Problem, warn
from mercer._data import Samples
from mercer._kernel import Kernel
from mercer._labels import Classes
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
from mercer._machines import KernelPCA, Machine, option_of
from mercer._params import in_pairs, library_name, option_text, option_value

MachineT = TypeVar("MachineT", bound=Machine)

# The parameters that only some machines or kernels have, and that a point of a grid may leave out.
_CONDITIONAL = ("C", "coef0", "degree", "epsilon", "gamma", "multiclass", "nu")


@dataclass(frozen=True)
class Validation:
    """Every sample's prediction by a fit that did not see it.

    `scores` has each metric of all the predictions together, and `fold_scores` of each fold. A
    sample of weight 0 has the fold -1, and is masked in `predictions`. `confusion` is the samples'
    weight by true class (down) and predicted class. `curve` has the `positive_class`'s "threshold",
    "false_positive_rate", "recall" and "precision". Anomalies are the class -1, and a density's
    `decision_values` are its logarithms. What a machine has not is None.
    """

    __module__ = "mercer"

    scores: dict[str, float]
    fold_scores: dict[str, Floats]
    folds: NDArray[np.int64]
    predictions: NDArray[Any] | None
    decision_values: Floats | None
    probabilities: Floats | None
    classes: NDArray[Any] | None
    confusion: Floats | None
    converged: bool
    positive_class: Any
    curve: dict[str, Floats] | None
    intervals: Floats | None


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

    Lower is better for the metrics "log_loss", "mse", "mae" and "cost". The search is not
    `complete` if `max_seconds` ended it. With `outer_folds`, `outer_score` is not optimistic, and
    otherwise it is NaN.
    """

    __module__ = "mercer"

    best_estimator: MachineT
    best_params: dict[str, Any]
    best_score: float
    metric: str
    trials: list[Trial] = field(repr=False)
    complete: bool
    outer_score: float
    outer_standard_error: float
    outer_fold_scores: Floats


def cross_validate(
    estimator: Machine,
    X: Samples,
    y: ArrayLike | None = None,
    *,
    cv: Any = 5,
    repeats: int = 1,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Validation:
    """Predicts each fold by a fit on the others.

    `cv` is a number of stratified folds, which are drawn by the estimator's `random_state` and keep
    `groups` whole, or a splitter of scikit-learn's whose test sets share out the samples.

    With `repeats` they are drawn several times; the scores are then of all the repeats, and the
    predictions of the first. A `NoveltyDetector` or `KernelDensity` needs no `y`, but is judged
    by it.
    """
    estimator, problem = pose(estimator, X, y, sample_weight, groups)
    arguments = (
        *problem.labelled,
        *_folds(cv, problem),
        _count("repeats", repeats),
        *estimator._progress(),
    )
    found = create("validation", lib.mercer_cross_validate_repeated, problem.params, *arguments)
    return read_validation(found, estimator, problem.examples.classes)


def read_validation(found: Handle, estimator: Estimator, known: Classes | None) -> Validation:
    """A classifier's labels are among the `known` classes."""
    converged = flag(lib.mercer_validation_converged, found)
    warn(texts(lib.mercer_validation_warnings, found), converged)
    folds = array(lib.mercer_validation_folds, found, c_type="int64_t")
    metrics = {
        _python_name(name): c_text(name) for name in texts(lib.mercer_validation_metrics, found)
    }

    def output(kind: int, *wanted_by: str) -> Any:
        if not metrics.keys() & wanted_by:
            return None
        values = array(lib.mercer_validation_predictions, found, kind)
        return values if values.size == folds.size else values.reshape(folds.size, -1)

    labels = array(lib.mercer_validation_classes, found)
    is_named = known is not None and is_classifier(estimator)
    classes = known.only(labels) if known and is_named else Classes(labels.astype(np.intp), labels)
    predictions = output(lib.MERCER_OUTPUT_LABELS, "accuracy", "mse")
    is_several = np.ndim(predictions) > 1
    if predictions is not None:
        is_absent = np.isnan(predictions)
        if labels.size:
            predictions = classes.decode(np.where(is_absent, labels[0], predictions))
        predictions = np.ma.array(predictions, mask=is_absent) if is_absent.any() else predictions
    positive = int(number(lib.mercer_validation_positive_class, found, c_type="int64_t"))
    curve = None
    if positive >= 0 and not is_several:
        points = array(lib.mercer_validation_curve, found, positive).reshape(-1, 4).T
        curve = dict(
            zip(("threshold", "false_positive_rate", "recall", "precision"), points, strict=True)
        )
    ranked = (
        lib.MERCER_OUTPUT_LOG_DENSITIES if "log_density" in metrics else lib.MERCER_OUTPUT_SCORES
    )
    confusion = array(lib.mercer_validation_confusion, found) if "mcc" in metrics else None
    return Validation(
        scores={k: number(lib.mercer_validation_score, found, name) for k, name in metrics.items()},
        fold_scores={
            k: array(lib.mercer_validation_fold_scores, found, name) for k, name in metrics.items()
        },
        folds=folds,
        predictions=predictions,
        decision_values=output(ranked, "accuracy", "log_density"),
        probabilities=output(lib.MERCER_OUTPUT_PROBABILITIES, "log_loss"),
        classes=classes.values if labels.size else None,
        confusion=None if confusion is None else confusion.reshape(labels.size, -1),
        converged=converged,
        positive_class=classes.values[positive] if positive >= 0 else None,
        curve=curve,
        intervals=output(lib.MERCER_OUTPUT_INTERVALS, "coverage"),
    )


def tune(
    estimator: MachineT,
    X: Samples,
    y: ArrayLike | None = None,
    param_grid: Mapping[str, Iterable[Any]] | None = None,
    *,
    metric: str | None = None,
    cv: Any = 5,
    repeats: int = 1,
    outer_folds: int | None = None,
    search_rest: bool = False,
    search_threshold: bool = False,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Tuning[MachineT]:
    """Finds the parameters that cross-validate best, and fits a clone with them to all samples.

    Without a grid, it searches those of `scale`, `gamma`, `C`, `nu`, `epsilon` and `regularization`
    that apply and are None, and drops hopeless points early. With one, it scores every combination,
    less the parameters for which a point's machine or kernel has no use. `metric` is by default
    "accuracy" or "mse", `cv` is as for `cross_validate`, and the estimator's `max_seconds` is the
    budget of the whole search.

    `search_rest` searches the other parameters automatically at each point of the grid, and
    `search_threshold` chooses the threshold between two classes too. `outer_folds` repeats the
    whole search without each of so many folds, for a score that is not optimistic.
    """
    _check_scorable(estimator)
    grid = {name: _axis(estimator, name, values) for name, values in (param_grid or {}).items()}
    # The library refuses an option that is both set and searched, and scikit-learn's grids win.
    searched = clone(estimator).set_params(**dict.fromkeys(grid.keys() - {"machine"}))
    if methods := [method for method in grid.get("impute", []) if method != "none"]:
        searched.set_params(impute=methods[0])
    estimator, problem = pose(searched, X, y, sample_weight, groups)
    if methods:
        # The samples could be checked only by an estimator that imputes.
        problem.params = estimator.set_params(impute=None)._params(problem.examples)
    search = create("search", lib.mercer_search_new, problem.params)
    settings = {
        "repeats": _count("repeats", repeats),
        "search-rest": search_rest,
        "search-threshold": search_threshold,
    }
    if outer_folds is not None:
        settings["outer-folds"] = _count("outer_folds", outer_folds)
    for name, setting in settings.items():
        check(lib.mercer_search_set(search, c_text(name), setting))
    if metric is not None:
        check(lib.mercer_search_set_metric(search, c_text(library_name(metric))))
    for name, values in grid.items():
        for value in values:
            _add(search, option_of(name), value)
    warn(early := texts(lib.mercer_search_warnings, search, *problem.labelled))
    arguments = *problem.labelled, *_folds(cv, problem), *estimator._progress()
    found = create("tuning", lib.mercer_tune, search, *arguments)
    warn(texts(lib.mercer_tuning_describe, found, b"warnings")[len(early) :])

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
        outer_score=number(lib.mercer_tuning_report, found, b"outer_score"),
        outer_standard_error=number(lib.mercer_tuning_report, found, b"outer_standard_error"),
        outer_fold_scores=array(lib.mercer_tuning_outer_fold_scores, found),
    )


def pose(
    estimator: MachineT,
    X: Samples,
    y: ArrayLike | None,
    weights: ArrayLike | None,
    groups: ArrayLike | None = None,
) -> tuple[MachineT, Problem]:
    """A clone of an estimator that can be scored, and the problem that it would solve."""
    _check_scorable(estimator)
    estimator = clone(estimator)
    return estimator, estimator._problem(X, y, weights, groups)


def _check_scorable(estimator: object) -> None:
    if not isinstance(estimator, Machine) or isinstance(estimator, KernelPCA):
        raise TypeError(
            f"The estimator is a {type(estimator).__name__}, but must be one of mercer's "
            "KernelClassifier, KernelRegressor, KernelLDA, Perceptron, NoveltyDetector and "
            "KernelDensity."
        )


def _count(name: str, value: int) -> int:
    if value < 1:
        raise ValueError(f"{name} is {value} but must be at least 1.")
    return value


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
    labels = None if examples.labels is None else examples.labels.reshape(rows, -1).squeeze()
    splits = check_cv(cv).split(np.empty((rows, 0)), labels, examples.groups)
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
