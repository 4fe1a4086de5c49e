//! LIBSVM's library and programs, on Mercer's engine.
//!
//! The engine solves and scores. This crate adds what LIBSVM's users depend on besides: its class
//! order, its use of `rand()`, its probabilities, its messages, a model for every problem, its structs
//! ([`c`]) and its command lines ([`programs`]).

mod batch;
pub mod c;
mod classes;
mod console;
mod decision;
mod fit;
mod folds;
mod output;
mod parameters;
mod probability;
mod problem;
pub mod programs;
mod remedies;
mod runtime;
mod summary;
mod train;
