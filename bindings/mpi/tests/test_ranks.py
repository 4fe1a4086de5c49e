"""Any number of ranks gives what one process does."""

import os
import re

import numpy as np
import pytest
from support import MPIRUN, compare, complaints, finish, outputs, report, run, sample, start, write


# With as many classes as ranks, each rank holds one class.
@pytest.mark.parametrize("form", ["dense", "sparse"])
@pytest.mark.parametrize(
    ("machine", "classes"),
    [("c-svc", 2), ("c-svc", 3), ("crammer-singer", 3), ("epsilon-svr", 0)],
)
def test_ranks_reach_the_optimum(tmp_path, machine, classes, form):
    data = write(tmp_path / "data", *sample(1100, classes, form))
    compare(data, f"--machine {machine} -C 2", [1, 2, 3])


@pytest.mark.parametrize(
    ("machine", "classes"), [("c-svc", 2), ("crammer-singer", 2), ("epsilon-svr", 0)]
)
def test_a_rank_may_have_no_rows(tmp_path, machine, classes):
    for form in ["dense", "sparse"]:
        compare(write(tmp_path / "data", *sample(2, classes, form)), f"--machine {machine}", [3])


@pytest.mark.parametrize(
    ("options", "rows", "classes", "form"),
    [
        ("--machine l2-svc --multiclass one-vs-all --scale standard", 700, 3, "sparse"),
        ("--machine nu-svc --nu 0.6 --scale range", 1000, 2, "dense"),
        ("--machine nu-svr --kernel laplacian", 700, 0, "dense"),
        ("--machine one-class --nu 0.1", 700, 2, "dense"),
        ("--machine weston-watkins --class-weight balanced", 700, 4, "dense"),
        ("--machine lee-lin-wahba --kernel normalized(polynomial(coef0=1))", 700, 3, "dense"),
        ("--machine c-svc --cache-mb 1", 3000, 2, "pixels"),
        ("--machine c-svc -C 10", 2500, 2, "wide"),
        ("--machine c-svc --gamma 0.05", 9000, 2, "dense"),
        ("--machine c-svc -C 1e5 --gamma 0.01", 300, 2, "dense"),
        ("--machine c-svc -C 100 --tolerance 1e-6 --threads 2", 900, 2, "dense"),
    ],
)
def test_every_svm_and_path(tmp_path, options, rows, classes, form):
    compare(write(tmp_path / "data", *sample(rows, classes, form)), options, [3])


@pytest.mark.parametrize(
    ("options", "rows", "classes", "form"),
    [
        ("--machine c-svc -C 0.1", 4500, 2, "dense"),
        ("--machine l2-svc", 4500, 2, "dense"),
        ("--machine nu-svr", 3000, 0, "dense"),
        ("--machine c-svc", 4000, 2, "text"),
        ("--machine nu-svr -C 0.3", 3000, 0, "text"),
        ("--machine l2-svc --multiclass one-vs-all", 3000, 3, "text"),
        ("--machine crammer-singer -C 0.5", 3000, 3, "text"),
    ],
)
def test_the_linear_solvers(tmp_path, options, rows, classes, form):
    data = write(tmp_path / "data", *sample(rows, classes, form))
    _, found = compare(data, f"{options} --kernel linear", [3])
    assert found["traffic"]["rounds"] == 0


@pytest.mark.parametrize(
    "options", ["--machine c-svc", "--machine nu-svc", "--kernel linear", "--calibration platt"]
)
def test_a_file_that_is_sorted_by_class(tmp_path, options):
    x, y = sample(4500, 3)
    order = np.argsort(y, kind="stable")
    kind = "probabilities" if "platt" in options else "scores"
    compare(write(tmp_path / "data", x[order], y[order]), options, [3], kind)


@pytest.mark.parametrize(
    "options",
    ["", "--calibration platt --threads 2", "--kernel linear --multiclass one-vs-all"],
)
def test_dealt_problems_give_the_bits_of_one_process(tmp_path, options):
    data = write(tmp_path / "data", *sample(1400, 7))
    alone, dealt = compare(data, options, [3])
    assert all(dealt[key] == alone[key] for key in ["dual_objective", "iterations"])
    # Rows that do not fit beside the cache stay where they are.
    _, shared = compare(data, f"{options} --cache-mb 0.01", [3])
    assert shared["traffic"]["bytes"] != dealt["traffic"]["bytes"]


@pytest.mark.parametrize(
    "kernel", ["spectrum(length=4)", "mismatch(length=4)", "subsequence", "weighted_degree"]
)
def test_string_kernels(tmp_path, kernel):
    random = np.random.default_rng(0)
    # Each rank has substrings that the others lack, and one has a letter of its own.
    words = ["".join(random.choice(list("ACGT" + "N" * (at > 560)), 14)) for at in range(600)]
    data = tmp_path / "data.csv"
    lines = (f"{word},{word.count('A') > word.count('C')}\n" for word in words)
    data.write_text("sequence,label\n" + "".join(lines))
    compare(data, f"--strings sequence --kernel normalized({kernel})", [3])


def test_kernel_pca(tmp_path):
    data, found = write(tmp_path / "data", *sample(1500, 2)), []
    for ranks in [0, 3]:
        train = ["train", data, "-o", tmp_path / "model", "--machine", "kernel-pca"]
        assert report(ranks, *train, "--components", 3)["converged"]
        found.append(np.loadtxt(run(0, "transform", tmp_path / "model", data).stdout.splitlines()))
    assert found[1] == pytest.approx(found[0], abs=1e-4)


def test_several_labels(tmp_path):
    x, y = sample(900, 2)
    data = tmp_path / "data.csv"
    table = np.column_stack([x, y, x[:, 0] > 0, np.ones(len(y))])
    np.savetxt(data, table, "%g", ",", header="a,b,c,d,e,f,p,q,r", comments="")
    compare(data, "--label p,q,r", [2])


@pytest.mark.parametrize("classes", [2, 4])
def test_a_time_limit_leaves_a_usable_model(tmp_path, classes):
    x, y = sample(12000, classes)
    data, model = write(tmp_path / "data", 3 * x, y), tmp_path / "model"
    hard = ["-C", 1e4, "--gamma", 0.01, "--tolerance", 1e-9, "--max-seconds", 1]
    found = report(2, "train", data, "-o", model, *hard)
    assert not found["converged"] and "max-seconds" in found["warnings"][0]
    assert report(0, "predict", model, data)["accuracy"] > 1.2 / classes


def test_ranks_that_the_launcher_binds_use_every_core(tmp_path):
    def threads(*flags):
        done = finish(start(["mpirun", "-n", 1, *flags, os.environ["MERCER_MPI"], "train", "-h"]))
        return int(re.search(r"--threads.*?\[default:\s+(\d+)\]", done.stdout, re.S)[1])

    assert threads() == threads("--bind-to", "none") >= 2 > threads("--bind-to", "hwthread")


@pytest.mark.parametrize("method", ["platt", "temperature"])
def test_calibration(tmp_path, method):
    data = write(tmp_path / "data", *sample(400, 3))
    compare(data, f"--calibration {method}", [2], "probabilities")


def test_a_table_with_weights_and_a_level_that_one_rank_sees(tmp_path):
    x, y = sample(300, 2)
    kinds = ["rare" if row == 7 else "xy"[row % 5 % 2] for row in range(len(y))]
    lines = [
        f"{a:.4f},{b:.4f},{kind},{row % 3},{'no' if label else 'yes'}"
        for row, ((a, b), kind, label) in enumerate(zip(x[:, :2], kinds, y, strict=True))
    ]
    data = tmp_path / "data.csv"
    data.write_text("\n".join(["a,b,kind,weight,label", *lines]))
    # Every row of the first rank has the weight 0.
    compare(data, "--weight weight --scale standard", [3])


def test_a_warm_start(tmp_path):
    (x, y), earlier = sample(900, 3), tmp_path / "earlier"
    report(0, "train", write(tmp_path / "first", x[:800], y[:800]), "-o", earlier)
    compare(write(tmp_path / "data", x, y), f"--start {earlier}", [2])


def test_predictions_keep_their_order(tmp_path):
    data, model = write(tmp_path / "data", *sample(500, 3)), tmp_path / "model"
    report(0, "train", data, "-o", model)
    for rows in [data, write(tmp_path / "one", *sample(1, 3))]:
        shared = run(3, "predict", model, rows, "--output", "scores")
        expected = outputs(model, rows)
        assert np.loadtxt(shared.stdout.splitlines()) == pytest.approx(expected, abs=1e-4)
    assert (
        report(3, "predict", model, data)["accuracy"]
        == report(0, "predict", model, data)["accuracy"]
    )


@pytest.mark.parametrize("options", [[], ["--grid", "C=1,10", "--grid", "gamma=0.1,0.3,1"]])
def test_a_search_finds_the_same(tmp_path, options):
    tune = ["tune", write(tmp_path / "data", *sample(200, 2)), "-o", tmp_path / "model", *options]
    alone, shared = report(0, *tune), report(3, *tune)
    assert shared["best"] == alone["best"]
    assert [trial["score"] for trial in shared["trials"]] == pytest.approx(
        [trial["score"] for trial in alone["trials"]], abs=0.006
    )


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["broken"], 1, "line 3"),
        (["-"], 2, "standard input"),
        (["data", "--machine", "perceptron"], 2, "only the SVMs"),
        (["data", "--kernel", "precomputed"], 2, "precomputed"),
        (["data", "--machine", "nu-svc", "--nu", "1", "--class-weight", "1=2"], 2, "infeasible"),
        (["data", "--gamme", "1"], 2, "--gamme"),
    ],
)
def test_bad_input_ends_all_ranks_with_one_message(tmp_path, monkeypatch, arguments, status, cause):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "data", *sample(20, 2))
    (tmp_path / "broken").write_text("1 1:1\n0 1:2\n1 1:x\n")
    (tmp_path / "model").write_text("earlier")
    done = run(3, "train", *arguments, "-o", "model")
    [complaint] = complaints(done)
    assert done.returncode == status and cause in complaint
    assert (tmp_path / "model").read_text() == "earlier"


@pytest.mark.parametrize(("other", "cause"), [("absent", "rank 2: "), ("short", "different files")])
def test_one_rank_with_another_file(tmp_path, other, cause):
    write(tmp_path / "data", *sample(20, 2))
    write(tmp_path / "short", *sample(19, 2))
    train = [os.environ["MERCER_MPI"], "train", "-o", tmp_path / "model"]
    parts = ["-n", 2, *train, tmp_path / "data", ":", "-n", 1, *train, tmp_path / other]
    done = finish(start([*MPIRUN, *parts]))
    [complaint] = complaints(done)
    assert done.returncode == 1 and cause in complaint


def test_a_rank_that_fails_alone_ends_the_job(tmp_path):
    data = write(tmp_path / "data", *sample(20, 2))
    train = [os.environ["MERCER_MPI"], "train", data, "-o", tmp_path / "model"]
    for flags, cause in [(["--gamme", 1], "rank 1: "), (["-C", 2], "the same options")]:
        done = finish(start([*MPIRUN, "-n", 1, *train, ":", "-n", 1, *train, *flags]))
        [complaint] = complaints(done)
        assert done.returncode == 2 and cause in complaint
