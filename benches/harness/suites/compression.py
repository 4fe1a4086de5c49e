"""What `mercer compress` keeps of a model's accuracy, beside two plainer ways to a small model."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bench import Bench
from ..data import PROBLEMS, THREADS, DataSet
from ..measure import Result, best_of, run
from ..mercer import options_for
from ..report import figure, ratio, score, seconds, table, times
from . import Suite

BUDGETS = {"a9a": (50, 100, 250, 500, 1000), "letter-binary": (100, 250, 500, 1000, 2000)}
# The fits by which a sample's size is brought to give about the wanted support vectors.
SAMPLE_FITS = 5


def _report(*command: object) -> dict[str, Any]:
    finished = run([*command, "--threads", THREADS, "--json"], THREADS)
    return {**json.loads(finished.stdout), "peak_mb": finished.peak_mb}


def _compressed(data: DataSet, budget: int, repeats: int, program: Path, model: Path) -> Result:
    small = model.with_name("small.model")
    made = _report(program, "compress", model, data.train, "--support-vectors", budget, "-o", small)
    predict = partial(_report, program, "predict", small, data.test)
    return Result(
        fit_seconds=made["compress_seconds"],
        peak_mb=made["peak_mb"],
        support_vectors=made["support_vectors"],
        accuracy=predict()["accuracy"],
        predict_seconds=best_of(repeats, lambda: predict()["predict_seconds"]),
    )


def _sampled(data: DataSet, budget: int, program: Path, model: Path) -> Result:
    """A fit to a random sample of the rows that has about `budget` support vectors."""
    lines = data.train.read_text().splitlines(keepends=True)
    order = np.random.default_rng(0).permutation(len(lines))
    sample, small = model.with_name("sample"), model.with_name("small.model")
    options, rows, found = options_for(PROBLEMS[data.name]), budget, budget
    for _ in range(SAMPLE_FITS):
        rows = round(rows * budget / found)
        sample.write_text("".join(lines[row] for row in order[:rows]))
        found = _report(program, "train", sample, "-o", small, *options)["support_vectors"]
    accuracy = _report(program, "predict", small, data.test)["accuracy"]
    return Result(support_vectors=found, accuracy=accuracy)


def _drawn(data: DataSet, budget: int, program: Path, model: Path) -> Result:
    """Least squares, in NumPy, on support vectors that are drawn at random."""
    terms = run([program, "inspect", model, "--show", "coefficients", "--json"], THREADS).stdout
    support = [term["row"] - 1 for term in json.loads(terms)["coefficients"] if term["row"]]
    scores = run([program, "predict", model, data.train, "--show", "scores"], THREADS).stdout
    train, test = data.rows("train").toarray(), data.rows("test").toarray()
    vectors = train[np.random.default_rng(0).choice(support, budget, replace=False)]

    def design(x: NDArray[Any]) -> NDArray[Any]:
        squares = (x**2).sum(axis=1)[:, None] + (vectors**2).sum(axis=1) - 2 * x @ vectors.T
        return np.column_stack([np.exp(-squares * PROBLEMS[data.name].gamma), np.ones(len(x))])

    columns, targets = design(train), np.array(scores.split(), float)
    solution = np.linalg.lstsq(columns.T @ columns, columns.T @ targets)[0]
    labels = data.labels("test")
    is_right = (design(test) @ solution > 0) == (labels == labels.max())
    return Result(support_vectors=budget, accuracy=float(is_right.mean()))


def _row(bench: Bench, data: DataSet, whole: Result, budget: int) -> list[str]:
    study = partial(bench.study, data=data, problem=PROBLEMS[data.name])
    ours = study(f"compress {budget}", measure=partial(_compressed, data, budget, bench.repeats))
    drawn = study(f"draw {budget}", measure=partial(_drawn, data, budget))
    sampled = study(f"sample {budget}", measure=partial(_sampled, data, budget))
    return [
        str(budget),
        *map(score, (ours, drawn, sampled)),
        figure(sampled.support_vectors, "d"),
        times(ratio(whole.predict_seconds, ours.predict_seconds)),
        seconds(ours.fit_seconds),
        figure(ours.peak_mb, ".0f"),
    ]


def run_suite(bench: Bench, sets: Sequence[DataSet]) -> Iterator[str]:
    for data in sets:
        whole = bench.mercer(data, options_for(PROBLEMS[data.name]))
        yield table(
            f"{data.name}: test accuracy. The whole model has {figure(whole.support_vectors, 'd')} "
            f"support vectors, and scores {score(whole)}.",
            [
                "Support vectors",
                "Compressed",
                "Random choice",
                "Sample of rows",
                "Sample's vectors",
                "Prediction's speed",
                "Compressing, s",
                "Peak MB",
            ],
            (_row(bench, data, whole, budget) for budget in BUDGETS[data.name]),
        )


SUITE = Suite("Compression", tuple(BUDGETS), run_suite)
