"""All of Fashion-MNIST, beside oneDAL alone: LIBSVM would take too long."""

from collections.abc import Iterator, Sequence

from ..bench import Bench
from ..comparison import Contest, compare
from ..data import DataSet
from . import Suite


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    contests = [Contest.of(bench, data, [bench.onedal]) for data in sets]
    yield from compare(["oneDAL"], contests, means={})


SUITE = Suite("A large set beside oneDAL", ["fashion-60k"], run, by_default=False)
