//! Every public name is recorded in `tests/surface`, and none that is there may go or change.
//!
//! A line of a record is `subject: fact; fact`. With `RECORD=1` these tests add what is new, and never
//! take anything out.

mod cpp;
mod rust;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use mercer::Machine;
use mercer::internal::{Kind, OPTIONS};
use regex_lite::Regex;
use serde_json::Value;

use crate::shell::{Shell, is_recording, project};

/// Subjects, each with its facts.
#[derive(Default, PartialEq)]
struct Surface(BTreeMap<String, BTreeSet<String>>);

impl Surface {
    fn add(&mut self, subject: &str, facts: impl IntoIterator<Item = impl ToString>) {
        let facts = facts.into_iter().map(|fact| one_line(&fact.to_string()));
        self.0.entry(subject.to_owned()).or_default().extend(facts.filter(|fact| !fact.is_empty()));
    }

    fn parse(record: &str) -> Self {
        let mut surface = Self::default();
        for line in record.lines() {
            let (subject, facts) = line.split_once(": ").unwrap_or((line, ""));
            surface.add(subject, facts.split("; "));
        }
        surface
    }

    fn record(&self) -> String {
        let line = |(subject, facts): (&String, &BTreeSet<String>)| match facts.is_empty() {
            true => format!("{subject}\n"),
            false => format!("{subject}: {}\n", Vec::from_iter(facts.clone()).join("; ")),
        };
        self.0.iter().map(line).collect()
    }

    fn without(&self, other: &Self) -> Self {
        let rest = self.0.iter().filter_map(|(subject, facts)| match other.0.get(subject) {
            Some(known) if facts.is_subset(known) => None,
            Some(known) => Some((subject.clone(), facts - known)),
            None => Some((subject.clone(), facts.clone())),
        });
        Self(rest.collect())
    }

    #[track_caller]
    fn keeps(&self, name: &str) {
        let path = project(&format!("tests/surface/{name}.txt"));
        let promised = Self::parse(&fs::read_to_string(&path).unwrap());
        let (lost, new) = (promised.without(self).record(), self.without(&promised).record());
        assert!(lost.is_empty(), "these were promised, and must stay as they were:\n{lost}");
        if is_recording() {
            return fs::write(path, self.record()).unwrap();
        }
        assert!(new.is_empty(), "to promise these for good, run `RECORD=1 cargo test`:\n{new}");
    }
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// The groups of each match of `pattern`.
fn matches<const N: usize>(pattern: &str, text: &str) -> Vec<[String; N]> {
    let pattern = Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|found| found.extract().1.map(str::to_owned)).collect()
}

fn read(path: &str) -> String {
    fs::read_to_string(project(path)).unwrap()
}

fn read_folder(path: &str) -> String {
    let files = fs::read_dir(project(path)).unwrap();
    files.map(|file| format!("\n{}", fs::read_to_string(file.unwrap().path()).unwrap())).collect()
}

#[test]
fn a_removal_or_a_change_is_noticed() {
    let before = Surface::parse("f: int; void\ng\n");
    assert_eq!(before.without(&Surface::parse("f: int; long\nh\n")).record(), "f: void\ng\n");
    assert_eq!(before.without(&Surface::parse("f: char; int; void\ng: x\n")).record(), "");
}

#[test]
fn c_declarations_constants_and_fields() {
    let (mut surface, header) = (Surface::default(), read("include/mercer.h"));
    for [name, value] in matches(r"(?m)^#define (MERCER_\w+) (.+)", &header) {
        surface.add(&name, (!name.starts_with("MERCER_VERSION")).then_some(value));
    }
    for [comment, declaration] in matches(r"(?m)((?:^//.*\n)*)^([a-z][^;{]*);", &header) {
        let [name] = &matches(r"(mercer_\w+)(?:\)?\(|$)", &declaration)[0];
        surface.add(name, [declaration.replace(name, "…")]);
        if declaration.contains("*field") || name == "mercer_probability_metric" {
            surface.add(name, matches(r#"("[\w-]+")"#, &comment).into_iter().map(|[word]| word));
        }
    }
    surface.keeps("c");
}

#[test]
fn machines_and_options() {
    let mut surface = Surface::default();
    surface.add("metric", mercer::Metric::all());
    for machine in Machine::all() {
        let options = OPTIONS.iter().filter(|spec| (spec.applies_to)(machine));
        surface.add(&format!("machine {machine}"), options.map(|spec| spec.name));
    }
    for spec in OPTIONS {
        match spec.kind {
            Kind::Choice(words) => surface.add(spec.name, words),
            kind => surface.add(spec.name, [kind]),
        }
        surface.add(spec.name, [format!("by default {}", spec.default.unwrap_or("unset"))]);
    }
    surface.keeps("options");
}

/// Flags that the help no longer lists, each after the flag that it is an older name for.
const OLDER_FLAGS: [(&str, &str); 3] =
    [("--show", "--output"), ("--weights-from", "--weights"), ("--groups-from", "--groups")];

#[test]
fn commands_and_flags() {
    let (mut surface, shell) = (Surface::default(), Shell::new());
    let mut commands = vec!["mercer".to_owned()];
    while let Some(command) = commands.pop() {
        let help = shell.run(&format!("{command} -h")).out;
        let listed = help.split("\n\n").find(|part| part.starts_with("Commands:"));
        let names = matches(r"(?m)^  ([a-z-]+)", listed.unwrap_or_default());
        let names = names.into_iter().filter(|[name]| name != "help");
        commands.extend(names.map(|[name]| format!("{command} {name}")));

        let places = matches(r"(?m)^  ([<\[]\w+[>\]])", &help);
        surface.add(&command, (1..).zip(places).map(|(at, [name])| format!("{at} {name}")));
        let entries = r"(?m)^ {2,6}((?:-\w, )?--?[\w-]+)( <|)(.*(?:\n {8,}.*)*)";
        for [flag, value, about] in matches(entries, &help) {
            let listed = matches(r"\[possible values: (.*?)\]", &one_line(&about));
            let words = Vec::from_iter(listed.iter().flat_map(|[words]| words.split(", ")));
            let is_taken = |older: &&str| {
                let word = words.first().unwrap_or(&"file");
                shell.try_run(&format!("{command} {older} {word} -h")).status == Some(0)
            };
            let older = OLDER_FLAGS.iter().filter(|pair| pair.0 == flag).map(|pair| pair.1);
            for flag in older.filter(is_taken).chain([&*flag]) {
                surface
                    .add(&command, [format!("{flag}{}", if value.is_empty() { "" } else { " …" })]);
                surface.add(&command, words.iter().map(|word| format!("{flag} {word}")));
            }
        }
    }
    surface.keeps("flags");
}

/// The path to each key within `value`.
fn keys(path: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(all) => {
            all.iter().flat_map(|(key, value)| keys(&format!("{path}.{key}"), value)).collect()
        }
        Value::Array(all) => keys(&format!("{path}[]"), all.first().unwrap_or(&Value::Null)),
        _ => vec![path.to_owned()],
    }
}

#[test]
fn json_keys() {
    let (mut surface, shell) = (Surface::default(), Shell::new());
    shell.run("grep -v '^3' iris.train > two");
    for line in [
        "train iris-train.csv --label species -o svc --kernel linear --calibration platt",
        "train iris.train -o svr --machine epsilon-svr",
        "train iris.train -o pca --machine kernel-pca",
        "train iris.train -o m --machine perceptron",
        "train iris.train -o m --machine density",
        "train two -o binary --kernel linear",
        "train iris.train -o imputing --impute mean",
        "predict binary two",
        "predict svc iris-test.csv --show probabilities",
        "predict svr iris.test",
        "transform pca iris.test",
        "inspect svc",
        "inspect imputing",
        "inspect svc --show problems",
        "inspect svc --show rows",
        "inspect svc --show support-vectors",
        "inspect svc --show coefficients",
        "inspect svc --show weights",
        "compress svr iris.test --support-vectors 5 -o small",
        "inspect small",
        "tune two -o m --grid C=1,2",
        "tune two -o m --grid C=1,2 --outer-folds 2",
        "importance binary two",
        "cross-validate two --calibration platt",
        "cross-validate two --machine epsilon-svr",
        "kernel two --check",
        "bounds binary two",
        "minimize-risk two -o m --kernel polynomial --grid degree=1,2",
        "theory vc --rows 1000 --training-error 0 --vc-dimension 3",
        "theory vc-dimension --kernel linear --columns 2",
        "theory radius two",
        "theory covering two",
        "theory claimed-confidence --rows 1e27 --classes 3 --epsilon 0.1 --c-prime 100 \
         --covering-factor 3 --covering-exponent 0",
    ] {
        let object = shell.run(&format!("mercer {line} --json")).json();
        surface.add(line.split(' ').next().unwrap(), keys("", &object));
    }
    surface.keeps("json");
}

/// `text` up to the bracket that closes it, less what is in further brackets.
fn outside_brackets(text: &str) -> String {
    let depths = text.chars().scan(0, |depth, letter| {
        *depth += i32::from(letter == '(') - i32::from(letter == ')');
        (*depth >= 0).then_some((*depth, letter))
    });
    depths.filter(|&(depth, _)| depth == 0).map(|(_, letter)| letter).collect()
}

#[test]
fn r_exports_and_their_arguments() {
    let (mut surface, code) = (Surface::default(), read_folder("bindings/r/R"));
    let namespace = read("bindings/r/NAMESPACE");
    let exports = matches(r"export\(([^)]*)\)", &namespace);
    let exports = exports.iter().flat_map(|[names]| names.split(',').map(one_line));
    let methods = matches::<2>(r"S3method\((.*), (.*)\)", &namespace);
    for name in exports.chain(methods.iter().map(|parts| parts.join("."))) {
        let (_, rest) = code.split_once(&format!("\n{name} <- function(")).expect(&name);
        let arguments = outside_brackets(rest);
        let names = arguments.split(',').flat_map(|argument| argument.split('=').next());
        let names = names.filter(|name| !name.is_empty());
        surface.add(&name, (1..).zip(names).map(|(at, name)| format!("{at} {name}")));
    }
    surface.keeps("r");
}

/// Julia's public names are those that it exports, and those that open a docstring.
#[test]
fn julia_exports_and_documented_names() {
    let (mut surface, code) = (Surface::default(), read_folder("bindings/julia/src"));
    for [names] in matches(r"(?m)^export (.*)", &code) {
        surface.add("export", names.split(','));
    }
    for [calls, prose] in matches(r#"(?m)^"""\n((?:    .*\n)+)((?s:.*?))^""""#, &code) {
        let older = matches::<1>(r"`(\w+)` is an older name for", &prose);
        for [name, keywords] in matches(r"(?m)^    ([A-Za-z][\w.]*)[^;)\n]*;?([^)\n]*)", &calls) {
            let keywords = matches(r"(?:^|,) *([a-z]\w*)", &keywords);
            surface.add(&name, keywords.iter().chain(&older).flatten());
        }
    }
    surface.keeps("julia");
}
