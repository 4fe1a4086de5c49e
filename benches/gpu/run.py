#!/usr/bin/env python3
"""Measures Mercer on this machine's GPU, beside its processor, and writes the figures as JSON.

It needs only the program `mercer` in its own folder, a graphics driver, and Python 3.10 or later.
It makes its own data, checks the certificate of the GPU's model, times scikit-learn if that is
installed, and records how the processor's fit scales with its threads. A step that would take the
run past its time limit is recorded as timed out.
"""

import argparse
import csv
import importlib.util
import json
import math
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

MERCER = Path(__file__).resolve().with_name("mercer")
COLUMNS, COST, TOLERANCE = 64, 1.0, 1e-3
GAMMA = 1 / COLUMNS
THREADS = (1, 2, 4, 8, 16)
# The rows whose scores are computed again here, from the kernel's formula.
PLAIN_ROWS = 20

SKLEARN = f"""
import json, sys, time
from sklearn.datasets import load_svmlight_file
from sklearn.svm import SVC
X, y = load_svmlight_file(sys.argv[1])
X, began = X.toarray(), time.perf_counter()
model = SVC(C={COST}, gamma={GAMMA}, tol={TOLERANCE}, cache_size=1024).fit(X, y)
seconds = time.perf_counter() - began
print(json.dumps(dict(fit_seconds=seconds, support_vectors=len(model.support_))))
"""


class Sample:
    """Normal rows, whose two classes are parted by a wavy surface and some noise."""

    def __init__(self, rows: int, folder: Path) -> None:
        rng = random.Random(0)
        # Drawing from a table is many times quicker than drawing and printing each number.
        texts = {value: repr(value) for value in (round(rng.gauss(0, 1), 4) for _ in range(9999))}
        values, self.path = list(texts), folder / f"{rows}.txt"
        self.rows = [rng.choices(values, k=COLUMNS) for _ in range(rows)]
        self.labels = [
            1 if sum(x[:8]) / 3 + x[8] * x[9] / 2 + math.sin(x[10]) > rng.gauss(0, 0.3) else -1
            for x in self.rows
        ]
        line = " ".join(["%d", *(f"{column + 1}:%s" for column in range(COLUMNS))]) + "\n"
        with self.path.open("w") as file:
            for label, row in zip(self.labels, self.rows, strict=True):
                file.write(line % (label, *map(texts.get, row)))


class Runner:
    """Runs programs, all of which end within so many `seconds` from now."""

    def __init__(self, seconds: float) -> None:
        self.end = time.monotonic() + seconds

    def text(self, *command: object, share: float = 1.0) -> str:
        """What a program prints. It may take this `share` of the time that is left."""
        words = [str(word) for word in command]
        limit = share * max(0.0, self.end - time.monotonic())
        done = subprocess.run(words, capture_output=True, text=True, timeout=limit, check=False)
        if done.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
        return done.stdout

    def report(self, *command: object, share: float) -> dict[str, Any]:
        began = time.monotonic()
        try:
            return dict(json.loads(self.text(*command, share=share)))
        except subprocess.TimeoutExpired:
            return {"timed_out_after_seconds": time.monotonic() - began}

    def fit(self, data: Sample, name: str, *flags: object, share: float) -> dict[str, Any]:
        print(f"Fitting {len(data.rows)} rows: {name}", file=sys.stderr)
        problem = ("-C", COST, "--gamma", GAMMA, "--tolerance", TOLERANCE, "--json", "--profile")
        model = data.path.with_suffix(f".{name}")
        return self.report(MERCER, "train", data.path, "-o", model, *problem, *flags, share=share)

    def predict(self, data: Sample, device: str) -> dict[str, Any]:
        """Has `device` label the rows with the GPU's model."""
        model, labels = data.path.with_suffix(".gpu"), data.path.with_suffix(f".{device}-labels")
        command = ("predict", model, data.path, "-o", labels, "--device", device, "--json")
        found = self.report(MERCER, *command, share=0.2)
        kept = ("predict_seconds", "accuracy", "timed_out_after_seconds")
        return {key: found[key] for key in kept if key in found}


def certificate(runner: Runner, data: Sample) -> dict[str, Any]:
    """Checks the optimality conditions of the GPU's model, on every row.

    The scores are the processor's, each within a quarter of the tolerance, and a violation has two
    of them in it. A few are also computed here.
    """
    model = data.path.with_suffix(".gpu")
    listing = runner.text(MERCER, "inspect", model, "--show", "coefficients").splitlines()
    *terms, offset = ((line["row"], float(line["coefficient"])) for line in csv.DictReader(listing))
    signed = {int(row) - 1: coefficient for row, coefficient in terms}
    printed = runner.text(MERCER, "predict", model, data.path, "--output", "scores")
    scores = [float(score) for score in printed.split()]
    rise = fall = -math.inf
    is_feasible = abs(math.fsum(signed.values())) <= 1e-9 * COST * len(signed)
    for row, (label, score) in enumerate(zip(data.labels, scores, strict=True)):
        value, (lower, upper) = signed.get(row, 0.0), sorted((0.0, label * COST))
        is_feasible &= lower <= value <= upper
        rise = max(rise, label - score) if value < upper else rise
        fall = max(fall, score - label) if value > lower else fall

    def plain_score(row: int) -> float:
        distances = ((c, math.dist(data.rows[row], data.rows[at])) for at, c in signed.items())
        return offset[1] + math.fsum(c * math.exp(-GAMMA * d**2) for c, d in distances)

    sample = random.Random(1).sample(range(len(scores)), PLAIN_ROWS)
    error = max(abs(scores[row] - plain_score(row)) for row in sample)
    holds = is_feasible and rise + fall <= 1.5 * TOLERANCE and error <= TOLERANCE / 4
    return {"holds": holds, "kkt_violation": rise + fall, "largest_score_error": error}


def compare(runner: Runner, data: Sample, share: float) -> dict[str, Any]:
    """The GPU beside all the cores. Each fit may take this `share` of the time that is left."""
    gpu = runner.fit(data, "gpu", "--device", "gpu", share=share)
    found: dict[str, Any] = {"rows": len(data.rows), "gpu": gpu}
    found["cpu"] = cpu = runner.fit(data, "cpu", share=share)
    if "profile" not in gpu:
        return found
    profile = gpu["profile"]
    counts = {name: profile["gpu"][name] for name in ("dispatches", "waits", "round_bytes")}
    counts["working_set"] = profile["visits"]
    found["per_round"] = {name: count / profile["rounds"] for name, count in counts.items()}
    if "fit_seconds" in cpu:
        found["speed_up"] = cpu["fit_seconds"] / gpu["fit_seconds"]
    try:
        found["certificate"] = certificate(runner, data)
    except subprocess.TimeoutExpired:
        return found
    found["predict"] = {device: runner.predict(data, device) for device in ("gpu", "cpu")}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000, help="the larger fit's (200000)")
    parser.add_argument("--seconds", type=float, default=440, help="the time limit (440)")
    parser.add_argument("--out", type=Path, default=Path("gpu-report.json"), help="the JSON file")
    arguments = parser.parse_args()
    if arguments.rows < 10 * PLAIN_ROWS:
        parser.error(f"--rows must be at least {10 * PLAIN_ROWS}")
    runner, began = Runner(arguments.seconds), time.monotonic()
    report = json.loads(runner.text(MERCER, "devices", "--json"))
    if not report["gpus"]:
        sys.exit("No GPU was found. `mercer devices` says why.")
    report["version"] = runner.text(MERCER, "--version").strip()
    report["problem"] = {"columns": COLUMNS, "C": COST, "gamma": GAMMA, "tolerance": TOLERANCE}

    with tempfile.TemporaryDirectory() as folder:
        small, medium, large = (Sample(arguments.rows // n, Path(folder)) for n in (10, 4, 1))
        report["fits"] = fits = [compare(runner, small, 0.1), compare(runner, large, 0.35)]
        report["scaling"] = {
            threads: runner.fit(medium, f"threads-{threads}", "--threads", threads, share=0.2)
            for threads in THREADS
        }
        report["scikit_learn"] = None
        if importlib.util.find_spec("sklearn"):
            found = runner.report(sys.executable, "-c", SKLEARN, small.path, share=1.0)
            report["scikit_learn"] = {"rows": len(small.rows), **found}
    report["seconds"] = time.monotonic() - began
    arguments.out.write_text(json.dumps(report, indent=1) + "\n")
    print(f"Wrote {arguments.out}", file=sys.stderr)
    if not all(fit.get("certificate", {}).get("holds") and fit["gpu"]["converged"] for fit in fits):
        sys.exit("A fit on the GPU ran out of time, or its certificate does not hold.")


if __name__ == "__main__":
    main()
