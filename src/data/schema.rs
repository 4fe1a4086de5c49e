//! How a model's training file was read, so that later files are read alike.

use crate::base::error::ensure;
use crate::base::limits::MAX_TABLE_COLUMNS;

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
                let mut places =
                    table.features.iter().map(|feature| &feature.place).chain(&table.label);
                columns > 0
                    && table.features.iter().map(Feature::columns).sum::<usize>() == columns
                    && places.all(|place| place.position < table.width)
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
    /// The column of labels.
    pub label: Option<Place>,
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
    /// If it is text, its levels in byte order. Each is a column of the model, 1 or 0.
    pub levels: Vec<String>,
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
        self.levels.len().max(1)
    }
}

impl TableSchema {
    /// Each of the model's columns by its title, or as `title=level`.
    pub fn titles(&self) -> Vec<String> {
        let mut titles = Vec::new();
        for Feature { place, levels } in &self.features {
            titles.extend(levels.iter().map(|level| format!("{}={level}", place.title())));
            titles.extend(levels.is_empty().then(|| place.title()));
        }
        titles
    }

    /// Whether every feature has a name.
    pub fn is_named(&self) -> bool {
        self.features.iter().all(|feature| !feature.place.name.is_empty())
    }

    /// A table of numbers with no header and no label.
    pub fn unnamed(width: usize) -> crate::Result<Self> {
        ensure!(
            (1..=MAX_TABLE_COLUMNS).contains(&width),
            Unsupported,
            "the model has {width} columns, so it cannot read a table"
        );
        let place = |position| Place { position, ..Place::default() };
        let features = (0..width).map(|at| Feature { place: place(at), levels: Vec::new() });
        Ok(Self { width, features: features.collect(), ..Self::default() })
    }
}
