"""The Python package's `SVC`, beside the C API that it wraps, scikit-learn's and Intel's.

Each is timed in a process of its own, which runs this module.
"""

import ctypes
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from ..bench import ABSENT, Bench, Subject
from ..data import CACHE_MB, PROBLEMS, THREADS, TOLERANCE, DataSet
from ..measure import Result, best_of, run
from ..report import ratio, score, seconds, table, times
from . import Suite

ROOT = Path(__file__).parents[3]
SINGLE_ROWS = 300
# A difference of a few percent takes many timings to tell, of the two sides in turn.
TURNS_FACTOR = 7
# Each title, the peer that it counts as, and the module of its `SVC`.
CLASSES = (
    ("Mercer", None, "mercer.svm"),
    ("scikit-learn", "sklearn", "sklearn.svm"),
    ("oneDAL", "onedal", "sklearnex.svm"),
)


class _Task:
    """One set's arrays and settings."""

    def __init__(self, data: DataSet, dtype: type) -> None:
        self.x, self.test = (data.rows(part).toarray().astype(dtype) for part in ("train", "test"))
        self.y, self.truth = data.labels("train"), data.labels("test")
        problem = PROBLEMS[data.name]
        self.settings = {"C": problem.cost, "gamma": problem.gamma}

    def svc(self, module: str) -> Any:
        return import_module(module).SVC(tol=TOLERANCE, cache_size=CACHE_MB, **self.settings)


class _Direct:
    """The least calls to the C API that do what `SVC` does. ctypes adds microseconds to each."""

    def __init__(self, library: str, task: _Task) -> None:
        self.library = ctypes.CDLL(library)
        self.model, self.params = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("params_new", b"c-svc", ctypes.byref(self.params))
        fixed = {"tolerance": TOLERANCE, "cache-mb": CACHE_MB, "vote-ties": "first"}
        for name, value in (task.settings | fixed).items():
            self.call("params_set_str", self.params, name.encode(), str(value).encode())

    def call(self, name: str, *arguments: Any) -> None:
        sized = (ctypes.c_size_t(it) if isinstance(it, int) else it for it in arguments)
        if status := self.library[f"mercer_{name}"](*sized):
            raise SystemExit(f"mercer_{name} failed with the status {status}")

    def view(self, x: Any) -> ctypes.c_void_p:
        data = ctypes.c_void_p()
        self.call("data_view_dense_f64", x.ctypes, *x.shape, x.shape[1], 1, ctypes.byref(data))
        return data

    def fit(self, x: Any, y: Any) -> None:
        self.library.mercer_model_free(self.model)
        data = self.view(x)
        self.call("fit", self.params, data, y.ctypes, len(y), ctypes.byref(self.model))
        self.library.mercer_data_free(data)

    def predict(self, x: Any) -> Any:
        data, labels = self.view(x), np.empty(len(x))
        self.call("model_predict", self.model, data, labels.ctypes, len(x))
        self.library.mercer_data_free(data)
        return labels


def _timed(work: Callable[..., object], *arguments: object) -> float:
    began = perf_counter()
    work(*arguments)
    return perf_counter() - began


def _time_class(data: DataSet, repeats: int, module: str) -> list[Result]:
    """The whole sets, and then single rows. As elsewhere, oneDAL gets f32."""
    is_onedal = module.startswith("sklearnex")
    task = _Task(data, np.float32 if is_onedal else np.float64)
    svc = task.svc(module)
    fit_seconds = best_of(repeats, partial(_timed, svc.fit, task.x, task.y))
    if is_onedal and not hasattr(svc, "_onedal_estimator"):
        raise SystemExit("scikit-learn-intelex fell back to scikit-learn's solver")
    whole = Result(
        fit_seconds=fit_seconds,
        predict_seconds=best_of(repeats, partial(_timed, svc.predict, task.test)),
        accuracy=float(np.mean(svc.predict(task.test) == task.truth)),
    )
    single = median(_timed(svc.predict, row[None]) for row in task.test[:SINGLE_ROWS])
    return [whole, Result(predict_seconds=single)]


def _time_wrapper(data: DataSet, turns: int, library: str) -> list[Result]:
    """The medians of `SVC` and of the C API."""
    task = _Task(data, np.float64)
    sides = (task.svc("mercer.svm"), _Direct(library, task))
    fits = [[_timed(side.fit, task.x, task.y) for side in sides] for _ in range(turns)]
    predictions = [[_timed(side.predict, task.test) for side in sides] for _ in range(5 * turns)]
    return [
        Result(
            fit_seconds=median(turn[at] for turn in fits),
            predict_seconds=median(turn[at] for turn in predictions),
            accuracy=float(np.mean(side.predict(task.test) == task.truth)),
        )
        for at, side in enumerate(sides)
    ]


@cache
def _installed(program: Path, scratch: Path) -> Path:
    """A folder that has the package, with the library that lies beside `program`."""
    folder = scratch / "python"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder]
    run([*pip, "cffi"], THREADS)
    run(
        ["env", f"MERCER_PREBUILT={program.parent}", *pip, "--no-deps", ROOT / "bindings/python"], 1
    )
    return folder


def _measure(
    bench: Bench, title: str, data: DataSet, parts: Sequence[str], *arguments: object
) -> list[Result]:
    """Records each part of what one process times."""
    path = [ROOT / "benches"]
    if title == "Mercer" and bench.program is not None:
        path.append(_installed(bench.program, bench.scratch))
    command = ["env", f"PYTHONPATH={':'.join(map(str, path))}", sys.executable, "-m", __name__]

    @cache
    def figures() -> Any:
        return json.loads(run([*command, data.name, data.folder, *arguments], THREADS).stdout)

    def result(at: int) -> Result:
        return Result(**figures()[at])

    return [
        bench.record(
            Subject(title, data.name, f"{PROBLEMS[data.name]}, {part}"), partial(result, at)
        )
        for at, part in enumerate(parts)
    ]


def _class_rows(bench: Bench, data: DataSet) -> Iterator[list[str]]:
    for title, peer, module in CLASSES:
        whole = single = ABSENT
        if peer in bench.peers if peer else bench.program:
            parts = ("SVC", "SVC on one row")
            whole, single = _measure(bench, title, data, parts, "class", bench.repeats, module)
        spans = whole.fit_seconds, whole.predict_seconds, ratio(single.predict_seconds, 1e-6)
        yield [data.name, title, *map(seconds, spans), score(whole)]


def _wrapper_rows(bench: Bench, data: DataSet, library: Path) -> Iterator[list[str]]:
    parts, turns = ("SVC in turns", "the C API in turns"), TURNS_FACTOR * bench.repeats
    wrapped, direct = _measure(bench, "Mercer", data, parts, "wrapper", turns, library)
    for call in ("fit", "predict"):
        pair = [getattr(result, f"{call}_seconds") for result in (wrapped, direct)]
        yield [data.name, call, *map(seconds, pair), times(ratio(*pair))]


def _run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    yield table(
        f"`SVC` from Python. The time of one row is the median of {SINGLE_ROWS}.",
        ["Set", "From", "Fit, s", "Predict, s", "One row, µs", "Accuracy"],
        (row for data in sets for row in _class_rows(bench, data)),
    )
    if bench.program is not None:
        library = bench.program.with_name("libmercer.so")
        yield table(
            "Median seconds through `SVC` and through the C API, timed in turn in one process.",
            ["Set", "Call", "Python", "C", "Ratio"],
            (row for data in sets for row in _wrapper_rows(bench, data, library)),
        )


SUITE = Suite("The Python package", ("letter",), _run)

if __name__ == "__main__":
    name, folder, kind, count, subject = sys.argv[1:]
    measure = {"class": _time_class, "wrapper": _time_wrapper}[kind]
    print(json.dumps(list(map(asdict, measure(DataSet(name, Path(folder)), int(count), subject)))))
