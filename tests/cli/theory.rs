//! Learning theory and plots from the command line.

use std::fmt::Write;

use serde_json::json;

use crate::shell::Shell;

/// The text of each of an SVG's `<text>` elements, from a parser that refuses bad XML.
fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let nodes = document.descendants().filter(|node| node.has_tag_name("text"));
    nodes.map(|node| node.text().unwrap_or_default().trim().to_owned()).collect()
}

/// The centres of an SVG's circles that have this `fill`.
fn circles(svg: &str, fill: &str) -> Vec<[f64; 2]> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let is_wanted = |node: &roxmltree::Node| {
        node.has_tag_name("circle") && node.attribute("fill") == Some(fill)
    };
    let centre =
        |node: roxmltree::Node| ["cx", "cy"].map(|at| node.attribute(at).unwrap().parse().unwrap());
    document.descendants().filter(is_wanted).map(centre).collect()
}

/// The colour of the last filled rectangle that covers a point.
fn colour_at(svg: &str, [x, y]: [f64; 2]) -> String {
    let document = roxmltree::Document::parse(svg).unwrap();
    let covers = |node: &roxmltree::Node| {
        let [left, top, width, height] = ["x", "y", "width", "height"]
            .map(|at| node.attribute(at).unwrap().parse::<f64>().unwrap());
        node.attribute("fill") != Some("none")
            && (left..left + width).contains(&x)
            && (top..top + height).contains(&y)
    };
    let mut rectangles = document.descendants().filter(|node| node.has_tag_name("rect"));
    rectangles.rfind(covers).unwrap().attribute("fill").unwrap().to_owned()
}

const BLUE: &str = "#0072B2";

#[test]
fn a_models_bounds_come_as_text_and_as_json() {
    let shell = Shell::new();
    shell.write("line", "0 1:-4\n0 1:0\n1 1:2\n1 1:4\n");
    shell.run("mercer train line -o model --kernel linear");
    let bounds = shell.run("mercer bounds model line --delta 0.1 --json").json()["bounds"].take();
    let bits = 8.0 * shell.path("model").metadata().unwrap().len() as f64;
    assert!(
        (bounds[0]["value"].as_f64().unwrap() - (bits * 2f64.ln() + 10f64.ln()) / 4.0).abs() < 1e-9
    );
    assert_eq!([&bounds[2]["name"], &bounds[2]["estimate"]], [&json!("margin"), &json!(true)]);
    assert_eq!([&bounds[3]["value"], &bounds[3]["radius"]], [&json!(0.5), &json!(null)]);
    assert!(shell.run("mercer bounds model line").out.contains("(vacuous, an estimate)\n"));
    shell.refuse("mercer bounds model iris.train", 1, &["trained on"]);
    shell.refuse("mercer bounds model line --delta 95", 2, &["delta is 95"]);
}

#[test]
fn formulas_and_geometry_need_no_model() {
    let shell = Shell::new();
    shell.write("points", "0 1:0\n0 1:6 2:8\n0 1:3 2:4\n");
    for (line, key, expected) in [
        ("countable --rows 500 --prior 0.0009765625", "value", 0.0198544),
        ("vc --rows 100 --training-error 0.1 --vc-dimension 50 --delta 0.01", "value", 1.2194024),
        ("margin --rows 5e4 --training-error 0.03 --radius 2 --margin 0.3", "value", 0.1198731),
        ("support-vectors --rows 200 --support-vectors 30", "value", 0.15),
        ("vc-dimension --kernel linear --columns 7", "vc_dimension", 8.0),
        ("radius points --kernel linear", "radius", 5.0),
        (
            "claimed-confidence --rows 3e18 --classes 2 --epsilon 0.5 --c-prime 4 --covering-factor 0.3 --covering-exponent 1.5",
            "claimed_confidence",
            0.9787829,
        ),
    ] {
        let found = shell.run(&format!("mercer theory {line} --json")).json()[key].as_f64();
        assert!((found.unwrap() - expected).abs() < 1e-6, "{line}");
    }
    assert_eq!(
        shell.run("mercer theory vc-dimension --columns 2 --json").json()["vc_dimension"],
        "inf"
    );
    let covering = shell.run("mercer theory covering points --kernel linear --json").json();
    assert_eq!(covering, json!({ "radii": [10.0, 5.0, 0.0], "exponent": null, "factor": null }));
    assert_eq!(
        shell.run("mercer kernel points --kernel linear --distances").out,
        "0 10 5\n10 0 5\n5 5 0\n"
    );
}

#[test]
fn theory_can_choose_the_options() {
    let shell = Shell::new();
    let row = |row: i32| format!("{} 1:{}\n", i32::from(row.abs() > 100), f64::from(row) / 100.0);
    shell.write("ends", String::from_iter((-200..200).map(row)));
    let choose = "mercer minimize-risk ends -o model --kernel polynomial --coef0 1 --json --grid";
    assert_eq!(
        shell.run(&format!("{choose} degree=1,2,...,4")).json()["best"],
        json!({ "degree": 2.0 })
    );
    assert_eq!(shell.run("mercer inspect model --json").json()["options"]["degree"], "2");
    shell.refuse(&format!("{choose} degree=1,2 --grid C=1"), 2, &["one --grid"]);
    shell.refuse("mercer minimize-risk iris.train -o other --grid C=1,2", 1, &["two classes"]);

    assert!(!shell.run("mercer train ends -o model --schedule 4,0.5").err.contains("warning"));
    assert_eq!(shell.run("mercer inspect model --json").json()["options"]["C"], "0.1");
    assert!(
        shell.run("mercer train ends -o model --schedule 4,1").err.contains("0 < beta < 1/alpha")
    );
    shell.refuse("mercer train ends -o other --schedule 4", 2, &["FACTOR,BETA"]);
    shell.refuse("mercer train ends -o other --schedule 4,0.5 -C 1", 2, &["C is set"]);
}

#[test]
fn regions_keep_names_as_text_and_rows_in_their_regions() {
    let (shell, mut table) = (Shell::new(), "</text>,y,class\n".to_owned());
    let mut names: Vec<String> = ('c'..='z').map(String::from).collect();
    names.extend(["<a&b>".to_owned(), "bell\u{7}\u{ffff}".to_owned()]);
    for (row, (class, name)) in
        (0..4).flat_map(|row| names.iter().enumerate().map(move |class| (row, class)))
    {
        let [x, y] = [class % 6 * 10 + row % 2, class / 6 * 10 + row / 2];
        writeln!(table, "{x},{y},{name}").unwrap();
    }
    shell.write("grid.csv", table);
    shell.run("mercer train grid.csv -o model --gamma 0.02");
    let svg = shell.run("mercer plot regions model grid.csv -o -").out;
    let texts = texts(&svg);
    for name in names[..25].iter().map(String::as_str).chain(["bell\\u{7}\u{fffd}"]) {
        assert_eq!(
            texts.iter().filter(|text| *text == name).count(),
            2 + usize::from(name == "y"),
            "{name}"
        );
    }
    assert!(texts.contains(&"</text>".to_owned()));

    shell.write("two", "0 1:0 2:0\n0 1:1 2:9\n1 1:5 2:0\n1 1:9 2:9\n0 1:0 2:4\n");
    shell.run("mercer train two -o model --kernel linear");
    let svg = shell.run("mercer plot regions model two -o -").out;
    let (rows, rings) = (circles(&svg, BLUE), circles(&svg, "none"));
    assert!(rows[..3].iter().all(|&row| colour_at(&svg, row) == "#B7D7E9"));
    // The class's row that is nearest the other class is a support vector.
    let nearest = rows[..3].iter().max_by(|a, b| a[0].total_cmp(&b[0])).unwrap();
    assert!(rings.contains(nearest) && !rows[..3].iter().all(|row| rings.contains(row)));

    let row = |row: i32| format!("{} 1:{row} 2:{}\n", row % 2, row % 2 * 9000 + row % 7);
    shell.write("alternating", String::from_iter((0..5000).map(row)));
    shell.run("mercer train alternating -o model --kernel linear --scale range");
    let svg = shell.run("mercer plot regions model alternating -o -").out;
    assert!((900..1100).contains(&circles(&svg, BLUE).len()) && svg.contains("a sample"));

    shell.run("mercer train iris.train -o model");
    shell.refuse("mercer plot regions model iris.train -o a.svg", 2, &["--features", "1, 2, 3, 4"]);
    shell.refuse("mercer plot regions model iris.train --features 1,2 -o a.png", 2, &["SVG"]);
    shell.refuse("mercer plot reliability model iris.test -o a.svg", 1, &["calibration"]);
}

#[test]
fn the_heat_map_is_darkest_at_the_best_score() {
    let shell = Shell::new();
    for (metric, best) in [("accuracy", "0.75"), ("mse", "0.25")] {
        let trial =
            |cost, score| json!({ "options": { "C": cost }, "score": score, "complete": true });
        let trials = [trial(1, Some(0.25)), trial(2, Some(0.75)), trial(3, None)];
        shell.write(
            "report",
            json!({ "metric": metric, "best": { "C": 1 }, "trials": trials }).to_string(),
        );
        let svg = shell.run("mercer plot search report -o -").out;
        let across = if best == "0.25" { [150.0, 400.0] } else { [400.0, 150.0] };
        assert_eq!(across.map(|x| colour_at(&svg, [x, 300.0])), ["#102A70", "#F7F4D6"]);
        assert_eq!(colour_at(&svg, [650.0, 300.0]), "#FFFFFF");
    }
    shell.refuse("mercer plot search report --axes C,gamma -o a.svg", 2, &["options: C"]);
    shell.refuse("mercer plot search iris.train -o a.svg", 1, &["mercer tune --json"]);
}

#[test]
fn reliability_shows_probabilities_that_do_not_come_true() {
    let shell = Shell::new();
    let rows = |flip| {
        String::from_iter((0..40).map(|row| format!("{} 1:{}\n", (row + flip) % 2, row % 2)))
    };
    shell.write("same", rows(0));
    shell.write("flipped", rows(1));
    shell.run("mercer train same -o model --calibration platt");
    for (file, is_rising) in [("same", true), ("flipped", false)] {
        let svg = shell.run(&format!("mercer plot reliability model {file} -o -")).out;
        let [low, high, _legend] = circles(&svg, BLUE)[..] else { panic!("{svg}") };
        assert!(low[0] < high[0] && (high[1] < low[1]) == is_rising);

        // Wilson's interval for 0 of 20 runs from 0 to 0.161.
        let line = svg.lines().find(|line| line.contains("#56B4E9")).unwrap();
        let ends = line
            .split(',')
            .skip(1)
            .map(|rest| rest.split(' ').next().unwrap().parse::<f64>().unwrap());
        let length = ends.reduce(|from, to| (from - to).abs()).unwrap();
        assert!((length / (high[1] - low[1]).abs() - 0.161).abs() < 0.005, "{line}");
    }
}

#[test]
fn a_learning_curve_tells_seen_rows_from_unseen() {
    let shell = Shell::new();
    let svg = shell.run("mercer plot learning-curve iris.train --gamma 50 --metric mcc -o -").out;
    assert!(texts(&svg).contains(&"mcc".to_owned()));
    // So narrow a kernel is right on every row that it saw, and on more others the more it sees.
    let (training, held_out) = (circles(&svg, "#E69F00"), circles(&svg, BLUE));
    assert!(training.len() == 8 && training.iter().all(|point| point[1] == training[0][1]));
    assert!(
        held_out.iter().all(|point| point[1] > training[0][1]) && held_out[7][1] < held_out[0][1]
    );
    shell.refuse("mercer plot learning-curve iris.train --metric mse -o a.svg", 2, &["regression"]);
}
