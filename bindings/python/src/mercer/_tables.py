"""Frames of pandas and Polars as the library's tables, whose columns may be text or lack cells."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mercer._library import Floats, Handle, c_text, c_texts, check, create, ffi, lib, pointer

#: A column's numbers, or else its words, of which a missing one is None.
Cells = Floats | list[str | None]


def is_frame(X: Any) -> bool:
    """Whether `X` has columns whose names are all text."""
    return hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)


class Table:
    """The columns of a frame. With `names`, those that a model can have no use for are left out."""

    def __init__(self, frame: Any, names: list[str] | None = None) -> None:
        is_subset = names is not None and set(names) <= set(frame.columns)
        self.names: list[str] = names if names and is_subset else list(frame.columns)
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
                check(lib.mercer_table_add_words(table, c_text(name), words, len(words)))
            else:
                check(lib.mercer_table_add_numbers(table, c_text(name), pointer(cells), cells.size))
        return create("data", lib.mercer_data_from_table, table)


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
    return np.array([np.nan if value is None else value for value in values], dtype=np.float64)


def _pointers(words: list[str | None]) -> Iterator[Handle]:
    levels = [word for word in set(words) if word is not None]
    pointer_of: dict[str | None, Handle] = dict(zip(levels, c_texts(levels), strict=True))
    return (pointer_of.get(word, ffi.NULL) for word in words)
