"""At a tight tolerance, every fitted attribute and output is scikit-learn's."""

import inspect

import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs, make_classification
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

import mercer.svm

NAMES = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
KERNELS = ("rbf", "linear", "poly", "sigmoid", "precomputed", laplacian_kernel)
# scikit-learn keeps kernel values in float32, which moves its optimum by about this much.
CLOSE = {"rtol": 1e-4, "atol": 1e-4}
# The iterations are each solver's own, and the other two are from random folds.
NOT_COMPARED = {"n_iter_", "probA_", "probB_"}


def problem(seed):
    """Thirty seeds give every class with every kernel. The rest varies at random."""
    rng = np.random.default_rng(seed)
    name, kernel = NAMES[seed % 5], KERNELS[seed % 6]
    classes = 2 + seed // 5 % 4
    # With more columns than rows, every kernel's duals are unique.
    X, y = make_classification(
        100, 90, n_informative=8, n_classes=classes, class_sep=1.5, random_state=seed
    )
    X += 0.3
    params = {"kernel": kernel, "tol": 1e-9}
    if kernel in ("rbf", "poly"):
        params |= {"gamma": ["scale", "auto", 0.02][rng.integers(3)], "degree": 2, "coef0": 1.0}
    if kernel == "sigmoid":
        params |= {"gamma": 1e-3, "coef0": -0.2}
    params |= {"C": float(rng.choice([0.5, 3, 20]))} if "Nu" not in name[:2] else {}
    if name.startswith(("Nu", "One")):
        params = {key: value for key, value in params.items() if key != "C"} | {"nu": 0.3}
    if name.endswith("SVR"):
        y = X[:, :8].sum(axis=1) / 5 + rng.normal(size=100)
    if name.endswith("SVC"):
        y = np.array(["pear", "apple", "fig", "kiwi", "date"])[y] if seed % 2 else 7 - 3 * y
        params["decision_function_shape"] = str(rng.choice(["ovr", "ovo"]))
    if name == "SVC":
        params["class_weight"] = [None, "balanced", {y[0]: 2.5}][seed // 5 % 3]
    train, test = X[:70], X[70:]
    if kernel == "precomputed":
        train, test = rbf_kernel(train), rbf_kernel(test, train)
    elif isinstance(kernel, str) and seed % 4 == 1:
        train, test = (sparse.csr_array(np.where(part > 0, part, 0)) for part in (train, test))
    weights = rng.uniform(0.3, 3, 70) if rng.random() < 0.5 else None
    return name, params, (train, y[:70], weights), test


def assert_same(ours, theirs, name):
    assert type(ours) is type(theirs), name
    if sparse.issparse(theirs):
        ours, theirs = ours.toarray(), theirs.toarray()
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), name
    if theirs.dtype.kind == "f":
        assert_allclose(ours, theirs, **CLOSE, err_msg=name)
    else:
        assert_array_equal(ours, theirs, err_msg=name)


@pytest.mark.parametrize("seed", range(60))
def test_attributes_and_outputs(seed):
    name, params, training, test = problem(seed)
    ours = getattr(mercer.svm, name)(**params).fit(*training)
    theirs = getattr(sklearn.svm, name)(**params).fit(*training)

    if sparse.issparse(test) and not name.endswith("SVC"):
        # scikit-learn leaves this unset after a sparse fit without classes.
        theirs._n_support[0] = len(theirs.support_)

    fitted = {key for key in dir(theirs) if key.endswith("_") and not key.startswith("_")}
    assert {"support_", "dual_coef_", "intercept_", "n_support_"} < fitted
    for attribute in sorted(fitted - NOT_COMPARED) + ["_dual_coef_", "_intercept_"]:  # noqa: RUF005
        assert hasattr(ours, attribute) == hasattr(theirs, attribute), attribute
        if hasattr(theirs, attribute):
            assert_same(getattr(ours, attribute), getattr(theirs, attribute), attribute)
    assert type(ours.n_iter_) is type(theirs.n_iter_)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    for method in ("predict", "decision_function", "score_samples", "predict_proba"):
        assert hasattr(ours, method) == hasattr(theirs, method), method
        if hasattr(theirs, method):
            assert_same(getattr(ours, method)(test), getattr(theirs, method)(test), method)


@pytest.mark.parametrize("name", mercer.svm.__all__)
def test_parameters_and_defaults(name):
    ours, theirs = (
        {
            p.name: (p.kind, p.default)
            for p in inspect.signature(getattr(m, name)).parameters.values()
        }
        for m in (mercer.svm, sklearn.svm)
    )
    if "probability" in theirs:
        theirs["probability"] = (inspect.Parameter.KEYWORD_ONLY, False)
    assert ours == theirs


@pytest.mark.parametrize("probability", [False, True])
@pytest.mark.parametrize("break_ties", [False, True])
def test_tied_votes(break_ties, probability):
    X, y = make_blobs(60, centers=4, cluster_std=4, random_state=1)
    grid = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (4000, 2))
    params = {"kernel": "linear", "tol": 1e-9, "break_ties": break_ties}
    theirs = sklearn.svm.SVC(**params).fit(X, y)
    votes = np.sort(theirs.decision_function(grid).round())
    assert (votes[:, -1] == votes[:, -2]).sum() > 5
    ours = mercer.svm.SVC(probability=probability, **params).fit(X, y)
    assert_array_equal(ours.predict(grid), theirs.predict(grid))


@pytest.mark.parametrize("probability", [False, True])
def test_a_score_of_zero_goes_to_the_second_class(probability, recwarn):
    X, y = [[-1.0], [1.0]], ["a", "b"]
    ours = mercer.svm.SVC(kernel="linear", probability=probability).fit(X, y)
    assert ours.decision_function([[0.0]]) == 0
    assert ours.predict([[0.0]]) == sklearn.svm.SVC(kernel="linear").fit(X, y).predict([[0.0]])


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_probabilities_are_near_scikit_learns():
    X, y = make_classification(600, n_informative=6, n_classes=3, random_state=0)
    ours, theirs = (
        module.SVC(probability=True, random_state=0).fit(X, y)
        for module in (mercer.svm, sklearn.svm)
    )
    assert np.abs(ours.predict_proba(X) - theirs.predict_proba(X)).mean() < 0.02
    assert_allclose(ours.probA_, theirs.probA_, rtol=0.25)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_platts_parameters_mean_what_scikit_learns_do(iris):
    X, y = iris[0][70:], iris[1][70:]
    fitted = mercer.svm.SVC(probability=True).fit(X, y)
    first = 1 / (1 + np.exp(fitted.probA_ * -fitted.decision_function(X) + fitted.probB_))
    assert_allclose(fitted.predict_proba(X)[:, 0], first)
    assert mercer.svm.SVC().fit(X, y).probA_.shape == (0,)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_linear_svc_is_scikit_learns_without_a_penalty_on_the_intercept(loss, classes):
    X, y = make_classification(80, 6, n_informative=4, n_classes=classes, random_state=0)
    ours = mercer.svm.LinearSVC(loss=loss, C=0.3, tol=1e-9).fit(X, y)
    if loss == "hinge":
        sides = [y == 1] if classes == 2 else [y == label for label in range(classes)]
        fits = [sklearn.svm.SVC(kernel="linear", C=0.3, tol=1e-9).fit(X, side) for side in sides]
    else:
        fits = [sklearn.svm.LinearSVC(C=0.3, intercept_scaling=300, tol=1e-12).fit(X, y)]
    assert_same(ours.coef_, np.vstack([fit.coef_ for fit in fits]), "coef_")
    assert_same(ours.intercept_, np.hstack([fit.intercept_ for fit in fits]), "intercept_")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_linear_crammer_singer_is_the_same_problem(fit_intercept, classes):
    X, y = make_classification(80, 6, n_informative=4, n_classes=classes, random_state=0)
    params = {"multi_class": "crammer_singer", "C": 0.3, "tol": 1e-9, "max_iter": 10**5}
    params |= {"fit_intercept": fit_intercept, "intercept_scaling": 2}
    ours, theirs = (m.LinearSVC(**params).fit(X + 1, y) for m in (mercer.svm, sklearn.svm))
    assert_same(ours.coef_, theirs.coef_, "coef_")
    assert_same(ours.decision_function(X), theirs.decision_function(X), "decision_function")


def test_linear_svr_is_svr_with_a_linear_kernel(rng):
    X = rng.normal(size=(60, 4))
    y = X.sum(axis=1) + 5 + rng.normal(size=60)
    ours = mercer.svm.LinearSVR(epsilon=0.2, tol=1e-9).fit(X, y)
    theirs = sklearn.svm.SVR(kernel="linear", epsilon=0.2, tol=1e-9).fit(X, y)
    assert_same(ours.coef_, theirs.coef_.ravel(), "coef_")
    assert_same(ours.predict(X), theirs.predict(X), "predict")
