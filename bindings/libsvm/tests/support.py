"""Where both sides are, how to run them, and seeded data. Mercer is the one on the PATH."""

import os
import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
MERCER = Path(shutil.which("mercer"))
INSTALLED = MERCER.parents[1] / "lib/mercer"
PYPI = Path(find_spec("libsvm").origin).parent
OURS = {324: INSTALLED / "libsvm-3.24/libsvm.so", 337: INSTALLED / "libsvm-3.37/libsvm.so"}
THEIRS = {324: next(Path("/usr/lib").glob("*/libsvm.so.3")), 337: next(PYPI.glob("clib*.so"))}

# Debian's programs round their options to single precision, so these numbers are exact in it.
KERNELS = ["-t 0", "-t 1 -d 2 -g 0.5 -r 1", "-t 2 -g 0.75", "-t 3 -g 0.0625 -r -0.125", "-t 4"]
TYPES = [
    "-s 0 -c 2 -w3 2.5 -w-1 0.5",
    "-s 1 -n 0.5625",
    "-s 2 -n 0.3125",
    "-s 3 -c 2 -p 0.0625",
    "-s 4 -c 2 -n 0.375",
]


def run(*words, status=0, env=None, **options):
    """Runs a command, in which a string may hold several words and a path or list is as it is."""
    command = []
    for word in words:
        is_text, is_list = isinstance(word, str), isinstance(word, list)
        command += word.split() if is_text else word if is_list else [word]
    variables = os.environ | {name: str(value) for name, value in (env or {}).items()}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, **options)
    assert status is None or done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
    return done


def ours(program, *words, **options):
    return run(INSTALLED / "bin" / program, *words, **options)


def theirs(program, *words, **options):
    return run(Path("/usr/bin", program), *words, **options)


def examples(svm_type=0, precomputed=False):
    """Training labels and rows, then test labels and rows. A row is a list of pairs."""
    random = np.random.default_rng(7)
    classes = random.integers(0, 3, 160)
    classes[:3] = 0, 1, 2
    x = random.normal(size=(160, 5)) * 0.6 + 0.9 * np.eye(5)[classes] + 0.4
    x[:, 3:] *= random.random((160, 2)) < 0.5
    x = x.round(4)
    y = np.array([3.0, -1.0, 2.0])[classes]
    if svm_type >= 3:
        y = (np.sin(2 * x[:, 0]) + x[:, 1] + random.normal(size=160) * 0.2).round(4)
    if precomputed:
        gram = np.exp(-0.4 * np.abs(x[:, None] - x[None, :120]).sum(axis=2)).round(8)
        rows = [list(enumerate([serial, *row])) for serial, row in enumerate(gram.tolist(), 1)]
    else:
        rows = [[(j, value) for j, value in enumerate(row, 1) if value] for row in x.tolist()]
    return y[:120], rows[:120], y[120:], rows[120:]


def write_examples(svm_type=0, precomputed=False):
    """The same, as the files `train` and `test`."""
    parts = examples(svm_type, precomputed)
    for name, labels, rows in (("train", *parts[:2]), ("test", *parts[2:])):
        pairs = (" ".join(f"{j}:{value}" for j, value in row) for row in rows)
        Path(name).write_text("".join(f"{y:g} {x}\n" for y, x in zip(labels, pairs, strict=True)))


def write(name, text):
    """`|` separates lines."""
    Path(name).write_text(text.replace("|", "\n").removesuffix("\n") + "\n")


def read(name):
    return Path(name).read_text()


def numbers(text):
    """The words of `text` that are numbers, and the text with those taken out."""
    found, rest = [], []
    for word in re.sub("[:,=%]", r" \g<0> ", text).split(" "):
        for piece in word.splitlines(keepends=True):
            try:
                found.append(float(piece))
                rest.append("#" + piece[len(piece.rstrip()) :])
            except ValueError:
                rest.append(piece)
    return np.array(found), " ".join(rest)


def assert_alike(one, other, within=5e-3):
    """The texts have the same words and lines, and their numbers are close."""
    (left, left_words), (right, right_words) = numbers(one), numbers(other)
    assert left_words == right_words
    assert len(left) > 0
    np.testing.assert_allclose(left, right, rtol=0, atol=within)
