"""LIBSVM with OpenMP. Its C functions are timed directly, on rows already in its own form."""

from ctypes import c_double
from pathlib import Path

import numpy as np
from libsvm.svm import libsvm, svm_parameter, svm_problem, toPyModel

from .job import Job, Outcome, serve


def measure(job: Job) -> Outcome:
    if not hasattr(libsvm, "omp_get_max_threads"):
        raise SystemExit(f"{Path(libsvm._name).name} was built without OpenMP")
    data, problem = job.data, job.problem
    parameters = svm_parameter(f"{problem.libsvm_flags} -b {job.probabilities:d}")
    libsvm.svm_set_print_string_function(parameters.print_func)
    train = svm_problem(data.labels("train"), data.rows("train"))
    test = svm_problem(data.labels("test"), data.rows("test"))
    rows = test.x[: test.l]

    fit_seconds, model = job.time(lambda: toPyModel(libsvm.svm_train(train, parameters)))
    classes = np.array(model.get_labels() if problem.epsilon is None else [])
    if job.probabilities:
        buffers = [(c_double * len(classes))() for _ in rows]
        calls = list(zip(rows, buffers, strict=True))
        predict_seconds, predictions = job.time(
            lambda: [libsvm.svm_predict_probability(model, row, out) for row, out in calls]
        )
    else:
        predict_seconds, predictions = job.time(
            lambda: [libsvm.svm_predict(model, row) for row in rows]
        )
    return Outcome(
        fit_seconds,
        predict_seconds,
        np.array(predictions),
        support=np.array(model.get_sv_indices()) - 1,
        coefficients=np.array(model.get_sv_coef()).T,
        classes=classes,
        probabilities=np.array(buffers)[:, classes.argsort()] if job.probabilities else None,
    )


if __name__ == "__main__":
    serve(measure)
