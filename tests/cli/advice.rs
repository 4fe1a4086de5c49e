//! Whoever follows the advice in an error or a warning gets the right result.

use crate::shell::Shell;

/// Checks that `command` says `advice`, and that `followed` then prints what `reference` does.
#[track_caller]
fn follow(shell: &Shell, command: &str, advice: &str, followed: &str, reference: &str) {
    let said = shell.try_run(command).err;
    assert!(said.contains(advice), "{command}\nshould say {advice}, but said\n{said}");
    let (followed, reference) = (shell.run(followed), shell.run(reference));
    assert!(!followed.err.contains(advice), "{command}\nstill says\n{}", followed.err);
    assert!(
        !reference.out.is_empty() && followed.out == reference.out,
        "{command}\n{}",
        followed.out
    );
}

/// A table, the advice about it, the flags that follow that, and a plain table of what was meant.
#[rustfmt::skip]
const TABLES: &[[&str; 4]] = &[
    ["x,y\n1,a\n2,b\n", "with --label", "--label y", "x,label\n1,a\n2,b\n"],
    ["x,label\n1,a\n-,a\n2,b\n", "give it to --na-value, and --missing skip", "--na-value - --missing skip", "x,label\n1,a\n2,b\n"],
    ["x,label\n1,a\ninf,a\n2,b\n", "give it to --na-value, and --missing skip", "--na-value inf --missing skip", "x,label\n1,a\n2,b\n"],
    ["x,label\n1,a\n2,b\n3+,b\n", "give --categorical 1", "--categorical 1", "x,label\np,a\nq,b\nr,b\n"],
    ["x,label\n1%,a\n2%,b\n", "give --categorical 1", "--categorical 1", "x,label\np,a\nq,b\n"],
    ["x,z,label\n1,EU,a\n2,NA,b\n3,EU,b\n", "give --categorical 2", "--categorical 2", "x,z,label\n1,p,a\n2,q,b\n3,p,b\n"],
    ["x,z,label\n1,,a\n2,5,b\n", "--ignore leaves out a whole column", "--ignore z", "x,label\n1,a\n2,b\n"],
    ["x,label\n1,a\n,a\n2,b\n", "--impute median", "--impute median", "x,label\n1,a\n1.5,a\n2,b\n"],
    ["x,label\n1,a\n,a\n2,b\n", "--missing skip", "--missing skip", "x,label\n1,a\n2,b\n"],
    ["x,label\n1,a\n3\n2,b\n", "if values are missing, --missing skip", "--missing skip", "x,label\n1,a\n2,b\n"],
    ["x;label\n1.234;a\n2;b\n9;b\n", "--decimal point", "--decimal point", "x,label\n1.234,a\n2,b\n9,b\n"],
    ["x;label\n1.234;a\n2;b\n9;b\n", "--decimal comma", "--decimal comma", "x,label\n1234,a\n2,b\n9,b\n"],
    ["x:label\n1:a\n2:b\n", "--delimiter", "--delimiter :", "x,label\n1,a\n2,b\n"],
];

#[test]
fn advice_about_a_table_gives_the_model_of_the_table_that_was_meant() {
    let shell = Shell::new();
    let ids = |id: fn(usize) -> String| {
        let rows = (0..30).map(|row| format!("{}{},{}\n", id(row), row * row % 7, row % 2));
        String::from_iter(rows)
    };
    let plain = format!("x,label\n{}", ids(|_| String::new()));
    let [words, numbers] = [ids(|row| format!("r{row},")), ids(|row| format!("{row},"))]
        .map(|rows| format!("id,x,label\n{rows}"));
    let with_ids = [&words, &numbers].map(|table| [table, "give --ignore 1", "--ignore 1", &plain]);
    let fit = |table: &str, flags: &str| {
        format!(
            r#"mercer train {table} -o m {flags} --gamma 0.3 --json | grep -o '"dual_obj[^,]*'"#
        )
    };
    for [table, advice, flags, meant] in TABLES.iter().copied().chain(with_ids) {
        shell.write("t.csv", table);
        shell.write("meant.csv", meant);
        follow(
            &shell,
            "mercer train t.csv -o m",
            advice,
            &fit("t.csv", flags),
            &fit("meant.csv", ""),
        );
    }
}

#[test]
fn advice_about_rows_to_predict_gives_the_scores_of_the_rows_that_were_meant() {
    let shell = Shell::new();
    shell.write("meant", "x,y\n1,5\n4,2\n");
    shell.run("printf 'x,y,label\\n1,5,a\\n4,2,b\\n2,2,a\\n' | mercer train - -o m");
    let predict = |file: &str| format!("mercer predict m {file} --show scores");
    for (table, advice, flags) in [
        ("p,q\n1,5\n4,2\n", "", "--header no --skip-lines 1"),
        ("Title\n\np,q\n1,5\n4,2\n", "", "--header no --skip-lines 3"),
        (",p,q\n0,1,5\n1,4,2\n", "", "--header no --skip-lines 1 --ignore 1"),
        ("7,1,5,a\n8,4,2,b\n", "with --label and --ignore", "--label 4 --ignore 1"),
        ("1 0:1 1:5\n1 0:4 1:2\n", "", "--first-index 0"),
    ] {
        shell.write("t", table);
        let advice = if advice.is_empty() { flags } else { advice };
        follow(&shell, &predict("t"), advice, &predict(&format!("t {flags}")), &predict("meant"));
    }
}

#[test]
fn advice_about_flags_makes_the_command_work() {
    let shell = Shell::new();
    shell.run("mercer train iris.train -o m");
    shell.write("wide.csv", "x,y,label\n1000,0,a\n3000,0,a\n2000,1,b\n4000,1,b\n");
    shell.write("times.csv", "1 10:30 a\n2 11:45 b\n");
    let validate = "mercer cross-validate iris.train --show probabilities -o -";
    let tune = "mercer tune iris.train -o t --scale none --gamma 1";
    let grid = "mercer tune iris.train -o t --grid C=";
    for [command, advice, followed, reference] in [
        [
            "mercer train wide.csv -o w",
            "--scale standard",
            "mercer train wide.csv -o w --scale standard && mercer predict w wide.csv",
            "printf 'a\\na\\nb\\nb\\n'",
        ],
        [
            "mercer train times.csv -o w --label 3",
            "--format table",
            "mercer train times.csv -o w --label 3 --format table --ignore 2 && mercer predict w times.csv --format table",
            "printf 'a\\nb\\n'",
        ],
        [
            validate,
            "--calibration",
            &format!("{validate} --calibration platt | wc -l"),
            "wc -l <iris.train",
        ],
        [
            "mercer predict m iris.test -o out.gz",
            "pipe `-o -` to a compressor",
            "mercer predict m iris.test -o - | gzip >out.gz; gzip -dc out.gz",
            "mercer predict m iris.test",
        ],
        [
            "mercer export m",
            "--vote-ties first",
            "mercer train iris.train -o v --vote-ties first && mercer export v -o e && mercer predict e iris.test",
            "mercer predict v iris.test",
        ],
        [
            &format!("{tune} -C 1"),
            "leave one unset",
            &format!("{tune} --json | grep -c '\"best\":{{\"C\"'"),
            "echo 1",
        ],
        [
            &format!("{grid}1,10,...,10001"),
            "10^0,10^1,...,10^4",
            &format!("{grid}10^0,10^1,...,10^4 && mercer predict t iris.test --show scores"),
            &format!("{grid}1,10,100,1000,10000 && mercer predict t iris.test --show scores"),
        ],
        [
            "mercer train iris.train -o c --checkpoint iris.test",
            "name another file",
            "mercer train iris.train -o c --checkpoint saved && mercer predict c iris.test",
            "mercer predict m iris.test",
        ],
    ] {
        follow(&shell, command, advice, followed, reference);
    }
}
