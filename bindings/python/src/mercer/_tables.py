"""Frames of pandas and Polars, whose columns may be text or lack cells, and lists of strings."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mercer._library import Floats, Handle, c_text, c_texts, check, create, ffi, lib, pointer

#: A column's numbers, or else its words, of which a missing one is None.
Cells = Floats | list[str | None]


def is_frame(X: Any) -> bool:
    """Whether `X` has columns whose names are all text."""
    return hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)


def are_strings(X: Any) -> bool:
    """Whether `X` is a sequence that begins with a string."""
    is_sequence = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return is_sequence and isinstance(next(iter(X), None), str)


class Strings:
    """Samples that are each a string, and so have no columns."""

    def __init__(self, samples: Any) -> None:
        if isinstance(samples, str):
            raise ValueError("X is a single string, but must be a list of them.")
        self.cells = list(samples)
        for at, cell in enumerate(self.cells):
            if not isinstance(cell, str):
                raise ValueError(f"The kernel compares strings, but sample {at} is {cell!r}.")
        self.shape = len(self.cells), 0

    def __len__(self) -> int:
        return self.shape[0]

    def view(self) -> Handle:
        return create("data", lib.mercer_data_from_strings, c_texts(self.cells), len(self))


class Table:
    """The columns of a frame. With `names`, those that a model can have no use for are left out.

    The column `strings` is for a string kernel, and is not counted among the others.
    """

    def __init__(
        self, frame: Any, names: list[str] | None = None, strings: str | None = None
    ) -> None:
        self.strings = {} if strings is None else {strings: Strings(frame[strings])}
        is_subset = names is not None and set(names) <= set(frame.columns)
        others = [name for name in frame.columns if name != strings]
        self.names: list[str] = names if names is not None and is_subset else others
        if len(set(self.names)) < len(self.names):
            raise ValueError("Two of X's columns have the same name.")
        self.columns = [_cells(frame[name]) for name in self.names]
        self.shape = len(frame), len(self.names)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def has_words(self) -> bool:
        return any(isinstance(cells, list) for cells in self.columns)

    def view(self) -> Handle:
        table = create("table", lib.mercer_table_new)
        for name, cells in zip(self.names, self.columns, strict=True):
            if isinstance(cells, list):
                words = list(_pointers(cells))
                check(lib.mercer_table_add_categories(table, c_text(name), words, len(words)))
            else:
                check(lib.mercer_table_add_numbers(table, c_text(name), pointer(cells), cells.size))
        for name, strings in self.strings.items():
            pointers = c_texts(strings.cells)
            check(lib.mercer_table_add_strings(table, c_text(name), pointers, len(pointers)))
        return create("data", lib.mercer_data_from_table, table)


def with_strings(X: Any, column: str | None, names: list[str] | None = None) -> Strings | Table:
    """Samples for a string kernel. A frame has them in `column`, or else in its only text."""
    if not is_frame(X):
        if column is not None:
            raise ValueError(f"The strings are in the column {column!r}, but X is not a frame.")
        return Strings(X)
    if column is None:
        texts = [name for name in X.columns if isinstance(_cells(X[name]), list)]
        if len(texts) != 1:
            raise ValueError(f"X has {len(texts)} columns of text, so name one with `strings`.")
        column = texts[0]
    if column not in X.columns:
        raise ValueError(f"X has no column {column!r} for the strings.")
    return Table(X, names, column)


def has_text(frame: Any) -> bool:
    """Whether some column of a frame is of a type that need not hold numbers."""
    return not all(map(_is_numeric, frame.dtypes))


def _is_numeric(dtype: Any) -> bool:
    return str(dtype).lower().startswith(("int", "uint", "float", "double", "bool", "sparse"))


def _cells(column: Any) -> Cells:
    is_missing = np.asarray(column.isna() if hasattr(column, "isna") else column.is_null())
    if _is_numeric(column.dtype) and not is_missing.any():
        return np.ascontiguousarray(column, dtype=np.float64)
    values = [None if lacks else v for v, lacks in zip(column.to_list(), is_missing, strict=True)]
    is_category = str(column.dtype).lower().startswith(("categor", "enum"))
    if is_category or any(isinstance(value, str) for value in values):
        return [None if value is None else str(value) for value in values]
    try:
        return np.array([np.nan if value is None else value for value in values], dtype=np.float64)
    except TypeError as error:
        raise TypeError(
            f"The column {column.name!r} is of type {column.dtype}. "
            "Turn it into numbers or text, or leave it out."
        ) from error


def _pointers(words: list[str | None]) -> Iterator[Handle]:
    levels = [word for word in set(words) if word is not None]
    pointer_of: dict[str | None, Handle] = dict(zip(levels, c_texts(levels), strict=True))
    return (pointer_of.get(word, ffi.NULL) for word in words)
