"""Data sets, and the two programs as a user would start them."""

import json
import os
import subprocess
import time

import numpy as np
import pytest

MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none"]
ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    # The ranks are on one machine, and looking for a network would only take time.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
}
PATIENCE_SECONDS = 120


def program(ranks):
    """`mercer` for no ranks, and otherwise `mercer-mpi` on so many."""
    return [*MPIRUN, "-n", ranks, os.environ["MERCER_MPI"]] if ranks else ["mercer"]


def start(command):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(list(map(str, command)), env=ENVIRONMENT, text=True, **pipes)


def finish(process):
    try:
        out, errors = process.communicate(timeout=PATIENCE_SECONDS)
    finally:
        process.terminate()
    return subprocess.CompletedProcess(process.args, process.returncode, out, errors)


def run(ranks, *arguments):
    return finish(start([*program(ranks), *arguments]))


def report(ranks, *arguments):
    done = run(ranks, *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def outputs(model, data, kind="scores", flags=()):
    done = run(0, "predict", model, data, "--show", kind, *flags)
    assert done.returncode == 0, done.stderr
    return np.loadtxt(done.stdout.splitlines())


def compare(data, options, counts, kind="scores", test=None):
    """Checks that ranks fit what one process does. Returns its report, and their last."""
    alone, shared, test = data.with_name("alone"), data.with_name("shared"), test or data
    expected = report(0, "train", data, "-o", alone, *options.split())
    for ranks in counts:
        found = report(ranks, "train", data, "-o", shared, *options.split())
        assert found.keys() - {"traffic"} == expected.keys()
        assert all(found[key] == expected[key] for key in ["rows", "skipped_rows"])
        assert ranks == 1 or found["traffic"]["bytes"] > 0
        assert found["converged"] and found["kkt_violation"] <= 1e-3
        for objective, error in [("dual_objective", 1e-4), ("primal_objective", 1e-2)]:
            assert found[objective] == pytest.approx(expected[objective], rel=error)
        given, wanted = outputs(shared, test, kind), outputs(alone, test, kind)
        # A vote can tip where a pair's score is within the tolerance of 0.
        assert np.mean(np.abs(given - wanted) > 0.02) < 0.01
    return expected, found


def complaints(done):
    return [line for line in done.stderr.splitlines() if line.startswith("error")]


def wait_for(condition, process):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert process.poll() is None, finish(process)
        assert time.monotonic() < deadline
        time.sleep(0.002)


def sample(rows, classes, form="dense", seed=0):
    """Rows whose classes take turns, or with no classes, rows with a smooth target."""
    random = np.random.default_rng(seed)
    kinds = np.arange(rows) % max(classes, 1)
    columns = {"dense": 6, "sparse": 200, "pixels": 120, "wide": 150, "text": 3000}[form]
    x = random.normal(size=(rows, columns)) + random.normal(size=(classes + 1, columns))[kinds] / 2
    if form == "sparse":
        x *= random.random(x.shape) < 0.05
    if form == "text":
        x *= (random.random(x.shape) < 0.01) / 6
    if form == "pixels":
        x = np.clip(np.round(2 * x + 4), 0, 8) / 8
    y = kinds if classes else np.sin(x.sum(axis=1) / 2) + random.normal(size=rows) / 5
    return x, y


def write(path, x, y):
    lines = (
        f"{label:g} " + " ".join(f"{at + 1}:{row[at]:.6g}" for at in np.flatnonzero(row))
        for row, label in zip(x, y, strict=True)
    )
    path.write_text("\n".join(lines) + "\n")
    return path
