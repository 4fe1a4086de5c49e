//! `svm-predict`

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use mercer::internal::files::SparseReader;
use mercer::internal::libsvm::{Digits, KernelType, LibsvmModel};
use mercer::internal::{OutputFile, Schema, SparseRows};
use mercer::{Data, Error, Machine, Model, Result};

use super::tally::Tally;
use super::{Arguments, Failure, Outcome, is_standard_output, open, print, whole};
use crate::probability::LAPLACE_NOTE;
use crate::train::Fit;

const USAGE: &str = "\
Usage: svm-predict [options] test_file model_file output_file
options:
-b 0|1  write probabilities too, from a model trained with -b 1 (default 0)
-q      print no summary
";

pub fn main() -> ExitCode {
    super::run(USAGE, run)
}

fn run(mut arguments: Arguments) -> Outcome {
    let (mut wants_probabilities, mut is_quiet) = (false, false);
    while let Some((letter, name)) = arguments.option() {
        let switch = |text: &str| whole(text).filter(|value| matches!(value, 0 | 1));
        match letter {
            'b' => wants_probabilities = arguments.value(&name, "0 or 1", switch)? == 1,
            'q' => is_quiet = true,
            _ => return Err(Failure::usage(format!("Unknown option: -{letter}"))),
        }
    }
    let say = |text: String| if is_quiet { Ok(()) } else { print(text) };
    let files = arguments.files(3, 3)?;
    let reader = SparseReader::new(open("can't open input file", &files[0])?);
    let (fit, serials) = load(&files[1])?;

    let scale = fit.probability.a.as_ref().filter(|_| fit.machine.is_regressor());
    match (wants_probabilities, scale.is_some() || fit.decider().width() > 0, scale) {
        (true, false, _) => {
            return Err(Failure::new("Model does not support probabiliy estimates"));
        }
        (true, true, Some(scale)) => {
            say(format!("{LAPLACE_NOTE}{}\n", Digits::SHORT.text(scale[0])))?
        }
        (false, true, _) => {
            say("Model supports probability estimates, but disabled in prediction.\n".to_owned())?
        }
        _ => {}
    }
    let path = &files[2];
    let file = (!is_standard_output(path)).then(|| OutputFile::create(path)).transpose();
    let mut file = file.map_err(Failure::about("can't open output file", path))?;
    let mut write = |text: &[u8]| match &mut file {
        Some(file) => {
            Ok(file.write_all(text).map_err(|source| Error::Io { path: path.clone(), source })?)
        }
        None => print(text),
    };
    let tally = predict(&fit, Batches { reader, serials }, wants_probabilities, &mut write)?;
    file.map_or(Ok(()), OutputFile::commit)?;

    if !fit.machine.is_regressor() {
        let (accuracy, Tally { correct, rows, .. }) = (tally.accuracy(), tally);
        return say(format!("Accuracy = {accuracy}% ({correct}/{rows}) (classification)\n"));
    }
    let [error, correlation] = tally.regression();
    say(format!(
        "Mean squared error = {error} (regression)\n\
         Squared correlation coefficient = {correlation} (regression)\n"
    ))
}

/// The model, and if its kernel is precomputed, the serial numbers of its support vectors.
fn load(path: &Path) -> Outcome<(Fit, Option<Vec<u32>>)> {
    const WORDS: &str = "can't open model file";
    let mut file = LibsvmModel::read(open(WORDS, path)?).map_err(Failure::about(WORDS, path))?;
    let serials = (file.kernel.kind == KernelType::Precomputed).then(|| file.serials().collect());
    if serials.is_some() {
        // Only their columns are read, so they are numbered afresh.
        let count = std::mem::replace(&mut file.vectors, SparseRows::new(0)).len();
        (1..=count).try_for_each(|serial| file.vectors.push(&[0], &[serial as f64]))?;
    }
    Ok((Fit::of_file(file)?, serials))
}

/// The test file, a part at a time.
struct Batches {
    reader: SparseReader,
    serials: Option<Vec<u32>>,
}

impl Batches {
    fn next(&mut self, fit: &Fit) -> Result<Option<(Data<'static>, Vec<f64>)>> {
        if let Some(serials) = &self.serials {
            return self.reader.read_gram_batch(serials);
        }
        let first_index = match fit.engine.as_ref().map(Model::schema) {
            Some(Schema::Sparse { first_index }) => *first_index,
            _ => 0,
        };
        let batch = self.reader.read_batch(first_index)?;
        batch.map(|batch| Ok((Data::open_ended(batch.rows)?, batch.labels))).transpose()
    }
}

/// Gives `write` a line for each row.
fn predict(
    fit: &Fit,
    mut batches: Batches,
    wants_probabilities: bool,
    write: &mut dyn FnMut(&[u8]) -> Outcome,
) -> Outcome<Tally> {
    let decider = fit.decider();
    let mut probabilities = vec![0.0; if wants_probabilities { decider.width() } else { 0 }];
    let (mut tally, mut text) = (Tally::default(), Vec::new());
    if !probabilities.is_empty() {
        let labels: String = fit.labels.iter().map(|label| format!(" {label}")).collect();
        text.extend(match fit.machine {
            Machine::OneClass => b"label normal outlier\n".to_vec(),
            _ => format!("labels{labels}\n").into_bytes(),
        });
    }
    while let Some((data, labels)) = batches.next(fit).map_err(Failure::of_rows)? {
        let mut labels = labels.into_iter();
        fit.for_each_row(&data, None, |values| {
            let guess = match probabilities.is_empty() {
                true => decider.label(values),
                false => decider.most_probable(values, &mut probabilities),
            };
            tally.add(guess, labels.next().expect("each row has a label"));
            Digits::FULL.push(guess, &mut text);
            for &probability in &probabilities {
                text.push(b' ');
                Digits::SHORT.push(probability, &mut text);
            }
            text.push(b'\n');
        })?;
        write(&text)?;
        text.clear();
    }
    Ok(tally)
}
