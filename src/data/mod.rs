//! Rows, labels and what is known about them before any kernel is chosen.

pub mod classes;
mod encoding;
pub mod examples;
pub mod folds;
pub mod imputation;
pub mod matrix;
pub mod row;
pub mod scaling;
pub mod schema;
pub mod sparse;
pub mod statistics;
pub mod strings;
pub mod table;
mod transfer;

pub use matrix::Data;
pub use row::Row;
