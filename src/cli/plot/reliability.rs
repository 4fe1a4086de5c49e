//! `mercer plot reliability`

use crate::{Error, Model, Output, Result};
use clap::{ArgMatches, Command};
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{self, COLOURS, GREY, Mark, Page};
use crate::cli::batches::{self, Batches};
use crate::cli::console::{count, figure};
use crate::cli::{flags, models};

/// As many as `expected_calibration_error` has.
const BINS: usize = 15;

/// The rows whose probability is in one range.
#[derive(Clone, Copy, Default)]
struct Bin {
    rows: f64,
    /// The sum of their probabilities, and the number that came true.
    expected: f64,
    observed: f64,
}

pub fn command() -> Command {
    Command::new("reliability")
        .about("How often a model's probabilities come true")
        .arg(flags::file("MODEL", "A model from `mercer train --calibration`"))
        .arg(flags::file("DATA", "Labelled rows that it was not trained on"))
        .arg(flags::option("positive-class"))
        .arg(flags::option("threads"))
        .args(batches::flags())
}

pub fn draw(arguments: &ArgMatches) -> Result<String> {
    let model = models::open_adjusted(arguments)?;
    let (classes, settings) = (&model.parts().classes, &model.parts().settings);
    let positive = classes.positive(settings)?;
    let bins = tally(&model, positive, arguments)?;
    let rows: f64 = bins.iter().map(|bin| bin.rows).sum();
    if rows == 0.0 {
        return Err(Error::InvalidData(
            "no row has a label to check its probability by".to_owned(),
        ));
    }
    let (x_name, y_name) = match positive.map(|class| canvas::name(&classes.name(class))) {
        Some(name) => (format!("probability of class {name}"), format!("share of class {name}")),
        None => {
            ("probability of the likeliest class".into(), "share of rows where it is right".into())
        }
    };
    let page = Page {
        title: format!("Reliability of {}", model.machine()),
        subtitle: format!(
            "{}, in {BINS} bins of probability",
            count(rows as usize, "labelled row")
        ),
        legend: vec![
            (Mark::Dot(COLOURS[0]), "observed".to_owned()),
            (Mark::Line(COLOURS[5]), "95% interval".to_owned()),
            (Mark::Line(GREY), "calibrated".to_owned()),
        ],
    };
    page.draw(|area| {
        let (above, below) = area.split_vertically(470);
        let mut chart = canvas::chart(&above, 0.0..1.0, 0.0..1.0)?;
        canvas::axes(&mut chart, "", &y_name)?;
        chart.draw_series([PathElement::new([(0.0, 0.0), (1.0, 1.0)], GREY.stroke_width(2))])?;
        for bin in bins.iter().filter(|bin| bin.rows > 0.0) {
            let x = bin.expected / bin.rows;
            let interval =
                PathElement::new(bin.interval().map(|y| (x, y)), COLOURS[5].stroke_width(2));
            chart.draw_series([interval])?;
            chart.draw_series([Circle::new(
                (x, bin.observed / bin.rows),
                5,
                COLOURS[0].filled(),
            )])?;
        }

        // One bin can have nearly all the rows, so the bars are logarithmic. Each has its count on top.
        let height = |rows: f64| rows.ln_1p();
        let most = bins.iter().map(|bin| height(bin.rows)).fold(1.0, f64::max);
        let mut chart = canvas::chart(&below, 0.0..1.0, 0.0..1.3 * most)?;
        canvas::axes_without_scale(&mut chart, &x_name, "rows (log)")?;
        for (at, bin) in bins.iter().enumerate().filter(|(_, bin)| bin.rows > 0.0) {
            let [left, middle, right] =
                [0.05, 0.5, 0.95].map(|side| (at as f64 + side) / BINS as f64);
            chart.draw_series([Rectangle::new(
                [(left, 0.0), (right, height(bin.rows))],
                COLOURS[0].filled(),
            )])?;
            let (x, y) = canvas::pixel(&below, &chart, (middle, height(bin.rows)));
            below.draw_text(
                &figure(bin.rows, 7),
                &canvas::font(&GREY, HPos::Center),
                (x, y - 9),
            )?;
        }
        Ok(())
    })
}

/// Bins the labelled rows by their probability of the `positive` class, or else of the likeliest.
fn tally(model: &Model, positive: Option<usize>, arguments: &ArgMatches) -> Result<[Bin; BINS]> {
    let (width, threads) = (model.width(Output::Probabilities)?, flags::threads(arguments)?);
    let mut batches = Batches::for_model(flags::path(arguments, "DATA"), arguments, model)?;
    let mut bins = [Bin::default(); BINS];
    while let Some(batch) = batches.read()? {
        for part in batches::parts(&batch.data, width) {
            let (rows, data) = part?;
            let mut probabilities = vec![0.0; rows.len() * width];
            model.evaluate(&data, Output::Probabilities, threads, None, &mut probabilities)?;
            let rows = probabilities.chunks_exact(width).zip(&batch.labels[rows]);
            for (row, &label) in rows.filter(|(_, label)| !label.is_nan()) {
                let likelier = |best: usize, at| if row[at] > row[best] { at } else { best };
                let class = positive.unwrap_or_else(|| (0..width).fold(0, likelier));
                let bin =
                    &mut bins[((row[class] * BINS as f64).ceil() as usize).clamp(1, BINS) - 1];
                bin.rows += 1.0;
                bin.expected += row[class];
                bin.observed += f64::from(label == model.classes()[class]);
            }
        }
    }
    Ok(bins)
}

impl Bin {
    /// Wilson's 95% interval for the share that comes true.
    fn interval(&self) -> [f64; 2] {
        const Z: f64 = 1.96;
        let Self { rows, observed, .. } = *self;
        let spread = Z * (observed * (rows - observed) / rows + Z * Z / 4.0).sqrt();
        [-spread, spread].map(|spread| (observed + Z * Z / 2.0 + spread) / (rows + Z * Z))
    }
}
