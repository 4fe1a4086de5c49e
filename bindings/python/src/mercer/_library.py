"""The C library, and its conventions for errors, handles, buffers and text."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from types import TracebackType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mercer._ffi import ffi as ffi

_FILE = {"darwin": "libmercer.dylib", "win32": "mercer.dll"}.get(sys.platform, "libmercer.so.1")
_PATH = str(Path(__file__).with_name(_FILE))

# cffi releases the GIL during every call.
lib: Any = ffi.dlopen(_PATH)
# As Python exits, cffi may unload the library before the last handles are freed. ctypes never does.
ctypes.CDLL(_PATH)
VERSION = str(ffi.string(lib.mercer_version()), "ascii")

Handle: TypeAlias = Any
Function: TypeAlias = Callable[..., int]
Floats: TypeAlias = NDArray[np.float64]


class MercerError(ValueError):
    """The library refused the data, an option or a model. The message gives the cause."""

    __module__ = "mercer"

    _status = 0


_OTHER_ERRORS = {
    lib.MERCER_ERROR_CANCELLED: KeyboardInterrupt,
    lib.MERCER_ERROR_INTERNAL: RuntimeError,
    lib.MERCER_ERROR_IO: OSError,
    lib.MERCER_ERROR_OUT_OF_MEMORY: MemoryError,
}

_C_TYPES = {"double": np.float64, "size_t": np.intp, "int64_t": np.int64, "uint8_t": np.uint8}


class _Pending(threading.local):
    """What a callback raised. Callbacks run on the thread that called the library."""

    exception: BaseException | None = None


_pending = _Pending()


def _hold(kind: object, exception: BaseException, traceback: TracebackType | None) -> None:
    if _pending.exception is None:
        _pending.exception = exception.with_traceback(traceback)


def callback(c_type: str, function: Function) -> Handle:
    """`function` for the library to call. What it raises ends that call, and comes out of it."""
    return ffi.callback(c_type, function, error=lib.MERCER_ERROR_CANCELLED, onerror=_hold)


def check(status: int) -> None:
    """Raises what a callback raised during a call, or else that call's own error."""
    if (exception := _pending.exception) is not None:
        _pending.exception = None
        raise exception
    if status == lib.MERCER_OK:
        return
    message = ffi.string(lib.mercer_last_error()).decode()
    if status in _OTHER_ERRORS:
        raise _OTHER_ERRORS[status](message)
    error = MercerError(message)
    error._status = status
    raise error


def create(kind: str, function: Function, *arguments: object) -> Handle:
    """A new `mercer_KIND`, which is freed with its last reference."""
    out = ffi.new(f"mercer_{kind} **")
    status = function(*arguments, out)
    handle = ffi.gc(out[0], getattr(lib, f"mercer_{kind}_free"))
    check(status)
    return handle


def number(function: Function, *arguments: object, c_type: str = "double") -> float:
    out = ffi.new(f"{c_type} *")
    check(function(*arguments, out))
    return float(out[0])


def count(function: Function, *arguments: object) -> int:
    return int(number(function, *arguments, c_type="size_t"))


def flag(function: Function, *arguments: object) -> bool:
    return bool(number(function, *arguments, c_type="bool"))


def filled(shape: int | tuple[int, ...], function: Function, *arguments: object) -> Floats:
    """The result of a call that fills a buffer of known shape."""
    out = np.empty(shape)
    check(function(*arguments, pointer(out), out.size))
    return out


def array(function: Function, *arguments: object, c_type: str = "double") -> NDArray[Any]:
    """The result of a call that first tells its size."""
    out = np.empty(count(function, *arguments, ffi.NULL, 0), _C_TYPES[c_type])
    check(function(*arguments, pointer(out, c_type), out.size, ffi.NULL))
    return out


def texts(function: Function, *arguments: object) -> list[str]:
    size = count(function, *arguments, ffi.NULL, 0)
    out = ffi.new("char[]", size + 1)
    check(function(*arguments, out, size + 1, ffi.NULL))
    return str(ffi.buffer(out, size), "utf-8").split("\0")[:-1]


def text(function: Function, *arguments: object) -> str:
    return "".join(texts(function, *arguments))


def pointer(values: NDArray[Any] | None, c_type: str = "double") -> Handle:
    """The address of a contiguous array, which it keeps alive, or NULL for None."""
    return ffi.NULL if values is None else ffi.from_buffer(f"{c_type}[]", values)


def c_text(words: str) -> bytes:
    if "\0" in words:
        raise ValueError(f"{words!r} has a NUL character, which Mercer's text cannot hold.")
    return words.encode()


def c_texts(items: Iterable[str]) -> list[Handle]:
    return [ffi.new("char[]", c_text(item)) for item in items]
