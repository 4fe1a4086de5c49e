//! A machine and the options chosen for it, checked against the option table.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::error::{bail, ensure};
use crate::base::options::{Kind, OptionSpec};
use crate::{Error, Machine, Result};

/// Options are kept as text, the form in which they are typed, shown and saved. Rust prints the
/// shortest digits that read back exactly, so nothing is lost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Saved", try_from = "Saved")]
pub struct Settings {
    machine: Machine,
    chosen: Vec<(String, String)>,
}

type Saved = (String, Vec<(String, String)>);

impl Settings {
    /// The defaults for `machine`.
    pub fn new(machine: Machine) -> Self {
        Self { machine, chosen: Vec::new() }
    }

    /// The machine that the options are for.
    pub fn machine(&self) -> Machine {
        self.machine
    }

    /// Chooses a value, if the machine can honour the option and the value is in range.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let spec = OptionSpec::find(name)?;
        if !(spec.applies_to)(self.machine) {
            let users = Machine::all().filter(|&machine| (spec.applies_to)(machine));
            let users = users.map(Machine::name).collect::<Vec<_>>().join(", ");
            bail!(InvalidOption, "{} has no option `{name}`; it is for {users}", self.machine);
        }
        ensure!(
            spec.kind.accepts(value),
            InvalidOption,
            "{name} is `{value}` but must be {}",
            spec.kind
        );
        if !matches!(spec.kind, Kind::ClassWeight) {
            self.unset(name);
        }
        self.chosen.push((name.to_owned(), value.to_owned()));
        Ok(())
    }

    /// Returns an option to its default.
    pub fn unset(&mut self, name: &str) {
        self.chosen.retain(|(chosen, _)| chosen != name);
    }

    /// The options that were set, in order.
    pub fn chosen(&self) -> impl Iterator<Item = (&str, &str)> {
        self.chosen.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Whether the option was set, even if to its default.
    pub fn is_set(&self, name: &str) -> bool {
        self.chosen().any(|(chosen, _)| chosen == name)
    }

    /// The chosen value, or else the table's default.
    pub fn text(&self, name: &str) -> Option<&str> {
        let chosen = self.chosen().filter(|&(chosen, _)| chosen == name).last();
        chosen.map(|(_, value)| value).or_else(|| OptionSpec::find(name).ok()?.default)
    }

    /// The value of an option that may have none.
    pub fn optional<T: FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    /// The value of an option that has a default.
    pub fn get<T: FromStr>(&self, name: &str) -> T {
        self.optional(name).expect("the table gives this option a default of this type")
    }

    /// The `LABEL=WEIGHT` class weights.
    pub fn class_weights(&self) -> impl Iterator<Item = (&str, f64)> {
        let chosen = self.chosen().filter(|&(name, _)| name == "class-weight");
        chosen.filter_map(|(_, value)| split_class_weight(value))
    }

    /// The columns that an option lists, counting from 0.
    pub fn columns(&self, name: &str) -> Vec<u32> {
        self.text(name).and_then(split_columns).unwrap_or_default()
    }

    /// Whether `class-weight` was given `balanced`.
    pub fn is_balanced(&self) -> bool {
        self.chosen().any(|option| option == ("class-weight", "balanced"))
    }
}

impl Kind {
    /// Whether `text` is such a value. Kernels are checked by their own parser.
    pub fn accepts(self, text: &str) -> bool {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        match self {
            Self::Number => number.is_some(),
            Self::Positive => number.is_some_and(|number| number > 0.0),
            Self::NonNegative => number.is_some_and(|number| number >= 0.0),
            Self::Share => number.is_some_and(|number| number > 0.0 && number <= 1.0),
            Self::Integer(least, most) => text.parse().is_ok_and(|n| (least..=most).contains(&n)),
            Self::Choice(words) => words.contains(&text),
            Self::Kernel => true,
            Self::ClassWeight => text == "balanced" || split_class_weight(text).is_some(),
            Self::Columns => split_columns(text).is_some(),
        }
    }
}

fn split_columns(text: &str) -> Option<Vec<u32>> {
    text.split(',').map(|number| number.trim().parse::<u32>().ok()?.checked_sub(1)).collect()
}

fn split_class_weight(text: &str) -> Option<(&str, f64)> {
    let (label, weight) = text.rsplit_once('=')?;
    Kind::Positive.accepts(weight).then_some((label, weight.parse().ok()?))
}

/// The shortest text that reads back as `number`, with an exponent only where it is long without.
pub fn exact_text(number: f64) -> String {
    if number == 0.0 || (1e-5..1e20).contains(&number.abs()) {
        format!("{number}")
    } else {
        format!("{number:e}")
    }
}

impl From<Settings> for Saved {
    fn from(settings: Settings) -> Self {
        (settings.machine.to_string(), settings.chosen)
    }
}

impl TryFrom<Saved> for Settings {
    type Error = Error;

    fn try_from((machine, chosen): Saved) -> Result<Self> {
        let mut settings = Self::new(machine.parse()?);
        chosen.iter().try_for_each(|(name, value)| settings.set(name, value))?;
        Ok(settings)
    }
}
