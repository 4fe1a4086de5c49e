"""What is public stays so. `RECORD=1` adds what is new to surface.txt, and takes nothing out."""

import dataclasses
import inspect
import os
import pkgutil
import warnings
from importlib import import_module
from pathlib import Path

from sklearn.base import BaseEstimator

import mercer

RECORD = Path(__file__).with_name("surface.txt")


def is_public(name):
    return not name.startswith("_") or name in ("__add__", "__call__", "__mul__")


def parameters(path, function):
    """A line for each, so that one may be added."""
    listed = [p for p in inspect.signature(function).parameters.values() if is_public(p.name)]
    positional = [p.name for p in listed if p.kind != p.KEYWORD_ONLY and p.name != "self"]
    yield f"{path}({', '.join(positional)})"
    for parameter in listed:
        if parameter.kind == parameter.KEYWORD_ONLY or parameter.default is not parameter.empty:
            yield f"{path}({parameter.replace(annotation=parameter.empty)})"


def members(path, kind, iris):
    if dataclasses.is_dataclass(kind) and not issubclass(kind, BaseEstimator):
        yield from (f"{path}.{f.name}" for f in dataclasses.fields(kind) if is_public(f.name))
        return
    if not issubclass(kind, Exception):
        yield from parameters(path, kind.__init__)
    ours = [vars(base) for base in kind.__mro__ if base.__module__.startswith("mercer")]
    # scikit-learn makes the methods `set_*_request`.
    for name in {name for names in ours for name in names if not name.endswith("_request")}:
        if is_public(name) and inspect.isfunction(member := getattr(kind, name)):
            yield from parameters(f"{path}.{name}", member)
        elif is_public(name) and isinstance(member, property):
            yield f"{path}.{name}"
    if issubclass(kind, BaseEstimator):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            fitted = vars(kind().fit(*iris))
        yield from (f"{path}.{name}" for name in fitted if is_public(name) and name.endswith("_"))


def surface(iris):
    modules = [found.name for found in pkgutil.iter_modules(mercer.__path__)]
    for module in ["mercer", *(f"mercer.{name}" for name in modules if is_public(name))]:
        for name in import_module(module).__all__:
            path, item = f"{module}.{name}", getattr(import_module(module), name)
            assert item.__doc__, f"{path} has no docstring"
            yield path
            if inspect.isclass(item):
                yield from members(path, item, iris)
            elif callable(item):
                yield from parameters(path, item)


def test_the_record_is_what_is_public(iris):
    present, recorded = set(surface(iris)), set(RECORD.read_text().splitlines())
    if os.environ.get("RECORD"):
        recorded |= present
        RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded)))
    assert not recorded - present, "these were public, and have gone or changed"
    assert not present - recorded, "these are new: if they are meant to last, run with RECORD=1"
