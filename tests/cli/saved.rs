//! Models that earlier builds saved still load, and say what they said then.
//!
//! With `RECORD=1`, a model that `tests/saved` lacks is added. None is ever written again.

use std::fs;
use std::path::PathBuf;

use mercer::{Calibrator, Machine, Model};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::shell::{Ran, Shell, assert_close, is_recording, project};

/// How the files of each format end, oldest first.
const FORMATS: [&str; 2] = ["model", "2.model"];

/// Beside each machine's defaults, the other branches of the format: a name, the data, and options.
const VARIANTS: &[(&str, &str, &str)] = &[
    ("platt", "iris", "--calibration platt --scale range --class-weight 1=2 --vote-ties first"),
    ("isotonic", "iris", "--calibration isotonic --multiclass one-vs-all"),
    ("temperature", "iris", "--calibration temperature --machine crammer-singer"),
    ("fallback", "lone", "--calibration platt --threshold 0.3"),
    ("table", "table", "--kernel linear --missing skip --na-value -1 --scale standard"),
    ("imputed", "table", "--impute median --na-value -1 --scale max-abs --positive-class b"),
    ("labels", "lists", "--score-threshold 0.25"),
    ("intervals", "iris", "--machine epsilon-svr --interval 0.9"),
    ("precomputed", "gram", "--kernel precomputed"),
    (
        "histograms",
        "iris",
        "--scale min-max --kernel 'chi2*tanimoto + additive_chi2 + intersection + hellinger + \
         cosine*matern(nu=2.5) + 0.1*anova'",
    ),
    (
        "strings",
        "words",
        "--strings word --kernel 'normalized(spectrum(length=2, terminated=true) + \
         mismatch(length=3)) + subsequence(length=2, ignore_case=true) + weighted_degree*rbf'",
    ),
    ("sequences", "fasta", "--label 2 --kernel spectrum"),
    (
        "expression",
        "iris",
        "--kernel 'normalized(polynomial(coef0=1)) * on_columns(laplacian(norm=2), [1, 3]) + \
         2*on_matrix(quadratic([[2]]), [[0, 1, 0, 0]]) + 0.1*sigmoid(gamma=0.01)'",
    ),
];

/// Branches that `mercer train` does not reach: dense rows from memory, and a model of LIBSVM's.
const FROM_THE_LIBRARY: [&str; 3] = ["dense-f32", "dense-f64", "ranked-votes"];

/// Models that were made smaller: a name, the options of the fit, and those of `mercer compress`.
const SMALLER: [(&str, &str, &str); 2] = [
    ("weights", "--kernel linear --scale standard", ""),
    ("compressed", "--scale range", "few --support-vectors 9"),
];

const TABLE: &str = "x,hue,label\n0,red,a\n1,red,a\n-1,red,b\n2,blue,b\n3,red,b\n5,blue,c\n";

/// The files to train on and to score.
fn data(shell: &Shell, name: &str) -> [&'static str; 2] {
    match name {
        "lone" => shell.write("train", "1 1:1 900:1\n2 2:1\n2 3:1\n"),
        "lists" => shell.write("train", "1,2 1:1 2:1\n1 1:1\n2 2:1\n3 3:1\n"),
        "words" => {
            shell.write("train", "word,x,label\nBanana,0,a\ncabana,2,a\nFüße,1,b\nsüß,3,b\n")
        }
        "fasta" => shell.write("train", ">a 1\nGATTACA\n>b 1\nTACAG\n>c 2\nCCGCG\n>d 2\nGCGAT\n"),
        "table" => shell.write("train", TABLE),
        "gram" => shell.write("train", "1 0:1 1:2 2:1 3:0\n2 0:2 1:1 2:2 3:1\n2 0:3 1:0 2:1 3:2\n"),
        _ => return ["few", "iris.test"],
    }
    ["train"; 2]
}

fn saved(name: &str, suffix: &str) -> PathBuf {
    project(&format!("tests/saved/{name}.{suffix}"))
}

/// Checks a model in each format that it was saved in, and gives the number of its files.
fn check(shell: &Shell, name: &str, [train, test]: [&str; 2], options: &str) -> usize {
    let files = FORMATS.map(|suffix| saved(name, suffix));
    let [.., newest] = &files;
    if is_recording() && !newest.exists() {
        match files.iter().find(|file| file.exists()) {
            Some(older) => Model::load(older).unwrap().save(newest).unwrap(),
            None => {
                _ = shell.run(&format!("mercer train {train} -o '{}' {options}", newest.display()))
            }
        }
    }
    let hint = "a new machine needs a saved model: run `RECORD=1 cargo test`";
    let whole = Model::load(newest).expect(hint).to_bytes().unwrap();

    let output = match options {
        _ if options.contains("--calibration") => "probabilities",
        _ if options.contains("--interval") => "intervals",
        _ => "scores",
    };
    let skip = if options.contains("--missing") { "--missing skip" } else { "" };
    let predict = format!("mercer predict m {test} --show {output} {skip} | grep -v NA");
    let then = |suffix, now: &Ran| {
        if is_recording() && !saved(name, suffix).exists() {
            fs::write(saved(name, suffix), &now.out).unwrap();
        }
        Ran { out: fs::read_to_string(saved(name, suffix)).unwrap(), ..Ran::default() }
    };
    let files = Vec::from_iter(files.iter().filter(|file| file.exists()));
    for file in &files {
        assert!(
            Model::load(file).unwrap().to_bytes().unwrap() == whole,
            "{file:?} has other parts"
        );
        fs::copy(file, shell.path("m")).unwrap();
        let (scores, report) = (shell.run(&predict), shell.run("mercer inspect m --json"));
        // Another processor may choose another precision, within a quarter of the fit's tolerance.
        assert_close(&scores.numbers(), &then("scores", &scores).numbers(), 5e-4);
        let (now, Value::Object(then)) = (report.json(), then("json", &report).json()) else {
            panic!("{name}")
        };
        then.iter().for_each(|(key, value)| assert_eq!(&now[key], value, "{file:?}: {key}"));
    }
    files.len()
}

#[test]
fn every_machine_and_every_part_of_the_format() {
    let (shell, mut checked) = (Shell::new(), 0);
    shell.run("awk 'NR % 2' iris.train > few");
    for machine in Machine::all() {
        checked +=
            check(&shell, machine.name(), data(&shell, "iris"), &format!("--machine {machine}"));
    }
    for (name, rows, options) in VARIANTS {
        checked += check(&shell, name, data(&shell, rows), options);
    }
    for name in FROM_THE_LIBRARY {
        checked += check(&shell, name, data(&shell, "iris"), "");
    }
    for (name, fit, options) in SMALLER {
        let file = saved(name, FORMATS[FORMATS.len() - 1]);
        if is_recording() && !file.exists() {
            shell.run(&format!("mercer train few -o whole {fit}"));
            shell.run(&format!("mercer compress whole {options} -o '{}'", file.display()));
        }
        checked += check(&shell, name, data(&shell, "iris"), "");
    }
    let files = fs::read_dir(project("tests/saved")).unwrap().map(|file| file.unwrap().path());
    assert_eq!(checked, files.filter(|file| file.extension().unwrap() == "model").count());
}

/// What the first release gave to serde, which a program may have stored, is still written and read.
fn assert_keeps_serde_form<T: Serialize + DeserializeOwned>(value: &T, name: &str) {
    let json =
        |value: &T| serde_json::from_slice::<Value>(&serde_json::to_vec(value).unwrap()).unwrap();
    let then = fs::read(saved(name, "json")).unwrap();
    serde_json::from_slice::<T>(&then).expect(name);
    let (now, Value::Object(then)) = (json(value), serde_json::from_slice(&then).unwrap()) else {
        panic!("{name}")
    };
    then.iter().for_each(|(key, value)| assert_eq!(&now[key], value, "{name}: {key}"));
}

#[test]
fn a_calibrator_that_was_saved_alone() {
    for suffix in ["calibrator", "2.calibrator"] {
        let bytes = fs::read(saved("alone", suffix)).unwrap();
        assert_keeps_serde_form(&Calibrator::from_bytes(&bytes).unwrap(), "alone");
    }
}

#[test]
fn a_report_that_was_serialised() {
    assert_keeps_serde_form(Model::load(saved("table", "model")).unwrap().report(), "table.report");
}
