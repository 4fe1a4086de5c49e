//! String kernels against their definitions, and machines on strings against the KKT checker.

use std::collections::HashMap;

use mercer::internal::{Overrides, Rung};
use mercer::{Data, Examples, Folds, Kernel, Metric, Row, Search, Table};
use ndarray::{Array2, s};
use rand::Rng;

use crate::formulas;
use crate::kkt;
use crate::support::*;

/// A string's features, by the word that each stands for and its position, if that counts.
type Features = HashMap<(Vec<char>, usize), f64>;

/// A kernel's expression, and its features of a string of letters.
type Definition = (&'static str, fn(&[char]) -> Features);

/// Between them, the mismatch and subsequence kernels are computed in both ways.
const DEFINITIONS: [Definition; 10] = [
    ("spectrum(length=1)", |x| neighbours(x, 1, 0)),
    ("spectrum(length=3)", |x| neighbours(x, 3, 0)),
    ("mismatch(length=4, mismatches=1, alphabet=4)", |x| neighbours(x, 4, 1)),
    ("mismatch(length=3, mismatches=2, alphabet=4)", |x| neighbours(x, 3, 2)),
    ("mismatch(length=7, mismatches=2, alphabet=4)", |x| neighbours(x, 7, 2)),
    ("subsequence(length=1, decay=1)", |x| subsequences(x, 1, 1.0)),
    ("subsequence(length=3, decay=0.7)", |x| subsequences(x, 3, 0.7)),
    ("subsequence(length=5, decay=0.8)", |x| subsequences(x, 5, 0.8)),
    ("weighted_degree(length=1)", |x| placed(x, 1)),
    ("weighted_degree(length=4)", |x| placed(x, 4)),
];

const LETTERS: [char; 4] = ['a', 'A', 'é', '文'];

/// Each substring counts for every word within so many `mismatches` of it.
fn neighbours(x: &[char], length: usize, mismatches: usize) -> Features {
    fn spell(word: Vec<char>, rest: &[char], spare: usize, all: &mut Features) {
        let Some((&own, rest)) = rest.split_first() else {
            return *all.entry((word, 0)).or_default() += 1.0;
        };
        for letter in LETTERS.into_iter().filter(|&letter| letter == own || spare > 0) {
            spell([&word[..], &[letter]].concat(), rest, spare - usize::from(letter != own), all);
        }
    }
    let mut all = Features::new();
    x.windows(length).for_each(|substring| spell(Vec::new(), substring, mismatches, &mut all));
    all
}

fn subsequences(x: &[char], length: usize, decay: f64) -> Features {
    let mut choices = Vec::from_iter((0..x.len()).map(|first| vec![first]));
    for _ in 1..length {
        let longer = |head: &Vec<usize>| {
            Vec::from_iter(
                (head[head.len() - 1] + 1..x.len()).map(|at| [&head[..], &[at]].concat()),
            )
        };
        choices = choices.iter().flat_map(longer).collect();
    }
    let mut all = Features::new();
    for places in choices {
        let (word, span) = (places.iter().map(|&at| x[at]), places[length - 1] - places[0] + 1);
        *all.entry((word.collect(), 0)).or_default() += decay.powi(span as i32);
    }
    all
}

fn placed(x: &[char], degree: usize) -> Features {
    let weight = |k: usize| (2.0 * (degree - k + 1) as f64 / (degree * (degree + 1)) as f64).sqrt();
    let of_length =
        |k| x.windows(k).enumerate().map(move |(at, word)| ((word.to_vec(), at), weight(k)));
    (1..=degree).flat_map(of_length).collect()
}

fn gram(features: fn(&[char]) -> Features, left: &[String], right: &[String]) -> Array2<f64> {
    let [left, right] = [left, right].map(|strings| {
        Vec::from_iter(strings.iter().map(|string| features(&Vec::from_iter(string.chars()))))
    });
    Array2::from_shape_fn((left.len(), right.len()), |(i, j)| {
        left[i].iter().filter_map(|(word, own)| Some(own * right[j].get(word)?)).sum()
    })
}

fn normalized(gram: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(gram.dim(), |(i, j)| {
        gram[(i, j)] / (gram[(i, i)] * gram[(j, j)]).sqrt().max(1e-300)
    })
}

/// Strings of up to `longest` letters, some of them empty, in which a class's own letter is commoner.
fn strings_for(set: &Set, longest: usize) -> Vec<String> {
    let mut rng = rng(set.y.len() as u64);
    let mut string = |&class: &f64| {
        let lengths = if rng.random_bool(0.1) { 0..=2 } else { longest * 3 / 4..=longest };
        let len = rng.random_range(lengths);
        String::from_iter(
            (0..len)
                .map(|_| *LETTERS.get(rng.random_range(0..6)).unwrap_or(&LETTERS[class as usize])),
        )
    };
    set.y.iter().map(&mut string).collect()
}

fn parsed(expression: &str) -> Kernel {
    expression.parse().unwrap()
}

#[test]
fn values_follow_the_definitions() {
    let mut all = strings_for(&Set::blobs(90, 1, 3, 1), 14);
    // Only new strings have the last letter.
    all[21..].iter_mut().for_each(|string| string.retain(|letter| letter != LETTERS[3]));
    let (left, right) = all.split_at(21);
    let [new, known, both] = [left, right, &all].map(|strings| Data::strings(strings).unwrap());
    for (expression, features) in DEFINITIONS {
        let (kernel, whole) = (parsed(expression), gram(features, &all, &all));
        assert_eq!(kernel.to_string(), expression);
        let part = |gram: &Array2<f64>| gram.slice(s![..21, 21..]).to_owned();
        assert_all_near(&kernel.gram(&new, &known).unwrap(), &part(&whole), 1e-10, expression);
        // A new string's norm counts the words that the known ones lack.
        let found = kernel.normalized().unwrap().gram(&new, &known).unwrap();
        assert_all_near(&found, &part(&normalized(&whole)), 1e-13, expression);
        let apart = |(i, j)| (whole[(i, i)] + whole[(j, j)] - 2.0 * whole[(i, j)]).max(0.0).sqrt();
        let distances = part(&Array2::from_shape_fn(whole.dim(), apart));
        assert_all_near(&kernel.distances(&new, &known).unwrap(), &distances, 1e-5, expression);
        assert!(kernel.check(&both).unwrap().is_valid(), "{expression}");
    }
}

#[test]
fn a_letter_is_a_character_and_its_case_counts_unless_asked() {
    let value = |expression: &str, x: &str, z: &str| {
        let [x, z] = [x, z].map(|string| Data::strings([string]).unwrap());
        parsed(expression).gram(&x, &z).unwrap()[(0, 0)]
    };
    assert_eq!(value("spectrum(length=1)", "é", "è"), 0.0);
    assert_eq!(value("spectrum(length=2)", "Éta", "éTA"), 0.0);
    assert_eq!(value("spectrum(length=2, ignore_case=true)", "Éta", "éTA"), 2.0);
    // These are kernlab's values.
    assert_eq!(value("spectrum(length=2, terminated=true)", "aa", "ba"), 1.0);
    assert_eq!(value("subsequence(length=2, decay=0.5)", "cat", "cat"), 0.140625);
}

#[test]
fn every_machine_and_engine_reaches_the_optimum() {
    let set = Set::blobs(170, 3, 3, 2).weighted(&[1.0, 0.0, 2.0, 1.0, 0.5]);
    let strings = strings_for(&set, 12);
    let data = Data::strings(&strings).unwrap();
    for (turn, (expression, features)) in DEFINITIONS.into_iter().enumerate() {
        let plain = gram(features, &strings, &strings);
        for (at, spec) in MACHINES.into_iter().enumerate().filter(|own| (own.0 + turn) % 3 == 0) {
            let (kernel, gram) = match at / 3 % 2 == 0 || expression.contains("length=1") {
                true => (format!("1 + normalized({expression})"), normalized(&plain) + 1.0),
                false => (format!("1 + 0.0625*{expression}"), &plain / 16.0 + 1.0),
            };
            let extra = ["", "cache-mb=0", "tolerance=1e-6"][(turn / 3 + at / 3) % 3];
            // In so few dimensions the classes overlap too much to leave a margin at that nu.
            let spec = if expression.contains("length=1") {
                spec.replace("nu-svc nu=0.4", "c-svc")
            } else {
                spec.to_owned()
            };
            let params = params(&format!("{spec} {extra}")).kernel(parsed(&kernel));
            kkt::verify_with_scores(&set.fit_on(&params, &data).unwrap(), &set, &gram, &data);
        }
        // The plain formula alone.
        let (few, overrides) =
            (set.select(&Vec::from_iter(0..16)), Overrides { lowest: Rung::Plain, policy: None });
        let params = params("c-svc").kernel(parsed(expression)).with_overrides(overrides);
        let model = few.fit_on(&params, &Data::strings(&strings[..16]).unwrap()).unwrap();
        kkt::verify(&model, &few, &plain.slice(s![..16, ..16]).to_owned());
    }
}

#[test]
fn a_model_holds_its_strings_and_repeats_on_any_threads() {
    let set = Set::blobs(300, 2, 2, 3);
    let strings = strings_for(&set, 30);
    let (data, new) = (Data::strings(&strings).unwrap(), ["", "aAé文aAé文", "unknown letters"]);
    for kernel in [
        "spectrum",
        "normalized(mismatch)",
        "normalized(subsequence)",
        "normalized(subsequence(length=7))",
        "weighted_degree",
    ] {
        let fit = |threads| {
            set.fit_on(&params(&format!("c-svc C=0.1 kernel={kernel} threads={threads}")), &data)
        };
        let (model, loaded) = (fit(1).unwrap(), reloaded(&fit(2).unwrap()));
        assert_eq!(model.coefficients(), loaded.coefficients(), "{kernel}");
        for (at, &row) in loaded.support_indices().iter().enumerate() {
            assert_eq!(loaded.support_vectors().string(at), Some(&*strings[row]));
        }
        let (batch, mut predictor) = (Data::strings(new).unwrap(), loaded.predictor().unwrap());
        for (string, score) in new.into_iter().zip(model.scores(&batch).unwrap()) {
            let mut alone = [0.0];
            predictor.evaluate(Row::string(string), mercer::Output::Scores, &mut alone).unwrap();
            assert_eq!(alone, [score], "{kernel}");
        }
        let small = loaded.compress(&data, 20).unwrap();
        assert!(reloaded(&small).scores(&batch).unwrap().iter().all(|score| score.is_finite()));
    }
    let model = set.fit_on(&params("c-svc kernel=mismatch"), &data).unwrap();
    assert_eq!(model.kernel().to_string(), "mismatch(length=5, mismatches=1, alphabet=4)");
}

#[test]
fn a_kernel_of_strings_adds_to_one_of_numbers() {
    let set = Set::blobs(150, 3, 2, 4).thinned(0.7);
    let strings = strings_for(&set, 12);
    let numbers = formulas::rbf_gram(0.5, &formulas::scaled(&set, "standard"));
    let expected = normalized(&gram(DEFINITIONS[1].1, &strings, &strings)) + numbers;
    let params = params("c-svc scale=standard gamma=0.5 kernel=normalized(spectrum)+rbf");
    for form in [Form::RowMajor, Form::Csr] {
        let data = form.of(&set.x).with_strings(&strings).unwrap();
        kkt::verify_with_scores(&set.fit_on(&params, &data).unwrap(), &set, &expected, &data);
    }

    let with_numbers = |table: Table, order: [usize; 3]| {
        let add =
            |table: Table, at: usize| table.numbers(["x", "y", "z"][at], set.x.column(at).to_vec());
        Data::table(order.into_iter().try_fold(table, add).unwrap()).unwrap()
    };
    let data = with_numbers(Table::default().strings("text", &strings).unwrap(), [0, 1, 2]);
    let model = reloaded(&set.fit_on(&params, &data).unwrap());
    assert_eq!((model.string_column(), model.columns()), (Some("text"), 3));
    let as_words = with_numbers(Table::default().categories("text", &strings).unwrap(), [2, 0, 1]);
    assert_eq!(model.scores(&as_words).unwrap(), model.scores(&data).unwrap());
    assert_refused(model.scores(&with_numbers(Table::default(), [0, 1, 2])), &["`text`"]);
    assert_refused(model.scores(&set.data()), &["compares strings"]);
}

#[test]
fn rows_with_equal_numbers_and_other_strings_are_not_merged() {
    let set = Set::blobs(140, 1, 2, 5);
    let strings = strings_for(&set, 6);
    let merging =
        Overrides { policy: Some(|policy| policy.merged_rows = 0), ..Overrides::default() };
    let (params, data) =
        (params("c-svc kernel=spectrum").with_overrides(merging), Data::strings(&strings));
    let model = set.fit_on(&params, &data.unwrap()).unwrap();
    kkt::verify(&model, &set, &gram(DEFINITIONS[1].1, &strings, &strings));
}

#[test]
fn a_search_takes_strings() {
    let set = Set::blobs(120, 1, 2, 6);
    let data = Data::strings(strings_for(&set, 40)).unwrap();
    let (examples, params) = (
        Examples::labelled(&data, &set.y),
        params("c-svc kernel=normalized(subsequence(length=8,decay=0.9))"),
    );
    let tuning = Search::new(params).run(examples, &Folds::default()).unwrap();
    let again = tuning.best().params.cross_validate(examples, &Folds::default()).unwrap();
    assert!(tuning.best().score > 0.75);
    assert_near(again.score(Metric::Accuracy).unwrap(), tuning.best().score, 0.02, "accuracy");
}

#[test]
fn mistakes_are_named() {
    let (set, data) = (Set::line(&[0.0, 1.0], &[0.0, 1.0]), Data::strings(["abc", "d"]).unwrap());
    for (spec, words) in [
        ("c-svc", "does not see them"),
        ("c-svc kernel=spectrum+linear", "only strings"),
        ("c-svc kernel=spectrum scale=range", "does not see features"),
        ("c-svc kernel=spectrum gamma=1", "no gamma"),
        ("c-svc kernel=mismatch(alphabet=3)", "4 different letters"),
    ] {
        assert_refused(set.fit_on(&params(spec), &data), &[words]);
    }
    assert_refused(set.try_fit("c-svc kernel=spectrum"), &["the rows have none"]);
    assert_refused(set.data().with_strings(["a"]), &["2 rows but 1 strings"]);
    for (expression, words) in [
        ("spectrum(length=0)", "from 1 to 100"),
        ("spectrum(length=2, length=3)", "twice"),
        ("spectrum(ignore_case=1)", "true or false"),
        ("mismatch(length=2, mismatches=2)", "below the length"),
        ("subsequence(decay=1.1)", "at most 1"),
        ("on_columns(spectrum, [1])", "sees no columns"),
    ] {
        assert_refused(expression.parse::<Kernel>(), &[words]);
    }
}
