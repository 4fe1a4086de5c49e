"""Sets on which LIBSVM would take too long. On a million rows, so would oneDAL."""

from collections.abc import Iterator, Sequence

from ..bench import ABSENT, Bench
from ..comparison import Contest, compare
from ..data import DataSet, Problem
from ..measure import Result
from . import Suite
from .svm import efforts


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    def onedal(data: DataSet, problem: Problem) -> Result:
        return ABSENT if data.name == "noisy-1m" else bench.onedal(data, problem)

    contests = [Contest.of(bench, data, [onedal]) for data in sets]
    yield from compare(["oneDAL"], contests, means={})
    yield from efforts(bench, contests)


SUITE = Suite("Large sets", ["fashion-60k", "noisy-200k", "noisy-1m"], run, by_default=False)
