"""Inputs on which LIBSVM's programs crash, or go wrong without a word."""

import bz2
import gzip
import lzma
import os
import re
import subprocess
from pathlib import Path

import pytest
from support import numbers, ours, read, theirs, write, write_examples

CLEAN = "1 1:1 2:3\n-1 1:2\n1 1:0.5 3:1\n-1\n"
READERS = ("svm-train data out", "svm-predict data model out", "svm-scale -s out data")


def refuses(program, arguments, *causes):
    """The program names the causes, and leaves the folder as it was."""
    write("out", "earlier")
    before = set(Path().iterdir())
    done = ours(program, arguments, status=None)
    assert done.returncode in (1, 255)
    assert all(cause in done.stderr for cause in causes), done.stderr
    assert (read("out"), set(Path().iterdir())) == ("earlier\n", before)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data", CLEAN.replace("\n", "\r").encode()),
        ("data", CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("data", CLEAN.encode("utf-16")),
        ("data", b"# a: b\n+1 qid:3 2:3\t1:1 # 4:4\n-1.0  1:2\n1 1:0.5 3:1\n-1"),
        ("data.gz", gzip.compress(CLEAN.encode())),
        ("data.bz2", b"".join(bz2.compress(line.encode()) for line in CLEAN.splitlines(True))),
        ("data.xz", b"".join(lzma.compress(line.encode()) for line in CLEAN.splitlines(True))),
        ("/dev/stdin", None),
        ("-", None),
    ],
)
def test_a_messy_file_reads_as_the_clean_one(name, content):
    Path("clean").write_text(CLEAN)
    if content:
        Path(name).write_bytes(content)
    ours("svm-train", "-q clean model")
    for command in ("svm-train -q {} /dev/stdout", "svm-predict {} model -", "svm-scale -l 0 {}"):
        results = [ours(*command.format(n).split(), input=CLEAN).stdout for n in ("clean", name)]
        assert results[0] == results[1] != ""


def test_memory_follows_the_values_and_not_the_indices():
    write("data", "1 0:1 2000000000:1|-1 1:1e-310")
    ours("svm-train", "-q -g 1 data model")
    assert "100%" in ours("svm-predict", "data model out").stdout
    assert ours("svm-scale", "-l 0 -s range data").stdout == "1 0:1 2000000000:1 \n-1 1:1 \n"
    write("new", "1 0:0.5")
    assert ours("svm-scale", "-r range new").stdout == "1 0:0.5 \n"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1 1:nan", "not a finite number"),
        ("1 1:inf", "not a finite number"),
        ("1 1:1e999", "not a finite number"),
        ("1 1:3 2:. 3:5", "malformed pair"),
        ("1 1: 2:1", "malformed pair"),
        ("1 -4:1", "negative"),
        ("1 1:0,5", "decimal comma"),
        ("1 2:1 2:3", "repeated index"),
        ("1 4294967316:1", "too large"),
        ("1,2 1:1", "several labels"),
        ("1 0.5 0.25", "`mercer train`"),
        ("1,0.5,0.25", "`mercer train`"),
    ],
)
def test_bad_rows(row, cause):
    Path("clean").write_text(CLEAN)
    ours("svm-train", "-q clean model")
    write("data", f"{row}|2 1:1")
    for command in READERS:
        refuses(*command.split(" ", 1), "data, line 1", cause)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1 1:1\n2 1:3 2:", "malformed pair"),
        (b"M\xe4r 1:1\n", "not UTF-8"),
        (None, "no rows"),
    ],
)
def test_a_file_that_is_cut_or_is_not_text(content, cause):
    Path("clean").write_text(CLEAN)
    ours("svm-train", "-q clean model")
    if content is None:
        Path("data").mkdir()
    else:
        Path("data").write_bytes(content)
    for command in READERS:
        refuses(*command.split(" ", 1), "data", cause)


@pytest.mark.parametrize(
    ("arguments", "rows", "cause"),
    [
        ("data out", "", "no rows"),
        (". out", CLEAN, "no rows"),
        ("data out", "nan 1:1|2 1:1", "not a finite number"),
        ("data out", "0.2 1:1|0.7 1:2", "would merge"),
        ("data out", "3e9 1:1|4e9 1:2", "would merge"),
        ("data out", "|".join(f"{label} 1:1" for label in range(47_000)), "the limit"),
        ("-t 4 data out", "1 0:1 1:1|2 0:2 1:1", "1 x 1, but the training matrix is 2 x 2"),
        ("-s 1 data out", "1 1:1|2 1:1", "no margin"),
        ("-c 1,5 data out", CLEAN, "-c is `1,5` but must be a number above 0"),
        ("-g abc data out", CLEAN, "-g is `abc`"),
        ("-c nan data out", CLEAN, "-c is `nan`"),
        ("-s 4 -c inf data out", CLEAN, "not a finite number"),
        ("-e nan data out", CLEAN, "-e is `nan`"),
        ("-w1 -1 data out", CLEAN, "-w1 is `-1`"),
        ("-wx 1 data out", CLEAN, "a class's label"),
        ("-c", CLEAN, "-c needs"),
        ("data -c 10", CLEAN, "options come first"),
        ("-q data /dev/full", CLEAN, "No space left"),
    ],
    ids=lambda value: value[:30],
)
def test_training_refuses(arguments, rows, cause):
    write("data", rows)
    refuses("svm-train", arguments, cause)


def test_a_kernel_may_be_named():
    write("data", CLEAN)
    assert "kernel_type sigmoid" in ours("svm-train", "-q -t sigmoid data -").stdout


@pytest.mark.parametrize(
    ("line", "replacement", "cause"),
    [
        ("nr_sv.*", "nr_sv 1000000 2", "nr_sv sums to 1000002"),
        ("total_sv.*", "total_sv 2000000000", "total_sv is 2000000000"),
        ("nr_class.*", "nr_class 2000000000", "nr_class has `2000000000`"),
        ("rho.*", "rho nan", "not a finite number"),
        ("rho.*", "rho 1 2", "should have 1"),
        ("rho.*", "", "rho line is missing"),
        ("gamma.*", "", "gamma line is missing"),
        ("label.*", "", "label line is missing"),
        ("label.*", "label 1 1", "1 twice"),
        ("label.*", "label 1 -1\nprobA -1", "probB line is missing"),
    ],
)
def test_a_damaged_model(line, replacement, cause):
    write("data", CLEAN)
    theirs("svm-train", "data model")
    Path("model").write_text(re.sub(line, replacement, read("model")))
    refuses("svm-predict", "data model out", "model", cause)


def test_a_model_cut_anywhere():
    write("data", CLEAN)
    theirs("svm-train", "-b 1 data model")
    whole = read("model")
    for length in range(len(whole)):
        Path("model").write_text(whole[:length])
        refuses("svm-predict", "data model out", "model")


@pytest.mark.parametrize(
    "text",
    ["", "junk", "x", "x|1 -1", "x|-1 1|1 2", "x|-1 1|1 0 nan", "y|0 1|x", "x|0 1|1 0 1|1 0 2"],
)
def test_a_garbled_range_file(text):
    write("data", CLEAN)
    write("range", text)
    refuses("svm-scale", "-r range data", "range file")


def test_large_values_survive_saving():
    write("data", "1 1:1700000001|1 1:1700000002|-1 1:1700000008|-1 1:1700000009")
    printed = ours("svm-train", "-g 0.1 -e 1e-8 data model").stdout
    assert float(re.search(r"obj = (.*),", printed)[1]) == pytest.approx(-1.063246, abs=2e-6)
    for side in (ours, theirs):
        assert "100%" in side("svm-predict", "data model out").stdout


def test_a_huge_polynomial_kernel_gives_a_finite_model_or_advice():
    write("data", "0 1:1 2:65537|1 1:2 2:65537")
    ours("svm-train", "-t 1 -d 2 -g 0.5 data model", timeout=60)
    assert "100%" in ours("svm-predict", "data model out").stdout
    write("data", "0 1:10|1 1:11|0 1:12|1 1:13")
    refuses("svm-train", "-t 1 -d 200 -g 10 data out", "scal")


def test_a_huge_cache_changes_nothing():
    write_examples()
    assert len({ours("svm-train", f"-q -m {mb} train -").stdout for mb in (100, 4096)}) == 1


def test_output_follows_a_link_and_reports_a_full_disk():
    write("data", CLEAN)
    Path("link").symlink_to("model")
    ours("svm-train", "data link")
    assert Path("link").is_symlink() and read("model").startswith("svm_type")
    refuses("svm-predict", "data model /dev/full", "No space left")
    refuses("svm-scale", "-s /dev/full data", "No space left")


def test_output_may_be_a_fifo():
    write("data", CLEAN)
    os.mkfifo("fifo")
    ours("svm-train", "-q data model")
    for command in ("svm-train -q data {}", "svm-predict -q data model {}", "svm-scale -s {} data"):
        ours(*command.format("file").split())
        with subprocess.Popen(["timeout", "60", "cat", "fifo"], stdout=subprocess.PIPE) as cat:
            ours(*command.format("fifo").split())
            assert cat.communicate()[0].decode() == read("file")


def test_one_class_alone_gives_a_constant_model():
    write("data", "7 1:1|7 1:2")
    for side in (ours, theirs):
        assert "only one class" in side("svm-train", "-b 1 data", side.__name__).stdout
    assert read("ours") == read("theirs")
    ours("svm-predict", "-b 1 data ours out")
    assert read("out") == "labels 7\n7 1\n7 1\n"


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ("-g 1000 -c 100", "|".join(f"{x // 11} 1:{x}" for x in range(1, 21))),
        ("-t 0", "1234567 1:1|-1 1:-1"),
    ],
)
def test_probabilities_do_not_turn_labels_round(options, rows):
    write("data", rows)
    assert "say nothing" in ours("svm-train", "-b 1", options, "data model").stderr
    assert "100%" in ours("svm-predict", "-b 1 data model out").stdout
    assert read("out").splitlines()[1].split()[0] == rows.split()[0]


def test_constant_scores_give_the_prior():
    write("data", "1 1:1" + "|-1 1:1" * 19)
    assert "WARNING" in ours("svm-train", "-b 1 data model").stderr
    ours("svm-predict", "-b 1 data model out")
    assert numbers(read("out"))[0][3] == pytest.approx(0.07, abs=0.03)


def test_threads_change_nothing():
    write_examples()
    models = [ours("svm-train", "-b 1 train -", env={"OMP_NUM_THREADS": n}) for n in (1, 2)]
    assert re.sub(r"\.+\*", "*", models[0].stdout) == re.sub(r"\.+\*", "*", models[1].stdout)
