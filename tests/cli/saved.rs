//! Models that earlier builds saved still load, and say what they said then.
//!
//! With `RECORD=1`, a model that `tests/saved` lacks is added. None is ever written again.

use std::fs;

use mercer::Machine;
use serde_json::Value;

use crate::shell::{Ran, Shell, assert_close, is_recording, project};

/// Beside each machine's defaults, the other branches of the format: a name, the data, and options.
const VARIANTS: &[(&str, &str, &str)] = &[
    ("platt", "iris", "--calibration platt --scale range --class-weight 1=2 --vote-ties first"),
    ("isotonic", "iris", "--calibration isotonic --multiclass one-vs-all"),
    ("temperature", "iris", "--calibration temperature --machine crammer-singer"),
    ("fallback", "lone", "--calibration platt --threshold 0.3"),
    ("table", "table", "--kernel linear --missing skip --na-value -1 --scale standard"),
    ("precomputed", "gram", "--kernel precomputed"),
    (
        "expression",
        "iris",
        "--kernel 'normalized(polynomial(coef0=1)) * on_columns(laplacian(norm=2), [1, 3]) + \
         2*on_matrix(quadratic([[2]]), [[0, 1, 0, 0]]) + 0.1*sigmoid(gamma=0.01)'",
    ),
];

const TABLE: &str = "x,hue,label\n0,red,a\n1,red,a\n-1,red,b\n2,blue,b\n3,red,b\n5,blue,c\n";

/// The files to train on and to score.
fn data(shell: &Shell, name: &str) -> [&'static str; 2] {
    match name {
        "lone" => shell.write("train", "1 1:1 900:1\n2 2:1\n2 3:1\n"),
        "table" => shell.write("train", TABLE),
        "gram" => shell.write("train", "1 0:1 1:2 2:1 3:0\n2 0:2 1:1 2:2 3:1\n2 0:3 1:0 2:1 3:2\n"),
        _ => return ["few", "iris.test"],
    }
    ["train"; 2]
}

fn check(shell: &Shell, name: &str, [train, test]: [&str; 2], options: &str) {
    let saved = |suffix| project(&format!("tests/saved/{name}.{suffix}"));
    let is_new = is_recording() && !saved("model").exists();
    if is_new {
        shell.run(&format!("mercer train {train} -o m {options}"));
        fs::copy(shell.path("m"), saved("model")).unwrap();
    }
    let hint = "a new machine needs a saved model: run `RECORD=1 cargo test`";
    fs::copy(saved("model"), shell.path("m")).expect(hint);

    let output = if options.contains("--calibration") { "probabilities" } else { "scores" };
    let skip = if options.contains("--missing") { "--missing skip" } else { "" };
    let predict = format!("mercer predict m {test} --output {output} {skip} | grep -v NA");
    let (scores, report) = (shell.run(&predict), shell.run("mercer inspect m --json"));
    if is_new {
        fs::write(saved("scores"), &scores.out).unwrap();
        fs::write(saved("json"), &report.out).unwrap();
    }
    let then = |suffix| Ran { out: fs::read_to_string(saved(suffix)).unwrap(), ..Ran::default() };
    // Another processor may choose another precision, within a quarter of the fit's tolerance.
    assert_close(&scores.numbers(), &then("scores").numbers(), 5e-4);
    let (now, Value::Object(then)) = (report.json(), then("json").json()) else { panic!("{name}") };
    then.iter().for_each(|(key, value)| assert_eq!(&now[key], value, "{name}: {key}"));
}

#[test]
fn every_machine_and_every_part_of_the_format() {
    let shell = Shell::new();
    shell.run("awk 'NR % 2' iris.train > few");
    for machine in Machine::all() {
        check(&shell, machine.name(), data(&shell, "iris"), &format!("--machine {machine}"));
    }
    for (name, rows, options) in VARIANTS {
        check(&shell, name, data(&shell, rows), options);
    }
}
