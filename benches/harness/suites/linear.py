"""Linear `l2-svc` and `c-svc` beside LIBLINEAR, and how they grow with the rows."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from .. import optimality
from ..bench import ABSENT, Bench, Subject
from ..data import TOLERANCE, DataSet
from ..measure import Result
from ..report import MISSING, figure, mean_ratio, ratio, seconds, table, times, verdict
from . import Suite

SETS = ("a9a", "fortunes", "embed-binary", "noisy-1m", "sparse-500k")
GROWING = ("noisy-1m", "sparse-500k")
UNSCALED, UNSCALED_COST = "breast-cancer", 100
MACHINES = ("l2-svc", "c-svc")


def _options(machine: str, cost: float = 1) -> tuple[str, ...]:
    linear = ("--kernel", "linear", "--multiclass", "one-vs-all")
    return ("--machine", machine, "-C", str(cost), *linear)


def _check(bench: Bench, data: DataSet, machine: str, cost: float = 1) -> Result:
    program, model = bench.program, bench.model(data, _options(machine, cost))
    if program is None or model is None:
        return ABSENT

    def measure(program: Path = program, model: Path = model) -> Result:
        found = optimality.linear_solution(program, model, data, cost, machine == "l2-svc")
        return Result(kkt_violation=found.violation, primal_objective=found.penalised_objective)

    return bench.record(Subject("Mercer", data.name, f"check: linear {machine}"), measure)


def _contests(bench: Bench, sets: Sequence[DataSet], machine: str) -> str:
    rows, ratios = [], []
    for data in sets:
        ours, check = bench.mercer(data, _options(machine)), _check(bench, data, machine)
        peer = bench.liblinear(data, machine, check.primal_objective)
        ratios.append(ratio(peer.fit_seconds, ours.fit_seconds))
        violation = check.kkt_violation
        rows.append(
            [
                data.name,
                seconds(ours.fit_seconds),
                seconds(peer.fit_seconds),
                peer.note or MISSING,
                times(ratios[-1]),
                seconds(peer.default_seconds),
                figure(violation, ".5f"),
                verdict(None if violation is None else violation <= TOLERANCE),
            ]
        )
    header = [
        "Set",
        "Mercer",
        "LIBLINEAR",
        "With",
        "Ratio",
        "At its defaults",
        "Checked KKT",
        "Met",
    ]
    return table(
        f"Seconds to fit `{machine}` with C = 1. LIBLINEAR has one thread, and the solver and the "
        "loosest tolerance that bring it within 0.01% of its own optimum soonest. Where it never "
        "gets there, it counts at its time limit.",
        header,
        [*rows, ["Geometric mean", "", "", "", mean_ratio(ratios), "", "", ""]],
    )


def _tenth(bench: Bench, data: DataSet) -> DataSet:
    part = DataSet(f"{data.name}-tenth", bench.scratch)
    with data.train.open("rb") as lines, part.train.open("wb") as out:
        out.writelines(islice(lines, len(data.labels("train")) // 10))
    part.test.symlink_to(data.test.absolute())
    return part


def _growth(bench: Bench, sets: Sequence[DataSet]) -> str:
    rows = []
    for data in sets:
        tenth = _tenth(bench, data)
        for machine in MACHINES:
            few, many = (bench.mercer(each, _options(machine)) for each in (tenth, data))
            growth = times(ratio(many.fit_seconds, few.fit_seconds))
            memory = [figure(many.peak_mb, ".0f"), figure(data.stored_megabytes, ".0f")]
            rows.append([data.name, machine, seconds(few.fit_seconds), growth, *memory])
    return table(
        "Ten times the rows. The data's size is that of its values, with their indices if sparse.",
        ["Set", "Machine", "A tenth, s", "All / a tenth", "Peak MB", "Data MB"],
        rows,
    )


def _unscaled(bench: Bench, data: DataSet) -> str:
    rows = []
    for machine in MACHINES:
        ours = bench.mercer(data, _options(machine, UNSCALED_COST))
        violation = _check(bench, data, machine, UNSCALED_COST).kkt_violation
        rows.append([machine, seconds(ours.fit_seconds), figure(violation, ".5f")])
    caption = f"The unscaled columns of {data.name}, with C = {UNSCALED_COST}."
    return table(caption, ["Machine", "Seconds", "Checked KKT"], rows)


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    if contested := [data for data in sets if data.name in SETS]:
        yield from (_contests(bench, contested, machine) for machine in MACHINES)
    if growing := [data for data in sets if data.name in GROWING]:
        yield _growth(bench, growing)
    yield from (_unscaled(bench, data) for data in sets if data.name == UNSCALED)


SUITE = Suite("Linear SVMs beside LIBLINEAR", (*SETS, UNSCALED), run)
