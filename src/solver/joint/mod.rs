//! The duals of the all-in-one machines, which have a variable `a_iv ≥ 0` for each row and wrong class,
//! no offsets, and a margin of 1.
//!
//! | Loss | Bound | Gradient | Coefficients |
//! |---|---|---|---|
//! | Crammer–Singer | `Σ_v a_iv ≤ C_i` | `1 + f_v − f_y` | `−a_iv`, and `Σ_v a_iv` for the row's class |
//! | Weston–Watkins | `a_iv ≤ C_i` | `1 + f_v − f_y` | the same |
//! | Lee–Lin–Wahba | `a_iv ≤ C_i` | `1 + f_v − mean(f)` | `−a_iv` |
//!
//! Lee–Lin–Wahba's scores are centred only when read, so that a step changes few of them.

mod dual;
mod interior;
mod linear;
mod problem;
mod ranked;
mod row_step;
mod sweeps;

pub use problem::{Joint, Loss};
