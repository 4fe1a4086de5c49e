"""What the Julia package and the C++ header add to the C API's time on a matrix."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ..bench import Bench, Subject
from ..data import CACHE_MB, PROBLEMS, THREADS, TOLERANCE, DataSet
from ..measure import Result, run
from ..report import ratio, score, seconds, table, times
from . import Suite

ROOT = Path(__file__).parents[3]
# A difference of a few percent takes more timings to tell than one of several times.
REPEATS_FACTOR = 3
# Each wrapper, its program and form, and the form of the C API that gives the same outputs.
WRAPPERS = (
    ("C++", "native", "cpp", "c"),
    ("Julia: `fit`, `predict`", "julia", "fit", "c"),
    ("Julia: `svmtrain`, `svmpredict`", "julia", "svmtrain", "c-with-pair-scores"),
)


def _julia(library: Path, scratch: Path) -> list[object]:
    """The command that runs julia.jl, with the `julia` on the path or else conda-forge's."""
    program: object = shutil.which("julia")
    if program is None:
        run([ROOT / "scripts/install-needs", "conda:julia:julia=1.12"], THREADS)
        program = ROOT / "target/conda/julia/bin/julia"
    return [
        *("env", f"MERCER_LIBRARY={library}", f"JULIA_DEPOT_PATH={scratch}/depot:"),
        f"JULIA_LOAD_PATH={ROOT}/bindings/julia:@stdlib",
        *(program, "--startup-file=no", Path(__file__).with_suffix(".jl")),
    ]


def _native(library: Path, scratch: Path) -> list[object]:
    """The command that runs julia.cpp, once that is compiled."""
    program = scratch / "native"
    flags = ["-std=c++17", "-O2", "-Wall", "-Wextra", "-Werror", "-pthread"]
    flags += [f"-I{ROOT}/include", f"-I{ROOT}/bindings/cpp"]
    run(["c++", *flags, Path(__file__).with_suffix(".cpp"), library, "-o", program], THREADS)
    (scratch / "libmercer.so.1").symlink_to(library)
    return ["env", f"LD_LIBRARY_PATH={scratch}", program]


def _measure(command: Sequence[object]) -> Result:
    return Result(**json.loads(run(command, THREADS).stdout))


def _rows(
    bench: Bench, data: DataSet, programs: dict[str, list[object]], scratch: Path
) -> Iterator[list[str]]:
    for part in ("train", "test"):
        x = data.rows(part).toarray()
        np.concatenate([data.labels(part), x.ravel()]).tofile(scratch / part)
    problem = PROBLEMS[data.name]
    arguments = [scratch, x.shape[1], REPEATS_FACTOR * bench.repeats]
    arguments += [problem.cost, problem.gamma, TOLERANCE, CACHE_MB]

    def result(program: str, form: str) -> Result:
        subject = Subject("Mercer", data.name, f"{problem}, through {form}")
        return bench.record(subject, partial(_measure, [*programs[program], form, *arguments]))

    for title, program, form, baseline in WRAPPERS:
        direct, wrapped = result("native", baseline), result(program, form)
        row = [data.name, title]
        for pair in (
            (wrapped.fit_seconds, direct.fit_seconds),
            (wrapped.predict_seconds, direct.predict_seconds),
        ):
            row += [*map(seconds, pair), times(ratio(*pair))]
        yield [*row, score(wrapped), score(direct)]


def _run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    if bench.program is None:
        return
    library = bench.program.with_name("libmercer.so")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        programs = {"native": _native(library, scratch), "julia": _julia(library, scratch)}
        yield table(
            "Seconds through a wrapper, and through the C API for the same outputs. Each is the "
            f"best of {REPEATS_FACTOR * bench.repeats} in a warm process.",
            ["Set", "Wrapper", "Fit", "C", "Ratio", "Predict", "C", "Ratio", "Accuracy", "C"],
            (row for data in sets for row in _rows(bench, data, programs, scratch)),
        )


SUITE = Suite("The Julia and C++ wrappers", ("letter",), _run)
