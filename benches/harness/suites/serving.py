"""Loading a model and scoring one row at a time, as a service does, beside LIBSVM's C API."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from .. import native
from ..bench import Bench
from ..comparison import Contest, speed
from ..data import PROBLEMS, TEN_SETS, DataSet
from ..measure import Result
from ..mercer import options_for
from ..report import ratio, score, table
from . import Suite

ROWS = 1000


def _in(unit: float, field: str) -> Callable[[Result], float | None]:
    return lambda result: ratio(getattr(result, field), unit)


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    if bench.program is None:
        return
    contests = []
    for data in sets:
        if model := bench.model(data, options_for(PROBLEMS[data.name])):
            ours, *theirs = native.serve(bench, bench.program, data, model, ROWS)
            contests.append(Contest(data, ours, theirs))
    programs = ["Mercer", *native.libsvms(bench)]
    for caption, time in (
        ("Milliseconds from a model's file to being ready to score.", _in(1e-3, "read_seconds")),
        (f"Microseconds to score one row: the median of {ROWS}.", _in(1e-6, "predict_seconds")),
        ("Their 99th percentile.", _in(1e-6, "slow_predict_seconds")),
    ):
        yield speed(caption, programs, contests, {"Geometric mean": TEN_SETS}, time)

    rows = []
    for contest in contests:
        classifies = PROBLEMS[contest.data.name].epsilon is None
        results = (contest.mercer, *contest.peers)
        scores = (score(replace(result, mse=None) if classifies else result) for result in results)
        rows.append([contest.data.name, *scores])
    yield table(
        "The score of those rows. Every program has Mercer's model.", ["Set", *programs], rows
    )


SUITE = Suite("Loading a model, and scoring one row", TEN_SETS, run)
