"""The R package, beside e1071 and beside the C API that it wraps."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from ..bench import ABSENT, Bench, Subject
from ..data import PROBLEMS, THREADS, DataSet
from ..measure import REPEAT_UNDER_SECONDS, Result, run
from ..report import figure, ratio, score, seconds, table, times
from . import Suite

HERE = Path(__file__).parent
ROOT = HERE.parents[2]

# A few per cent is below one timing's noise, so the wrapper and the C API take turns this often.
TURNS_PER_REPEAT = 5


@cache
def _install(library: Path, scratch: Path) -> None:
    """Build the package, and a caller of the C API, on the same static library."""
    shutil.copy(HERE / "r.c", scratch)
    settings = [f"MERCER_STATIC_LIBRARY={library}", f"PKG_CPPFLAGS=-I{ROOT / 'include'}"]
    r = ["env", f"--chdir={scratch}", *settings, f"PKG_LIBS={library}", "R", "CMD"]
    run([*r, "build", ROOT / "bindings/r"], THREADS)
    run([*r, "INSTALL", "--library=.", *scratch.glob("mercer_*.tar.gz")], THREADS)
    run([*r, "SHLIB", "r.c"], THREADS)


@cache
def _script(task: str, data: DataSet, gamma: float, repeats: int, scratch: Path) -> list[Result]:
    for part in ("train", "test"):
        rows = np.column_stack([data.labels(part), data.rows(part).toarray()])
        rows.tofile(scratch / part)
    settings = [rows.shape[1], PROBLEMS[data.name].cost, gamma, repeats, REPEAT_UNDER_SECONDS]
    finished = run(["Rscript", HERE / "r.R", scratch, task, *settings], THREADS)
    return [Result(**json.loads(line)) for line in finished.stdout.splitlines()]


def _rows(bench: Bench, data: DataSet, scratch: Path) -> tuple[list[str], list[str]]:
    def measure(program: str, task: str, gamma: float, repeats: int, line: int = 0) -> Result:
        def result(program: Path | None) -> Result:
            if program:
                _install(program.with_name("libmercer.a"), scratch)
            return _script(task, data, gamma, repeats, scratch)[line]

        is_peer = program == "e1071"
        if not (program in bench.peers if is_peer else bench.program):
            return ABSENT
        subject = Subject(program, data.name, f"{task}, C {problem.cost}, gamma {gamma}")
        return bench.record(subject, partial(result, None if is_peer else bench.program))

    problem, turns = PROBLEMS[data.name], TURNS_PER_REPEAT * bench.repeats
    assert problem.gamma is not None
    # svm() gives each column a variance of 1, and with this gamma the kernel is as wide as before.
    standard = float(f"{problem.gamma * data.rows('train').toarray().var(axis=0).mean():.2g}")
    ours = measure("Mercer in R", "mercer", standard, bench.repeats)
    theirs = measure("e1071", "e1071", standard, bench.repeats)
    wrapped = measure("Mercer in R", "overhead", problem.gamma, turns)
    direct = measure("Mercer in C", "overhead", problem.gamma, turns, line=1)

    def speed_up(ours: float | None, theirs: float | None) -> list[str]:
        return [seconds(ours), seconds(theirs), times(ratio(theirs, ours))]

    def added(wrapped: float | None, direct: float | None) -> list[str]:
        share = ratio(wrapped, direct)
        return [seconds(wrapped), seconds(direct), figure(share and share - 1, "+.1%")]

    beside_peer = [data.name, f"{standard:g}", *speed_up(ours.fit_seconds, theirs.fit_seconds)]
    beside_peer += speed_up(ours.predict_seconds, theirs.predict_seconds)
    beside_c = [data.name, *added(wrapped.fit_seconds, direct.fit_seconds)]
    beside_c += added(wrapped.predict_seconds, direct.predict_seconds)
    return [*beside_peer, score(ours), score(theirs)], beside_c


def run_suite(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        rows = [_rows(bench, data, Path(folder)) for data in sets]
    yield table(
        "Seconds of each package's `svm()` and `predict()`, with its defaults but for cost and "
        "gamma. So both scale the columns and predict the training rows; e1071 has one thread.",
        ["Set", "Gamma", "Fit", "e1071", "Gain", "Predict", "e1071", "Gain", "Score", "e1071"],
        (row for row, _ in rows),
    )
    yield table(
        "Seconds of `svm(x, y, scale = FALSE, fitted = FALSE)` and `predict()`, and of the C API "
        "on the same matrix in the same process.",
        ["Set", "Fit", "C API", "Added", "Predict", "C API", "Added"],
        (row for _, row in rows),
    )


SUITE = Suite("The R package", ("satimage", "letter"), run_suite)
