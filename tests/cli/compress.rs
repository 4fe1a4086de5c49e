//! `mercer compress`, and LIBLINEAR's model files. `tests/liblinear` holds those to LIBLINEAR itself.

use crate::shell::{Shell, assert_close};

#[test]
fn a_compressed_model_says_so_and_reads_the_same_tables() {
    let shell = Shell::new();
    shell.run("mercer train iris-train.csv --label species --scale range --calibration platt -o m");
    let ran = shell.run("mercer compress m iris-train.csv --support-vectors 15 -o small --json");
    assert!(ran.err.contains("approximation") && ran.err.contains("labels changed"), "{}", ran.err);
    let (said, kept) = (ran.json(), shell.run("mercer inspect small --json").json());
    assert!(said["support_vectors"] == 15 && said["approximate"] == true);
    assert!(kept["score_rms_error"] == said["score_rms_error"] && kept["converged"].is_null());
    assert!(shell.run("mercer inspect small").out.contains("no certificate"));
    let scored = shell.run("mercer predict small iris-test.csv --show probabilities --json");
    assert!(scored.json()["accuracy"].as_f64().unwrap() > 0.9);

    shell.refuse("mercer compress m iris-train.csv -o x", 2, &["linear", "--support-vectors"]);
    shell.refuse("mercer compress m --support-vectors 3 -o x", 2, &["needs DATA"]);
    shell.refuse("mercer compress m iris-train.csv --support-vectors -3 -o x", 2, &["-3"]);
    shell.refuse("mercer inspect small --show rows", 1, &["compressed"]);
}

#[test]
fn every_batch_of_a_long_file_is_used() {
    let shell = Shell::new();
    shell.run(
        "mercer train iris-train.csv --label species -o table; mercer train iris.train -o sparse",
    );
    shell.run("yes \"$(cat iris.train)\" | head -n 200000 > sparse.rows");
    shell.run(
        "(head -1 iris-train.csv; yes \"$(sed 1d iris-train.csv)\" | head -n 200000) > table.rows",
    );
    for name in ["table", "sparse"] {
        let line = format!("mercer compress {name} {name}.rows --support-vectors 9 -o s --json");
        assert_eq!(shell.run(&line).json()["compared_rows"], 200_000);
    }
}

#[test]
fn a_model_of_weights_predicts_and_exports() {
    let shell = Shell::new();
    shell.run("mercer train iris.train --kernel linear --scale standard -o m");
    assert_eq!(shell.run("mercer compress m -o w --json").json()["weights_only"], true);
    assert_eq!(
        shell.run("mercer compress m iris.test -o w --json").json()["changed_label_share"],
        0.0
    );
    shell.run("mercer export w -o libsvm && sed 's/$/ 9:1/' iris.test > wider");
    let scores = |model| shell.run(&format!("mercer predict {model} wider --show pair-scores"));
    for model in ["w", "libsvm"] {
        assert_close(&scores(model).numbers(), &scores("m").numbers(), 1e-12);
    }
    assert_eq!(shell.run("mercer inspect w --show weights").out.lines().count(), 1 + 3 * 5);
    shell.refuse("mercer inspect w --show coefficients", 1, &["only its weights"]);
    shell.refuse("mercer compress m -o x --label 1", 2, &["DATA"]);
}

#[test]
fn what_liblinears_format_cannot_hold_is_refused() {
    let shell = Shell::new();
    shell.write("zero", "1 0:1\n2 1:1\n");
    shell.write("wide", "1 1:1\n2 2147483647:1\n");
    shell.write("levels.csv", "hue,label\nred,1\nblue,2\n");
    shell.run("mercer train iris.train -o m");
    shell.refuse("mercer export m --format liblinear -o x", 1, &["LIBLINEAR", "kernel `rbf"]);
    for (fit, cause) in [
        ("iris.train", "one-vs-all"),
        ("iris.train --machine perceptron", "perceptron"),
        ("iris.train --multiclass one-vs-all --calibration platt", "calibration"),
        ("iris-train.csv --label species --multiclass one-vs-all", "32-bit integers"),
        ("zero", "index 0"),
        ("wide", "more than 2147483647 weights"),
        ("levels.csv", "levels"),
    ] {
        shell.run(&format!("mercer train {fit} --kernel linear -o m"));
        shell.refuse("mercer export m --format liblinear -o x", 1, &["LIBLINEAR", cause]);
    }
}

#[test]
fn a_bad_model_of_liblinears_is_refused_with_its_line() {
    let shell = Shell::new();
    let good = "solver_type L2R_L2LOSS_SVC\nnr_class 2\nlabel 1 2\nnr_feature 2\nbias 10\nw\n1 \n-3 \n0.5 \n";
    shell.write("rows", "1 1:1 2:1 3:7\n");
    for text in [good.to_owned(), format!("\u{feff}{}", good.replace('\n', "\r\n"))] {
        shell.write("m", text);
        assert_eq!(shell.run("mercer predict m rows --show scores").numbers(), [[-3.0]]);
    }
    for (old, new, causes) in [
        ("L2R_L2LOSS_SVC", "L2R_LR", ["m ", "logistic regression"]),
        ("L2R_L2LOSS_SVC", "SVC", ["line 1", "MCSVM_CS"]),
        ("L2R_L2LOSS_SVC", "ONECLASS_SVM", ["rho", "missing"]),
        ("nr_class 2", "nr_class 2000000000", ["line 2", "from 1 to 10000"]),
        ("label 1 2", "label 1 1", ["line 3", "twice"]),
        ("nr_feature 2", "nr_feature 2147483647", ["line 4", "the file has 3"]),
        ("nr_feature 2", "nr_feature 1", ["line 4", "the file has 3"]),
        ("bias 10", "bias nan", ["line 5", "finite"]),
        ("0.5", "1e308", ["line 5", "overflows"]),
        ("w\n", "", ["line 6", "no part of a LIBLINEAR model"]),
        ("-3 ", "-3 4", ["line 8", "has 2 weights"]),
        ("-3", "inf", ["line 8", "finite"]),
        ("0.5 \n", "0.", ["line 9", "cut short"]),
    ] {
        shell.write("m", good.replace(old, new));
        shell.refuse("mercer inspect m", 1, &causes);
    }
}
