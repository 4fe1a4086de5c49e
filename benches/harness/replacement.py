"""What the suites for the LIBSVM replacement share: where it is built, and its flags."""

from pathlib import Path

from .data import CACHE_MB, PROBLEMS, TOLERANCE, DataSet

BUILT = Path(__file__).resolve().parents[2] / "bindings/libsvm/target/release"


def flags(data: DataSet) -> list[str]:
    problem = PROBLEMS[data.name]
    tube = "" if problem.epsilon is None else f"-s 3 -p {problem.epsilon}"
    return f"-q -c {problem.cost} -g {problem.gamma} -e {TOLERANCE} -m {CACHE_MB} {tube}".split()
