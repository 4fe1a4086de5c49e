"""What `mercer.svm` does beyond scikit-learn, or refuses to do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from mercer import Kernel, MercerError
from mercer.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, OneClassSVM


@pytest.mark.parametrize(
    "estimator", [SVC(gamma=0.5), NuSVC(gamma=0.5), SVC(gamma=0.5, probability=True), LinearSVC()]
)
def test_a_class_weight_of_zero_leaves_the_rows_out(estimator, iris):
    X, y = iris
    without = (
        estimator.set_params(class_weight=None, tol=1e-9).fit(X[50:], y[50:]).decision_function(X)
    )
    estimator.set_params(class_weight={0: 0}).fit(X, y)
    assert_array_equal(estimator.classes_, [1, 2])
    assert_allclose(estimator.decision_function(X), without, atol=1e-6)


def test_support_refers_to_the_given_rows_when_some_have_no_weight():
    X, y = np.array([[-9.0], [-2], [-1], [1], [2]]), [0, 0, 0, 1, 1]
    for kernel, rows in (("linear", X), ("precomputed", X @ X.T)):
        fitted = SVC(kernel=kernel).fit(rows, y, sample_weight=[0, 1, 1, 1, 1])
        assert_array_equal(fitted.support_, [2, 3])
        assert_allclose(fitted.decision_function(rows), X.ravel())


def test_nu_svc_says_that_it_ignores_class_weights(iris):
    with pytest.warns(UserWarning, match="class_weight has no effect") as caught:
        weighted = NuSVC(class_weight={0: 5}).fit(*iris)
    assert caught[0].filename == __file__
    assert_array_equal(weighted.dual_coef_, NuSVC().fit(*iris).dual_coef_)


@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        [2**60, 2**60 + 1],
        np.array([2**63, 1], np.uint64),
        ["a=b, c", ""],
        ["äpfel", "1"],
        np.array(["x", "y"], object),
        [-1.0, 1.0],
    ],
    ids=repr,
)
def test_classes_keep_their_type_and_weights(labels):
    X, y = np.array([[0.0], [1], [0], [1]]), np.array(labels)[[0, 1, 0, 1]]
    predictions = SVC().fit(X, y).predict(X)
    assert_array_equal(predictions, y)
    assert predictions.dtype == y.dtype
    for favoured in (0, 1):
        weights = {y[favoured]: 1, y[1 - favoured]: 1e-3}
        assert (SVC(class_weight=weights).fit(X, y).predict(X) == y[favoured]).all()


def test_an_infinite_cost_is_a_hard_margin():
    fitted = SVC(kernel="linear", C=np.inf).fit([[0], [1e-3], [5]], [0, 1, 1])
    assert_allclose(fitted.coef_, [[2000]], rtol=1e-3)


def test_a_kernel_object(iris):
    X, y = iris
    kernel = Kernel("rbf", gamma=0.5) + Kernel("linear")
    direct = SVC(kernel=kernel, tol=1e-9).fit(X, y)
    by_matrix = SVC(kernel="precomputed", tol=1e-9).fit(kernel(X), y)
    assert_allclose(direct.decision_function(X), by_matrix.decision_function(kernel(X)), atol=1e-6)
    with pytest.raises(MercerError, match="has no gamma left"):
        SVC(kernel=kernel, gamma=3).fit(X, y)


def test_an_asymmetric_matrix_is_refused(rng):
    with pytest.raises(ValueError, match="symmetric"):
        SVR(kernel="precomputed").fit(rng.random((10, 10)), rng.random(10))


def test_changes_that_would_not_reach_the_model_are_refused(iris):
    fitted = OneClassSVM().fit(iris[0])
    for values in (fitted.support_vectors_, fitted.dual_coef_):
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 0
    with pytest.raises(AttributeError):
        fitted._intercept_ = np.zeros(1)


def test_a_failed_fit_leaves_no_model(iris):
    X, y = iris
    estimator = SVC().fit(X, y)
    with pytest.raises(ValueError, match="1 class"):
        estimator.fit(X[:, :2], 0 * y)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


@pytest.mark.parametrize("estimator", [SVC(max_iter=2), LinearSVR(max_iter=1, tol=1e-12, C=100)])
def test_stopping_early_warns_once_at_the_caller(estimator, iris):
    with pytest.warns(ConvergenceWarning) as caught:
        estimator.fit(*iris)
    assert [warning.filename for warning in caught] == [__file__]
    assert not estimator.report_.converged


@pytest.mark.parametrize(
    "estimator",
    [
        LinearSVC("l1"),
        LinearSVC(fit_intercept=False),
        LinearSVR(fit_intercept=False),
        LinearSVR(loss="squared_epsilon_insensitive"),
    ],
    ids=repr,
)
def test_a_linear_problem_that_mercer_lacks_is_refused(estimator, iris):
    with pytest.raises(ValueError, match=r"use sklearn\.svm\.LinearSV"):
        estimator.fit(*iris)


def test_intercept_scaling_is_not_ignored_in_silence(iris):
    with pytest.warns(UserWarning, match="intercept_scaling has no effect"):
        LinearSVC(intercept_scaling=10).fit(*iris)


@pytest.mark.parametrize("weight", [np.nan, np.inf, -np.inf])
def test_a_weight_that_is_not_finite_is_named(weight, iris):
    with pytest.raises(ValueError, match="sample_weight contains"):
        SVC().fit(*iris, sample_weight=np.r_[weight, np.ones(149)])
