"""The estimators inside scikit-learn's tools, which give the results that its own do."""

import copy
import pickle

import joblib
import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.feature_selection import RFE
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import mercer
from mercer.svm import SVC

X, y = make_classification(150, 8, n_informative=4, n_classes=3, random_state=0)


def both(**params):
    return SVC(tol=1e-8, **params), sklearn.svm.SVC(tol=1e-8, **params)


def test_pipeline():
    ours, theirs = (
        Pipeline([("scale", StandardScaler()), ("svc", svc)]).fit(X, y) for svc in both()
    )
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-5)


def test_grid_search_in_worker_processes():
    grid = {"C": [0.1, 1, 10], "gamma": ["scale", 0.01]}
    ours, theirs = both()
    ours, theirs = (
        GridSearchCV(ours, grid, n_jobs=2).fit(X, y),
        GridSearchCV(theirs, grid).fit(X, y),
    )
    assert ours.best_params_ == theirs.best_params_
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


@pytest.mark.parametrize("ensemble", [False, True])
def test_calibrated_classifier(ensemble):
    ours, theirs = (CalibratedClassifierCV(svc, ensemble=ensemble).fit(X, y) for svc in both())
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


def test_recursive_feature_elimination():
    ours, theirs = (RFE(svc, n_features_to_select=2).fit(X, y) for svc in both(kernel="linear"))
    assert_array_equal(ours.ranking_, theirs.ranking_)
    for linear in (mercer.svm.LinearSVC(), mercer.KernelClassifier(kernel="linear")):
        assert RFE(linear, n_features_to_select=4).fit(X, y).score(X, y) > 0.6


def test_permutation_importance_in_worker_processes():
    ours, theirs = (
        permutation_importance(svc.fit(X, y), X, y, n_jobs=2, random_state=0) for svc in both()
    )
    assert_allclose(ours.importances, theirs.importances)


def test_cross_validation_cuts_a_precomputed_kernel():
    scores = cross_val_score(SVC(kernel="precomputed", tol=1e-8), X @ X.T, y)
    assert_allclose(scores, cross_val_score(SVC(kernel="linear", tol=1e-8), X, y))


def test_a_transformer_names_its_columns():
    steps = make_pipeline(mercer.KernelPCA(n_components=3)).set_output(transform="pandas")
    assert list(steps.fit_transform(X).columns) == ["kernelpca0", "kernelpca1", "kernelpca2"]


def overlap(a, b):
    return np.minimum(np.exp(a)[:, None], np.exp(b)[None]).sum(axis=2)


@pytest.mark.parametrize(
    "kernel", ["rbf", overlap, mercer.Kernel.over_rows(overlap) + mercer.Kernel("linear")], ids=str
)
def test_pickles_copies_and_clones(kernel, tmp_path):
    fitted = SVC(kernel=kernel, probability=True, random_state=0).fit(X, y)
    expected = fitted.predict_proba(X)
    joblib.dump(fitted, tmp_path / "svc")
    copies = [pickle.loads(pickle.dumps(fitted)), joblib.load(tmp_path / "svc", mmap_mode="r")]
    copies += [copy.deepcopy(fitted), clone(fitted).fit(X, y)]
    del fitted
    for other in copies:
        assert_array_equal(other.predict_proba(X), expected)


def test_threads_share_a_model():
    fitted = SVC().fit(X, y)
    tasks = (joblib.delayed(fitted.predict)(X[at : at + 1]) for at in range(len(X)))
    assert_array_equal(np.hstack(joblib.Parallel(4, prefer="threads")(tasks)), fitted.predict(X))


def test_a_subclass_may_add_parameters():
    class Verbose(SVC):
        def __init__(self, C=1.0, note=""):
            super().__init__(C=C, kernel="linear")
            self.note = note

    assert clone(Verbose(note="mine")).fit(X, y).coef_.shape == (3, 8)
