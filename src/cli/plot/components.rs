//! `mercer plot components`

use std::collections::BTreeSet;

use crate::{Data, Output, Result};
use clap::{ArgMatches, Command};
use ndarray::Array2;

use super::canvas::{self, GREY, Mark, Page};
use super::plane::{Points, mark};
use crate::cli::batches::{self, Batches};
use crate::cli::console::{Bar, count};
use crate::cli::{flags, models};

pub fn command() -> Command {
    Command::new("components")
        .about("The rows on a model's first two components, by class")
        .arg(flags::file("MODEL", "A kernel-pca or kernel-lda model from `mercer train`"))
        .arg(flags::file("DATA", "The rows to draw, with labels if they have any"))
        .arg(flags::option("threads"))
        .args(batches::flags())
}

pub fn draw(arguments: &ArgMatches) -> Result<String> {
    let model = models::open(flags::path(arguments, "MODEL"))?;
    let (width, threads) = (model.width(Output::Projections)?, flags::threads(arguments)?);
    let mut batches = Batches::for_model(flags::path(arguments, "DATA"), arguments, &model)?;
    let (mut rows, bar) = (Points::new(2, [0, 1]), Bar::start("transforming"));
    while let Some(batch) = batches.read()? {
        for part in batches::parts(&batch.data, width) {
            let (span, data) = part?;
            let mut projections = vec![0.0; span.len() * width];
            model.evaluate(&data, Output::Projections, threads, None, &mut projections)?;
            // With only one component, the rows are spread out by their numbers.
            let points = Array2::from_shape_fn((span.len(), 2), |(row, axis)| match axis < width {
                true => projections[row * width + axis],
                false => (rows.seen + row + 1) as f64,
            });
            let labels = &batch.labels[span];
            // The classes are not known until the end, so each stands for itself by its label's bits.
            let class = |row: usize| labels[row].is_finite().then(|| (labels[row] + 0.0).to_bits());
            rows.add(&Data::dense(points)?, class)?;
        }
        bar.show(batches.input().fraction().unwrap_or(0.0), count(rows.seen, "row"));
    }
    drop(bar);
    let [across, up] = rows.ranges(&rows)?;

    let drawn: BTreeSet<u64> = rows.kept.keys().filter_map(|&(_, class)| class).collect();
    let mut classes: Vec<(u64, String)> =
        drawn.into_iter().map(|class| (class, batches.label_name(f64::from_bits(class)))).collect();
    let number = |name: &str| name.parse().unwrap_or(f64::INFINITY);
    classes.sort_by(|(_, a), (_, b)| number(a).total_cmp(&number(b)).then(a.cmp(b)));
    let mut legend: Vec<_> =
        (0..).map(mark).zip(classes.iter().map(|class| canvas::name(&class.1))).collect();
    if !classes.is_empty() && rows.kept.keys().any(|(_, class)| class.is_none()) {
        legend.push((Mark::Dot(GREY), "row with no known class".to_owned()));
    }
    let axis = |at: usize| match model.report().explained_variance.get(at) {
        Some(share) => format!("component {} ({:.1}% explained)", at + 1, 100.0 * share),
        None => "row".to_owned(),
    };
    let sampled = if rows.limit.is_some() { " (a sample is drawn)" } else { "" };
    let subtitle = format!("{}{sampled}; kernel {}", count(rows.seen, "row"), model.kernel());
    Page { title: format!("Components of {}", model.machine()), subtitle, legend }.draw(|area| {
        let mut chart = canvas::chart(area, across, up)?;
        canvas::axes(&mut chart, &axis(0), &axis(1))?;
        rows.kept.iter().try_for_each(|(&(_, class), &[x, y])| {
            let place = classes.iter().position(|known| Some(known.0) == class);
            place.map_or(Mark::Dot(GREY), mark).draw(area, canvas::pixel(area, &chart, (x, y)), 3)
        })
    })
}
