//! Reads a table in batches, with its columns matched to those of a model's training table.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::cells::{AS_MISSING, Cell};
use super::features::FeatureCells;
use super::options::{TableOptions, UnseenLevel};
use super::plain_row::{CellUse, PlainRow};
use super::reader::{TableReader, is_position};
use super::words::loose;
use crate::base::error::{bail, ensure, suggest};
use crate::base::limits::MAX_CLASSES;
use crate::base::memory;
use crate::data::schema::{Feature, NO_LEVEL, TableSchema, letters};
use crate::data::strings::Strings;
use crate::files::input::{TextFile, quoted};
use crate::files::sparse::{BATCH_BYTES, BATCH_LINES};
use crate::{Data, Result};

/// Some of a table's rows.
#[derive(Debug)]
pub struct TableBatch {
    /// The rows that were not skipped.
    pub data: Data<'static>,
    /// The labels for each of them, row after row: NaN if it is missing, and infinity if it names no known class.
    pub labels: Vec<f64>,
    /// The positions of the skipped rows among all of this batch's, rising.
    pub skipped: Vec<usize>,
    /// The cells to keep, row by row, of skipped rows too.
    pub kept: Vec<String>,
}

/// A table being read for a model.
pub struct TableBatches {
    table: TableReader,
    features: Vec<Feature>,
    /// Each feature's column in this table.
    columns: Vec<usize>,
    strings: Option<usize>,
    by_name: bool,
    labels: Vec<usize>,
    /// The labels that each row should have.
    targets: usize,
    /// The first name that was none of the classes.
    unknown_class: Option<String>,
    imputes: bool,
    /// The label of each class name, if the classes have names.
    classes: Option<HashMap<String, f64>>,
    /// Whether a name that is not among them joins them.
    gathers_classes: bool,
    keep: Vec<usize>,
    unseen: UnseenLevel,
    rows: usize,
    plain_row: Option<PlainRow>,
}

impl TableBatches {
    /// Opens a table for a model with this `schema`, and with these labels for its classes' names.
    pub fn open(
        input: TextFile,
        options: &TableOptions,
        schema: &TableSchema,
        classes: Option<HashMap<String, f64>>,
    ) -> Result<Self> {
        let na_values = [&options.na_values[..], &schema.na_values].concat();
        let options = &TableOptions { na_values, ..options.clone() };
        let given = options.strings.as_deref();
        let names = schema.features.iter().map(|feature| feature.place.name.as_str());
        let names = names.chain(given.or(schema.strings_name()).filter(|name| !is_position(name)));
        let names: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
        let mut table = TableReader::open(input, options, &names)?;
        let (given, mut schema) = (table.strings_column(options)?, Cow::Borrowed(schema));
        if given.is_some() {
            ensure!(
                schema.to_mut().strings.take().is_some(),
                InvalidData,
                "{} has strings, but the model takes none",
                table.path.display()
            );
        }
        let by_name = schema.is_named() && !table.layout.names.is_empty();
        let header = HashSet::<_>::from_iter(table.layout.names.iter().map(|name| loose(name)));
        let expanded = schema.expanded_if(|name| by_name && header.contains(&loose(name)));
        let (schema, targets) = (expanded.as_ref().unwrap_or(&schema), schema.labels.len().max(1));
        let ((columns, mut labels), strings) =
            match_columns(&table, options, schema, given, by_name)?;
        ensure!(
            options.label.is_none() || labels.len() == targets,
            InvalidOption,
            "{}: --label gives {} columns, but the model predicts {targets}",
            table.path.display(),
            labels.len()
        );
        let is_used = |at: &usize| columns.contains(at) || strings == Some(*at);
        table.layout.blank.retain(|at| !is_used(at));
        let ignored = table.columns("ignore", &options.ignore)?;
        if let Some(&at) = ignored.iter().chain(&labels).find(|at| is_used(at)) {
            let (path, title) = (table.path.display(), table.title(at));
            bail!(InvalidOption, "{path}: {title} is one of the model's features");
        }
        labels.retain(|label| !ignored.contains(label));
        let mut batches = Self {
            plain_row: None,
            keep: table.columns("keep", &options.keep)?,
            features: schema.features.clone(),
            labels: if labels.len() == targets { labels } else { Vec::new() },
            targets,
            unknown_class: None,
            imputes: options.imputes,
            unseen: options.unseen,
            gathers_classes: false,
            rows: 0,
            table,
            columns,
            strings,
            by_name,
            classes,
        };
        batches.plan_plain_row();
        Ok(batches)
    }

    /// A row's values are its features and then any labels.
    fn plan_plain_row(&mut self) {
        let texts = self.features.iter().map(|feature| !feature.levels.is_empty());
        let texts = texts.chain(std::iter::repeat(self.classes.is_some())).enumerate();
        let steps = texts
            .map(|(at, is_text)| if is_text { CellUse::Level(at) } else { CellUse::Number(at) });
        let used = self.columns.iter().chain(&self.labels).copied().zip(steps);
        let is_apart = self.labels.iter().all(|label| !self.table.layout.blank.contains(label));
        self.plain_row = PlainRow::new(&self.table, used)
            .filter(|_| self.keep.is_empty() && self.strings.is_none() && is_apart);
    }

    /// Writes the next row's `values` and moves past it, if it is plain.
    fn read_plain(&mut self, values: &mut [f64]) -> Result<bool> {
        let level = |index: usize, cell: &[u8]| match self.features.get(index) {
            Some(Feature { levels, .. }) => {
                Some(levels.binary_search_by(|level| level.as_bytes().cmp(cell)).ok()? as f64)
            }
            None => self.classes.as_ref()?.get(str::from_utf8(cell).ok()?).copied(),
        };
        let read = |plain_row: &PlainRow| plain_row.read(&mut self.table, values, level, |_| true);
        self.plain_row.as_ref().map_or(Ok(false), read)
    }

    /// For a model that has no use for labels: takes any as names, numbered as they first appear.
    pub fn gather_classes(&mut self) {
        (self.classes, self.gathers_classes) = (Some(HashMap::new()), true);
        self.plan_plain_row();
    }

    /// The label of each class name so far, if the classes have names.
    pub fn classes(&self) -> Option<&HashMap<String, f64>> {
        self.classes.as_ref()
    }

    /// Whether it has been told to [gather](Self::gather_classes) them.
    pub fn gathers_classes(&self) -> bool {
        self.gathers_classes
    }

    /// The first label so far that named no class.
    pub fn unknown_class(&self) -> Option<&str> {
        self.unknown_class.as_deref()
    }

    /// The file.
    pub fn input(&self) -> &TextFile {
        &self.table.records.source().input
    }

    /// How the file is being read, in words.
    pub fn describe(&self) -> String {
        let label = self.table.describe_labels(&self.labels);
        let mut roles = vec![label.unwrap_or_else(|| "no labels".to_owned())];
        // A header suggests that names count.
        if !self.by_name && !self.table.layout.names.is_empty() {
            roles.push("columns taken by position, as the model has no names".to_owned());
        }
        self.table.describe(&roles)
    }

    /// The names of the columns to keep.
    pub fn kept_names(&self) -> Vec<String> {
        self.table.kept_names(&self.keep)
    }

    /// Reads the next rows, if there are any.
    pub fn read_batch(&mut self) -> Result<Option<TableBatch>> {
        let (mut labels, mut skipped, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        let is_text = self.features.iter().map(|feature| !feature.levels.is_empty());
        let mut cells = FeatureCells::new(is_text, self.table.is_sparse())?;
        let end = self.table.records.bytes_read() + BATCH_BYTES as u64;
        let (mut rows, width) = (0, self.features.len());
        let mut values = memory::filled(f64::NAN, width + self.targets)?;
        let mut strings = self.strings.map(|at| (at, Strings::default()));
        while rows < BATCH_LINES as usize
            && self.table.records.bytes_read() < end
            && cells.bytes() < BATCH_BYTES
        {
            let is_plain = self.read_plain(&mut values)?;
            if !is_plain && !self.table.advance()? {
                break;
            }
            if is_plain || self.read_row(&mut values)? {
                cells.push(&values)?;
                strings.iter_mut().try_for_each(|(at, all)| all.push(self.table.text(*at)?))?;
                memory::append(&mut labels, &values[width..])?;
            } else {
                memory::push(&mut skipped, rows)?;
            }
            self.table.copy_cells(&self.keep, &mut kept)?;
            rows += 1;
        }
        self.rows += rows;
        self.table.check_has_rows(self.rows)?;
        if rows == 0 {
            return Ok(None);
        }
        Ok(Some(TableBatch {
            data: cells
                .encode(&self.features, self.imputes)?
                .beside(strings.map(|own| own.1.into()))?,
            labels,
            skipped,
            kept,
        }))
    }

    /// Writes the current row's `values`, and tells whether its features were all there.
    fn read_row(&mut self, values: &mut [f64]) -> Result<bool> {
        if !self.table.has_every_cell()? || !self.table.has_string(self.strings)? {
            return Ok(false);
        }
        for (index, to) in values[..self.features.len()].iter_mut().enumerate() {
            let at = self.columns[index];
            let value = match &self.features[index].levels[..] {
                [] => self.read_number(at)?,
                levels => {
                    let word = &*self.table.word(at)?;
                    let found = levels.binary_search_by(|level| level.as_str().cmp(word));
                    match found.or_else(|_| respelled(word, levels).ok_or(())) {
                        Ok(_) if word.is_empty() && self.table.skips_missing() => None,
                        Ok(level) => Some(level as f64),
                        Err(_) if self.table.cells.is_missing(word.as_bytes()) => None,
                        Err(_) if self.unseen == UnseenLevel::Zeros => Some(NO_LEVEL),
                        Err(_) if self.unseen == UnseenLevel::Skip => return Ok(false),
                        Err(_) => return Err(self.table.cell_fault(at, unseen(word, levels))),
                    }
                }
            };
            match value {
                Some(value) => *to = value,
                None if !self.imputes => {
                    return self.table.allow_missing(at, String::new).map(|()| false);
                }
                None if self.features[index].levels.is_empty() => *to = f64::NAN,
                None => {
                    *to =
                        self.features[index].missing_level().map_or(NO_LEVEL, |level| level as f64)
                }
            }
        }
        for (target, to) in
            values[self.features.len()..][..self.labels.len()].iter_mut().enumerate()
        {
            *to = self.read_label(self.labels[target])?;
        }
        Ok(true)
    }

    #[inline]
    fn read_number(&mut self, at: usize) -> Result<Option<f64>> {
        if let Some(value) = self.table.cells.short_number(self.table.row.field(at)) {
            return Ok(Some(value));
        }
        let cell = self.table.row.cell(at);
        let cause = match self.table.cells.read(cell) {
            Ok(Cell::Number(value)) => return Ok(Some(value)),
            Ok(Cell::Missing) => return Ok(None),
            Ok(Cell::Word) => {
                format!("{} is a word where the model has numbers; {AS_MISSING}", quoted(cell))
            }
            Err(cause) => cause,
        };
        Err(self.table.cell_fault(at, cause))
    }

    fn read_label(&mut self, at: usize) -> Result<f64> {
        let Some(classes) = &mut self.classes else {
            return Ok(self.read_number(at)?.unwrap_or(f64::NAN));
        };
        let word = &*self.table.word(at)?;
        let is_missing = || self.table.cells.is_missing(word.as_bytes());
        let is_new = self.gathers_classes && !classes.contains_key(word) && !is_missing();
        if is_new && classes.len() < MAX_CLASSES {
            classes.insert(word.to_owned(), classes.len() as f64);
        }
        let unknown = || if is_missing() { f64::NAN } else { f64::INFINITY };
        let label = classes.get(word).copied().unwrap_or_else(unknown);
        if label.is_infinite() {
            self.unknown_class.get_or_insert_with(|| word.to_owned());
        }
        Ok(label)
    }
}

/// The position among `levels` of a truth value, which R, Python and Julia each spell in their own case.
fn respelled(word: &str, levels: &[String]) -> Option<usize> {
    let truth = ["false", "true"].into_iter().find(|truth| word.eq_ignore_ascii_case(truth))?;
    levels.iter().position(|level| level.eq_ignore_ascii_case(truth))
}

fn unseen(word: &str, levels: &[String]) -> String {
    let levels: Vec<String> =
        levels.iter().take(100).map(|level| level.escape_debug().to_string()).collect();
    format!(
        "the level {} was not in the training table ({}); --unseen skip leaves out such rows, and --unseen zeros reads them as none of the levels",
        quoted(word.as_bytes()),
        suggest(word, levels.iter().map(String::as_str))
    )
}

/// Each feature's column, and each label's.
type Matched = (Vec<usize>, Vec<usize>);

/// The same, and the column of any strings. Unless that is `given`, it is found as a feature's would be.
fn match_columns(
    table: &TableReader,
    options: &TableOptions,
    schema: &TableSchema,
    given: Option<usize>,
    by_name: bool,
) -> Result<(Matched, Option<usize>)> {
    let Some(place) = schema.strings.clone() else {
        let matched = match by_name {
            true => match_names(table, options, schema),
            false => match_positions(table, options, schema, given),
        };
        return Ok((matched?, given));
    };
    let mut all = TableSchema { strings: None, ..schema.clone() };
    let at = all.features.partition_point(|feature| feature.place.position < place.position);
    all.features.insert(at, Feature { place, ..Feature::default() });
    let ((mut columns, labels), _) = match_columns(table, options, &all, None, by_name)?;
    let strings = columns.remove(at);
    Ok(((columns, labels), Some(strings)))
}

/// Case and spacing count only where they tell names apart. Columns that share a name are matched in
/// their order.
fn match_names(
    table: &TableReader,
    options: &TableOptions,
    schema: &TableSchema,
) -> Result<Matched> {
    let mut places: Vec<_> = schema.features.iter().map(|feature| (&feature.place, true)).collect();
    places.extend(schema.labels.iter().map(|place| (place, false)));
    places.sort_by_key(|(place, _)| place.position);
    let are_distinct = |names: &mut dyn Iterator<Item = &str>| {
        let mut seen = HashSet::new();
        names.filter(|name| !name.is_empty()).all(|name| seen.insert(loose(name)))
    };
    let is_loose = are_distinct(&mut places.iter().map(|(place, _)| place.name.as_str()))
        && are_distinct(&mut table.layout.names.iter().map(String::as_str));
    let key = if is_loose { loose } else { str::to_owned };
    let mut free: HashMap<String, Vec<usize>> = HashMap::new();
    for at in (0..table.layout.width).rev() {
        free.entry(key(table.name(at))).or_default().push(at);
    }
    // R's `read.csv` replaces the punctuation in the names that a model from there has.
    let altered = |name: &str| {
        let mut alike =
            (0..table.layout.width).filter(|&at| letters(table.name(at)) == letters(name));
        alike.next().filter(|_| name.contains('.') && alike.next().is_none())
    };
    let (mut columns, mut labels) = (Vec::new(), Vec::new());
    for (place, is_feature) in places {
        match free.get_mut(&key(&place.name)).map_or_else(|| altered(&place.name), Vec::pop) {
            Some(at) if is_feature => columns.push(at),
            found if !is_feature => labels.extend(found.map(|at| (place, at))),
            _ => bail!(
                InvalidData,
                "{}: the model needs a column named {}, and the header has none: {}{}",
                table.path.display(),
                quoted(place.name.as_bytes()),
                table.suggest_column(&place.name).trim_end_matches('?'),
                table.layout.flags_to_skip_header().map_or(String::new(), |flags| {
                    format!("; if the columns are in the training table's order, give {flags}")
                })
            ),
        }
    }
    labels.sort_by_key(|(place, _)| schema.labels.iter().position(|known| known == *place));
    match &options.label {
        Some(given) => Ok((columns, table.labels(Some(given))?)),
        None => Ok((columns, labels.into_iter().map(|(_, at)| at).collect())),
    }
}

/// The table must have the training table's columns, those but the labels, or only the features.
fn match_positions(
    table: &TableReader,
    options: &TableOptions,
    schema: &TableSchema,
    strings: Option<usize>,
) -> Result<Matched> {
    let (labels, width) = (table.labels(options.label.as_deref())?, table.layout.width);
    let mut ignored = table.columns("ignore", &options.ignore)?;
    ignored.extend(strings);
    let others = table.other_columns(ignored.iter().chain(&labels).copied())?;
    let trained = schema.features.iter().map(|feature| feature.place.position);
    let gaps = Vec::from_iter(
        schema.labels.iter().map(|place| place.position).filter(|&at| at < schema.width),
    );
    let is_as_trained = width == schema.width
        && ignored.is_empty()
        && !table.layout.has_row_names
        && (labels.is_empty() || labels == gaps);
    match labels.is_empty() {
        _ if is_as_trained => Ok((trained.collect(), gaps)),
        _ if others.len() == schema.features.len() => Ok((others, labels)),
        is_unlabelled if width == schema.width => {
            Ok((trained.collect(), if is_unlabelled { gaps } else { labels }))
        }
        // As many columns besides the features could as well be the labels as ids.
        true if width + gaps.len() == schema.width && width != trained.len() + gaps.len() => Ok((
            trained.map(|at| at - gaps.iter().filter(|&&gap| gap < at).count()).collect(),
            labels,
        )),
        _ => bail!(
            InvalidData,
            "{}: the table has {} columns for the model's {} features{}",
            table.path.display(),
            others.len(),
            schema.features.len(),
            if others.len() > schema.features.len() {
                "; name the others with --label and --ignore"
            } else {
                ""
            }
        ),
    }
}
