"""All of Fashion-MNIST, beside oneDAL alone: LIBSVM would take too long."""

from collections.abc import Iterator, Sequence

from ..bench import Bench
from ..comparison import Contest, compare
from ..data import PROBLEMS, DataSet
from ..mercer import options_for
from . import Suite


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    contests = []
    for data in sets:
        problem = PROBLEMS[data.name]
        mercer = bench.mercer(data, options_for(problem))
        contests.append(Contest(data, mercer, [bench.onedal(data, problem)]))
    yield from compare(["oneDAL"], contests, means={})


SUITE = Suite("A large set beside oneDAL", ["fashion-60k"], run, by_default=False)
