//! `mercer plot regions`

use crate::files::loose;
use crate::{Error, Machine, Model, Output, Result};
use clap::{ArgMatches, Command};
use ndarray::{Array2, Axis};
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{self, Area, COLOURS, Chart, Drawn, GREY, INK, Mark, Page};
use super::plane::{self, CELLS, Points, colour, corner, mark};
use crate::cli::batches::{self, Batches};
use crate::cli::console::count;
use crate::cli::flags::{self, misuse, valued};
use crate::cli::{models, reading};

/// Each cell is a dense row, so a model with more columns would take too long.
const MOST_COLUMNS: usize = 10_000;

pub fn command() -> Command {
    let features = "The two columns to draw, by name or index. Any others are held at their means";
    Command::new("regions")
        .about("Where a model predicts each class, with the rows and the support vectors")
        .arg(flags::file("MODEL", "A classifier or one-class model from `mercer train`"))
        .arg(flags::file("DATA", "The rows to draw, usually those that it was trained on"))
        .arg(valued("features", "X,Y", features))
        .arg(flags::option("threads"))
        .args(batches::flags())
}

pub fn draw(arguments: &ArgMatches) -> Result<String> {
    let model = models::open(flags::path(arguments, "MODEL"))?;
    if model.target_names().is_some() {
        return misuse("regions are of one label, but the model predicts several");
    }
    let (classes, names) = classes(&model)?;
    let [(x, x_name), (y, y_name)] = features(&model, flags::text(arguments, "features"))?;

    let (mut rows, mut vectors) =
        (Points::new(model.columns(), [x, y]), Points::new(model.columns(), [x, y]));
    let mut batches = Batches::for_model(flags::path(arguments, "DATA"), arguments, &model)?;
    while let Some(batch) = batches.read()? {
        rows.add(&batch.data, |row| models::class_position(&classes, batch.labels[row]))?;
    }
    vectors.add(model.support_vectors(), |_| None)?;
    vectors.kept.retain(|&(hash, _), _| rows.limit.is_none_or(|limit| hash < limit));
    let ranges = rows.ranges(&vectors)?;
    let labels = rows.evaluate(&model, Output::Labels, &ranges, flags::threads(arguments)?)?;
    let cells = labels.mapv(|label| models::class_position(&classes, label).unwrap_or(0));

    let mut legend = vec![(Mark::Ring(INK), "support vector".to_owned())];
    if rows.kept.keys().any(|(_, class)| class.is_none()) {
        legend.push((Mark::Dot(GREY), "row with no known class".to_owned()));
    }
    legend.extend(names.iter().enumerate().map(|(class, name)| (mark(class), name.clone())));
    let mut subtitle =
        format!("{}, {}", count(rows.seen, "row"), count(vectors.seen, "support vector"));
    if rows.limit.or(vectors.limit).is_some() {
        subtitle += " (a sample is drawn)";
    }
    if model.columns() > 2 {
        subtitle +=
            &format!("; a slice, with {} at the mean", count(model.columns() - 2, "other column"));
    }
    let page = Page { title: format!("Decision regions of {}", model.machine()), subtitle, legend };
    page.draw(|area| {
        let mut chart = canvas::chart(area, ranges[0].clone(), ranges[1].clone())?;
        plane::fill(area, &chart, &cells, |class| canvas::blend(colour(class), WHITE, 0.72))?;
        canvas::axes(&mut chart, &x_name, &y_name)?;
        let (at, size) = (|[x, y]: [f64; 2]| canvas::pixel(area, &chart, (x, y)), 3);
        for (&(_, class), &point) in &rows.kept {
            class.map_or(Mark::Dot(GREY), mark).draw(area, at(point), size)?;
        }
        for &point in vectors.kept.values() {
            Mark::Ring(INK).draw(area, at(point), size + 2)?;
        }
        if names.len() > COLOURS.len() { label(area, &chart, &cells, &names) } else { Ok(()) }
    })
}

/// The labels that `model` can give, and their names.
fn classes(model: &Model) -> Result<(Vec<f64>, Vec<String>)> {
    match model.machine() {
        Machine::OneClass => Ok((vec![-1.0, 1.0], vec!["outlier".into(), "inlier".into()])),
        machine if machine.is_classifier() => {
            let names = models::class_names(model).iter().map(|name| canvas::name(name)).collect();
            Ok((model.classes().to_vec(), names))
        }
        machine => Err(Error::Unsupported(format!("{machine} has no classes, and so no regions"))),
    }
}

/// The two columns to draw, and their names.
fn features(model: &Model, chosen: Option<&str>) -> Result<[(usize, String); 2]> {
    let columns = model.columns();
    if reading::is_gram(&model.kernel().to_string()) || !(2..=MOST_COLUMNS).contains(&columns) {
        let message = format!("regions need a model of 2 to {MOST_COLUMNS} feature columns");
        return Err(Error::Unsupported(message));
    }
    let names = plane::column_names(model);
    let find = |name: &str| {
        let alike = || names.iter().position(|known| loose(known) == loose(name));
        names.iter().position(|known| known == name.trim()).or_else(alike)
    };
    // A name may have commas of its own.
    let pair = |text: &str| {
        let mut cuts = text.match_indices(',');
        cuts.find_map(|(at, _)| find(&text[..at]).zip(find(&text[at + 1..])))
    };
    match chosen.map_or((columns == 2).then_some((0, 1)), pair) {
        Some((x, y)) if x != y => {
            Ok([x, y].map(|column| (column, plane::axis_name(&names[column]))))
        }
        _ => misuse(format!(
            "--features must name two of the model's {columns} columns: {}{}",
            names[..columns.min(20)].join(", "),
            if columns > 20 { ", …" } else { "" }
        )),
    }
}

/// Writes each class's name in the deepest part of its region, as many colours are hard to match by eye.
fn label(area: &Area<'_>, chart: &Chart<'_, '_>, cells: &Array2<usize>, names: &[String]) -> Drawn {
    // A cell's depth is its distance from the nearest change of class or edge, along either axis.
    let mut depths = Array2::from_elem(cells.dim(), CELLS);
    for axis in [Axis(0), Axis(1)] {
        for (line, mut depths) in cells.lanes(axis).into_iter().zip(depths.lanes_mut(axis)) {
            let line = line.to_vec();
            let runs = line.chunk_by(|a, b| a == b).map(<[_]>::len);
            let along = runs.flat_map(|len| (0..len).map(move |at| at.min(len - 1 - at)));
            depths.iter_mut().zip(along).for_each(|(depth, along)| *depth = along.min(*depth));
        }
    }
    let mut deepest = vec![(0, (0, 0)); names.len()];
    for ((cell, &class), &depth) in cells.indexed_iter().zip(&depths) {
        deepest[class] = deepest[class].max((depth, cell));
    }
    let mut taken: Vec<[(i32, i32); 2]> = Vec::new();
    for (name, &(_, cell)) in names.iter().zip(&deepest).filter(|(_, deepest)| deepest.0 >= 2) {
        let (name, (x, y)) = (canvas::shortened(name, 12), corner(area, chart, cell));
        let half = canvas::text_width(&name) as i32 / 2 + 3;
        let [from, to] = [(x - half, y - 9), (x + half, y + 9)];
        if taken.iter().all(|[a, b]| to.0 < a.0 || b.0 < from.0 || to.1 < a.1 || b.1 < from.1) {
            taken.push([from, to]);
            area.draw(&Rectangle::new([from, to], WHITE.mix(0.85).filled()))?;
            area.draw_text(&name, &canvas::font(&INK, HPos::Center), (x, y))?;
        }
    }
    Ok(())
}
