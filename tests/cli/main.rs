//! The `mercer` program, and the file readers behind it.
#![cfg(feature = "cli")]

mod reader;
