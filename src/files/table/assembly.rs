//! Turns the cells of a training table into rows, labels and a schema, and says how it was read.

use super::builder::TableBuilder;
use super::column::{ColumnKind, Role};
use super::options::TableOptions;
use super::reader::TableReader;
use super::training::TableFile;
use super::words::near_twins;
use crate::Result;
use crate::base::error::bail;
use crate::base::memory;
use crate::base::ranks::Ranks;
use crate::data::schema::{Feature, Place, TableSchema};
use crate::files::input::quoted;
use crate::files::weights::multiply_weights;

impl TableBuilder {
    /// This rank's part of a table that has so many `rows`, once the `ranks` have agreed on its columns.
    pub fn finish(
        mut self,
        table: &TableReader,
        options: &TableOptions,
        (rows, ranks): (usize, Ranks),
    ) -> Result<TableFile> {
        /// Text with more levels than this, and a new one in most rows, is an id or a number in disguise.
        const FEW_LEVELS: usize = 20;
        let place = |at| Place { name: table.name(at).to_owned(), position: at };
        let (mut features, mut positions) =
            (memory::with_capacity(self.features)?, memory::with_capacity(self.features)?);
        let (mut roles, mut warnings) = (Vec::new(), Vec::new());
        for (index, column) in self.columns[..self.features].iter_mut().enumerate() {
            if column.missing == rows {
                warnings.push(format!("{} has no value in any row", table.title(column.at)));
            }
            if column.missing > 0
                && !matches!(column.kind, ColumnKind::Numbers | ColumnKind::Undecided)
            {
                column.add_level("")?;
            }
            let (levels, renumbered) = column.sort_levels()?;
            positions.push(renumbered);
            if let ColumnKind::Words(line) = column.kind
                && levels.len() > FEW_LEVELS.max(rows / 2)
            {
                let cause = format!(
                    "the column is text with {} different values in {rows} rows, such as {}; if those are ids, give --ignore {2}, and if they are categories, give --categorical {2}; for a string kernel, give --strings {2}",
                    levels.len(),
                    quoted(levels[0].as_bytes()),
                    column.at + 1
                );
                return Err(table.fault_at(line, column.at, cause));
            }
            if levels.is_empty()
                && self.rows > FEW_LEVELS
                && self.cells.column(index).is_some_and(counts_up)
            {
                let title = table.title(column.at);
                warnings.push(format!(
                    "{title} rises with every row; if it is an id, give --ignore {}",
                    column.at + 1
                ));
            }
            warnings.extend(doubt_levels(table, column.at, &levels)?);
            features.push(Feature { place: place(column.at), levels, coding: None });
        }
        let plural = |count: usize| if count == 1 { "" } else { "s" };
        let (strings_at, strings) = self.strings.take().unzip();
        roles.extend(strings_at.map(|at| format!("strings in {}", table.title(at))));
        roles.extend(match (features.len(), self.unused) {
            (0, 0) => None,
            (0, unused) => Some(format!(
                "{unused} other column{} left out, as the kernel sees only strings",
                plural(unused)
            )),
            (count, _) => Some(format!("{count} feature{}", plural(count))),
        });
        roles.extend(describe_texts(table, &features));
        let missing: usize = self.columns.iter().map(|column| column.missing).sum();
        roles.extend((missing > 0).then(|| format!("{missing} missing cell{}", plural(missing))));

        self.cells.renumber(&positions);
        let mut file = TableFile {
            rows,
            data: self.cells.encode(&features, missing > 0)?.beside(strings.map(Into::into))?,
            labels: None,
            class_names: None,
            kept: std::mem::take(&mut self.kept),
            kept_names: table.kept_names(&self.keep),
            weights: None,
            groups: None,
            schema: TableSchema {
                width: table.layout.width,
                features,
                strings: strings_at.map(place),
                labels: self.labels.iter().copied().map(place).collect(),
                na_values: options.na_values.clone(),
                skipped: self.skipped,
            },
            description: String::new(),
            warnings,
        };
        roles.extend(table.describe_labels(&self.labels));
        let mut labels = Vec::new();
        for mut column in self.columns.drain(self.features..) {
            let mut values = std::mem::take(&mut column.values);
            let (levels, positions) = column.sort_levels()?;
            if !levels.is_empty() {
                values.iter_mut().for_each(|value| *value = positions[*value as usize]);
            }
            file.warnings.extend(doubt_levels(table, column.at, &levels)?);
            match column.role {
                Role::Weight => {
                    roles.push(format!("weights in {}", table.title(column.at)));
                    file.weights = Some(values);
                }
                Role::Group => {
                    roles.push(format!("{} groups in {}", levels.len(), table.title(column.at)));
                    file.groups = Some(memory::collect(values.iter().map(|&level| level as i64))?);
                }
                _ => labels.push(LabelColumn { at: column.at, levels, values }),
            }
        }
        (file.labels, file.class_names) = join_labels(table, labels)?;
        let row_weights = self.row_weights.finish(self.rows, ranks)?;
        roles.extend(row_weights.is_some().then(|| "weights in braces".to_owned()));
        multiply_weights(&mut file.weights, row_weights);
        file.description = table.describe(&roles);
        Ok(file)
    }
}

/// One column of labels: numbers, or positions among its `levels`.
struct LabelColumn {
    at: usize,
    levels: Vec<String>,
    values: Vec<f64>,
}

/// Any labels row after row, and if they are text, the names of the classes that they are positions among.
type JoinedLabels = (Option<Vec<f64>>, Option<Vec<String>>);

fn join_labels(table: &TableReader, columns: Vec<LabelColumn>) -> Result<JoinedLabels> {
    let Some(first) = columns.first() else { return Ok((None, None)) };
    if let Some(other) =
        columns.iter().find(|column| column.levels.is_empty() != first.levels.is_empty())
    {
        let (path, first, other) =
            (table.path.display(), table.title(first.at), table.title(other.at));
        bail!(
            InvalidData,
            "{path}: the labels in {first} and {other} must both be numbers, or both be words"
        );
    }
    let mut names = memory::collect(columns.iter().flat_map(|column| &column.levels).cloned())?;
    names.sort_unstable();
    names.dedup();
    let positions = |column: &LabelColumn| {
        memory::collect(
            column.levels.iter().map(|level| names.partition_point(|name| name < level) as f64),
        )
    };
    let positions = memory::try_collect(columns.iter().map(positions))?;
    let label = |at: usize| {
        let (value, positions) = (
            columns[at % columns.len()].values[at / columns.len()],
            &positions[at % columns.len()],
        );
        if positions.is_empty() { value } else { positions[value as usize] }
    };
    let labels = memory::collect((0..first.values.len() * columns.len()).map(label))?;
    Ok((Some(labels), Some(names).filter(|names| !names.is_empty())))
}

fn counts_up<'a>(mut values: impl Iterator<Item = &'a f64> + Clone) -> bool {
    values.clone().is_sorted_by(|a, b| a < b) && values.all(|value| value.fract() == 0.0)
}

fn doubt_levels(table: &TableReader, column: usize, levels: &[String]) -> Result<Option<String>> {
    let Some(twins) = near_twins(levels)? else { return Ok(None) };
    let [one, other] = twins.map(|level| quoted(level.as_bytes()));
    Ok(Some(format!("{} has both {one} and {other}, which are kept apart", table.title(column))))
}

fn describe_texts(table: &TableReader, features: &[Feature]) -> Option<String> {
    const SHOWN: usize = 5;
    let texts = || features.iter().filter(|feature| !feature.levels.is_empty());
    let describe = |text: &Feature| {
        format!("{} with {} levels", table.title(text.place.position), text.levels.len())
    };
    let mut shown: Vec<String> = texts().take(SHOWN).map(describe).collect();
    let more = texts().count() - shown.len();
    shown.extend((more > 0).then(|| format!("{more} more")));
    (!shown.is_empty()).then(|| format!("text in {}", shown.join(", ")))
}
