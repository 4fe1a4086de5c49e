//! Every form of a table gives the clean table's scores, and what is ambiguous is refused.

use crate::reader::{compress, utf16};
use crate::shell::{Shell, assert_close};

const SCORES: &str = "--show scores";

/// Rewrites each line, given its number from 0 and its cells.
fn lines(table: &str, rewrite: impl Fn(usize, Vec<&str>) -> String) -> String {
    let lines = table.lines().enumerate();
    lines.map(|(number, line)| rewrite(number, line.split(',').collect()) + "\n").collect()
}

fn cells(table: &str, rewrite: impl Fn(&str) -> String, delimiter: &str) -> String {
    lines(table, |_, cells| cells.into_iter().map(&rewrite).collect::<Vec<_>>().join(delimiter))
}

fn body(table: &str) -> &str {
    table.split_once('\n').unwrap().1
}

/// As R writes: words quoted, and row names first.
fn as_r_writes(table: &str, corner: &str, delimiter: &str) -> String {
    let quote = |cell: &str| cell.parse::<f64>().map_or(format!("\"{cell}\""), |_| cell.to_owned());
    lines(table, |number, cells| {
        let start =
            if number == 0 { corner.to_owned() } else { format!("\"{number}\"{delimiter}") };
        start + &cells.into_iter().map(quote).collect::<Vec<_>>().join(delimiter)
    })
}

type Form = (&'static str, fn(&str) -> String);

const FORMS: &[Form] = &[
    ("no header", |t| body(t).to_owned()),
    ("tabs", |t| t.replace(',', "\t")),
    ("bars", |t| t.replace(',', "|")),
    ("semicolons", |t| t.replace(',', ";")),
    ("decimal commas", |t| t.replace(',', ";").replace('.', ",")),
    ("decimal commas, no header", |t| body(t).replace(',', ";").replace('.', ",")),
    ("tabs and decimal commas", |t| t.replace(',', "\t").replace('.', ",")),
    ("quoted decimal commas", |t| cells(t, |cell| format!("\"{}\"", cell.replace('.', ",")), ",")),
    ("quotes", |t| cells(t, |cell| format!("\"{cell}\""), ",")),
    ("padding", |t| cells(t, |cell| format!(" {cell}\u{a0} "), ",")),
    ("padded quotes", |t| cells(t, |cell| format!("\"{cell}\""), ", ")),
    ("tabs as padding", |t| t.replace(',', ",\t")),
    ("aligned", |t| cells(t, |cell| format!("{cell:>14}"), "")),
    ("title", |t| format!("Irises, as measured at 10:30\n\n{t}")),
    ("padded title", |t| format!("Irises,,,,\nYear,1936,,,\n,,,,\n{t}")),
    ("title, no header", |t| format!("Irises\n{}", body(t))),
    ("Excel's hint", |t| format!("sep=;\n{}", t.replace(',', ";"))),
    ("comments", |t| format!("# irises\n# {}", t.replace("setosa\n", "setosa\n# a note\n"))),
    ("empty rows", |t| t.replace("setosa\n", "setosa\n\n,,,,\n \n")),
    ("empty columns", |t| lines(t, |_, cells| format!(",{},,", cells.join(",")))),
    ("rows end in a comma", |t| t.replace("a\n", "a,\n").replace("r\n", "r,\n")),
    ("repeated header", |t| {
        t.replacen("setosa\n", &format!("setosa\n{}\n", t.lines().next().unwrap()), 1)
    }),
    ("CRLF", |t| t.replace('\n', "\r\n")),
    ("CR", |t| t.replace('\n', "\r")),
    ("no final newline", |t| t.trim_end().to_owned()),
    ("BOM", |t| format!("\u{feff}{t}")),
    ("exponents", |t| {
        cells(t, |cell| cell.parse().map_or(cell.to_owned(), |x: f64| format!("{x:+E}")), ",")
    }),
    ("write.csv", |t| as_r_writes(t, "\"\",", ",")),
    ("write.csv2", |t| as_r_writes(t, "\"\";", ";").replace('.', ",")),
    ("write.table", |t| as_r_writes(t, "", " ")),
    ("pandas", |t| {
        lines(t, |at, cells| {
            format!(
                "{},{}",
                at.checked_sub(1).map_or(String::new(), |at| at.to_string()),
                cells.join(",")
            )
        })
    }),
];

#[test]
fn every_form_gives_the_clean_scores() {
    let shell = Shell::new();
    let (train, test) = (shell.read("iris-train.csv"), shell.read("iris-test.csv"));
    shell.run("mercer train iris-train.csv -o clean --label species");
    let clean = shell.run(&format!("mercer predict clean iris-test.csv {SCORES}"));
    let sparse =
        shell.run(&format!("mercer train iris.train -o m && mercer predict m iris.test {SCORES}"));
    assert_close(&clean.numbers(), &sparse.numbers(), 1e-9);
    let summary = |err: &str| err[err.find("predicted").unwrap()..].to_owned();

    let check = |form: &str, suffix: &str, [train, test]: [Vec<u8>; 2]| {
        shell.write(&format!("train.{suffix}"), train);
        shell.write(&format!("test.{suffix}"), test);
        // By number, nothing tells the reader where the header is.
        let mut labels = vec!["species"; usize::from(!form.contains("no header"))];
        let is_shifted =
            ["write", "pandas", "empty columns"].iter().any(|name| form.starts_with(name));
        labels.push(if is_shifted { "6" } else { "5" });
        for label in labels {
            let ran = shell.try_run(&format!("mercer train train.{suffix} -o m --label {label}"));
            assert!(
                ran.status == Some(0) && ran.err.contains(": 102 rows;"),
                "{form}: {}",
                ran.err
            );
            for files in [
                format!("m test.{suffix}"),
                format!("clean test.{suffix}"),
                "m iris-test.csv".into(),
            ] {
                let ran = shell.try_run(&format!("mercer predict {files} {SCORES}"));
                assert_eq!(ran.out, clean.out, "{form}, {files}: {}", ran.err);
                assert_eq!(summary(&ran.err), summary(&clean.err), "{form}, {files}");
            }
        }
    };
    for (form, rewrite) in FORMS {
        check(form, "txt", [&train, &test].map(|table| rewrite(table).into_bytes()));
    }
    check("UTF-16", "txt", [&train, &test].map(|table| utf16(&table.replace(',', "\t"))));
    for suffix in ["gz", "bz2", "xz"] {
        check(suffix, suffix, [&train, &test].map(|table| compress(suffix, table.as_bytes())));
    }
    let piped = "mercer train - -o m --label species < iris-train.csv; cat iris-test.csv | mercer predict m -";
    assert_eq!(shell.run(&format!("{piped} {SCORES}")).out, clean.out);
}

#[test]
fn prediction_matches_columns_by_name_and_needs_no_label() {
    let shell = Shell::new();
    let test = shell.read("iris-test.csv");
    shell.run("mercer train iris-train.csv -o m --label species");
    let clean = shell.run("mercer predict m iris-test.csv").out;
    assert!(clean.starts_with("setosa\nversicolor\n"));
    shell
        .write("mixed", lines(&test, |at, c| format!("{},n{at},{},{},{}", c[3], c[1], c[0], c[2])));
    shell.write("bare", lines(body(&test), |_, cells| cells[..4].join(",")));
    for file in ["mixed", "bare"] {
        assert_eq!(shell.run(&format!("mercer predict m {file}")).out, clean);
        assert!(shell.run(&format!("mercer predict m {file} --json")).json()["accuracy"].is_null());
    }
    shell.write("renamed", test.replace("petal_width", "petal_widht"));
    shell.refuse("mercer predict m renamed -o out", 1, &["`petal_width`", "`petal_widht`"]);
    assert_eq!(shell.run("mercer predict m renamed --header no --skip-lines 1").out, clean);
    shell.write("narrow", "1,2,3\n4,5,6\n");
    shell.refuse("mercer predict m narrow -o out", 1, &["3 columns", "4 features"]);

    // A model from LIBSVM's format takes a table's columns in order.
    shell.run("mercer train iris.train -o sparse");
    assert_eq!(
        shell.run("mercer predict sparse bare").out,
        shell.run("mercer predict sparse iris.test").out
    );
}

const PETS: &str = "\
id,size,coat,w,home,label
a,1,short,1,x,cat
b,2,long,2,x,cat
c,6,wiry,1,y,dog
d,5,short,3,z,dog
e,3,wiry,1,y,dog
";

#[test]
fn text_columns_are_one_hot_and_weights_count() {
    let shell = Shell::new();
    shell.write("pets.csv", PETS);
    shell.write("pets", "0 1:1 3:1\n0 1:2 2:1\n1 1:6 4:1\n1 1:5 3:1\n1 1:3 4:1\n");
    shell.write("weights", "1\n2\n1\n3\n1\n");
    let ran = shell.run("mercer train pets.csv -o m --ignore id,home --weight w --tolerance 1e-9");
    assert!(ran.err.contains("(`coat`) with 3 levels"), "{}", ran.err);
    shell.run("mercer train pets -o sparse --weights-from weights --tolerance 1e-9");
    let expected = shell.run(&format!("mercer predict sparse pets {SCORES}")).numbers();
    assert_close(
        &shell.run(&format!("mercer predict m pets.csv {SCORES}")).numbers(),
        &expected,
        1e-7,
    );

    shell.write("new.csv", "coat,size\nshort,1\ncurly,2\n");
    shell.refuse(
        "mercer predict m new.csv -o out",
        1,
        &["line 3", "`coat`", "`curly`", "--unseen"],
    );
    assert_eq!(shell.run("mercer predict m new.csv --unseen skip").out, "cat\nNA\n");
    let zeros = shell.run(&format!("mercer predict m new.csv --unseen zeros {SCORES}")).numbers();
    let expected =
        shell.run(&format!("printf '1:1 3:1\\n1:2\\n' | mercer predict sparse - {SCORES}"));
    assert_close(&zeros, &expected.numbers(), 1e-7);
    shell.refuse("mercer predict m pets -o out", 1, &["needs a table"]);
}

#[test]
fn skipped_rows_are_counted_and_keep_their_lines() {
    let shell = Shell::new();
    let holes = "id,x,y,label\np,,1,a\nq,1,1,a\nr,2,NA,b\ns,-9999.0,2,b\nt,5,5,b\nu,7\n";
    shell.write("holes.csv", holes);
    shell.refuse(
        "mercer train holes.csv -o m --ignore id",
        1,
        &["line 2", "`x`", "--missing skip"],
    );
    let ran =
        shell.run("mercer train holes.csv -o m --ignore id --missing skip --na-value -9999 --json");
    assert_eq!([&ran.json()["rows"], &ran.json()["skipped_rows"]], [2, 4]);
    assert!(ran.err.contains("skipped 4 rows"));

    shell.refuse("mercer predict m holes.csv -o out", 1, &["line 2", "--missing skip"]);
    let predict = "mercer predict m holes.csv --missing skip";
    assert_eq!(shell.run(predict).out, "NA\na\nNA\nNA\nb\nNA\n");
    let csv = shell.run(&format!("{predict} --csv --keep id")).out;
    assert_eq!(csv, "id,prediction\np,NA\nq,a\nr,NA\ns,NA\nt,b\nu,NA\n");
    let report = shell.run(&format!("{predict} --json")).json();
    assert_eq!([&report["rows"], &report["skipped_rows"], &report["labelled_rows"]], [6, 4, 2]);
    assert_eq!(shell.run("printf 'x,y\\n,1\\n' | mercer predict m - --missing skip").out, "NA\n");
}

#[test]
fn lines_stay_in_order_across_batches() {
    let shell = Shell::new();
    shell.run("printf 'x,label\\n0,no\\n1,yes\\n' | mercer train - -o m");
    let rows = |write: fn(usize) -> String| (0..150_000).map(write).collect::<String>();
    shell.write(
        "many",
        "id,x\n".to_owned() + &rows(|id| format!("{id},{}\n", ["0", "1", ""][id % 3])),
    );
    let expected = rows(|id| format!("{id},{}\n", ["no", "yes", "NA"][id % 3]));
    assert!(
        body(&shell.run("mercer predict m many --missing skip --csv --keep id").out) == expected
    );
}

#[test]
fn users_text_stays_text() {
    let shell = Shell::new();
    shell.write("t.csv", "@id,x,label\n=1+1,0,\"a, \"\"b\"\"\nc\"\n-5,9,=cmd()\n");
    shell.run("mercer train t.csv -o m --ignore @id");
    assert_eq!(shell.run("mercer predict m t.csv").out, "a, \"b\"\\nc\n=cmd()\n");
    let csv = shell.run("mercer predict m t.csv --csv --keep @id").out;
    assert_eq!(csv, "'@id,prediction\n'=1+1,\"a, \"\"b\"\"\nc\"\n-5,'=cmd()\n");
    assert_eq!(shell.run("mercer inspect m --json").json()["classes"][0], "=cmd()");
}

#[test]
fn other_encodings_are_named_and_never_merged() {
    let shell = Shell::new();
    shell.write("t.csv", b"x,label\n0,M\xe4r\n9,M\xf6r\n");
    shell.refuse("mercer train t.csv -o m", 1, &["t.csv, line 2", "--encoding"]);
    shell.refuse("mercer train t.csv -o m --encoding utf-8", 1, &["line 2", "--encoding"]);
    shell.refuse("mercer train t.csv -o m --encoding klingon", 2, &["`klingon`"]);
    shell.run("mercer train t.csv -o m --encoding latin1");
    assert_eq!(shell.run("mercer predict m t.csv --encoding latin1").out, "Mär\nMör\n");
    shell.write("t.csv", b"Gr\xf6\xdfe,label\n0,a\n9,b\n");
    shell.refuse("mercer train t.csv -o n", 1, &["t.csv, line 1", "--encoding"]);
}

#[test]
fn what_is_ambiguous_names_the_place_and_the_option_that_settles_it() {
    let shell = Shell::new();
    let ids: String = (0..30).map(|id| format!("n{id},{id},{}\n", id % 2)).collect();
    let spectra = format!("400,410,kind\n{}", "1,2,a\n3,4,b\n".repeat(5));
    for (table, given, parts, remedy) in [
        (
            "x,label\n1,a\n\n2x,b\n3,b\n",
            "",
            &["line 4", "`x`", "`2x`", "--na-value"][..],
            "--na-value 2x --missing skip",
        ),
        (
            "x,label\nlow,a\n2,b\n3,b\n",
            "",
            &["line 2", "`low`", "--categorical"],
            "--categorical x",
        ),
        (
            "x,label\n1,1\n2,2\n3,3+\n",
            "",
            &["line 4", "`3+`", "--categorical"],
            "--categorical label",
        ),
        (
            "x,label\n1,a\ninf,b\n2,b\n",
            "",
            &["line 3", "`inf`", "finite"],
            "--na-value inf --missing skip",
        ),
        ("x,label\n1,EU\n2,NA\n", "", &["line 3", "`NA`", "--missing"], "--categorical label"),
        ("x,y,label\n1%,1,a\n2%,2,b\n", "", &["line 2", "`1%`", "plain number"], "--ignore x"),
        (
            "x;label\n1.234;a\n2;b\n",
            "",
            &["line 2", "1.234 or 1234", "--decimal"],
            "--decimal point",
        ),
        ("x,label\n\"1,234\",a\n2,b\n", "", &["line 2", "--decimal"], "--decimal point"),
        ("x;y;label\n1,5;0.5;a\n2,5;1;b\n", "", &["line 2", "`0.5`", "--decimal"], "--ignore y"),
        ("x,y,label\n1,2,a\n3,b\n4,5,b\n", "", &["line 3", "2 of the table's 3"], "--missing skip"),
        (&format!("id,x,label\n{ids}"), "", &["`id`", "30 different", "--ignore"], "--ignore id"),
        ("0,1,2\n5,6,0\n7,8,1\n", "--label 3", &["line 1", "--header"], "--header yes"),
        (&spectra, "--label 3", &["line 1", "--header"], "--header yes"),
        ("x1,a\n1,a\n2,b\n", "--label 2", &["line 1", "--header"], "--header yes"),
    ] {
        shell.write("t.csv", table);
        shell.refuse(&format!("mercer train t.csv -o refused {given}"), 1, parts);
        shell.run(&format!("mercer train t.csv -o m {given} {remedy}"));
    }
    for (table, given, status, parts) in [
        ("x,label\n1,a\n2,b,c\n3,b\n", "", 1, &["line 3", "`c`", "outside"][..]),
        ("x,label\n1,a\n2,b\n3,\"b\n4,a\n", "", 1, &["line 4", "quote"]),
        ("x,y,label\n1,1,a\n2,2,\"b\n3,3,\"a\n4,4,b\n", "", 1, &["line 3", "quote"]),
        ("x,w,label\n1,1,a\n2,-1,b\n", "--weight w", 1, &["line 3", "`w`", "below 0"]),
        ("x,label\n1,a\n2,b\n", "--machine epsilon-svr", 1, &["line 2", "`a`"]),
        ("x,label\n", "--label label", 1, &["no rows"]),
        ("", "--label 1", 1, &["no rows"]),
        ("x,y\n1,a\n2,b\n", "", 2, &["--label"]),
        ("x,kind\n1,a\n2,b\n", "--label knid", 2, &["did you mean `kind`"]),
        ("x,kind\n1,a\n2,b\n", "--label 3", 2, &["from 1 to 2"]),
        ("x,label\n1,a\n2,b\n", "--ignore label", 2, &["more than one of"]),
        ("1 1:1\n2 1:2\n", "--label 1", 2, &["--label is for tables"]),
    ] {
        shell.write("t.csv", table);
        shell.refuse(&format!("mercer train t.csv -o refused {given}"), status, parts);
    }
}

#[test]
fn thousands_and_typographic_minus_signs_are_numbers() {
    let shell = Shell::new();
    let scores = |table: &str| {
        shell.write("t", table);
        shell.run(&format!("mercer train t -o m && mercer predict m t {SCORES}")).out
    };
    let clean = scores("x,label\n1234.5,a\n-2000,b\n0.5,b\n");
    assert_eq!(scores("x,label\n\"1,234.5\",a\n\"\u{2212}2,000\",b\n0.5,b\n"), clean);
    assert_eq!(scores("x;label\n1.234,5;a\n-2 000;b\n0,5;b\n"), clean);
}

#[test]
fn tables_of_words_alone_are_read_with_or_without_a_header() {
    let shell = Shell::new();
    let rows = "red,round,yes\nred,long,no\nblue,round,yes\nblue,long,no\n";
    for (table, found) in
        [(rows.to_owned(), "no header"), (format!("hue,shape,fit\n{rows}"), "with a header")]
    {
        shell.write("t", table);
        let ran = shell.run("mercer train t -o m --label 3 && mercer predict m t");
        assert!(ran.err.contains("4 rows;") && ran.err.contains(found), "{}", ran.err);
        assert_eq!(ran.out, "yes\nno\nyes\nno\n");
    }
}

#[test]
fn spellings_that_vary_by_accident_are_joined_or_pointed_out() {
    let shell = Shell::new();
    shell.write("t", "Leaf Size,Kind\n0,ros\u{e9}\n1,rose\u{301}\n8,red\n9,Red.\n");
    let ran = shell.run("mercer train t -o m --label kind");
    assert!(ran.err.contains("3 classes") && ran.err.contains("`Red.` and `red`"), "{}", ran.err);
    let ran = shell.run("printf 'KIND,leaf_size\\nrose\u{301},0\\n' | mercer predict m - --json");
    assert_eq!(ran.json()["accuracy"], 1.0);

    shell.write("t", "x,X,label\n0,9,a\n9,0,b\n");
    let swapped = "mercer train t -o m && printf 'X,x\\n9,0\\n' | mercer predict m -";
    assert_eq!(shell.run(swapped).out, "a\n");
}

#[test]
fn a_column_that_drowns_the_others_gets_a_warning() {
    let shell = Shell::new();
    let row =
        |i: i32| format!("{},{},{},{}\n", i % 2, ["a", "b"][i as usize / 20], i % 3, i % 7 * 900);
    shell.write("t", format!("label,plan,age,income\n{}", String::from_iter((0..40).map(row))));
    for command in ["train t -o m", "cross-validate t"] {
        assert!(shell.run(&format!("mercer {command}")).err.contains("`income` has over 99%"));
        assert!(!shell.run(&format!("mercer {command} --scale none")).err.contains("warning"));
    }
    let spared = shell.run("mercer cross-validate t --scale range --unscaled 2,3").err;
    assert!(spared.contains("unscaled: plan=b, age") && spared.contains("positive class is 1"));
}

#[test]
fn names_given_to_a_model_find_its_columns() {
    let shell = Shell::new();
    shell.write("train", "0 1:0 2:1\n1 1:1 2:0\n");
    shell.write("t", "b,a\n0,1\n");
    shell.run("mercer train train -o m");
    let unnamed = shell.run("mercer predict m t");
    assert!(unnamed.out == "0\n" && unnamed.err.contains("by position"));
    let model = mercer::Model::load(shell.path("m")).unwrap();
    model.with_column_names(&["a".into(), "b".into()]).unwrap().save(shell.path("m")).unwrap();
    assert_eq!(shell.run("mercer predict m t").out, "1\n");
}

#[test]
fn flags_from_other_programs_are_translated_in_the_error() {
    let shell = Shell::new();
    for (theirs, ours) in [("-g", "--gamma"), ("--cost", "-C"), ("--output", "-o")] {
        shell.refuse(&format!("mercer train t -o m {theirs} 1"), 2, &[&format!("mean `{ours}`")]);
    }
    shell.refuse("mercer predict m t --output labels.txt", 2, &["to name a file, give `-o`"]);
}

#[test]
fn an_id_is_never_quietly_a_feature() {
    let shell = Shell::new();
    let row = |i: i32| format!("{},{},{}\n", i + i / 10, i % 11, i % 2);
    let rows: String = (1..40).map(row).collect();
    shell.write("t", format!("n,x,label\n{rows}"));
    assert!(shell.run("mercer train t -o m").err.contains("(`n`) rises with every row"));
    assert!(!shell.run("mercer train t -o m --ignore n").err.contains("warning"));
    // These could be n and x, or x and the label.
    shell.write("two", "1,0\n2,1\n");
    shell.refuse("mercer predict m two", 1, &["--label", "--ignore"]);
    shell.run("mercer predict m two --ignore 1");
    // Nor may an empty column shift the others.
    let holed = shell.run("printf '1,,0\\n' | mercer predict m - --missing skip");
    assert_eq!(holed.out, "NA\n");
}

#[test]
fn numbers_meet_named_classes_by_name() {
    let shell = Shell::new();
    shell.run("printf 'x,label\\n0,10\\n9,2\\n' | mercer train - -o m --categorical label");
    let ran = shell.run("printf '10 1:0\\n2 1:9\\n' | mercer predict m - --json");
    assert_eq!(ran.json()["accuracy"], 1.0);
}
