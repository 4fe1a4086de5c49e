"""Measures Mercer through its command line, whose seconds leave out reading and writing."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .data import CACHE_MB, THREADS, TOLERANCE, DataSet, Problem
from .measure import Result, best_of, run
from .scores import log_loss


def options_for(problem: Problem) -> tuple[str, ...]:
    kernel = ("--kernel", "linear") if problem.gamma is None else ("--gamma", str(problem.gamma))
    power = ("--kernel", "polynomial", "--coef0", "1", "--degree", str(problem.degree))
    options = ("-C", str(problem.cost), *kernel, *(power if problem.degree else ()))
    if problem.epsilon is None:
        return options
    return (*options, "--machine", "epsilon-svr", "--epsilon", str(problem.epsilon))


def settings_for(options: Sequence[str], threads: int = THREADS) -> str:
    return f"{' '.join(options)} --threads {threads}"


def _train(program: Path, data: DataSet, options: Sequence[str], model: object) -> list[object]:
    limits = [
        "--tolerance",
        TOLERANCE,
        *([] if "--cache-mb" in options else ["--cache-mb", CACHE_MB]),
    ]
    return [program, "train", data.train, "-o", model, *options, *limits]


def _best_report(
    command: Sequence[object], seconds: str, threads: int, repeats: int
) -> dict[str, Any]:
    """The command's JSON report, with its best `seconds` and its largest `peak_mb`."""
    reports = []

    def timed() -> float:
        finished = run([*command, "--threads", threads, "--json"], threads)
        reports.append(json.loads(finished.stdout) | {"peak_mb": finished.peak_mb})
        return float(reports[-1][seconds])

    best = best_of(repeats, timed)
    return {**max(reports, key=lambda report: report["peak_mb"]), seconds: best}


def profile(program: Path, data: DataSet, options: Sequence[str]) -> Result:
    """A fit of its own, so that keeping count does not slow the one that is timed."""
    train = [*_train(program, data, options, "/dev/null"), "--profile"]
    found = _best_report(train, "fit_seconds", THREADS, repeats=1)["profile"]
    return Result(
        kernel_values=found["kernel_values"],
        phase_seconds=found["seconds"],
        serial_share=found["serial_share"],
    )


def gpu_traffic(program: Path, data: DataSet, options: Sequence[str]) -> Result:
    """A fit on the GPU, with its counts of rounds, dispatches, waits and bytes."""
    train = [*_train(program, data, options, "/dev/null"), "--device", "gpu", "--profile"]
    fit = _best_report(train, "fit_seconds", THREADS, repeats=1)
    counts = {name: fit["profile"][name] for name in ("rounds", "visits")} | fit["profile"]["gpu"]
    return Result(fit_seconds=fit["fit_seconds"], converged=fit["converged"], traffic=counts)


def floor(program: Path, data: DataSet, model: Path, repeats: int) -> Result:
    """Scoring the training rows computes each one's kernel value with each support vector once."""
    predict = [program, "predict", model, data.train, "-o", "/dev/null"]
    report = _best_report(predict, "predict_seconds", THREADS, repeats)
    return Result(predict_seconds=report["predict_seconds"])


def measure(
    program: Path, data: DataSet, options: Sequence[str], model: Path, threads: int, repeats: int
) -> Result:
    """Fit `model` with `options` and score the test rows; calibration adds a log loss."""
    fit = _best_report(_train(program, data, options, model), "fit_seconds", threads, repeats)
    output = model.with_name("predictions")
    verb = "transform" if "kernel-pca" in options else "predict"
    predict = [program, verb, model, data.test, "-o", output]
    test = _best_report(predict, "predict_seconds", threads, repeats)
    loss = None
    if "--calibration" in options:
        run([*predict, "--show", "probabilities"], threads)
        loss = log_loss(data, np.loadtxt(output))
    return Result(
        fit_seconds=fit["fit_seconds"],
        predict_seconds=test["predict_seconds"],
        peak_mb=max(fit["peak_mb"], test["peak_mb"]),
        dual_objective=fit["dual_objective"],
        kkt_violation=fit["kkt_violation"],
        converged=fit["converged"],
        support_vectors=fit["support_vectors"],
        accuracy=test.get("accuracy"),
        mse=test.get("mse"),
        log_loss=loss,
        warnings=fit["warnings"],
    )
