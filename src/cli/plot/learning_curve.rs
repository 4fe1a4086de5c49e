//! `mercer plot learning-curve`

use crate::Result;
use crate::internal::{CurvePoint, LearningCurve};
use clap::{ArgMatches, Command};
use plotters::prelude::*;

use super::canvas::{self, COLOURS, Chart, Drawn, Mark, Page};
use crate::cli::console::{self, Bar};
use crate::cli::training_set::{self, TrainingSet};
use crate::cli::{cross_validate, flags, tune};

/// A size's mean training rows, and the folds' least, mean and greatest score there.
type Spread = (f64, [f64; 3]);

pub fn command() -> Command {
    Command::new("learning-curve")
        .about("How the training and held-out scores move as the training rows grow")
        .arg(flags::file(
            "DATA",
            "A table, FASTA, or a file in LIBSVM's format; - is standard input",
        ))
        .arg(tune::metric_flag())
        .args(cross_validate::fold_flags())
        .args(flags::options())
        .args(training_set::flags())
}

pub fn draw(arguments: &ArgMatches) -> Result<String> {
    let params = flags::params(arguments)?;
    let metric = flags::text(arguments, "metric").map(str::parse).transpose()?;
    let set = TrainingSet::read_judged(flags::path(arguments, "DATA"), arguments, &params)?;
    let (folds, bar) = (cross_validate::folds(arguments, &set)?, Bar::start("fitting"));
    let LearningCurve { metric, points, converged } =
        LearningCurve::of(&params, set.examples(), &folds, metric, &mut bar.observer())?;
    drop(bar);
    if !converged {
        console::warn("some of the fits did not converge");
    }

    let spreads = |scores: fn(&CurvePoint) -> &[f64]| -> Vec<Spread> {
        points.iter().filter_map(|point| Some((point.rows, spread(scores(point))?))).collect()
    };
    let lines = [
        ("training", COLOURS[1], spreads(|point| &point.training)),
        ("held out", COLOURS[0], spreads(|point| &point.held_out)),
    ];
    let scores = canvas::span(lines.iter().flat_map(|line| &line.2).flat_map(|spread| spread.1));
    let (most, folds) = points.last().map_or((1.0, 0), |last| (last.rows, last.held_out.len()));
    let page = Page {
        title: format!("Learning curve of {}", params.machine()),
        subtitle: format!(
            "Lines are means over {folds} folds, and bands run from the worst fold to the best"
        ),
        legend: lines.iter().map(|line| (Mark::Line(line.1), line.0.to_owned())).collect(),
    };
    page.draw(|area| {
        let mut chart = canvas::chart(area, 0.0..1.03 * most, scores)?;
        canvas::axes(&mut chart, "training rows", metric.name())?;
        lines.iter().try_for_each(|(_, colour, spreads)| draw_line(&mut chart, *colour, spreads))
    })
}

/// The least, mean and greatest of those `scores` that are defined.
fn spread(scores: &[f64]) -> Option<[f64; 3]> {
    let finite = scores.iter().copied().filter(|score| score.is_finite());
    let mean = finite.clone().sum::<f64>() / finite.clone().count() as f64;
    Some([finite.clone().reduce(f64::min)?, mean, finite.reduce(f64::max)?])
}

fn draw_line(chart: &mut Chart<'_, '_>, colour: RGBColor, spreads: &[Spread]) -> Drawn {
    let along = |which: usize| spreads.iter().map(move |&(rows, scores)| (rows, scores[which]));
    let band: Vec<_> = along(0).chain(along(2).rev()).collect();
    chart.draw_series([Polygon::new(band, colour.mix(0.18))])?;
    chart.draw_series([PathElement::new(Vec::from_iter(along(1)), colour.stroke_width(2))])?;
    chart.draw_series(along(1).map(|point| Circle::new(point, 4, colour.filled()))).map(drop)
}
