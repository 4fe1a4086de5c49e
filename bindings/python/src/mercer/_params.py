"""Options as the library's text."""

from collections.abc import Mapping
from numbers import Integral, Real

import numpy as np

from mercer._kernel import Kernel
from mercer._library import Handle, c_text, check, create, lib, text


def library_name(name: str) -> str:
    return name.replace("_", "-")


def option_text(name: str, value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Integral | Kernel):
        return str(value)
    if isinstance(value, Real):
        return repr(float(value))
    if isinstance(value, str):
        return "polynomial" if (name, value) == ("kernel", "poly") else value
    raise TypeError(f"The option {name} is {value!r} but must be a number, a bool or a string.")


def new_params(machine: str, options: Mapping[str, object]) -> Handle:
    """None leaves an option unset, and a list sets it several times."""
    params = create("params", lib.mercer_params_new, c_text(machine))
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, Kernel):
                check(lib.mercer_params_set_kernel(params, value._handle))
            elif value is not None:
                words = c_text(option_text(name, value))
                check(lib.mercer_params_set_str(params, c_text(name), words))
    return params


def option_value(name: str, words: str) -> object:
    """An option's value, from the library's text for it."""
    kind = text(lib.mercer_option_describe, c_text(name), b"type")
    if kind in ("integer", "number"):
        return int(words) if kind == "integer" else float(words)
    return {"true": True, "false": False}.get(words, words) if kind == "choice" else words


def in_pairs(items: list[str]) -> list[tuple[str, str]]:
    """The library's list of a name, its value, the next name, and so on."""
    return list(zip(items[::2], items[1::2], strict=True))
