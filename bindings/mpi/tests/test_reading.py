"""Each rank reads only its own part, and together they have what one process reads."""

import gzip
import os
import re

import numpy as np
import pytest
from support import MPIRUN, compare, complaints, finish, run, sample, start, write

# A file of this many rows is cut into three parts.
ROWS = 12000
QUICK = "--kernel linear -C 0.01"


def table(rows=ROWS):
    """The lines of a table, in which a level, a class and the gaps are only near the end."""
    x, y = sample(rows, 2)
    lines = ["a,b,c,d,e,f,note,kind,weight,label"]
    for at, (row, label) in enumerate(zip(x, y, strict=True)):
        cells = [f"{value:.6f}" for value in row]
        cells[0] = "" if at > rows - 100 and at % 9 == 0 else cells[0]
        kind, name = ("rare", "abc"[at % 3]) if at > rows - 300 else ("xy"[at % 2], "ab"[label])
        lines.append(",".join([*cells, f"note {at}", kind, str(1 + at % 2), name]))
    return lines


TABLE = f"{QUICK} --ignore note --weight weight --missing skip --scale standard"


def complete(folder, lines):
    path = folder / "complete.csv"
    path.write_text("\n".join(line for line in lines[:500] if not line.startswith(",")))
    return path


@pytest.mark.parametrize(
    ("end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\n", "utf-16")]
)
def test_a_table_in_any_form(tmp_path, end, encoding):
    data, lines = tmp_path / "data.csv", table()
    data.write_bytes(end.join(lines).encode(encoding))
    alone, _ = compare(data, TABLE, [3], test=complete(tmp_path, lines))
    assert alone["skipped_rows"] > 0


def test_a_cut_inside_a_quoted_cell(tmp_path):
    data, lines = tmp_path / "data.csv", table(900)
    long_note = '"' + "more\n" * 200 + '"'
    data.write_text("\n".join(re.sub(r"note \d+", long_note, line) for line in lines))
    compare(data, TABLE, [3], test=complete(tmp_path, lines))


def test_columns_and_costs_that_one_rank_sees(tmp_path):
    data = write(tmp_path / "data", *sample(ROWS, 2))
    with data.open("a") as more:
        more.write("1 cost:3 0:2 40:1\n")
    compare(data, QUICK, [3])


def test_files_beside_the_data(tmp_path):
    x, y = sample(ROWS, 2)
    data = write(tmp_path / "data", x, 0 * y)
    (tmp_path / "labels").write_text("".join(f"{label}\n" for label in [*y[:-50], *["z"] * 50]))
    (tmp_path / "weights").write_text("".join(f"{1 + at // 5000}\n" for at in range(ROWS)))
    files = f"--labels-from {tmp_path}/labels --weights-from {tmp_path}/weights"
    compare(data, f"{QUICK} {files}", [3])


@pytest.mark.parametrize("ranks", [2, 5])
@pytest.mark.parametrize("form", ["sparse", "table"])
def test_a_folder_of_shards(tmp_path, form, ranks):
    whole, folder = tmp_path / "whole", tmp_path / "shards"
    if form == "table":
        (header, *lines), options = table(2000), TABLE
        above, test = [header], complete(tmp_path, [header, *lines])
    else:
        lines = write(whole, *sample(2000, 2)).read_text().splitlines()
        above, options, test = [], QUICK, whole
    whole.write_text("\n".join(above + lines))
    folder.mkdir()
    for at, part in enumerate(np.split(lines, [100, 1500])):
        (folder / f"part-{at}.gz").write_bytes(gzip.compress("\n".join([*above, *part]).encode()))
    for name in ["_SUCCESS", ".part-0.crc"]:
        (folder / name).write_text("not rows")
    expected, _ = compare(whole, options, [1], test=test)
    alone, _ = compare(folder, options, [ranks], test=test)
    assert alone["dual_objective"] == expected["dual_objective"]


def test_shards_of_different_tables_are_refused(tmp_path):
    (tmp_path / "shards").mkdir()
    for name, header in [("first", "a,label"), ("second", "b,label")]:
        (tmp_path / "shards" / name).write_text(f"{header}\n1,x\n2,y\n")
    for ranks in [0, 2]:
        [complaint] = complaints(run(ranks, "train", tmp_path / "shards", "-o", tmp_path / "model"))
        assert "different headers" in complaint


@pytest.mark.parametrize("form", ["sparse", "table"])
def test_the_first_fault_has_its_line(tmp_path, form):
    data = write(tmp_path / "data", *sample(ROWS, 2))
    lines = table() if form == "table" else data.read_text().splitlines()
    for at in [6000, 11000]:
        lines[at] = lines[at].replace(".", "?", 1)
    data.write_text("\r\n".join(lines))
    train = ["train", data, "-o", tmp_path / "model", *(TABLE.split() * (form == "table"))]
    [alone], [shared] = complaints(run(0, *train)), complaints(run(3, *train))
    assert "line 6001" in alone and shared == alone.replace(": ", ": rank 1: ", 1)


def test_a_rank_reads_little_more_than_its_part(tmp_path):
    data = write(tmp_path / "data", *sample(ROWS, 2))
    data.write_text(data.read_text() * 12)
    # A shell's count of the bytes that it has read takes in those of its finished children.
    counted = ["sh", "-c", '"$@" && grep rchar /proc/$$/io', "sh", os.environ["MERCER_MPI"]]
    train = ["train", data, "-o", tmp_path / "model", *QUICK.split()]
    done = finish(start([*MPIRUN, "-n", 4, *counted, *train]))
    read = [int(count) for count in re.findall(r"rchar: (\d+)", done.stdout)]
    assert len(read) == 4 and max(read) < 0.35 * data.stat().st_size
