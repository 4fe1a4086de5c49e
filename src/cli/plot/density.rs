//! `mercer plot density`

use std::ops::Range;

use crate::{Data, Error, Model, Output, Result};
use clap::{ArgMatches, Command};
use ndarray::{Array1, Axis};
use plotters::prelude::*;

use super::canvas::{self, COLOURS, GREY, INK, Mark, Page};
use super::plane::{self, Points};
use crate::cli::batches::{self, Batches};
use crate::cli::console::{count, figure};
use crate::cli::{flags, models};

/// The points on a curve, and the shades on a plane.
const STEPS: usize = 1000;
const SHADES: usize = 8;

/// The plot reaches this many bandwidths past the outermost Gaussians.
const REACH: f64 = 2.0;

pub fn command() -> Command {
    Command::new("density")
        .about("A density in one or two columns, with the rows and the support vectors")
        .arg(flags::file("MODEL", "A density model from `mercer train`"))
        .arg(flags::file("DATA", "The rows to draw, usually those that it was trained on"))
        .arg(flags::option("threads"))
        .args(batches::flags())
}

/// What both kinds of plot show.
struct DensityPlot<'a> {
    model: &'a Model,
    rows: Points<()>,
    vectors: Points<()>,
    ranges: [Range<f64>; 2],
    names: Vec<String>,
    page: Page,
    threads: Option<usize>,
}

pub fn draw(arguments: &ArgMatches) -> Result<String> {
    let model = &models::open(flags::path(arguments, "MODEL"))?;
    model.width(Output::Densities)?;
    let (columns, bandwidth) = (model.columns(), model.report().bandwidth.unwrap_or_default());
    if !(1..=2).contains(&columns) {
        let message = format!("a density is drawn in 1 or 2 columns, but this one has {columns}");
        return Err(Error::Unsupported(message));
    }
    let [mut rows, mut vectors] = [(); 2].map(|()| Points::new(columns, [0, columns - 1]));
    let mut batches = Batches::for_model(flags::path(arguments, "DATA"), arguments, model)?;
    while let Some(batch) = batches.read()? {
        rows.add(&batch.data, |_| None)?;
    }
    vectors.add(model.support_vectors(), |_| None)?;
    let mut ranges = rows.ranges(&vectors)?;
    for (axis, (range, (_, factor))) in ranges.iter_mut().zip(model.scaling()).enumerate() {
        let reach = REACH * bandwidth / factor;
        for point in vectors.kept.values() {
            *range = range.start.min(point[axis] - reach)..range.end.max(point[axis] + reach);
        }
    }
    let page = Page {
        title: format!("Density by {}", model.option("estimator").unwrap_or_default()),
        subtitle: format!(
            "{}, {}{}; bandwidth {}",
            count(rows.seen, "row"),
            count(vectors.seen, "support vector"),
            if rows.limit.or(vectors.limit).is_some() { " (a sample is drawn)" } else { "" },
            figure(bandwidth, 3)
        ),
        legend: vec![(Mark::Dot(GREY), "row".into()), (Mark::Ring(INK), "support vector".into())],
    };
    let names = plane::column_names(model).iter().map(|name| plane::axis_name(name)).collect();
    let scene = DensityPlot {
        model,
        rows,
        vectors,
        ranges,
        names,
        page,
        threads: flags::threads(arguments)?,
    };
    if columns == 1 { scene.curve() } else { scene.shades() }
}

impl DensityPlot<'_> {
    /// The density as a line, with the rows beneath it and the support vectors on it.
    fn curve(self) -> Result<String> {
        let Self { model, rows, vectors, ranges: [across, _], names, mut page, threads } = self;
        let curve = |xs: Array1<f64>| {
            let mut ys = vec![0.0; xs.len()];
            let data = Data::dense(xs.view().insert_axis(Axis(1)))?;
            model.evaluate(&data, Output::Densities, threads, None, &mut ys)?;
            Ok::<Vec<_>, Error>(xs.iter().copied().zip(ys).collect())
        };
        let peaks = curve(vectors.kept.values().map(|point| point[0]).collect())?;
        let mut line = curve(Array1::linspace(across.start, across.end, STEPS))?;
        // A narrow Gaussian could fall between two steps.
        line.extend(&peaks);
        line.sort_by(|a, b| a.0.total_cmp(&b.0));
        let top = line.iter().fold(1e-200, |top, point| point.1.max(top));
        page.legend.insert(0, (Mark::Line(COLOURS[0]), "density".into()));
        page.draw(|area| {
            let mut chart = canvas::chart(area, across, -0.05 * top..1.05 * top)?;
            canvas::axes(&mut chart, &names[0], "density")?;
            chart.draw_series([PathElement::new(line, COLOURS[0].stroke_width(2))])?;
            for &[x, _] in rows.kept.values() {
                Mark::Dot(GREY).draw(area, canvas::pixel(area, &chart, (x, -0.025 * top)), 2)?;
            }
            peaks.iter().try_for_each(|&peak| {
                Mark::Ring(INK).draw(area, canvas::pixel(area, &chart, peak), 4)
            })
        })
    }

    /// The density as shades on the plane, under the rows and the support vectors.
    fn shades(self) -> Result<String> {
        let Self { model, rows, vectors, ranges, names, mut page, threads } = self;
        let densities = rows.evaluate(model, Output::Densities, &ranges, threads)?;
        let step =
            densities.fold(f64::MIN_POSITIVE, |top, &density| density.max(top)) / SHADES as f64;
        let cells = densities.mapv(|density| ((density / step) as usize).min(SHADES - 1));
        let tint = |shade: usize| {
            canvas::blend(WHITE, COLOURS[0], 0.8 * shade as f64 / (SHADES - 1) as f64)
        };
        page.legend.extend((1..SHADES).rev().map(|shade| {
            (Mark::Swatch(tint(shade)), format!("density from {}", figure(step * shade as f64, 2)))
        }));
        page.draw(|area| {
            let [across, up] = ranges;
            let mut chart = canvas::chart(area, across, up)?;
            plane::fill(area, &chart, &cells, tint)?;
            canvas::axes(&mut chart, &names[0], &names[1])?;
            let at = |&[x, y]: &[f64; 2]| canvas::pixel(area, &chart, (x, y));
            rows.kept.values().try_for_each(|point| Mark::Dot(GREY).draw(area, at(point), 2))?;
            vectors.kept.values().try_for_each(|point| Mark::Ring(INK).draw(area, at(point), 4))
        })
    }
}
