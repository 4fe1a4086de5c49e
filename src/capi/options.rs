//! The table of machines and options.

use libc::{c_char, size_t};

use super::arguments::{self, Out, Text, text};
use super::buffer::OutBuffer;
use super::status::{guard, mercer_status};
use crate::Machine;
use crate::base::kind::Kind;
use crate::base::options::{OPTIONS, OptionSpec};

/// Lists the machines' names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_machine_names(
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| out.write_texts(Machine::all().map(Machine::name)))
}

/// What a machine does: "classification", "regression", or "unsupervised" if it takes no labels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_machine_task(
    machine: Text,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        out.write_texts([match text("machine", machine)?.parse::<Machine>()? {
            machine if machine.is_classifier() => "classification",
            machine if machine.is_regressor() => "regression",
            _ => "unsupervised",
        }])
    })
}

/// Lists the options that a machine takes, or every option if `machine` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_option_names(
    machine: Text,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let machine: Option<Machine> = match machine {
            Some(_) => Some(text("machine", machine)?.parse()?),
            None => None,
        };
        let options = OPTIONS.iter().filter(|option| machine.is_none_or(option.applies_to));
        out.write_texts(options.map(|option| option.name))
    })
}

/// One `field` of an option: "help"; "type" ("number", "integer", "choice" or "text"); "values", its
/// range in words; "choices", a list; or "default", an empty list if the help says what happens.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mercer_option_describe(
    name: Text,
    field: Text,
    out: *mut c_char,
    capacity: size_t,
    size: Out<size_t>,
) -> mercer_status {
    // SAFETY: `out` has room for `capacity` items.
    let out = unsafe { OutBuffer::new(out, capacity, size) };
    guard(|| {
        let option = OptionSpec::find(text("name", name)?)?;
        let (kind, choices): (_, &[&str]) = match option.kind {
            Kind::Number | Kind::Positive | Kind::NonNegative | Kind::Share => ("number", &[]),
            Kind::Integer(..) => ("integer", &[]),
            Kind::Choice(choices) => ("choice", choices),
            Kind::Kernel | Kind::Label | Kind::ClassWeight | Kind::Columns => ("text", &[]),
        };
        let values = option.kind.to_string();
        let fields: [(_, &[&str]); 5] = [
            ("help", &[option.help]),
            ("type", &[kind]),
            ("values", &[&values]),
            ("choices", choices),
            ("default", option.default.as_slice()),
        ];
        out.write_texts(arguments::choice("field", field, fields)?)
    })
}
