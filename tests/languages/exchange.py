"""Python's part in `run`."""

import sys
import warnings
from pathlib import Path

import mercer
import numpy as np
import pandas as pd

table = np.loadtxt("table")
X, classes, targets = table[:, :3], table[:, 3].astype(int), table[:, 4]
overlap = mercer.Kernel.over_rows(lambda a, b: np.minimum(a[:, None], b).sum(axis=2))


def scores(estimator):
    """The library's. Where two classes have a score each, `decision_function` gives only one."""
    return estimator._evaluate(X, mercer._library.lib.MERCER_OUTPUT_SCORES)


def report(estimator, path):
    if isinstance(estimator, mercer.KernelPCA):
        columns = estimator.transform(X).T
    elif isinstance(estimator, mercer.KernelDensity):
        columns = [estimator._predictions(X), estimator.score_samples(X)]
    else:
        columns = [estimator.predict(X), *scores(estimator).T]
    rows = zip(*columns, strict=True)
    lines = (" ".join(v if isinstance(v, str) else f"{v:.17g}" for v in row) for row in rows)
    Path(f"{path}.python").write_text("".join(f"{line}\n" for line in lines), "utf-8")


def train(case, estimator, y):
    estimator.fit(X, y).save(f"python-{case}.model")
    report(estimator, f"python-{case}.model")


if len(sys.argv) == 1:
    warnings.filterwarnings("ignore", "the perceptron")
    for machine, kind in mercer._machines.CLASS_OF.items():
        wanted = {"machine": machine, "gamma": 0.5}
        estimator = kind(**{name: wanted[name] for name in wanted.keys() & kind().get_params()})
        train(machine, estimator, targets if machine.endswith("svr") else classes)
    train("names", mercer.svm.SVC(), np.array(["pear", "äpfel", "fig"])[classes])
    train("numbers", mercer.svm.SVC(kernel="poly"), np.where(classes == 0, 7, -2))
    train("regression", mercer.svm.SVR(), targets)
    train("callback", mercer.KernelClassifier(kernel=overlap), classes)
for path in sys.argv[1:]:
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    report(mercer.load(path, kernel=overlap if "callback" in path else None), path)

people = pd.read_csv("people", sep=" ")
answers = people.pop("label")
if len(sys.argv) == 1:
    mercer.KernelClassifier(impute="mean").fit(people, answers).save("python.people")
else:
    for file in Path().glob("*.people"):
        np.savetxt(f"{file}.python", mercer.load(file).decision_function(people), "%.17g")

reads, bound = np.loadtxt("reads", dtype=str).T.tolist()
if len(sys.argv) == 1:
    mercer.KernelClassifier(kernel="weighted_degree").fit(reads, bound).save("python.reads")
else:
    for file in Path().glob("*.reads"):
        np.savetxt(f"{file}.python", mercer.load(file).decision_function(reads), "%.17g")
