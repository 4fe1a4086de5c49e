import gc
import pickle

import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import euclidean_distances, polynomial_kernel, rbf_kernel

from mercer import Kernel, KernelClassifier, MercerError

X, Z = np.random.default_rng(0).normal(size=(2, 20, 3))
A = np.array([[1.0, 2, 0], [0, 1, -1]])
RBF, LINEAR = Kernel("rbf", gamma=0.5), Kernel("linear")
rbf, linear = rbf_kernel(X, Z, gamma=0.5), X @ Z.T
norms = np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(Z, axis=1))

CASES = [
    (Kernel("polynomial", degree=2, gamma=1, coef0=3), polynomial_kernel(X, Z, 2, 1, 3)),
    (Kernel("2*rbf(gamma=0.5) + linear"), 2 * rbf + linear),
    (np.float64(2) * RBF + LINEAR * RBF + 1, 2 * rbf + linear * rbf + 1),
    (sum([RBF, LINEAR]), rbf + linear),
    (LINEAR.normalized(), linear / norms),
    (LINEAR.on_columns([0, 2]), X[:, ::2] @ Z[:, ::2].T),
    (LINEAR.on_matrix(A), X @ A.T @ A @ Z.T),
    (Kernel.quadratic(A.T @ A), X @ A.T @ A @ Z.T),
    (Kernel.over_rows(np.inner) * RBF, linear * rbf),
    (Kernel.outer(np.linalg.norm), norms),
    (LINEAR.on_features(np.sin, 3), np.sin(X) @ np.sin(Z).T),
]


@pytest.mark.parametrize(("kernel", "expected"), CASES, ids=[str(case[0]) for case in CASES])
def test_values_also_after_pickling(kernel, expected):
    assert_allclose(kernel(X, Z), expected, atol=1e-12)
    assert_allclose(pickle.loads(pickle.dumps(kernel))(X, Z), expected, atol=1e-12)


def test_scikit_learn_takes_a_kernel(iris):
    assert sklearn.svm.SVC(kernel=RBF + LINEAR).fit(*iris).score(*iris) > 0.95


def test_what_is_no_kernel_is_refused():
    with pytest.raises(MercerError, match="-1"):
        -1 * RBF
    with pytest.raises(TypeError):
        RBF + "linear"
    with pytest.raises(MercerError, match="rbf"):
        Kernel("rfb")
    with pytest.raises(ValueError, match="negative"):
        RBF.on_columns([-1])


def test_a_functions_exception_comes_out_as_itself(iris):
    def failing(left, right):
        raise LookupError("mine")

    with pytest.raises(LookupError, match="mine"):
        KernelClassifier(kernel=Kernel.over_rows(failing)).fit(*iris)
    with pytest.raises(ValueError, match=r"gave the shape \(\)"):
        Kernel.over_rows(lambda left, right: 1.0)(X)
    assert RBF(X).shape == (20, 20)


def test_a_model_keeps_its_function_alive(iris):
    fitted = KernelClassifier(kernel=1 + Kernel.over_rows(lambda a, b: a @ b.T)).fit(*iris)
    fitted.set_params(kernel="rbf")
    gc.collect()
    assert fitted.score(*iris) > 0.95


def test_mercers_condition():
    assert RBF.check(X).valid
    found = Kernel("sigmoid", gamma=1, coef0=-1).check(X)
    assert not found.valid
    assert found.smallest_eigenvalue == pytest.approx(np.linalg.eigvalsh(np.tanh(X @ X.T - 1))[0])


def test_geometry():
    assert_allclose(LINEAR.distances(X, Z), euclidean_distances(X, Z))
    assert LINEAR.radius([[0], [1], [4]]) == pytest.approx(2, rel=1e-4)
    assert LINEAR.covering([[0], [1], [4]], 3).radii[1:].tolist() == [1, 0]
    assert (LINEAR.vc_dimension(3), RBF.vc_dimension(3)) == (4, np.inf)
    assert RBF.is_universal() and not LINEAR.is_universal()
