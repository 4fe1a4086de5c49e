"""What calibration costs, and how good its probabilities are beside LIBSVM's `-b 1`."""

from collections.abc import Iterator, Sequence

from ..bench import Bench
from ..data import CLASSIFICATION_SETS, PROBLEMS, DataSet
from ..measure import Result
from ..mercer import options_for
from ..report import figure, ratio, seconds, table, times
from . import Suite

METHODS = ("platt", "temperature", "isotonic")
LOSS_SETS = ("satimage", "letter")


def _calibrated(bench: Bench, data: DataSet, method: str) -> Result:
    return bench.mercer(data, (*options_for(PROBLEMS[data.name]), "--calibration", method))


def _cost(bench: Bench, data: DataSet) -> list[str]:
    plain = bench.mercer(data, options_for(PROBLEMS[data.name])).fit_seconds
    platt = _calibrated(bench, data, "platt").fit_seconds
    return [data.name, seconds(plain), seconds(platt), times(ratio(platt, plain))]


def _loss(bench: Bench, data: DataSet) -> list[str]:
    ours = {method: _calibrated(bench, data, method).log_loss for method in METHODS}
    theirs = bench.libsvm(data, PROBLEMS[data.name], probabilities=True).log_loss
    losses = [figure(loss, ".4f") for loss in (*ours.values(), theirs)]
    return [data.name, *losses, figure(ratio(ours["platt"], theirs), ".3f")]


def run(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    yield table(
        "Mercer's fit without and with calibration, in seconds.",
        ["Set", "Plain", "platt", "platt / plain"],
        (_cost(bench, data) for data in sets),
    )
    if rows := [_loss(bench, data) for data in sets if data.name in LOSS_SETS]:
        yield table("Test log loss.", ["Set", *METHODS, "LIBSVM -b 1", "platt / LIBSVM"], rows)


SUITE = Suite("Calibration", CLASSIFICATION_SETS, run)
