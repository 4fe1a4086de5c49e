//! The reader of LIBSVM's model file. It allocates for what the file has, never for what it claims.

use ndarray::Array2;

use super::{
    DENSITY_MARKS, Formula, KERNELS, KEYS, KernelType, LibsvmModel, MACHINES, Probability,
    functions,
};
use crate::Result;
use crate::base::limits::{MAX_CLASSES, MAX_LINE_BYTES, MAX_ROWS};
use crate::files::{Labels, SparseBatch, SparseReader, TextFile, fault};
use crate::model::header::{Header, as_model_error};

/// No line of a test file has room for more kernel values.
const LARGEST_SERIAL: usize = MAX_LINE_BYTES / 4;

impl LibsvmModel {
    /// Reads a model, and checks that its parts agree.
    pub fn read(input: TextFile) -> Result<Self> {
        Self::parse(input).map_err(as_model_error)
    }

    fn parse(mut input: TextFile) -> Result<Self> {
        let header = Header::read(&mut input, "LIBSVM", &KEYS, "SV")?;
        let (machine, kernel) = (header.choice("svm_type", &MACHINES)?, kernel(&header)?);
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
            labels = header.labels(classes)?;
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
            labels,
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

fn kernel(header: &Header) -> Result<Formula> {
    let kind = header.choice("kernel_type", &KERNELS)?;
    let mut formula = Formula { kind, ..Formula::default() };
    if kind.has_degree() {
        formula.degree = header.integers("degree", 1, 0..=i32::MAX.into())?[0] as u32;
    }
    if kind.has_gamma() {
        formula.gamma = header.reals("gamma", 1)?[0];
    }
    if kind.has_coef0() {
        formula.coef0 = header.reals("coef0", 1)?[0];
    }
    match formula.kernel() {
        Ok(_) => Ok(formula),
        Err(cause) => Err(header.fault("kernel_type", format!("is out of range: {cause}"))),
    }
}
