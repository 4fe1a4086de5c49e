//! The reader of LIBLINEAR's model file. It allocates for what the file has, never for what it claims.

use super::{LiblinearModel, SOLVERS};
use crate::base::limits::MAX_CLASSES;
use crate::base::memory;
use crate::data::sparse::SparseRows;
use crate::files::{TextFile, fault, finite, quoted};
use crate::model::header::{Header, as_model_error};
use crate::{Error, Machine, Result};

/// The words that can start a line of the header.
const KEYS: [&str; 6] = ["solver_type", "nr_class", "label", "nr_feature", "bias", "rho"];

/// The solvers that are not SVMs.
const LOGISTIC: [&str; 3] = ["L2R_LR", "L1R_LR", "L2R_LR_DUAL"];

impl LiblinearModel {
    /// Reads a model, and checks that its parts agree.
    pub fn read(input: TextFile) -> Result<Self> {
        Self::parse(input).map_err(as_model_error)
    }

    fn parse(mut input: TextFile) -> Result<Self> {
        let header = Header::read(&mut input, "LIBLINEAR", &KEYS, "w")?;
        if header.choice("solver_type", &LOGISTIC.map(|name| ((), name))).is_ok() {
            return Err(Error::Unsupported(format!(
                "{} is a logistic regression, and Mercer opens only the models of LIBLINEAR's SVMs",
                input.path().display()
            )));
        }
        let machine = header.choice("solver_type", &SOLVERS)?;
        let allowed = if machine.is_classifier() { 1..=MAX_CLASSES as i64 } else { 2..=2 };
        let classes = header.integers("nr_class", 1, allowed)?[0] as usize;
        let labels = if machine.is_classifier() { header.labels(classes)? } else { Vec::new() };
        let features = header.integers("nr_feature", 1, 0..=i32::MAX.into())?[0] as usize;
        let bias = header.reals("bias", 1)?[0];
        let rho = if machine == Machine::OneClass { header.reals("rho", 1)?[0] } else { 0.0 };
        let functions = if classes == 2 && machine != Machine::CrammerSinger { 1 } else { classes };

        // A line has one feature's weight in each function. A bias is a last feature, whose value is constant.
        let (expected, mut found) = (features + usize::from(bias >= 0.0), 0);
        let (mut starts, mut rows, mut values) = (vec![0], Vec::new(), Vec::new());
        let (mut intercepts, mut line) = (vec![0.0 - rho; functions], Vec::new());
        while read_weights(&mut input, functions, &mut line)? {
            found += 1;
            if found > features {
                intercepts.iter_mut().zip(&line).for_each(|(sum, weight)| *sum += bias * weight);
                continue;
            }
            for (function, &weight) in line.iter().enumerate().filter(|(_, w)| **w != 0.0) {
                memory::push(&mut rows, function)?;
                memory::push(&mut values, weight)?;
            }
            memory::push(&mut starts, values.len())?;
        }
        if found != expected {
            let cause =
                format!("and bias call for {expected} lines of weights, but the file has {found}");
            return Err(header.fault("nr_feature", cause));
        }
        if input.lacks_final_newline() {
            let cause = "the model is cut short: its last line has no end";
            return Err(fault(input.path(), input.line() - 1, cause));
        }
        if !intercepts.iter().all(|intercept| intercept.is_finite()) {
            return Err(header.fault("bias", "times its weight overflows"));
        }
        let weights = SparseRows::from_csc(functions, &starts, &rows, &values)?;
        Ok(Self { machine, labels, weights, intercepts })
    }
}

/// Reads the `count` `weights` of the next line that is not blank, and says whether there was one.
fn read_weights(input: &mut TextFile, count: usize, weights: &mut Vec<f64>) -> Result<bool> {
    weights.clear();
    while weights.is_empty() {
        let number = input.line();
        let Some(line) = input.read_line()? else { return Ok(false) };
        for token in line.split_ascii_whitespace() {
            let Some(weight) = finite(token) else {
                let cause =
                    format!("the weight {} is not a finite number", quoted(token.as_bytes()));
                return Err(fault(input.path(), number, cause));
            };
            memory::push(weights, weight)?;
        }
        if ![0, count].contains(&weights.len()) {
            let cause = format!("the line has {} weights, but should have {count}", weights.len());
            return Err(fault(input.path(), number, cause));
        }
    }
    Ok(true)
}
