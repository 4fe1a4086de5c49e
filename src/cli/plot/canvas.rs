//! What the plots share: a page with a title and a legend, axes, colours, and users' text made fit to show.

use std::io;
use std::ops::Range;

use crate::{Error, Result};
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::cli::console::{figure, printable};

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Chart<'a, 'b> =
    ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
pub type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<io::Error>>;

/// The size of the area that a plot gets, with its axes.
const WIDTH: u32 = 760;
const HEIGHT: u32 = 620;

const HEADING_HEIGHT: u32 = 64;
const LEGEND_LINE: i32 = 20;
const LEGEND_LINES: usize = 28;
const LEGEND_COLUMNS: usize = 3;

/// The longest that a name is shown.
const NAME_LETTERS: usize = 32;

pub const INK: RGBColor = RGBColor(34, 34, 34);
pub const GREY: RGBColor = RGBColor(110, 110, 110);

/// Okabe and Ito's colours, which most people with a colour blindness can tell apart.
pub const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(213, 94, 0),
    RGBColor(86, 180, 233),
    RGBColor(200, 188, 30),
];

/// A symbol, in a plot or its legend.
#[derive(Clone, Copy)]
pub enum Mark {
    Dot(RGBColor),
    Square(RGBColor),
    Triangle(RGBColor),
    Diamond(RGBColor),
    Ring(RGBColor),
    Line(RGBColor),
    Swatch(RGBColor),
    Blank,
}

pub struct Page {
    pub title: String,
    pub subtitle: String,
    pub legend: Vec<(Mark, String)>,
}

impl Page {
    /// The SVG of this page, with what `plot` draws on it.
    pub fn draw(mut self, plot: impl FnOnce(&Area<'_>) -> Drawn) -> Result<String> {
        let room = LEGEND_LINES * LEGEND_COLUMNS;
        if self.legend.len() > room {
            let more = self.legend.drain(room - 1..).len();
            self.legend.push((Mark::Blank, format!("and {more} more")));
        }
        let column = 40 + self.legend.iter().map(|entry| text_width(&entry.1)).max().unwrap_or(0);
        let width = WIDTH + column * self.legend.len().div_ceil(LEGEND_LINES) as u32;

        let mut svg = String::new();
        let page = || -> Drawn {
            let size = (width, HEADING_HEIGHT + HEIGHT);
            let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            page.fill(&WHITE)?;
            let title = ("sans-serif", 24).into_font().color(&INK);
            page.draw_text(&shortened(&self.title, 70), &title, (16, 12))?;
            page.draw_text(&shortened(&self.subtitle, 110), &font(&GREY, HPos::Left), (16, 48))?;
            let (area, legend) = page.margin(HEADING_HEIGHT, 0, 0, 0).split_horizontally(WIDTH);
            plot(&area)?;
            for (at, (mark, text)) in self.legend.iter().enumerate() {
                let x = (at / LEGEND_LINES) as i32 * column as i32;
                let y = 18 + (at % LEGEND_LINES) as i32 * LEGEND_LINE;
                mark.draw(&legend, (x + 10, y), 5)?;
                legend.draw_text(text, &font(&INK, HPos::Left), (x + 26, y))?;
            }
            page.present()
        }();
        page.map_err(|error| Error::Unsupported(format!("the plot cannot be drawn: {error}")))?;
        Ok(svg)
    }
}

impl Mark {
    /// Draws it at the pixel `(x, y)` of `area`, about `r` pixels out from there.
    pub fn draw(self, area: &Area<'_>, (x, y): (i32, i32), r: i32) -> Drawn {
        let polygon = |corners: &[(i32, i32)], colour| area.draw(&Polygon::new(corners, colour));
        let square = |r: i32, colour: RGBColor| {
            area.draw(&Rectangle::new([(x - r, y - r), (x + r, y + r)], colour.filled()))
        };
        match self {
            Self::Dot(colour) => area.draw(&Circle::new((x, y), r, colour.filled())),
            Self::Ring(colour) => area.draw(&Circle::new((x, y), r + 1, colour)),
            Self::Square(colour) => square(r, colour),
            Self::Swatch(colour) => square(2 * r, colour),
            Self::Triangle(colour) => {
                polygon(&[(x, y - r - 1), (x + r + 1, y + r), (x - r - 1, y + r)], colour)
            }
            Self::Diamond(colour) => {
                polygon(&[(x, y - r - 1), (x + r + 1, y), (x, y + r + 1), (x - r - 1, y)], colour)
            }
            Self::Line(colour) => area
                .draw(&PathElement::new([(x - 2 * r, y), (x + 2 * r, y)], colour.stroke_width(2))),
            Self::Blank => Ok(()),
        }
    }
}

/// A chart over these ranges that fills `area`, with room for axes.
pub fn chart<'a, 'b>(area: &'a Area<'b>, x: Range<f64>, y: Range<f64>) -> Drawn<Chart<'a, 'b>> {
    ChartBuilder::on(area)
        .margin(8)
        .margin_right(28)
        .x_label_area_size(50)
        .y_label_area_size((widest_tick(&y) + 32).max(88))
        .build_cartesian_2d(x, y)
}

/// Draws a chart's axes with these names, and a faint grid.
pub fn axes(chart: &mut Chart<'_, '_>, x: &str, y: &str) -> Drawn {
    let down = chart.plotting_area().dim_in_pixel().1;
    axes_with(chart, [x, y], (down as usize / 45).max(4))
}

/// The same with no numbers up the side.
pub fn axes_without_scale(chart: &mut Chart<'_, '_>, x: &str, y: &str) -> Drawn {
    axes_with(chart, [x, y], 0)
}

fn axes_with(chart: &mut Chart<'_, '_>, [x, y]: [&str; 2], ticks_up: usize) -> Drawn {
    let across = chart.plotting_area().dim_in_pixel().0;
    let (x_range, y_range) = (chart.x_range(), chart.y_range());
    chart
        .configure_mesh()
        .x_desc(x)
        .y_desc(y)
        .x_labels((across / (widest_tick(&x_range) + 12).max(60)) as usize)
        .y_labels(ticks_up)
        .x_label_formatter(&|&value| tick(&x_range, value))
        .y_label_formatter(&|&value| tick(&y_range, value))
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .label_style(("sans-serif", 16, &INK))
        .axis_desc_style(("sans-serif", 18, &INK))
        .draw()
}

/// `value` with enough digits to tell it from its neighbours on an axis over `range`.
fn tick(range: &Range<f64>, value: f64) -> String {
    let length = range.end - range.start;
    let shared_digits = (range.start.abs().max(range.end.abs()) / length).log10().max(0.0);
    // What is far below the axis's length is rounding.
    figure(if value.abs() < 1e-9 * length { 0.0 } else { value }, 3 + shared_digits as usize)
}

fn widest_tick(range: &Range<f64>) -> u32 {
    text_width(&tick(range, range.start)).max(text_width(&tick(range, range.end)))
}

/// The pixel of `area` at which its `chart` has `point`.
pub fn pixel(area: &Area<'_>, chart: &Chart<'_, '_>, point: (f64, f64)) -> (i32, i32) {
    let ((x, y), (left, top)) = (chart.backend_coord(&point), area.get_base_pixel());
    (x - left, y - top)
}

/// From the least to the most of the finite `values`, with a little to spare.
pub fn span(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    let finite = values.filter(|value| value.is_finite());
    let [least, most] = [f64::min, f64::max].map(|pick| finite.clone().reduce(pick).unwrap_or(0.0));
    let size = least.abs().max(most.abs());
    let spare = if most - least > 1e-10 * size + 1e-200 {
        (most - least) / 20.0
    } else {
        size.max(1.0) / 20.0
    };
    least - spare..most + spare
}

/// The style of ordinary text, centred on its height.
pub fn font(colour: &RGBColor, anchor: HPos) -> TextStyle<'static> {
    ("sans-serif", 16).into_font().color(colour).pos(Pos::new(anchor, VPos::Center))
}

/// About the pixels that `text` takes in [`font`], or more. An SVG's font is the viewer's choice.
pub fn text_width(text: &str) -> u32 {
    let width = |letter: char| match letter {
        'M' | 'W' | 'm' | 'w' | '\u{1100}'.. => 13,
        'A'..='Z' | '<' | '>' | '&' => 10,
        _ => 8,
    };
    text.chars().map(width).sum()
}

/// `colour`, moved this `share` of the way to `other`.
pub fn blend(colour: RGBColor, other: RGBColor, share: f64) -> RGBColor {
    let mix = |from: u8, to: u8| (f64::from(from) * (1.0 - share) + f64::from(to) * share) as u8;
    RGBColor(mix(colour.0, other.0), mix(colour.1, other.1), mix(colour.2, other.2))
}

/// A user's name for something, as it is shown.
pub fn name(text: &str) -> String {
    shortened(text, NAME_LETTERS)
}

/// `text` on one line, with its middle left out if it has more than so many `letters`. The backend
/// escapes markup, but XML has no way to write control characters or these two.
pub fn shortened(text: &str, letters: usize) -> String {
    let all: Vec<char> =
        printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}").chars().collect();
    if all.len() <= letters {
        return all.into_iter().collect();
    }
    let (head, tail) = (letters / 2, (letters - 1) / 2);
    all[..head].iter().chain(&['…']).chain(&all[all.len() - tail..]).collect()
}
