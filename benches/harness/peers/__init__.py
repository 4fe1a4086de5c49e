"""Measures the peers. Each runs in a process of its own, from a script in this folder."""

import json
import pickle
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data import CACHE_MB, THREADS, TOLERANCE, DataSet, Problem
from ..measure import REPEAT_UNDER_SECONDS, Result, run
from ..optimality import dual_objective
from ..scores import log_loss
from .job import Job, Outcome

TITLES = {
    "libsvm": "LIBSVM",
    "liblinear": "LIBLINEAR",
    "onedal": "oneDAL",
    "kernlab": "kernlab",
    "e1071": "e1071",
    "sklearn": "scikit-learn",
}
# oneDAL fits moderately sparse data as quickly from dense rows, and predicts it sooner.
ONEDAL_DENSE_ABOVE = 0.01


def _measure(module: str, job: Job) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        exchange = Path(scratch, "exchange")
        exchange.write_bytes(pickle.dumps(job))
        finished = run([sys.executable, "-m", f"{__name__}.{module}", exchange], THREADS)
        outcome: Outcome = pickle.loads(exchange.read_bytes())
    result = Result(
        fit_seconds=outcome.fit_seconds,
        predict_seconds=outcome.predict_seconds,
        peak_mb=finished.peak_mb,
        support_vectors=len(outcome.support),
        dual_objective=dual_objective(
            job.data, job.problem, outcome.support, outcome.coefficients, outcome.classes
        ),
    )
    truth = job.data.labels("test")
    if job.problem.epsilon is not None:
        return replace(result, mse=float(np.mean((outcome.predictions - truth) ** 2)))
    loss = None if outcome.probabilities is None else log_loss(job.data, outcome.probabilities)
    return replace(result, accuracy=float(np.mean(outcome.predictions == truth)), log_loss=loss)


def libsvm(data: DataSet, problem: Problem, repeats: int, probabilities: bool = False) -> Result:
    return _measure("run_libsvm", Job(data, problem, repeats, probabilities=probabilities))


def onedal(data: DataSet, problem: Problem, repeats: int) -> Result:
    dense = data.density > ONEDAL_DENSE_ABOVE
    return _measure("run_onedal", Job(data, problem, repeats, dense=dense))


def liblinear(data: DataSet, machine: str, ceiling: float, repeats: int) -> Result:
    """Measure the loss of `machine`, whose optimum in LIBLINEAR's form is at most `ceiling`."""
    arguments = [data.name, data.folder, machine, ceiling, repeats]
    finished = run([sys.executable, "-m", f"{__name__}.run_liblinear", *arguments], threads=1)
    return Result(**json.loads(finished.stdout))


def kernel_pca(data: DataSet, gamma: float, components: int, solver: str, repeats: int) -> Result:
    """Measure scikit-learn's. The objective is the sum of the eigenvalues."""
    arguments = [data.folder, data.name, gamma, components, solver, repeats]
    finished = run([sys.executable, "-m", f"{__name__}.run_kernel_pca", *arguments], THREADS)
    return Result(**json.loads(finished.stdout), peak_mb=finished.peak_mb)


def kernlab(data: DataSet, problem: Problem, repeats: int, machine: str) -> Result:
    """Measure `ksvm` of the type `machine`. It has one thread."""
    with tempfile.TemporaryDirectory() as scratch:
        for part in ("train", "test"):
            table = np.column_stack([data.labels(part), data.rows(part).toarray()])
            table.tofile(Path(scratch, part))
        script = Path(__file__).with_name("run_kernlab.R")
        settings = [problem.cost, problem.gamma, TOLERANCE, CACHE_MB, repeats, REPEAT_UNDER_SECONDS]
        finished = run(["Rscript", script, scratch, machine, table.shape[1], *settings], threads=1)
    return Result(**json.loads(finished.stdout.splitlines()[-1]), peak_mb=finished.peak_mb)


def spectrum(fasta: DataSet, cost: float, length: int) -> Result:
    """Measure kernlab's `ksvm` with its normalized spectrum kernel, on files in FASTA."""
    script = Path(__file__).with_name("run_spectrum.R")
    settings = [cost, length, TOLERANCE, CACHE_MB]
    finished = run(["Rscript", script, fasta.train, fasta.test, *settings], threads=1)
    return Result(**json.loads(finished.stdout.splitlines()[-1]), peak_mb=finished.peak_mb)


def chi2(data: DataSet, problem: Problem, cache_mb: int) -> Result:
    """Measure scikit-learn's `chi2_kernel` and `SVC` together."""
    arguments = [data.folder, data.name, problem.cost, problem.gamma, cache_mb]
    finished = run([sys.executable, "-m", f"{__name__}.run_chi2", *arguments], THREADS)
    return Result(**json.loads(finished.stdout), peak_mb=finished.peak_mb)
