//! Learning theory: bounds on a classifier's risk, the geometry in feature space that they rest on, and
//! ways to choose options that follow from them.

mod ball;
mod bound;
mod consistency;
mod covering;
mod embedding;
mod risk;
mod structure;

pub use bound::Bound;
pub use consistency::claimed_confidence;
pub use covering::Covering;
pub use structure::StructuralRisk;

use crate::Result;
use crate::base::error::ensure;
use crate::base::settings::exact_text;

/// Fails unless the argument `name` is finite and `fits` what `allowed` says in words.
fn check(name: &str, value: f64, fits: bool, allowed: &str) -> Result<()> {
    ensure!(
        fits && value.is_finite(),
        InvalidOption,
        "{name} is {} but must be {allowed}",
        exact_text(value)
    );
    Ok(())
}

fn check_positive(name: &str, value: f64) -> Result<()> {
    check(name, value, value > 0.0, "a finite number above 0")
}

fn check_non_negative(name: &str, value: f64) -> Result<()> {
    check(name, value, value >= 0.0, "a finite number, 0 or more")
}

/// Counts are `f64`, as the theory is asked about more rows than any computer holds.
fn check_count(name: &str, value: f64, least: f64) -> Result<()> {
    let fits = value >= least && value.fract() == 0.0;
    check(name, value, fits, &format!("a whole number, {least} or more"))
}

fn check_delta(delta: f64) -> Result<()> {
    check("delta", delta, delta > 0.0 && delta < 1.0, "above 0 and below 1")
}
