//! Where results go, and how users' text is kept as text there.

use std::borrow::Cow;
use std::io::{self, BufWriter, Stdout, Write};
use std::path::{Path, PathBuf};

use crate::internal::OutputFile;
use crate::{Error, Result};
use clap::ArgMatches;

use crate::cli::flags::{self, misuse};
use crate::cli::{console, job};

const STANDARD: &str = "standard output";

/// A file that appears only when it is complete, or standard output.
pub struct Destination {
    path: PathBuf,
    writer: Sink,
}

enum Sink {
    File(OutputFile),
    Standard(BufWriter<Stdout>),
    /// On every rank but the leader.
    Nowhere,
}

impl Destination {
    /// The file that `-o` names, or else standard output.
    pub fn open(arguments: &ArgMatches) -> Result<Self> {
        let Some(path) = flags::optional_path(arguments, "out").filter(|_| job::is_leader()) else {
            return Ok(Self::standard());
        };
        let shown = path.display();
        if is_standard(path) && arguments.try_get_one("json").ok().flatten() == Some(&true) {
            return misuse(format!("--json needs standard output, so -o cannot be {shown}"));
        }
        if path == Path::new("-") {
            return Ok(Self::standard());
        }
        if path.extension().is_some_and(|suffix| ["gz", "bz2", "xz"].iter().any(|&s| suffix == s)) {
            return misuse(format!("{shown} would not be compressed; pipe `-o -` to a compressor"));
        }
        let target = path.canonicalize().ok().filter(|target| target.is_file());
        let others = arguments.ids().filter(|id| *id != "out");
        let mut inputs = others.filter_map(|id| flags::optional_path(arguments, id.as_str()));
        if target.is_some() && inputs.any(|input| input.canonicalize().ok() == target) {
            return misuse(format!("{shown} is an input, so -o would overwrite it"));
        }
        Self::create(path)
    }

    pub fn standard() -> Self {
        let writer = match job::is_leader() {
            true => Sink::Standard(BufWriter::with_capacity(1 << 16, io::stdout())),
            false => Sink::Nowhere,
        };
        Self { path: STANDARD.into(), writer }
    }

    fn create(path: &Path) -> Result<Self> {
        let file = OutputFile::create(path)?;
        file.temporary_path()
            .map(Path::to_owned)
            .into_iter()
            .for_each(console::remove_on_interrupt);
        Ok(Self { path: path.to_owned(), writer: Sink::File(file) })
    }

    /// Shows now that the output can be written, and returns what opens it after long work. Until
    /// then there is no temporary file for a killed program to leave behind.
    pub fn reserve(arguments: &ArgMatches) -> Result<impl FnOnce() -> Result<Self> + use<>> {
        let output = Self::open(arguments)?;
        let path = output.path.clone();
        // Closing a pipe would end its reader's input.
        let stream = match &output.writer {
            Sink::File(file) if file.temporary_path().is_some() => None,
            _ => Some(output),
        };
        Ok(move || stream.map_or_else(|| Self::create(&path), Ok))
    }

    /// Runs `write`, and names this output in any error.
    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let writer: &mut dyn Write = match &mut self.writer {
            Sink::File(file) => file,
            Sink::Standard(stdout) => stdout,
            Sink::Nowhere => return Ok(()),
        };
        let written = write(writer).and_then(|()| writer.flush());
        written.map_err(|source| Error::Io { path: self.path.clone(), source })
    }

    pub fn finish(self) -> Result<()> {
        match self.writer {
            Sink::File(file) => console::uninterrupted(|| file.commit()),
            Sink::Standard(_) | Sink::Nowhere => Ok(()),
        }
    }
}

/// Whether `path` stands for standard output.
pub fn is_standard(path: &Path) -> bool {
    ["-", STANDARD, "/dev/stdout", "/dev/fd/1"].iter().any(|name| path == Path::new(name))
}

/// Puts one object on standard output.
pub fn print_json(object: &serde_json::Value) -> Result<()> {
    Destination::standard().write(|out| writeln!(out, "{object}"))
}

/// `text` as a cell of a CSV file. What a spreadsheet would run as a formula gets an apostrophe.
pub fn csv_cell(text: &str) -> Cow<'_, str> {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && text.len() > 1
        && !text.parse().is_ok_and(f64::is_finite);
    let mark = if is_formula { "'" } else { "" };
    if text.contains([',', ';', '"', '\t', '\n', '\r']) {
        format!("\"{mark}{}\"", text.replace('"', "\"\"")).into()
    } else if is_formula {
        format!("{mark}{text}").into()
    } else {
        text.into()
    }
}
