//! A machine and the options chosen for it, checked against the option table.

use crate::base::error::{Result, bail, ensure};
use crate::base::kind::{Kind, OptionValue, split_class_weight};
use crate::base::machines::Machine;
use crate::base::memory;
use crate::base::options::{CACHE_MB, CALIBRATION, CLASS_WEIGHT, INTERVAL, Key, OptionSpec};
use crate::base::system;

/// Options are kept as text, the form in which they are typed, shown and saved. Rust prints the
/// shortest digits that read back exactly, so nothing is lost.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    machine: Machine,
    chosen: Vec<(String, String)>,
}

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
            self.chosen.retain(|(chosen, _)| chosen != name);
        }
        memory::push(&mut self.chosen, (memory::string(name)?, memory::string(value)?))
    }

    /// Returns an option to its default.
    pub fn unset<T>(&mut self, key: Key<T>) {
        self.chosen.retain(|(chosen, _)| chosen != key.name);
    }

    /// The options that were set, in order.
    pub fn chosen(&self) -> impl Iterator<Item = (&str, &str)> {
        self.chosen.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Whether the option was set, even if to its default.
    pub fn is_set<T>(&self, key: Key<T>) -> bool {
        self.is_set_by_name(key.name)
    }

    /// As [`is_set`](Self::is_set), for a name that the user gave.
    pub fn is_set_by_name(&self, name: &str) -> bool {
        self.chosen().any(|(chosen, _)| chosen == name)
    }

    /// The chosen value, or else the table's default.
    pub fn get<T: OptionValue>(&self, key: Key<T>) -> T {
        let value = self.text(key.name).map_or(T::UNSET, T::read);
        value.expect("a key's type reads its default and all that its kind accepts")
    }

    /// As [`get`](Self::get), as text and for a name that the user gave.
    pub fn text(&self, name: &str) -> Option<&str> {
        let chosen = self.chosen().filter(|&(chosen, _)| chosen == name).last();
        chosen.map(|(_, value)| value).or_else(|| OptionSpec::find(name).ok()?.default)
    }

    /// The `LABEL=WEIGHT` class weights.
    pub fn class_weights(&self) -> impl Iterator<Item = (&str, f64)> {
        let chosen = self.chosen().filter(|&(name, _)| name == CLASS_WEIGHT.name);
        chosen.filter_map(|(_, value)| split_class_weight(value))
    }

    /// The bytes that the caches of a fit to so many `rows` may take: `cache-mb`, or less in a container.
    pub(crate) fn cache_bytes(&self, rows: usize) -> usize {
        /// The matrix of up to this many rows is too small to ask the system about.
        const SMALL_ROWS: usize = 1024;
        let asked = (self.get(CACHE_MB) * f64::from(1 << 20)) as usize;
        if rows <= SMALL_ROWS { asked } else { asked.min(system::cache_limit()) }
    }

    /// Whether a fit makes folds of its own, and so has a use for groups.
    pub(crate) fn holds_rows_out(&self) -> bool {
        self.get(CALIBRATION).is_some() || self.is_set(INTERVAL)
    }

    /// Whether `class-weight` was given `balanced`.
    pub fn is_balanced(&self) -> bool {
        self.chosen().any(|option| option == (CLASS_WEIGHT.name, "balanced"))
    }
}

/// The shortest text that reads back as `number`, with an exponent only where it is long without.
pub fn exact_text(number: f64) -> String {
    if number == 0.0 || (1e-5..1e20).contains(&number.abs()) {
        format!("{number}")
    } else {
        format!("{number:e}")
    }
}
