//! The subcommands, on files in LIBSVM's format.

use mercer::internal::OPTIONS;
use mercer::{Machine, brier_score, expected_calibration_error, log_loss};
use ndarray::Array2;
use serde_json::{Value, json};

use crate::shell::{Shell, assert_close};

/// The machines that are not SVMs have tests of their own.
const OTHERS: [Machine; 4] =
    [Machine::KernelPca, Machine::KernelLda, Machine::Perceptron, Machine::Density];

/// The margin's ends are the rows −1 and 1, so f(x) = x.
const LINE: &str = "0 1:-2\n0 1:-1\n1 1:1\n1 1:2\n";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn every_svm_trains_predicts_and_is_described() {
    let shell = Shell::new();
    for machine in Machine::all().filter(|machine| !OTHERS.contains(machine)) {
        let fit =
            shell.run(&format!("mercer train iris.train -o m --machine {machine} --json")).json();
        assert_eq!(fit["converged"], true, "{machine}");
        assert!(number(&fit["kkt_violation"]) <= 0.001 && number(&fit["fit_seconds"]) > 0.0);
        assert!(fit["primal_objective"].is_number() && fit["warnings"].is_array());
        let model = shell.run("mercer inspect m --json").json();
        assert_eq!(model["machine"], machine.name());
        assert!(["dual_objective", "support_vectors"].iter().all(|&key| model[key] == fit[key]));
        assert!(shell.run("mercer inspect m").out.contains(machine.name()));

        let test = shell.run("mercer predict m iris.test -o out --json").json();
        assert!(test["rows"] == 48 && number(&test["predict_seconds"]) > 0.0);
        assert_eq!(shell.read("out").lines().count(), 48);
        if machine.is_classifier() {
            assert!(number(&test["accuracy"]) > 0.85, "{machine}: {test}");
        } else if machine.is_regressor() {
            assert!(number(&test["mse"]) < 0.1, "{machine}: {test}");
        } else {
            assert!(test["accuracy"].is_null(), "{machine}: {test}");
        }
    }
}

#[test]
fn the_summary_counts_each_class() {
    let shell = Shell::new();
    shell.write("line", LINE);
    shell.write("test", "0 1:-3\n0 1:3\n1 1:3\n7 1:3\n1:-3\n");
    let ran = shell.run("mercer train line -o m --kernel linear && mercer predict m test --json");
    let report = ran.json();
    assert_eq!([&report["rows"], &report["labelled_rows"]], [5, 4]);
    assert_eq!(report["accuracy"], 0.5);
    let classes = json!([
        { "class": "0", "rows": 2, "precision": 1.0, "recall": 0.5 },
        { "class": "1", "rows": 1, "precision": 1.0 / 3.0, "recall": 1.0 },
    ]);
    assert_eq!(report["by_class"], classes);
    assert!(
        ran.err.contains("50.000% (2/4)") && ran.err.contains("no class for the label of 1 row")
    );
    let csv = shell.run("mercer predict m test --csv --show scores").out;
    assert!(csv.starts_with("prediction,score\n0,-"), "{csv}");
}

#[test]
fn each_output_has_its_width_and_probabilities_are_scored() {
    let shell = Shell::new();
    // Long enough for several batches, whose metrics must add up to those of the whole.
    let test = shell.read("iris.test").repeat(1000) + &shell.read("iris.train").repeat(400);
    shell.write("test", &test);
    shell.run("mercer train iris.train -o m --calibration platt");
    for output in ["scores", "pair-scores", "probabilities"] {
        let rows = shell.run(&format!("mercer predict m iris.test --show {output}")).numbers();
        assert!(rows.len() == 48 && rows.iter().all(|row| row.len() == 3));
    }
    let csv = shell.run("mercer predict m iris.test --show pair-scores --csv").out;
    assert!(csv.starts_with("prediction,score 1 vs 2,score 1 vs 3,score 2 vs 3\n1,-"), "{csv}");

    let report = shell.run("mercer predict m test --show probabilities -o out --json").json();
    let written = shell.run("cat out").numbers().concat();
    let written = Array2::from_shape_vec((written.len() / 3, 3), written).unwrap();
    let classes: Vec<usize> =
        test.lines().map(|row| row[..1].parse::<usize>().unwrap() - 1).collect();
    for (key, expected) in [
        ("log_loss", log_loss(written.view(), &classes, None)),
        ("brier_score", brier_score(written.view(), &classes, None)),
        ("expected_calibration_error", expected_calibration_error(written.view(), &classes, None)),
    ] {
        assert!((number(&report[key]) - expected.unwrap()).abs() < 1e-9, "{key}");
    }
    shell.run("mercer train iris.train -o plain");
    shell.refuse("mercer predict plain iris.test --show probabilities -o new", 1, &["calibration"]);
}

#[test]
fn prediction_follows_the_training_files_first_index() {
    let shell = Shell::new();
    shell.write("one", "0 1:1 2:5\n1 1:3 2:4\n");
    shell.write("zero", "0 0:1 1:5\n1 0:3 1:4\n");
    shell.run("mercer train one -o from-1 && mercer train zero -o from-0");
    let score = |row: &str, rest: &str| {
        shell.run(&format!("echo {row} | mercer predict {rest} - --show scores"))
    };
    let expected = score("2:4 9:1", "from-1").numbers();
    assert_ne!(expected, score("2:4", "from-1").numbers());
    assert_close(&score("1:4 2000000000:1", "from-0").numbers(), &expected, 1e-6);
    assert_close(&score("1:4 9:1", "--first-index 0 from-1").numbers(), &expected, 1e-6);
    let unseen = score("0:1 2:4", "from-1");
    assert_close(&unseen.numbers(), &expected, 1e-6);
    assert!(unseen.err.contains("--first-index 0"));

    shell.write("wide", "0 1:1\n1 2000000000:1\n");
    assert_eq!(shell.run("mercer train wide -o m && mercer predict m wide").out, "0\n1\n");
}

#[test]
fn weights_come_from_a_file() {
    let shell = Shell::new();
    shell.write("rows", format!("1 1:-9\n{LINE}"));
    shell.write("weights", "0\n1\n\n1\n1\n1");
    shell.write("groups", "a\na\nb\nb\nc\n");
    shell.run("mercer train rows -o m --kernel linear --weights-from weights");
    let scores = shell.run("mercer predict m rows --show scores").numbers();
    shell.run("mercer train rows -o older --kernel linear --weights weights");
    assert_eq!(shell.run("mercer predict older rows --output scores").numbers(), scores);
    assert_close(&scores, &[-9.0, -2.0, -1.0, 1.0, 2.0].map(|x| vec![x]), 1e-6);
    shell.refuse("mercer train rows -o new --weights-from groups", 1, &["groups, line 1", "`a`"]);
    shell.refuse(
        "mercer train iris.train -o new --groups-from groups",
        1,
        &["5 values for 102 rows"],
    );
}

#[test]
fn groups_from_a_file_or_a_column_shape_the_folds() {
    let shell = Shell::new();
    let groups: String = (0..102).map(|row| format!("g{}\n", row / 9)).collect();
    shell.write("groups", groups);
    shell.run("{ echo site; cat groups; } | paste -d, - iris-train.csv > grouped.csv");
    let probabilities = |data: &str| {
        shell.run(&format!("mercer train {data} -o m --calibration platt"));
        shell.run("mercer predict m iris.test --show probabilities").numbers()
    };
    let grouped = probabilities("iris.train --groups-from groups");
    assert_eq!(probabilities("iris.train --groups groups"), grouped);
    assert_close(&probabilities("grouped.csv --label species --group site"), &grouped, 1e-9);
    assert_ne!(probabilities("iris.train"), grouped);
}

#[test]
fn listings_give_the_models_parts() {
    let shell = Shell::new();
    shell.write("t.csv", "x,label\n-2,a\n,a\n-1,a\n1,b\n2,b\n");
    shell.run("mercer train t.csv -o m --kernel linear --missing skip");
    let show = |part: &str| shell.run(&format!("mercer inspect m --show {part}")).out;
    assert_eq!(show("support-vectors"), "row,column,value\n3,x,-1\n4,x,1\n");
    assert_eq!(
        show("coefficients"),
        "function,row,coefficient\na vs b,3,-0.5\na vs b,4,0.5\na vs b,,0\n"
    );
    assert_eq!(show("weights"), "function,column,weight\na vs b,x,1\na vs b,,0\n");
    let rows = show("rows");
    assert!(rows.contains("\na vs b,1,0,0,not-support\na vs b,3,0.5,0,unbounded\n"), "{rows}");
    assert_eq!(
        shell.run("mercer inspect m --show problems --json").json()["problems"][0]["margin"],
        1.0
    );
    shell.run("printf '0 1:1\\n1 2000000000:1\\n' | mercer train - -o m --kernel linear -C 9");
    assert!(show("weights").contains("\n0 vs 1,1,-1\n0 vs 1,2000000000,1\n"));
    shell.run("mercer train iris.train -o rbf");
    shell.refuse("mercer inspect rbf --show weights -o out", 1, &["linear"]);
}

#[test]
fn listed_coefficients_and_a_gram_matrix_give_the_scores() {
    let shell = Shell::new();
    let gram = shell
        .run("mercer kernel iris.test --against iris.train --kernel 'rbf(gamma=2)' --plain")
        .numbers();
    for (options, output) in [("", "pair-scores"), ("--machine crammer-singer", "scores")] {
        shell.run(&format!("mercer train iris.train -o m --gamma 2 {options}"));
        let listed = shell.run("mercer inspect m --show coefficients --json").json();
        let functions = listed["coefficients"]
            .as_array()
            .unwrap()
            .chunk_by(|a, b| a["function"] == b["function"]);
        let scores = |kernel: &Vec<f64>| {
            let value =
                |term: &Value| term["row"].as_u64().map_or(1.0, |row| kernel[row as usize - 1]);
            let sum = |terms: &[Value]| {
                terms.iter().map(|term| number(&term["coefficient"]) * value(term)).sum()
            };
            functions.clone().map(sum).collect()
        };
        let expected = shell.run(&format!("mercer predict m iris.test --show {output}")).numbers();
        assert_close(&gram.iter().map(scores).collect::<Vec<_>>(), &expected, 1e-4);
    }
}

#[test]
fn a_written_gram_matrix_trains_the_same_model() {
    let shell = Shell::new();
    let kernel = "--kernel '0.7*rbf(gamma=2) + linear'";
    let scores = "--show pair-scores";
    shell.run(&format!("mercer train iris.train -o m {kernel} --tolerance 1e-8"));
    let expected = shell.run(&format!("mercer predict m iris.test {scores}")).numbers();
    shell.run(&format!("mercer kernel iris-train.csv --label species {kernel} | sort > gram"));
    shell.run(&format!(
        "mercer kernel iris-test.csv --against iris-train.csv --label species {kernel} -o test"
    ));
    shell.run("mercer train gram -o m --kernel precomputed --tolerance 1e-8");
    assert_close(&shell.run(&format!("mercer predict m test {scores}")).numbers(), &expected, 1e-4);
    shell.refuse("mercer predict m iris.test -o out", 1, &["1 x 4", "102 x 102"]);
    shell.refuse("mercer train iris.train -o new --kernel precomputed", 1, &["line 1", "0:serial"]);
}

#[test]
fn the_mercer_check_tells_valid_kernels_from_others() {
    let shell = Shell::new();
    shell.write("gram", "1 0:1 1:1 2:2\n2 0:2 1:2 2:1\n");
    assert!(shell.run("mercer kernel iris.train --check").out.contains("is valid"));
    let check = shell.run("mercer kernel gram --kernel precomputed --check --json").json();
    assert_eq!(check["valid"], false);
    assert!((number(&check["smallest_eigenvalue"]) + 1.0).abs() < 1e-12);
}

#[test]
fn bad_usage_names_the_option_and_its_range() {
    let shell = Shell::new();
    for (options, parts) in [
        ("-C 1,5", &["C is `1,5`", "above 0"][..]),
        ("--gamma abc", &["gamma is `abc`", "0 or more"]),
        ("-C nan", &["C is `nan`", "finite"]),
        ("--tolerance nan", &["tolerance is `nan`"]),
        ("--class-weight 1=-1", &["class-weight", "0 or more"]),
        ("--class-weight 9=2", &["not a class"]),
        ("--gamma", &["--gamma", "0 or more"]),
        ("--gama 1", &["--gamma"]),
        ("-c 1", &["`-C`"]),
        ("-C 1 -C 2", &["multiple times"]),
        ("--nu 0.3", &["c-svc has no option `nu`"]),
        ("--machine svc", &["unknown machine"]),
        ("--kernel 'rbf(gamma='", &["kernel"]),
        ("--scale rnage", &["one of none, range, standard, sample"]),
    ] {
        shell.refuse(&format!("mercer train iris.train -o m {options}"), 2, parts);
    }
    shell.refuse("mercer train iris.train", 2, &["-o"]);
    shell.refuse("mercer train iris.train -o ./iris.train", 2, &["overwrite"]);
    shell.refuse("mercer train iris.train -o - --json", 2, &["standard output"]);
    shell.run("mercer train iris.train -o m --kernel sigmoid --coef0 -1e-3 --class-weight 1=2 --class-weight 2=3");
    assert_eq!(
        shell.run("mercer inspect m --json").json()["options"]["class-weight"],
        json!(["1=2", "2=3"])
    );
    shell.refuse("mercer predict m iris.test --threads 0", 2, &["threads is `0`"]);
    shell.refuse("mercer predict m iris.test -o out.gz", 2, &["compress"]);
    let help = shell.run("mercer train --help").out;
    assert!(OPTIONS.iter().all(|spec| help.contains(&format!("--{} ", spec.name))));
}

#[test]
fn bad_data_and_failed_fits_leave_earlier_files_whole() {
    let shell = Shell::new();
    shell.run("mercer train iris.train -o m && head -c 200 m > cut && mkdir hollow");
    shell.write("old", "earlier");
    shell.write("bad", shell.read("iris.test") + "1 1:nan\n");
    shell.write("lone", "1 1:1\n1 1:2\n");
    shell.write("empty", "");
    for (line, parts) in [
        ("train bad", &["bad, line 49", "`1:nan`", "not a finite number"][..]),
        ("predict m bad", &["bad, line 49"]),
        ("kernel bad", &["bad, line 49"]),
        ("train lone", &["two classes"]),
        ("train empty", &["empty", "no rows"]),
        ("predict m empty", &["empty", "no rows"]),
        ("train hollow", &["hollow", "no rows"]),
        ("predict m .", &["no rows"]),
        ("train absent", &["absent"]),
        ("predict cut iris.test", &["cut short"]),
        ("predict iris.test m", &["iris.test", "not a"]),
    ] {
        shell.refuse(&format!("mercer {line} -o old"), 1, parts);
        assert_eq!(shell.read("old"), "earlier");
    }
}

#[test]
fn train_starts_from_an_earlier_model() {
    let shell = Shell::new();
    let steps = |flags: &str| {
        let report =
            shell.run(&format!("mercer train all -o m --json {flags} && cp m last")).json();
        (number(&report["iterations"]), number(&report["dual_objective"]))
    };
    shell.run("cat iris.train iris.test >all && mercer train iris.train -o earlier");
    let (cold, warm, again) = (steps(""), steps("--start earlier"), steps("--start last"));
    assert!((warm.1 / cold.1 - 1.0).abs() < 1e-4 && again.0 < cold.0 / 10.0);
    shell.refuse("mercer train iris.test -o n --start earlier", 1, &["none of the support"]);
    shell.run("mercer export m -o old");
    shell.refuse("mercer train all -o n --start old", 2, &["LIBSVM"]);
}

#[test]
fn the_instruction_set_can_be_capped() {
    let shell = Shell::new();
    let row = |row: usize| {
        let values =
            (1..70).map(|column| format!(" {column}:{}", (row * row + column) * column % 251));
        format!("{}{}\n", row % 3, String::from_iter(values))
    };
    shell.write("rows", String::from_iter((0..400).map(row)));
    let labels = ["scalar", "avx2", "AVX512"].map(|cap| {
        let mercer = format!("MERCER_MAX_ISA={cap} mercer");
        shell.run(&format!("{mercer} train rows -o m >/dev/null && {mercer} predict m rows")).out
    });
    assert!(labels[0].len() >= 800 && labels.iter().all(|all| *all == labels[0]));
    assert!(shell.try_run("MERCER_MAX_ISA=sse9 mercer train rows -o m").err.contains("`sse9`"));
}
