//! How a model's training file was read, so that later files are read alike.

use std::ops::Range;

use crate::base::error::ensure;
use crate::base::limits::MAX_TABLE_COLUMNS;

/// How R, pandas, databases, Excel and the UCI repository write a missing value.
const MISSING: [&str; 8] = ["", "NA", "NaN", "<NA>", "NULL", "N/A", "#N/A", "?"];

/// In place of a level's position, this stands for a level that has no column.
pub const NO_LEVEL: f64 = -1.0;

/// Whether `cell` is one of the usual ways to write a missing value.
pub fn is_missing_word(cell: &[u8]) -> bool {
    MISSING.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(cell))
}

/// The letters and digits of a column's `name`, which is what survives R's `make.names`.
pub fn letters(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The meaning of a model's columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Schema {
    /// The rows came from memory.
    #[default]
    Unnamed,
    /// A file in LIBSVM's format.
    Sparse {
        /// The index that is column 0: 1, unless the file used index 0.
        first_index: u32,
    },
    /// A precomputed kernel in LIBSVM's format.
    Gram {
        /// For each training row, the index that holds the kernel values against it.
        serials: Vec<u32>,
    },
    /// A table.
    Table(TableSchema),
}

impl Schema {
    /// Whether this could describe a model of `columns`, which after loading is not known.
    pub(crate) fn is_consistent(&self, columns: usize) -> bool {
        match self {
            Self::Unnamed => true,
            Self::Sparse { first_index } => *first_index <= 1,
            Self::Gram { serials } => serials.len() == columns && !serials.contains(&0),
            Self::Table(table) => {
                let mut places = table.inputs().chain(&table.labels);
                table.inputs().next().is_some()
                    && table.features.iter().map(Feature::columns).sum::<usize>() == columns
                    && places.all(|place| place.position < table.width)
                    && table.features.iter().all(Feature::is_consistent)
                    && table.skipped.is_sorted()
            }
        }
    }
}

/// The columns of a training table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableSchema {
    /// The number of the table's columns, used or not.
    pub width: usize,
    /// The features, from left to right.
    pub features: Vec<Feature>,
    /// The column of strings, which is not among the features.
    pub strings: Option<Place>,
    /// The columns of labels.
    pub labels: Vec<Place>,
    /// The user's own spellings of a missing value.
    pub na_values: Vec<String>,
    /// The table's rows that were skipped, rising and counting from 0.
    pub skipped: Vec<usize>,
}

/// Where a table had a column.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    /// The name in the header; empty without one.
    pub name: String,
    /// The position, counting from 0.
    pub position: usize,
}

/// A table's column that a model learns from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Feature {
    /// Where it was.
    pub place: Place,
    /// If it is text, its levels in byte order. Each is a column of the model, 1 or 0. An empty one stands
    /// for a missing word.
    pub levels: Vec<String>,
    /// Or the levels are coded in this way, as by R's contrasts.
    pub coding: Option<Coding>,
}

/// The columns that a text feature becomes, where those are not one for each level.
#[derive(Clone, Debug, PartialEq)]
pub struct Coding {
    /// Each column's name.
    pub titles: Vec<String>,
    /// For each level, its values that are not 0, by rising column among these.
    pub entries: Vec<Vec<(u32, f64)>>,
}

impl Place {
    /// The name, or else the number from 1.
    pub fn title(&self) -> String {
        if self.name.is_empty() { (self.position + 1).to_string() } else { self.name.clone() }
    }
}

impl Feature {
    /// The number of the model's columns that it becomes.
    pub fn columns(&self) -> usize {
        self.coding.as_ref().map_or(self.levels.len().max(1), |coding| coding.titles.len())
    }

    /// The position of the level that stands for a missing word, if there is one.
    pub fn missing_level(&self) -> Option<usize> {
        self.levels.first().filter(|level| level.is_empty()).map(|_| 0)
    }

    /// The model's columns and values for one `cell`, which is a number or the position of a level. The
    /// feature's columns begin with the `first`.
    #[inline]
    pub fn entries(&self, first: usize, cell: f64) -> impl Iterator<Item = (u32, f64)> {
        let (own, coded) = match &self.coding {
            _ if self.levels.is_empty() => (Some((0, cell)), &[][..]),
            _ if cell == NO_LEVEL => (None, &[][..]),
            None => (Some((cell as u32, 1.0)), &[][..]),
            Some(coding) => (None, &coding.entries[cell as usize][..]),
        };
        own.into_iter()
            .chain(coded.iter().copied())
            .map(move |(at, value)| (first as u32 + at, value))
    }

    /// Each of its columns by its title, or as `title=level`.
    fn titles(&self) -> Vec<String> {
        match (&self.coding, self.place.title()) {
            (Some(coding), _) => coding.titles.clone(),
            (None, title) if self.levels.is_empty() => vec![title],
            (None, title) => self.levels.iter().map(|level| format!("{title}={level}")).collect(),
        }
    }

    fn is_consistent(&self) -> bool {
        self.coding.as_ref().is_none_or(|Coding { titles, entries }| {
            let fits = |row: &Vec<(u32, f64)>| {
                row.is_sorted_by(|a, b| a.0 < b.0)
                    && row
                        .iter()
                        .all(|&(at, value)| (at as usize) < titles.len() && value.is_finite())
            };
            !titles.is_empty()
                && !entries.is_empty()
                && entries.len() == self.levels.len()
                && entries.iter().all(fits)
        })
    }
}

impl TableSchema {
    /// Each of the model's columns by its title, or as `title=level`.
    pub fn titles(&self) -> Vec<String> {
        self.features.iter().flat_map(Feature::titles).collect()
    }

    /// Where its features were, and then its strings.
    pub fn inputs(&self) -> impl Iterator<Item = &Place> {
        self.features.iter().map(|feature| &feature.place).chain(&self.strings)
    }

    /// This schema with a column of strings of this `name`, after all the others.
    pub fn with_strings(self, name: Option<&str>) -> Self {
        let strings = name.map(|name| Place { name: name.to_owned(), position: self.width });
        Self { width: self.width + usize::from(name.is_some()), strings, ..self }
    }

    /// The name of its column of strings, if it has one with a name.
    pub fn strings_name(&self) -> Option<&str> {
        // Otherwise the compiler tests the length of an absent name, which valgrind reports in the host.
        let place = std::hint::black_box(self.strings.as_ref())?;
        Some(place.name.as_str()).filter(|name| !name.is_empty())
    }

    /// Each feature's columns in the model.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.features.iter().scan(0, |end, feature| {
            *end += feature.columns();
            Some(*end - feature.columns()..*end)
        })
    }

    /// This schema with a feature for each of the model's columns, if a table that `has` certain names lacks a
    /// text column but has all those.
    pub fn expanded_if(&self, has: impl Fn(&str) -> bool) -> Option<Self> {
        self.features
            .iter()
            .find(|feature| !feature.levels.is_empty() && !has(&feature.place.name))?;
        let titles = Some(self.titles()).filter(|titles| titles.iter().all(|title| has(title)))?;
        let column = |name| Feature { place: Place { name, position: 0 }, ..Feature::default() };
        let Self { width, features, strings, .. } =
            Self::of_features(titles.into_iter().map(column).collect())
                .with_strings(self.strings_name());
        Some(Self { width, features, strings, ..self.clone() })
    }

    /// A table that has only these `features`, in this order.
    pub fn of_features(mut features: Vec<Feature>) -> Self {
        features.iter_mut().enumerate().for_each(|(at, feature)| feature.place.position = at);
        Self { width: features.len(), features, ..Self::default() }
    }

    /// Whether every feature has a name, and any strings too.
    pub fn is_named(&self) -> bool {
        self.inputs().all(|place| !place.name.is_empty())
    }

    /// A table of numbers with no header and no label.
    pub fn unnamed(width: usize) -> crate::Result<Self> {
        ensure!(
            (1..=MAX_TABLE_COLUMNS).contains(&width),
            Unsupported,
            "the model has {width} columns, so it cannot read a table"
        );
        Ok(Self::of_features(vec![Feature::default(); width]))
    }
}
