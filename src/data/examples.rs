//! Rows together with what a fit needs to know about each.

use crate::Result;
use crate::base::checkpoint::digest;
use crate::base::error::{bail, ensure};
use crate::base::limits::MAX_TARGETS;
use crate::base::memory;
use crate::data::Data;
use crate::data::classes::Classes;

/// What a machine learns from: rows, and optionally a label, a weight and a group for each.
#[derive(Clone, Copy, Debug)]
pub struct Examples<'a> {
    pub(crate) data: &'a Data<'a>,
    pub(crate) labels: Option<&'a [f64]>,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) groups: Option<&'a [i64]>,
    pub(crate) class_names: Option<&'a [String]>,
    pub(crate) target_names: Option<&'a [String]>,
    /// How many there are. That is more than `data` has if some of the rows are held elsewhere.
    pub(crate) rows: usize,
}

impl<'a> Examples<'a> {
    /// Rows with a class or a target each.
    pub fn labelled(data: &'a Data<'a>, labels: &'a [f64]) -> Self {
        Self { labels: Some(labels), ..Self::unlabelled(data) }
    }

    /// Rows alone, for a machine such as `one-class`.
    pub fn unlabelled(data: &'a Data<'a>) -> Self {
        Self {
            data,
            labels: None,
            weights: None,
            groups: None,
            class_names: None,
            target_names: None,
            rows: data.rows(),
        }
    }

    /// A weight of w equals w copies of the row, and 0 equals leaving it out.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Rows of one group, such as a patient, always share a fold.
    pub fn groups(self, groups: &'a [i64]) -> Self {
        Self { groups: Some(groups), ..self }
    }

    /// Names the classes. Each label is then a position in `names`, counting from 0.
    pub fn class_names(self, names: &'a [String]) -> Self {
        Self { class_names: Some(names), ..self }
    }

    /// Gives each row a label for each of these `names`, so that the labels are rows × targets, row after row. A
    /// regression then predicts several numbers. A classifier's labels must all be of the same two classes,
    /// such as 0 and 1, and it decides each target on its own.
    pub fn target_names(self, names: &'a [String]) -> Self {
        Self { target_names: Some(names), ..self }
    }

    /// The labels that each row has.
    pub(crate) fn targets(&self) -> usize {
        self.target_names.map_or(1, <[_]>::len)
    }

    /// Every row's label for one `target`.
    pub(crate) fn labels_of(&self, target: usize) -> Result<Vec<f64>> {
        memory::collect(
            self.labels.unwrap_or_default().iter().skip(target).step_by(self.targets()).copied(),
        )
    }

    /// The classes of `rows`. Several targets share two.
    pub(crate) fn classes(&self, rows: &[usize]) -> Result<Classes> {
        let (labels, targets) = (self.labels.unwrap_or_default(), self.targets());
        if targets == 1 {
            return Classes::find(labels, rows, self.class_names);
        }
        let all = rows.iter().flat_map(|row| &labels[row * targets..][..targets]);
        let classes = Classes::of(all.copied(), self.class_names)?;
        ensure!(
            classes.len() == 2,
            InvalidData,
            "several labels for each row must all be of the same two classes, such as 0 and 1, but they have {}; to predict numbers, use the machine epsilon-svr",
            classes.len()
        );
        Ok(classes)
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    /// Checks that the parts fit together.
    pub(crate) fn check(&self) -> Result<()> {
        let rows = self.rows;
        ensure!(rows > 0, InvalidData, "there are no rows");
        ensure!(
            self.groups.is_none_or(|groups| groups.len() == rows),
            InvalidData,
            "there are {rows} rows but {} groups",
            self.groups.map_or(0, <[_]>::len)
        );
        let targets = self.targets();
        check_target_count(targets)?;
        self.labels.map_or(Ok(()), |labels| check_labels(labels, rows, targets))?;
        self.weights.map_or(Ok(()), |weights| check_weights(weights, rows))
    }

    /// A number that tells the data's rows, which have these `numbers`, from others in any form of
    /// storage. Those of several parts add up.
    pub(crate) fn digest_of_rows(&self, numbers: impl Iterator<Item = usize>) -> u64 {
        let of_row = |(place, row): (usize, usize)| match self.data.row(place).content() {
            (numbers, None) => digest((row, numbers)),
            content => digest((row, content)),
        };
        numbers.enumerate().map(of_row).fold(0, u64::wrapping_add)
    }

    pub(crate) fn digest_beside_rows(&self) -> u64 {
        let bits = [self.labels, self.weights].map(|all| all.map(bytemuck::cast_slice::<_, u64>));
        digest((bits, self.groups, self.class_names))
    }

    /// Every row's weight.
    pub(crate) fn all_weights(&self) -> Result<Vec<f64>> {
        self.weights.map_or_else(|| memory::filled(1.0, self.rows), memory::copied)
    }
}

pub fn check_target_count(count: usize) -> Result<()> {
    ensure!(
        (1..=MAX_TARGETS).contains(&count),
        Limit,
        "there are {count} targets, but must be from 1 to {MAX_TARGETS}"
    );
    Ok(())
}

/// Checks that each of `rows` has a finite label for each of so many `targets`.
fn check_labels(labels: &[f64], rows: usize, targets: usize) -> Result<()> {
    ensure!(
        labels.len() == rows.saturating_mul(targets),
        InvalidData,
        "there are {rows} rows{} but {} labels",
        if targets > 1 { format!(" of {targets} targets") } else { String::new() },
        labels.len()
    );
    match labels.iter().position(|label| !label.is_finite()) {
        Some(at) => bail!(
            InvalidData,
            "the label of row {} (counting from 0) is {}, not a finite number",
            at / targets,
            labels[at]
        ),
        None => Ok(()),
    }
}

/// Checks that there is one usable weight for each of `rows`.
pub fn check_weights(weights: &[f64], rows: usize) -> Result<()> {
    ensure!(
        weights.len() == rows,
        InvalidData,
        "there are {rows} rows but {} weights",
        weights.len()
    );
    if let Some(row) = weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
        bail!(
            InvalidData,
            "the weight of row {row} (counting from 0) is {}, but must be a finite number, 0 or more",
            weights[row]
        );
    }
    let total: f64 = weights.iter().sum();
    ensure!(total > 0.0, InvalidData, "every row has weight 0");
    ensure!(total.is_finite(), InvalidData, "the weights are so large that their sum overflows");
    Ok(())
}

/// The rows that count.
pub fn weighted_rows(weights: &[f64]) -> Result<Vec<usize>> {
    memory::collect((0..weights.len()).filter(|&row| weights[row] > 0.0))
}
