import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel

import mercer
from mercer.svm import SVC, SVR, LinearSVC

X, y = make_moons(1000, noise=0.3, random_state=0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", [SVC, mercer.KernelClassifier])
def test_fewer_support_vectors(kind, form):
    fitted = kind(gamma=1.0).fit(form(X), y)
    small = mercer.compress(fitted, form(X), support_vectors=20)
    assert len(small.support_) <= 20 < 200 < len(fitted.support_)
    assert small.report_.approximate and not fitted.report_.approximate
    changed = np.mean(small.predict(X) != fitted.predict(X))
    assert small.report_.changed_label_share == pytest.approx(changed) and changed < 0.01
    expansion = rbf_kernel(X, small.support_vectors_, gamma=1) @ small.dual_coef_.T
    assert_allclose(small.decision_function(X), expansion.ravel() + small.intercept_, atol=1e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", [SVC, SVR, mercer.KernelClassifier])
def test_only_weights(kind, form, iris):
    fitted = kind(kernel="linear").fit(form(iris[0]), iris[1])
    small = mercer.compress(fitted)
    assert small.report_.weights_only and small.support_vectors_.shape == (0, 4)
    assert abs(small.coef_ - fitted.coef_).max() < 1e-12
    assert_allclose(small.intercept_, fitted.intercept_, atol=1e-12)
    assert_allclose(small.predict(iris[0]), fitted.predict(iris[0]), atol=1e-3)


def test_a_linear_estimator_is_small_and_has_liblinears_format(tmp_path):
    fitted = LinearSVC().fit(X, y)
    assert len(pickle.dumps(fitted)) < 3000
    fitted.save(tmp_path / "model", format="liblinear")
    assert (tmp_path / "model").read_text().startswith("solver_type")
    assert_array_equal(mercer.load(tmp_path / "model").predict(X), fitted.predict(X))


def test_what_cannot_be_compressed():
    fitted = SVC().fit(X, y)
    with pytest.raises(mercer.MercerError, match="linear"):
        mercer.compress(fitted)
    with pytest.raises(ValueError, match="needs samples"):
        mercer.compress(fitted, support_vectors=5)
    with pytest.raises(ValueError, match="at least 1"):
        mercer.compress(fitted, X, support_vectors=0)
