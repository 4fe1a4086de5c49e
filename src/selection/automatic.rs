//! The search that needs no grid.
//!
//! Its points are powers of 2, counted from values that suit the data under each scaling. A coarse
//! grid comes first, on a sample if there are many rows. From its best point the search then climbs on
//! all rows, by factors of 4 and then of 2, until no neighbour is better.

use std::ops::RangeInclusive;

use crate::base::error::ensure;
use crate::base::memory;
use crate::base::options::{self, OptionSpec, Scale};
use crate::base::settings::exact_text;
use crate::base::threads::Pool;
use crate::data::scaling::Scaling;
use crate::data::statistics::Statistics;
use crate::engine::Products;
use crate::kernel::input::Input;
use crate::machine::Training;
use crate::selection::grid::Point;
use crate::selection::race::Race;
use crate::selection::scheduler::agree;
use crate::selection::split::Split;
use crate::{Error, Params, Result};

/// The coarse grid is scored on about this many rows, if there are over twice as many.
pub const SAMPLE: usize = 2000;

/// Two scalings count as one if they weigh no two columns differently by more than this.
const ALIKE: f64 = 1.25;

/// The rows on which the size of the kernel's values is measured.
const PROBES: usize = 64;

/// An option to search, as exponents of 2 from the value that suits the data.
struct Dimension {
    name: &'static str,
    coarse: &'static [i32],
    range: RangeInclusive<i32>,
}

/// The first two trade off against each other, so the climb also moves both at once.
static DIMENSIONS: [Dimension; 5] = [
    Dimension { name: "gamma", coarse: &[0, -2, 2, -4, 4], range: -14..=12 },
    Dimension { name: "C", coarse: &[-2, 0, 2, 4, 6], range: -12..=16 },
    Dimension { name: "nu", coarse: &[-1, -3, -5], range: -12..=0 },
    Dimension { name: "epsilon", coarse: &[-3], range: -10..=0 },
    Dimension { name: "regularization", coarse: &[-16, -10, -4], range: -36..=6 },
];

/// The points under one scaling.
struct SearchSpace {
    /// All that its points share.
    base: Point,
    /// Each dimension, and the exponent that suits the data.
    dimensions: Vec<(&'static Dimension, i32)>,
}

/// Searches with the options that `params` leave open, in `sampled` first if there is such a race.
pub fn search(
    params: &Params,
    whole: &mut Race<'_>,
    sampled: Option<&mut Race<'_>>,
    pool: Pool<'_>,
) -> Result<()> {
    let spaces = agree(whole.scheduler, spaces(params, whole.split, pool), pool)?;
    let coarse = spaces.iter().map(SearchSpace::coarse).collect::<Result<Vec<_>>>()?.concat();
    match sampled {
        None => whole.eliminate(coarse, 0.6, pool)?,
        Some(sampled) => {
            sampled.eliminate(coarse, 0.1, pool)?;
            climb(&spaces, sampled, &[2], 0.1, pool)?;
            // More rows can change which scaling is best, so each that stayed in the race goes on.
            let folds = sampled.split.folds.len();
            let finalists = spaces.iter().filter_map(|space| {
                sampled.best_where(|candidate| {
                    candidate.folds() == folds && space.has(&candidate.point)
                })
            });
            let finalists = finalists.map(|best| sampled.candidates[best].point.clone()).collect();
            whole.eliminate(finalists, 0.15, pool)?;
        }
    }
    climb(&spaces, whole, &[2, 1], 1.0 - pool.monitor().progress().fraction, pool)
}

/// Tries the best point's neighbours until it stays the best, at each of `strides` in turn.
fn climb(
    spaces: &[SearchSpace],
    race: &mut Race<'_>,
    strides: &[i32],
    mut share: f64,
    pool: Pool<'_>,
) -> Result<()> {
    for &stride in strides {
        let mut centre = None;
        while let Some(best) = race.best().filter(|&best| centre.replace(best) != Some(best)) {
            let point = &race.candidates[best].point;
            let space = spaces.iter().find(|space| space.has(point));
            let neighbours = space.map_or(Ok(Vec::new()), |of| of.neighbours(point, stride))?;
            // How many steps remain is not known, so each takes a third of what is left.
            race.eliminate(neighbours, share / 3.0, pool)?;
            share *= 2.0 / 3.0;
        }
    }
    Ok(())
}

fn spaces(params: &Params, split: &Split<'_>, pool: Pool<'_>) -> Result<Vec<SearchSpace>> {
    let (settings, kernel, rows) =
        (&params.settings, params.given_kernel()?, memory::concat(&split.folds)?);
    let input = Input::of(&kernel)?;
    input.check(split.examples.data.is_objects())?;
    let statistics = input.statistics(split.examples.data, &rows, Some(&split.truth.weights))?;
    let chooses_scale = input == Input::Features && !settings.is_set(options::SCALE);
    let is_open = |dimension: &&Dimension| {
        let applies = |spec: &OptionSpec| (spec.applies_to)(params.machine());
        !settings.is_set_by_name(dimension.name)
            && OptionSpec::find(dimension.name).is_ok_and(applies)
            && (dimension.name != "gamma"
                || kernel.takes("gamma") && !settings.is_set(options::SIGMA))
    };
    let open: Vec<&Dimension> = DIMENSIONS.iter().filter(is_open).collect();
    // A classifier's scores are near 1, and a regression's near its targets.
    let size = match params.machine().is_regressor() {
        true => split.truth.variance(&rows).sqrt(),
        false => 1.0,
    };

    let base = Point { params: params.clone(), options: Vec::new(), kernel: 0 };
    let scales = match chooses_scale {
        true => vec![Scale::Range, Scale::Standard, Scale::None],
        false => vec![settings.get(options::SCALE)],
    };
    let (mut spaces, mut scalings, mut refusal) = (Vec::new(), Vec::new(), None);
    for scale in scales {
        let mut base = base.clone();
        if chooses_scale {
            base.set(options::SCALE.name, &scale.to_string())?;
        }
        let attempt = Scaling::fit(scale, &statistics).and_then(|scaling| {
            if scalings.iter().any(|other| are_alike(&scaling, other, &statistics)) {
                return Ok(());
            }
            let (gamma, spread) = (scaling.default_gamma(&statistics), spread(&base, split, pool)?);
            let centre = |dimension: &&'static Dimension| match dimension.name {
                "gamma" => (*dimension, exponent(gamma)),
                "C" => (*dimension, exponent(size / spread)),
                "epsilon" => (*dimension, exponent(size)),
                _ => (*dimension, 0),
            };
            spaces.push(SearchSpace { base, dimensions: open.iter().map(centre).collect() });
            scalings.push(scaling);
            Ok(())
        });
        match attempt {
            // Values that overflow under one scaling may not under another.
            Err(error @ Error::Numerical(_)) => refusal = Some(error),
            attempt => attempt?,
        }
    }
    ensure!(
        chooses_scale || !open.is_empty(),
        InvalidOption,
        "there is nothing to tune, as every option that the search chooses is set; leave one unset, or cross-validate to score these options"
    );
    refusal.filter(|_| spaces.is_empty()).map_or(Ok(spaces), Err)
}

/// The rows' variance in the kernel's feature space. Multiplying a kernel is like multiplying C.
fn spread(point: &Point, split: &Split<'_>, pool: Pool<'_>) -> Result<f64> {
    let examples = split.examples(&point.params, &split.truth.weights);
    let training = Training::new(&point.params, examples, examples.data, pool)?;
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

/// That of the nearest power of 2, or 0 if `value` has none.
fn exponent(value: f64) -> i32 {
    if value.is_normal() && value > 0.0 {
        value.log2().round().clamp(-1000.0, 1000.0) as i32
    } else {
        0
    }
}

impl Point {
    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.options.push((name.to_owned(), value.to_owned()));
        self.params.set(name, value)
    }
}

impl SearchSpace {
    fn has(&self, point: &Point) -> bool {
        point.options.starts_with(&self.base.options)
    }

    fn point(&self, offsets: &[i32]) -> Result<Point> {
        let mut point = self.base.clone();
        for ((dimension, centre), offset) in self.dimensions.iter().zip(offsets) {
            point.set(dimension.name, &exact_text(2f64.powi(centre + offset)))?;
        }
        Ok(point)
    }

    fn coarse(&self) -> Result<Vec<Point>> {
        let choices = self.dimensions.iter().map(|(dimension, _)| dimension.coarse);
        combinations(choices).iter().map(|offsets| self.point(offsets)).collect()
    }

    fn neighbours(&self, point: &Point, stride: i32) -> Result<Vec<Point>> {
        let steps = [0, -stride, stride];
        let moves = combinations(self.dimensions.iter().map(|_| &steps[..]));
        let count = |steps: &[i32]| steps.iter().filter(|&&step| step != 0).count();
        let moved = |steps: &Vec<i32>| {
            let offset = |((dimension, centre), step): (&(&Dimension, i32), &i32)| {
                let offset =
                    exponent(point.params.option(dimension.name)?.parse().ok()?) - centre + step;
                dimension.range.contains(&offset).then_some(offset)
            };
            self.dimensions.iter().zip(steps).map(offset).collect::<Option<Vec<i32>>>()
        };
        let allowed = |steps: &&Vec<i32>| {
            count(steps) == 1 || count(steps) == count(&steps[..steps.len().min(2)])
        };
        moves.iter().filter(allowed).filter_map(moved).map(|offsets| self.point(&offsets)).collect()
    }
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
