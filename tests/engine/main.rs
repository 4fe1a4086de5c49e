//! The engine through its public API, against references that share no code with it.

mod bad_input;
mod callbacks;
mod control;
mod degenerate;
mod faults;
mod formulas;
mod kernels;
mod kkt;
mod methods;
mod model;
mod oracle;
mod probabilities;
mod properties;
mod scaling;
mod selection;
mod shared_search;
mod support;
mod theory;
mod warm_start;
