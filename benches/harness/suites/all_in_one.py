"""The all-in-one multi-class machines, beside R's kernlab."""

from collections.abc import Iterator, Sequence

from ..bench import Bench
from ..data import DataSet, Problem
from ..mercer import options_for
from ..report import least, ratio, score, seconds, table, times, verdict
from . import Suite

PROBLEMS = {"dna": Problem(2, 2**-6), "satimage": Problem(4, 4), "letter": Problem(8, 4)}


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    rows = []
    for data in sets:
        problem = PROBLEMS[data.name]
        spoc = bench.kernlab(data, problem, "spoc-svc")
        kbb = bench.kernlab(data, problem, "kbb-svc")
        quicker = least([spoc.fit_seconds, kbb.fit_seconds])
        with_offsets = f"rbf(gamma={problem.gamma}) + constant(1)"
        as_kbb = ("-C", str(problem.cost / 2), "--kernel", with_offsets)
        for machine, options, peer_seconds, peer_score in (
            ("crammer-singer", options_for(problem), spoc.fit_seconds, score(spoc)),
            ("weston-watkins", as_kbb, kbb.fit_seconds, score(kbb)),
            ("lee-lin-wahba", options_for(problem), quicker, ""),
        ):
            mercer = bench.mercer(data, ("--machine", machine, *options))
            speed_up = times(ratio(peer_seconds, mercer.fit_seconds))
            speed = [seconds(mercer.fit_seconds), seconds(peer_seconds), speed_up]
            quality = [score(mercer), peer_score, verdict(mercer.converged)]
            rows.append([data.name, machine, *speed, *quality])
    speed = ["Mercer", "kernlab", "kernlab / Mercer"]
    yield table(
        "Fitting, in seconds, and test score; kernlab has one thread. `crammer-singer` is its "
        "`spoc-svc`. `weston-watkins` at C/2 on the kernel k + 1 is its `kbb-svc` at C. It has "
        "no `lee-lin-wahba`, which stands beside the quicker of those two.",
        ["Set", "Machine", *speed, "Mercer's score", "kernlab's score", "Converged"],
        rows,
    )


SUITE = Suite("All-in-one machines beside kernlab", tuple(PROBLEMS), run)
