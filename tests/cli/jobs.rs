//! Whole jobs on tables, from missing cells to a model that its user can defend.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::shell::{Shell, assert_close, project};

const LOANS: &str = "train.csv --label outcome --ignore id --impute median";

fn with_loans() -> Shell {
    let shell = Shell::new();
    for part in ["train", "test"] {
        let file = project(&format!("examples/data/loans-{part}.csv"));
        std::fs::copy(file, shell.path(&format!("{part}.csv"))).unwrap();
    }
    shell
}

fn number(report: &Value, key: &str) -> f64 {
    report[key].as_f64().unwrap_or_else(|| panic!("no {key} in {report}"))
}

fn normal(random: &mut ChaCha8Rng) -> f64 {
    (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0
}

/// A table with this `header`, and so many `rows` that `row` draws.
fn table(header: &str, rows: usize, seed: u64, row: impl Fn(&mut ChaCha8Rng) -> String) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..rows).fold(format!("{header}\n"), |text, _| text + &row(&mut random) + "\n")
}

#[test]
fn missing_cells_are_filled_with_what_training_saw() {
    let shell = Shell::new();
    shell.write("t.csv", "x,hue,label\n1,red,a\n?,red,a\n2,,a\n9,blue,b\n10,NA,b\n");
    shell.write("filled.csv", "x,hue,label\n1,red,a\n5.5,red,a\n2,-,a\n9,blue,b\n10,-,b\n");
    shell.refuse("mercer train t.csv -o m", 1, &["--impute", "--missing skip"]);
    assert!(shell.run("mercer train t.csv --impute median -o m").err.contains("3 missing cells"));
    shell.run("mercer train filled.csv -o plain");
    let scores = |model, file| shell.run(&format!("mercer predict {model} {file} --show scores"));
    assert_close(&scores("m", "t.csv").numbers(), &scores("plain", "filled.csv").numbers(), 1e-9);
    let report = shell.run("mercer inspect m --json").json();
    assert_eq!(
        (&report["imputed_values"][0], &report["features"][1]["levels"]),
        (&json!(5.5), &json!(["", "blue", "red"]))
    );

    // A column that was complete in training may lack cells later.
    shell.run("mercer train filled.csv --impute mean -o m");
    shell.write("new.csv", "hue,x\n,NA\nred,5.5\n");
    let unseen = shell.run("echo hue,x > z.csv; echo pink,5.5 >> z.csv; mercer predict m z.csv --unseen zeros --show scores");
    assert_eq!(scores("m", "new.csv").numbers()[0], unseen.numbers()[0]);
    assert_eq!(shell.run("mercer predict m new.csv --missing skip").out, "NA\na\n");
    shell.refuse("mercer predict plain new.csv", 1, &["missing"]);
    shell.refuse("mercer export m -o e", 1, &["missing cells"]);
}

#[test]
fn the_positive_class_decides_the_metrics_and_the_threshold() {
    let shell = with_loans();
    shell.run("sed s/,bad$/,zbad/ train.csv > renamed.csv");
    let validate = |data: &str, more| {
        shell.run(&format!("mercer cross-validate {data} --scale standard {more} --json")).json()
    };
    let (named, usual) = (validate(LOANS, "--positive-class bad"), validate(LOANS, ""));
    let renamed = validate(&LOANS.replace("train", "renamed"), "");
    assert_eq!(
        (&named["positive_class"], &usual["positive_class"]),
        (&json!("bad"), &json!("good"))
    );
    assert!(number(&named, "average_precision") < number(&usual, "average_precision") - 0.05);
    for key in ["f1", "auc", "average_precision"] {
        assert!((number(&named, key) - number(&renamed, key)).abs() < 0.002, "{key}");
    }
    shell.refuse(&format!("mercer train {LOANS} --positive-class baad -o m"), 2, &["`bad`"]);

    shell.run(&format!("mercer train {LOANS} --scale standard --calibration platt -o m"));
    for (flag, output, sign) in
        [("threshold", "probabilities", 1.0), ("score-threshold", "scores", -1.0)]
    {
        let values = shell.run(&format!("mercer predict m test.csv --show {output}")).numbers();
        let labels =
            shell.run(&format!("mercer predict m test.csv --positive-class bad --{flag} 0.2")).out;
        let expected = values.iter().map(|row| if sign * row[0] >= 0.2 { "bad" } else { "good" });
        assert!(labels.lines().eq(expected), "{flag}");
    }
    shell.run("mercer train iris.train -o iris");
    shell.refuse(
        "mercer predict iris iris.test --threshold 0.2",
        2,
        &["score-threshold", "calibration"],
    );
    shell.refuse("mercer predict iris iris.test --score-threshold 0", 2, &["two classes"]);
}

#[test]
fn tuning_for_costs_beats_no_tuning_and_either_constant_answer() {
    let shell = with_loans();
    let cost = |command: &str| {
        let said = shell.run(&format!("mercer {command} {LOANS} --class-weight bad=5 -o m")).err;
        let report = shell.run("mercer predict m test.csv --json").json();
        let [missed, refused] =
            [(0, 1), (1, 0)].map(|(a, b)| report["confusion"][a][b].as_f64().unwrap());
        assert!((number(&report, "cost") - (5.0 * missed + refused) / 400.0).abs() < 1e-12);
        (5.0 * missed + refused, said)
    };
    let bad = shell.read("test.csv").matches(",bad").count() as f64;
    let rivals = [cost("train").0, 5.0 * bad, 400.0 - bad];
    for search in ["--metric cost", "--metric cost --search-threshold"] {
        let (tuned, said) = cost(&format!("tune {search}"));
        assert!(rivals.iter().all(|&rival| tuned < rival), "{search}: {tuned} against {rivals:?}");
        assert!(!said.contains("warning"), "{said}");
    }
    assert!(cost("tune --grid C=1 --scale range").1.contains("use the metric cost"));
}

#[test]
fn a_search_for_auc_keeps_good_labels_or_warns() {
    let shell = Shell::new();
    shell.run("(echo x,label; seq 1 5 | sed 's/$/,a/'; seq 11 20 | sed 's/$/,b/') > t.csv");
    for grid in ["", "--grid C=10^-6,10^-5,...,10^2 --kernel linear"] {
        let ran = shell.run(&format!("mercer tune t.csv --metric auc {grid} -o m"));
        assert_eq!(shell.run("mercer predict m t.csv --json").json()["accuracy"], 1.0);
        assert!(!ran.err.contains("one class"));
    }
    let tune = "mercer tune t.csv --metric auc --kernel linear --grid C=1e-6,1e-5 -o m";
    assert!(shell.run(tune).err.contains("the winner predicts one class"));
    // Each fold's offset is its own, but the threshold is between the classes in all of them.
    let tune = "mercer tune t.csv --metric auc --kernel linear --grid C=0.005 --search-threshold -o m --json";
    assert!(shell.run(tune).json()["best"]["score-threshold"].is_number());
    assert_eq!(shell.run("mercer predict m t.csv --json").json()["accuracy"], 1.0);
    let plateau =
        shell.run("mercer tune t.csv --kernel linear --grid C=1,10,100,1000,10000 -o m --json");
    assert_eq!(plateau.json()["best"]["C"], 100);
}

#[test]
fn search_rest_tunes_each_point_of_a_grid_as_if_it_were_alone() {
    let shell = Shell::new();
    let both = shell
        .run("mercer tune iris.train --grid machine=c-svc,kernel-lda --search-rest -o m --json")
        .json();
    for machine in ["c-svc", "kernel-lda"] {
        let alone =
            shell.run(&format!("mercer tune iris.train --machine {machine} -o m --json")).json();
        let own = both["trials"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|trial| trial["options"]["machine"] == machine);
        let scores = |trial: &Value| trial["score"].clone();
        assert!(
            own.map(scores).eq(alone["trials"].as_array().unwrap().iter().map(scores)),
            "{machine}"
        );
    }
    shell.refuse("mercer tune iris.train --search-rest -o n", 2, &["--grid"]);
}

#[test]
fn labels_that_look_like_targets_get_their_warning_first() {
    let shell = Shell::new();
    shell.write("t.csv", table("x,label", 40, 1, |random| format!("{0},{0:.2}", normal(random))));
    let said = shell.run("mercer tune t.csv --grid C=1 --folds 2 -o m").err;
    assert!(said.find("epsilon-svr").unwrap() < said.find("tried").unwrap(), "{said}");
    assert_eq!(said.matches("epsilon-svr").count(), 1);
}

#[test]
fn the_outer_score_of_noise_is_chance_though_the_inner_one_is_not() {
    let shell = Shell::new();
    let (mut inner, mut outer) = (0.0, 0.0);
    for seed in 0..4 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let row = |row: usize| {
            let pairs = (1..=2000).map(|at| format!(" {at}:{:.2}", random.random::<f64>()));
            pairs.fold((row % 2).to_string(), |line, pair| line + &pair) + "\n"
        };
        shell.write("noise", (0..60).map(row).collect::<String>());
        let report = shell.run("mercer tune noise --outer-folds 5 --scale none -o m --json").json();
        let folds = Vec::from_iter(
            report["outer_fold_scores"].as_array().unwrap().iter().map(|s| s.as_f64().unwrap()),
        );
        let mean = folds.iter().sum::<f64>() / 5.0;
        let error =
            (folds.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / 4.0 / 5.0).sqrt();
        assert_close(
            &[vec![number(&report, "outer_score"), number(&report, "outer_standard_error")]],
            &[vec![mean, error]],
            1e-12,
        );
        (inner, outer) = (inner + number(&report, "score") / 4.0, outer + mean / 4.0);
    }
    // The standard error of 240 coin tosses is 0.032.
    assert!((outer - 0.5).abs() < 0.08 && inner > outer, "{inner} and {outer}");
    shell.refuse("mercer tune iris.train --outer-folds 1 -o n", 2, &["2 or more"]);
}

#[test]
fn repeated_folds_begin_with_the_usual_ones() {
    let shell = with_loans();
    let validate = |more| {
        shell.run(&format!("mercer cross-validate {LOANS} --scale range {more} --json")).json()
    };
    let (once, thrice) = (validate("-o once"), validate("--repeats 3 -o thrice"));
    let [first, all] =
        [&once, &thrice].map(|report| report["fold_scores"]["accuracy"].as_array().unwrap());
    assert!(all.len() == 15 && all[..5] == first[..] && all[5..10] != first[..]);
    let mean = all.iter().map(|score| score.as_f64().unwrap()).sum::<f64>() / 15.0;
    assert!((number(&thrice, "accuracy") - mean).abs() < 1e-12);
    assert_eq!(shell.read("once"), shell.read("thrice"));
    let tuned = shell
        .run(&format!("mercer tune {LOANS} --scale range --grid C=1 --repeats 3 -o m --json"))
        .json();
    assert_eq!((&tuned["score"], &tuned["trials"][0]["rows"]), (&thrice["accuracy"], &json!(600)));
}

#[test]
fn predict_gives_the_metrics_of_cross_validation() {
    let shell = with_loans();
    // With the test rows as the second of two folds, that fold's fit is the model's.
    shell.run("(cat train.csv; tail -n +2 test.csv) > all.csv; (yes 1 | head -600; yes 2 | head -400) > folds");
    let regression =
        "train.csv --label amount --ignore id --impute mean --machine epsilon-svr --interval 0.8";
    let classes = "train.csv --label branch --ignore id --impute mean";
    for flags in [&format!("{LOANS} --calibration platt --class-weight bad=2"), regression, classes]
    {
        let flags = format!("{flags} --scale standard --tolerance 1e-8");
        let all = flags.replace("train.csv", "all.csv");
        let validated =
            shell.run(&format!("mercer cross-validate {all} --folds-from folds --json")).json();
        let predicted = shell
            .run(&format!("mercer train {flags} -o m && mercer predict m test.csv --json"))
            .json();
        for (key, scores) in validated["fold_scores"].as_object().unwrap() {
            assert!(
                (number(&predicted, key) - scores[1].as_f64().unwrap()).abs() < 1e-6,
                "{key} of {flags}"
            );
        }
        assert_eq!(predicted["confusion"].is_array(), !flags.contains("svr"));
    }
}

#[test]
fn anomalies_are_validated_tuned_and_evaluated() {
    let shell = Shell::new();
    let row = |random: &mut ChaCha8Rng| match random.random_bool(0.05) {
        true => format!(
            "{},{},fault",
            random.random_range(-9.0..9.0),
            random.random_range(-900.0..900.0)
        ),
        false => format!("{},{},fine", normal(random), 100.0 * normal(random)),
    };
    shell.write("train.csv", table("x,y,label", 400, 1, row));
    shell.write("test.csv", table("x,y,label", 400, 2, row));
    for machine in ["one-class", "density"] {
        let tuned =
            shell.run(&format!("mercer tune train.csv --machine {machine} -o m --json")).json();
        assert!(tuned["metric"] == "auc" && number(&tuned, "score") > 0.9);
        let report = shell.run("mercer predict m test.csv --json").json();
        assert!(report["positive_class"] == "fault" && number(&report, "auc") > 0.9, "{report}");
        // The same anomalies, however they are written.
        for (fault, fine, flag) in
            [("-1", "1", ""), ("1", "0", ""), ("1", "-1", "--positive-class 1")]
        {
            let line = format!(
                "sed 's/fault/{fault}/; s/fine/{fine}/' test.csv | mercer predict m - {flag} --json"
            );
            assert_eq!(shell.run(&line).json()["average_precision"], report["average_precision"]);
        }
        let flipped = shell.run("mercer predict m test.csv --positive-class fine --json").json();
        assert!((number(&flipped, "auc") + number(&report, "auc") - 1.0).abs() < 1e-9);
    }
    shell.run("mercer tune train.csv --machine one-class --metric f1 --search-threshold -o m");
    assert!(number(&shell.run("mercer predict m test.csv --json").json(), "f1") > 0.7);

    shell.run("grep -v fault train.csv | cut -d, -f1,2 > fine.csv; grep -v fault test.csv | cut -d, -f1,2 > new.csv");
    shell.run("mercer tune fine.csv --machine one-class --nu 0.1 -o m");
    let rejected = shell.run("mercer predict m new.csv").out.matches("-1").count();
    assert!((20..75).contains(&rejected), "{rejected}");
    shell.refuse(
        "mercer tune fine.csv --machine one-class --metric auc -o n",
        2,
        &["needs labels"],
    );
    let tuned = shell.run("mercer tune fine.csv --machine density -o m --json").json();
    let truth = -(200.0 * std::f64::consts::PI).ln() - 1.0;
    assert!(
        tuned["metric"] == "log-density" && (number(&tuned, "score") - truth).abs() < 0.3,
        "{tuned}"
    );
    assert!(
        (number(&shell.run("mercer predict m new.csv --json").json(), "log_density") - truth).abs()
            < 0.3
    );
}

#[test]
fn one_class_keeps_to_nu_where_a_row_repeats() {
    let shell = Shell::new();
    let row = |random: &mut ChaCha8Rng| match random.random_bool(0.3) {
        true => "-1.5,-1.5".to_owned(),
        false => format!("{},{}", normal(random), normal(random)),
    };
    shell.write("t.csv", table("x,y", 1000, 3, row));
    for nu in [0.02, 0.03, 0.05, 0.08, 0.1, 0.15, 0.2] {
        let labels = shell.run(&format!(
            "mercer train t.csv --machine one-class --nu {nu} -o m && mercer predict m t.csv"
        ));
        assert!(labels.out.matches("-1").count() as f64 <= 1000.0 * nu, "{nu}");
    }
}

#[test]
fn importance_ranks_the_tables_own_columns() {
    let shell = with_loans();
    shell.run(&format!("mercer train {LOANS} --scale standard -o m"));
    let report = shell.run("mercer importance m test.csv --metric auc --json").json();
    let features = report["features"].as_array().unwrap();
    assert_eq!(report["score"], shell.run("mercer predict m test.csv --json").json()["auc"]);
    assert!(
        features.len() == 7
            && features.is_sorted_by(|a, b| number(a, "importance") >= number(b, "importance"))
    );
    let errors = |name: &str| {
        let feature = features.iter().find(|feature| feature["name"] == name).unwrap();
        number(feature, "importance") / number(feature, "standard_error")
    };
    assert!(
        errors("arrears") > 3.0 && errors("job") > 2.0 && errors("branch").abs() < 2.0,
        "{report}"
    );
    let csv = shell.run("mercer importance m test.csv --metric auc --csv --threads 1").out;
    assert_eq!(
        csv.lines().nth(1).unwrap().split(',').nth(1).unwrap().parse(),
        Ok(number(&features[0], "importance"))
    );
    shell.refuse("cut -d, -f1-8 test.csv | mercer importance m -", 1, &["no row has a label"]);
    let petals = shell.run("mercer train iris.train -o m && mercer importance m iris.test").out;
    assert!(petals.lines().nth(1).unwrap().starts_with("3 "), "{petals}");
}

#[test]
fn intervals_cover_what_they_promise() {
    let shell = Shell::new();
    let friedman = |random: &mut ChaCha8Rng| {
        let x: [f64; 5] = std::array::from_fn(|_| random.random());
        let y = 10.0 * (std::f64::consts::PI * x[0] * x[1]).sin()
            + 20.0 * (x[2] - 0.5).powi(2)
            + 10.0 * x[3]
            + 5.0 * x[4];
        x.iter().fold((y + normal(random)).to_string(), |line, x| format!("{line},{x}"))
    };
    shell.write("train.csv", table("label,a,b,c,d,e", 2000, 1, friedman));
    shell.write("test.csv", table("label,a,b,c,d,e", 5000, 2, friedman));
    shell.run("mercer train train.csv --machine epsilon-svr -C 10 --interval 0.9 -o m");
    let truths = shell.run("tail -n +2 test.csv | cut -d, -f1").numbers();
    for (flag, level) in [("--show intervals", 0.9), ("--interval 0.5", 0.5)] {
        let ends = shell.run(&format!("mercer predict m test.csv {flag}")).numbers();
        let covered = ends
            .iter()
            .zip(&truths)
            .filter(|(ends, y)| (ends[0]..=ends[1]).contains(&y[0]))
            .count() as f64
            / 5000.0;
        assert!((covered - level).abs() < 0.03, "{covered} at {level}");
        assert_eq!(
            shell.run(&format!("mercer predict m test.csv {flag} --json")).json()["coverage"],
            covered
        );
    }
    assert!(
        shell
            .run("mercer predict m test.csv --interval 0.8 --csv")
            .out
            .starts_with("prediction,lower,upper\n")
    );
    shell.refuse("mercer predict m test.csv --interval 0.9999", 2, &["too few"]);
    shell.run("mercer train iris.train --machine nu-svr -o plain");
    shell.refuse(
        "mercer predict plain iris.test --interval 0.9",
        2,
        &["train it with the option interval"],
    );
}

#[test]
fn several_targets_are_their_separate_fits() {
    let shell = Shell::new();
    let row = |random: &mut ChaCha8Rng| {
        let [x, y] = [(); 2].map(|()| normal(random));
        let word = |is_so| if is_so { "yes" } else { "no" };
        format!("{x},{y},{},{},{},{}", x * y, x.sin(), word(x > 0.5), word(x * y > 0.0))
    };
    shell.write("t.csv", table("x,y,product,sine,right,same", 120, 1, row));
    for (machine, [first, second], others) in
        [("epsilon-svr", ["product", "sine"], "5-6"), ("c-svc", ["right", "same"], "3-4")]
    {
        let scores = |labels: &str, unused: &str| {
            let flags = format!(
                "--machine {machine} --label {labels} --ignore {others}{unused} --tolerance 1e-8"
            );
            let validated = shell
                .run(&format!("mercer cross-validate t.csv {flags} --folds 120 --json"))
                .json();
            let ran = shell.run(&format!(
                "mercer train t.csv {flags} -o m && mercer predict m t.csv --show scores"
            ));
            (ran.numbers(), number(&validated, if machine == "c-svc" { "f1" } else { "r2" }))
        };
        let (a, b) = (scores(first, &format!(",{second}")), scores(second, &format!(",{first}")));
        let both = scores(&format!("{first},{second}"), "");
        assert_close(
            &both.0,
            &Vec::from_iter(a.0.iter().zip(&b.0).map(|(a, b)| vec![a[0], b[0]])),
            1e-5,
        );
        assert!((both.1 - a.1.midpoint(b.1)).abs() < 1e-5);
    }
    let csv = shell.run("mercer predict m t.csv --csv").out;
    assert!(csv.starts_with("prediction right,prediction same\n") && csv.contains("\nyes,no\n"));
    shell.refuse(
        "mercer train t.csv --label 3-4 --ignore 5-6 -o n",
        1,
        &["two classes", "epsilon-svr"],
    );
    shell.refuse("mercer train t.csv --label 5-last --machine nu-svc -o n", 2, &["c-svc"]);

    shell.write("lists", "2,7 1:1 2:1\n2 1:1\n7 2:1\n 3:1\n".repeat(5));
    let ran = shell.run("mercer tune lists -o m && mercer predict m lists --csv");
    assert!(
        ran.out.starts_with("prediction 2,prediction 7\n1,1\n1,0\n0,1\n0,0\n")
            && ran.err.contains("(40/40)")
    );
    shell.refuse("printf '1 1:1\\n2:1\\n' | mercer train - -o n", 1, &["line 2", "no label"]);
}

#[test]
fn held_out_predictions_come_with_their_ids_and_labels() {
    let shell = Shell::new();
    shell.write("t.csv", "id,x,kind\n=1+1,0,a\nq,1,a\nr,,b\ns,8,b\nt,9,b\n");
    shell.run("mercer cross-validate t.csv --label last --ignore id --missing skip --folds 2 --csv --keep id -o p");
    assert_eq!(shell.read("p"), "id,actual,prediction\n'=1+1,a,a\nq,a,a\nr,NA,NA\ns,b,b\nt,b,b\n");
}

#[test]
fn messages_name_what_was_probably_meant() {
    let shell = Shell::new();
    shell.write("t.csv", "x,label\n0,'-1'\n1,'1'\n");
    shell.refuse("mercer train t.csv --class-weight 1=5 -o m", 2, &["`'1'`", "part of a name"]);
    shell.refuse("mercer train t.csv --machine spoc-svc -o m", 2, &["`crammer-singer`"]);
    shell.refuse("mercer train t.csv --ignore 2-1 -o m", 2, &["backwards"]);
    let said =
        shell.run("mercer train t.csv -o m && sed '2,$s/$/./' t.csv | mercer predict m -").err;
    assert!(said.contains("such as `'-1'.`") && said.contains("did you mean `'-1'`"), "{said}");
    shell.write("t.csv", "job,label\n?,a\nclerk,b\n");
    shell.refuse("mercer train t.csv -o n", 1, &["--categorical 1", "--impute"]);
}

#[test]
fn curves_and_residuals_are_drawn_with_names_as_text() {
    let shell = with_loans();
    shell.run("sed -i 's/,bad$/,<b>\\&/' train.csv test.csv");
    shell.run(&format!("mercer train {LOANS} --scale standard --positive-class '<b>&' -o m"));
    shell.run("mercer train train.csv --label amount --ignore id --impute mean --machine nu-svr --interval 0.9 -o r");
    let report = shell.run("mercer predict m test.csv --json").json();
    let auc = format!("auc {:.3}", number(&report, "auc"));
    for (plot, expected) in [
        ("roc m", [&*auc, "<b>&"]),
        ("precision-recall m", ["average-precision", "<b>&"]),
        ("residuals r", ["coverage", "interval 0.9"]),
    ] {
        let svg = shell.run(&format!("mercer plot {plot} test.csv -o -")).out;
        let document = roxmltree::Document::parse(&svg).unwrap();
        let text: String = document
            .descendants()
            .filter(|node| node.is_text())
            .filter_map(|node| node.text())
            .collect();
        assert!(expected.iter().all(|words| text.contains(words)), "{plot}: {text}");
    }
    shell.refuse("mercer plot residuals m test.csv -o p.svg", 2, &["regression"]);
    shell.refuse("mercer plot roc r test.csv -o p.svg", 2, &["classifiers"]);
}
