"""Small calls to our `libsvm.so` beside LIBSVM's, where there is no batch to gain from."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from .. import native, peers
from ..bench import Bench, Subject
from ..data import TEN_SETS, THREADS, DataSet
from ..measure import Result, run
from ..replacement import BUILT, flags
from ..report import figure, least, ratio, table, times
from . import Suite


def _measure(library: object, data: DataSet, model: Path, repeats: int) -> Result:
    if not model.exists():
        run([BUILT / "svm-train", *flags(data), data.train, model], THREADS)
    script = [sys.executable, "-m", f"{peers.__name__}.run_calls"]
    finished = run([*script, library, data.name, data.folder, model, repeats], THREADS)
    return Result(**json.loads(finished.stdout))


def _table(
    caption: str,
    programs: Sequence[str],
    results: Mapping[str, Sequence[Result]],
    time: Callable[[Result], float | None],
) -> str:
    rows = []
    for name, (ours, *others) in results.items():
        cells = [figure(ratio(time(result), 1e-6), ".1f") for result in (ours, *others)]
        rows.append([name, *cells, times(ratio(least(map(time, others)), time(ours)))])
    return table(caption, ["Set", *programs, "Fastest peer / Mercer"], rows)


def run_suite(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    if bench.program is None:
        return
    libraries, results = {"Mercer": BUILT / "libsvm337.so"} | native.libsvms(bench), {}
    with tempfile.TemporaryDirectory() as scratch:
        for data in sets:
            model = Path(scratch, data.name)
            results[data.name] = [
                bench.record(
                    Subject(program, data.name, "svm_predict, svm_train"),
                    partial(_measure, library, data, model, bench.repeats),
                )
                for program, library in libraries.items()
            ]
    yield _table(
        "Microseconds for `svm_predict` on one row, with one model of the whole set. Each figure "
        "includes a call through ctypes.",
        list(libraries),
        results,
        lambda result: result.predict_seconds,
    )
    yield _table(
        "Microseconds for `svm_train` on 100 evenly spaced rows.",
        list(libraries),
        results,
        lambda result: result.fit_seconds,
    )


SUITE = Suite("Small calls to libsvm.so", TEN_SETS, run_suite)
