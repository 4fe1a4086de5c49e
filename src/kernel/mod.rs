//! What a kernel is: the built-in families, their algebra, callbacks, and the plain formulas.
//!
//! A [`Kernel`] is only a description. The engines compute its values quickly.

pub mod callback;
mod custom;
mod definition;
mod dimension;
mod expression;
pub mod family;
pub mod features;
pub mod input;
pub mod plain;

pub use definition::{Kernel, Map, Node};
pub use family::{Family, Parameters};
