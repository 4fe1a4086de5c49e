"""Cross-validation, tuning, calibration and bounds."""

import pickle

import numpy as np
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import ShuffleSplit, StratifiedKFold, cross_val_predict

import mercer
from mercer import Kernel, KernelClassifier, KernelRegressor, bounds, calibration


def test_cross_validation_is_that_of_separate_fits(iris):
    X, y = iris[0], np.array(list("abc"))[iris[1]]
    estimator, folds = KernelClassifier(scale="standard", tol=1e-8), StratifiedKFold(3)
    found = mercer.cross_validate(estimator, X, y, cv=folds)
    expected = cross_val_predict(estimator, X, y, cv=folds)
    assert_array_equal(found.predictions, expected)
    assert_array_equal(found.confusion, sklearn.metrics.confusion_matrix(y, expected))
    assert found.scores["balanced_accuracy"] == pytest.approx(np.mean(expected == y))
    assert found.decision_values.shape == (150, 3) and found.probabilities is None
    assert not hasattr(estimator, "n_features_in_")


def test_cross_validation_with_groups_and_rows_left_out(iris):
    groups, weights = [f"g{row % 10}" for row in range(150)], np.r_[0, np.ones(149)]
    estimator = KernelClassifier(calibration="platt")
    found = mercer.cross_validate(estimator, *iris, groups=groups, sample_weight=weights)
    assert found.folds[0] == -1 and found.predictions[0] is np.ma.masked
    assert_array_equal(found.folds[1:-10], found.folds[11:])
    assert_allclose(found.probabilities[1:].sum(axis=1), 1)


def test_cross_validation_of_a_regression(iris):
    found = mercer.cross_validate(KernelRegressor(), *iris, cv=4)
    assert found.scores["mse"] == pytest.approx(np.mean((found.predictions - iris[1]) ** 2))
    assert len(found.fold_scores["mse"]) == 4 and found.classes is None


def test_what_cannot_be_cross_validated(iris):
    with pytest.raises(ValueError, match="each sample once"):
        mercer.cross_validate(KernelClassifier(), *iris, cv=ShuffleSplit(random_state=0))
    with pytest.raises(TypeError, match="KernelClassifier"):
        mercer.cross_validate(mercer.svm.SVC(), *iris)


def test_the_automatic_search_leaves_what_is_set(iris):
    found = mercer.tune(KernelClassifier(scale="standard"), *iris, groups=np.arange(150) // 2)
    assert set(found.best_params) == {"C", "gamma"}
    assert found.best_score > 0.95 and found.metric == "accuracy" and found.complete
    assert_array_equal(
        clone(found.best_estimator).fit(*iris).dual_coef_, found.best_estimator.dual_coef_
    )


def test_a_grid_gives_an_estimator_that_can_be_fitted_again(iris):
    grid = {"machine": ["c-svc", "crammer-singer"], "kernel": ["poly", "linear"], "C": [1e-3, 1]}
    found = mercer.tune(KernelClassifier(gamma=1e-9, C=5), *iris, grid, metric="balanced_accuracy")
    assert len(found.trials) == 8
    assert found.best_score == max(trial.score for trial in found.trials)
    assert (found.best_params["kernel"], found.best_params["C"]) == ("linear", 1)
    assert clone(found.best_estimator).fit(*iris).score(*iris) > 0.95


def test_a_grid_tells_functions_apart(iris):
    kernels = [
        Kernel.over_rows(lambda a, b: 1e-6 * np.inner(a[:, 1:2], b[:, 1:2])),
        Kernel.over_rows(np.inner),
    ]
    found = mercer.tune(KernelClassifier(), *iris, {"kernel": kernels, "C": [1, 2]})
    assert [kernels.index(trial.params["kernel"]) for trial in found.trials] == [0, 0, 1, 1]
    assert found.best_estimator.kernel is kernels[1]


def test_a_calibrator_of_anyones_scores(rng):
    y = rng.integers(2, size=4000)
    # The true log-odds are twice the scores.
    scores = rng.normal(size=4000) + 2 * y - 1
    calibrator = pickle.loads(pickle.dumps(calibration.Calibrator(scores, y)))
    assert_allclose(calibrator.predict_proba([0, 1])[:, 1], 1 / (1 + np.exp([0, -2])), atol=0.03)

    probabilities = calibrator.predict_proba(scores)
    assert calibration.log_loss(y, probabilities) == pytest.approx(
        sklearn.metrics.log_loss(y, probabilities)
    )
    brier = sklearn.metrics.brier_score_loss(y, probabilities[:, 1])
    assert calibration.brier_score(y, probabilities) == pytest.approx(brier)
    assert calibration.expected_calibration_error(y, probabilities) < 0.03
    with pytest.raises(ValueError, match="whole number"):
        calibration.Calibrator(scores, 2 * y - 1)


@pytest.mark.parametrize(
    "estimator", [mercer.svm.SVC(kernel="linear"), KernelClassifier(kernel="linear")]
)
def test_a_models_bounds_are_the_formulas(estimator, iris):
    X, y = iris[0], np.where(iris[1] == 0, "setosa", "other")
    found = bounds.risk_bounds(estimator.fit(X, y), X, y, delta=0.1)
    vc = bounds.bound_vc(n_samples=150, training_error=0, vc_dimension=5, delta=0.1)
    assert (
        found["vc"].value
        == vc.value
        == pytest.approx(np.sqrt((5 * (np.log(60) + 1) + np.log(40)) / 150))
    )
    leave_one_out = bounds.bound_support_vectors(
        n_samples=150, support_vectors=len(estimator.support_)
    )
    assert found["support-vectors"].value == leave_one_out.value
    margin = found["margin"]
    figures = {
        name: getattr(margin, name) for name in ("training_error", "radius", "margin", "delta")
    }
    assert margin.value == bounds.bound_margin(n_samples=150, vc_dimension=5, **figures).value
    assert margin.estimate and margin.assumptions[0] in str(margin)
    with pytest.raises(ValueError, match="the class unseen"):
        bounds.risk_bounds(estimator, X, np.full(150, "unseen"))


def test_formulas_without_a_model():
    assert bounds.bound_countable(n_samples=100, prior=0.5, delta=0.5).value == pytest.approx(
        np.log(4) / 100
    )
    figures = {
        "n_classes": 3,
        "epsilon": 0.5,
        "c_prime": 10,
        "covering_factor": 1,
        "covering_exponent": 1,
    }
    few, many = (bounds.claimed_confidence(n_samples=n, **figures) for n in (10, 1e40))
    assert few <= 0 < many <= 1


def test_structural_risk_minimisation(iris):
    X, y = iris[0], iris[1] == 0
    estimator = KernelClassifier(kernel="poly", coef0=1, scale="range")
    found = bounds.minimize_risk(estimator, X, y, "degree", range(1, 4))
    assert (
        found.best_estimator.degree
        == found.best_value
        == 1 + np.argmin([b.value for b in found.bounds])
    )
    assert found.best_estimator.score(X, y) == 1


def test_a_schedule_for_c(iris):
    fitted = bounds.fit_scheduled(KernelClassifier(), *iris, factor=100, beta=0.1)
    assert pytest.approx(100 * 150**0.1 / 300) == fitted.C
    assert fitted.score(*iris) > 0.9
