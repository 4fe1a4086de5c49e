//! A model's features: what its columns mean.

use ndarray::ArrayView2;

use crate::base::error::{Result, bail, ensure};
use crate::base::memory;
use crate::data::schema::{Coding, Feature, Place, Schema, TableSchema};
use crate::data::table::level_of;
use crate::model::trained::Model;

impl Model {
    /// The number of features: its columns, with all those of one text column counted as one.
    pub fn features(&self) -> usize {
        if let Schema::Table(table) = self.schema() { table.features.len() } else { self.columns() }
    }

    /// The names of the table's columns that it learnt from, if they had any. Unlike
    /// [`column_names`](Self::column_names), this has a text column once.
    pub fn feature_names(&self) -> Option<Vec<String>> {
        Some(
            self.named_table()?.features.iter().map(|feature| feature.place.name.clone()).collect(),
        )
    }

    /// The levels of the feature at this position, in byte order. A number has none, and an empty level stands
    /// for a missing word.
    pub fn feature_levels(&self, feature: usize) -> &[String] {
        let Schema::Table(table) = self.schema() else { return &[] };
        table.features.get(feature).map_or(&[], |feature| &feature.levels)
    }

    /// For each column, what a missing number becomes, if the model was trained with the option `impute`.
    pub fn imputed_values(&self) -> Option<impl ExactSizeIterator<Item = f64>> {
        let imputation = &self.parts().imputation;
        imputation
            .is_on()
            .then(|| (0..self.columns()).map(|column| imputation.apply(column, f64::NAN)))
    }

    /// This model, knowing that some [named](Self::with_column_names) columns from the `first` on stand for one
    /// text column. `coding` has a row for each of its `levels`, with the values that the level gives those
    /// columns. The model then scores tables that have the text, and still those that have the columns.
    pub fn with_levels(
        &self,
        first: usize,
        name: &str,
        levels: &[String],
        coding: ArrayView2<'_, f64>,
    ) -> Result<Self> {
        let Some(table) = self.named_table() else {
            bail!(InvalidData, "the model's columns have no names; give them those first")
        };
        ensure!(
            !name.is_empty()
                && !coding.is_empty()
                && coding.nrows() == levels.len()
                && coding.iter().all(|x| x.is_finite()),
            InvalidData,
            "a text column needs a name, and a row of finite numbers for each of its levels"
        );
        let start =
            table.spans().position(|span| span.start == first).unwrap_or(table.features.len());
        let span = start..start.saturating_add(coding.ncols());
        let is_numbers =
            |features: &&[Feature]| features.iter().all(|feature| feature.levels.is_empty());
        let Some(replaced) = table.features.get(span.clone()).filter(is_numbers) else {
            bail!(
                InvalidData,
                "the model has no {} columns of numbers from column {first} on (counting from 0)",
                coding.ncols()
            )
        };
        let coded = levels.iter().zip(coding.outer_iter()).map(|(level, row)| {
            let entries = (0..).zip(row.iter().copied()).filter(|entry| entry.1 != 0.0);
            Ok::<_, crate::Error>((memory::string(&level_of(level))?, memory::collect(entries)?))
        });
        let mut coded = memory::try_collect(coded)?;
        coded.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        if let Some(twins) = coded.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            bail!(InvalidData, "column `{name}` has the level `{}` twice", twins[0].0);
        }
        let titles = replaced.iter().map(|feature| feature.place.name.clone()).collect();
        let (levels, entries) = coded.into_iter().unzip();
        let place = Place { name: name.to_owned(), position: start };
        let mut features = table.features.clone();
        features
            .splice(span, [Feature { place, levels, coding: Some(Coding { titles, entries }) }]);
        let table = TableSchema::of_features(features).with_strings(self.string_column());
        Ok(self.clone().with_schema(Schema::Table(table)))
    }

    /// This model with a name for its strings, by which it finds them in a table. Any columns must have
    /// [names](Self::with_column_names).
    pub fn with_string_column(&self, name: &str) -> Result<Self> {
        self.kernel().check_strings(true)?;
        let features = self.named_table().map_or(Vec::new(), |table| table.features.clone());
        ensure!(
            self.columns() == 0 || !features.is_empty(),
            InvalidData,
            "the model's columns have no names; give them those first"
        );
        ensure!(!name.is_empty(), InvalidData, "a column's name is empty");
        let is_taken = features.iter().any(|feature| feature.place.name == name);
        ensure!(!is_taken, InvalidData, "two columns are named `{name}`");
        let table = TableSchema::of_features(features).with_strings(Some(name));
        Ok(self.clone().with_schema(Schema::Table(table)))
    }

    pub(super) fn named_table(&self) -> Option<&TableSchema> {
        match self.schema() {
            Schema::Table(table) if table.is_named() => Some(table),
            _ => None,
        }
    }
}
