"""The tables that set Mercer beside its peers on the same problems."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from .bench import ABSENT, Bench
from .data import CACHE_MB, PROBLEMS, TOLERANCE, DataSet, Problem
from .measure import Result
from .mercer import options_for
from .report import figure, least, mean_ratio, ratio, score, seconds, table, times, verdict

SLACK_MB = 100


def memory_limit(data: DataSet) -> float:
    """The most megabytes that Mercer may take."""
    return 2 * data.megabytes + CACHE_MB + SLACK_MB


@dataclass(frozen=True)
class Contest:
    """Every program's result on one set."""

    data: DataSet
    mercer: Result
    peers: Sequence[Result]
    check: Result = ABSENT

    @classmethod
    def of(
        cls, bench: Bench, data: DataSet, peers: Sequence[Callable[[DataSet, Problem], Result]]
    ) -> Self:
        """Fit the set's own problem with each program, and check Mercer's solution."""
        problem = PROBLEMS[data.name]
        mercer = bench.mercer(data, options_for(problem))
        return cls(
            data, mercer, [peer(data, problem) for peer in peers], bench.check(data, problem)
        )

    def cells(self, show: Callable[[Result], str]) -> list[str]:
        return [show(result) for result in (self.mercer, *self.peers)]

    def speed_up(self, time: Callable[[Result], float | None]) -> float | None:
        return ratio(least(map(time, self.peers)), time(self.mercer))


def speed(
    caption: str,
    programs: Sequence[str],
    contests: Sequence[Contest],
    means: Mapping[str, Sequence[str]],
    time: Callable[[Result], float | None],
) -> str:
    ratios = {contest.data.name: contest.speed_up(time) for contest in contests}
    rows = [
        [c.data.name, *c.cells(lambda result: seconds(time(result))), times(ratios[c.data.name])]
        for c in contests
    ]
    for title, names in means.items():
        rows.append([title, *[""] * len(programs), mean_ratio([ratios.get(n) for n in names])])
    return table(caption, ["Set", *programs, "Fastest peer / Mercer"], rows)


def _optimum(programs: Sequence[str], contests: Sequence[Contest]) -> str:
    return table(
        "Dual objective (maximised, summed over pairs of classes). Mercer reports its own; a "
        "peer's is worked out in f64 from its coefficients.",
        ["Set", *programs, "Mercer's KKT violation", "Converged"],
        (
            [
                contest.data.name,
                *contest.cells(lambda result: figure(result.dual_objective, ".8g")),
                figure(contest.mercer.kkt_violation, ".2e"),
                verdict(contest.mercer.converged),
            ]
            for contest in contests
        ),
    )


def _quality(programs: Sequence[str], contests: Sequence[Contest]) -> str:
    rows = []
    for contest in contests:
        violation = contest.check.kkt_violation
        within = verdict(None if violation is None else violation <= TOLERANCE)
        rows.append([contest.data.name, *contest.cells(score), figure(violation, ".3e"), within])
    return table(
        "Test score; the programs break tied votes differently. Beside it is Mercer's KKT "
        "violation over all training rows, worked out afresh in f64 from its model's coefficients.",
        ["Set", *programs, "Checked violation", f"At most {TOLERANCE}"],
        rows,
    )


def _memory(programs: Sequence[str], contests: Sequence[Contest]) -> str:
    rows = []
    for contest in contests:
        limit, peak = memory_limit(contest.data), contest.mercer.peak_mb
        peaks = contest.cells(lambda result: figure(result.peak_mb, ".0f"))
        within = None if peak is None else peak <= limit
        rows.append([contest.data.name, *peaks, f"{limit:.0f}", verdict(within)])
    return table(
        "Peak memory of the whole process, in MB; a peer's includes Python. Mercer's limit is "
        f"twice the data as f64, plus the cache, plus {SLACK_MB} MB.",
        ["Set", *programs, "Limit", "Within"],
        rows,
    )


def compare(
    peers: Sequence[str], contests: Sequence[Contest], means: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    """Speed, optimum, score and memory. `means` names the sets of each geometric mean."""
    programs = ["Mercer", *peers]
    yield speed("Fitting, in seconds.", programs, contests, means, lambda r: r.fit_seconds)
    yield speed("Predicting, in seconds.", programs, contests, means, lambda r: r.predict_seconds)
    yield _optimum(programs, contests)
    yield _quality(programs, contests)
    yield _memory(programs, contests)
