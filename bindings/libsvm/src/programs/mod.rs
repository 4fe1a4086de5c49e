//! `svm-train`, `svm-predict` and `svm-scale`, and what they share: how they read their command
//! lines, and how they fail. Scripts match LIBSVM's messages, so each failure has its line first,
//! and then the cause.

mod metrics;
pub mod predict;
pub mod scale;
pub mod train;

use std::env;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use mercer::Error;
use mercer::internal::files::{TextFile, finite, quoted};

use crate::console;

/// What goes to standard error, and the exit code.
struct Failure {
    message: String,
    shows_usage: bool,
    code: u8,
}

type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), shows_usage: false, code: 1 }
    }

    fn usage(message: impl Display) -> Self {
        Self { shows_usage: true, ..Self::new(message) }
    }

    /// For `map_err`: LIBSVM's `words` about the file at `path`, and then the cause.
    fn about(words: &str, path: &Path) -> impl Fn(Error) -> Self {
        move |error| Self::new(format!("{words} {}\nERROR: {error}", path.display()))
    }

    /// A failure while reading rows.
    fn of_rows(error: Error) -> Self {
        let message = error.to_string();
        let line = message.split_once(", line ").and_then(|(_, rest)| rest.split_once(':'));
        match line {
            Some((line, _)) => {
                Self::new(format!("Wrong input format at line {line}\nERROR: {error}"))
            }
            None => error.into(),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(format!("ERROR: {error}"))
    }
}

/// Runs a program, with the `usage` that it shows when its command line is wrong.
fn run(usage: &str, program: fn(Arguments) -> Outcome) -> ExitCode {
    // SAFETY: no other thread runs yet. Rust ignores this signal, but a filter should end by it.
    #[cfg(unix)]
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL)
    };
    let Err(failure) = program(Arguments(env::args_os().skip(1).peekable())) else {
        return ExitCode::SUCCESS;
    };
    if !failure.message.is_empty() {
        console::complain(&failure.message);
    }
    if failure.shows_usage {
        let _ = print(usage);
    }
    ExitCode::from(failure.code)
}

fn print(text: impl AsRef<[u8]>) -> Outcome {
    let mut out = io::stdout();
    let written = out.write_all(text.as_ref()).and_then(|()| out.flush());
    Ok(written.map_err(|source| Error::Io { path: "standard output".into(), source })?)
}

fn open(words: &str, path: &Path) -> Outcome<TextFile> {
    TextFile::open(path, None).map_err(Failure::about(words, path))
}

fn is_standard_output(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1"].iter().any(|name| path == Path::new(name))
}

/// A command line: options, each named by its first letter and followed by its values, then files.
struct Arguments(Peekable<std::iter::Skip<env::ArgsOs>>);

fn is_option(word: &OsString) -> bool {
    matches!(word.as_encoded_bytes(), [b'-', _, ..])
}

impl Arguments {
    /// The next option's letter and whole name.
    fn option(&mut self) -> Option<(char, String)> {
        let name = self.0.next_if(is_option)?.to_string_lossy().into_owned();
        Some((name.chars().nth(1)?, name))
    }

    /// The value of `option`, which must be `expected`.
    fn value<T>(
        &mut self,
        option: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Outcome<T> {
        let word = self.word(option, expected)?;
        word.to_str().and_then(|text| parse(text.trim())).ok_or_else(|| {
            let word = quoted(word.as_encoded_bytes());
            Failure::new(format!("ERROR: {option} is {word} but must be {expected}"))
        })
    }

    fn word(&mut self, option: &str, expected: &str) -> Outcome<OsString> {
        self.0.next().ok_or_else(|| Failure::usage(format!("ERROR: {option} needs {expected}")))
    }

    fn real(&mut self, option: &str, expected: &str) -> Outcome<f64> {
        self.value(option, expected, finite)
    }

    /// A number that may be infinite.
    fn unbounded(&mut self, option: &str, expected: &str) -> Outcome<f64> {
        self.value(option, expected, |text| text.parse().ok().filter(|value: &f64| !value.is_nan()))
    }

    /// The rest: at least `least` files, and at most `most`.
    fn files(self, least: usize, most: usize) -> Outcome<Vec<PathBuf>> {
        let words: Vec<OsString> = self.0.collect();
        let shown = |word: &OsString| quoted(word.as_encoded_bytes());
        if let Some(late) = words.iter().find(|word| is_option(word)).map(shown) {
            return Err(Failure::usage(format!(
                "ERROR: options come first, but {late} follows a file"
            )));
        }
        match words.get(most).map(shown) {
            Some(extra) => Err(Failure::usage(format!("ERROR: {extra} is one file too many"))),
            None if words.len() < least => Err(Failure::usage("")),
            None => Ok(words.into_iter().map(PathBuf::from).collect()),
        }
    }
}

/// Scripts often write a whole number as `3.0`.
fn whole(text: &str) -> Option<i32> {
    finite(text).filter(|&number| f64::from(number as i32) == number).map(|number| number as i32)
}
