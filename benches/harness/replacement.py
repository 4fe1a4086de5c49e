"""What the suites for the LIBSVM replacement share: where it is built, and its flags."""

from pathlib import Path

from .data import PROBLEMS, DataSet

BUILT = Path(__file__).resolve().parents[2] / "bindings/libsvm/target/release"


def flags(data: DataSet) -> list[str]:
    return PROBLEMS[data.name].libsvm_flags.split()
