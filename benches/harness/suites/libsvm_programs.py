"""Our `svm-train` and `svm-predict` beside Debian's, as whole processes."""

import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ..bench import ABSENT, Bench, Subject
from ..data import TEN_SETS, THREADS, DataSet
from ..measure import Result, best_of, run
from ..replacement import BUILT, flags
from ..report import mean_ratio, ratio, score, seconds, table, times
from . import Suite


def _measure(folder: Path, data: DataSet, repeats: int) -> Result:
    printed = []

    def timed(*command: object) -> float:
        started = time.perf_counter()
        printed.append(run(command, THREADS).stdout)
        return time.perf_counter() - started

    with tempfile.TemporaryDirectory() as scratch:
        model, output = Path(scratch, "model"), Path(scratch, "predictions")
        train = partial(timed, folder / "svm-train", *flags(data), data.train, model)
        predict = partial(timed, folder / "svm-predict", data.test, model, output)
        fit_seconds, predict_seconds = best_of(repeats, train), best_of(repeats, predict)
    name, figure = re.findall(r"(Accuracy|Mean squared error) = ([^% ]+)", printed[-1])[0]
    result = partial(Result, fit_seconds=fit_seconds, predict_seconds=predict_seconds)
    return result(accuracy=float(figure) / 100) if name == "Accuracy" else result(mse=float(figure))


def run_suite(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    def ours(data: DataSet) -> Result:
        measure = partial(_measure, BUILT, data, bench.repeats)
        subject = Subject("Mercer", data.name, "svm-train, svm-predict")
        return bench.record(subject, measure) if bench.program else ABSENT

    def debians(data: DataSet) -> Result:
        measure = partial(_measure, Path("/usr/bin"), data, 1)
        subject = Subject("Debian's LIBSVM", data.name, "svm-train, svm-predict")
        return bench.record(subject, measure, cores=1) if "libsvm" in bench.peers else ABSENT

    own = {data: ours(data) for data in sets}
    longest_first = sorted(sets, key=lambda data: -(own[data].fit_seconds or 0))
    with ThreadPoolExecutor(THREADS) as pool:
        peer = dict(zip(longest_first, pool.map(debians, longest_first), strict=True))

    rows, ratios = [], []
    for data in sets:
        fit = own[data].fit_seconds, peer[data].fit_seconds
        predict = own[data].predict_seconds, peer[data].predict_seconds
        ratios.append([ratio(theirs, mine) for mine, theirs in (fit, predict)])
        cells = [*map(seconds, fit), times(ratios[-1][0])]
        cells += [*map(seconds, predict), times(ratios[-1][1])]
        rows.append([data.name, *cells, score(own[data]), score(peer[data])])
    left_out = [None] * (len(TEN_SETS) - len(sets))
    fits, predictions = (mean_ratio([*column, *left_out]) for column in zip(*ratios, strict=True))
    yield table(
        "Seconds of the whole process, with reading and writing. Each side predicts with its own "
        f"model. Debian's programs have one thread, so {THREADS} run at a time, once each.",
        ["Set", "Train", "Debian's", "Ratio", "Predict", "Debian's", "Ratio", "Score", "Debian's"],
        [*rows, ["Geometric mean", "", "", fits, "", "", predictions, "", ""]],
    )


SUITE = Suite("svm-train and svm-predict beside Debian's", TEN_SETS, run_suite, by_default=False)
