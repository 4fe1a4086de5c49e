"""Model files pass between LIBLINEAR and the `mercer` on the path, and predict the same in both."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from liblinear.liblinearutil import load_model, predict, save_model, train

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(1, 1, (90, 6)) * (RANDOM.random((90, 6)) < 0.6)
# New rows have a column that training never saw. The first has nothing else, so its scores can tie.
NEW = RANDOM.normal(1, 1, (40, 7))
NEW[0, :6] = 0
LABELS = [(7,), (1, -1), (-1, 1), (5, -3, 9, 0), (1, 2, 3), (2, 1)]


def labelled(classes):
    """Labels that depend on the rows, and first appear in the order of `classes`."""
    labels = np.array(classes)[X[:, : len(classes)].argmax(axis=1)]
    labels[: len(classes)] = classes
    return labels


def as_dicts(rows):
    return [{at: value for at, value in enumerate(row.tolist(), 1) if value} for row in rows]


def write(name, labels, rows):
    pairs = (" ".join(f"{at}:{value!r}" for at, value in row.items()) for row in as_dicts(rows))
    Path(name).write_text("".join(f"{y} {x}\n" for y, x in zip(labels, pairs, strict=True)))


def mercer(line):
    return subprocess.check_output(["mercer", *line.split()], text=True)


def assert_agree(ours, theirs):
    """Mercer with the file `ours` gives the labels and scores of LIBLINEAR with `theirs`."""
    model = load_model(theirs)
    labels, _, values = predict([], as_dicts(NEW), model, "-q")
    found, scores = (
        np.loadtxt(mercer(f"predict {ours} new --show {kind}").splitlines(), ndmin=2)
        for kind in ("labels", "scores")
    )
    np.testing.assert_allclose(found[:, 0], labels, atol=1e-12)
    values = np.array(values)
    if not (model.is_regression_model() or model.is_oneclass_model()):
        classes = model.get_labels()
        if len(classes) == 2:
            # Mercer has one score, or one for each class. Either way it is the second's lead.
            lead = scores[:, -1] - scores[:, :-1].sum(axis=1)
            scores, values = lead, values[:, 0] * np.sign(classes[0] - classes[1])
            values *= 2 if "MCSVM_CS" in Path(theirs).read_text() else 1
        else:
            values = values[:, np.argsort(classes)]
    np.testing.assert_allclose(scores, values, atol=1e-11)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("new", [0] * len(NEW), NEW)


def there_and_back(labels, flags):
    save_model("theirs", train(labels.tolist(), as_dicts(X), f"-q {flags}"))
    assert_agree("theirs", "theirs")
    mercer("export theirs --format liblinear -o back")
    assert_agree("theirs", "back")


@pytest.mark.parametrize("bias", [-1, 0, 2.5])
@pytest.mark.parametrize("solver", [1, 2, 3, 4, 5])
def test_its_classifiers(solver, bias):
    for classes in LABELS:
        there_and_back(labelled(classes), f"-s {solver} -B {bias}")


@pytest.mark.parametrize("flags", ["-s 11", "-s 12 -B 1", "-s 13 -B 3", "-s 21"])
def test_its_regressions_and_novelty(flags):
    there_and_back(X[:, 0] - X[:, 1] + 3, flags)


@pytest.mark.parametrize("solver", [0, 6, 7])
def test_its_logistic_regressions_are_refused(solver):
    save_model("theirs", train(labelled((1, 2)).tolist(), as_dicts(X), f"-q -s {solver}"))
    ran = subprocess.run(["mercer", "inspect", "theirs"], capture_output=True, text=True)
    assert ran.returncode == 1 and "logistic regression" in ran.stderr


@pytest.mark.parametrize(
    ("options", "classes"),
    [
        ("c-svc", (1, -1)),
        ("c-svc --vote-ties first --scale range", (1, -1)),
        ("l2-svc --multiclass one-vs-all --scale standard", (5, -3, 9)),
        ("nu-svc --nu 0.2 --multiclass one-vs-all", (2, 1)),
        ("crammer-singer", (2, 1)),
        ("crammer-singer", (5, -3, 9)),
        ("weston-watkins --scale standard", (5, -3, 9)),
        ("lee-lin-wahba", (2, 1)),
        ("epsilon-svr --scale standard", (5, -3, 9)),
        ("nu-svr", (5, -3, 9)),
        ("one-class", (1,)),
    ],
)
def test_our_models(options, classes):
    write("rows", labelled(classes), X)
    mercer(f"train rows --kernel linear --machine {options} -o ours")
    mercer("export ours --format liblinear -o theirs")
    assert_agree("ours", "theirs")
