"""Measures Mercer through its command line, whose seconds leave out reading and writing."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .data import CACHE_MB, TOLERANCE, DataSet, Problem
from .measure import Result, best_of, run
from .scores import log_loss


def options_for(problem: Problem) -> tuple[str, ...]:
    options = ("-C", str(problem.cost), "--gamma", str(problem.gamma))
    if problem.epsilon is None:
        return options
    return (*options, "--machine", "epsilon-svr", "--epsilon", str(problem.epsilon))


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


def measure(
    program: Path, data: DataSet, options: Sequence[str], threads: int, repeats: int
) -> Result:
    """Fit with `options` and score the test rows; a calibrated model also gets a log loss."""
    with tempfile.TemporaryDirectory() as scratch:
        model, output = Path(scratch, "model"), Path(scratch, "predictions")
        train = [program, "train", data.train, "-o", model, *options]
        train += ["--tolerance", TOLERANCE, "--cache-mb", CACHE_MB]
        fit = _best_report(train, "fit_seconds", threads, repeats)
        predict = [program, "predict", model, data.test, "-o", output]
        test = _best_report(predict, "predict_seconds", threads, repeats)
        loss = None
        if "--calibration" in options:
            run([*predict, "--output", "probabilities"], threads)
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
