"""A full grid beside LIBSVM's `grid.py`, and what the automatic search gives up against it."""

import json
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from ..bench import ABSENT, Bench, Subject
from ..data import CACHE_MB, THREADS, DataSet
from ..measure import MeasurementError, Result, best_of, run
from ..report import figure, mean_ratio, ratio, seconds, table, times
from . import Suite

# grid.py's defaults.
GRID = ("--grid", "C=2^-5,2^-3,...,2^15", "--grid", "gamma=2^3,2^1,...,2^-15")
POINTS = 110
# The other sets are scaled as they are built.
RAW_SETS = ("svmguide1",)


def _installed(name: str) -> str:
    if (path := shutil.which(name)) is None:
        raise MeasurementError(f"{name} is not installed")
    return path


def _scaled(data: DataSet, scratch: Path) -> tuple[Path, Path]:
    """The training and test files, with each training column running from -1 to 1."""
    if data.name not in RAW_SETS:
        return data.train, data.test
    train, test, ranges = (scratch / name for name in ("train", "test", "ranges"))
    train.write_text(run([_installed("svm-scale"), "-s", ranges, data.train], 1).stdout)
    test.write_text(run([_installed("svm-scale"), "-r", ranges, data.test], 1).stdout)
    return train, test


def _grid_py(data: DataSet) -> Result:
    """Debian's `svm-grid`, whose number of workers can only be set in its text."""
    text, setting = Path(_installed("svm-grid")).read_text(), "\nnr_local_worker = 1\n"
    if setting not in text:
        raise MeasurementError("svm-grid does not set nr_local_worker to 1")
    with tempfile.TemporaryDirectory() as scratch:
        script, (train, _) = Path(scratch, "grid.py"), _scaled(data, Path(scratch))
        script.write_text(text.replace(setting, f"\nnr_local_worker = {THREADS}\n"))
        command = [sys.executable, script, "-svmtrain", _installed("svm-train"), "-gnuplot", "null"]
        started = time.perf_counter()
        lines = run([*command, "-out", "null", "-m", CACHE_MB, train], 1).stdout.splitlines()
        elapsed = time.perf_counter() - started
    if len(lines) != POINTS + 1:
        raise MeasurementError(f"svm-grid scored {len(lines) - 1} points, not {POINTS}")
    return Result(fit_seconds=elapsed, validation_score=float(lines[-1].split()[-1]) / 100)


def _mercer(program: Path, data: DataSet, flags: Sequence[str], repeats: int) -> Result:
    """The whole process of `mercer tune`. Only a grid gets scaled rows."""
    with tempfile.TemporaryDirectory() as scratch:
        train, test = _scaled(data, Path(scratch)) if flags else (data.train, data.test)
        model, reports = Path(scratch, "model"), []
        tune = [program, "tune", train, "-o", model, *flags, "--threads", THREADS, "--json"]

        def timed() -> float:
            started = time.perf_counter()
            reports.append(run(tune, THREADS).stdout)
            return time.perf_counter() - started

        best, report = best_of(repeats, timed), json.loads(reports[-1])
        tested = json.loads(run([program, "predict", model, test, "--json"], THREADS).stdout)
    complete = sum(trial["complete"] for trial in report["trials"])
    if flags and complete != POINTS:
        raise MeasurementError(f"mercer tune scored {complete} points in full, not {POINTS}")
    return Result(
        fit_seconds=best,
        validation_score=report["score"],
        accuracy=tested["accuracy"],
        converged=all(trial["converged"] for trial in report["trials"]),
        warnings=report["warnings"],
    )


def _tuned(bench: Bench, data: DataSet, flags: Sequence[str]) -> Result:
    if bench.program is None:
        return ABSENT
    subject = Subject("Mercer", data.name, " ".join(("tune", *flags)))
    return bench.record(subject, partial(_mercer, bench.program, data, flags, bench.repeats))


def run_suite(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    grids, searches, ratios = [], [], {}
    for data in sets:
        grid, automatic, peer = _tuned(bench, data, GRID), _tuned(bench, data, ()), ABSENT
        if "libsvm" in bench.peers:
            peer = bench.record(Subject("LIBSVM", data.name, "grid.py"), partial(_grid_py, data))
        ratios[data.name] = ratio(peer.fit_seconds, grid.fit_seconds)
        speeds = [seconds(grid.fit_seconds), seconds(peer.fit_seconds), times(ratios[data.name])]
        scores = [figure(result.validation_score, ".3%") for result in (grid, peer)]
        grids.append([data.name, *speeds, *scores])
        scores = [figure(result.validation_score, ".3%") for result in (automatic, grid)]
        scores += [figure(result.accuracy, ".3%") for result in (automatic, grid)]
        searches.append([data.name, seconds(automatic.fit_seconds), *scores])
    mean = mean_ratio([ratios.get(name) for name in SUITE.sets])
    yield table(
        f"grid.py's {POINTS} points on 5 folds, with none dropped: seconds of the whole process,"
        f" and the best accuracy. grid.py has {THREADS} workers. Each program draws its own folds.",
        ["Set", "Mercer", "grid.py", "grid.py / Mercer", "Mercer's best", "grid.py's best"],
        [*grids, ["Geometric mean", "", "", mean, "", ""]],
    )
    yield table(
        "`mercer tune` with no flags beside the grid: accuracy in the folds, then on test rows.",
        ["Set", "Seconds", "No flags", "Full grid", "No flags, test", "Full grid, test"],
        searches,
    )


SUITE = Suite("Tuning", ("svmguide1", "dna", "satimage"), run_suite)
