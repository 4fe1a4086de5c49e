//! The machines that are not SVMs, `mercer transform`, and their plots.

use serde_json::json;

use crate::shell::{Shell, assert_close};

/// The words of an SVG file, which must be well formed.
fn words(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.filter_map(|node| Some(node.text()?.trim().to_owned())).collect()
}

#[test]
fn transform_writes_each_rows_projections() {
    let shell = Shell::new();
    shell.write("line", "1:-1 2:5\n1:0 2:5\n1:4 2:5\n");
    let fit = shell.run("mercer train line -o m --machine kernel-pca --kernel linear --json");
    assert!(
        fit.err.contains("eigenvalues: 14") && fit.err.contains("only 1 of the 2"),
        "{}",
        fit.err
    );
    assert_eq!(
        shell.run("mercer inspect m --json").json()["eigenvalues"],
        fit.json()["eigenvalues"]
    );
    assert_close(
        &shell.run("mercer transform m line").numbers(),
        &[vec![-2.0], vec![-1.0], vec![3.0]],
        1e-9,
    );
    shell.refuse("mercer predict m line -o out", 1, &["no labels", "transform"]);

    for machine in ["kernel-pca", "kernel-lda"] {
        shell.run(&format!("mercer train iris-train.csv --label species -o m --machine {machine}"));
        let plain = shell.run("mercer transform m iris-test.csv");
        assert!(plain.err.contains("transformed 48 rows") && !plain.err.contains("accuracy"));
        assert!(plain.numbers().iter().all(|row| row.len() == 2));
        let table = shell.run("mercer transform m iris-test.csv --csv --keep species").out;
        let first = plain.out.lines().next().unwrap().replace(' ', ",");
        assert!(
            table.starts_with(&format!("species,component 1,component 2\nsetosa,{first}\n")),
            "{table}"
        );

        shell.run("mercer plot components m iris-test.csv -o plot.svg");
        let words = words(&shell.read("plot.svg"));
        assert!(
            words.ends_with(&["setosa", "versicolor", "virginica"].map(String::from)),
            "{words:?}"
        );
        assert!(words.iter().any(|word| word.starts_with("component 2 (")), "{words:?}");
    }
    shell.run("mercer train iris.train -o svm");
    shell.refuse("mercer transform svm iris.test -o out", 1, &["kernel-pca", "c-svc"]);
    shell.refuse("mercer plot components svm iris.test -o out.svg", 1, &["kernel-pca", "c-svc"]);
}

#[test]
fn the_classifiers_predict_and_report() {
    let shell = Shell::new();
    for (machine, series, len) in
        [("kernel-lda", "eigenvalues", 2), ("perceptron --epochs 3", "mistakes", 3)]
    {
        let fit = shell.run(&format!(
            "mercer train iris.train -o m --machine {machine} --calibration platt --json"
        ));
        assert_eq!(fit.json()[series].as_array().unwrap().len(), len);
        assert!(shell.run("mercer inspect m").out.contains(series));
        let test = shell.run("mercer predict m iris.test --show probabilities --json").json();
        assert!(
            test["accuracy"].as_f64() > Some(0.85) && test["log_loss"].as_f64() < Some(0.4),
            "{test}"
        );
        shell.refuse("mercer bounds m iris.train", 1, &["support vector classifiers"]);
    }
}

#[test]
fn a_density_is_predicted_and_drawn() {
    let shell = Shell::new();
    shell.write("point.csv", "x,kind\n1,a\n1,b\n");
    shell.write("new.csv", "x,kind\n1,c\n201,d\n");
    let fit = shell
        .run("mercer train point.csv --label kind -o m --machine density --bandwidth 2 --json");
    assert_eq!(fit.json()["bandwidth"], 2.0);
    let peak = 0.5 / std::f64::consts::TAU.sqrt();
    assert_close(&shell.run("mercer predict m new.csv").numbers(), &[vec![peak], vec![0.0]], 1e-12);
    let logs = shell.run("mercer predict m new.csv --show log-densities").numbers();
    assert_close(&logs, &[vec![peak.ln()], vec![peak.ln() - 5000.0]], 1e-9);
    assert!(
        shell
            .run("mercer predict m new.csv --show densities --csv")
            .out
            .starts_with("density\n0.19")
    );
    assert_eq!(shell.run("mercer predict m new.csv --json").json()["mse"], json!(null));

    shell.run("mercer plot density m point.csv -o plot.svg");
    assert!(words(&shell.read("plot.svg")).contains(&"x".to_owned()));
    shell.run("cut -d, -f3,4 iris-train.csv > petals.csv && mercer train petals.csv -o m --machine density");
    shell.run("mercer plot density m petals.csv -o plot.svg");
    assert!(words(&shell.read("plot.svg")).iter().any(|word| word.starts_with("density from")));
    shell.run("mercer train iris.train -o m --machine density");
    shell.refuse("mercer plot density m iris.train -o out.svg", 1, &["1 or 2 columns", "has 4"]);
}
