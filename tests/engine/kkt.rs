//! A plain check that a model is optimal and that its report is true.
//!
//! It sees only the model's public accessors and kernel values from the caller. Feasibility and the
//! Karush–Kuhn–Tucker conditions together prove the optimum of a convex problem.

use mercer::Machine::*;
use mercer::{Data, Model};
use ndarray::Array2;

use crate::findings::{Fault, Findings, require};
use crate::formulas::{Gram, rbf_gram};
use crate::functions::{Functions, Score, is_pairwise, largest, number, pairs};
use crate::precise::Precise;
use crate::support::{MACHINES, Set, describe};

/// A variable within this share of its upper bound is at it, as the bound is itself rounded.
const SLOP: f64 = 1e-12;

/// An equality holds within this share of the coefficients, each of which took many rounded steps.
const DRIFT: f64 = 1e-9;

/// The share of a sum's terms that is lost in the last digits of its `f64` inputs.
const LAST_DIGITS: f64 = 8.0 * f64::EPSILON;

/// A worst-case bound is up to this many times the rounding that is allowed for here.
const WORST_CASE: f64 = 8.0;

/// The engine's own measure of the scores' scale may differ from the true one by this share.
const RESCALING: f64 = 1e-2;

/// Asserts that `model` is the optimum for `set`, whose kernel values are `gram`, and that it reports
/// so truly. Returns each function's values on the training rows.
pub fn verify(model: &Model, set: &Set, gram: &impl Gram) -> Array2<f64> {
    let functions = Functions::new(model, set, gram);
    assert_converged(model, &check(&functions, set));
    functions.values(&functions.scores)
}

/// As [`verify`], and that the model's own predictions on `data` are those values.
pub fn verify_with_scores(model: &Model, set: &Set, gram: &impl Gram, data: &Data<'_>) {
    assert_converged(model, &check_with_scores(model, set, gram, data));
}

pub fn assert_converged(model: &Model, findings: &Findings) {
    assert!(model.report().converged, "{}: {:?}", describe(model), model.report().warnings);
    assert!(findings.is_empty(), "{}: {findings}", describe(model));
}

/// As [`check`], with the model's predictions on `data`, its training rows.
pub fn check_with_scores(model: &Model, set: &Set, gram: &impl Gram, data: &Data<'_>) -> Findings {
    let functions = Functions::new(model, set, gram);
    let mut findings = check(&functions, set);
    functions.check_training_rows(data, &mut findings);
    findings
}

/// What is untrue in a fit's claims. One that has not converged must still be feasible and honest.
pub fn check(functions: &Functions<'_>, set: &Set) -> Findings {
    let (model, mut findings) = (functions.model, Findings::default());
    let (report, tolerance) = (model.report(), functions.tolerance);
    let (fit, mut found) = (Fit::new(functions, set), Found::default());
    match model.machine() {
        CrammerSinger | WestonWatkins | LeeLinWahba => fit.all_in_one(&mut found, &mut findings),
        _ => (0..model.offsets().len()).for_each(|at| fit.single(at, &mut found, &mut findings)),
    }

    let support = model.support_indices();
    let is_used = |row: usize| functions.coefficients.row(row).iter().any(|&beta| beta != 0.0);
    let are_used = support.iter().all(|&row| set.weights[row] > 0.0 && is_used(row));
    require!(findings, Report, are_used, "a support vector has no weight or no coefficient");
    require!(findings, Report, report.support_vectors == support.len(), "the support vectors");
    require!(findings, Report, report.converged || !report.warnings.is_empty(), "no warning");
    if report.converged {
        let (reported, violation) = (report.kkt_violation, found.violation);
        require!(
            findings,
            Violation,
            violation <= tolerance + found.violation_error,
            "{violation:.4e}, with a tolerance of {tolerance:.4e}"
        );
        require!(
            findings,
            Report,
            reported <= tolerance * (1.0 + RESCALING)
                && (reported - violation).abs() <= tolerance / 4.0 + found.violation_error,
            "a violation of {violation:.4e} is given as {reported:.4e}, for {tolerance:.4e}"
        );
    }
    for (name, reported, objective, outwards) in [
        ("primal", report.primal_objective, found.primal, 1.0),
        ("dual", report.dual_objective, found.dual, -1.0),
    ] {
        let (value, error) = (objective.value, objective.error);
        let beyond = (reported - value) * outwards;
        require!(
            findings,
            Enclosure,
            beyond >= -error,
            "the {name} {value:e} is given as {reported:e}, {:.1e} times its rounding inside",
            -beyond / error
        );
        require!(
            findings,
            Report,
            !report.converged || beyond <= objective.leeway + error,
            "the {name} {value:e} is given as {reported:e}, over {:.1e} outside",
            objective.leeway
        );
    }
    let (primal, dual) = (found.primal, found.dual);
    let is_ordered = primal.value + primal.error >= dual.value - dual.error;
    require!(findings, Constraint, is_ordered, "the dual is above the primal");
    findings
}

/// What a model's coefficients really achieve.
#[derive(Default)]
struct Found {
    violation: f64,
    violation_error: f64,
    primal: Objective,
    dual: Objective,
}

#[derive(Clone, Copy, Default)]
struct Objective {
    value: f64,
    /// What rounding can do to it, which a huge C magnifies.
    error: f64,
    /// How far the report may widen it, as the engine knows scores only to a part of the tolerance.
    leeway: f64,
}

impl Objective {
    fn add(&mut self, terms: &[f64]) {
        self.value += terms.iter().sum::<f64>();
        self.error += SLOP * largest(terms.iter().copied());
    }

    /// Allows for a score to which this objective is so `sensitive`.
    fn depends_on(&mut self, sensitive: f64, error: f64, tolerance: f64) {
        if sensitive != 0.0 {
            self.error += sensitive.abs() * error;
            self.leeway += sensitive.abs() * tolerance / 4.0;
        }
    }
}

/// What rounding can do to a score: the checker's own, and that of the model's coefficients.
fn uncertainty(score: Score) -> f64 {
    score.error + LAST_DIGITS * score.size
}

/// The changes of offset that would leave a group of variables where they are: `least ..= most`.
#[derive(Clone, Copy)]
struct Interval {
    least: f64,
    most: f64,
}

impl Interval {
    const ALL: Self = Self { least: f64::MIN, most: f64::MAX };

    /// Adds a variable that is content with the change `wanted`. It lies between 0 and `bound`, which
    /// has its sign, and this says whether it does.
    fn add(&mut self, value: f64, bound: f64, wanted: f64) -> bool {
        let (alpha, most) = (value * bound.signum(), bound.abs());
        let (can_grow, can_shrink) = (alpha < most * (1.0 - SLOP), alpha > 0.0);
        let (can_rise, can_fall) =
            if bound > 0.0 { (can_grow, can_shrink) } else { (can_shrink, can_grow) };
        if can_rise {
            self.least = self.least.max(wanted);
        }
        if can_fall {
            self.most = self.most.min(wanted);
        }
        (0.0..=most * (1.0 + SLOP)).contains(&alpha)
    }

    fn violation(self) -> f64 {
        (self.least - self.most).max(0.0)
    }

    fn and(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), most: self.most.min(other.most) }
    }
}

/// The least value of a convex function within `radius` of 0.
fn least_within(radius: f64, convex: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = (-radius, radius);
    for _ in 0..if radius > 0.0 { 100 } else { 0 } {
        let third = (high - low) / 3.0;
        if convex(low + third) < convex(high - third) { high -= third } else { low += third }
    }
    convex(low).min(convex(0.0))
}

/// A row's part in one function with an offset.
struct Term {
    row: usize,
    beta: f64,
    cost: f64,
    target: f64,
    /// The target less the function's value.
    residual: f64,
    score: Score,
}

struct Fit<'a> {
    model: &'a Model,
    functions: &'a Functions<'a>,
    set: &'a Set,
    /// Each row's class, for a classifier.
    classes: Vec<usize>,
    /// C times the class weight times the sample weight.
    costs: Vec<f64>,
}

impl<'a> Fit<'a> {
    fn new(functions: &'a Functions<'a>, set: &'a Set) -> Self {
        let model = functions.model;
        let labels = model.classes();
        let class = |y: &f64| labels.iter().position(|label| label == y).unwrap_or(usize::MAX);
        let cost = if let NuSvc | OneClass = model.machine() { 1.0 } else { number(model, "C") };
        let mut costs: Vec<f64> = set.weights.iter().map(|weight| weight * cost).collect();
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
        Self { model, functions, set, classes: set.y.iter().map(class).collect(), costs }
    }

    /// The rows that take part in a function with an offset.
    fn terms(&self, function: usize) -> Vec<Term> {
        let Functions { coefficients, scores, offsets, units, .. } = self.functions;
        let (count, pair) = (self.model.classes().len(), pairs(self.model).nth(function));
        let pair = pair.filter(|_| count == 2 || is_pairwise(self.model));
        let term = |row: usize| {
            let class = self.classes[row];
            let target = match pair {
                None if self.model.machine() == OneClass => 0.0,
                None if count == 0 => self.set.y[row],
                None if class == function => 1.0,
                Some((_, second)) if class == second => 1.0,
                Some((first, _)) if class != first => return None,
                _ => -1.0,
            };
            // nu-svc is c-svc at C = 1/ρ.
            let (score, cost) = (scores[[row, function]], self.costs[row] / units[function]);
            let residual = (-score.value - offsets[function] + target).high;
            Some(Term { row, beta: coefficients[[row, function]], cost, target, residual, score })
        };
        (0..self.costs.len()).filter(|&row| self.costs[row] > 0.0).filter_map(term).collect()
    }

    /// Checks one function with an offset. Its variables fall in two groups, of positive and of
    /// negative sign, which the nu machines balance separately.
    fn single(&self, function: usize, found: &mut Found, findings: &mut Findings) {
        let (machine, report) = (self.model.machine(), self.model.report());
        let (terms, unit) = (self.terms(function), self.functions.units[function]);
        let (offset, tolerance) =
            (self.functions.offsets[function].high, self.functions.tolerance_of(function));
        let total = |part: &dyn Fn(&Term) -> Precise| terms.iter().map(part).sum::<Precise>().high;
        let (mass, capacity) = (total(&|t| t.beta.abs().into()), total(&|t| t.cost.into()));
        let has_nu = matches!(machine, NuSvc | NuSvr | OneClass);
        let budget = if has_nu { number(self.model, "nu") * capacity } else { 0.0 };
        // nu-svr is epsilon-svr at the epsilon that it found.
        let epsilon = match machine {
            NuSvr => report.problems[function].rho_or_epsilon,
            EpsilonSvr => number(self.model, "epsilon"),
            _ => 0.0,
        };
        let is_near = |found: f64, wanted: f64| {
            // A nu-svr coefficient is the difference of two variables that may both be near C.
            (found - wanted).abs()
                <= DRIFT * mass + if machine == NuSvr { 1e-15 * capacity } else { 0.0 }
        };
        let sum = total(&|t| t.beta.into());
        let imbalance = sum - if machine == OneClass { budget } else { 0.0 };
        require!(findings, Constraint, is_near(imbalance, 0.0), "Σβ is out by {imbalance:e}");
        if machine == NuSvc && !report.converged && is_near(mass, budget * unit) {
            // A nu-svc that stopped before it found a margin was not divided by one.
            (found.primal.error, found.dual.error) = (f64::INFINITY, f64::INFINITY);
            return;
        }
        // Where nu-svr's tube has no width, both of a row's variables may be positive.
        let may_overlap = machine == NuSvr && (epsilon <= tolerance || !report.converged);
        let overlaps = may_overlap && mass < budget && !is_near(mass, budget);
        let is_spent = !has_nu || overlaps || is_near(mass, budget);
        require!(findings, Constraint, is_spent, "Σ|β| is {mass:e}, and not {budget:e}");

        let [mut positive, mut negative] = [Interval::ALL; 2];
        for &Term { row, beta, cost, target, residual, .. } in &terms {
            let side = if target < 0.0 { &mut negative } else { &mut positive };
            let is_inside = match machine {
                CSvc | NuSvc | OneClass => side.add(beta, cost.copysign(target), residual),
                L2Svc => side.add(beta, f64::INFINITY * target, residual - beta / cost),
                _ => {
                    positive.add(beta.max(0.0), cost, residual - epsilon)
                        & negative.add(beta.min(0.0), -cost, residual + epsilon)
                }
            };
            require!(findings, Constraint, is_inside, "row {row} has β = {beta:e} for {cost:e}");
        }
        let both = positive.and(negative);
        let violation = match machine {
            NuSvc | NuSvr => positive.violation().max(negative.violation()),
            _ => both.violation(),
        };
        found.violation = found.violation.max(violation * unit);
        let error = 2.0 * terms.iter().map(|t| t.score.error).fold(0.0, f64::max);
        // A coefficient that hides two variables can show the sum of both groups' violations.
        let hidden = if overlaps { tolerance } else { 0.0 };
        found.violation_error = found.violation_error.max(error * unit + hidden);

        let is_lowered = machine == OneClass && self.model.option("boundary") != Some("exact");
        let offset_error = self.functions.offset_errors[function];
        let rounding = LAST_DIGITS * (offset.abs() + epsilon.abs());
        if report.converged {
            let misplaced = both.least.max(-both.most);
            let allowed = tolerance * if is_lowered || overlaps { 2.0 } else { 1.0 };
            let is_placed = misplaced <= allowed + offset_error + rounding + error;
            require!(findings, Offset, is_placed, "it is out by {misplaced:e}, for {tolerance:e}");
            let is_inside = !is_lowered || both.least < 0.0;
            require!(findings, Boundary, is_inside, "a row scores {:e}", -both.least);
        }

        let loss_of = |term: &Term, change: f64| {
            let residual = term.residual - change;
            let hinge = (residual * term.target.signum()).max(0.0);
            term.cost
                * match machine {
                    CSvc | NuSvc | OneClass => hinge,
                    L2Svc => hinge * hinge / 2.0,
                    _ => (residual - epsilon).max(0.0) + (-residual - epsilon).max(0.0),
                }
        };
        let loss = |change: f64| {
            total(&|t| loss_of(t, change).into())
                + if machine == OneClass { budget * change } else { 0.0 }
        };
        let (primal_rest, dual_rest) = match machine {
            L2Svc => (0.0, -total(&|t| (t.beta * t.beta / t.cost / 2.0).into())),
            NuSvc => (-budget, -budget),
            OneClass => (budget * offset, 0.0),
            EpsilonSvr => (0.0, -epsilon * mass),
            NuSvr => (budget * epsilon, 0.0),
            _ => (0.0, 0.0),
        };
        // The report's primal may be at another offset than this. Any offset bounds the optimum.
        let radius = if is_lowered { 2.0 * tolerance } else { offset_error };
        let (norm, least) = (total(&|t| t.score.value * t.beta), least_within(radius, loss));
        let gain = total(&|t| Precise::from(t.target) * t.beta);
        found.primal.add(&[norm / 2.0, least, primal_rest]);
        found.primal.leeway += loss(-radius).max(loss(radius)) - least;
        found.dual.add(&[gain, -norm / 2.0, dual_rest]);
        let level = offset.abs() + largest(terms.iter().map(|t| t.target));
        found.primal.error += level * imbalance.abs();
        found.dual.error += level * imbalance.abs();
        for term in &terms {
            let error = uncertainty(term.score) + LAST_DIGITS * level;
            let step = tolerance.min(1.0) + error;
            let slope = (loss_of(term, step) - loss_of(term, -step)).abs() / step;
            found.primal.depends_on(term.beta.abs() + slope, error, tolerance);
            found.dual.depends_on(term.beta, error, tolerance);
            // Near a tolerance that `f64` barely resolves, any row may be given its worst-case loss.
            found.primal.leeway += term.cost * WORST_CASE * error;
            found.dual.leeway += term.cost * LAST_DIGITS * level;
        }
    }

    fn all_in_one(&self, found: &mut Found, findings: &mut Findings) {
        let (machine, count) = (self.model.machine(), self.model.classes().len());
        let Functions { coefficients, scores, units, .. } = self.functions;
        let (margin, tolerance) = (1.0 / units[0], self.functions.tolerance_of(0));
        require!(findings, Offset, self.model.offsets().iter().all(|&b| b == 0.0), "it is not 0");
        let (mut loss, mut gain) = (0.0, 0.0);
        for row in (0..self.costs.len()).filter(|&row| self.costs[row] > 0.0) {
            let (own, cost) = (self.classes[row], self.costs[row]);
            let (b, f, slop) = (coefficients.row(row), scores.row(row), DRIFT * cost);
            require!(findings, Constraint, b.sum().abs() <= slop, "row {row} has Σβ = {}", b.sum());
            // A dual variable, and its gradient.
            let variable = |v: usize| match machine {
                LeeLinWahba => (b[own] - b[v], (f[v].value + margin).high),
                _ => (-b[v], (f[v].value - f[own].value + 1.0).high),
            };
            let mut variables: Vec<_> = (0..count).filter(|&v| v != own).map(variable).collect();
            let sum: f64 = variables.iter().map(|(a, _)| a).sum();
            let hinges = variables.iter().map(|(_, gradient)| gradient.max(0.0));
            gain += margin * sum;
            loss += cost * if machine == CrammerSinger { largest(hinges) } else { hinges.sum() };

            let error = 2.0 * largest(f.iter().map(|&score| uncertainty(score))) + LAST_DIGITS;
            let active = variables.iter().filter(|v| v.1 > -tolerance - error).count();
            let mass = b.mapv(f64::abs).sum();
            found.primal.depends_on(mass + 2.0 * cost * active as f64, error, tolerance);
            found.dual.depends_on(mass, error, tolerance);

            if machine == CrammerSinger {
                // What is left of the row's budget is one more variable, with no gradient.
                variables.push((if (cost - sum).abs() > slop { cost - sum } else { 0.0 }, 0.0));
            }
            let mut interval = Interval::ALL;
            for (alpha, gradient) in variables {
                let is_inside = interval.add(alpha, cost, gradient);
                require!(
                    findings,
                    Constraint,
                    is_inside,
                    "row {row} has α = {alpha:e} for {cost:e}"
                );
            }
            let violation = match machine {
                CrammerSinger => interval.violation(),
                _ => interval.least.max(-interval.most),
            };
            found.violation = found.violation.max(violation / margin);
            let error = 2.0 * largest(f.iter().map(|score| score.error));
            found.violation_error = found.violation_error.max(error / margin);
        }
        let norm: Precise = scores.iter().zip(coefficients).map(|(f, &beta)| f.value * beta).sum();
        found.primal.add(&[norm.high / 2.0, loss]);
        found.dual.add(&[gain, -norm.high / 2.0]);
    }
}

#[test]
fn the_checker_rejects_the_optimum_of_a_nearby_problem() {
    let set = Set::blobs(50, 3, 3, 0);
    for spec in MACHINES {
        let model = set.fit(&format!("{spec} gamma=0.5 tolerance=1e-6"));
        let faults = |set: &Set, gamma| {
            check_with_scores(&model, set, &rbf_gram(gamma, &set.x), &set.data())
        };
        assert_converged(&model, &faults(&set, 0.5));
        let findings = faults(&set, 0.501);
        let expected = [Fault::Violation, Fault::Enclosure, Fault::Score];
        assert!(expected.iter().all(|&fault| findings.has(fault)), "{spec}: {findings}");
        assert!(
            faults(&set.clone().weighted(&[0.999]), 0.5).has(Fault::Constraint)
                || spec.starts_with("l2-svc"),
            "{spec}"
        );
    }
}
