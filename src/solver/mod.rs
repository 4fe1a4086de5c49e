//! The dual solver.
//!
//! There is one algorithm. Each round chooses a few hundred rows that violate the optimality
//! conditions, solves their small problem loosely, and then updates every row's scores at once
//! ([`descent`]). Two kinds of [`Dual`] plug into it: [`Paired`], whose variables move in pairs to keep
//! their sum, and [`Joint`], whose variables move a row at a time. The [`Solver`] steers with the cheapest
//! engine that will do, and goes on until the [`certificate`] holds for every row. With a linear
//! kernel, the solvers in [`linear`] go first, and usually leave no rounds to do. On a GPU, rounds
//! come in a [`stretch`], during which the scores stay there.
//!
//! Where several ranks hold the rows, each runs all of this on its own rows. They agree on every number
//! that decides a step, each adds some rows to a working set, and their leader solves that.
//!
//! The machines that are not SVMs have solvers of their own: [`lanczos`], [`dense`] and [`band`].

pub mod band;
mod certificate;
pub mod dense;
mod descent;
mod driver;
mod dual;
mod goal;
mod joint;
mod journal;
pub mod lanczos;
mod linear;
mod paired;
mod ranked;
mod selection;
mod snapshot;
mod stretch;

pub use driver::Solver;
pub use dual::{Dual, Objectives, State};
pub use goal::{Goal, Outcome, Stop, relative_scale};
pub use joint::{Joint, Loss};
pub use paired::{Paired, Variable};
pub use selection::columns_of;
