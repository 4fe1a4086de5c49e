//! The parts of a model that `mercer inspect --show` lists, each as a table with one value a line.

use std::io::{self, Write};

use crate::internal::{Schema, entries, exact_text, pairs};
use crate::{Error, Model, Result, RowStatus};
use serde_json::{Value, json};

use crate::cli::models;
use crate::cli::output::{Destination, csv_cell};

pub const NAMES: &[&str] = &["problems", "rows", "support-vectors", "coefficients", "weights"];

/// Writes the listing of one of the [`NAMES`].
pub fn write(model: &Model, name: &str, is_json: bool, output: &mut Destination) -> Result<()> {
    if model.report().weights_only && name != "weights" {
        let cause = format!("this model has only its weights, and no {name}; give --show weights");
        return Err(Error::Unsupported(cause));
    }
    if model.report().approximate && ["problems", "rows"].contains(&name) {
        let cause = format!("this model was compressed, and so has no {name} of a fit to show");
        return Err(Error::Unsupported(cause));
    }
    type List = fn(&Model, &mut Listing<'_>) -> Result<()>;
    let (keys, list): (&[&str], List) = match name {
        "problems" => (&PROBLEM_KEYS, problems),
        "rows" => (&["problem", "row", "alpha", "slack", "status"], rows),
        "support-vectors" => (&["row", "column", "value"], support_vectors),
        "coefficients" => (&["function", "row", "coefficient"], coefficients),
        _ => (&["function", "column", "weight"], weights),
    };
    let opening =
        if is_json { format!("{{\"{}\":[", name.replace('-', "_")) } else { keys.join(",") + "\n" };
    let mut listing = Listing { output, keys, is_json, opening: Some(opening) };
    list(model, &mut listing)?;
    let rest = listing.opening.unwrap_or_default() + if is_json { "]}\n" } else { "" };
    output.write(|out| out.write_all(rest.as_bytes()))
}

/// CSV with a header, or a JSON object that holds a list of objects.
struct Listing<'a> {
    output: &'a mut Destination,
    keys: &'a [&'a str],
    is_json: bool,
    /// Held back until the first line, so that a refusal prints nothing.
    opening: Option<String>,
}

impl Listing<'_> {
    fn extend<const N: usize>(
        &mut self,
        mut lines: impl Iterator<Item = [Value; N]>,
    ) -> Result<()> {
        self.output.write(|out| {
            lines.try_for_each(|line| {
                let separator = if self.is_json { "," } else { "" };
                out.write_all(self.opening.take().as_deref().unwrap_or(separator).as_bytes())?;
                if !self.is_json {
                    return write_csv(out, &line);
                }
                write!(out, "{}", self.keys.iter().copied().zip(line).collect::<Value>())
            })
        })
    }
}

fn write_csv(out: &mut dyn Write, line: &[Value]) -> io::Result<()> {
    let cell = |value: &Value| match value {
        Value::String(text) => csv_cell(text).into_owned(),
        _ => value.as_f64().map(exact_text).unwrap_or_default(),
    };
    writeln!(out, "{}", line.iter().map(cell).collect::<Vec<_>>().join(","))
}

/// A name for each of the model's `count` functions or problems.
fn names(model: &Model, count: usize) -> Vec<String> {
    let all =
        if model.support_counts().is_some() { models::pair_names } else { models::class_names };
    let numbers = || (1..=count).map(|number| number.to_string()).collect();
    Some(model.target_names().map_or_else(|| all(model), <[_]>::to_vec))
        .filter(|names| names.len() == count)
        .unwrap_or_else(numbers)
}

/// A training row's number in its file: from 1, and counting the rows that were skipped.
fn row_numbers(model: &Model) -> impl Fn(usize) -> Value {
    let skipped = if let Schema::Table(table) = model.schema() { &table.skipped[..] } else { &[] };
    let kept_before: Vec<usize> =
        (0..).zip(skipped).map(|(at, row)| row.saturating_sub(at)).collect();
    move |row| json!(1 + row + kept_before.partition_point(|&kept| kept <= row))
}

/// A column as the training file has it: by index, by name, or as `name=level`.
pub fn column_names(model: &Model) -> impl Fn(usize) -> Value {
    let (names, first) = match model.schema() {
        Schema::Sparse { first_index } => (Vec::new(), *first_index as usize),
        Schema::Table(table) => (table.titles(), 1),
        _ => (Vec::new(), 1),
    };
    move |column| names.get(column).map_or_else(|| json!(first + column), |name| json!(name))
}

const PROBLEM_KEYS: [&str; 8] = [
    "problem",
    "support_vectors",
    "bounded",
    "margin",
    "primal_objective",
    "dual_objective",
    "iterations",
    "rho_or_epsilon",
];

fn problems(model: &Model, listing: &mut Listing<'_>) -> Result<()> {
    let problems = &model.report().problems;
    listing.extend(names(model, problems.len()).iter().zip(problems).map(|(name, problem)| {
        [
            json!(name),
            json!(problem.support_vectors),
            json!(problem.bounded),
            json!(problem.margin),
            json!(problem.primal_objective),
            json!(problem.dual_objective),
            json!(problem.iterations),
            json!(problem.rho_or_epsilon),
        ]
    }))
}

/// With one problem every row is listed; with several, only each problem's support vectors.
fn rows(model: &Model, listing: &mut Listing<'_>) -> Result<()> {
    let (count, number) = (model.report().problems.len(), row_numbers(model));
    for (problem, name) in names(model, count).iter().enumerate() {
        let rows = model.row_reports(problem)?.into_iter().enumerate();
        let listed = rows.filter(|(_, row)| count == 1 || row.status != RowStatus::NotSupport);
        listing.extend(listed.map(|(at, row)| {
            [json!(name), number(at), json!(row.alpha), json!(row.slack), json!(status(row.status))]
        }))?;
    }
    Ok(())
}

fn status(status: RowStatus) -> &'static str {
    match status {
        RowStatus::Unbounded => "unbounded",
        RowStatus::BoundedCorrect => "bounded-correct",
        RowStatus::BoundedWrong => "bounded-wrong",
        _ => "not-support",
    }
}

fn support_vectors(model: &Model, listing: &mut Listing<'_>) -> Result<()> {
    let (vectors, number, name) =
        (model.support_vectors(), row_numbers(model), column_names(model));
    if vectors.columns() == 0 && !vectors.has_strings() {
        let cause =
            "this model's support vectors have no features; --show coefficients lists their rows";
        return Err(Error::Unsupported(cause.to_owned()));
    }
    let (number, name) = (&number, &name);
    listing.extend(model.support_indices().iter().enumerate().flat_map(|(at, &row)| {
        let entries = entries(vectors.row(at)).into_iter();
        let column = model.string_column().unwrap_or("string");
        let string = vectors.string(at).map(|string| [number(row), json!(column), json!(string)]);
        entries.map(move |(column, value)| [number(row), name(column), json!(value)]).chain(string)
    }))
}

/// A function's offset has no row.
fn coefficients(model: &Model, listing: &mut Listing<'_>) -> Result<()> {
    let (all, indices, number) =
        (model.coefficients(), model.support_indices(), row_numbers(model));
    let mut starts = vec![0];
    for count in model.support_counts().into_iter().flatten() {
        starts.push(starts[starts.len() - 1] + count);
    }
    let mut pairs = pairs(starts.len() - 1);
    let names = names(model, model.offsets().len());
    for (function, (name, offset)) in names.iter().zip(model.offsets()).enumerate() {
        // One-vs-one has a column for each class but the support vector's own.
        let blocks = match pairs.next() {
            Some((first, second)) => [
                (starts[first]..starts[first + 1], second - 1),
                (starts[second]..starts[second + 1], first),
            ],
            None => [(0..indices.len(), function), (0..0, 0)],
        };
        let terms = blocks
            .into_iter()
            .flat_map(|(rows, column)| rows.map(move |at| (at, all[[at, column]])));
        let lines = terms
            .filter(|term| term.1 != 0.0)
            .map(|(at, value)| [json!(name), number(indices[at]), json!(value)]);
        listing.extend(lines.chain([[json!(name), Value::Null, json!(offset)]]))?;
    }
    Ok(())
}

/// A function's intercept has no column.
fn weights(model: &Model, listing: &mut Listing<'_>) -> Result<()> {
    let (weights, column_name) = (model.compact_weights()?, column_names(model));
    for (function, name) in names(model, model.offsets().len()).iter().enumerate() {
        let (weights, intercept) = weights.function(function);
        let used = weights.filter(|&(_, weight)| weight != 0.0);
        let lines = used.map(|(column, weight)| [json!(name), column_name(column), json!(weight)]);
        listing.extend(lines.chain([[json!(name), Value::Null, json!(intercept)]]))?;
    }
    Ok(())
}
