"""Times calls to the C APIs of Mercer and LIBSVM from C, where no wrapper adds to them."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from .bench import Bench, Subject
from .data import CACHE_MB, PROBLEMS, SPARSE_SETS, THREADS, TOLERANCE, DataSet
from .measure import Result, run

ROOT = Path(__file__).resolve().parents[2]


@cache
def compiled(source: Path, mercer: Path, folder: Path) -> Path:
    """A C program, linked to the static library that lies beside `mercer`."""
    program = folder / source.stem
    flags = ["-O2", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", f"-I{ROOT}/bindings/libsvm"]
    libraries = [mercer.with_name("libmercer.a"), "-lm", "-ldl", "-pthread"]
    run(["cc", *flags, source, *libraries, "-o", program], threads=1)
    return program


def libsvms(bench: Bench) -> dict[str, object]:
    """The builds of LIBSVM by name, unless the user left it out."""
    if "libsvm" in bench.peers and (package := find_spec("libsvm")) and package.origin:
        with_openmp = next(Path(package.origin).parent.glob("clib*.so"))
        return {"Debian's LIBSVM": "libsvm.so.3", "LIBSVM with OpenMP": with_openmp}
    return {}


def _write_rows(data: DataSet, part: Literal["train", "test"], most: int, path: Path) -> None:
    """Evenly spaced rows, as `native.c` reads them."""
    labels = data.labels(part)
    chosen = np.linspace(0, len(labels) - 1, min(most, len(labels))).astype(int)
    x, columns = data.rows(part)[chosen], data.rows("train").shape[1]
    with path.open("wb") as out:
        head = [len(chosen), 0 if data.name in SPARSE_SETS else columns]
        np.concatenate([head, x.indptr, x.indices]).astype(np.uint32).tofile(out)
        np.concatenate([x.data, labels[chosen]]).astype(np.float64).tofile(out)


def _measure(
    bench: Bench, mercer: Path, data: DataSet, task: str, arguments: Sequence[Sequence[object]]
) -> Iterator[Result]:
    """Mercer's result and each LIBSVM's. `arguments` are the one's, and the others'."""
    for name, library in ({"Mercer": "mercer"} | libsvms(bench)).items():

        def measure(library: object = library) -> Result:
            program = compiled(Path(__file__).with_suffix(".c"), mercer, bench.scratch)
            command = [program, task, library, bench.scratch / "rows", bench.repeats]
            finished = run([*command, *arguments[library != "mercer"]], THREADS)
            return Result(**json.loads(finished.stdout))

        yield bench.record(Subject(name, data.name, task), measure)


def serve(bench: Bench, mercer: Path, data: DataSet, model: Path, rows: int) -> list[Result]:
    """Load `model`, and score test rows one at a time. LIBSVM gets the model in its own format."""
    exported = bench.scratch / "exported"
    run([mercer, "export", model, "-o", exported], THREADS)
    _write_rows(data, "test", rows, bench.scratch / "rows")
    return list(_measure(bench, mercer, data, "serve", [[model], [exported]]))


def fit_often(bench: Bench, mercer: Path, data: DataSet, fits: int, rows: int) -> list[Result]:
    """Fit one model after another, each to a few neighbouring training rows."""
    problem = PROBLEMS[data.name]
    arguments = [fits, rows, problem.cost, problem.gamma, TOLERANCE, CACHE_MB]
    _write_rows(data, "train", fits * rows, bench.scratch / "rows")
    return list(_measure(bench, mercer, data, "fit", [arguments, arguments]))
