"""Kernels: formulas, the rules that make new ones from old, and geometry in feature space."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from operator import index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from mercer._data import Data, Samples, as_matrix
from mercer._library import (
    Floats,
    Function,
    Handle,
    c_text,
    callback,
    create,
    ffi,
    filled,
    flag,
    lib,
    number,
    pointer,
    text,
)
from mercer._progress import progress
from mercer._tables import with_strings

_SWITCHES = ("ignore_case", "terminated")


@dataclass(frozen=True)
class KernelCheck:
    """Mercer's condition on a sample, which can prove a kernel invalid but not valid everywhere."""

    __module__ = "mercer"

    valid: bool
    verdict: str
    n_samples: int
    asymmetry: float
    smallest_eigenvalue: float
    largest_eigenvalue: float


@dataclass(frozen=True)
class Covering:
    """The `radii` with which 1, 2, ... balls cover the samples in feature space.

    About `factor * r**-exponent` balls of radius r are needed. Both are NaN if there are too few
    samples or centres to tell.
    """

    __module__ = "mercer"

    radii: Floats
    factor: float
    exponent: float


class Kernel:
    """A kernel, from a name and its parameters, or from an expression.

    Kernels combine with `+` and `*`, also with numbers that are not negative. Calling one gives
    its Gram matrix, so scikit-learn's own estimators take it too.

    >>> Kernel("rbf", gamma=2) + 0.5 * Kernel("linear").on_columns([0, 1])
    Kernel('rbf(gamma=2) + 0.5*on_columns(linear, [1, 2])')
    """

    __module__ = "mercer"
    # NumPy's numbers then leave `number * kernel` to this class.
    __array_ufunc__ = None

    _handle: Handle
    # The function that built it, and its arguments: what a pickle holds, and what must stay alive.
    _recipe: tuple[Callable[..., Kernel], tuple[Any, ...]]
    _callback: Handle

    def __init__(self, expression: str, /, **parameters: float) -> None:
        if parameters:
            listed = ", ".join(
                f"{name}={bool(value) if name in _SWITCHES else float(value)!r}"
                for name, value in parameters.items()
            )
            expression = f"{expression}({listed})"
        self._handle = create("kernel", lib.mercer_kernel_parse, c_text(expression))
        self._recipe = Kernel, (expression,)

    def __reduce__(self) -> tuple[Callable[..., Kernel], tuple[Any, ...]]:
        return self._recipe

    def __deepcopy__(self, memo: object) -> Kernel:
        return self

    def __str__(self) -> str:
        return text(lib.mercer_kernel_expression, self._handle)

    def __repr__(self) -> str:
        return f"Kernel({str(self)!r})"

    @staticmethod
    def quadratic(matrix: ArrayLike) -> Kernel:
        """The kernel x'Bz, for a symmetric positive semidefinite matrix B."""
        b = check_array(matrix, dtype=np.float64, order="C", copy=True)
        if b.shape[0] != b.shape[1]:
            raise ValueError(f"The matrix has the shape {b.shape} but must be square.")
        return _made((Kernel.quadratic, (b,)), lib.mercer_kernel_quadratic, pointer(b), len(b))

    @staticmethod
    def over_rows(function: Callable[[Floats, Floats], ArrayLike]) -> Kernel:
        """The kernel whose values `function(A, B)` gives for two blocks of dense, scaled rows.

        Unlike a plain callable, it combines with other kernels, and the whole Gram matrix is never
        held. The function runs only on the thread that called Mercer.
        """

        def fill(_: Handle, a: Handle, m: int, b: Handle, n: int, width: int, out: Handle) -> int:
            return _give(function(_take(a, m, width), _take(b, n, width)), out, m, n)

        recipe = Kernel.over_rows, (function,)
        return _calling(callback("mercer_rows_fn", fill), recipe, lib.mercer_kernel_over_rows)

    @staticmethod
    def outer(function: Callable[[Floats], float]) -> Kernel:
        """The kernel f(x) f(z), for a function f of one row."""
        features = _features(lambda row: [function(row)], 1)
        return _calling(features, (Kernel.outer, (function,)), lib.mercer_kernel_outer)

    def __add__(self, other: Kernel | float) -> Kernel:
        return self._combined(Kernel.__add__, lib.mercer_kernel_plus, other)

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Real):
            recipe = Kernel.__mul__, (self, other)
            return _made(recipe, lib.mercer_kernel_scaled, self._handle, float(other))
        return self._combined(Kernel.__mul__, lib.mercer_kernel_times, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def _combined(self, method: Callable[..., Kernel], rule: Function, other: object) -> Kernel:
        if isinstance(other, Real):
            other = Kernel(f"constant({float(other)!r})")
        if not isinstance(other, Kernel):
            return NotImplemented  # type: ignore[no-any-return]
        return _made((method, (self, other)), rule, self._handle, other._handle)

    def normalized(self) -> Kernel:
        """The kernel k(x, z) / sqrt(k(x, x) k(z, z))."""
        return _made((Kernel.normalized, (self,)), lib.mercer_kernel_normalized, self._handle)

    def on_columns(self, columns: Iterable[int]) -> Kernel:
        """This kernel on some columns alone. They count from 0, though from 1 in an expression."""
        chosen = [index(column) for column in columns]
        if any(column < 0 for column in chosen):
            raise ValueError(f"The columns are {chosen}, but none may be negative.")
        recipe = Kernel.on_columns, (self, chosen)
        return _made(recipe, lib.mercer_kernel_on_columns, self._handle, chosen, len(chosen))

    def on_matrix(self, matrix: ArrayLike) -> Kernel:
        """The kernel k(Ax, Az), where A has a row for each new feature."""
        a = check_array(matrix, dtype=np.float64, order="C", copy=True)
        recipe = Kernel.on_matrix, (self, a)
        return _made(recipe, lib.mercer_kernel_on_matrix, self._handle, pointer(a), *a.shape)

    def on_features(self, function: Callable[[Floats], ArrayLike], n_features: int) -> Kernel:
        """The kernel k(f(x), f(z)), where the function f gives one row's `n_features` features."""
        recipe = Kernel.on_features, (self, function, n_features)
        features = _features(function, n_features)
        return _calling(features, recipe, lib.mercer_kernel_on_features, self._handle, n_features)

    def __call__(self, X: Samples, Z: Samples | None = None) -> Floats:
        """The kernel's values, with a row for each row of X and a column for each of Z, or of X."""
        return self._pairwise(lib.mercer_kernel_gram, X, Z)

    def distances(self, X: Samples, Z: Samples | None = None) -> Floats:
        """The distances in feature space between the rows of X and those of Z, or of X."""
        return self._pairwise(lib.mercer_kernel_distances, X, Z)

    def _data(self, X: Samples) -> Data:
        return Data(with_strings(X, None) if self.takes_strings() else as_matrix(X))

    def _pairwise(self, function: Function, X: Samples, Z: Samples | None) -> Floats:
        left = self._data(X)
        right = left if Z is None else self._data(Z)
        return filled((left.rows, right.rows), function, self._handle, left.handle, right.handle)

    def check(self, X: Samples) -> KernelCheck:
        """Tries on up to 300 rows whether Gram matrices are symmetric and positive semidefinite."""
        data = self._data(X)
        found = create("check", lib.mercer_kernel_check, self._handle, data.handle)

        def figure(field: bytes) -> float:
            return number(lib.mercer_check_report, found, field)

        return KernelCheck(
            valid=bool(figure(b"valid")),
            verdict=text(lib.mercer_check_verdict, found),
            n_samples=int(figure(b"rows")),
            asymmetry=figure(b"asymmetry"),
            smallest_eigenvalue=figure(b"smallest_eigenvalue"),
            largest_eigenvalue=figure(b"largest_eigenvalue"),
        )

    def is_universal(self) -> bool:
        """Whether its machines are known to approximate any continuous function."""
        return flag(lib.mercer_kernel_is_universal, self._handle)

    def takes_strings(self) -> bool:
        """Whether some part of it compares strings."""
        return flag(lib.mercer_kernel_takes_strings, self._handle)

    def vc_dimension(self, n_features: int) -> float:
        """That of its two-class machines. It may be infinite, and is NaN where it is not known."""
        return number(lib.mercer_kernel_vc_dimension, self._handle, n_features)

    def radius(self, X: Samples) -> float:
        """The radius of the smallest ball around the rows of X in feature space."""
        data = self._data(X)
        return number(lib.mercer_kernel_radius, self._handle, data.handle, *progress())

    def covering(self, X: Samples, n_centres: int) -> Covering:
        """Covers the rows of X in feature space with up to `n_centres` balls, chosen greedily."""
        data, factor, exponent = self._data(X), ffi.new("double *"), ffi.new("double *")
        arguments = self._handle, data.handle, n_centres, *progress(), factor, exponent
        radii = filled(n_centres, lib.mercer_kernel_covering, *arguments)
        return Covering(radii, factor[0], exponent[0])


def _made(recipe: Any, rule: Function, *arguments: object) -> Kernel:
    kernel = Kernel.__new__(Kernel)
    kernel._handle, kernel._recipe = create("kernel", rule, *arguments), recipe
    return kernel


def _calling(function: Handle, recipe: Any, rule: Function, *arguments: object) -> Kernel:
    """A kernel that calls back, with no `user` pointer or `release`, and from one thread."""
    kernel = _made(recipe, rule, *arguments, function, ffi.NULL, ffi.NULL, 0)
    kernel._callback = function
    return kernel


def _features(function: Callable[[Floats], ArrayLike], width: int) -> Handle:
    def fill(_: Handle, row: Handle, columns: int, out: Handle, __: int) -> int:
        return _give(function(_take(row, columns)), out, width)

    return callback("mercer_features_fn", fill)


def _view(values: Handle, shape: tuple[int, ...]) -> Floats:
    return np.frombuffer(ffi.buffer(values, math.prod(shape) * ffi.sizeof("double"))).reshape(shape)


def _take(values: Handle, *shape: int) -> Floats:
    """A copy, since the user's function may keep or change what it is given."""
    return _view(values, shape).copy()


def _give(result: ArrayLike, out: Handle, *shape: int) -> int:
    if (values := np.asarray(result)).shape != shape:
        raise ValueError(f"The kernel's function gave the shape {values.shape}, not {shape}.")
    _view(out, shape)[...] = values
    return 0
