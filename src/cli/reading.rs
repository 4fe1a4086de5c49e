//! The flags that say how a data file is read.

use std::path::Path;

use crate::Result;
use crate::internal::files::{self, TableOptions, TextFile, UnseenLevel};
use clap::{Arg, ArgAction, ArgMatches};

use crate::cli::flags::{self, choice, misuse, valued};
use crate::cli::job;

/// The heading of the flags that only a table can honour.
pub const TABLES: &str =
    "Tables (columns are given by name, by number from 1, as a range such as 3-7, or as last)";

pub const FILES: &str = "Files";

/// The flags of every subcommand that reads data.
pub fn flags() -> impl Iterator<Item = Arg> {
    let files = [
        choice(
            "format",
            &["sparse", "table"],
            "LIBSVM's format or a table, if the first lines mislead",
        ),
        valued("encoding", "NAME", "The text's encoding, such as windows-1252 [default: UTF-8]"),
    ];
    let tables = [
        valued(
            "label",
            "COLUMN",
            "The labels, or a list of several columns of them [default: the column named label, class or target]",
        ),
        repeated("ignore", "COLUMNS", "Columns to leave out, such as ids"),
        choice(
            "missing",
            &["error", "skip"],
            "What a row with a missing value is [default: error]",
        ),
        repeated("na-value", "TEXT", "Another way to write a missing value, such as -9999")
            .allow_hyphen_values(true),
        choice("header", &["yes", "no"], "Whether the first row names the columns"),
        valued("skip-lines", "NUMBER", "The number of lines above the table"),
        valued("delimiter", "CHARACTER", "What separates cells: a character, tab or space"),
        choice("decimal", &["point", "comma"], "The decimal mark"),
    ];
    let files = files.into_iter().map(|flag| flag.help_heading(FILES));
    files.chain(tables.into_iter().map(|flag| flag.help_heading(TABLES)))
}

pub fn repeated(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    valued(name, value, help).action(ArgAction::Append)
}

/// Whether rows for the `kernel` of this expression are kernel values.
pub fn is_gram(kernel: &str) -> bool {
    kernel.contains("precomputed")
}

/// An open data file of either format.
pub enum DataFile {
    Sparse(TextFile),
    Table(TextFile, Box<TableOptions>),
}

impl DataFile {
    pub fn open(path: &Path, arguments: &ArgMatches) -> Result<Self> {
        if path == Path::new("-") && job::is_shared() {
            return misuse(
                "every rank reads the data, so it must be a file and not standard input",
            );
        }
        let options = table_options(arguments)?;
        let mut input = TextFile::open(path, flags::text(arguments, "encoding"))?;
        input.check_is_text()?;
        let is_table = match flags::text(arguments, "format") {
            Some(format) => format == "table",
            None => files::is_table(&mut input)?,
        };
        if is_table {
            return Ok(Self::Table(input, Box::new(options)));
        }
        let is_given = |name: &&&str| flags::text(arguments, name).is_some();
        match TABLE_FLAGS
            .iter()
            .find(is_given)
            .filter(|_| input.peek().is_ok_and(|text| !text.is_empty()))
        {
            None => Ok(Self::Sparse(input)),
            Some(flag) => misuse(format!(
                "--{flag} is for tables, but {} is in LIBSVM's format; if it is a table, give --format table",
                input.path().display()
            )),
        }
    }
}

const TABLE_FLAGS: [&str; 13] = [
    "label",
    "weight",
    "group",
    "ignore",
    "categorical",
    "keep",
    "missing",
    "na-value",
    "unseen",
    "header",
    "skip-lines",
    "delimiter",
    "decimal",
];

fn table_options(arguments: &ArgMatches) -> Result<TableOptions> {
    let text = |name| flags::text(arguments, name);
    let delimiter = text("delimiter").map(|delimiter| match delimiter.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] if !b"\"\n\r".contains(&byte) => Ok(byte),
        _ => misuse(format!(
            "delimiter is `{delimiter}` but must be an ASCII character, tab or space"
        )),
    });
    let skip_lines = text("skip-lines").map(|lines| {
        lines
            .parse()
            .or_else(|_| misuse(format!("skip-lines is `{lines}` but must be a whole number")))
    });
    Ok(TableOptions {
        share: Default::default(),
        delimiter: delimiter.transpose()?,
        decimal: text("decimal").map(|mark| if mark == "comma" { b',' } else { b'.' }),
        header: text("header").map(|answer| answer == "yes"),
        skip_lines: skip_lines.transpose()?,
        label: text("label").map(str::to_owned),
        weight: text("weight").map(str::to_owned),
        group: text("group").map(str::to_owned),
        ignore: flags::texts(arguments, "ignore"),
        categorical: flags::texts(arguments, "categorical"),
        keep: flags::texts(arguments, "keep"),
        na_values: flags::texts(arguments, "na-value"),
        skip_missing: text("missing") == Some("skip"),
        imputes: false,
        unseen: match text("unseen") {
            Some("skip") => UnseenLevel::Skip,
            Some("zeros") => UnseenLevel::Zeros,
            _ => UnseenLevel::Error,
        },
    })
}
