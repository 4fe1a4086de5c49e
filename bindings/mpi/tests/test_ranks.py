"""Any number of ranks gives what one process does."""

import os

import numpy as np
import pytest
from support import MPIRUN, complaints, finish, report, run, sample, start, write


def outputs(model, data, kind="scores"):
    done = run(0, "predict", model, data, "--output", kind)
    assert done.returncode == 0, done.stderr
    return np.loadtxt(done.stdout.splitlines())


def compare(data, options, counts, kind="scores"):
    alone, shared = data.with_name("alone"), data.with_name("shared")
    expected = report(0, "train", data, "-o", alone, *options.split())
    for ranks in counts:
        found = report(ranks, "train", data, "-o", shared, *options.split())
        assert found.keys() - {"traffic"} == expected.keys() and found["rows"] == expected["rows"]
        assert ranks == 1 or found["traffic"]["bytes"] > 0
        assert found["converged"] and found["kkt_violation"] <= 1e-3
        assert found["dual_objective"] == pytest.approx(expected["dual_objective"], rel=1e-4)
        given, wanted = outputs(shared, data, kind), outputs(alone, data, kind)
        # A vote can tip where a pair's score is within the tolerance of 0.
        assert np.mean(np.abs(given - wanted) > 0.02) < 0.01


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
        ("--machine c-svc --kernel linear -C 0.1", 4500, 2, "dense"),
        ("--machine c-svc -C 100 --tolerance 1e-6 --threads 2", 900, 2, "dense"),
    ],
)
def test_every_svm_and_path(tmp_path, options, rows, classes, form):
    compare(write(tmp_path / "data", *sample(rows, classes, form)), options, [3])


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
        (["data", "--machine", "kernel-pca"], 2, "only the SVMs"),
        (["data", "--kernel", "precomputed"], 2, "precomputed"),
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
