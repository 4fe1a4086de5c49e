//! `mercer plot search`

use std::cmp::Reverse;

use crate::base::error::ensure;
use crate::internal::files::TextFile;
use crate::{Error, Metric, Result};
use clap::{ArgMatches, Command};
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::canvas::{self, Area, Drawn, GREY, INK, Mark, Page};
use crate::cli::console;
use crate::cli::flags::{self, misuse, valued};

const WORST: RGBColor = RGBColor(247, 244, 214);
const MIDDLE: RGBColor = RGBColor(90, 185, 190);
const BEST: RGBColor = RGBColor(16, 42, 112);
const WINNER: RGBColor = RGBColor(230, 60, 20);

/// What `mercer tune --json` prints.
#[derive(Deserialize)]
struct SearchReport {
    metric: String,
    best: Map<String, Value>,
    trials: Vec<ReportedTrial>,
}

#[derive(Deserialize)]
struct ReportedTrial {
    options: Map<String, Value>,
    score: Option<f64>,
    complete: bool,
}

/// An option, and its values in the order in which they are drawn. With no name it has one blank value.
struct SearchedOption<'a> {
    name: &'a str,
    values: Vec<&'a Value>,
}

pub fn command() -> Command {
    let axes = "The options across and up [default: the two with the most values]";
    Command::new("search")
        .about("A search's scores as a heat map, with any other options at their best")
        .arg(flags::file("REPORT", "What `mercer tune --json` printed; - is standard input"))
        .arg(valued("axes", "X,Y", axes))
}

pub fn draw(arguments: &ArgMatches) -> Result<String> {
    let mut report = read(arguments)?;
    report.drop_chosen_thresholds();
    let (metric, names) =
        (report.metric.parse::<Metric>()?, report.axes(flags::text(arguments, "axes"))?);
    let fixed: Vec<_> =
        report.best.iter().filter(|(name, _)| !names.contains(&name.as_str())).collect();
    let is_shown = |trial: &&ReportedTrial| {
        trial.options.len() == report.best.len()
            && fixed.iter().all(|&(name, value)| trial.options.get(name) == Some(value))
    };
    let trials: Vec<&ReportedTrial> = report.trials.iter().filter(is_shown).collect();
    let axes = names.map(|name| SearchedOption::of(name, &trials));

    // Colours go by rank, as the scores that matter crowd together near the best.
    let mut ranked: Vec<f64> = trials.iter().filter_map(|trial| trial.score).collect();
    ranked.sort_by(|a, b| if metric.is_loss() { b.total_cmp(a) } else { a.total_cmp(b) });
    ranked.dedup();
    let standing =
        |rank: usize| if ranked.len() > 1 { rank as f64 / (ranked.len() - 1) as f64 } else { 1.0 };
    let Some(top) = ranked.len().checked_sub(1) else {
        return Err(Error::InvalidData("the report has no trial with a score".to_owned()));
    };
    let mut keys: Vec<usize> = (0..=8).rev().map(|step| top * step / 8).collect();
    keys.dedup();
    let mut legend = vec![(Mark::Blank, metric.name().to_owned())];
    legend.extend(
        keys.iter()
            .map(|&rank| (Mark::Swatch(shade(standing(rank))), console::figure(ranked[rank], 4))),
    );
    legend.extend([(Mark::Blank, String::new()), (Mark::Line(WINNER), "best".to_owned())]);
    if trials.iter().any(|trial| !trial.complete && trial.score.is_some()) {
        legend.push((Mark::Dot(GREY), "on part of the rows".to_owned()));
    }

    let others: String =
        fixed.iter().map(|(name, value)| format!("; {name} {}", text(value))).collect();
    let title = format!("Cross-validated {metric}");
    let page = Page { title, subtitle: format!("The best score is optimistic{others}"), legend };
    page.draw(|area| {
        let grid = Grid::draw(area, &axes)?;
        for trial in &trials {
            let Some((score, cell)) = trial.score.zip(grid.cell(&trial.options)) else { continue };
            let standing = standing(ranked.iter().position(|&other| other == score).unwrap_or(0));
            draw_trial(area, cell, score, standing, trial.complete)?;
        }
        // The backend ignores a rectangle's stroke width.
        let outline = |[from, to]: [(i32, i32); 2]| {
            let corners = [from, (to.0, from.1), to, (from.0, to.1), from, (to.0, from.1)];
            area.draw(&PathElement::new(corners, WINNER.stroke_width(4)))
        };
        grid.cell(&report.best).map_or(Ok(()), outline)
    })
}

fn read(arguments: &ArgMatches) -> Result<SearchReport> {
    let mut input = TextFile::open(flags::path(arguments, "REPORT"), None)?;
    let (path, mut text) = (input.path().display().to_string(), String::new());
    ensure!(
        input.peek()?.trim_ascii_start().starts_with(b"{"),
        InvalidData,
        "{path} is not what `mercer tune --json` prints"
    );
    while let Some(line) = input.read_line()? {
        text += line;
    }
    serde_json::from_str(&text).map_err(|error| {
        Error::InvalidData(format!("{path} is not what `mercer tune --json` prints: {error}"))
    })
}

impl SearchReport {
    /// A threshold that the search chose for each point is a result, and no axis: no two points differ only in it.
    fn drop_chosen_thresholds(&mut self) {
        let strip = |options: &mut Map<String, Value>| {
            options.retain(|name, _| !name.ends_with("threshold"))
        };
        let mut others = std::collections::HashSet::new();
        let is_alone = |trial: &ReportedTrial| {
            let mut options = trial.options.clone();
            strip(&mut options);
            !options.is_empty() && others.insert(options)
        };
        if self.trials.iter().all(is_alone) {
            self.trials
                .iter_mut()
                .map(|trial| &mut trial.options)
                .chain([&mut self.best])
                .for_each(strip);
        }
    }

    /// The names of the options across and up. The second is empty if the search had only one.
    fn axes<'a>(&'a self, chosen: Option<&'a str>) -> Result<[&'a str; 2]> {
        let mut names: Vec<&str> = self.best.keys().map(String::as_str).collect();
        let Some(chosen) = chosen else {
            let trials: Vec<&ReportedTrial> = self.trials.iter().collect();
            names
                .sort_by_cached_key(|name| Reverse(SearchedOption::of(name, &trials).values.len()));
            let [first, second] = [0, 1].map(|at| names.get(at).copied().unwrap_or_default());
            return Ok(if second == "C" { [second, first] } else { [first, second] });
        };
        match chosen.split_once(',') {
            Some((x, y)) if x != y && names.contains(&x) && names.contains(&y) => Ok([x, y]),
            _ => {
                misuse(format!("--axes must be two of the search's options: {}", names.join(", ")))
            }
        }
    }
}

impl<'a> SearchedOption<'a> {
    fn of(name: &'a str, trials: &[&'a ReportedTrial]) -> Self {
        let mut values: Vec<&Value> =
            trials.iter().map(|trial| value(&trial.options, name)).collect();
        let number = |value: &Value| value.as_f64().unwrap_or(f64::NAN);
        values.sort_by(|a, b| number(a).total_cmp(&number(b)).then(a.as_str().cmp(&b.as_str())));
        values.dedup();
        Self { name, values }
    }

    /// The edge before the value at `position`, along `pixels`.
    fn edge(&self, position: usize, [from, to]: [i32; 2]) -> i32 {
        from + ((to - from) as f64 * position as f64 / self.values.len() as f64) as i32
    }

    /// The middles and texts of as many values as fit along `pixels`, if each takes `room`.
    fn labels(
        &self,
        pixels: [i32; 2],
        room: fn(&str) -> u32,
    ) -> impl Iterator<Item = (i32, String)> {
        let texts: Vec<String> = self.values.iter().map(|value| text(value)).collect();
        let needed = texts.iter().map(|text| room(text)).max().unwrap_or(0) as usize * texts.len();
        let step = needed.div_ceil(pixels[0].abs_diff(pixels[1]) as usize).max(1);
        let middle = move |at| self.edge(at, pixels).midpoint(self.edge(at + 1, pixels));
        texts.into_iter().enumerate().step_by(step).map(move |(at, text)| (middle(at), text))
    }
}

/// A cell for each pair of values, whatever their spacing.
struct Grid<'a> {
    axes: &'a [SearchedOption<'a>; 2],
    /// Where each axis starts and ends.
    pixels: [[i32; 2]; 2],
}

impl<'a> Grid<'a> {
    fn draw(area: &Area<'_>, axes @ [across, up]: &'a [SearchedOption<'a>; 2]) -> Drawn<Self> {
        let (width, height) = area.dim_in_pixel();
        let widest = up.values.iter().map(|value| canvas::text_width(&text(value))).max();
        let (left, right) = (48 + widest.unwrap_or(0) as i32, width as i32 - 28);
        let (top, bottom) = (8, height as i32 - 58);
        area.draw(&Rectangle::new([(left, top), (right, bottom)], GREY))?;
        for (x, text) in across.labels([left, right], |text| canvas::text_width(text) + 8) {
            area.draw(&PathElement::new([(x, bottom), (x, bottom + 5)], GREY))?;
            area.draw_text(&text, &canvas::font(&INK, HPos::Center), (x, bottom + 16))?;
        }
        for (y, text) in up.labels([bottom, top], |_| 18) {
            area.draw(&PathElement::new([(left - 5, y), (left, y)], GREY))?;
            area.draw_text(&text, &canvas::font(&INK, HPos::Right), (left - 8, y))?;
        }
        let style = canvas::font(&INK, HPos::Center);
        area.draw_text(&canvas::name(across.name), &style, (left.midpoint(right), bottom + 42))?;
        let style = style.transform(FontTransform::Rotate270);
        area.draw_text(&canvas::name(up.name), &style, (18, top.midpoint(bottom)))?;
        Ok(Self { axes, pixels: [[left, right], [bottom, top]] })
    }

    /// The top left and bottom right corners of the cell for these `options`.
    fn cell(&self, options: &Map<String, Value>) -> Option<[(i32, i32); 2]> {
        let edges = |which: usize| {
            let axis = &self.axes[which];
            let position =
                axis.values.iter().position(|&known| known == value(options, axis.name))?;
            Some([position, position + 1].map(|edge| axis.edge(edge, self.pixels[which])))
        };
        let ([left, right], [bottom, top]) = (edges(0)?, edges(1)?);
        Some([(left, top), (right, bottom)])
    }
}

fn draw_trial(
    area: &Area<'_>,
    cell: [(i32, i32); 2],
    score: f64,
    standing: f64,
    is_complete: bool,
) -> Drawn {
    let [(left, top), (right, bottom)] = cell;
    let (middle, figure) =
        ((left.midpoint(right), top.midpoint(bottom)), console::figure(score, 3));
    if !is_complete {
        let radius = ((right - left).min(bottom - top) / 3).max(1);
        Mark::Dot(shade(standing)).draw(area, middle, radius)?;
        return Mark::Ring(GREY).draw(area, middle, radius - 1);
    }
    area.draw(&Rectangle::new(cell, shade(standing).filled()))?;
    if canvas::text_width(&figure) as i32 + 2 > right - left || bottom - top < 16 {
        return Ok(());
    }
    area.draw_text(
        &figure,
        &canvas::font(if standing > 0.6 { &WHITE } else { &INK }, HPos::Center),
        middle,
    )
}

/// The colour of a score whose `standing` runs from 0 for the worst to 1 for the best.
fn shade(standing: f64) -> RGBColor {
    match standing < 0.5 {
        true => canvas::blend(WORST, MIDDLE, 2.0 * standing),
        false => canvas::blend(MIDDLE, BEST, 2.0 * standing - 1.0),
    }
}

fn value<'a>(options: &'a Map<String, Value>, name: &str) -> &'a Value {
    options.get(name).unwrap_or(&Value::Null)
}

fn text(value: &Value) -> String {
    let word = || canvas::name(value.as_str().unwrap_or_default());
    value.as_f64().map_or_else(word, |number| {
        console::figure(number, if (1e3..1e5).contains(&number) { 5 } else { 3 })
    })
}
