//! Strings at the command line: a table's column of them, and FASTA.

use crate::shell::Shell;

const KERNEL: &str = "--kernel '4*normalized(spectrum(length=4))'";

/// Ids, sequences and labels. The sequences of one class have a motif.
fn records() -> Vec<[String; 3]> {
    let mut state = 1u32;
    let mut letter = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        ['A', 'C', 'G', 'T'][(state >> 30) as usize]
    };
    let record = |row: usize| {
        let (motif, label) = [("GATTACAGATT", "promoter"), ("", "other")][row % 2];
        [format!("s{row}"), String::from_iter((0..25).map(|_| letter())) + motif, label.to_owned()]
    };
    (0..60).map(record).collect()
}

fn write(shell: &Shell, name: &str, header: &str, line: impl Fn(&[String; 3]) -> String) {
    shell.write(name, header.to_owned() + &String::from_iter(records().iter().map(line)));
}

fn shell() -> Shell {
    let shell = Shell::new();
    write(&shell, "t.csv", "id,seq,label\n", |cells| cells.join(",") + "\n");
    write(&shell, "t.fasta", "", |[id, letters, label]| format!(">{id} {label}\n{letters}\n"));
    shell
}

fn scores(shell: &Shell, arguments: &str) -> String {
    shell.run(&format!("mercer predict {arguments} --show scores")).out
}

#[test]
fn every_way_to_give_the_same_strings_gives_the_same_model() {
    let shell = shell();
    let ran = shell.run(&format!("mercer train t.csv --strings seq {KERNEL} -o m"));
    assert!(ran.err.contains("1 other column left out"), "{}", ran.err);
    let expected = scores(&shell, "m t.csv");
    assert_eq!(shell.run("mercer predict m t.csv --json").json()["accuracy"], 1.0);
    assert_eq!(shell.run("mercer inspect m --json").json()["string_column"], "seq");

    write(&shell, "odd.fa", "; a comment\r\n", |[id, letters, label]| {
        format!(
            ">{id}|x label={label} from here\r\n{}\r\n{} \r\n\r\n",
            &letters[..10],
            &letters[10..]
        )
    });
    write(&shell, "labels", "", |cells| cells[2].clone() + "\n");
    write(&shell, "bare.tsv", "", |[_, letters, label]| format!("{label}\t{letters}\n"));
    shell.run("gzip -k odd.fa");
    for data in [
        "t.fasta --label 2",
        "t.fasta --label last",
        "t.fasta --labels-from labels",
        "odd.fa.gz",
        "- < odd.fa",
        "bare.tsv --header no --strings 2 --label 1",
    ] {
        shell.run(&format!("mercer train {data} {KERNEL} -o n"));
        assert_eq!(scores(&shell, "n odd.fa"), expected, "{data}");
        assert_eq!(scores(&shell, "n t.csv --strings seq"), expected, "{data}");
    }
    assert_eq!(scores(&shell, "n bare.tsv --header no"), expected);
    assert_eq!(scores(&shell, "m t.fasta"), expected);
    assert_eq!(shell.run("mercer predict m odd.fa --json").json()["accuracy"], 1.0);
    let kept = shell.run("mercer predict m t.fasta --csv --keep id").out;
    assert!(kept.starts_with("id,prediction\ns0,promoter\ns1,other\n"), "{kept}");
}

#[test]
fn the_other_commands_take_strings() {
    let shell = shell();
    for data in ["t.csv --strings seq", "t.fasta --label 2"] {
        let found = shell.run(&format!("mercer cross-validate {data} {KERNEL} --json")).json();
        assert!(found["accuracy"].as_f64().unwrap() > 0.9);
        shell.run(&format!("mercer tune {data} {KERNEL} -o m"));
        assert_eq!(shell.run("mercer predict m t.fasta --label 2 --json").json()["accuracy"], 1.0);
    }
    let listing = shell.run("mercer inspect m --show support-vectors").out;
    assert!(records().iter().any(|cells| listing.contains(&cells[1])));
    let gram =
        shell.run("mercer kernel t.fasta --against t.fasta --kernel weighted_degree --plain");
    assert_eq!(gram.numbers().len(), 60);
    shell.run("mercer train t.fasta --machine kernel-pca --kernel mismatch -o p");
    assert_eq!(shell.run("mercer transform p t.fasta").numbers()[59].len(), 2);
}

#[test]
fn strings_stand_beside_numbers_and_words() {
    let shell = shell();
    write(&shell, "b.csv", "size,text,kind,label\n", |[id, letters, label]| {
        format!("{},\"{letters}, and\nmore, too,\",{},{label}\n", id.len(), &letters[..1])
    });
    write(&shell, "c.csv", "text,kind,size\n", |[id, letters, _]| {
        format!("\"{letters}, and\nmore, too,\",{},{}\n", &letters[..1], id.len())
    });
    shell.run("mercer train b.csv --strings text --kernel 'normalized(spectrum) + rbf' -o m");
    assert_eq!(scores(&shell, "m b.csv"), scores(&shell, "m c.csv"));
    shell.refuse("mercer predict m t.fasta", 1, &["needs a column named `size`"]);
}

#[test]
fn case_matters_unless_the_kernel_ignores_it() {
    let shell = shell();
    shell.run("tr ACGT acgt < t.fasta > lower.fasta; cat t.fasta lower.fasta > both.fasta");
    let warned = shell.run(&format!("mercer train both.fasta --label 2 {KERNEL} -o m")).err;
    assert!(warned.contains("mix lower and upper case"), "{warned}");
    shell.run(&format!("mercer train t.fasta --label 2 {KERNEL} -o m"));
    assert!(shell.run("mercer predict m lower.fasta").err.contains("lower case"));
    shell.run("mercer train t.fasta --label 2 --kernel 'spectrum(ignore_case=true)' -o m");
    assert_eq!(scores(&shell, "m lower.fasta"), scores(&shell, "m t.fasta"));
}

#[test]
fn mistakes_are_named() {
    let shell = shell();
    shell.write("empty.fasta", ">a x\nAC\n>b y\n>c y\nGT\n");
    shell.write("bytes.fasta", b">a x\nAC\n>b y\nG\xff\n");
    shell.write("one", "ACGT\nGGTT\n");
    for (data, status, words) in [
        ("t.csv", 2, "--strings"),
        ("t.csv --strings label", 2, "no other use"),
        ("t.csv --strings sequence", 2, "names no column"),
        ("t.fasta", 2, "--labels-from"),
        ("t.fasta --label 3", 1, "line 1, field `3`: the value is missing"),
        ("empty.fasta --label 2", 1, "line 3, field `sequence`"),
        ("bytes.fasta --label 2", 1, "--encoding"),
        ("t.csv --format fasta", 1, "begins with a header"),
        ("one --strings 1 --machine one-class", 2, "--header"),
        ("iris.train --strings 1", 2, "is for tables"),
    ] {
        shell.refuse(&format!("mercer train {data} {KERNEL} -o m"), status, &[words]);
    }
    shell.refuse("mercer train t.fasta --label 2 -o m", 1, &["does not see them"]);
    shell.run("mercer train iris-train.csv --label species --kernel chi2 -o m");
    shell.refuse("mercer predict m t.fasta", 1, &["the model takes none"]);
    shell.run("sed '4s/^/-/' iris-test.csv > below.csv");
    shell.refuse("mercer predict m below.csv", 1, &["below.csv", "row 2, column 0"]);
}
