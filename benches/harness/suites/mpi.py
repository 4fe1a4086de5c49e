"""What more ranks gain and hold, and whether the cost model foretells their traffic."""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..bench import Bench, Subject
from ..data import PROBLEMS, DataSet
from ..measure import Result, run
from ..mercer import options_for
from ..report import figure, ratio, seconds, table, times
from . import Suite

PROGRAM = Path(__file__).resolve().parents[3] / "bindings/mpi/target/release/mercer-mpi"
LINEAR = ("--kernel", "linear")
GRID = ("--grid", "C=1,4,16,64", "--grid", "gamma=0.5,1,2,4,8,16")

# Each job's name, its set, and its arguments. Each takes one rank ten seconds or more.
JOBS = [
    ("Two classes", "noisy-100k", ("train", *options_for(PROBLEMS["noisy-100k"]))),
    ("Twenty classes", "20-classes", ("train", *options_for(PROBLEMS["20-classes"]))),
    ("Linear", "sparse-500k", ("train", *LINEAR, "-C", "10")),
    ("Grid", "letter-binary", ("tune", *GRID)),
    ("Automatic search", "letter-binary", ("tune",)),
]
MILLIONS = {"clouds-1m": ("--kernel", "rbf"), "noisy-1m": LINEAR}
FORECAST_SETS = (
    "letter-binary",
    "a9a",
    "shirt-20k",
    "friedman",
    "noisy-50k",
    "sentences",
    "embed-binary",
    "shirt-standard",
    "rare-events",
)

# The engine counts a value as costly with so many dense columns, or a third as many non-zeros.
COSTLY_COLUMNS = 52

# Each rank's shell notes its peak in kB, and then the bytes that it has read.
WATCHER = 'notes=$(mktemp -p "$0"); command time -o "$notes" -f %M "$@"; cat /proc/$$/io >>"$notes"'


def _launcher(ranks: int) -> list[object]:
    return [
        "mpirun",
        "--oversubscribe",
        "-n",
        ranks,
        *["--allow-run-as-root"] * (os.geteuid() == 0),
    ]


def _job(bench: Bench, data: DataSet, arguments: Sequence[str], ranks: int) -> Result:
    """The seconds of the whole of `mpirun`, which reads the data and saves the model."""

    def measure() -> Result:
        command = [*_launcher(ranks), PROGRAM, arguments[0], data.train, *arguments[1:]]
        began = time.perf_counter()
        done = run([*command, "-o", bench.scratch / "model", "--threads", 1, "--json"], 1)
        elapsed, report = time.perf_counter() - began, json.loads(done.stdout)
        return Result(
            fit_seconds=elapsed, dual_objective=report.get("fit", report)["dual_objective"]
        )

    return bench.record(
        Subject("mercer-mpi", data.name, f"{' '.join(arguments)} on {ranks}"), measure
    )


def _gain(bench: Bench, name: str, data: DataSet, arguments: Sequence[str]) -> list[str]:
    one, two = (_job(bench, data, arguments, ranks) for ranks in (1, 2))
    return [
        name,
        data.name,
        *(seconds(result.fit_seconds) for result in (one, two)),
        times(ratio(one.fit_seconds, two.fit_seconds)),
        *(figure(result.dual_objective, ".2f") for result in (one, two)),
    ]


def _holdings(bench: Bench, data: DataSet, ranks: int) -> Result:
    """The largest share of the file that a rank reads, and the peaks of the two largest ranks."""

    def measure() -> Result:
        notes, model = bench.scratch / f"{data.name}-{ranks}", bench.scratch / "model"
        notes.mkdir()
        command = [*_launcher(ranks), "sh", "-c", WATCHER, notes, PROGRAM, "train", data.train]
        run([*command, *MILLIONS[data.name], "-o", model, "--cache-mb", 16, "--threads", 1], 1)
        texts = [path.read_text() for path in notes.iterdir()]
        peaks = sorted(int(text.split()[0]) << 10 for text in texts)
        read = max(int(count) for text in texts for count in re.findall(r"rchar: (\d+)", text))
        sizes = {"largest": peaks[-1], "next": peaks[-2:][0], "model": model.stat().st_size}
        return Result(traffic=sizes | {"read": read})

    return bench.record(Subject("mercer-mpi", data.name, f"memory of {ranks}"), measure)


def _memory(bench: Bench, data: DataSet) -> list[str]:
    one, eight = (_holdings(bench, data, ranks).traffic or {} for ranks in (1, 8))
    sizes = [one.get("largest"), *map(eight.get, ["largest", "next", "model"])]
    return [
        data.name,
        figure(ratio(eight.get("read"), data.train.stat().st_size), ".1%"),
        *(figure(ratio(size, 2**20), ".0f") for size in sizes),
    ]


def _traffic(bench: Bench, data: DataSet, ranks: int, every: int = 1) -> Result:
    """That of a fit of one row in `every`."""

    def measure() -> Result:
        rows = bench.scratch / "pilot"
        rows.write_text("".join(data.train.read_text().splitlines(keepends=True)[::every]))
        command = [*_launcher(ranks), PROGRAM, "train", rows, *options_for(PROBLEMS[data.name])]
        report = json.loads(run([*command, "-o", "/dev/null", "--threads", 1, "--json"], 1).stdout)
        return Result(traffic=report["traffic"] | {"support": report["support_vectors"]})

    return bench.record(Subject("mercer-mpi", data.name, f"1/{every} on {ranks}"), measure)


def _forecast(bench: Bench, data: DataSet, ranks: int) -> list[float] | None:
    """A whole fit's rounds and bytes, by the cost model of docs/clusters.md."""
    eighth, half = (_traffic(bench, data, 2, every).traffic for every in (8, 2))
    if not (eighth and half):
        return None
    rounds, visits, support = (
        half[key] * (half[key] / eighth[key]) ** 0.5 for key in ("rounds", "visits", "support")
    )
    x, others = data.rows("train"), (ranks - 1) / ranks
    columns, non_zeros = x.shape[1], x.nnz / x.shape[0]
    row_bytes = min(8 * columns, 12 * non_zeros)
    is_costly = min(columns, 3 * non_zeros) >= COSTLY_COLUMNS
    blocks = 4 * others * visits**2 / rounds if is_costly else 0
    steps = visits * (24 + 48 * others) + 400 * ranks * rounds
    return [rounds, 4 * support * row_bytes + steps + blocks]


def _model(bench: Bench, data: DataSet) -> list[str]:
    def error(key: str, at: int, ranks: int) -> str:
        found, forecast = _traffic(bench, data, ranks).traffic, _forecast(bench, data, ranks)
        return figure(ratio(forecast[at], found[key]) if found and forecast else None, ".2f")

    keys = enumerate(["rounds", "bytes"])
    return [data.name, *(error(key, at, ranks) for at, key in keys for ranks in (2, 4, 8))]


def run_suite(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    chosen = {data.name: data for data in sets}
    yield table(
        "The whole job's seconds on one rank and on two, of one thread each.",
        ["Job", "Set", "One rank", "Two", "Gain", "Dual, 1", "Dual, 2"],
        [
            _gain(bench, name, chosen[key], arguments)
            for name, key, arguments in JOBS
            if key in chosen
        ],
    )
    yield table(
        "Eight ranks: the most that one reads, and peak memory in MB with a cache of 16.",
        ["Set", "Read", "One process", "Largest rank", "Next largest", "Model"],
        [_memory(bench, chosen[key]) for key in MILLIONS if key in chosen],
    )
    yield table(
        "The cost model's forecast over the measured figure, on 2, 4 and 8 ranks.",
        ["Set", *(f"{key}, {ranks}" for key in ("Rounds", "Bytes") for ranks in (2, 4, 8))],
        [_model(bench, chosen[key]) for key in FORECAST_SETS if key in chosen],
    )


SETS = dict.fromkeys([*(job[1] for job in JOBS), *MILLIONS, *FORECAST_SETS])
SUITE = Suite("MPI", tuple(SETS), run_suite)
