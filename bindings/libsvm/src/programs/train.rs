//! `svm-train`

use std::ffi::c_char;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use mercer::internal::Schema;
use mercer::internal::files::{GramFile, Labels, SparseFile, SparseReader};
use mercer::internal::libsvm::{KERNELS, KernelType, MACHINES};
use mercer::{Error, Machine};

use super::metrics::Metrics;
use super::{Arguments, Failure, Outcome, is_standard_output, open, print, whole};
use crate::classes::{Classes, check_labels};
use crate::parameters::{Parameters, Unchecked, refused};
use crate::problem::Problem;
use crate::{console, folds, output, train};

const USAGE: &str = "\
Usage: svm-train [options] training_set_file [model_file]
options:
-s TYPE     0 c_svc (the default), 1 nu_svc, 2 one_class, 3 epsilon_svr, 4 nu_svr
-t KERNEL   0 linear       u'v
            1 polynomial   (gamma u'v + coef0)^degree
            2 rbf          exp(-gamma |u-v|^2) (the default)
            3 sigmoid      tanh(gamma u'v + coef0)
            4 precomputed  each row is 0:serial and then the kernel's values
-d DEGREE   default 3
-g GAMMA    default 1 / the largest index
-r COEF0    default 0
-c COST     C of types 0, 3 and 4 (default 1); inf is a hard margin
-n NU       nu of types 1, 2 and 4 (default 0.5)
-p EPSILON  errors up to this size cost type 3 nothing (default 0.1)
-m MB       memory for kernel values (default 100)
-e EPS      the tolerance (default 0.001)
-h 0|1      set settled rows aside while solving (default 1)
-b 0|1      train for probabilities too (default 0)
-wLABEL W   multiply C by W for this class, in type 0
-v FOLDS    cross-validate, and write no model
-q          print no progress
";

const DEFAULTS: Unchecked = Unchecked {
    svm_type: 0,
    kernel_type: 2,
    degree: 3,
    gamma: 0.0,
    coef0: 0.0,
    cache_size: 100.0,
    eps: 0.001,
    cost: 1.0,
    weights: Vec::new(),
    nu: 0.5,
    p: 0.1,
    shrinking: 1,
    probability: 0,
};

pub fn main() -> ExitCode {
    super::run(USAGE, run)
}

fn run(mut arguments: Arguments) -> Outcome {
    let (given, folds) = options(&mut arguments)?;
    let files = arguments.files(1, 2)?;
    let mut parameters = given.check().map_err(refused)?;
    let problem = read(&files[0], &mut parameters)?;
    if parameters.machine.is_classifier() {
        let named = |cause| Error::InvalidData(format!("{}: {cause}", files[0].display()));
        check_labels(&problem.labels).map_err(named)?;
        parameters.check_nu(&Classes::of(&problem.labels).map_err(named)?).map_err(refused)?;
    }
    if let Some(folds) = folds {
        return cross_validate(&problem, &parameters, folds);
    }
    let path = files.get(1).cloned().unwrap_or_else(|| {
        let mut name = files[0].file_name().unwrap_or_default().to_owned();
        name.push(".model");
        PathBuf::from(name)
    });
    let mut fit = train::train(&problem, &parameters)?;
    fit.failure.take().map_or(Ok(()), Err)?;
    let model = fit.into_file(&problem)?;
    drop(problem);
    let saved = match is_standard_output(&path) {
        true => model
            .write(&mut std::io::stdout())
            .map_err(|source| Error::Io { path: path.clone(), source }),
        false => output::save(&path, |out| model.write(out)),
    };
    saved.map_err(Failure::about("can't save model to file", &path))
}

/// The parameters, and the number of folds if there is one.
fn options(arguments: &mut Arguments) -> Outcome<(Unchecked, Option<usize>)> {
    const POSITIVE: &str = "a number above 0";
    const NOT_NEGATIVE: &str = "a finite number, 0 or more";
    extern "C" fn silence(_: *const c_char) {}
    let code = |names: [&'static str; 5]| {
        move |text: &str| whole(text).or((0..).zip(names).find(|name| name.1 == text).map(|n| n.0))
    };
    let (machines, kernels) = (code(MACHINES.map(|m| m.1)), code(KERNELS.map(|k| k.1)));
    let (mut given, mut folds) = (DEFAULTS, None);
    while let Some((letter, name)) = arguments.option() {
        match letter {
            's' => given.svm_type = arguments.value(&name, "a type from 0 to 4", machines)?,
            't' => given.kernel_type = arguments.value(&name, "a kernel from 0 to 4", kernels)?,
            'd' => given.degree = arguments.value(&name, "a whole number, 0 or more", whole)?,
            'g' => given.gamma = arguments.real(&name, NOT_NEGATIVE)?,
            'r' => given.coef0 = arguments.real(&name, "a finite number")?,
            'c' => given.cost = arguments.unbounded(&name, POSITIVE)?,
            'n' => given.nu = arguments.real(&name, "a number above 0 and at most 1")?,
            'p' => given.p = arguments.real(&name, NOT_NEGATIVE)?,
            'm' => given.cache_size = arguments.unbounded(&name, POSITIVE)?,
            'e' => given.eps = arguments.real(&name, "a finite number above 0")?,
            'h' => given.shrinking = arguments.value(&name, "0 or 1", whole)?,
            'b' => given.probability = arguments.value(&name, "0 or 1", whole)?,
            'q' => console::set_hook(Some(silence)),
            'v' => match arguments.value(&name, "a whole number, 2 or more", whole)? {
                count @ 2.. => folds = Some(count as usize),
                _ => return Err(Failure::usage("n-fold cross validation: n must >= 2")),
            },
            'w' => {
                let Some(label) = whole(&name[2..]) else {
                    let cause = format!("ERROR: {name} must end in a class's label, as in -w1");
                    return Err(Failure::new(cause));
                };
                let weight = |text: &str| text.parse().ok().filter(|&weight: &f64| weight >= 0.0);
                given.weights.push((label, arguments.value(&name, "a number, 0 or more", weight)?));
            }
            _ => return Err(Failure::usage(format!("Unknown option: -{letter}"))),
        }
    }
    Ok((given, folds))
}

/// Reads the training file, from which a gamma of 0 takes its value.
fn read(path: &Path, parameters: &mut Parameters) -> Outcome<Problem> {
    let labels =
        if parameters.machine == Machine::OneClass { Labels::Any } else { Labels::Required };
    let reader = SparseReader::new(open("can't open input file", path)?).labels(labels);
    if parameters.kernel.kind == KernelType::Precomputed {
        let GramFile { data, labels, serials, .. } =
            reader.read_gram().map_err(Failure::of_rows)?;
        return Ok(Problem { data, labels, schema: Schema::Gram { serials } });
    }
    let SparseFile { data, labels, first_index, .. } =
        reader.read_all(1).map_err(Failure::of_rows)?;
    let largest_index = (data.columns() + first_index as usize).saturating_sub(1);
    if parameters.kernel.gamma == 0.0 && largest_index > 0 {
        parameters.kernel.gamma = 1.0 / largest_index as f64;
    }
    Ok(Problem { data, labels, schema: Schema::Sparse { first_index } })
}

fn cross_validate(problem: &Problem, parameters: &Parameters, folds: usize) -> Outcome {
    let mut metrics = Metrics::default();
    let predictions = folds::cross_validate(problem, parameters, folds)?;
    predictions.iter().zip(&problem.labels).for_each(|(&guess, &truth)| metrics.add(guess, truth));
    if !parameters.machine.is_regressor() {
        return print(format!("Cross Validation Accuracy = {}%\n", metrics.accuracy()));
    }
    let [error, correlation] = metrics.regression();
    print(format!(
        "Cross Validation Mean squared error = {error}\n\
         Cross Validation Squared correlation coefficient = {correlation}\n"
    ))
}
