//! `svm-predict`

use std::path::Path;
use std::process::ExitCode;

use mercer::internal::files::{Labels, SparseReader};
use mercer::internal::libsvm::{Digits, KernelType, LibsvmModel};
use mercer::internal::{Schema, SparseRows, memory};
use mercer::{Data, Machine, Result};

use super::metrics::Metrics;
use super::{Arguments, Failure, Outcome, is_standard_output, open, print, whole};
use crate::batch::BatchPredictor;
use crate::probability::LAPLACE_NOTE;
use crate::{console, output};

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
        match letter {
            'b' => wants_probabilities = arguments.value(&name, "0 or 1", whole)? != 0,
            'q' => is_quiet = true,
            _ => return Err(Failure::usage(format!("Unknown option: -{letter}"))),
        }
    }
    let say = |text: String| if is_quiet { Ok(()) } else { print(text) };
    let files = arguments.files(3, 3)?;
    let reader = SparseReader::new(open("can't open input file", &files[0])?);
    let reader = reader.labels(Labels::Any).allow_empty();
    let (predictor, serials) = load(&files[1])?;

    let scale = predictor.probability.a.as_ref().filter(|_| predictor.machine.is_regressor());
    match (wants_probabilities, scale.is_some() || predictor.decider().width() > 0, scale) {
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
    let (mut batches, streams) = (Batches::new(reader, serials), is_standard_output(path));
    let (metrics, text) = predict(&predictor, &mut batches, wants_probabilities, streams)?;
    match streams {
        true => print(text)?,
        false => output::save_text(path, &text)
            .map_err(Failure::about("can't open output file", path))?,
    }
    batches.warn_of_other_indices(&predictor);

    if !predictor.machine.is_regressor() {
        let (accuracy, Metrics { correct, rows, .. }) = (metrics.accuracy(), metrics);
        return say(format!("Accuracy = {accuracy}% ({correct}/{rows}) (classification)\n"));
    }
    let [error, correlation] = metrics.regression();
    say(format!(
        "Mean squared error = {error} (regression)\n\
         Squared correlation coefficient = {correlation} (regression)\n"
    ))
}

/// The model, and if its kernel is precomputed, the serial numbers of its support vectors.
fn load(path: &Path) -> Outcome<(BatchPredictor, Option<Vec<u32>>)> {
    const WORDS: &str = "can't open model file";
    let mut file = LibsvmModel::read(open(WORDS, path)?).map_err(Failure::about(WORDS, path))?;
    let is_precomputed = file.kernel.kind == KernelType::Precomputed;
    let serials = is_precomputed.then(|| memory::collect(file.serials())).transpose()?;
    if serials.is_some() {
        // Only their columns are read, so they are numbered afresh.
        let count = std::mem::replace(&mut file.vectors, SparseRows::new(0)).len();
        (1..=count).try_for_each(|serial| file.vectors.push(&[0], &[serial as f64]))?;
    }
    Ok((BatchPredictor::new(file)?, serials))
}

/// The test file, a part at a time.
struct Batches {
    reader: SparseReader,
    serials: Option<Vec<u32>>,
    /// Whether the rows so far have the index 0, and whether they have one past the model's.
    has_zero: bool,
    is_wider: bool,
}

impl Batches {
    fn new(reader: SparseReader, serials: Option<Vec<u32>>) -> Self {
        Self { reader, serials, has_zero: false, is_wider: false }
    }

    fn next(&mut self, predictor: &BatchPredictor) -> Result<Option<(Data<'static>, Vec<f64>)>> {
        if let Some(serials) = &self.serials {
            return self.reader.read_gram_batch(serials);
        }
        let (first_index, columns) = indices(predictor).unwrap_or_default();
        let Some(batch) = self.reader.read_batch(first_index)? else { return Ok(None) };
        let starts_at_zero = |row| batch.rows.row(row).0.first() == Some(&0);
        self.has_zero |= batch.has_index_below_first
            || first_index == 0 && (0..batch.rows.len()).any(starts_at_zero);
        self.is_wider |= batch.rows.width() > columns;
        Ok(Some((Data::open_ended(batch.rows)?, batch.labels)))
    }

    /// Warns if the rows seem to count their indices from another start than the model's.
    fn warn_of_other_indices(&self, predictor: &BatchPredictor) {
        let [rows, model] = match (indices(predictor), self.has_zero) {
            (Some((1, 1..)), true) => [0, 1],
            (Some((0, _)), false) if self.is_wider => [1, 0],
            _ => return,
        };
        console::warn(format_args!(
            "the indices of {} seem to start at {rows}, but the model's start at {model}; if so, every feature is misplaced",
            self.reader.input().path().display()
        ));
    }
}

/// The first index of a model that has features, and how many there are.
fn indices(predictor: &BatchPredictor) -> Option<(u32, usize)> {
    let engine = predictor.engine.as_ref()?;
    let Schema::Sparse { first_index } = engine.schema() else { return None };
    Some((*first_index, engine.columns()))
}

/// Makes a line for each row. If it `streams`, those of each batch are printed instead of returned.
fn predict(
    predictor: &BatchPredictor,
    batches: &mut Batches,
    wants_probabilities: bool,
    streams: bool,
) -> Outcome<(Metrics, Vec<u8>)> {
    let decider = predictor.decider();
    let mut probabilities = vec![0.0; if wants_probabilities { decider.width() } else { 0 }];
    let (mut metrics, mut text) = (Metrics::default(), Vec::new());
    if !probabilities.is_empty() {
        let labels: String = predictor.labels.iter().map(|label| format!(" {label}")).collect();
        text.extend(match predictor.machine {
            Machine::OneClass => b"label normal outlier\n".to_vec(),
            _ => format!("labels{labels}\n").into_bytes(),
        });
    }
    while let Some((data, labels)) = batches.next(predictor).map_err(Failure::of_rows)? {
        let mut labels = labels.into_iter();
        predictor.for_each_row(&data, None, |values| {
            let guess = match probabilities.is_empty() {
                true => decider.label(values),
                false => decider.most_probable(values, &mut probabilities)?,
            };
            metrics.add(guess, labels.next().expect("each row has a label"));
            memory::reserve(&mut text, (1 + probabilities.len()) * Digits::LONGEST_PAIR)?;
            Digits::FULL.push(guess, &mut text);
            for &probability in &probabilities {
                text.push(b' ');
                Digits::SHORT.push(probability, &mut text);
            }
            text.push(b'\n');
            Ok(())
        })?;
        if streams {
            print(&text)?;
            text.clear();
        }
    }
    Ok((metrics, text))
}
