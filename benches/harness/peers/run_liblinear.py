"""LIBLINEAR's dual solver for the hinge loss. `train` is timed on rows already in its own form."""

import json
import sys
from pathlib import Path

import numpy as np
from liblinear.liblinear import liblinear, parameter, problem, toPyModel

from ..data import PROBLEMS, DataSet
from .job import Job


def main(name: str, folder: str, tolerance: str, repeats: str) -> None:
    data = DataSet(name, Path(folder))
    job = Job(data, PROBLEMS[name], int(repeats))
    parameters = parameter(f"-q -s 3 -c {job.problem.cost} -e {tolerance}")
    liblinear.set_print_string_function(parameters.print_func)
    train = problem(data.labels("train"), data.rows("train"), bias=1)
    seconds, model = job.time(lambda: toPyModel(liblinear.train(train, parameters)))

    classes, test = np.array(model.get_labels()), data.rows("test")
    weights = np.ctypeslib.as_array(model.w, (test.shape[1] + 1, len(classes)))
    right = classes[(test @ weights[:-1] + weights[-1]).argmax(axis=1)] == data.labels("test")
    print(json.dumps({"fit_seconds": seconds, "accuracy": right.mean()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
