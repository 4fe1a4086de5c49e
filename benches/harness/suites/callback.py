"""What a block callback costs, through the C API, when it only copies precomputed values."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from .. import native
from ..bench import Bench, Subject
from ..data import CACHE_MB, PROBLEMS, THREADS, TOLERANCE, DataSet
from ..measure import Result, best_of, run
from ..report import figure, ratio, seconds, table, times
from . import Suite

SETS = ("dna", "satimage", "letter", "letter-binary")
MOST_ROWS = 8000
SOURCE = Path(__file__).with_suffix(".c")


def _write_problem(data: DataSet, path: Path) -> int:
    """Write the labels and then the Gram matrix as f64, and give the number of rows."""
    from sklearn.metrics.pairwise import rbf_kernel

    x = data.rows("train")[:MOST_ROWS].toarray()
    with path.open("wb") as out:
        data.labels("train")[:MOST_ROWS].astype(np.float64).tofile(out)
        rbf_kernel(x, gamma=PROBLEMS[data.name].gamma).tofile(out)
    return len(x)


def _measure(command: Sequence[object], threads: int, repeats: int) -> Result:
    reports = []

    def timed() -> float:
        reports.append(json.loads(run(command, threads).stdout))
        return float(reports[-1]["fit_seconds"])

    best = best_of(repeats, timed)
    return replace(Result(**reports[-1]), fit_seconds=best)


def _rows(bench: Bench, data: DataSet, program: Path) -> Iterator[list[str]]:
    problem = program.with_name("problem")
    rows = _write_problem(data, problem)
    options = ["C", PROBLEMS[data.name].cost, "tolerance", TOLERANCE, "cache-mb", CACHE_MB]

    def fit(form: str, threads: int) -> Result:
        command = [program, form, problem, rows, *options, "threads", threads]
        subject = Subject("Mercer", data.name, f"{rows} rows, {form}, threads {threads}")
        return bench.record(subject, partial(_measure, command, threads, bench.repeats))

    for form, threads in (("thread-safe", THREADS), ("plain", THREADS), ("plain", 1)):
        matrix, callback = fit("precomputed", threads), fit(form, threads)
        yield [
            *(data.name, str(rows), form, str(threads)),
            *(seconds(matrix.fit_seconds), seconds(callback.fit_seconds)),
            times(ratio(callback.fit_seconds, matrix.fit_seconds)),
            figure(ratio(callback.dual_objective, matrix.dual_objective), ".6f"),
        ]


def _run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    if bench.program is None:
        return
    program = native.compiled(SOURCE, bench.program, bench.scratch)
    yield table(
        "Mercer's fit in seconds, from a Gram matrix and from a callback that copies from it. "
        "A plain callback runs only on the calling thread.",
        ["Set", "Rows", "Form", "Threads", "Matrix", "Callback", "Ratio", "Objectives' ratio"],
        (row for data in sets for row in _rows(bench, data, program)),
    )


SUITE = Suite("Callback kernels", SETS, _run)
