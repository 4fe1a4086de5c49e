"""What passes between the processor and the GPU. The counts need no real GPU, and the times do."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..bench import Bench, Subject
from ..data import PROBLEMS, DataSet
from ..mercer import gpu_traffic, options_for
from ..report import seconds, table
from . import Suite


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    if bench.program is None:
        return
    rows = []
    for data in sets:
        options = options_for(PROBLEMS[data.name])
        measure = partial(gpu_traffic, bench.program, data, options)
        gpu = bench.record(Subject("Mercer", data.name, "device gpu"), measure)
        if (counts := gpu.traffic) is None:
            continue
        each = [counts[name] / counts["rounds"] for name in ("visits", "dispatches", "waits")]
        each.append(counts["round_bytes"] / counts["rounds"] / 1024)
        totals = [counts[name] / 1024 for name in ("row_bytes", "score_bytes")]
        times = map(seconds, (gpu.fit_seconds, bench.mercer(data, options).fit_seconds))
        rows.append(
            [data.name, *times, str(counts["rounds"]), *(f"{n:.1f}" for n in each + totals)]
        )
    of_round = ["Working set", "Dispatches a round", "Waits a round", "KB a round"]
    yield table(
        "Fits on the GPU. Scores move only between stretches of rounds.",
        ["Set", "GPU, s", "Processor, s", "Rounds", *of_round, "KB of rows", "KB of scores"],
        rows,
    )


SUITE = Suite("The GPU", ("dna", "satimage", "letter"), run, by_default=False)
