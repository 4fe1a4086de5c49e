"""The machine and the versions that a run's figures belong to."""

import os
import platform
from importlib.metadata import distributions
from pathlib import Path

from .bench import Bench
from .measure import MeasurementError, run

DISTRIBUTIONS = {
    "libsvm": "libsvm-official",
    "liblinear": "liblinear-official",
    "onedal": "scikit-learn-intelex",
}
VECTOR_FLAGS = {"avx2": "AVX2", "avx512f": "AVX-512", "asimd": "NEON"}


def _hardware() -> str:
    lines = (line.partition(":") for line in run(["lscpu"], threads=1).stdout.splitlines())
    cpu = {key.strip(): value.strip() for key, _, value in lines}
    vectors = [name for flag, name in VECTOR_FLAGS.items() if flag in cpu.get("Flags", "").split()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    name, cores = cpu.get("Model name", platform.machine()), len(os.sched_getaffinity(0))
    return ", ".join([name, f"{cores} cores", *vectors, f"{memory:.0f} GB"])


def _answer(*command: str | Path) -> str:
    try:
        return run(command, threads=1).stdout.strip()
    except MeasurementError as error:
        return f"unknown ({error})"


def describe(bench: Bench) -> dict[str, str]:
    facts = {"Machine": _hardware(), "System": platform.freedesktop_os_release()["PRETTY_NAME"]}
    if bench.program:
        facts["Mercer"] = _answer(bench.program, "--version")
    for peer, name in DISTRIBUTIONS.items():
        if peer in bench.peers:
            facts[name] = next((d.version for d in distributions(name=name)), "not installed")
    for peer in ("kernlab", "e1071"):
        if peer in bench.peers:
            facts[peer] = _answer("Rscript", "-e", f'cat(format(packageVersion("{peer}")))')
    return facts
