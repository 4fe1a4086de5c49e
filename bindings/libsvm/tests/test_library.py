"""Our libraries beside Debian's 3.24 and PyPI's 3.37, call for call."""

import re
from ctypes import byref

import numpy as np
import pytest
from interface import LIBC, Library, nodes, parameter, problem
from numpy.testing import assert_allclose
from support import KERNELS, OURS, THEIRS, TYPES, assert_alike, examples, read, run

pytestmark = pytest.mark.parametrize("version", OURS)


def sides(version):
    return Library(OURS[version]), Library(THEIRS[version])


def summary(library):
    """What was printed, without what depends on the solver's path."""
    path = r"[.*]+\n|#iter = \d+|nB?SV = \d+|WARNING: using -h 0 may be faster\n"
    return re.sub(path, "", "".join(library.printed))


def density_marks(values):
    values = np.sort(values)
    below, fifths = (values < 0).sum(), np.arange(5)
    edges = (
        values[fifths * below // 5],
        [0],
        values[below - 1 + (fifths + 1) * (len(values) - below) // 5],
    )
    return np.convolve(np.concatenate(edges), [0.5, 0.5], "valid")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("machine", TYPES)
def test_every_type_and_kernel(version, machine, kernel):
    svm_type = TYPES.index(machine)
    y, x, _, tests = examples(svm_type, kernel == "-t 4")
    given = problem(y, x)
    options = f"{machine} {kernel} -b {int(svm_type != 2 or version == 337)}"
    results, both = [], sides(version)
    for side, library in enumerate(both):
        LIBC.srand(5)
        model = library.train(given, options)
        assert library.svm_save_model(b"%d" % side, model) == 0
        if svm_type == 2 and version == 337:
            expected = density_marks(library.outputs(model, x)[:, 1])
            assert_allclose(model.contents.prob_density_marks[:10], expected, atol=1e-9)
        results.append(
            {
                "values": library.outputs(model, tests),
                "probabilities": library.outputs(model, tests, "svm_predict_probability"),
                "folds": library.cross_validate(given, options, 5),
                "next random number": LIBC.rand(),
                "has probabilities": library.svm_check_probability_model(model),
                "scale": library.svm_get_svr_probability(model) if svm_type >= 3 else 0,
            }
        )
    for name, expected in results[1].items():
        # One-class probabilities go in tenths, at marks that depend on the signs of the values of
        # the free support vectors. Those are 0 but for the tolerance.
        within = 0.11 if (svm_type, name) == (2, "probabilities") else 5e-3
        assert_allclose(results[0][name], expected, rtol=0, atol=within, err_msg=name)
    # 3.24 solves a regression after the folds for its probabilities, and later versions before.
    if svm_type < 3 or version == 337:
        assert_alike(*map(summary, both))
    for side, library in enumerate(both):
        model = library.svm_load_model(b"%d" % (1 - side))
        for name in ("values", "probabilities"):
            function = "svm_predict_values" if name == "values" else "svm_predict_probability"
            assert_allclose(
                library.outputs(model, tests, function), results[1 - side][name], atol=1e-9
            )
        assert library.svm_save_model(b"again", model) == 0
        assert read("again") == read(str(1 - side))


@pytest.mark.parametrize("labels", [(3, -1, 2), (-1, 1, 1), (2.5, 7.9, -0.5), (4, 4, 4)])
def test_the_struct_is_the_same(version, labels):
    y, x, *_ = examples()
    given = problem([labels[[3, -1, 2].index(label)] for label in y], x)
    ours, theirs = (library.train(given, "-t 2").contents for library in sides(version))
    classes, count = theirs.nr_class, theirs.l
    assert (ours.nr_class, ours.l, ours.free_sv) == (classes, count, 0)
    assert (ours.label[:classes], ours.nSV[:classes]) == (
        theirs.label[:classes],
        theirs.nSV[:classes],
    )
    assert ours.sv_indices[:count] == theirs.sv_indices[:count]
    assert not ours.probA and not ours.probB
    for row in range(classes - 1):
        assert_allclose(ours.sv_coef[row][:count], theirs.sv_coef[row][:count], atol=1e-3)
        assert (
            np.signbit(ours.sv_coef[row][:count]) == np.signbit(theirs.sv_coef[row][:count])
        ).all()


@pytest.mark.parametrize("folds", [2, 12, 30])
def test_folds_of_few_rows(version, folds):
    y, x, *_ = examples()
    results = []
    for library in sides(version):
        LIBC.srand(1)
        results.append(
            [*library.cross_validate(problem(y[:12], x[:12]), "-t 2", folds), LIBC.rand()]
        )
    assert results[0] == results[1]


def test_checks_say_the_same(version):
    given = problem(*examples()[:2])
    faults = "-s 5|-s -1|-t 5|-t 2 -g -1|-t 0 -g -1|-t 1 -d -1|-m 0|-e 0|-c 0|-s 1 -c 0|-s 1 -n 0"
    faults += "|-s 2 -n 1.5|-s 3 -p -1|-s 4 -p -1|-h 2|-b 2|-s 2 -b 1|-s 1 -n 1|-c 0 -e 0 -t 9"
    for options in faults.split("|"):
        arguments = byref(given), byref(parameter(options))
        ours, theirs = (library.svm_check_parameter(*arguments) for library in sides(version))
        assert ours == theirs, options
    for options in ("-c nan", "-e nan", "-t 2 -g inf", "-w3 -1", "-s 2 -n nan"):
        assert sides(version)[0].svm_check_parameter(byref(given), byref(parameter(options)))


@pytest.mark.parametrize("shift", [0, 3e3, 1.7e9])
@pytest.mark.parametrize("last", [3, 2_000_000_000])
def test_a_row_scores_the_same_whatever_its_size_and_order(version, shift, last):
    def moved(row):
        values = dict(row)
        return [(0, values.get(1, 0) + shift), (1, values.get(2, 0))] + [(last, 1)] * (4 in values)

    y, x, _, tests = examples()
    ours, theirs = sides(version)
    given, tests = problem(y, [moved(row) for row in x]), [*map(moved, tests), [], [(7, 1)]]
    model = ours.train(given, "-t 2")
    expected = theirs.outputs(model, tests)
    assert_allclose(ours.outputs(model, tests), expected, atol=1e-8)
    backwards = problem(y, [moved(row)[::-1] for row in x])
    model = ours.train(backwards, "-t 2")
    assert_allclose(ours.outputs(model, [row[::-1] for row in tests]), expected, atol=1e-8)


def test_a_failure_prints_its_cause(version, capfd):
    library, given = Library(OURS[version]), problem([1, 2], [[(1, 1)], [(1, 2)]])
    assert not library.train(given, "-c 0")
    assert "C <= 0" in capfd.readouterr().err
    assert np.isnan(library.cross_validate(given, "-c 0", 2)).all()
    assert np.isnan(library.svm_predict(None, nodes([])))


def test_the_library_exports_the_header_and_nothing_else(version):
    folder = OURS[version].parent
    declared = set(re.findall(r"\b(svm_\w+)\(", read(folder / "svm.h")))
    exported = run("nm --dynamic --defined-only --format=just-symbols", OURS[version]).stdout
    assert len(declared) == 21
    assert set(exported.split()) == declared | {"libsvm_version"}
    assert Library(OURS[version]).version == version
    names = {"libsvm.so", "libsvm.so.3", "libsvm.so.2" if version == 324 else "libsvm.so.4"}
    assert {path.name for path in folder.iterdir()} == names | {"svm.h"}
