//! `mercer plot roc` and `mercer plot precision-recall`

use clap::{ArgMatches, Command};
use plotters::prelude::*;

use super::canvas::{self, GREY, INK, Mark, Page};
use super::plane::colour;
use crate::cli::console::count;
use crate::cli::labelled::LabelledFile;
use crate::cli::{batches, flags, models};
use crate::{Error, Metric, OperatingPoint, Result, Validation};

/// A point nearer than this to the last one that was drawn would fall on the same pixel.
const RESOLUTION: f64 = 0.001;

/// One of the two plots.
struct CurveKind {
    title: &'static str,
    metric: Metric,
    axes: [&'static str; 2],
    /// A class's line, from its operating points.
    line: fn(&[OperatingPoint]) -> Vec<(f64, f64)>,
    /// The place of a false positive rate, a recall and a precision.
    place: fn([f64; 3]) -> (f64, f64),
    /// What random scores would give, for a class that is this share of the rows.
    chance: fn(f64) -> [(f64, f64); 2],
}

pub fn roc_command() -> Command {
    with_flags(
        Command::new("roc").about("Recall against the false positive rate, at every threshold"),
    )
}

pub fn precision_recall_command() -> Command {
    with_flags(
        Command::new("precision-recall").about("Precision against recall, at every threshold"),
    )
}

fn with_flags(command: Command) -> Command {
    command
        .arg(flags::file("MODEL", "A classifier, one-class or density model from `mercer train`"))
        .arg(flags::file("DATA", "Labelled rows that it was not trained on"))
        .args(models::adjusting_flags())
        .arg(flags::option("threads"))
        .args(batches::flags())
}

pub fn draw_roc(arguments: &ArgMatches) -> Result<String> {
    let kind = CurveKind {
        title: "ROC curve",
        metric: Metric::Auc,
        axes: ["false positive rate", "recall (true positive rate)"],
        line: |points| {
            let places = points.iter().map(|point| (point.false_positive_rate, point.recall));
            std::iter::once((0.0, 0.0)).chain(places).collect()
        },
        place: |[rate, recall, _]| (rate, recall),
        chance: |_| [(0.0, 0.0), (1.0, 1.0)],
    };
    draw(&kind, arguments)
}

pub fn draw_precision_recall(arguments: &ArgMatches) -> Result<String> {
    let kind = CurveKind {
        title: "Precision and recall",
        metric: Metric::AveragePrecision,
        axes: ["recall", "precision"],
        // Steps, whose area is the average precision. A straight line between points would overstate it.
        line: |points| {
            let before = std::iter::once(0.0).chain(points.iter().map(|point| point.recall));
            let step = |(from, to): (f64, &OperatingPoint)| {
                [(from, to.precision), (to.recall, to.precision)]
            };
            before.zip(points).flat_map(step).collect()
        },
        place: |[_, recall, precision]| (recall, precision),
        chance: |share| [(0.0, share), (1.0, share)],
    };
    draw(&kind, arguments)
}

fn draw(kind: &CurveKind, arguments: &ArgMatches) -> Result<String> {
    let model = models::open_adjusted(arguments)?;
    let file = LabelledFile::read(arguments, &model)?;
    let validation = file.validate(&model, arguments)?;
    let (score, classes) = (validation.score(kind.metric)?, &validation.truth.classes);
    let positive = validation.positive_class();
    let (mut legend, mut lines, mut own) = (Vec::new(), Vec::new(), Vec::new());
    let mut chance = positive.is_none().then_some(0.0).filter(|_| kind.metric == Metric::Auc);
    for class in positive.map_or(0..classes.len(), |class| class..class + 1) {
        let points = validation.curve(class)?;
        // A class that has no rows, or all of them, has no curve.
        let Some(all) = points.last().filter(|all| all.recall == all.false_positive_rate) else {
            continue;
        };
        chance = chance.or(positive.map(|_| all.precision));
        legend.push((Mark::Line(colour(lines.len())), canvas::name(&classes.name(class))));
        lines.push(thinned((kind.line)(&points)));
        own.extend(rates(&validation, class).map(kind.place).filter(|(x, y)| (x + y).is_finite()));
    }
    if lines.is_empty() {
        return Err(Error::InvalidData(
            "a curve needs rows both of a class and of others".to_owned(),
        ));
    }
    legend.extend((!own.is_empty()).then(|| (Mark::Ring(INK), "the model's labels".to_owned())));
    legend.extend(chance.map(|_| (Mark::Line(GREY), "chance".to_owned())));
    let mean = if positive.is_some() { "" } else { ", in the mean over the classes" };
    let subtitle =
        format!("{}; {} {score:.3}{mean}", count(file.rows(), "labelled row"), kind.metric);
    Page { title: format!("{} of {}", kind.title, model.machine()), subtitle, legend }.draw(
        |area| {
            let mut chart = canvas::chart(area, -0.01..1.01, -0.01..1.01)?;
            canvas::axes(&mut chart, kind.axes[0], kind.axes[1])?;
            chart.draw_series(chance.map(|share| PathElement::new((kind.chance)(share), GREY)))?;
            let line = |(at, line)| PathElement::new(line, colour(at).stroke_width(2));
            chart.draw_series(lines.into_iter().enumerate().map(line))?;
            own.iter().try_for_each(|&point| {
                Mark::Ring(INK).draw(area, canvas::pixel(area, &chart, point), 5)
            })
        },
    )
}

/// The false positive rate, recall and precision of the model's own labels for `class`, if it gives labels.
fn rates(validation: &Validation, class: usize) -> Option<[f64; 3]> {
    let confusion = validation.confusion().ok()?;
    let (right, actual, called) =
        (confusion[(class, class)], confusion.row(class).sum(), confusion.column(class).sum());
    Some([(called - right) / (confusion.sum() - actual), right / actual, right / called])
}

/// `line` without the points that could not be seen, so that a file's size does not grow with the rows.
fn thinned(mut line: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    line.dedup_by(|next, last| (next.0 - last.0).abs().max((next.1 - last.1).abs()) < RESOLUTION);
    line
}
