"""Files that LIBSVM reads rightly, and how it writes its own."""

import os
from pathlib import Path

import pytest
from interface import Library
from support import OURS, ours, read, theirs, write, write_examples

WRITERS = ["svm-train -q train {}", "svm-predict -q test model {}", "svm-scale -s {} train", "save"]


@pytest.fixture(autouse=True)
def data(in_an_empty_folder):
    write_examples()
    theirs("svm-train", "-b 1 train model")


def save(writer, name, **options):
    if writer == "save":
        library = Library(OURS[324])
        assert library.svm_save_model(name.encode(), library.svm_load_model(b"model")) == 0
    else:
        ours(*writer.format(name).split(), **options)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_is_written_in_place(writer):
    """So it keeps its owner, its other names and its readers, and its folder may be read-only."""
    save(writer, "expected")
    write("out", "longer than any of them|" * 10_000)
    os.link("out", "twin")
    folder_changed = Path().stat().st_mtime_ns
    with Path("out").open() as held:
        save(writer, "out")
        assert held.read() == read("twin") == read("expected")
    assert Path().stat().st_mtime_ns == folder_changed


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("folder", ["/proc/self/fd", "/dev/fd"])
def test_a_descriptor_holds_only_the_last_save(writer, folder):
    save(writer, "expected")
    with os.fdopen(os.memfd_create("out")) as held:
        for _ in range(2):
            save(writer, f"{folder}/{held.fileno()}", pass_fds=[held.fileno()])
        assert held.read() == read("expected")


def both(command):
    """Both sides end well, print the same and write the same to `out`."""
    results = []
    for side in (ours, theirs):
        write("out", "earlier")
        results.append((side(*command.split()).stdout, read("out")))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    "rows",
    ["", "nan 1:1 2:3\n-inf 1:2\n3 2:1\n", "0x3 1:0x1.8p-1 2:-0X.Ap+1\n2 1:0x1p-1022\n"],
    ids=["empty", "labels", "hexadecimal"],
)
def test_unusual_rows(rows):
    Path("rows").write_text(rows)
    both("svm-predict rows model out")
    both("svm-predict -b 2 rows model out")
    both("svm-scale -s out rows")
    theirs("svm-scale", "-s range train")
    both("svm-scale -r range rows")
    theirs("svm-train", "-s 3 train line")
    ours("svm-predict", "rows line out")
    assert len(read("out").splitlines()) == rows.count("\n")


def test_one_class_needs_no_labels():
    write("rows", "nan 1:1|nan 1:2|nan 1:4")
    write("ones", "1 1:1|1 1:2|1 1:4")
    assert len({ours("svm-train", "-q -s 2", name, "-").stdout for name in ("rows", "ones")}) == 1


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz"])
def test_plain_text_may_have_any_name(suffix):
    ours("svm-train", "-q train model" + suffix)
    Path("test" + suffix).write_text(ours("svm-scale", "-s range" + suffix, "test").stdout)
    both(f"svm-predict test{suffix} model{suffix} out")
    both(f"svm-scale -r range{suffix} test")
    assert Library(OURS[324]).svm_load_model(b"model" + suffix.encode())


@pytest.mark.parametrize(
    "tail", ["CPU Time = 0.25 s\n", "no end", "\0\0", "1 1 1:1\n" * 40_000], ids=len
)
@pytest.mark.parametrize("rows", ["train", "one"])
def test_text_may_follow_a_model(rows, tail):
    write("one", "7 1:1")
    theirs("svm-train", rows, "model")
    Path("model").write_text(read("model") + tail)
    both("svm-predict test model out")


@pytest.mark.parametrize("options", ["-w3 0", "-s 2 -n 1"])
def test_a_model_may_have_an_infinite_rho(options):
    theirs("svm-train", options, "train model")
    assert "inf" in read("model")
    both("svm-predict test model out")


def test_labels_that_are_cut_get_a_warning():
    write("halves", "1.5 1:1|2.5 1:2|1.5 1:0|2.5 1:3")
    for options in ("", "-v 2"):
        warnings = ours("svm-train", options, "halves").stderr
        assert warnings == "WARNING: class labels are cut to integers, so 1.5 becomes 1\n"
    assert ours("svm-train", "-s 3 halves").stderr == ""


@pytest.mark.parametrize("trained", [0, 1])
@pytest.mark.parametrize("tested", [0, 1])
def test_indices_from_another_start_get_a_warning(trained, tested):
    for first in (0, 1):
        write(str(first), f"1 {first}:1 {first + 1}:0.1|2 {first}:0.1 {first + 1}:1")
    ours("svm-train", f"{trained} model")
    warnings = ours("svm-predict", f"{tested} model out").stderr
    assert f"seem to start at {tested}" in warnings if trained != tested else warnings == ""
