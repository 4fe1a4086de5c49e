//! Which labels mark the anomalies, for machines that learn without labels but can be judged by them.

use crate::base::error::ensure;
use crate::base::settings::Settings;
use crate::base::{memory, options};
use crate::data::classes::Classes;
use crate::data::examples::weighted_rows;
use crate::{Examples, Result};

/// The two classes, and each row's label as −1 for an anomaly and 1 for an ordinary row. The classes have
/// names only if the labels mark some anomalies.
///
/// The anomalies are the `positive-class`. Without that they are −1 if the labels are 1 and −1, as those are
/// what `one-class` predicts, and else the rarer of two classes.
pub fn labels(
    settings: &Settings,
    examples: Examples<'_>,
    weights: &[f64],
) -> Result<(Classes, Vec<f64>)> {
    let both = |names: Option<[String; 2]>| Classes {
        labels: vec![-1.0, 1.0],
        names: names.map(Vec::from),
    };
    let is_named = settings.is_set(options::POSITIVE_CLASS);
    let Some(labels) = examples.labels else {
        ensure!(!is_named, InvalidOption, "positive-class is set, but the rows have no labels");
        return Ok((both(None), memory::filled(1.0, weights.len())?));
    };
    ensure!(
        examples.targets() == 1,
        InvalidData,
        "anomalies are marked by one label, not by several"
    );
    let found =
        Classes::of(weighted_rows(weights)?.iter().map(|&row| labels[row]), examples.class_names)?;
    let names = Vec::from_iter((0..found.len()).map(|class| found.name(class)));
    let anomalous = if is_named {
        found.positive(settings)?
    } else if names.len() == 1 || names.iter().all(|name| name.parse().map(f64::abs) == Ok(1.0)) {
        names.iter().position(|name| name.parse() == Ok(-1.0))
    } else {
        ensure!(
            found.len() == 2,
            InvalidOption,
            "the labels have {} values, so say which marks the anomalies with positive-class",
            found.len()
        );
        let rows = labels.iter().zip(weights);
        let lead: f64 =
            rows.map(|(&label, w)| if label == found.labels[0] { *w } else { -w }).sum();
        Some(usize::from(lead >= 0.0))
    };
    let names = anomalous.map(|class| match &names[..] {
        [_, _] => [names[class].clone(), names[1 - class].clone()],
        [only] if only == "-1" => [only.clone(), "1".to_owned()],
        _ => [names[class].clone(), format!("not {}", names[class])],
    });
    let anomaly = anomalous.map(|class| found.labels[class]);
    let signs = labels.iter().map(|&label| if Some(label) == anomaly { -1.0 } else { 1.0 });
    Ok((both(names), memory::collect(signs)?))
}
