"""Arrays and sparse matrices as the library's data, without a copy wherever it can read them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse
from sklearn.utils import check_array

from mercer._library import Floats, Handle, c_texts, check, create, ffi, lib, number, pointer
from mercer._tables import Strings, Table

#: An array-like, a frame or a sparse matrix; for a callable kernel, whatever that takes.
Samples: TypeAlias = Any
#: A two-dimensional array, or a CSR or CSC matrix, of float64 or float32; a `Table`; or `Strings`.
Matrix: TypeAlias = Any

#: The arguments with which scikit-learn's checks give a `Matrix`.
AS_MATRIX = {"accept_sparse": ("csr", "csc"), "dtype": (np.float64, np.float32)}

_FLOATS = {np.dtype(np.float64): ("f64", "double"), np.dtype(np.float32): ("f32", "float")}


def is_matrix(X: Samples) -> bool:
    """Whether `X` is already a `Matrix` with some rows."""
    is_known = type(X) is np.ndarray or (sparse.issparse(X) and X.format in ("csr", "csc"))
    return bool(is_known and X.ndim == 2 and X.dtype in _FLOATS and X.shape[0] > 0)


def as_matrix(X: Samples) -> Matrix:
    return check_array(X, input_name="X", **AS_MATRIX)


def as_vector(values: ArrayLike, name: str, rows: int) -> Floats:
    """A number for each row."""
    vector = np.asarray(values, dtype=np.float64)
    if vector.ndim == 0:
        return np.full(rows, vector)
    if vector.shape != (rows,):
        raise ValueError(f"{name} has the shape {vector.shape}, but there are {rows} samples.")
    return packed(vector, np.float64)


def packed(values: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """The values as C reads them, which is a copy only if need be."""
    return np.require(values, dtype, ("C_CONTIGUOUS", "ALIGNED"))


def positions(values: ArrayLike) -> NDArray[np.int64]:
    """Each value's position among the distinct values."""
    return np.unique(np.asarray(values), return_inverse=True)[1].astype(np.int64).ravel()


class Data:
    """A view of a matrix, which it keeps alive. For a fit that `imputes`, NaN is a missing cell."""

    def __init__(self, X: Matrix, imputes: bool = False) -> None:
        self.rows: int = X.shape[0]
        view = _view_table if isinstance(X, Table | Strings) else _view_sparse
        if isinstance(X, np.ndarray):
            view = _view_incomplete if imputes and np.isnan(X).any() else _view_dense
        self.handle, self._borrowed = view(X)

    def variance(self) -> float:
        return number(lib.mercer_data_variance, self.handle)

    def set_weights(self, weights: Floats) -> None:
        check(lib.mercer_data_set_weights(self.handle, pointer(weights), weights.size))

    def set_groups(self, groups: ArrayLike) -> None:
        numbers = positions(groups)
        check(lib.mercer_data_set_groups(self.handle, pointer(numbers, "int64_t"), numbers.size))

    def set_class_names(self, names: Sequence[str]) -> None:
        check(lib.mercer_data_set_class_names(self.handle, c_texts(names), len(names)))

    def set_target_names(self, names: Sequence[str]) -> None:
        check(lib.mercer_data_set_target_names(self.handle, c_texts(names), len(names)))


def _view_table(X: Matrix) -> tuple[Handle, object]:
    return X.view(), None


def _view_incomplete(X: Matrix) -> tuple[Handle, object]:
    X = packed(X, np.float64)
    view = lib.mercer_data_view_dense_f64_with_missing
    return create("data", view, pointer(X), *X.shape, X.shape[1], 1), X


def _view_dense(X: Matrix) -> tuple[Handle, object]:
    size = X.itemsize
    if not X.flags.aligned or any(step == 0 or step % size for step in X.strides):
        X = X.copy()
    suffix, c_type = _FLOATS[X.dtype]
    view = getattr(lib, f"mercer_data_view_dense_{suffix}")
    first = ffi.cast(f"{c_type} *", X.ctypes.data)
    return create("data", view, first, *X.shape, X.strides[0] // size, X.strides[1] // size), X


def _view_sparse(X: Matrix) -> tuple[Handle, object]:
    if not X.has_canonical_format:
        # SciPy takes a repeated index as a sum, and the library refuses one.
        X = X.copy()
        X.sum_duplicates()
    bits = 32 if X.indptr.dtype == X.indices.dtype == np.int32 else 64
    offsets, indices = (
        pointer(packed(part, f"int{bits}"), f"int{bits}_t") for part in (X.indptr, X.indices)
    )
    c_type, suffix = ("float", "_f32") if X.dtype == np.float32 else ("double", "")
    values = pointer(packed(X.data, X.dtype), c_type)
    entries = min(X.nnz, len(indices), len(values))
    view = getattr(lib, f"mercer_data_view_{X.format}_i{bits}{suffix}")
    handle = create("data", view, offsets, indices, values, *X.shape, entries, 0)
    return handle, (offsets, indices, values)
