//! ARFF, SVMlight's costs and encodings each give the scores of the plain file with the same rows.

use crate::reader::compress;
use crate::shell::Shell;

/// The scores of `data`, by a model that was trained on it with these `flags`.
#[track_caller]
fn scores(shell: &Shell, data: &str, flags: &str) -> String {
    shell
        .run(&format!("mercer train {data} -o m {flags} && mercer predict m {data} --show scores"))
        .out
}

const CSV: &str = "\
body mass,coat,tame,kind
4.5,short,1,cat
0,\"it's long, 50%\",0,dog
31,short,0,dog
3,?x,1,cat
";

const HEADER: &str = "\
% 1:2 3:4, by whoever
@RELATION 'pets'

@Attribute 'body mass' REAL [0, 99]
@attribute coat{short,'it\\'s long, 50%', ?x}
@attribute\ttame {0,1} % an indicator
@attribute \"kind\" {dog, cat}
@data
% rows
";

const DENSE: &str =
    "4.5,short,1,cat\n0, \"it's long, 50%\" ,0,dog\n\n31 short 0 dog % big\n3,?x,1,'cat'\n";
const SPARSE: &str = "{0 4.5, 2 1, 3 cat}\n{1 'it\\'s long, 50%'}\n{0 31}\n{0 3,1 ?x,2 1,3 cat}\n";

#[test]
fn arff_gives_the_scores_of_the_same_table() {
    let shell = Shell::new();
    shell.write("t.csv", CSV);
    shell.write("weights", "1\n1\n2.5\n1\n");
    let weighted = scores(&shell, "t.csv", "--label kind --weights-from weights");
    let plain = scores(&shell, "t.csv", "--label kind");
    assert_ne!(plain, weighted);
    shell.run("mv m from-csv");
    for (rows, row, with_weight) in
        [(DENSE, "dog % big", "dog, {2.5}"), (SPARSE, "{0 31}", "{0 31},{2.5}")]
    {
        shell.write("t", format!("{HEADER}{rows}"));
        assert_eq!(scores(&shell, "t", ""), plain);
        for files in ["from-csv t", "m t.csv"] {
            assert_eq!(shell.run(&format!("mercer predict {files} --show scores")).out, plain);
        }
        shell.write("t", format!("{HEADER}{}", rows.replace(row, with_weight)));
        assert_eq!(scores(&shell, "t", ""), weighted);
    }
}

#[test]
fn arff_knows_its_declared_levels_and_its_missing_values() {
    let shell = Shell::new();
    let header = "@relation r\n@attribute a {x,'?',NA,late}\n@attribute id string\n@attribute y {p,q}\n@data\n";
    shell.write("t", format!("{header}x,a,p\n'?',b,q\nNA,c,q\n?,d,p\n"));
    shell.refuse("mercer train t -o m", 1, &["`id`", "--ignore 2"]);
    shell.refuse("mercer train t -o m --ignore 2", 1, &["line 9", "`a`", "missing"]);
    let ran = shell.run("mercer train t -o m --ignore 2 --missing skip -C 100");
    assert!(ran.err.contains("3 rows; ARFF") && ran.err.contains("4 levels"), "{}", ran.err);
    shell.write("new", format!("{header}x,e,?\n?,f,?\n'?',g,?\nlate,h,?\n"));
    assert_eq!(shell.run("mercer predict m new --missing skip").out, "p\nNA\nq\nq\n");
}

#[test]
fn malformed_arff_is_refused_with_its_line() {
    let shell = Shell::new();
    for (row, cause) in [
        ("1,short,1", "attribute 4 of 4"),
        ("1,short,1,cat,5", "end of the line"),
        ("1,curly,1,cat", "`curly` is not among"),
        ("big,short,1,cat", "`big` is a word"),
        ("1,'short,1,cat", "not closed"),
        ("{3 cat, 0 1}", "must rise"),
        ("{4 1}", "from 0 to 3"),
        ("{0 1", "`}`"),
        ("{0 1}, {-1}", "not a weight"),
    ] {
        shell.write("t", format!("{HEADER}{row}\n{DENSE}"));
        shell.refuse("mercer train t -o m", 1, &["t, line 10", cause]);
    }
    for (text, cause) in [
        ("@attribute a real\n", "no @data"),
        ("@attribute a relational\n", "`relational`"),
        ("@attribute a real\n1\n", "@data should"),
        ("@attribute a real\n@attribute b real\n@data\n", "no rows"),
    ] {
        shell.write("t", format!("@relation r\n{text}"));
        shell.refuse("mercer train t -o m", 1, &[cause]);
    }
    shell.write("t", format!("{HEADER}{DENSE}"));
    shell.refuse("mercer train t -o m --header no", 2, &["is in ARFF"]);
}

#[cfg(target_os = "linux")]
#[test]
fn sparse_arff_takes_memory_for_its_non_zeros() {
    let shell = Shell::new();
    let attributes = String::from_iter((0..=20_000).map(|at| format!("@attribute a{at} real\n")));
    // As a dense table, these rows would take 160 MB.
    let rows =
        String::from_iter((0..1000).map(|row| format!("{{{} 1, 20000 {}}}\n", 7 * row, row % 2)));
    shell.write("t", format!("{attributes}@data\n{rows}"));
    let ran = shell.run("ulimit -v 150000; mercer train t -o m --threads 1 --json");
    assert_eq!(ran.json()["rows"], 1000);
}

#[test]
fn a_cost_is_the_rows_weight() {
    let shell = Shell::new();
    shell.write("plain", "1 1:1\n-1 1:2\n1 1:3\n-1 1:4\n");
    shell.write("costs", "1 cost:2.0 1:1\n-1 1:2\n1 qid:3 1:3 cost:0.25\n-1 1:4\n");
    shell.write("once", "2\n1\n0.25\n1\n");
    shell.write("twice", "4\n1\n0.0625\n1\n");
    assert_ne!(scores(&shell, "costs", ""), scores(&shell, "plain", ""));
    assert_eq!(scores(&shell, "costs", ""), scores(&shell, "plain", "--weights-from once"));
    assert_eq!(
        scores(&shell, "costs", "--weights-from once"),
        scores(&shell, "plain", "--weights-from twice")
    );
    for (row, cause) in [("cost:-1", "not a weight"), ("cost:1 cost:2", "more than one")] {
        shell.write("bad", format!("1 {row} 1:1\n"));
        shell.refuse("mercer train bad -o n", 1, &["line 1", cause]);
    }
}

#[test]
fn a_mark_overrides_the_encoding_and_unmarked_utf16_is_named() {
    let shell = Shell::new();
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(order));
    for (text, labels) in [("x,label\n0,é\n9,ö\n", "é\nö\n"), ("1 1:0\n2 1:9\n", "1\n2\n")] {
        let marked = format!("\u{feff}{text}");
        for (bytes, encoding, is_marked) in [
            (marked.clone().into_bytes(), "windows-1252", true),
            (utf16(&marked, u16::to_be_bytes), "utf-16", true),
            (utf16(&marked, u16::to_le_bytes), "utf-8", true),
            (utf16(text, u16::to_le_bytes), "utf-16le", false),
            (utf16(text, u16::to_be_bytes), "utf-16be", false),
        ] {
            shell.write("t", bytes);
            let flag = format!("--encoding {encoding}");
            if !is_marked {
                shell.refuse("mercer train t -o m", 1, &["t, line 1", &flag]);
            }
            let line = format!("mercer train t -o m {flag} && mercer predict m t {flag}");
            assert_eq!(shell.run(&line).out, labels, "{encoding}");
        }
    }
}

#[test]
fn a_gzip_file_may_be_padded_with_zeros_but_with_nothing_else() {
    let shell = Shell::new();
    let members =
        [compress("gz", b"1 1:0\n"), compress("gz", b"2 1:9\n"), vec![0; 100_000]].concat();
    shell.write("t.gz", &members);
    assert_eq!(shell.run("mercer train t.gz -o m && mercer predict m t.gz").out, "1\n2\n");
    shell.write("t.gz", [&members[..], b"3 1:5 2:5 3:5\n"].concat());
    shell.refuse("mercer train t.gz -o n", 1, &["t.gz", "gzip"]);
}
