//! The schedule for C and the expression of Theorem 1 in Glasmachers, "Universal Consistency of
//! Multi-Class Support Vector Classification" (NIPS 2010).
//!
//! The paper minimises `Σ ‖w_u‖² + (C'/n) Σ ξ_i`, so Mercer's `C` is `C'/(2n)`. Its claim that
//! Crammer–Singer then approaches the Bayes risk is false where no class has a probability above ½, as
//! `examples/consistency.rs` shows. So nothing here is a guarantee.

use crate::base::error::ensure;
use crate::base::progress::Observer;
use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::data::examples::weighted_rows;
use crate::theory::embedding::{Embedding, work};
use crate::theory::{check, check_count, check_non_negative, check_positive};
use crate::{Examples, Model, Params, Result, machine};

/// The centres from which a schedule's warning estimates the covering exponent.
const CENTRES: usize = 128;

impl Params {
    /// Trains a classifier whose C follows the schedule `C' = factor · n^beta`, `C = C'/(2n)`, where n is
    /// the rows' total weight. The model's option `C` says what that came to.
    ///
    /// The theory asks for a universal kernel and `0 < beta < 1/α`, α being the
    /// [covering exponent](crate::Covering::exponent). The report warns where that is not known to hold.
    ///
    /// `observer` is called about every 100 ms on this thread, and can cancel.
    pub fn fit_scheduled(
        &self,
        examples: Examples<'_>,
        factor: f64,
        beta: f64,
        observer: Option<Observer<'_>>,
    ) -> Result<Model> {
        check_positive("the schedule's factor", factor)?;
        check("the schedule's beta", beta, true, "a finite number")?;
        let machine = self.machine();
        ensure!(
            machine.is_classifier() && options::C.is_for(machine),
            InvalidOption,
            "the schedule sets a classifier's C, so it is not for {machine}"
        );
        ensure!(
            !self.settings.is_set(options::C),
            InvalidOption,
            "C is set, but the schedule sets it"
        );
        examples.check()?;
        let rows = examples.data.ranks().sum(examples.all_weights()?.iter().sum());
        let params = self.clone().c(factor * rows.powf(beta - 1.0) / 2.0)?;
        Pool::run(self.settings.get(options::THREADS), work(examples.data), observer, |pool| {
            let model = machine::fit(&params, examples, pool)?;
            let filled = model.parts().imputation.fill(examples.data)?;
            let examples = Examples { data: &filled, ..examples };
            let warning = schedule_warning(&model, examples, beta, pool)?;
            let mut parts = model.into_parts();
            parts.report.warnings.extend(warning);
            Model::from_parts(parts)
        })
    }
}

fn schedule_warning(
    model: &Model,
    examples: Examples<'_>,
    beta: f64,
    pool: Pool<'_>,
) -> Result<Option<String>> {
    let kernel = model.kernel();
    let out_of_range = |why: String| {
        Some(format!(
            "the schedule's beta is {beta}, but consistency needs 0 < beta < 1/alpha{why}"
        ))
    };
    if beta <= 0.0 {
        return Ok(out_of_range(", so that the loss comes to outweigh the regulariser".into()));
    }
    if !kernel.is_universal() {
        return Ok(Some(format!(
            "the schedule is for a universal kernel, such as rbf, and `{kernel}` is not known to be one"
        )));
    }
    let largest = kernel.largest_covering_exponent(model.columns());
    if largest.is_some_and(|alpha| beta * alpha < 1.0) {
        return Ok(None);
    }
    // Where other ranks hold some of the rows, this one's stand for all.
    let (rows, scaling) = (weighted_rows(&examples.all_weights()?)?, &model.parts().scaling);
    let own =
        (!examples.data.ranks().is_alone()).then(|| examples.data.select(&rows)).transpose()?;
    let rows = own.as_ref().map_or(Ok(rows), |own| memory::collect(0..own.rows()))?;
    let estimate = match rows.is_empty() {
        true => None,
        false => {
            let data = own.as_ref().unwrap_or(examples.data);
            Embedding::new(kernel, scaling, data, rows, pool)?.covering(CENTRES, pool)?.exponent
        }
    };
    let known =
        largest.map_or("has no known limit".into(), |alpha| format!("may be up to {alpha}"));
    let measured = estimate.map(|alpha| format!(", and is about {alpha:.1} on these rows"));
    Ok(out_of_range(format!(
        ", where alpha, the exponent of the covering numbers, {known}{}",
        measured.unwrap_or_default()
    )))
}

/// The expression of Theorem 1 in Glasmachers (2010): the probability with which it claims that
/// Crammer–Singer's risk is within `epsilon` of the Bayes risk, for a large enough `c_prime`.
///
/// **This is not a guarantee.** The claim is false where no class has a probability above ½. A value
/// of 0 or less claims nothing.
///
/// With q `classes` and n `rows`, it is `1 − qM exp(−τ⁶n / 8M²)`, where `τ = epsilon/(q + 5)` and
/// `M = q (1/τ + 1)^q N(τ / 2√c_prime)`. `c_prime` is 2n times Mercer's C. The covering number `N(r)` is
/// `covering_factor · r^−covering_exponent`, rounded up, as a [`Covering`](crate::Covering) estimates it.
///
/// ```
/// // Three classes on three points: a billion rows are far too few.
/// assert!(mercer::claimed_confidence(1e9, 3, 0.1, 1e9f64.sqrt(), 3.0, 0.0)? < 0.0);
/// # Ok::<(), mercer::Error>(())
/// ```
pub fn claimed_confidence(
    rows: f64,
    classes: usize,
    epsilon: f64,
    c_prime: f64,
    covering_factor: f64,
    covering_exponent: f64,
) -> Result<f64> {
    let classes = classes as f64;
    check_count("rows", rows, 1.0)?;
    check_count("classes", classes, 2.0)?;
    check("epsilon", epsilon, epsilon > 0.0 && epsilon <= 1.0, "above 0 and at most 1")?;
    check_positive("c-prime", c_prime)?;
    check_positive("covering-factor", covering_factor)?;
    check_non_negative("covering-exponent", covering_exponent)?;
    let tau = epsilon / (classes + 5.0);
    let radius = tau / (2.0 * c_prime.sqrt());
    let balls = (covering_factor * radius.powf(-covering_exponent)).ceil().max(1.0);
    // M overflows from about 100 classes on.
    let ln_m = classes.ln() + classes * tau.recip().ln_1p() + balls.ln();
    let decay = (6.0 * tau.ln() + (rows / 8.0).ln() - 2.0 * ln_m).exp();
    Ok(-(classes.ln() + ln_m - decay).exp_m1())
}
