"""Every form of input gives the same model, and the usual ones are not copied."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mercer
from mercer.svm import SVC, SVR


def with_long_indices(matrix):
    matrix.indices, matrix.indptr = matrix.indices.astype("i8"), matrix.indptr.astype("i8")
    return matrix


def with_repeated_indices(X):
    rows = sparse.csr_array(X / 2)
    return sparse.csr_array((rows.data.repeat(2), rows.indices.repeat(2), 2 * rows.indptr), X.shape)


def misaligned(X):
    records = np.zeros(X.shape, [("pad", "i1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


IN_PLACE = {
    f"{name} {dtype}": lambda X, form=form, dtype=dtype: form(X.astype(dtype))
    for dtype in ("float64", "float32")
    for name, form in {
        "C": np.ascontiguousarray,
        "Fortran": np.asfortranarray,
        "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
        "reversed": lambda X: X[::-1].copy()[::-1],
        "CSR": sparse.csr_array,
        "CSC": sparse.csc_matrix,
        "long CSR": lambda X: with_long_indices(sparse.csr_matrix(X)),
        "long CSC": lambda X: with_long_indices(sparse.csc_array(X)),
    }.items()
}
CONVERTED = {
    "list": np.ndarray.tolist,
    "integers": lambda X: X.astype(np.int16),
    "big-endian": lambda X: X.astype(">f8"),
    "misaligned": misaligned,
    "COO": sparse.coo_array,
    "repeated indices": with_repeated_indices,
    "pandas": pd.DataFrame,
    "Polars": pl.DataFrame,
}


@pytest.mark.parametrize("form", IN_PLACE | CONVERTED)
def test_forms_agree(form, rng):
    X = rng.integers(-3, 4, (60, 5)).astype(float)
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    given = (IN_PLACE | CONVERTED)[form](X)
    scores = SVC(tol=1e-9).fit(given, y).decision_function(given)
    assert_allclose(scores, SVC(tol=1e-9).fit(X, y).decision_function(X), atol=1e-7)


@pytest.mark.parametrize("form", IN_PLACE)
def test_python_makes_no_copy(form, rng):
    # Nearly every row is inside the tube, so the support vectors take little room.
    y = np.r_[1.0, -1.0, np.zeros(1998)]
    X = IN_PLACE[form](rng.random((2000, 500)) + y[:, None])
    tracemalloc.start()
    try:
        SVR(epsilon=0.5).fit(X, y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2000 * 500


def test_a_broadcast_row(iris):
    fitted = SVC().fit(*iris)
    assert_array_equal(fitted.predict(np.broadcast_to(iris[0][120], (3, 4))), [2, 2, 2])


def test_the_input_is_left_as_it_was(iris):
    X = with_repeated_indices(iris[0])
    before = X.indices.copy()
    SVC().fit(X, iris[1]).predict(X)
    assert_array_equal(X.indices, before)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("estimator", [SVC(), mercer.KernelClassifier()], ids=repr)
def test_frames_have_feature_names(estimator, frame, iris):
    X = frame(dict(zip("abcd", iris[0].T, strict=True)))
    y = frame({"y": np.array(["x", "y", "z"])[iris[1]].tolist()})["y"]
    assert list(estimator.fit(X, y).feature_names_in_) == list("abcd")
    assert estimator.score(X, y) > 0.95
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(X[list("badc")])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        estimator.predict(iris[0])


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.array([[1, 2, np.nan, 4]]), "contains NaN"),
        (np.full((1, 4), np.inf, np.float32), "contains infinity"),
        (np.ones((2, 3)), "X has 3 features, but SVC is expecting 4"),
        (np.ones(4), "Expected 2D array"),
        (np.ones((0, 4)), "0 sample"),
    ],
)
def test_bad_samples_are_refused_in_scikit_learns_words(X, cause, iris):
    with pytest.raises(ValueError, match=cause):
        SVC().fit(*iris).predict(X)


def test_a_damaged_sparse_matrix_is_refused(iris):
    X = sparse.csr_array(iris[0])
    X.indices[-1] = 9
    with pytest.raises(ValueError, match="index 9"):
        SVC().fit(X, iris[1])
