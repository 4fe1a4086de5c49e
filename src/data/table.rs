//! Named columns of numbers, categories and strings.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Result;
use crate::base::error::{bail, ensure, suggest};
use crate::base::limits::MAX_TABLE_COLUMNS;
use crate::base::memory;
use crate::data::schema::{Feature, NO_LEVEL, Place, TableSchema, is_missing_word, letters};
use crate::data::strings::Strings;

/// Columns that have names, and hold numbers or categories. Cells may be missing.
///
/// A model that is fitted to a table keeps its names and levels. It then finds its columns in any other
/// table, whatever their order and whichever levels that has.
///
/// ```
/// use mercer::{Data, Examples, Machine, Params, Table};
///
/// let table = Table::default()
///     .numbers("age", [25.0, 61.0, f64::NAN, 58.0])?
///     .categories("job", ["clerk", "farmer", "clerk", ""])?;
/// let (data, labels) = (Data::table(table)?, [0.0, 1.0, 0.0, 1.0]);
/// let params = Params::new(Machine::CSvc).with("impute", "median")?.with("scale", "standard")?;
/// let model = params.fit(Examples::labelled(&data, &labels))?;
///
/// let new = Table::default().categories("job", ["clerk"])?.numbers("age", [f64::NAN])?;
/// assert_eq!(model.predict(&Data::table(new)?)?, [0.0]);
/// # Ok::<(), mercer::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// What a model that learns from this table would keep of it.
    pub(crate) schema: TableSchema,
    /// By feature and row: a number, or the position of a level.
    pub(super) cells: Vec<Arc<Vec<f64>>>,
    positions: HashMap<String, usize>,
    /// The name and the cells of its column of strings.
    pub(super) strings: Option<(String, Arc<Strings>)>,
}

impl Table {
    /// With a column of numbers, in which NaN is a missing cell.
    pub fn numbers(mut self, name: &str, cells: impl IntoIterator<Item = f64>) -> Result<Self> {
        self.add_numbers(name, cells).map(|()| self)
    }

    /// With a categorical column, in which an empty cell is missing. Spaces around a category do not count.
    pub fn categories(
        mut self,
        name: &str,
        cells: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        self.add_categories(name, cells).map(|()| self)
    }

    /// With a column of strings for a string kernel, of which a table may have one. They are kept exactly.
    pub fn strings(
        mut self,
        name: &str,
        cells: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        self.add_strings(name, Strings::of(cells)?).map(|()| self)
    }

    pub(crate) fn add_strings(&mut self, name: &str, cells: Strings) -> Result<()> {
        if let Some((first, _)) = &self.strings {
            bail!(Limit, "a table may have one column of strings, but has `{first}` and `{name}`");
        }
        self.check_column(name, cells.len())?;
        self.strings = Some((memory::string(name)?, cells.into()));
        Ok(())
    }

    pub(crate) fn add_numbers(
        &mut self,
        name: &str,
        cells: impl IntoIterator<Item = f64>,
    ) -> Result<()> {
        let cells = memory::collect(cells)?;
        if let Some(row) = cells.iter().position(|cell| cell.is_infinite()) {
            bail!(
                InvalidData,
                "row {row} (counting from 0) of column `{name}` is {}, not a finite number",
                cells[row]
            );
        }
        self.add(name, Vec::new(), cells)
    }

    pub(crate) fn add_categories(
        &mut self,
        name: &str,
        words: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<()> {
        let (mut numbers, mut cells) = (HashMap::<String, usize>::new(), Vec::new());
        for word in words {
            let level = level_of(word.as_ref());
            if !numbers.contains_key(&*level) {
                memory::reserve_entry(&mut numbers)?;
                numbers.insert(memory::string(&level)?, numbers.len());
            }
            memory::push(&mut cells, numbers[&*level] as f64)?;
        }
        let mut levels = memory::collect(numbers)?;
        levels.sort_unstable();
        let mut positions = memory::filled(0.0, levels.len())?;
        levels.iter().enumerate().for_each(|(at, level)| positions[level.1] = at as f64);
        cells.iter_mut().for_each(|cell| *cell = positions[*cell as usize]);
        self.add(name, memory::collect(levels.into_iter().map(|level| level.0))?, cells)
    }

    /// Checks that a column of so many `cells` can be added.
    fn check_column(&self, name: &str, cells: usize) -> Result<()> {
        let is_taken = self.positions.contains_key(name)
            || self.strings.as_ref().is_some_and(|strings| strings.0 == name);
        ensure!(!name.is_empty(), InvalidData, "a column's name is empty");
        ensure!(!is_taken, InvalidData, "two columns are named `{name}`");
        ensure!(
            self.cells.len() < MAX_TABLE_COLUMNS,
            Limit,
            "a table may have {MAX_TABLE_COLUMNS} columns"
        );
        ensure!(
            self.is_empty() || cells == self.rows(),
            InvalidData,
            "column `{name}` has {cells} cells, but the table has {} rows",
            self.rows()
        );
        Ok(())
    }

    fn add(&mut self, name: &str, levels: Vec<String>, cells: Vec<f64>) -> Result<()> {
        let position = self.cells.len();
        self.check_column(name, cells.len())?;
        let (key, place) = (memory::string(name)?, Place { name: memory::string(name)?, position });
        memory::reserve(&mut self.cells, 1)?;
        memory::reserve_entry(&mut self.positions)?;
        memory::push(&mut self.schema.features, Feature { place, levels, coding: None })?;
        self.positions.insert(key, position);
        self.cells.push(cells.into());
        self.schema.width += 1;
        Ok(())
    }

    pub(super) fn rows(&self) -> usize {
        let strings = self.strings.as_ref().map_or(0, |strings| strings.1.len());
        self.cells.first().map_or(strings, |cells| cells.len())
    }

    /// Whether it has no columns.
    pub(super) fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.strings.is_none()
    }

    /// The strings for a model that found its own in a column of this `name`. A column of words will do.
    pub(super) fn strings_named(&self, name: Option<&str>) -> Result<Option<Arc<Strings>>> {
        let (own, strings) = self.strings.as_ref().map(|(own, all)| (own, all.clone())).unzip();
        let Some(name) = name.filter(|name| own.is_none_or(|own| letters(own) != letters(name)))
        else {
            return Ok(strings);
        };
        let words = self.find(name).map(|at| (&self.schema.features[at].levels, &self.cells[at]));
        let Some((levels, cells)) = words.filter(|words| !words.0.is_empty()) else {
            bail!(
                InvalidData,
                "the model needs a column of strings named `{name}`, and the table has none"
            )
        };
        Ok(Some(Strings::of(cells.iter().map(|&level| &levels[level as usize]))?.into()))
    }

    /// The name of a column that has a missing cell, if any has.
    pub(crate) fn incomplete_column(&self) -> Option<&str> {
        let is_incomplete = |(feature, cells): &(&Feature, &Arc<Vec<f64>>)| {
            feature.missing_level().is_some() || cells.iter().any(|cell| cell.is_nan())
        };
        let found = self.schema.features.iter().zip(&self.cells).find(is_incomplete);
        found.map(|(feature, _)| feature.place.name.as_str())
    }

    /// The column of this `name`. Case and punctuation count only where they tell names apart, as R alters them.
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied().or_else(|| {
            let (features, wanted) = (self.schema.features.iter(), letters(name));
            let mut alike = features
                .map(|feature| &feature.place)
                .filter(|place| letters(&place.name) == wanted);
            alike.next().filter(|_| alike.next().is_none()).map(|place| place.position)
        })
    }

    /// The cells of the `wanted` feature, in the terms of its `schema`.
    pub(super) fn translate(
        &self,
        wanted: &Feature,
        schema: &TableSchema,
        imputes: bool,
    ) -> Result<Arc<Vec<f64>>> {
        let name = &wanted.place.name;
        let Some(at) = self.find(name) else {
            let names = self.schema.features.iter().take(100).map(|feature| &*feature.place.name);
            bail!(
                InvalidData,
                "the model needs a column named `{name}`, and the table has none: {}",
                suggest(name, names)
            )
        };
        let missing = || match (wanted.missing_level(), imputes) {
            (Some(level), _) => Ok(level as f64),
            (None, true) => Ok(if wanted.levels.is_empty() { f64::NAN } else { NO_LEVEL }),
            (None, false) => bail!(
                InvalidData,
                "column `{name}` has a missing cell, but the model was trained without the option impute"
            ),
        };
        let unseen = |word: &dyn std::fmt::Display| {
            let hint =
                suggest(&word.to_string(), wanted.levels.iter().take(100).map(String::as_str));
            bail!(
                InvalidData,
                "column `{name}` has the level `{word}`, which the training table had not: {hint}"
            )
        };
        // One reader keeps as text what another takes for numbers or for truth values.
        let numbered = HashMap::<_, _>::from_iter(
            (0..)
                .zip(&wanted.levels)
                .filter_map(|(at, level)| Some((as_number(level)?.to_bits(), f64::from(at)))),
        );
        let declared =
            Vec::from_iter(schema.na_values.iter().filter_map(|word| as_number(word.trim())));
        let of_number = |number: f64| match numbered.get(&(number + 0.0).to_bits()) {
            Some(&level) => Ok(level),
            None if number.is_nan() || declared.contains(&number) => missing(),
            None if wanted.levels.is_empty() => Ok(number),
            None => unseen(&number),
        };
        let of_word = |word: &String| match (wanted.levels.binary_search(word), as_number(word)) {
            (Ok(level), _) => Ok(level as f64),
            _ if is_missing_word(word.as_bytes())
                || schema.na_values.iter().any(|own| own.trim() == word) =>
            {
                missing()
            }
            (_, Some(number)) => of_number(number),
            _ if wanted.levels.is_empty() => bail!(
                InvalidData,
                "column `{name}` has the word `{word}`, but the model has numbers there"
            ),
            _ => unseen(word),
        };
        let (levels, cells) = (&self.schema.features[at].levels, self.cells[at].iter());
        let by_level: Vec<f64> =
            memory::try_collect::<_, crate::Error>(levels.iter().map(of_word))?;
        Ok(match by_level.is_empty() {
            true => memory::try_collect(cells.map(|&cell| of_number(cell)))?.into(),
            false => memory::collect(cells.map(|&level| by_level[level as usize]))?.into(),
        })
    }
}

/// `word` as a level, spelled as the reader of files would spell it.
pub fn level_of(word: &str) -> std::borrow::Cow<'_, str> {
    let word = word.trim_matches([' ', '\t']);
    #[cfg(feature = "files")]
    if !word.is_ascii() {
        return unicode_normalization::UnicodeNormalization::nfc(word).collect();
    }
    word.into()
}

fn as_number(word: &str) -> Option<f64> {
    let truth = ["false", "true"].iter().position(|truth| word.eq_ignore_ascii_case(truth));
    truth
        .map(|at| at as f64)
        .or_else(|| word.parse().ok().filter(|x: &f64| x.is_finite()))
        .map(|x| x + 0.0)
}
