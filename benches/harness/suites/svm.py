"""`c-svc` and `epsilon-svr` on the sixteen sets, beside LIBSVM and oneDAL."""

from collections.abc import Iterator, Mapping, Sequence

from .. import mercer
from ..bench import ABSENT, Bench
from ..comparison import Contest, compare
from ..data import PROBLEMS, REAL_VALUED_SETS, SIXTEEN_SETS, TEN_SETS, DataSet, Problem
from ..measure import Result
from ..report import figure, ratio, seconds, table, times
from . import Suite

MEANS = {
    "Geometric mean, the first ten": TEN_SETS,
    "Geometric mean, the six real-valued": REAL_VALUED_SETS,
    "Geometric mean, all": SIXTEEN_SETS,
}


def _effort(bench: Bench, contest: Contest) -> tuple[list[str], Result]:
    """How far the fit is from the least work that could certify it, and its profile."""
    data, fit, problem = contest.data, contest.mercer, PROBLEMS[contest.data.name]
    floor = bench.study(
        "floor",
        data,
        problem,
        lambda program, model: mercer.floor(program, data, model, bench.repeats),
    ).predict_seconds
    profile = bench.study(
        "profile",
        data,
        problem,
        lambda program, _: mercer.profile(program, data, mercer.options_for(problem)),
    )
    needed = len(data.labels("train")) * (fit.support_vectors or 0)
    cells = [
        data.name,
        seconds(fit.fit_seconds),
        times(contest.speed_up(lambda result: result.fit_seconds)),
        seconds(floor),
        times(ratio(fit.fit_seconds, floor)),
        figure(ratio(profile.kernel_values, needed), ".2f"),
    ]
    return cells, profile


def _phases(profiles: Mapping[str, Result]) -> str:
    phases = dict.fromkeys(
        key for result in profiles.values() for key in result.phase_seconds or {}
    )
    rows = []
    for name, result in profiles.items():
        spent = result.phase_seconds or {}
        shares = [figure(ratio(spent.get(key), sum(spent.values())), ".0%") for key in phases]
        rows.append([name, *shares, figure(result.serial_share, ".0%")])
    return table(
        "Where the fit's time went, as shares of its threads' time. The serial share is that of "
        "the fit during which one thread works alone.",
        ["Set", *phases, "Serial"],
        rows,
    )


def efforts(bench: Bench, contests: Sequence[Contest]) -> Iterator[str]:
    found = [_effort(bench, contest) for contest in contests]
    yield table(
        "Mercer's fit in seconds, beside the floor: one pass of training rows by support "
        "vectors, timed as its prediction of those rows. Passes are the kernel values that the fit "
        "computed, over those in one pass.",
        ["Set", "Fit", "Fastest peer / fit", "Floor", "Fit / floor", "Passes"],
        [cells for cells, _ in found],
    )
    yield _phases({cells[0]: profile for cells, profile in found})


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    def libsvm(data: DataSet, problem: Problem) -> Result:
        """On the real-valued sets it takes minutes, where oneDAL takes seconds."""
        return ABSENT if data.name in REAL_VALUED_SETS else bench.libsvm(data, problem)

    contests = [Contest.of(bench, data, [libsvm, bench.onedal]) for data in sets]
    yield from compare(["LIBSVM", "oneDAL"], contests, MEANS)
    yield from efforts(bench, contests)


SUITE = Suite("SVMs beside LIBSVM and oneDAL", SIXTEEN_SETS, run)
