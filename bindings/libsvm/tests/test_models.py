"""LIBSVM's model files in `mercer`, and Mercer's models in LIBSVM."""

import json
from ctypes import CDLL, byref, c_char_p, c_void_p

import numpy as np
import pytest
from support import KERNELS, MERCER, TYPES, assert_alike, read, run, theirs, write, write_examples


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("machine", TYPES)
def test_mercer_opens_a_libsvm_model(machine, kernel):
    write_examples(TYPES.index(machine), kernel == "-t 4")
    theirs("svm-train", machine, kernel, "train model")
    theirs("svm-predict", "test model out")
    assert_alike(run(MERCER, "predict model test").stdout, read("out"), within=1e-3)
    assert run(MERCER, "export model").stdout == read("model")
    facts = json.loads(run(MERCER, "inspect model --json").stdout)
    assert f"total_sv {facts['support_vectors']}\n" in read("model")
    assert facts["converged"] is None


def probabilities(text):
    """The columns of `svm-predict -b 1`, in label order."""
    header, *rows = text.splitlines()
    return np.loadtxt(rows)[:, 1:][:, np.argsort(list(map(int, header.split()[1:])))]


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_go_both_ways(classes):
    write_examples()
    if classes == 2:
        write("train", "|".join(row for row in read("train").splitlines() if row[0] != "2"))
    theirs("svm-train", "-b 1 train theirs")
    run(MERCER, "train train -o ours --calibration platt")
    run(MERCER, "export ours -o exported")
    for ours, file in (("theirs", "theirs"), ("ours", "exported")):
        theirs("svm-predict", "-b 1 test", file, "out")
        found = run(MERCER, "predict --show probabilities", ours, "test").stdout.splitlines()
        np.testing.assert_allclose(np.loadtxt(found), probabilities(read("out")), atol=5e-3)
    assert_alike(run(MERCER, "export theirs").stdout, read("theirs"), within=1e-12)


@pytest.mark.parametrize("rho", ["-1 1 -1", "0 0 0"])
@pytest.mark.parametrize("labels", ["5 9 2", "9 2 5", "2 5 9"])
def test_ties_go_by_the_order_in_the_file(labels, rho):
    header = f"svm_type c_svc|kernel_type linear|nr_class 3|total_sv 3|rho {rho}|label {labels}"
    write("model", f"{header}|nr_sv 1 1 1|SV|1 1 1:1|-1 1 1:1|-1 -1 1:1")
    write("test", "5 1:0")
    theirs("svm-predict", "test model out")
    assert run(MERCER, "predict model test").stdout == read("out")


def test_a_constant_model():
    write("data", "7 1:1|7 1:2")
    theirs("svm-train", "data model")
    assert run(MERCER, "predict model data").stdout == "7\n7\n"
    assert run(MERCER, "export model").stdout == read("model")


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "rbf", "precomputed"])
@pytest.mark.parametrize("machine", ["c-svc", "l2-svc", "nu-svc", "one-class", "nu-svr"])
def test_libsvm_opens_an_exported_model(machine, kernel):
    write_examples(4 * machine.endswith("svr"), kernel == "precomputed")
    ties = "--vote-ties first" * machine.endswith("svc")
    run(MERCER, f"train train -o model --machine {machine} --kernel {kernel} {ties}")
    run(MERCER, "export model -o exported")
    theirs("svm-predict", "test exported out")
    assert_alike(run(MERCER, "predict model test").stdout, read("out"), within=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("train --machine crammer-singer", "the machine crammer-singer"),
        ("train --multiclass one-vs-all", "one-vs-all"),
        ("train --kernel rbf+linear", "the kernel"),
        ("train --scale range", "scaling"),
        ("train --calibration isotonic", "calibration"),
        ("train --calibration platt --class-weight 3=2", "class weights"),
        ("halves", "the class `0.5`"),
        ("names.csv --label y", "the class `a`"),
    ],
)
def test_export_says_what_the_format_cannot_hold(options, cause):
    write_examples()
    write("halves", "0.5 1:1|1 1:2")
    write("names.csv", "x,y|1,a|2,b")
    write("out", "earlier")
    run(MERCER, "train -o model", options)
    assert cause in run(MERCER, "export model -o out", status=1).stderr
    assert read("out") == "earlier\n"


def test_the_c_api_reads_and_writes_them():
    write_examples()
    theirs("svm-train", "train model")
    mercer, model = CDLL(str(MERCER.parents[1] / "lib/libmercer.so")), c_void_p()
    mercer.mercer_last_error.restype = c_char_p
    assert mercer.mercer_model_load(b"model", byref(model)) == 0
    assert mercer.mercer_model_save_libsvm(model, b"again") == 0
    assert read("again") == read("model")
    mercer.mercer_model_free(model)
    write("model", "svm_type c_svc")
    assert mercer.mercer_model_load(b"model", byref(model)) != 0
    assert b"cut short" in mercer.mercer_last_error()
