//! What plots of rows on a plane share: a sample of points, a grid of cells, and a mark for each class.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use crate::{Data, Error, Model, Output, Result};
use ndarray::{Array1, Array2};
use plotters::prelude::*;

use super::canvas::{self, Area, COLOURS, Chart, Drawn, Mark};
use crate::cli::console::Bar;
use crate::cli::{batches, listings};

/// The plane is predicted in this many cells each way, of about two pixels.
pub const CELLS: usize = 300;

/// More rows than this would hide one another, so only a sample is drawn.
const MOST_POINTS: usize = 2000;

/// Rows as points on the plane, each with its class.
pub struct Points<C> {
    features: [usize; 2],
    /// The points whose coordinates have the smallest hashes, by hash and class. So a sample ignores the
    /// file's order, and a support vector is drawn along with its row.
    pub kept: BTreeMap<(u64, Option<C>), [f64; 2]>,
    /// The least hash that was left out.
    pub limit: Option<u64>,
    pub seen: usize,
    sums: Array1<f64>,
}

impl<C: Ord> Points<C> {
    /// For rows of so many `columns`, of which `features` are drawn.
    pub fn new(columns: usize, features: [usize; 2]) -> Self {
        Self { features, kept: BTreeMap::new(), limit: None, seen: 0, sums: Array1::zeros(columns) }
    }

    pub fn add(&mut self, data: &Data<'static>, class: impl Fn(usize) -> Option<C>) -> Result<()> {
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

    /// Ranges that hold these points and the `others`.
    pub fn ranges(&self, others: &Self) -> Result<[Range<f64>; 2]> {
        if self.seen == 0 {
            return Err(Error::InvalidData("there are no rows to draw".to_owned()));
        }
        let all = self.kept.values().chain(others.kept.values());
        let ranges = [0, 1].map(|axis| canvas::span(all.clone().map(move |point| point[axis])));
        if ranges.iter().any(|range| !(range.end - range.start).is_finite()) {
            return Err(Error::InvalidData(
                "the features' values are too large to draw".to_owned(),
            ));
        }
        Ok(ranges)
    }

    /// A one-number `output` in each cell, line by line from the top. Other columns are at their means.
    pub fn evaluate(
        &self,
        model: &Model,
        output: Output,
        [across, up]: &[Range<f64>; 2],
        threads: Option<usize>,
    ) -> Result<Array2<f64>> {
        let middle = |from: f64, to: f64, cell: usize| {
            from + (to - from) * ((cell as f64 + 0.5) / CELLS as f64)
        };
        let means = &self.sums / self.seen as f64;
        let mut line = Array2::from_shape_fn((CELLS, means.len()), |(cell, column)| {
            if column == self.features[0] {
                middle(across.start, across.end, cell)
            } else {
                means[column]
            }
        });
        let (mut cells, bar) = (Array2::zeros((CELLS, CELLS)), Bar::start("predicting"));
        for (down, cells) in cells.outer_iter_mut().enumerate() {
            line.column_mut(self.features[1]).fill(middle(up.end, up.start, down));
            let out = cells.into_slice().expect("a new matrix is row-major");
            model.evaluate(&Data::dense(line.view())?, output, threads, None, out)?;
            bar.show(down as f64 / CELLS as f64, String::new());
        }
        Ok(cells)
    }
}

/// The names of the model's columns.
pub fn column_names(model: &Model) -> Vec<String> {
    let names = (0..model.columns()).map(listings::column_names(model));
    names.map(|name| name.as_str().map_or_else(|| name.to_string(), str::to_owned)).collect()
}

/// What an axis calls the column of this `name`, which may be only an index.
pub fn axis_name(name: &str) -> String {
    if name.parse::<usize>().is_ok() { format!("feature {name}") } else { canvas::name(name) }
}

/// The pixel at the top left of a cell.
pub fn corner(
    area: &Area<'_>,
    chart: &Chart<'_, '_>,
    (down, across): (usize, usize),
) -> (i32, i32) {
    let ((xs, ys), (left, top)) = (chart.plotting_area().get_pixel_range(), area.get_base_pixel());
    let along =
        |pixels: Range<i32>, cell: usize| pixels.start + (pixels.len() * cell / CELLS) as i32;
    (along(xs, across) - left, along(ys, down) - top)
}

/// Tints the cells, with one rectangle for each run of equal ones.
pub fn fill(
    area: &Area<'_>,
    chart: &Chart<'_, '_>,
    cells: &Array2<usize>,
    tint: impl Fn(usize) -> RGBColor,
) -> Drawn {
    for (down, line) in cells.outer_iter().enumerate() {
        let mut start = 0;
        for run in line.to_vec().chunk_by(|a, b| a == b) {
            // Reaching under the next line leaves no seam when the picture is scaled.
            let corners = [(down, start), ((down + 2).min(CELLS), start + run.len())];
            area.draw(&Rectangle::new(
                corners.map(|cell| corner(area, chart, cell)),
                tint(run[0]).filled(),
            ))?;
            start += run.len();
        }
    }
    Ok(())
}

/// Past the fixed colours, hues step by the golden angle, so that each is far from the last few.
pub fn colour(class: usize) -> RGBColor {
    COLOURS.get(class).copied().unwrap_or_else(|| {
        let lightness = [0.3, 0.45, 0.58][class % 3];
        let (red, green, blue) =
            HSLColor((class as f64 * 0.381_966).fract(), 0.75, lightness).rgb();
        RGBColor(red, green, blue)
    })
}

pub fn mark(class: usize) -> Mark {
    [Mark::Dot, Mark::Triangle, Mark::Square, Mark::Diamond][class % 4](colour(class))
}
