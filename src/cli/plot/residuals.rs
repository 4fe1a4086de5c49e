//! `mercer plot residuals`

use clap::{ArgMatches, Command};
use plotters::prelude::*;

use super::canvas::{self, COLOURS, GREY, Mark, Page};
use crate::base::error::suggest;
use crate::cli::console::{count, figure};
use crate::cli::flags::{self, misuse, valued};
use crate::cli::labelled::LabelledFile;
use crate::cli::{batches, models};
use crate::{Metric, Output, Result};

/// More rows than this would only hide each other, so an even sample of them is drawn.
const MOST_POINTS: usize = 3000;

pub fn command() -> Command {
    Command::new("residuals")
        .about("A regression's targets and errors, against its predictions")
        .arg(flags::file("MODEL", "A regression from `mercer train`"))
        .arg(flags::file("DATA", "Labelled rows that it was not trained on"))
        .arg(valued("target", "NAME", "Which of several targets to draw [default: the first]"))
        .args(models::adjusting_flags())
        .arg(flags::option("threads"))
        .args(batches::flags())
}

pub fn draw(arguments: &ArgMatches) -> Result<String> {
    let model = models::open_adjusted(arguments)?;
    if !model.machine().is_regressor() {
        return misuse(format!(
            "only a regression has residuals, and this model is {}",
            model.machine()
        ));
    }
    let names = model.target_names().unwrap_or_default();
    let target = match flags::text(arguments, "target") {
        None => 0,
        Some(_) if names.is_empty() => return misuse("--target is for a model of several targets"),
        Some(name) => match names.iter().position(|known| known == name) {
            Some(target) => target,
            None => {
                return misuse(format!(
                    "the model has no target `{name}`: {}",
                    suggest(name, names.iter().map(String::as_str))
                ));
            }
        },
    };
    let file = LabelledFile::read(arguments, &model)?;
    let validation = file.validate(&model, arguments)?.for_target(target)?;
    let (actual, predicted) =
        (&validation.truth.targets[0].labels, validation.predictions(Output::Labels)?);
    let rows = (0..file.rows()).step_by(file.rows().div_ceil(MOST_POINTS));
    let points = Vec::from_iter(rows.map(|row| (predicted[(row, 0)], actual[row])));

    let [error, explained] = [validation.score(Metric::Mse)?.sqrt(), validation.score(Metric::R2)?]
        .map(|x| figure(x, 3));
    let sampled = if points.len() < file.rows() { " (a sample is drawn)" } else { "" };
    let mut subtitle = format!(
        "{}{sampled}; root mean squared error {error}; r2 {explained}",
        count(file.rows(), "row")
    );
    let mut legend =
        vec![(Mark::Dot(COLOURS[0]), "row".to_owned()), (Mark::Line(GREY), "no error".to_owned())];
    let mut offsets = vec![(0.0, GREY)];
    if let Some((&half, level)) =
        model.parts().decision.half_widths.get(target).zip(model.option("interval"))
    {
        subtitle += &format!("; coverage {:.3}", validation.score(Metric::Coverage)?);
        legend.push((Mark::Line(COLOURS[4]), format!("interval {}", canvas::name(level))));
        offsets.extend([-half, half].map(|offset| (offset, COLOURS[4])));
    }
    let subject =
        names.get(target).map(|name| format!(" for {}", canvas::name(name))).unwrap_or_default();
    Page { title: format!("Residuals of {}{subject}", model.machine()), subtitle, legend }.draw(
        |area| {
            let across = canvas::span(points.iter().map(|point| point.0));
            let (above, below) = area.split_vertically(350);
            // Each panel takes this multiple of the prediction from the actual value.
            for (panel, taken, x_name, y_name) in
                [(above, 0.0, "", "actual"), (below, 1.0, "predicted", "actual − predicted")]
            {
                let place = |(x, y): (f64, f64)| (x, y - taken * x);
                let guide =
                    |offset: f64| [across.start, across.end].map(|x| place((x, x + offset)));
                let guides = offsets.iter().flat_map(|&(offset, _)| guide(offset));
                let up = canvas::span(
                    points.iter().copied().map(place).chain(guides).map(|point| point.1),
                );
                let mut chart = canvas::chart(&panel, across.clone(), up)?;
                canvas::axes(&mut chart, x_name, y_name)?;
                chart.draw_series(
                    points
                        .iter()
                        .map(|&point| Circle::new(place(point), 2, COLOURS[0].mix(0.6).filled())),
                )?;
                let line = |&(offset, colour): &(f64, RGBColor)| {
                    PathElement::new(guide(offset), colour.stroke_width(2))
                };
                chart.draw_series(offsets.iter().map(line))?;
            }
            Ok(())
        },
    )
}
