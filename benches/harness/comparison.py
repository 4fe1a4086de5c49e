"""The tables that set Mercer beside its peers on the same problems."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from .data import CACHE_MB, DataSet
from .measure import Result
from .report import figure, least, mean_ratio, ratio, score, seconds, table, times, verdict

SLACK_MB = 100


@dataclass(frozen=True)
class Contest:
    """Every program's result on one set."""

    data: DataSet
    mercer: Result
    peers: Sequence[Result]

    def cells(self, show: Callable[[Result], str]) -> list[str]:
        return [show(result) for result in (self.mercer, *self.peers)]

    def speed_up(self, time: Callable[[Result], float | None]) -> float | None:
        return ratio(least(map(time, self.peers)), time(self.mercer))


def _speed(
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


def _memory(programs: Sequence[str], contests: Sequence[Contest]) -> str:
    rows = []
    for contest in contests:
        limit, peak = 2 * contest.data.megabytes + CACHE_MB + SLACK_MB, contest.mercer.peak_mb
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
    yield _speed("Fitting, in seconds.", programs, contests, means, lambda r: r.fit_seconds)
    yield _speed("Predicting, in seconds.", programs, contests, means, lambda r: r.predict_seconds)
    yield _optimum(programs, contests)
    yield table(
        "Test score. The programs break tied votes differently.",
        ["Set", *programs],
        ([contest.data.name, *contest.cells(score)] for contest in contests),
    )
    yield _memory(programs, contests)
