//! The flags that say how a data file is read.

use std::path::Path;

use crate::internal::files::{self, StringUse, TableOptions, TextFile, UnseenLevel};
use crate::{Data, Kernel, Result};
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
            &["sparse", "table", "fasta"],
            "LIBSVM's format, a table or FASTA, if the first lines mislead",
        ),
        valued("encoding", "NAME", "The text's encoding, such as windows-1252 [default: UTF-8]"),
    ];
    let tables = [
        valued(
            "label",
            "COLUMN",
            "The labels, or a list of several columns of them [default: the column named label, class or target]",
        ),
        valued("strings", "COLUMN", "Sequences or texts, for a string kernel such as spectrum"),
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

/// What `kernel` makes of strings.
pub fn string_use(kernel: &Kernel) -> StringUse {
    match (kernel.takes_strings(), kernel.takes_numbers()) {
        (false, _) => StringUse::None,
        (true, true) => StringUse::Beside,
        (true, false) => StringUse::Alone,
    }
}

/// Whether the strings of `data` have letters in lower case, and in upper case, that `kernel` tells apart.
pub fn cases(data: &Data<'_>, kernel: &Kernel) -> [bool; 2] {
    let strings = data.2.iter().filter(|_| kernel.minds_case()).flat_map(|all| all.iter());
    let letters = strings.flat_map(str::chars);
    letters.fold([false; 2], |[lower, upper], own| {
        [lower || own.is_lowercase(), upper || own.is_uppercase()]
    })
}

/// An open data file of either format.
pub enum DataFile {
    Sparse(TextFile),
    Table(TextFile, Box<TableOptions>),
}

impl DataFile {
    pub fn open(path: &Path, arguments: &ArgMatches) -> Result<Self> {
        refuse_shared_input(path)?;
        Self::of(TextFile::open(path, flags::text(arguments, "encoding"))?, arguments)
    }

    /// Whether its rows can be read from the start of any line on, once its first lines have been.
    pub fn can_be_cut(self) -> Result<bool> {
        match self {
            Self::Sparse(_) => Ok(true),
            Self::Table(mut input, options) => {
                input.skip_lines(options.skip_lines.unwrap_or(0))?;
                Ok(!options.is_fasta && !files::is_arff(&mut input)?)
            }
        }
    }

    pub fn of(mut input: TextFile, arguments: &ArgMatches) -> Result<Self> {
        let mut options = table_options(arguments)?;
        input.check_is_text()?;
        let format = flags::text(arguments, "format");
        options.is_fasta =
            format.map_or_else(|| files::is_fasta(&mut input), |is| Ok(is == "fasta"))?;
        let is_table = match format {
            _ if options.is_fasta => true,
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

pub fn refuse_shared_input(path: &Path) -> Result<()> {
    if path == Path::new("-") && !job::ranks().is_alone() {
        return misuse("every rank reads the data, so it must be a file and not standard input");
    }
    Ok(())
}

const TABLE_FLAGS: [&str; 14] = [
    "label",
    "strings",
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
        delimiter: delimiter.transpose()?,
        decimal: text("decimal").map(|mark| if mark == "comma" { b',' } else { b'.' }),
        header: text("header").map(|answer| answer == "yes"),
        skip_lines: skip_lines.transpose()?,
        label: text("label").map(str::to_owned),
        weight: text("weight").map(str::to_owned),
        group: text("group").map(str::to_owned),
        strings: text("strings").map(str::to_owned),
        ignore: flags::texts(arguments, "ignore"),
        categorical: flags::texts(arguments, "categorical"),
        keep: flags::texts(arguments, "keep"),
        na_values: flags::texts(arguments, "na-value"),
        skip_missing: text("missing") == Some("skip"),
        unseen: match text("unseen") {
            Some("skip") => UnseenLevel::Skip,
            Some("zeros") => UnseenLevel::Zeros,
            _ => UnseenLevel::Error,
        },
        ..TableOptions::default()
    })
}
