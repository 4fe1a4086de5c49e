"""Problems that the engine refuses, but that LIBSVM completes and its clients cannot see fail."""

import re
from ctypes import byref, c_double

import numpy as np
import pytest
from interface import Library, nodes, parameter, problem
from numpy.testing import assert_allclose
from support import OURS, THEIRS, assert_alike, examples, ours, read, theirs, write

NAN, INF = float("nan"), float("inf")


@pytest.fixture
def library():
    return Library(OURS[337])


def values(library, labels, rows, options, tests):
    """Each test row's label and decision values, from a model whose parameters pass the checks."""
    given = problem(labels, rows)
    assert library.svm_check_parameter(byref(given), byref(parameter(options))) is None
    return library.outputs(library.train(given, options), tests)


def overlapping():
    """Three classes, of which no line separates the last two."""
    random = np.random.default_rng(3)
    y = np.arange(150) % 3
    x = random.normal(size=(150, 2)) + np.array([[12, 0], [0, 0], [0, 1.5]])[y]
    return y, [list(enumerate(row, 1)) for row in x.tolist()]


def test_only_a_pair_without_a_margin_gets_another_nu(library, capfd):
    y, x = overlapping()
    found = values(library, y, x, "-s 1 -t 0 -n 0.1", x)
    nu = re.fullmatch(r".*no margin.*classes 1 and 2 use nu = (.*)\n", capfd.readouterr().err)[1]
    peer = Library(THEIRS[337])
    assert_allclose(found[:, 1:3], values(peer, y, x, "-s 1 -t 0 -n 0.1", x)[:, 1:3], atol=1e-3)
    assert_allclose(found[:, 3], values(peer, y, x, f"-s 1 -t 0 -n {nu}", x)[:, 3], atol=0.02)
    best = values(peer, y, x, "-t 0 -c 100", x)
    assert np.mean(found[:, 0] == y) == pytest.approx(np.mean(best[:, 0] == y), abs=0.015)


def test_a_class_within_another_has_no_margin_at_any_nu(library, capfd):
    x = [[(1, value)] for value in [*np.linspace(-3, 3, 20), -0.5, 0.7]]
    y = [1] * 20 + [2] * 2
    assert (values(library, y, x, "-s 1 -t 0 -n 0.1 -b 1", x)[:, 0] == 1).all()
    assert "no margin" in capfd.readouterr().err
    # e1071 will not predict without support vectors.
    assert library.train(problem(y, x), "-s 1 -t 0 -n 0.1").contents.l > 0


def test_an_infeasible_nu_is_lowered_for_its_pairs_alone(library, capfd):
    y, x, _, tests = examples()
    few = [row for row, label in enumerate(y) if label != 2] + list(np.flatnonzero(y == 2)[:5])
    given = problem(y[few], [x[row] for row in few])
    found, expected = (
        side.outputs(side.train(given, "-s 1 -t 2"), tests)
        for side in (library, Library(THEIRS[337]))
    )
    assert re.fullmatch(r".*nu is infeasible.*first of 2 such pairs.*\n", capfd.readouterr().err)
    assert_allclose(found[:, 1], expected[:, 1], atol=1e-3)
    assert np.isfinite(found).all()


@pytest.mark.parametrize(
    "options",
    [
        "-t 2 -c inf",
        "-t 2 -c 1e300",
        "-t 2 -w3 inf",
        "-t 2 -s 3 -c inf -p 0.5",
        "-t 2 -c 1e-200",
        "-t 2 -m inf",
        "-t 1 -d 2500 -g 0.0002 -r 1",
    ],
)
def test_extreme_parameters_give_libsvms_model(library, options, capfd):
    y, x, _, tests = examples(3 * ("-s 3" in options))
    found = values(library, y, x, options, tests)
    assert capfd.readouterr().err == ""
    assert_allclose(found, values(Library(THEIRS[337]), y, x, options, tests), atol=5e-3)


def test_a_hard_margin():
    write("data", "0 1:0|1 1:2")
    printed = [side("svm-train", "-t 0 -c inf data", side.__name__) for side in (ours, theirs)]
    assert read("ours") == read("theirs").replace("1:0 ", "")
    assert_alike(*(re.sub(r"[.*]+\n|#iter.*", "", done.stdout) for done in printed), within=1e-6)
    write("data", "0 1:0|1 1:2e-9")
    ours("svm-train", "-t 0 -c inf data model")
    assert "100%" in ours("svm-predict", "data model out").stdout


def test_rows_that_no_margin_separates_get_a_finite_cost():
    write("data", "0 1:0|1 1:0|0 1:-2|1 1:2")
    assert "no hard margin" in ours("svm-train", "-c inf data model").stderr
    assert "(3/4)" in ours("svm-predict", "data model out").stdout


def test_a_class_of_weight_0_is_never_predicted(library):
    y, x, _, tests = examples()
    found = values(library, y, x, "-t 2 -w3 0", tests)[:, 0]
    assert (found == values(Library(THEIRS[337]), y, x, "-t 2 -w3 0", tests)[:, 0]).all()
    assert set(found) == {-1, 2}


def test_a_tolerance_of_0_is_the_finest(library):
    y, x, _, tests = examples()
    given = problem(y, x)
    found = [library.outputs(library.train(given, f"-t 2 -e {e}"), tests) for e in (0, 1e-8)]
    assert_allclose(*found, atol=1e-6)


@pytest.mark.parametrize("svm_type", [0, 3])
def test_an_asymmetric_kernel_is_made_symmetric(library, svm_type, capfd):
    y, x, _, tests = examples(svm_type, precomputed=True)
    skewed = [
        [row[0], *((j, value + 0.01 * np.sign(j - i)) for j, value in row[1:])]
        for i, row in enumerate(x, 1)
    ]
    found = values(library, y, skewed, f"-s {svm_type} -t 4", tests)
    assert "not symmetric" in capfd.readouterr().err
    assert_allclose(found, values(library, y, x, f"-s {svm_type} -t 4", tests), atol=1e-4)


@pytest.mark.parametrize("index", [lambda j: j - 9, lambda j: 1], ids=["negative", "repeated"])
def test_odd_indices_are_features(library, index, capfd):
    y, x, _, tests = examples()
    x, tests = ([[(index(j), value) for j, value in row] for row in rows] for rows in (x, tests))
    found = values(library, y, x, "-t 2", tests)
    assert "negative or repeated index" in capfd.readouterr().err
    assert_allclose(found, values(Library(THEIRS[337]), y, x, "-t 2", tests), atol=1e-3)


@pytest.mark.parametrize(("label", "value"), [(3, NAN), (3, -INF), (NAN, 1)])
@pytest.mark.parametrize("svm_type", [0, 3])
def test_a_row_that_is_not_finite_is_left_out(library, svm_type, label, value, capfd):
    y, x, _, tests = examples(svm_type)
    options, given = f"-s {svm_type} -t 2", problem([label, *y], [[(1, value)], *x])
    model = library.train(given, options)
    assert "in 1 of the rows" in capfd.readouterr().err
    assert (library.outputs(model, tests) == values(library, y, x, options, tests)).all()
    first = model.contents.sv_indices[0] - 1
    assert model.contents.SV[0][0].value == given.x[first][0].value
    assert list(np.isnan(library.cross_validate(given, options, 2))) == [True] + [False] * len(y)


@pytest.mark.parametrize("value", [NAN, INF])
def test_a_row_that_is_not_finite_gets_libsvms_label(library, value):
    y, x, *_ = examples()
    sides = library, Library(THEIRS[337])
    assert_allclose(*(values(side, y, x, "-t 2", [[(1, value)]]) for side in sides), atol=1e-3)


def test_labels_that_are_one_integer_are_one_class(library, capfd):
    y, x, _, tests = examples()
    y = y + 0.25 * (np.arange(len(y)) % 2) * np.sign(y)
    found = values(library, y, x, "-t 2", tests)
    assert "would merge" in capfd.readouterr().err
    assert_allclose(found, values(Library(THEIRS[337]), y, x, "-t 2", tests), atol=1e-3)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([[(1, NAN)]] * 3, "", "not a finite number"),
        ([[(0, serial), (1, 1)] for serial in (1, 2, 3)], "-t 4", "too short"),
        ([[(1, value)] for value in (10, 11, 12)], "-t 1 -d 200 -g 10", "overflow"),
    ],
)
@pytest.mark.parametrize(("svm_type", "expected"), [(0, 8), (1, 8), (2, 1), (3, 7), (4, 7)])
def test_what_cannot_be_fitted_is_a_constant(
    library, rows, options, cause, svm_type, expected, capfd
):
    model = library.train(problem([5, 8, 8], rows), f"-s {svm_type} -b 1 {options}")
    assert cause in capfd.readouterr().err
    assert library.svm_check_probability_model(model) == (svm_type != 2)
    assert library.svm_save_model(b"model", model) == 0
    for each in (model, Library(THEIRS[337]).svm_load_model(b"model")):
        each = type(model)(type(model)._type_.from_buffer(each.contents))
        assert library.svm_predict(each, nodes([(1, 1)])) == pytest.approx(expected)
    shares = (c_double * 2)()
    assert library.svm_predict_probability(model, nodes([]), shares) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [0, 1, 10_001])
def test_no_rows_or_too_many_classes_give_one_class(library, rows):
    model = library.train(problem(range(rows), [[(1, 1)]] * rows), "-b 1")
    assert (model.contents.nr_class, library.svm_predict(model, nodes([]))) == (1, 0)
