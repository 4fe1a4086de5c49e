//! Rows together with what a fit needs to know about each.

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::limits::MAX_TARGETS;
use crate::base::memory;
use crate::base::ranks::Ranks;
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
            return self.classes_among(labels, rows);
        }
        let all = rows.iter().flat_map(|row| &labels[row * targets..][..targets]);
        let classes = self.pooled_classes(all.copied())?;
        ensure!(
            classes.len() == 2,
            InvalidData,
            "several labels for each row must all be of the same two classes, such as 0 and 1, but they have {}; to predict numbers, use the machine epsilon-svr",
            classes.len()
        );
        Ok(classes)
    }

    /// The classes that `rows` have in these `labels`, of which there must be two or more.
    pub(crate) fn classes_among(&self, labels: &[f64], rows: &[usize]) -> Result<Classes> {
        let classes = self.pooled_classes(rows.iter().map(|&row| labels[row]))?;
        ensure!(
            classes.len() >= 2,
            InvalidData,
            "every row{} is of class {}, but a classifier needs two classes; to detect novelty, use the machine one-class",
            if self.data.ranks().any(rows.len() < labels.len()) { " with weight" } else { "" },
            classes.name(0)
        );
        Ok(classes)
    }

    /// The classes among the `labels` of all ranks, however few.
    pub(crate) fn pooled_classes(&self, labels: impl Iterator<Item = f64>) -> Result<Classes> {
        let (ranks, own) = (self.data.ranks(), Classes::of(labels, self.class_names));
        if ranks.is_alone() {
            return own;
        }
        Classes::of(ranks.concat(ranks.agree(own)?.labels)?.into_iter(), self.class_names)
    }

    pub(crate) fn rows(&self) -> usize {
        self.data.rows()
    }

    /// Checks that the parts fit together.
    pub(crate) fn check(&self) -> Result<()> {
        let rows = self.rows();
        ensure!(self.data.partition().rows > 0, InvalidData, "there are no rows");
        ensure!(
            self.groups.is_none_or(|groups| groups.len() == rows),
            InvalidData,
            "there are {rows} rows but {} groups",
            self.groups.map_or(0, <[_]>::len)
        );
        let targets = self.targets();
        check_target_count(targets)?;
        self.labels.map_or(Ok(()), |labels| check_labels(labels, rows, targets))?;
        self.weights.map_or(Ok(()), |weights| check_weights_on(self.data.ranks(), weights, rows))
    }

    /// A number that tells these examples from others, in any form of storage and on any number of ranks.
    #[cfg(feature = "cli")]
    pub(crate) fn digest(&self) -> u64 {
        use crate::base::checkpoint::digest;
        let (partition, targets) = (self.data.partition(), self.targets());
        let of_row = |row: usize| {
            let labels = self.labels.map(|all| &all[row * targets..][..targets]);
            let beside =
                (labels, self.weights.map(|all| all[row]), self.groups.map(|all| all[row]));
            digest((partition.first + row, self.data.row(row).content(), beside))
        };
        let parts = partition.ranks.gather((0..self.rows()).map(of_row).fold(0, u64::wrapping_add));
        digest((parts.into_iter().fold(0, u64::wrapping_add), self.class_names))
    }

    /// Every row's weight.
    pub(crate) fn all_weights(&self) -> Result<Vec<f64>> {
        self.weights.map_or_else(|| memory::filled(1.0, self.rows()), memory::copied)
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
    check_weights_on(Ranks::ALONE, weights, rows)
}

fn check_weights_on(ranks: Ranks, weights: &[f64], rows: usize) -> Result<()> {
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
    let total = ranks.sum(weights.iter().sum());
    ensure!(total > 0.0, InvalidData, "every row has weight 0");
    ensure!(total.is_finite(), InvalidData, "the weights are so large that their sum overflows");
    Ok(())
}

/// The rows that count.
pub fn weighted_rows(weights: &[f64]) -> Result<Vec<usize>> {
    memory::collect((0..weights.len()).filter(|&row| weights[row] > 0.0))
}
