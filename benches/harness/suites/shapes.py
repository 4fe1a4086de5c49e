"""Shapes of problem that the ten sets lack, beside LIBSVM."""

from collections.abc import Iterator, Sequence

from .. import native
from ..bench import Bench
from ..comparison import Contest, compare
from ..data import DataSet
from ..report import figure, ratio, seconds, table, times
from . import Suite

LINEAR, TINY = "fortunes-linear", "tiny-fits"
FITS, ROWS_A_FIT = 5000, 40


def _tiny(bench: Bench, data: DataSet) -> Iterator[str]:
    if bench.program is None:
        return
    results = native.fit_often(bench, bench.program, data, FITS, ROWS_A_FIT)
    rows = []
    for name, result in zip(["Mercer", *native.libsvms(bench)], results, strict=True):
        speed = [
            seconds(result.fit_seconds),
            times(ratio(result.fit_seconds, results[0].fit_seconds)),
        ]
        rows.append([name, *speed, figure(result.support_vectors, ",")])
    yield table(
        f"{FITS:,} fits of {ROWS_A_FIT} rows each, one after another through the C APIs.",
        ["Program", "Seconds", "It / Mercer", "Support vectors in all"],
        rows,
    )


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    contests = [Contest.of(bench, data, [bench.libsvm]) for data in sets if data.name != TINY]
    if contests:
        yield from compare(["LIBSVM"], contests, means={})
    for data in sets:
        if data.name == TINY:
            yield from _tiny(bench, data)


SUITE = Suite(
    "Other shapes of problem", ("rare-events", "large-c", LINEAR, "100-classes", TINY), run
)
