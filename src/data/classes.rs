//! The classes among a data set's labels, in label order, and their weights.

use crate::Result;
use crate::base::error::{bail, ensure, suggest};
use crate::base::limits::MAX_CLASSES;
use crate::base::options;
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
    /// The classes among some labels, however few. With `names`, each label is a position among them.
    pub(crate) fn of(given: impl Iterator<Item = f64>, names: Option<&[String]>) -> Result<Self> {
        let mut labels: Vec<f64> = Vec::new();
        // Adding 0 turns −0 into 0.
        for label in given.map(|label| label + 0.0) {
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
        Ok(Self { labels, names })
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

    /// The class that a user calls `text`.
    pub fn named(&self, text: &str) -> Option<usize> {
        match &self.names {
            Some(names) => names.iter().position(|name| name == text),
            None => text.parse().ok().and_then(|label| self.position(label)),
        }
    }

    /// The class that the option `positive-class` names, or else the second of two.
    pub fn positive(&self, settings: &Settings) -> Result<Option<usize>> {
        let Some(text) = settings.get(options::POSITIVE_CLASS) else {
            return Ok((self.len() == 2).then_some(1));
        };
        match self.named(&text) {
            None => bail!(
                InvalidOption,
                "positive-class names `{text}`, which is not a class: {}",
                self.hint(&text)
            ),
            class => Ok(class),
        }
    }

    /// Completes a message about `text`, which is no class. Quotes and full stops are easily overlooked.
    fn hint(&self, text: &str) -> String {
        let names: Vec<String> = (0..self.len().min(50)).map(|class| self.name(class)).collect();
        let bare = |name: &str| name.trim_matches(['\'', '"', '.', ' ']).to_owned();
        match names.iter().find(|name| bare(name) == bare(text)) {
            Some(name) => {
                format!("did you mean `{name}`? Quotes and full stops are part of a name")
            }
            None => suggest(text, names.iter().map(String::as_str)),
        }
    }

    /// The warning for so many `rows` whose label, such as this `example`, is no class.
    pub fn explain_unknown(&self, rows: usize, example: &str) -> String {
        format!(
            "the model has no class for the label of {rows} row{}, counted as wrong, such as `{example}`: {}",
            if rows == 1 { "" } else { "s" },
            self.hint(example)
        )
    }

    /// A warning if these classes of so many `rows` look like a regression's targets.
    pub fn doubt(&self, rows: usize) -> Option<String> {
        /// Up to this many labels are taken for classes, whatever they look like.
        const FEW: usize = 10;
        let (count, has_fractions) =
            (self.len(), self.labels.iter().any(|label| label.fract() != 0.0));
        (count > FEW && (2 * count > rows || has_fractions) && self.names.is_none()).then(|| format!(
            "the {rows} rows have {count} different labels, each taken as a class; to predict numbers, use the machine epsilon-svr"
        ))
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
            match self.named(label) {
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
                    let hint = self.hint(label);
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
