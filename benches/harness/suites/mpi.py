"""What more ranks gain, and whether the cost model of docs/clusters.md foretells their traffic."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..bench import Bench, Subject
from ..data import CACHE_MB, PROBLEMS, TOLERANCE, DataSet
from ..measure import Result, best_of, run
from ..mercer import options_for
from ..report import figure, ratio, seconds, table, times
from . import Suite

PROGRAM = Path(__file__).resolve().parents[3] / "bindings/mpi/target/release/mercer-mpi"


def _fit(bench: Bench, data: DataSet, ranks: int, every: int = 1, repeats: int = 1) -> Result:
    """A fit of one row in `every`, by `ranks` of one thread that share the cache's memory."""

    def measure() -> Result:
        rows = data.train
        if every > 1:
            rows = bench.scratch / "pilot"
            rows.write_text("".join(data.train.read_text().splitlines(keepends=True)[::every]))
        command: list[object] = ["mpirun", "--oversubscribe", "-n", ranks]
        command += ["--allow-run-as-root"] * (os.geteuid() == 0)
        command += [PROGRAM, "train", rows, "-o", "/dev/null", *options_for(PROBLEMS[data.name])]
        command += ["--tolerance", TOLERANCE, "--cache-mb", CACHE_MB / ranks, "--threads", 1]
        results = []

        def timed() -> float:
            finished = run([*command, "--json"], 1)
            report = json.loads(finished.stdout)
            results.append(
                Result(
                    peak_mb=finished.peak_mb,
                    dual_objective=report["dual_objective"],
                    converged=report["converged"],
                    support_vectors=report["support_vectors"],
                    traffic=report.get("traffic", {}) | {"rows": report["rows"]},
                )
            )
            return float(report["fit_seconds"])

        best = best_of(repeats, timed)
        return replace(results[0], fit_seconds=best)

    return bench.record(Subject("mercer-mpi", data.name, f"{ranks} ranks, 1/{every}"), measure)


def _forecast(data: DataSet, quarter: Result, half: Result) -> tuple[float, float] | None:
    """The rounds and bytes of a fit of all the rows, from pilots on a quarter and on half."""
    if not (quarter.traffic and half.traffic and quarter.support_vectors and half.support_vectors):
        return None
    x = data.rows("train")
    rows, columns = x.shape
    rounds = half.traffic["rounds"] ** 2 / quarter.traffic["rounds"]
    support = half.support_vectors**2 / quarter.support_vectors
    row_bytes = min(8 * columns, 12 * x.nnz / rows)
    return rounds, 4 * rows * rounds + 2 * support * row_bytes


def _scaling(bench: Bench, data: DataSet) -> list[str]:
    one, two = (_fit(bench, data, ranks, repeats=2 * bench.repeats) for ranks in (1, 2))
    four = _fit(bench, data, 4)
    return [
        data.name,
        *(seconds(result.fit_seconds) for result in (one, two)),
        times(ratio(one.fit_seconds, two.fit_seconds)),
        *(figure(result.peak_mb, ".0f") for result in (one, four)),
        figure(ratio(four.peak_mb, one.peak_mb), ".0%"),
        *(figure(result.dual_objective, ".2f") for result in (one, two)),
    ]


def _model(bench: Bench, data: DataSet) -> list[str]:
    forecast = _forecast(data, _fit(bench, data, 2, every=4), _fit(bench, data, 2, every=2))
    traffic, cells = _fit(bench, data, 2).traffic, [data.name]
    for at, (name, unit) in enumerate([("rounds", 1), ("bytes", 1e6)]):
        expected = forecast[at] / unit if forecast else None
        found = traffic[name] / unit if traffic else None
        cells += [figure(expected, ".0f"), figure(found, ".0f"), times(ratio(found, expected))]
    return cells


def run_suite(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    yield table(
        "Ranks of one thread: seconds, the largest rank's peak in MB, and the dual objective.",
        ["Set", "Fit, 1", "Fit, 2", "Gain", "Peak, 1", "Peak, 4", "Share", "Dual, 1", "Dual, 2"],
        [_scaling(bench, data) for data in sets],
    )
    yield table(
        "Two ranks' traffic, beside the cost model's forecast from fits of fewer rows.",
        ["Set", "Rounds, model", "Measured", "Ratio", "MB, model", "Measured", "Ratio"],
        [_model(bench, data) for data in sets],
    )


SUITE = Suite("MPI", ("letter-binary", "a9a", "shirt-20k", "friedman"), run_suite)
