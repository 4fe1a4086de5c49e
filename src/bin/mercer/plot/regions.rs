//! `mercer plot regions`

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use clap::{ArgMatches, Command};
use mercer::{Data, Error, Machine, Model, Output, Result};
use ndarray::{Array1, Array2, Axis};
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{self, Area, COLOURS, Chart, Drawn, GREY, INK, Mark, Page};
use crate::batches::{self, Batches};
use crate::console::{Bar, count};
use crate::flags::{self, misuse, valued};
use crate::{listings, models, reading};

/// The plane is predicted in this many cells each way, of about two pixels.
const CELLS: usize = 300;

/// More rows than this would hide the regions, so only a sample is drawn.
const MOST_POINTS: usize = 2000;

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
    let (classes, names) = classes(&model)?;
    let [(x, x_name), (y, y_name)] = features(&model, flags::text(arguments, "features"))?;

    let (mut rows, mut vectors) = (Points::new(&model, [x, y]), Points::new(&model, [x, y]));
    let mut batches = Batches::for_model(flags::path(arguments, "DATA"), arguments, &model)?;
    while let Some(batch) = batches.read()? {
        rows.add(&batch.data, |row| models::class_position(&classes, batch.labels[row]))?;
    }
    if rows.seen == 0 {
        return Err(Error::InvalidData("there are no rows to draw".to_owned()));
    }
    vectors.add(model.support_vectors(), |_| None)?;
    vectors.kept.retain(|&(hash, _), _| rows.limit.is_none_or(|limit| hash < limit));
    let all = rows.kept.values().chain(vectors.kept.values());
    let ranges = [0, 1].map(|axis| canvas::span(all.clone().map(move |point| point[axis])));
    if ranges.iter().any(|range| !(range.end - range.start).is_finite()) {
        return Err(Error::InvalidData("the features' values are too large to draw".to_owned()));
    }
    let cells = predict(&model, &classes, &rows, &ranges, flags::threads(arguments)?)?;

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
        fill(area, &chart, &cells)?;
        canvas::axes(&mut chart, &canvas::name(&x_name), &canvas::name(&y_name))?;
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
    let name = listings::column_names(model);
    let names: Vec<String> = (0..columns)
        .map(name)
        .map(|name| name.as_str().map_or_else(|| name.to_string(), str::to_owned))
        .collect();
    let find = |name: &str| names.iter().position(|known| known == name.trim());
    // A name may have commas of its own.
    let pair = |text: &str| {
        let mut cuts = text.match_indices(',');
        cuts.find_map(|(at, _)| find(&text[..at]).zip(find(&text[at + 1..])))
    };
    match chosen.map_or((columns == 2).then_some((0, 1)), pair) {
        Some((x, y)) if x != y => Ok([x, y].map(|column| {
            let is_index = names[column].parse::<usize>().is_ok();
            (column, format!("{}{}", if is_index { "feature " } else { "" }, names[column]))
        })),
        _ => misuse(format!(
            "--features must name two of the model's {columns} columns: {}{}",
            names[..columns.min(20)].join(", "),
            if columns > 20 { ", …" } else { "" }
        )),
    }
}

/// Rows as points on the plane, each with its class.
struct Points {
    features: [usize; 2],
    /// The points whose coordinates have the smallest hashes, by hash and class. So a sample ignores the
    /// file's order, and a support vector is drawn along with its row.
    kept: BTreeMap<(u64, Option<usize>), [f64; 2]>,
    /// The least hash that was left out.
    limit: Option<u64>,
    seen: usize,
    sums: Array1<f64>,
}

impl Points {
    fn new(model: &Model, features: [usize; 2]) -> Self {
        Self {
            features,
            kept: BTreeMap::new(),
            limit: None,
            seen: 0,
            sums: Array1::zeros(model.columns()),
        }
    }

    fn add(&mut self, data: &Data<'static>, class: impl Fn(usize) -> Option<usize>) -> Result<()> {
        for part in batches::parts(data, data.columns()) {
            let (rows, part) = part?;
            for (row, values) in rows.zip(part.to_dense()?.outer_iter()) {
                self.sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
                self.seen += 1;
                // A sparse file is only as wide as its last index.
                let point = self.features.map(|column| values.get(column).copied().unwrap_or(0.0));
                let hash =
                    BuildHasherDefault::<DefaultHasher>::new().hash_one(point.map(f64::to_bits));
                if self.limit.is_none_or(|limit| hash < limit) {
                    self.kept.insert((hash, class(row)), point);
                }
                if self.kept.len() > MOST_POINTS {
                    self.limit = self.kept.pop_last().map(|((hash, _), _)| hash);
                }
            }
        }
        Ok(())
    }
}

/// The class in each cell, line by line from the top.
fn predict(
    model: &Model,
    classes: &[f64],
    rows: &Points,
    [across, up]: &[Range<f64>; 2],
    threads: Option<usize>,
) -> Result<Array2<usize>> {
    let middle =
        |from: f64, to: f64, cell: usize| from + (to - from) * ((cell as f64 + 0.5) / CELLS as f64);
    let means = &rows.sums / rows.seen as f64;
    let mut line = Array2::from_shape_fn((CELLS, means.len()), |(cell, column)| {
        if column == rows.features[0] {
            middle(across.start, across.end, cell)
        } else {
            means[column]
        }
    });
    let (mut cells, mut labels, bar) =
        (Array2::zeros((CELLS, CELLS)), [0.0; CELLS], Bar::start("predicting"));
    for (down, mut cells) in cells.outer_iter_mut().enumerate() {
        line.column_mut(rows.features[1]).fill(middle(up.end, up.start, down));
        model.evaluate(&Data::dense(line.view())?, Output::Labels, threads, None, &mut labels)?;
        cells.assign(&Array1::from_iter(
            labels.map(|label| models::class_position(classes, label).unwrap_or(0)),
        ));
        bar.show(down as f64 / CELLS as f64, String::new());
    }
    Ok(cells)
}

/// The pixel at the top left of a cell.
fn corner(area: &Area<'_>, chart: &Chart<'_, '_>, (down, across): (usize, usize)) -> (i32, i32) {
    let ((xs, ys), (left, top)) = (chart.plotting_area().get_pixel_range(), area.get_base_pixel());
    let along =
        |pixels: Range<i32>, cell: usize| pixels.start + (pixels.len() * cell / CELLS) as i32;
    (along(xs, across) - left, along(ys, down) - top)
}

/// Tints the cells, with one rectangle for each run of a class.
fn fill(area: &Area<'_>, chart: &Chart<'_, '_>, cells: &Array2<usize>) -> Drawn {
    for (down, line) in cells.outer_iter().enumerate() {
        let mut start = 0;
        for run in line.to_vec().chunk_by(|a, b| a == b) {
            // Reaching under the next line leaves no seam when the picture is scaled.
            let corners = [(down, start), ((down + 2).min(CELLS), start + run.len())];
            let tint = canvas::blend(colour(run[0]), WHITE, 0.72);
            area.draw(&Rectangle::new(
                corners.map(|cell| corner(area, chart, cell)),
                tint.filled(),
            ))?;
            start += run.len();
        }
    }
    Ok(())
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

/// Past the fixed colours, hues step by the golden angle, so that each is far from the last few.
fn colour(class: usize) -> RGBColor {
    COLOURS.get(class).copied().unwrap_or_else(|| {
        let lightness = [0.3, 0.45, 0.58][class % 3];
        let (red, green, blue) =
            HSLColor((class as f64 * 0.381_966).fract(), 0.75, lightness).rgb();
        RGBColor(red, green, blue)
    })
}

fn mark(class: usize) -> Mark {
    [Mark::Dot, Mark::Triangle, Mark::Square, Mark::Diamond][class % 4](colour(class))
}
