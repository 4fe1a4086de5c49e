"""Ten components of kernel PCA, beside scikit-learn's iterative eigensolvers."""

from collections.abc import Iterator, Sequence

from ..bench import ABSENT, Bench
from ..comparison import memory_limit
from ..data import PROBLEMS, DataSet
from ..report import figure, least, ratio, seconds, table, times, verdict
from . import Suite

COMPONENTS = 10
# Its third, the dense one, takes time that grows with the cube of the rows.
SOLVERS = ("arpack", "randomized")
# scikit-learn holds the whole kernel matrix, which for shuttle is 15 GB.
PEER_SETS = ("letter",)


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    timings, sums, peaks = [], [], []
    for data in sets:
        gamma = PROBLEMS[data.name].gamma
        assert gamma is not None
        options = ("--machine", "kernel-pca", "--components", str(COMPONENTS))
        ours = bench.mercer(data, (*options, "--gamma", str(gamma)))
        theirs = [
            bench.kernel_pca(data, gamma, COMPONENTS, solver) if data.name in PEER_SETS else ABSENT
            for solver in SOLVERS
        ]
        both, limit = [ours, *theirs], memory_limit(data)
        speed_up = ratio(least(result.fit_seconds for result in theirs), ours.fit_seconds)
        within = None if ours.peak_mb is None else ours.peak_mb <= limit
        timings.append([data.name, *(seconds(one.fit_seconds) for one in both), times(speed_up)])
        sums.append([data.name, *(figure(one.dual_objective, ".8g") for one in both)])
        megabytes = [figure(peak, ".0f") for peak in (*(one.peak_mb for one in both), limit)]
        peaks.append([data.name, *megabytes, verdict(within)])
    header = ["Set", "Mercer", *SOLVERS]
    yield table("Seconds to fit.", [*header, "Quickest / Mercer"], timings)
    yield table("The sum of the eigenvalues, which is at its largest when exact.", header, sums)
    yield table("Peak memory in MB, and the limit for SVMs.", [*header, "Limit", "Within"], peaks)


SUITE = Suite("Kernel PCA beside scikit-learn", ["letter", "shuttle"], run)
