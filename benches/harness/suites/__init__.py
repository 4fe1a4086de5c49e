"""The suites. A module here that defines `SUITE` is one, named as its file with dashes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules

from ..bench import Bench
from ..data import DataSet


@dataclass(frozen=True)
class Suite:
    """`run` measures on those of `sets` that the user chose, and yields blocks of Markdown."""

    title: str
    sets: Sequence[str]
    run: Callable[[Bench, Sequence[DataSet]], Iterator[str]]
    by_default: bool = True


def discover() -> dict[str, Suite]:
    """Every suite by name, the main one first."""
    modules = sorted((module.name for module in iter_modules(__path__)), key="svm".__ne__)
    return {name.replace("_", "-"): import_module(f"{__name__}.{name}").SUITE for name in modules}
