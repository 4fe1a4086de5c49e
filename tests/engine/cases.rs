//! Seeded fits of every machine on hard data, each held to all that Mercer promises.
//!
//! `SWEEP` chooses the seeds, as in `SWEEP=0..3000` or `SWEEP=17`. With `--nocapture` each fit prints a
//! line that begins with its seed and outcome, so that two builds can be compared.

use std::fmt::{self, Write};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use mercer::Machine::{self, *};
use mercer::internal::{Overrides, Policy};
use mercer::{Data, Error, Kernel, Model, Threading};
use ndarray::{Array2, Axis};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::findings::{Fault, Findings, require};
use crate::formulas::Formula::{self, *};
use crate::formulas::{self, Gram};
use crate::functions::Functions;
use crate::hard_data::{Sample, Shape, pick};
use crate::kkt;
use crate::support::{Form, Set, normal, params, rng};
use crate::threads_as_ranks::fit_shared;

/// A fit gets so many steps a row, as some of these problems are hopeless.
const PATIENCE: usize = 500;

/// How the rows reach Mercer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Rows(Form),
    /// Among three ranks, whose runs of the rows end at these percents.
    Shared(Form, [usize; 2]),
    Precomputed(Form),
    Objects,
}

/// A problem, and new rows to predict.
pub struct Case {
    pub sample: Sample,
    /// The machine and all options but the kernel.
    pub spec: String,
    pub formula: Formula,
    pub route: Route,
}

impl Case {
    /// Fits, and checks the fit and its predictions.
    pub fn run(&self) -> mercer::Result<(Model, Findings)> {
        self.run_with(Overrides::default())
    }

    pub fn run_with(&self, overrides: Overrides) -> mercer::Result<(Model, Findings)> {
        let Sample { set, new } = &self.sample;
        let params = params(&self.spec).with_overrides(overrides);
        let (Route::Rows(form) | Route::Shared(form, _)) = self.route else {
            let grams = [&set.x, new].map(|rows| self.formula.gram(rows, &set.x));
            let (kernel, data) = match self.route {
                Route::Precomputed(form) => {
                    (Kernel::precomputed(), grams.each_ref().map(|gram| form.of(gram)))
                }
                _ => {
                    let all = ndarray::concatenate![Axis(0), grams[0], grams[1]];
                    let numbers = [0..set.y.len(), set.y.len()..all.nrows()];
                    let value = move |i: usize, j: usize| Ok(all[[i.max(j), i.min(j)]]);
                    let kernel = Kernel::over_object_pairs(Threading::CallingThread, value);
                    (kernel, numbers.map(|numbers| Data::objects(numbers).unwrap()))
                }
            };
            let model = set.fit_on(&params.kernel(kernel), &data[0])?;
            let findings = check(&Functions::new(&model, set, &grams[0]), set, &data, &grams[1]);
            return Ok((model, findings));
        };

        let data = [&set.x, new].map(|rows| form.of(rows));
        let params = params.kernel(self.formula.kernel());
        let model = match self.route {
            Route::Shared(_, percents) => fit_shared(set, &params, form, percents)?,
            _ => set.fit_on(&params, &data[0])?,
        };
        let is_scaled = model.option("scale") != Some("none");
        let scaling = if is_scaled { model.scaling().collect() } else { Vec::new() };
        let grams = |scaling| [&set.x, new].map(|x| self.formula.between(x, &set.x, scaling));
        let [own, across] = grams(&scaling);
        let raw = Functions::new(&model, set, &own);
        let is_invariant = matches!(self.formula, Linear)
            && matches!(model.machine(), CSvc | L2Svc | NuSvc | EpsilonSvr | NuSvr);
        let centre = Vec::from_iter(set.x.columns().into_iter().map(|column| {
            let is_far = column.mean().unwrap().abs() > 10.0 * column.std(0.0);
            (if is_far { column[0] } else { 0.0 }, 1.0)
        }));
        let mut findings;
        if is_invariant && !is_scaled && centre.iter().any(|map| map.0 != 0.0) {
            let [centred, centred_across] = grams(&centre);
            let functions = Functions::new(&model, set, &centred).centred(&data[0]);
            findings = check(&functions, set, &data, &centred_across);
            raw.check_training_rows(&data[0], &mut findings);
            raw.check_new_rows(&data[1], &across, &mut findings);
        } else {
            findings = check(&raw, set, &data, &across);
        }
        if form != Form::Wide {
            let vectors = set.x.select(Axis(0), model.support_indices());
            let are_rows = model.support_vectors().to_dense()? == vectors;
            require!(findings, Report, are_rows, "the support vectors are not the training rows");
        }
        Ok((model, findings))
    }

    /// Asserts that the fit converges and keeps every promise.
    pub fn verify(&self) -> Model {
        let (model, findings) = self.run().unwrap();
        kkt::assert_converged(&model, &findings);
        model
    }

    pub fn random(seed: u64) -> (Shape, Self) {
        use Shape::*;
        let rng = &mut rng(seed);
        let shape = pick(
            rng,
            &[
                Plain,
                NearDuplicates,
                NearDuplicates,
                Duplicates,
                Bits,
                Bytes,
                RoundedBytes,
                Sparse,
                Offsets,
                Offsets,
                FarClusters,
                HeavyTails,
                LoneOutlier,
                OddUnits,
            ],
        );
        let machine = pick(
            rng,
            &[
                CSvc,
                CSvc,
                CSvc,
                L2Svc,
                NuSvc,
                OneClass,
                OneClass,
                EpsilonSvr,
                EpsilonSvr,
                NuSvr,
                CrammerSinger,
                WestonWatkins,
                LeeLinWahba,
            ],
        );
        let columns = match shape {
            Bits => pick(rng, &[12, 64, 130]),
            Bytes | RoundedBytes => pick(rng, &[8, 48, 80]),
            Sparse => pick(rng, &[30, 120, 400]),
            NearDuplicates => pick(rng, &[2, 2, 3, 5, 30]),
            _ => pick(rng, &[1, 2, 3, 5, 10, 20, 60]),
        };
        // Up to 128 rows, a problem is solved whole.
        let most =
            if columns > 40 { 400 } else { pick(rng, &[128, 200, 300, 400, 600, 1000, 1000]) };
        let rows = rng.random_range(if most > 128 { 130 } else { 40 }..=most);
        let classes = match machine {
            CSvc | L2Svc | NuSvc => pick(rng, &[2, 2, 2, 3, 4]),
            _ if machine.is_classifier() => pick(rng, &[2, 3, 3, 5]),
            _ => 0,
        };
        let noise = if shape == NearDuplicates { 0.0 } else { pick(rng, &[0.0, 0.1, 0.5]) };
        let mut sample = shape.sample((rows, columns), classes, noise, rng);
        let weights: &[f64] = pick(
            rng,
            &[
                &[1.0][..],
                &[1.0],
                &[1.0],
                &[1.0, 0.5, 2.0, 0.0, 3.0, 1.0, 0.25],
                &[1.0, 1.0, 1e-3, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1e3],
                &[1e-3],
            ],
        );
        sample.set = sample.set.weighted(weights);

        let mut spec = machine_and_options(machine, shape, &mut sample.set, rng);
        let mut route = match rng.random_range(0..12) {
            0 => Route::Precomputed(pick(rng, &[Form::RowMajor, Form::ColumnMajor, Form::Csc])),
            1 if rows < 400 => Route::Objects,
            _ => Route::Rows(pick(rng, &Form::ALL)),
        };
        let scale = match route {
            Route::Rows(_) if columns < 400 => {
                pick(rng, &["none", "none", "none", "none", "range", "standard", "sample"])
            }
            _ => "none",
        };
        write!(spec, " scale={scale}").unwrap();
        let gamma =
            formulas::default_gamma(&formulas::scaled(&sample.set, scale), &sample.set.weights);
        // The largest factors leave a kernel that is nearly the identity.
        let narrowness = match shape {
            NearDuplicates => pick(rng, &[1.0, 20.0, 80.0, 80.0, 200.0]),
            _ => pick(rng, &[0.01, 0.3, 1.0, 1.0, 1.0, 4.0, 30.0, 1000.0]),
        };
        let formula = match shape {
            Offsets if rng.random_bool(0.4) => Linear,
            _ => expression(if gamma.is_finite() { gamma } else { 1.0 }, narrowness, columns, rng),
        };
        let needs_width = formula.has(|k| matches!(k, Callback(_) | OnColumns(..) | OnMatrix(..)));
        match route {
            Route::Rows(Form::Single) if !matches!(shape, Offsets | OddUnits | LoneOutlier) => {
                sample.set.x.mapv_inplace(|x| f64::from(x as f32));
                sample.new.mapv_inplace(|x| f64::from(x as f32));
            }
            Route::Rows(Form::Wide) if scale == "none" && !needs_width => {}
            Route::Rows(Form::Single | Form::Wide) => route = Route::Rows(Form::RowMajor),
            _ => {}
        }
        (shape, Self { sample, spec, formula, route })
    }

    /// The same problem with one of the further kernels, and with rows that it takes.
    pub fn further(seed: u64) -> (Shape, Self) {
        let ((shape, mut case), rng) = (Self::random(seed), &mut rng(!seed));
        let Self { sample: Sample { set, new }, spec, .. } = &mut case;
        let (which, columns) = (seed as usize % 11, set.x.ncols());
        let mut scale = spec.rsplit('=').next().unwrap().to_owned();
        if formulas::further(1.0)[which].is_for_counts() {
            [&mut set.x, new].into_iter().for_each(|x| x.mapv_inplace(f64::abs));
            if scale != "none" {
                *spec = spec.replace(&format!("scale={scale}"), "scale=min-max");
                scale = "min-max".to_owned();
            }
        }
        let x = formulas::scaled(set, &scale);
        let gamma = formulas::default_gamma(&x, &set.weights);
        let gamma = match formulas::further(1.0)[which] {
            Anova(..) => gamma * columns as f64,
            Chi2(_) => gamma * x.mean().unwrap(),
            _ => gamma.sqrt(),
        };
        let gamma = if gamma.is_normal() && gamma > 0.0 { gamma } else { 1.0 };
        let leaf =
            Box::new(formulas::further(gamma * pick(rng, &[0.1, 1.0, 1.0, 30.0]))[which].clone());
        case.formula = match rng.random_range(0..6) {
            0 => Normalized(leaf),
            1 => OnColumns(leaf, (0..columns - columns / 4).collect()),
            _ => *leaf,
        };
        if case.route == Route::Rows(Form::Wide) {
            case.route = Route::Rows(Form::Csr);
        }
        (shape, case)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sample: Sample { set, .. }, spec, formula, route } = self;
        let (rows, columns) = set.x.dim();
        let weights =
            if set.weights.iter().all(|&weight| weight == 1.0) { "" } else { " weighted" };
        write!(
            f,
            "{rows}×{columns}{weights} {route:?} {spec} {:.120}",
            formula.kernel().to_string()
        )
    }
}

/// Checks a fit, and its predictions for the training and the new `data`.
fn check(
    functions: &Functions<'_>,
    set: &Set,
    data: &[Data<'_>; 2],
    across: &impl Gram,
) -> Findings {
    let mut findings = kkt::check(functions, set);
    functions.check_training_rows(&data[0], &mut findings);
    functions.check_new_rows(&data[1], across, &mut findings);
    findings
}

/// Draws the options, and the units of a regression's targets.
fn machine_and_options(
    machine: Machine,
    shape: Shape,
    set: &mut Set,
    rng: &mut ChaCha8Rng,
) -> String {
    let mut words = vec![machine.to_string()];
    let mut cost = match shape {
        Shape::NearDuplicates => pick(rng, &[1.0, 100.0, 1000.0, 1000.0, 32768.0, 1e6]),
        _ => pick(rng, &[1e-3, 0.1, 1.0, 1.0, 1.0, 10.0, 10.0, 100.0, 1e4, 1e6]),
    };
    if let EpsilonSvr | NuSvr = machine {
        let (level, unit) = pick(
            rng,
            &[
                (0.0, 1.0),
                (0.0, 1.0),
                (0.0, 1.0),
                (0.0, 1e-4),
                (1.0, 1e-5),
                (100.0, 1e-4),
                (0.0, 1e-12),
                (1e9, 1.0),
                (0.0, 1e3),
            ],
        );
        set.y.iter_mut().for_each(|y| *y = level + unit * *y);
        cost *= pick(rng, &[unit, unit, unit.sqrt()]);
        if machine == EpsilonSvr {
            words.push(format!("epsilon={:e}", unit * pick(rng, &[0.0, 0.1, 0.1, 0.5])));
        }
    }
    match machine {
        NuSvc => words.push(format!("nu={}", pick(rng, &[0.02, 0.1, 0.2, 0.3]))),
        OneClass => words.push(format!("nu={}", pick(rng, &[0.001, 0.02, 0.1, 0.5, 0.9]))),
        NuSvr => words.push(format!("C={cost:e} nu={}", pick(rng, &[0.05, 0.3, 0.7, 1.0]))),
        _ => words.push(format!("C={cost:e}")),
    }
    let mut maybe = |applies: bool, chance: f64, choices: &[&str]| {
        if applies && rng.random_bool(chance) {
            words.push(pick(rng, choices).to_owned());
        }
    };
    maybe(machine.is_classifier(), 0.2, &["class-weight=balanced", "class-weight=1=1.5"]);
    maybe(matches!(machine, CSvc | L2Svc | NuSvc), 0.3, &["multiclass=one-vs-all"]);
    maybe(true, 0.3, &["tolerance=0.1", "tolerance=1e-2", "tolerance=1e-5", "tolerance=1e-8"]);
    maybe(true, 0.25, &["shrinking=false", "cache-mb=0", "cache-mb=0.1"]);
    words.push(format!("threads={}", pick(rng, &[1, 1, 1, 2])));
    words.push(format!("max-iterations={}", PATIENCE * set.y.len()));
    words.join(" ")
}

/// Draws a kernel for rows whose default gamma is `gamma`.
fn expression(gamma: f64, narrowness: f64, columns: usize, rng: &mut ChaCha8Rng) -> Formula {
    let short = |value: f64| format!("{value:.2e}").parse::<f64>().unwrap();
    let (narrow, gamma) = (short(gamma * narrowness), short(gamma));
    let leaf = |rng: &mut ChaCha8Rng| match rng.random_range(0..16) {
        0 | 1 => Linear,
        2..=4 => {
            Polynomial { gamma, degree: pick(rng, &[2, 3]), coef0: pick(rng, &[0.0, 1.0, 1.0]) }
        }
        5 => Laplacian(short((narrow / columns as f64).sqrt())),
        6 => EuclideanLaplacian(short(narrow.sqrt())),
        7 => Callback(narrow),
        _ => Rbf(narrow),
    };
    let on_columns = |inner: Formula, rng: &mut ChaCha8Rng| {
        let kept = match rng.random_bool(0.5) {
            true => (0..columns - columns / 4).collect(),
            false => (0..columns).rev().filter(|&at| at == 0 || rng.random_bool(0.6)).collect(),
        };
        OnColumns(Box::new(inner), kept)
    };
    match rng.random_range(0..20) {
        0 => Sum(Box::new([leaf(rng), leaf(rng)])),
        1 => Product(Box::new([leaf(rng), leaf(rng)])),
        2 => Product(Box::new([Constant(pick(rng, &[1e-8, 0.7, 1e3])), leaf(rng)])),
        3 => Sum(Box::new([leaf(rng), Constant(pick(rng, &[1.0, 1e4]))])),
        4 => Normalized(Box::new(leaf(rng))),
        5 => Normalized(Box::new(Sum(Box::new([Rbf(narrow), leaf(rng)])))),
        6 | 7 => on_columns(leaf(rng), rng),
        8 => Sum(Box::new([on_columns(leaf(rng), rng), on_columns(leaf(rng), rng)])),
        9 => {
            let matrix = Array2::from_shape_simple_fn((4, columns), || short(normal(rng) / 2.0));
            OnMatrix(Box::new(leaf(rng)), matrix)
        }
        10 if rng.random_bool(0.5) => Sigmoid { gamma: short(gamma / 4.0), coef0: -1.0 },
        _ => leaf(rng),
    }
}

fn seeds() -> Option<Range<u64>> {
    let text = std::env::var("SWEEP").ok()?;
    let number = |text: &str| text.parse().expect("SWEEP is a seed, or a range such as 0..3000");
    Some(match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    })
}

/// Runs one case, and says how it ended.
fn judge(case: &Case, overrides: Overrides, findings: &mut Findings) -> (&'static str, String) {
    match catch_unwind(AssertUnwindSafe(|| case.run_with(overrides))) {
        Ok(Ok((model, found))) => {
            *findings = found;
            let report = model.report();
            let is_true = !findings.has(Fault::Violation) && !findings.has(Fault::Constraint);
            let outcome = match (report.converged, is_true) {
                (true, true) => "converged",
                (true, false) => "wrong",
                (false, _) => "unconverged",
            };
            let warning = report.warnings.last().map_or("", String::as_str);
            (outcome, format!("{} steps {warning:.90}", report.iterations))
        }
        Ok(Err(error)) => {
            let is_due =
                matches!(error, Error::Numerical(_)) || error.to_string().contains("infeasible");
            require!(findings, Failure, is_due, "{error}");
            ("refused", format!("{:.90}", error.to_string()))
        }
        Err(_) => {
            findings.add(Fault::Failure, "a panic".to_owned());
            ("panicked", String::new())
        }
    }
}

/// Judges the cases that `draw` makes of the `quick` seeds. Those of odd seeds have the policy `forced` on them.
pub fn sweep(draw: fn(u64) -> (Shape, Case), quick: Range<u64>, forced: fn(&mut Policy)) {
    let (mut failures, mut converged, seeds) = (Vec::new(), 0, seeds().unwrap_or(quick.clone()));
    for seed in seeds.clone() {
        let ((shape, case), mut findings) = (draw(seed), Findings::default());
        let overrides =
            Overrides { policy: (seed % 2 == 1).then_some(forced), ..Overrides::default() };
        let (outcome, note) = judge(&case, overrides, &mut findings);
        println!("{seed} {outcome} | {shape:?} {case} | {note}");
        converged += usize::from(outcome == "converged");
        if !findings.is_empty() {
            failures.push(format!("SWEEP={seed} {outcome} {shape:?} {case}{findings}"));
        }
    }
    assert!(failures.is_empty(), "{} fits failed:\n{}", failures.len(), failures.join("\n"));
    // Giving up breaks no promise, but would leave little to check.
    let count = seeds.count();
    assert!(
        count < quick.count() || 10 * converged >= 7 * count,
        "{converged} of {count} converged"
    );
}
