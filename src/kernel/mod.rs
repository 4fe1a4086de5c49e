//! What a kernel is: the built-in families for numbers and strings, their algebra, callbacks, and the plain formulas.
//!
//! A [`Kernel`] is only a description. The engines compute its values quickly.

pub mod callback;
mod custom;
mod defaults;
mod definition;
mod dimension;
mod expression;
pub mod family;
pub mod features;
pub mod input;
pub mod memo;
mod memos;
pub mod plain;
pub mod strings;

pub use defaults::Defaults;
pub use definition::{Kernel, Map, Node};
pub use family::{Family, Parameters};
pub use memos::Memos;
