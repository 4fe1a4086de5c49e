//! A plain f64 check that a model is optimal and that its report is true.
//!
//! It sees only the model's public accessors and a Gram matrix from the caller. Feasibility and the
//! Karush–Kuhn–Tucker conditions together prove the optimum of a convex problem.

use mercer::Machine::*;
use mercer::Model;
use ndarray::{Array1, Array2};

use crate::support::{Set, assert_all_near, assert_near, describe};

/// A variable within this share of its bound is at it.
const SLOP: f64 = 1e-10;

/// What a model's coefficients really achieve.
#[derive(Default)]
struct Found {
    violation: f64,
    primal: f64,
    dual: f64,
    /// The size of the objectives' terms, against which their errors are judged.
    size: f64,
    /// What rounding the scores alone can do to the primal, which a huge C magnifies.
    noise: f64,
}

struct Fit<'a> {
    model: &'a Model,
    set: &'a Set,
    gram: &'a Array2<f64>,
    name: String,
    tolerance: f64,
    /// Each row's class, for a classifier.
    classes: Vec<usize>,
    /// C times the class weight times the sample weight.
    costs: Vec<f64>,
    /// The model's coefficients, with a row for every training row.
    coefficients: Array2<f64>,
}

/// Asserts that `model` is the optimum for `set`, whose Gram matrix is `gram`, and that it reports
/// so truly. Returns each function's values on the training rows.
pub fn verify(model: &Model, set: &Set, gram: &Array2<f64>) -> Array2<f64> {
    let fit = Fit::new(model, set, gram);
    let (name, tolerance, report) = (&fit.name, fit.tolerance, model.report());
    assert!(report.converged, "{name}: {:?}", report.warnings);
    assert_eq!(report.support_vectors, model.support_indices().len(), "{name}");
    let mut found = Found::default();
    let values = match model.machine() {
        CrammerSinger | WestonWatkins | LeeLinWahba => fit.all_in_one(&mut found),
        _ => {
            let mut values = Array2::zeros((set.y.len(), model.offsets().len()));
            for (problem, function) in fit.functions().iter().enumerate() {
                values.column_mut(problem).assign(&fit.single(problem, function, &mut found));
            }
            values
        }
    };
    assert!(found.violation <= tolerance, "{name}: the violation is {}", found.violation);
    assert!(report.kkt_violation <= tolerance, "{name}: {}", report.kkt_violation);
    let what = |part: &str| format!("{name}: {part}");
    assert_near(report.kkt_violation, found.violation, tolerance / 4.0, &what("violation"));
    let within = (tolerance / 20.0).max(1e-9) * found.size;
    assert_near(report.primal_objective, found.primal, within + found.noise, &what("primal"));
    assert_near(report.dual_objective, found.dual, within, &what("dual"));
    assert!(found.primal >= found.dual - 1e-9 * found.size, "{name}: the dual is above the primal");
    values
}

/// As [`verify`], and that the model's own predictions on `data` are those values.
pub fn verify_with_scores(model: &Model, set: &Set, gram: &Array2<f64>, data: &mercer::Data<'_>) {
    let values = verify(model, set, gram);
    let scores = if is_pairwise(model) { model.pair_scores(data) } else { model.scores(data) };
    let within = number(model, "tolerance", 1e-3) * values.fold(1.0, |most, f| f.abs().max(most));
    assert_all_near(&scores.unwrap(), &values, within, &describe(model));
}

pub fn is_pairwise(model: &Model) -> bool {
    matches!(model.machine(), CSvc | L2Svc | NuSvc)
        && model.classes().len() > 2
        && !model.options().any(|option| option == ("multiclass", "one-vs-all"))
}

fn number(model: &Model, name: &str, default: f64) -> f64 {
    let chosen = model.options().find(|option| option.0 == name);
    chosen.map_or(default, |(_, value)| value.parse().unwrap())
}

/// One scalar function: each row's coefficient, and its target unless the row takes no part.
struct Function {
    coefficients: Array1<f64>,
    targets: Vec<Option<f64>>,
}

/// The offsets that would leave a group of variables where they are: `least ..= most`.
#[derive(Clone, Copy)]
struct Interval {
    least: f64,
    most: f64,
}

impl Interval {
    const ALL: Self = Self { least: f64::MIN, most: f64::MAX };

    /// Adds a variable in `low ..= high` that is content at the offset `wanted`.
    fn add(&mut self, value: f64, (low, high): (f64, f64), wanted: f64) {
        let slop = SLOP * if (high - low).is_finite() { high - low } else { 0.0 };
        assert!(value >= low - slop && value <= high + slop, "{value} is not in {low}..={high}");
        if value < high - if high == 0.0 { 0.0 } else { slop } {
            self.least = self.least.max(wanted);
        }
        if value > low + if low == 0.0 { 0.0 } else { slop } {
            self.most = self.most.min(wanted);
        }
    }

    fn violation(self) -> f64 {
        (self.least - self.most).max(0.0)
    }

    fn and(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), most: self.most.min(other.most) }
    }
}

impl<'a> Fit<'a> {
    fn new(model: &'a Model, set: &'a Set, gram: &'a Array2<f64>) -> Self {
        let labels = model.classes();
        let class = |y: &f64| labels.iter().position(|label| label == y).unwrap_or(usize::MAX);
        let mut costs: Vec<f64> = set.weights.iter().map(|w| w * number(model, "C", 1.0)).collect();
        let total = |keep: &dyn Fn(f64) -> bool| -> f64 {
            set.y.iter().zip(&set.weights).filter(|(y, _)| keep(**y)).map(|(_, w)| w).sum()
        };
        for (_, value) in model.options().filter(|option| option.0 == "class-weight") {
            for &label in labels {
                let factor = match value.split_once('=') {
                    None => total(&|_| true) / labels.len() as f64 / total(&|y| y == label),
                    Some((named, weight)) if named.parse() == Ok(label) => weight.parse().unwrap(),
                    Some(_) => 1.0,
                };
                costs
                    .iter_mut()
                    .zip(&set.y)
                    .filter(|(_, y)| **y == label)
                    .for_each(|(c, _)| *c *= factor);
            }
        }
        let mut coefficients = Array2::zeros((set.y.len(), model.coefficients().ncols()));
        for (&row, given) in model.support_indices().iter().zip(model.coefficients().outer_iter()) {
            assert!(set.weights[row] > 0.0 && given.iter().any(|&value| value != 0.0));
            coefficients.row_mut(row).assign(&given);
        }
        let (name, tolerance) = (describe(model), number(model, "tolerance", 1e-3));
        let classes = set.y.iter().map(class).collect();
        Self { model, set, gram, name, tolerance, classes, costs, coefficients }
    }

    fn functions(&self) -> Vec<Function> {
        let count = self.model.classes().len();
        // `part` gives a row's target and its column of the coefficients.
        let function = |part: &dyn Fn(usize) -> Option<(f64, usize)>| {
            let parts =
                (0..self.costs.len()).map(|row| part(row).filter(|_| self.costs[row] > 0.0));
            let coefficient = |(row, part): (usize, Option<(f64, usize)>)| {
                part.map_or(0.0, |(_, column)| self.coefficients[[row, column]])
            };
            Function {
                coefficients: parts.clone().enumerate().map(coefficient).collect(),
                targets: parts.map(|part| part.map(|(target, _)| target)).collect(),
            }
        };
        let against_rest = |class: usize, column: usize| {
            function(&|row| Some((if self.classes[row] == class { 1.0 } else { -1.0 }, column)))
        };
        let pair = |first: usize, second: usize| {
            function(&|row| match self.classes[row] {
                class if class == first => Some((-1.0, second - 1)),
                class if class == second => Some((1.0, first)),
                _ => None,
            })
        };
        match count {
            0 if self.model.machine() == OneClass => vec![function(&|_| Some((0.0, 0)))],
            0 => vec![function(&|row| Some((self.set.y[row], 0)))],
            2 => vec![against_rest(1, 0)],
            _ if is_pairwise(self.model) => {
                (0..count).flat_map(|i| (i + 1..count).map(move |j| pair(i, j))).collect()
            }
            _ => (0..count).map(|class| against_rest(class, class)).collect(),
        }
    }

    /// Checks one function with an offset. Its variables fall in two groups, of positive and of
    /// negative sign, which the nu machines balance separately.
    fn single(&self, problem: usize, function: &Function, found: &mut Found) -> Array1<f64> {
        let (machine, name) = (self.model.machine(), &self.name);
        let offset = self.model.offsets()[problem];
        let reported = &self.model.report().problems[problem];
        let nu = number(self.model, "nu", 0.5);
        // nu-svc is c-svc at C = 1/r, and nu-svr is epsilon-svr at the epsilon that it found.
        let unit = if machine == NuSvc { reported.rho_or_epsilon } else { 1.0 };
        let epsilon = match machine {
            NuSvr => reported.rho_or_epsilon,
            _ => number(self.model, "epsilon", 0.1),
        };
        let plain = self.gram.dot(&function.coefficients);
        let norm = plain.dot(&function.coefficients);
        let [mut positive, mut negative] = [Interval::ALL; 2];
        let (mut loss, mut gain, mut capacity) = (0.0, 0.0, 0.0);
        for (row, target) in function.targets.iter().enumerate() {
            let Some(y) = *target else { continue };
            let (beta, cost) = (function.coefficients[row], self.costs[row] / unit);
            let (wanted, f) = (y - plain[row], plain[row] + offset);
            let hinge = (1.0 - y * f).max(0.0);
            let mut add_signed = |bound: f64, wanted: f64| match y > 0.0 {
                true => positive.add(beta, (0.0, bound), wanted),
                false => negative.add(beta, (-bound, 0.0), wanted),
            };
            capacity += cost;
            gain += y * beta;
            match machine {
                CSvc | NuSvc => {
                    add_signed(cost, wanted);
                    loss += cost * hinge;
                }
                L2Svc => {
                    add_signed(f64::INFINITY, wanted - beta / cost);
                    loss += cost * hinge * hinge / 2.0;
                    gain -= beta * beta / cost / 2.0;
                }
                OneClass => {
                    positive.add(beta, (0.0, cost), wanted);
                    loss += cost * ((-f).max(0.0) + nu * offset);
                }
                _ => {
                    positive.add(beta.max(0.0), (0.0, cost), wanted - epsilon);
                    negative.add(beta.min(0.0), (-cost, 0.0), wanted + epsilon);
                    loss += cost * ((y - f).abs() - epsilon).max(0.0);
                    match machine {
                        NuSvr => loss += cost * nu * epsilon,
                        _ => gain -= epsilon * beta.abs(),
                    }
                }
            }
        }

        let mass = function.coefficients.mapv(f64::abs).sum();
        found.noise += 1e-13 * mass * capacity * self.gram.fold(0.0, |most, k| k.abs().max(most));
        let sum = if machine == OneClass { nu * capacity } else { 0.0 };
        // A nu-svr coefficient is the difference of two variables that may both be near C.
        let slop = 1e-9 * mass + if machine == NuSvr { 1e-15 * capacity } else { 0.0 };
        assert_near(function.coefficients.sum(), sum, slop, &format!("{name}: balance"));
        // Where nu-svr's tube has no width, both of a row's variables may be positive.
        if machine == NuSvc || (machine == NuSvr && epsilon > self.tolerance) {
            assert_near(mass, nu * capacity, 1e-9 * mass, &format!("{name}: nu"));
        }
        let both = positive.and(negative);
        let misplaced = (both.least - offset).max(offset - both.most);
        assert!(misplaced * unit <= self.tolerance, "{name}: the offset is out by {misplaced}");
        let violation = match machine {
            NuSvc | NuSvr => positive.violation().max(negative.violation()) * unit,
            _ => both.violation(),
        };
        found.violation = found.violation.max(violation);
        let reward = if machine == NuSvc { nu * capacity } else { 0.0 };
        found.primal += norm / 2.0 + loss - reward;
        found.dual += gain - norm / 2.0 - reward;
        found.size += norm.abs() + loss.abs() + mass / unit.min(1.0);
        plain + offset
    }

    fn all_in_one(&self, found: &mut Found) -> Array2<f64> {
        let (machine, count) = (self.model.machine(), self.model.classes().len());
        let coefficients = &self.coefficients;
        assert!(self.model.offsets().iter().all(|&offset| offset == 0.0));
        let f = self.gram.dot(coefficients);
        let norm = (&f * coefficients).sum();
        let margin = if machine == LeeLinWahba { 1.0 / (count - 1) as f64 } else { 1.0 };
        let (mut loss, mut gain) = (0.0, 0.0);
        for row in (0..self.costs.len()).filter(|&row| self.costs[row] > 0.0) {
            let (own, cost, b) = (self.classes[row], self.costs[row], coefficients.row(row));
            let slop = SLOP * cost;
            assert_near(b.sum(), 0.0, slop, &format!("{}: a row's coefficients", self.name));
            let variable = |v: usize| match machine {
                LeeLinWahba => (b[own] - b[v], margin + f[[row, v]]),
                _ => (-b[v], 1.0 - f[[row, own]] + f[[row, v]]),
            };
            let mut variables: Vec<_> = (0..count).filter(|&v| v != own).map(variable).collect();
            let sum: f64 = variables.iter().map(|(a, _)| a).sum();
            let hinges = variables.iter().map(|(_, gradient)| gradient.max(0.0));
            gain += margin * sum;
            if machine == CrammerSinger {
                loss += cost * hinges.fold(0.0, f64::max);
                // What is left of the row's budget is one more variable, with no gradient.
                variables.push((cost - sum, 0.0));
            } else {
                loss += cost * hinges.sum::<f64>();
            }
            assert!(
                variables.iter().all(|&(a, _)| a >= -slop && a <= cost + slop),
                "{}",
                self.name
            );
            let rise = variables
                .iter()
                .filter(|v| v.0 < cost - slop)
                .map(|v| v.1)
                .fold(f64::MIN, f64::max);
            let fall =
                variables.iter().filter(|v| v.0 > slop).map(|v| -v.1).fold(f64::MIN, f64::max);
            let violation = if machine == CrammerSinger { rise + fall } else { rise.max(fall) };
            found.violation = found.violation.max(violation / margin);
        }
        (found.primal, found.dual) = (norm / 2.0 + loss, gain - norm / 2.0);
        found.size = norm.abs() + loss + gain;
        f
    }
}

#[test]
fn the_checker_rejects_the_optimum_of_a_nearby_problem() {
    let set = Set::blobs(50, 3, 3, 0);
    for spec in crate::support::MACHINES {
        let model = set.fit(&format!("{spec} gamma=0.5"));
        let check = |gamma| {
            let gram = crate::formulas::rbf_gram(gamma, &set.x);
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| verify(&model, &set, &gram)))
        };
        assert!(check(0.5).is_ok() && check(0.51).is_err(), "{spec}");
    }
}
