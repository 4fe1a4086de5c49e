"""A fitted model of the library's, and the report of its fit."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer._data import Data, Matrix
from mercer._kernel import Kernel
from mercer._library import (
    Floats,
    Handle,
    array,
    c_texts,
    check,
    count,
    create,
    filled,
    flag,
    lib,
    number,
    text,
    texts,
)
from mercer._progress import progress

Path = str | os.PathLike[str]

_WRITERS = {
    "mercer": lib.mercer_model_save,
    "liblinear": lib.mercer_model_save_liblinear,
    "libsvm": lib.mercer_model_save_libsvm,
}


@dataclass(frozen=True)
class Report:
    """How a fit ended. Over several problems, such as pairs of classes, these are totals.

    The last five compare a model that `compress` made with its original, and are otherwise NaN.
    """

    __module__ = "mercer"

    converged: bool
    kkt_violation: float
    primal_objective: float
    dual_objective: float
    support_vectors: int
    iterations: int
    fit_seconds: float
    warnings: tuple[str, ...]
    weights_only: bool
    approximate: bool
    original_support_vectors: float
    compared_rows: float
    changed_label_share: float
    score_rms_error: float
    score_max_error: float


class Model:
    """It never changes, so threads and copies of an estimator may share it."""

    def __init__(self, handle: Handle, kernel: Kernel | None = None) -> None:
        """`kernel` is kept alive, as the model may call back into it."""
        if kernel is not None and flag(lib.mercer_model_needs_kernel, handle):
            handle = create("model", lib.mercer_model_with_kernel, handle, kernel._handle)
        self.handle, self.kernel = handle, kernel
        self.imputes = text(lib.mercer_model_option, handle, b"impute") != "none"
        self.device = text(lib.mercer_model_option, handle, b"device")

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[object, ...]]:
        saved = array(lib.mercer_model_to_bytes, self.handle, c_type="uint8_t")
        return from_bytes, (saved.tobytes(), self.kernel)

    def __deepcopy__(self, memo: object) -> "Model":
        return self

    def save(self, path: Path, format: str, column_names: Sequence[str] | None) -> None:
        if format not in _WRITERS:
            raise ValueError(f"format is {format!r} but must be one of {', '.join(_WRITERS)}.")
        handle = self.handle
        if column_names is not None and format == "mercer" and not self.is_named:
            names = c_texts(column_names)
            handle = create("model", lib.mercer_model_with_column_names, handle, names, len(names))
        check(_WRITERS[format](handle, c_path(path)))

    def evaluate(self, X: Matrix, output: int, threads: int | None) -> Floats:
        """One of the `MERCER_OUTPUT_` constants, with a row for each of X."""
        data = Data(X, self.imputes)
        shape = data.rows, self.width(output)
        arguments = self.handle, data.handle, output, threads or 0, *progress()
        return filled(shape, lib.mercer_model_evaluate, *arguments)

    def width(self, output: int) -> int:
        return count(lib.mercer_model_width, self.handle, output)

    @property
    def machine(self) -> str:
        return text(lib.mercer_model_machine, self.handle)

    @property
    def columns(self) -> int:
        return count(lib.mercer_model_columns, self.handle)

    @cached_property
    def feature_names(self) -> list[str]:
        return texts(lib.mercer_model_feature_names, self.handle)

    @property
    def is_named(self) -> bool:
        return bool(self.feature_names or self.string_column)

    @cached_property
    def takes_strings(self) -> bool:
        kernel = create("kernel", lib.mercer_model_kernel, self.handle)
        return flag(lib.mercer_kernel_takes_strings, kernel)

    @cached_property
    def string_column(self) -> str | None:
        return text(lib.mercer_model_string_column, self.handle) or None

    @cached_property
    def target_names(self) -> list[str]:
        return texts(lib.mercer_model_target_names, self.handle)

    @property
    def labels(self) -> Floats:
        return array(lib.mercer_model_classes, self.handle)

    @property
    def support(self) -> NDArray[np.int32]:
        return array(lib.mercer_model_support_indices, self.handle, c_type="size_t").astype("i4")

    @property
    def support_counts(self) -> NDArray[np.int32]:
        return array(lib.mercer_model_support_counts, self.handle, c_type="size_t").astype("i4")

    @property
    def support_vectors(self) -> Floats:
        values = array(lib.mercer_model_support_vectors, self.handle)
        return values.reshape(-1, self.columns) if values.size else np.empty((0, self.columns))

    @property
    def coefficients(self) -> Floats:
        """A column for each support vector."""
        functions = max(len(self.support_counts) - 1, 0) or len(self.offsets)
        return array(lib.mercer_model_coefficients, self.handle).reshape(-1, functions).T.copy()

    @property
    def offsets(self) -> Floats:
        return array(lib.mercer_model_offsets, self.handle)

    @property
    def weights(self) -> Floats:
        return array(lib.mercer_model_weights, self.handle).reshape(len(self.offsets), -1)

    @property
    def intercepts(self) -> Floats:
        return array(lib.mercer_model_intercepts, self.handle)

    def figure(self, field: str) -> float:
        return number(lib.mercer_model_report, self.handle, field.encode())

    def series(self, field: str) -> Floats:
        return array(lib.mercer_model_report_series, self.handle, field.encode())

    def by_problem(self, field: str) -> Floats:
        problems = range(int(self.figure("problems")))
        report = lib.mercer_model_problem_report
        return np.array([number(report, self.handle, at, field.encode()) for at in problems])

    def report(self) -> Report:
        kinds: dict[str, Any] = {field.name: field.type for field in fields(Report)}
        del kinds["warnings"]
        figures = {name: kind(self.figure(name)) for name, kind in kinds.items()}
        return Report(warnings=tuple(texts(lib.mercer_model_warnings, self.handle)), **figures)

    def without_support_vectors(self) -> "Model":
        return Model(create("model", lib.mercer_model_without_support_vectors, self.handle))


def from_bytes(saved: bytes, kernel: Kernel | None) -> Model:
    """Pickles name this function, so it must stay."""
    return Model(create("model", lib.mercer_model_from_bytes, saved, len(saved)), kernel)


def c_path(path: Path) -> bytes:
    if b"\0" in (encoded := os.fsencode(path)):
        raise ValueError(f"The path {path!r} has a NUL character.")
    return encoded
