//! The classes among a data set's labels, in label order, and their weights.

use crate::Result;
use crate::base::error::{bail, ensure, suggest};
use crate::base::limits::MAX_CLASSES;
use crate::base::settings::{Settings, exact_text};

/// Distinct labels, rising. A model that does not classify has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Classes {
    /// Each class's label.
    pub labels: Vec<f64>,
    /// A name for each class, if the caller gave names.
    pub names: Option<Vec<String>>,
}

impl Classes {
    /// The classes of `rows`. With `names`, each label is a position among them.
    pub fn find(all_labels: &[f64], rows: &[usize], names: Option<&[String]>) -> Result<Self> {
        let mut labels: Vec<f64> = Vec::new();
        for &row in rows {
            // Adding 0 turns −0 into 0.
            let label = all_labels[row] + 0.0;
            if let Err(at) = labels.binary_search_by(|known| known.total_cmp(&label)) {
                ensure!(
                    labels.len() < MAX_CLASSES,
                    Limit,
                    "the labels have more than {MAX_CLASSES} classes, which is the limit; to predict numbers, use the machine epsilon-svr"
                );
                labels.insert(at, label);
            }
        }
        let name = |names: &[String], label: f64| match names.get(label as usize) {
            Some(name) if label >= 0.0 && label.fract() == 0.0 => Ok(name.clone()),
            _ => bail!(
                InvalidData,
                "the label {label} is not a position among the {} class names (counting from 0)",
                names.len()
            ),
        };
        let names = names
            .map(|names| labels.iter().map(|&label| name(names, label)).collect())
            .transpose()?;
        let classes = Self { labels, names };
        ensure!(
            classes.len() >= 2,
            InvalidData,
            "every row{} is of class {}, but a classifier needs two classes; to detect novelty, use the machine one-class",
            if rows.len() < all_labels.len() { " with weight" } else { "" },
            classes.name(0)
        );
        Ok(classes)
    }

    pub(crate) fn len(&self) -> usize {
        self.labels.len()
    }

    /// The class with this label.
    pub fn position(&self, label: f64) -> Option<usize> {
        self.labels.binary_search_by(|known| known.total_cmp(&(label + 0.0))).ok()
    }

    /// The class's name, or else its label as text.
    pub fn name(&self, class: usize) -> String {
        self.names
            .as_ref()
            .map_or_else(|| exact_text(self.labels[class]), |names| names[class].clone())
    }

    /// Each class's weight under `class-weight`, given the `totals` of its rows' own weights.
    /// `is_label` tells a class that only rows of weight 0 have from a mistyped one.
    pub fn weights(
        &self,
        settings: &Settings,
        totals: &[f64],
        is_label: impl Fn(&str) -> bool,
    ) -> Result<Vec<f64>> {
        let share = totals.iter().sum::<f64>() / self.len() as f64;
        let balanced = settings.is_balanced();
        let mut weights: Vec<f64> =
            totals.iter().map(|total| if balanced { share / total } else { 1.0 }).collect();
        let mut given = vec![false; self.len()];
        for (label, weight) in settings.class_weights() {
            let class = match &self.names {
                Some(names) => names.iter().position(|name| name == label),
                None => label.parse().ok().and_then(|label| self.position(label)),
            };
            match class {
                Some(class) => {
                    ensure!(
                        !given[class],
                        InvalidOption,
                        "class-weight names the class {label} twice"
                    );
                    given[class] = true;
                    weights[class] *= weight;
                }
                None if is_label(label) => {}
                None => {
                    let names: Vec<String> =
                        (0..self.len().min(50)).map(|class| self.name(class)).collect();
                    let hint = suggest(label, names.iter().map(String::as_str));
                    bail!(
                        InvalidOption,
                        "class-weight names `{label}`, which is not a class: {hint}"
                    );
                }
            }
        }
        Ok(weights)
    }
}
