//! The points of a grid: every combination of its axes' values.

use std::collections::HashSet;

use crate::base::error::{bail, ensure};
use crate::base::limits::MAX_GRID_POINTS;
use crate::base::options::{self, OptionSpec};
use crate::{Kernel, Machine, Params, Result};

/// These govern the whole search.
const NOT_SEARCHABLE: [&str; 3] = ["max-seconds", "positive-class", "threads"];

/// The options that only some kernels have.
const KERNEL_PARAMETERS: [&str; 4] = ["gamma", "sigma", "degree", "coef0"];

/// An option or `machine`, and the values to try.
#[derive(Clone, Debug)]
pub struct GridAxis {
    pub name: String,
    values: Vec<GridValue>,
}

#[derive(Clone, Debug)]
pub enum GridValue {
    Text(String),
    /// A kernel, and what to call it.
    Kernel(Kernel, String),
}

/// One choice of options.
#[derive(Clone, Debug)]
pub struct Point {
    pub params: Params,
    /// The searched options that it has, and their values.
    pub options: Vec<(String, String)>,
    /// Its place on the axis of kernels. Those with different callbacks can read alike.
    pub kernel: usize,
}

impl Point {
    /// C, or its default if the machine has none.
    pub fn cost(&self) -> f64 {
        self.params.settings.get(options::C)
    }

    /// Whether the search has chosen the same for both.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.options, self.kernel) == (&other.options, other.kernel)
    }

    /// Chooses one more option.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.options.push((name.to_owned(), value.to_owned()));
        self.params.set(name, value)
    }
}

impl GridValue {
    /// Checks `text` as a value of the axis `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        ensure!(
            !NOT_SEARCHABLE.contains(&name),
            InvalidOption,
            "{name} applies to the whole search, so a grid cannot vary it"
        );
        match name {
            "kernel" => return Ok(Self::Kernel(text.parse()?, text.to_owned())),
            "machine" => drop(text.parse::<Machine>()?),
            _ => {
                let kind = OptionSpec::find(name)?.kind;
                ensure!(kind.accepts(text), InvalidOption, "{name} is `{text}` but must be {kind}");
            }
        }
        Ok(Self::Text(text.to_owned()))
    }

    fn text(&self) -> &str {
        let (Self::Text(text) | Self::Kernel(_, text)) = self;
        text
    }
}

/// Adds `value` to the axis `name`, which it begins if there is none.
pub fn extend(axes: &mut Vec<GridAxis>, name: &str, value: GridValue) {
    match axes.iter_mut().find(|axis| axis.name == name) {
        Some(axis) => axis.values.push(value),
        None => axes.push(GridAxis { name: name.to_owned(), values: vec![value] }),
    }
}

/// Every distinct point, with the last axis changing fastest.
///
/// A point leaves out what its machine or kernel has no use for, as `gamma` with a linear kernel. An
/// option that no point uses is an error.
pub fn points(base: &Params, axes: &[GridAxis]) -> Result<Vec<Point>> {
    let count = axes.iter().fold(1, |count: usize, axis| count.saturating_mul(axis.values.len()));
    ensure!(
        count <= MAX_GRID_POINTS,
        Limit,
        "the grid has {count} points, but the limit is {MAX_GRID_POINTS}"
    );
    // Class weights add up, so an axis of them replaces nothing.
    for GridAxis { name, .. } in axes.iter().filter(|axis| axis.name != "class-weight") {
        ensure!(
            !base.settings.is_set_by_name(name),
            InvalidOption,
            "{name} is both set and in the grid"
        );
    }
    let (mut points, mut seen) = (Vec::new(), HashSet::new());
    for index in 0..count {
        let mut stride = count;
        let choices = axes.iter().map(|axis| {
            stride /= axis.values.len();
            index / stride % axis.values.len()
        });
        let choices: Vec<usize> = choices.collect();
        let values: Vec<(&str, &GridValue)> =
            axes.iter().zip(&choices).map(|(axis, &at)| (&*axis.name, &axis.values[at])).collect();
        let kernel = axes.iter().position(|axis| axis.name == "kernel");
        let point =
            Point { kernel: kernel.map_or(0, |axis| choices[axis]), ..point(base, &values)? };
        if seen.insert((point.options.clone(), point.kernel)) {
            points.push(point);
        }
    }
    let fixed = base.settings.chosen().map(|(name, _)| name);
    for name in fixed.chain(axes.iter().map(|axis| &*axis.name)).filter(|&name| name != "machine") {
        if !points.iter().any(|point| point.params.settings.is_set_by_name(name)) {
            bail!(InvalidOption, "no machine and kernel in the search has a use for {name}");
        }
    }
    Ok(points)
}

fn point(base: &Params, values: &[(&str, &GridValue)]) -> Result<Point> {
    let value = |name: &str| values.iter().find(|value| value.0 == name).map(|value| value.1);
    let machine = value("machine").map_or(Ok(base.machine()), |name| name.text().parse())?;
    let mut params = Params::new(machine);
    match value("kernel") {
        Some(GridValue::Kernel(kernel, _)) => params.set_kernel(kernel.clone()),
        _ if base.settings.is_set(options::KERNEL) => params.set_kernel(base.given_kernel()?),
        _ => {}
    }
    let kernel = params.given_kernel()?;
    let searched = values.iter().map(|&(name, value)| (name, value.text()));
    for (name, text) in base.settings.chosen().chain(searched.clone()) {
        if !["machine", "kernel"].contains(&name)
            && (OptionSpec::find(name)?.applies_to)(machine)
            && (!KERNEL_PARAMETERS.contains(&name) || kernel.takes(name))
        {
            params.set(name, text)?;
        }
    }
    let used =
        searched.filter(|&(name, _)| name == "machine" || params.settings.is_set_by_name(name));
    let options = used.map(|(name, text)| (name.to_owned(), text.to_owned())).collect();
    Ok(Point { params, options, kernel: 0 })
}
