//! `docs/options.md` is made from the option table.

use std::fmt::Write;

use mercer::Machine;
use mercer::internal::{OPTIONS, OptionSpec};

use crate::shell::{is_recording, project};

const OPENING: &str = "\
<!-- Made from src/base/options.rs by `RECORD=1 cargo test`. -->

# Options

An option has one name everywhere: `--cache-mb 200` on the command line is `cache-mb` in C and Rust.
An unknown option, a value out of range, or an option that the machine cannot honour is an error.
";

fn list(machines: impl Iterator<Item = Machine>) -> String {
    machines.map(|machine| format!("`{machine}`")).collect::<Vec<_>>().join(", ")
}

fn users(spec: &OptionSpec) -> String {
    let all =
        |is_user: fn(Machine) -> bool| Machine::all().all(|m| (spec.applies_to)(m) == is_user(m));
    let (users, others): (Vec<_>, Vec<_>) = Machine::all().partition(|&m| (spec.applies_to)(m));
    if others.is_empty() {
        "all".to_owned()
    } else if all(Machine::is_classifier) {
        "classifiers".to_owned()
    } else if 2 * others.len() < users.len() {
        format!("all but {}", list(others.into_iter()))
    } else {
        list(users.into_iter())
    }
}

fn page() -> String {
    let classifiers = list(Machine::all().filter(|machine| machine.is_classifier()));
    let others = list(Machine::all().filter(|machine| !machine.is_classifier()));
    let mut page = format!(
        "{OPENING}\nThe classifiers are {classifiers}.\nThe other machines are {others}.\n\n\
         | Option | Meaning | Values | Default | Machines |\n|---|---|---|---|---|\n"
    );
    for spec in OPTIONS {
        let OptionSpec { name, help, kind, .. } = spec;
        let default = spec.default.map(|value| format!("`{value}`")).unwrap_or_default();
        writeln!(page, "| `{name}` | {help} | {kind} | {default} | {} |", users(spec)).unwrap();
    }
    page
}

#[test]
fn is_current() {
    let path = project("docs/options.md");
    if is_recording() {
        std::fs::write(&path, page()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page(),
        "docs/options.md is stale; run `RECORD=1 cargo test`"
    );
}
