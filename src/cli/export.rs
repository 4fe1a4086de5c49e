//! `mercer export`

use std::io::{self, Write};

use crate::Result;
use crate::internal::Head;
use crate::internal::liblinear::LiblinearModel;
use crate::internal::libsvm::LibsvmModel;
use clap::{ArgMatches, Command};

use crate::cli::output::Destination;
use crate::cli::{console, flags, models};

pub fn command() -> Command {
    Command::new("export")
        .about("Writes a model in LIBSVM's format, or a linear one in LIBLINEAR's")
        .arg(flags::file("MODEL", "A model from `mercer train`"))
        .arg(flags::choice("format", &["libsvm", "liblinear"], "Whose format [default: libsvm]"))
        .arg(flags::out("FILE", "Where to write [default: standard output]"))
}

pub fn run(arguments: &ArgMatches) -> Result<()> {
    let model = models::open(flags::path(arguments, "MODEL"))?;
    if flags::text(arguments, "format") == Some("liblinear") {
        let exported = LiblinearModel::of(&model)?;
        return write(arguments, |out| exported.write(out));
    }
    let exported = LibsvmModel::of(&model)?;
    if model.classes().len() > 2 && model.parts().head == (Head::Votes { as_libsvm: false }) {
        console::warn(
            "LIBSVM gives a tied vote to the first class, so a few labels may differ; --vote-ties first trains a model that does the same",
        );
    }
    write(arguments, |out| exported.write(out))
}

fn write(arguments: &ArgMatches, file: impl Fn(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut output = Destination::open(arguments)?;
    output.write(|out| file(out))?;
    output.finish()
}
