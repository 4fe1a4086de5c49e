//! The dual of every machine with an offset:
//!
//! ```text
//! maximise  Σ p_t β_t − ½ βᵀKβ − ½ Σ ρ_t β_t²   subject to  lower_t ≤ β_t ≤ upper_t
//! ```
//!
//! with the sum of the β in each of one or two groups held at its starting value. The variables are
//! signed, so labels appear only in p and the bounds. A row has one variable, or in regression two.

mod dual;
mod linear;
mod newton;
mod ranked;
mod smo;
mod variable;

pub use dual::Paired;
pub use variable::Variable;
