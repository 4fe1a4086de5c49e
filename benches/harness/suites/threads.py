"""What a second thread gains."""

from collections.abc import Iterator, Sequence

from ..bench import Bench
from ..data import PROBLEMS, SIXTEEN_SETS, DataSet
from ..measure import Result
from ..mercer import options_for
from ..report import ratio, seconds, table, times
from . import Suite


def _cells(one: float | None, two: float | None) -> list[str]:
    return [seconds(one), seconds(two), times(ratio(one, two))]


def _row(name: str, one: Result, two: Result) -> list[str]:
    fit = _cells(one.fit_seconds, two.fit_seconds)
    return [name, *fit, *_cells(one.predict_seconds, two.predict_seconds)]


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    rows = []
    for data in sets:
        options = options_for(PROBLEMS[data.name])
        rows.append(_row(data.name, *(bench.mercer(data, options, threads) for threads in (1, 2))))
    yield table(
        "Mercer's seconds, by the number of threads.",
        ["Set", "Fit, 1", "Fit, 2", "Gain", "Predict, 1", "Predict, 2", "Gain"],
        rows,
    )


SUITE = Suite("One thread and two", SIXTEEN_SETS, run)
