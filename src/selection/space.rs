//! The points that the automatic search can try: which options are open, and the values that suit the data.

use std::ops::RangeInclusive;

use crate::base::memory;
use crate::base::options::{self, OptionSpec, Scale};
use crate::base::settings::exact_text;
use crate::base::threads::Pool;
use crate::data::imputation::Imputation;
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::engine::Products;
use crate::kernel::Defaults;
use crate::kernel::input::Input;
use crate::machine::Training;
use crate::selection::grid::Point;
use crate::selection::split::Split;
use crate::selection::truth::Task;
use crate::{Error, Examples, Kernel, Params, Result};

/// Two scalings count as one if they weigh no two columns differently by more than this.
const ALIKE: f64 = 1.25;

/// The rows on which the size of the kernel's values is measured.
const PROBES: usize = 64;

/// An option to search, in steps from the value that suits the data.
struct Dimension {
    name: &'static str,
    coarse: &'static [i32],
    range: RangeInclusive<i32>,
    /// The steps that double the value.
    octave: f64,
}

/// The first two trade off against each other, so the climb also moves both at once. A bandwidth is the root
/// of 1/gamma, and so has finer steps.
static DIMENSIONS: [Dimension; 6] = [
    Dimension { name: "gamma", coarse: &[0, -2, 2, -4, 4], range: -14..=12, octave: 1.0 },
    Dimension { name: "C", coarse: &[-2, 0, 2, 4, 6], range: -12..=16, octave: 1.0 },
    Dimension { name: "nu", coarse: &[-1, -3, -5], range: -12..=0, octave: 1.0 },
    Dimension { name: "epsilon", coarse: &[-3], range: -10..=0, octave: 1.0 },
    Dimension { name: "regularization", coarse: &[-16, -10, -4], range: -36..=6, octave: 1.0 },
    Dimension { name: "bandwidth", coarse: &[0, -2, 2], range: -14..=8, octave: 2.0 },
];

impl Dimension {
    /// The step nearest to `value`, or 0 if it has none.
    fn step(&self, value: f64) -> i32 {
        match value.is_normal() && value > 0.0 {
            true => (value.log2().clamp(-1000.0, 1000.0) * self.octave).round() as i32,
            false => 0,
        }
    }
}

/// The points under one scaling.
pub struct SearchSpace {
    /// All that its points share.
    pub base: Point,
    /// Each dimension, and the step that suits the data.
    dimensions: Vec<(&'static Dimension, i32)>,
}

impl SearchSpace {
    /// A space for each scaling that is worth trying, over the options that `start` leaves open.
    pub fn around(start: &Point, split: &Split<'_>, pool: Pool<'_>) -> Result<Vec<Self>> {
        let (params, truth) = (&start.params, &split.truth);
        let (settings, kernel) = (&params.settings, params.given_kernel()?);
        let rows = memory::concat(&split.folds[..split.count()])?;
        let weights = split.weights_of(&rows)?;
        let examples = split.examples(params, &weights);
        let data = Imputation::fit(settings, examples)?.fill(examples.data)?;
        let examples = Examples { data: &data, ..examples };
        let input = Input::of_data(&kernel, &data)?;
        let statistics = input.statistics(&data, &rows, Some(&weights))?;

        // With no labels, nothing says how many rows a boundary should reject, or which scaling is better.
        let is_blind = truth.task == Task::Novelty && !truth.is_labelled;
        let is_open = |dimension: &&Dimension| {
            let applies = |spec: &OptionSpec| (spec.applies_to)(params.machine());
            !settings.is_set_by_name(dimension.name)
                && OptionSpec::find(dimension.name).is_ok_and(applies)
                && match dimension.name {
                    "gamma" => kernel.takes("gamma") && !settings.is_set(options::SIGMA),
                    _ => !is_blind,
                }
        };
        let open: Vec<&Dimension> = DIMENSIONS.iter().filter(is_open).collect();
        // A classifier's scores are near 1, and a regression's near its targets.
        let variances = truth.targets.iter().map(|target| truth.variance(target, &rows));
        let size = match truth.task {
            Task::Numbers => (variances.sum::<f64>() / truth.targets.len() as f64).sqrt(),
            _ => 1.0,
        };
        let chooses_scale = kernel.takes_numbers() && !settings.is_set(options::SCALE);
        let scales = match chooses_scale {
            true => scales(&kernel, &statistics, is_blind).to_vec(),
            false => vec![settings.get(options::SCALE)],
        };

        let (mut spaces, mut scalings, mut refusal) = (Vec::new(), Vec::new(), None);
        for scale in scales {
            let mut base = start.clone();
            if chooses_scale {
                base.set(options::SCALE.name, &scale.to_string())?;
            }
            let attempt = Scaling::fit(scale, &statistics).and_then(|scaling| {
                if scalings.iter().any(|other| are_alike(&scaling, other, &statistics)) {
                    return Ok(());
                }
                let gamma =
                    kernel.default_gamma(Defaults::of((&data, &rows), &statistics, &scaling));
                let spread = spread(&base.params, examples, pool)?;
                let columns = data.columns() as f64;
                let suited = |name| match name {
                    "gamma" => gamma,
                    "C" => size / spread,
                    "epsilon" => size,
                    // Scott's rule.
                    "bandwidth" => {
                        (rows.len() as f64).powf(-1.0 / (columns + 4.0)) / (gamma * columns).sqrt()
                    }
                    _ => 1.0,
                };
                let dimensions =
                    open.iter().map(|&open| (open, open.step(suited(open.name)))).collect();
                spaces.push(Self { base, dimensions });
                scalings.push(scaling);
                Ok(())
            });
            match attempt {
                // Values that are unusable under one scaling may not be under another.
                Err(error @ (Error::Numerical(_) | Error::Callback(_))) => refusal = Some(error),
                attempt => attempt?,
            }
        }
        match refusal.filter(|_| spaces.is_empty()) {
            // One point of a grid fails alone, and its trial then says why.
            Some(_) if !start.options.is_empty() => {
                Ok(vec![Self { base: start.clone(), dimensions: Vec::new() }])
            }
            Some(error) => Err(error),
            None => Ok(spaces),
        }
    }

    pub fn has(&self, point: &Point) -> bool {
        point.options.starts_with(&self.base.options)
    }

    pub fn is_one_point(&self) -> bool {
        self.dimensions.is_empty()
    }

    /// Whether its first two dimensions are gamma and C.
    pub fn has_ridge(&self) -> bool {
        self.dimensions.iter().map(|(dimension, _)| dimension.name).take(2).eq(["gamma", "C"])
    }

    /// The point that is so many steps from the centre in each dimension.
    pub fn point(&self, offsets: &[i32]) -> Result<Point> {
        let mut point = self.base.clone();
        for ((dimension, centre), offset) in self.dimensions.iter().zip(offsets) {
            let value = (f64::from(centre + offset) / dimension.octave).exp2();
            point.set(dimension.name, &exact_text(value))?;
        }
        Ok(point)
    }

    pub fn coarse(&self) -> Result<Vec<Point>> {
        let choices = self.dimensions.iter().map(|(dimension, _)| dimension.coarse);
        combinations(choices).iter().map(|offsets| self.point(offsets)).collect()
    }

    /// `point`, moved by `steps` in the first dimensions, unless that leaves the space.
    pub fn moved(&self, point: &Point, steps: &[i32]) -> Result<Option<Point>> {
        let offset = |((dimension, centre), step): (&(&Dimension, i32), &i32)| {
            let offset =
                dimension.step(point.params.option(dimension.name)?.parse().ok()?) - centre + step;
            dimension.range.contains(&offset).then_some(offset)
        };
        let steps = steps.iter().chain(std::iter::repeat(&0));
        let offsets = self.dimensions.iter().zip(steps).map(offset).collect::<Option<Vec<i32>>>();
        offsets.map(|offsets| self.point(&offsets)).transpose()
    }

    pub fn neighbours(&self, point: &Point, stride: i32) -> Result<Vec<Point>> {
        let steps = [0, -stride, stride];
        let moves = combinations(self.dimensions.iter().map(|_| &steps[..]));
        let count = |steps: &[i32]| steps.iter().filter(|&&step| step != 0).count();
        let allowed = |steps: &&Vec<i32>| {
            count(steps) == 1 || count(steps) == count(&steps[..steps.len().min(2)])
        };
        moves
            .iter()
            .filter(allowed)
            .filter_map(|steps| self.moved(point, steps).transpose())
            .collect()
    }
}

/// The scalings to try. A callback that has only ever seen values of 0 or more, as a kernel of histograms has,
/// may fail on others, so it keeps getting such values. A built-in kernel of histograms gets no others.
fn scales(kernel: &Kernel, statistics: &Statistics, is_blind: bool) -> &'static [Scale] {
    let are_counts = statistics.columns.iter().all(|column| column.least >= 0.0);
    let keeps_signs = are_counts && (kernel.has_callbacks() || kernel.takes_counts());
    match (keeps_signs, is_blind) {
        (false, _) if kernel.takes_counts() => &[Scale::MinMax],
        (true, true) => &[Scale::MaxAbs],
        (true, false) => &[Scale::None, Scale::MaxAbs],
        (false, true) => &[Scale::Standard],
        (false, false) => &[Scale::Range, Scale::Standard, Scale::None],
    }
}

/// The rows' variance in the kernel's feature space. Multiplying a kernel is like multiplying C.
fn spread(params: &Params, examples: Examples<'_>, pool: Pool<'_>) -> Result<f64> {
    let training = Training::new(params, examples, pool)?;
    let rows = &training.rows;
    let probes: Vec<usize> = rows.iter().copied().step_by(rows.len().div_ceil(PROBES)).collect();
    let probes = examples.data.pick(&probes)?;
    let matrix = training.tiler::<f64>(pool)?.matrix(&probes, &probes, pool)?;
    Ok(matrix.diag().mean().unwrap_or(0.0) - matrix.mean().unwrap_or(0.0))
}

/// Whether two scalings differ by little more than one factor for all columns.
fn are_alike(first: &Scaling, second: &Scaling, statistics: &Statistics) -> bool {
    let varying = statistics.columns.iter().enumerate().filter(|(_, c)| c.least < c.most);
    let columns = varying.map(|(slot, _)| statistics.slots.column(slot));
    let ratios = columns.map(|column| first.column(column).factor / second.column(column).factor);
    let (least, most) =
        ratios.fold((f64::INFINITY, 0.0), |(least, most), r| (r.min(least), r.max(most)));
    most <= ALIKE * least
}

/// Every way to take one value from each of `choices`.
fn combinations<'a>(choices: impl Iterator<Item = &'a [i32]>) -> Vec<Vec<i32>> {
    choices.fold(vec![Vec::new()], |heads, values| {
        let extended = |head: &Vec<i32>, value: &i32| [&head[..], &[*value]].concat();
        heads
            .iter()
            .flat_map(|head| values.iter().map(move |value| extended(head, value)))
            .collect()
    })
}
