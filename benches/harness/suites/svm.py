"""`c-svc` and `epsilon-svr` on the ten sets, beside LIBSVM and oneDAL."""

from collections.abc import Iterator, Sequence

from ..bench import Bench
from ..comparison import Contest, compare
from ..data import CLASSIFICATION_SETS, PROBLEMS, TEN_SETS, DataSet
from ..mercer import options_for
from . import Suite

MEANS = {"Geometric mean, classification": CLASSIFICATION_SETS, "Geometric mean, all": TEN_SETS}


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    contests = []
    for data in sets:
        problem = PROBLEMS[data.name]
        mercer = bench.mercer(data, options_for(problem))
        peers = [bench.libsvm(data, problem), bench.onedal(data, problem)]
        contests.append(Contest(data, mercer, peers))
    yield from compare(["LIBSVM", "oneDAL"], contests, MEANS)


SUITE = Suite("SVMs beside LIBSVM and oneDAL", TEN_SETS, run)
