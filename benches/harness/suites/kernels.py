"""String kernels beside kernlab, and the χ² kernel beside scikit-learn."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from .. import peers
from ..bench import ABSENT, Bench
from ..data import CACHE_MB, DataSet, Problem
from ..measure import Result
from ..report import figure, ratio, score, seconds, table, times, verdict
from . import Suite

COST, LENGTH = 1, 5
CHI2 = Problem(10, 2)
# scikit-learn's default, and Mercer's.
CACHES_MB = (200, CACHE_MB)
# The first is kernlab's kernel, which adds a letter to the end of each string.
STRING_KERNELS = (
    f"spectrum(length={LENGTH}, terminated=true)",
    f"mismatch(length={LENGTH}, mismatches=1)",
    "mismatch(length=8, mismatches=2)",
    "subsequence(length=3, decay=0.5)",
    f"subsequence(length={LENGTH}, decay=0.5)",
    "subsequence(length=8, decay=0.5)",
    "weighted_degree(length=8)",
)


def _as_fasta(bench: Bench, data: DataSet) -> DataSet:
    """The set's rows, whose values are letters from 1 to 4."""
    fasta = DataSet(data.name, bench.scratch)
    for path, rows, labels in (
        (fasta.train, data.rows("train"), data.labels("train")),
        (fasta.test, data.rows("test"), data.labels("test")),
    ):
        sequences = ("".join("ACGT"[int(code) - 1] for code in row) for row in rows.toarray())
        records = (f">label={y:g}\n{x}\n" for x, y in zip(sequences, labels, strict=True))
        path.write_text("".join(records))
    return fasta


def _sequences(bench: Bench, data: DataSet) -> Iterator[tuple[str, Result, Result]]:
    fasta = _as_fasta(bench, data)
    theirs = bench.peer("kernlab", data, "spectrum", lambda: peers.spectrum(fasta, COST, LENGTH))
    for kernel in STRING_KERNELS:
        ours = bench.mercer(fasta, ("-C", str(COST), "--kernel", f"normalized({kernel})"))
        yield kernel, ours, theirs if kernel == STRING_KERNELS[0] else ABSENT


def _histograms(bench: Bench, data: DataSet) -> Iterator[tuple[str, Result, Result]]:
    kernel = f"chi2(gamma={CHI2.gamma})"
    for cache in CACHES_MB:
        ours = bench.mercer(
            data, ("-C", str(CHI2.cost), "--kernel", kernel, "--cache-mb", str(cache))
        )
        title = f"{kernel}, with {cache} MB of cache"
        yield (
            title,
            ours,
            bench.peer("sklearn", data, title, partial(peers.chi2, data, CHI2, cache)),
        )


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    fits = ((_sequences if data.name == "sequences" else _histograms)(bench, data) for data in sets)
    timings, others = [], []
    for kernel, ours, theirs in chain.from_iterable(fits):
        both, speed_up = (ours, theirs), times(ratio(theirs.fit_seconds, ours.fit_seconds))
        taken = [seconds(one.fit_seconds) for one in both]
        timings.append([kernel, *taken, speed_up, verdict(ours.converged)])
        others.append([kernel, *(figure(one.peak_mb, ".0f") for one in both), *map(score, both)])
    yield table(
        "Seconds to fit 2,000 sequences of 100 letters with a normalized kernel, beside kernlab; "
        "and 10,000 histograms of 256 bins, beside scikit-learn's `chi2_kernel` and `SVC`. Each "
        "peer has one thread.",
        ["Kernel", "Mercer", "Peer", "Peer / Mercer", "Converged"],
        timings,
    )
    yield table(
        "Peak memory in MB, and test accuracy.",
        ["Kernel", "Mercer's MB", "Peer's MB", "Mercer's score", "Peer's score"],
        others,
    )


SUITE = Suite("Sequences and histograms", ["sequences", "histograms"], run)
