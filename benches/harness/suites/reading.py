"""How quickly files are read, and how time and memory grow with a file's length."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from ..bench import ABSENT, Bench, Subject
from ..data import THREADS, DataSet
from ..measure import MeasurementError, Result, best_of, run
from ..report import figure, ratio, seconds, table, times
from . import Suite

# The shorter file is made this long, so that it fills a batch and outlasts the program's start.
SHORT_BYTES = 30_000_000
# Prediction uses a model of this many rows, so that it does not hide the reading.
MODEL_ROWS = 1000


def _mercer_reads(program: Path, file: Path, threads: int, repeats: int) -> Result:
    """`mercer train` reads the file into memory, and its fit is cut short."""
    command = [program, "train", file, "-o", "/dev/null", "--json", "--threads", threads]
    command += ["--machine", "epsilon-svr", "--kernel", "linear", "--max-iterations", 1]

    def timed() -> float:
        return float(json.loads(run(command, threads).stdout)["read_seconds"])

    return Result(read_seconds=best_of(repeats, timed))


def _libsvm_reads(file: Path, repeats: int) -> Result:
    """`svm-train` reads the whole file before it refuses a negative C."""

    def timed() -> float:
        started = time.perf_counter()
        child = subprocess.run(["svm-train", "-c", "-1", file], capture_output=True, text=True)
        if "C <= 0" not in child.stderr:
            raise MeasurementError(f"svm-train did not stop after reading: {child.stderr.strip()}")
        return time.perf_counter() - started

    if shutil.which("svm-train") is None:
        raise MeasurementError("svm-train is not installed")
    return Result(read_seconds=best_of(repeats, timed))


def _write_table(data: DataSet, file: Path) -> None:
    rows = data.rows("train").toarray()
    with file.open("w") as out:
        print(*(f"x{column}" for column in range(rows.shape[1])), "label", sep=",", file=out)
        for row, label in zip(rows, data.labels("train"), strict=True):
            print(*(f"{value:g}" for value in row), f"{label:g}", sep=",", file=out)


def _speeds(bench: Bench, program: Path, data: DataSet, scratch: Path) -> list[str]:
    def rate(file: Path, result: Result) -> float | None:
        return ratio(file.stat().st_size / 1e6, result.read_seconds)

    def mercer(file: Path, threads: int) -> float | None:
        subject = Subject("Mercer", data.name, f"reading {file.suffix} --threads {threads}")
        measure = partial(_mercer_reads, program, file, threads, bench.repeats)
        return rate(file, bench.record(subject, measure))

    peer = ABSENT
    if "libsvm" in bench.peers:
        measure = partial(_libsvm_reads, data.train, bench.repeats)
        peer = bench.record(Subject("LIBSVM", data.name, "reading"), measure)
    as_table = None
    if data.density > 0.1:
        _write_table(data, scratch / "table.csv")
        as_table = mercer(scratch / "table.csv", 1)
    libsvm, one, two = rate(data.train, peer), mercer(data.train, 1), mercer(data.train, THREADS)
    rates = [figure(value, ".0f") for value in (libsvm, one, two)]
    return [data.name, *rates, times(ratio(two, libsvm)), figure(as_table, ".0f")]


def _streams(program: Path, data: DataSet, file: Path, repeats: int) -> Result:
    """The whole process of `mercer predict`, and beside it the time to read the file to train."""
    sample, model = file.with_name("sample"), file.with_name("model")
    with data.train.open() as rows:
        sample.write_text("".join(islice(rows, MODEL_ROWS)))
    run([program, "train", sample, "-o", model, "--machine", "epsilon-svr"], THREADS)
    peaks = []

    def timed() -> float:
        started = time.perf_counter()
        peaks.append(run([program, "predict", model, file, "-o", "/dev/null"], THREADS).peak_mb)
        return time.perf_counter() - started

    best = best_of(repeats, timed)
    read = _mercer_reads(program, file, THREADS, repeats)
    return replace(read, predict_seconds=best, peak_mb=max(peaks))


def _growth(bench: Bench, program: Path, data: DataSet, scratch: Path) -> list[str]:
    text, file = data.test.read_bytes(), scratch / "rows"
    results = []
    for factor in (1, 10):
        copies = factor * -(-SHORT_BYTES // len(text))
        with file.open("wb") as out:
            out.writelines([text] * copies)
        subject = Subject("Mercer", data.name, f"streaming {copies} copies of the test rows")
        results.append(bench.record(subject, partial(_streams, program, data, file, bench.repeats)))
    short, long = results
    return [
        data.name,
        seconds(short.read_seconds),
        times(ratio(long.read_seconds, short.read_seconds)),
        seconds(short.predict_seconds),
        times(ratio(long.predict_seconds, short.predict_seconds)),
        *(figure(result.peak_mb, ".0f") for result in results),
    ]


def run_suite(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    if (program := bench.program) is None:
        return
    with tempfile.TemporaryDirectory() as folder:
        yield table(
            "Megabytes a second, reading a training file into memory. A table takes one thread.",
            ["Set", "LIBSVM", "Mercer, 1 thread", "2 threads", "Over LIBSVM", "As CSV"],
            [_speeds(bench, program, data, Path(folder)) for data in sets],
        )
        yield table(
            f"Seconds on {SHORT_BYTES // 10**6} MB of rows or more, and their growth with ten times"
            " the rows. Predicting is the whole process, and the memory is its peak.",
            ["Set", "Read", "Growth", "Predict", "Growth", "MB", "MB, ten times"],
            [_growth(bench, program, data, Path(folder)) for data in sets],
        )


SUITE = Suite("Reading files", ("letter", "a9a", "fortunes", "fashion-10k"), run_suite)
