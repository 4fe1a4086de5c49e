//! The `mercer` program, and the file readers behind it.
#![cfg(feature = "cli")]

mod advice;
mod commands;
mod compress;
mod format;
mod formats;
mod generated;
mod jobs;
mod layers;
mod links;
mod methods;
mod mutations;
mod options_page;
#[cfg(target_os = "linux")]
mod process;
mod reader;
mod saved;
#[cfg(target_os = "linux")]
mod saving;
mod shell;
mod strings;
mod surface;
mod tables;
mod theory;
mod tuning;
