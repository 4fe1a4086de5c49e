//! The reader of LIBSVM's model file. It allocates for what the file has, never for what it claims.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use ndarray::Array2;

use super::{
    DENSITY_MARKS, Formula, KERNELS, KEYS, KernelType, LibsvmModel, MACHINES, Probability,
    functions,
};
use crate::base::limits::{MAX_CLASSES, MAX_LINE_BYTES, MAX_ROWS};
use crate::base::memory;
use crate::files::{Labels, SparseBatch, SparseReader, TextFile, fault, finite, quoted};
use crate::{Error, Result};

/// No line of a test file has room for more kernel values.
const LARGEST_SERIAL: usize = MAX_LINE_BYTES / 4;

impl LibsvmModel {
    /// Reads a model, and checks that its parts agree.
    pub fn read(input: TextFile) -> Result<Self> {
        Self::parse(input).map_err(|error| match error {
            Error::InvalidData(cause) => Error::InvalidModel(cause),
            other => other,
        })
    }

    fn parse(mut input: TextFile) -> Result<Self> {
        let header = Header::read(&mut input)?;
        let (machine, kernel) = (header.choice("svm_type", MACHINES)?, header.kernel()?);
        let classifies = machine.is_classifier();
        let allowed = if classifies { 1..=MAX_CLASSES as i64 } else { 2..=2 };
        let classes = header.integers("nr_class", 1, allowed)?[0] as usize;
        let sizes = 0..=MAX_ROWS as i64;
        let total = header.integers("total_sv", 1, sizes.clone())?[0];
        let pairs = functions(machine, classes);
        // LIBSVM writes `inf` for a class of weight 0, and for one-class with a nu of 1.
        let offset = |token: &str| token.parse().ok().filter(|rho: &f64| !rho.is_nan());
        let rho = header.values("rho", pairs, "a finite number or inf", offset)?;

        let (mut labels, mut counts) = (Vec::new(), Vec::new());
        if classifies {
            labels = header.integers("label", classes, i32::MIN.into()..=i32::MAX.into())?;
            if let Some(at) = (1..classes).find(|&at| labels[..at].contains(&labels[at])) {
                return Err(header.fault("label", format!("has {} twice", labels[at])));
            }
            counts = header.integers("nr_sv", classes, sizes)?;
            let sum: i64 = counts.iter().sum();
            if sum != total {
                return Err(
                    header.fault("nr_sv", format!("sums to {sum}, but total_sv is {total}"))
                );
            }
        }
        let optional = |wanted: bool, key, count| wanted.then(|| header.reals(key, count));
        let has_sigmoids = classifies && (header.has("probA") || header.has("probB"));
        let has_error = machine.is_regressor() && header.has("probA");
        let has_marks = !machine.is_supervised() && header.has("prob_density_marks");
        let probability = Probability {
            a: optional(has_sigmoids || has_error, "probA", pairs).transpose()?,
            b: optional(has_sigmoids, "probB", pairs).transpose()?,
            marks: optional(has_marks, "prob_density_marks", DENSITY_MARKS).transpose()?,
        };

        // LIBSVM stops after the last support vector, and some trainers put their notes there.
        let last_of_header = input.line() - 1;
        let reader = SparseReader::new(input).labels(Labels::Coefficients(classes - 1));
        let mut reader = reader.allow_empty().at_most(total as usize);
        let body = reader.read_sparse()?;
        let found = body.rows.len();
        if found as i64 != total {
            let cause = format!("is {total}, but the file has {found} support vectors");
            return Err(header.fault("total_sv", cause));
        }
        let last = body.lines.last().copied().unwrap_or(last_of_header);
        if reader.input().lacks_final_newline() && last == reader.input().line() - 1 {
            let cause = "the model is cut short: its last line has no end";
            return Err(fault(&header.path, last, cause));
        }
        if kernel.kind == KernelType::Precomputed {
            check_serials(&header, &body)?;
        }
        Ok(Self {
            machine,
            kernel,
            labels: labels.into_iter().map(|label| label as i32).collect(),
            counts: counts.into_iter().map(|count| count as usize).collect(),
            rho,
            probability,
            coefficients: Array2::from_shape_vec((found, classes - 1), body.labels)
                .expect("each row has all its coefficients"),
            vectors: body.rows,
        })
    }
}

fn check_serials(header: &Header, body: &SparseBatch) -> Result<()> {
    let is_serial = |row| match body.rows.row(row) {
        ([0], [serial]) => serial.fract() == 0.0 && (1.0..=LARGEST_SERIAL as f64).contains(serial),
        _ => false,
    };
    (0..body.rows.len()).find(|&row| !is_serial(row)).map_or(Ok(()), |row| {
        let cause = format!(
            "a precomputed support vector must be 0:serial, a whole number from 1 to {LARGEST_SERIAL}"
        );
        Err(fault(&header.path, body.lines[row], cause))
    })
}

/// The lines before `SV`, which may come in any order.
struct Header {
    path: PathBuf,
    lines: Vec<Line>,
}

struct Line {
    number: u64,
    key: &'static str,
    values: String,
}

impl Header {
    fn read(input: &mut TextFile) -> Result<Self> {
        let mut header = Self { path: input.path().to_owned(), lines: Vec::new() };
        loop {
            let number = input.line();
            let Some(line) = input.read_line()? else {
                return Err(header.fault("SV", "line is missing; the model is cut short"));
            };
            let line = line.split('#').next().unwrap_or_default().trim();
            let (word, values) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            match KEYS.iter().find(|&&key| key == word) {
                Some(key) if header.has(key) => {
                    return Err(fault(&header.path, number, format!("{key} comes twice")));
                }
                Some(key) => {
                    header.lines.push(Line { number, key, values: memory::string(values)? })
                }
                None if line.is_empty() => {}
                None if line == "SV" => return Ok(header),
                None => {
                    let cause = format!("{} is no part of a LIBSVM model", quoted(line.as_bytes()));
                    return Err(fault(&header.path, number, cause));
                }
            }
        }
    }

    fn line(&self, key: &str) -> Option<&Line> {
        self.lines.iter().find(|line| line.key == key)
    }

    fn has(&self, key: &str) -> bool {
        self.line(key).is_some()
    }

    fn fault(&self, key: &str, cause: impl Display) -> Error {
        match self.line(key) {
            Some(line) => fault(&self.path, line.number, format!("{key} {cause}")),
            None => Error::InvalidData(format!("{}: the {key} {cause}", self.path.display())),
        }
    }

    /// The `count` values of `key`, each of which must be `expected`.
    fn values<T>(
        &self,
        key: &str,
        count: usize,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Vec<T>> {
        let line = self.line(key).ok_or_else(|| self.fault(key, "line is missing"))?;
        let found = line.values.split_whitespace().count();
        if found != count {
            return Err(self.fault(key, format!("has {found} values, but should have {count}")));
        }
        let refuse = |token: &str| {
            self.fault(key, format!("has {}, which is not {expected}", quoted(token.as_bytes())))
        };
        let tokens = line.values.split_whitespace();
        memory::try_collect(tokens.map(|token| parse(token).ok_or_else(|| refuse(token))))
    }

    fn reals(&self, key: &str, count: usize) -> Result<Vec<f64>> {
        self.values(key, count, "a finite number", finite)
    }

    fn integers(&self, key: &str, count: usize, range: RangeInclusive<i64>) -> Result<Vec<i64>> {
        let expected = format!("a whole number from {} to {}", range.start(), range.end());
        self.values(key, count, &expected, |token| token.parse().ok().filter(|n| range.contains(n)))
    }

    fn choice<T: Copy>(&self, key: &str, known: [(T, &str); 5]) -> Result<T> {
        let expected = format!("one of {}", known.map(|known| known.1).join(", "));
        let find = |token: &str| Some(known.iter().find(|known| known.1 == token)?.0);
        Ok(self.values(key, 1, &expected, find)?[0])
    }

    fn kernel(&self) -> Result<Formula> {
        let kind = self.choice("kernel_type", KERNELS)?;
        let mut formula = Formula { kind, ..Formula::default() };
        if kind.has_degree() {
            formula.degree = self.integers("degree", 1, 0..=i32::MAX.into())?[0] as u32;
        }
        if kind.has_gamma() {
            formula.gamma = self.reals("gamma", 1)?[0];
        }
        if kind.has_coef0() {
            formula.coef0 = self.reals("coef0", 1)?[0];
        }
        match formula.kernel() {
            Ok(_) => Ok(formula),
            Err(cause) => Err(self.fault("kernel_type", format!("is out of range: {cause}"))),
        }
    }
}
