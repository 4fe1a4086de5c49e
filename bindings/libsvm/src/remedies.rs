//! Fits that the engine refuses and LIBSVM completes.
//!
//! LIBSVM's training cannot fail, so its clients have no way to hear a refusal. Each of these problems
//! is therefore turned into the nearest one that has a solution. Only the pairs of classes that need
//! a remedy get one.

use mercer::internal::libsvm::{Digits, KernelType};
use mercer::{Error, Machine, Result};

use crate::classes::Classes;
use crate::fit::Fit;
use crate::parameters::{Parameters, USUAL_COSTS};
use crate::problem::Problem;

/// The search for the least nu that has a margin halves its interval so often. The model changes
/// little near that nu, while the fits grow slow.
const HALVINGS: usize = 5;

/// Each cost that stands in for an infinite one is this many times the last.
const COST_STEP: f64 = 100.0;

/// Fits `problem`, calling `tick` now and then. It fails only for want of memory.
pub fn fit(
    problem: &Problem,
    classes: Option<&Classes>,
    given: &Parameters,
    tick: &dyn Fn(),
) -> Result<Fit> {
    let Some(classes) = classes.filter(|classes| classes.labels.len() != 2) else {
        return Function { problem, classes, given, tick }.fit();
    };
    if classes.labels.len() == 1 {
        return Fit::constant(&[], Some(classes), given);
    }
    if given.has_usual_costs(&classes.labels) {
        match Fit::solve(problem, Some(classes), given, tick) {
            Ok(fit) if fit.has_margin || given.machine != Machine::NuSvc => return Ok(fit),
            Err(error @ Error::OutOfMemory { .. }) => return Err(error),
            _ => {}
        }
    }
    Fit::of_pairs(problem, classes, given, |pair, two| fit(pair, Some(two), given, tick))
}

/// A problem that has one function: that of two classes, or of none.
#[derive(Clone, Copy)]
struct Function<'a> {
    problem: &'a Problem,
    classes: Option<&'a Classes>,
    given: &'a Parameters,
    tick: &'a dyn Fn(),
}

impl Function<'_> {
    fn fit(self) -> Result<Fit> {
        let fitted = match self.fit_by_machine() {
            Err(Error::InvalidData(cause)) if self.given.kernel.kind == KernelType::Precomputed => {
                // The dual's objective depends on nothing but the symmetric part.
                let fitted =
                    Function { problem: &self.problem.symmetric()?, ..self }.fit_by_machine();
                fitted.map(|fit| fit.with_warning("using the mean of K(i,j) and K(j,i)", cause))
            }
            fitted => fitted,
        };
        fitted.or_else(|error| match error {
            Error::OutOfMemory { .. } => Err(error),
            _ => Fit::constant(&self.problem.labels, self.classes, self.given)
                .map(|fit| Fit { failure: Some(error), ..fit }),
        })
    }

    fn fit_by_machine(self) -> Result<Fit> {
        match (self.given.machine, self.classes) {
            (Machine::NuSvc, Some(classes)) => self.with_a_margin(classes),
            _ if self.given.has_usual_costs(Classes::labels_of(self.classes)) => {
                self.solve(self.given)
            }
            _ => self.with_rising_costs(),
        }
    }

    fn solve(self, parameters: &Parameters) -> Result<Fit> {
        Fit::solve(self.problem, self.classes, parameters, self.tick)
    }

    /// Below some nu, the classes' reduced hulls overlap and the optimum is the function 0. LIBSVM
    /// stops short of that and magnifies what is left, which at best resembles the solution at that nu.
    fn with_a_margin(self, classes: &Classes) -> Result<Fit> {
        let at = |nu| match self.solve(&Parameters { nu, ..self.given.clone() }) {
            Err(Error::Numerical(_)) => Ok(None),
            solved => solved.map(|fit| Some(fit).filter(|fit| fit.has_margin)),
        };
        let pair = format!("the classes {} and {}", classes.labels[0], classes.labels[1]);
        let uses = |nu| format!("{pair} use nu = {}", Digits::SHORT.text(nu));
        let mut high = classes.largest_nu();
        let mut low = self.given.nu.min(high);
        match (at(low)?, self.given.check_nu(classes)) {
            (Some(fit), Ok(())) => return Ok(fit),
            (Some(fit), Err(_)) => return Ok(fit.with_warning("nu is infeasible", uses(low))),
            (None, _) => {}
        }
        let mut best = None;
        for _ in 0..if low < high { HALVINGS } else { 0 } {
            let nu = low.midpoint(high);
            match at(nu)? {
                Some(fit) => (high, best) = (nu, Some(fit)),
                None => low = nu,
            }
        }
        if let Some(fit) = best {
            return Ok(fit.with_warning("nu-SVC has no margin at the given nu", uses(high)));
        }
        let (machine, weights) = (Machine::CSvc, Vec::new());
        let mut fit =
            self.solve(&Parameters { machine, cost: 1.0, weights, ..self.given.clone() })?;
        fit.model.machine = Machine::NuSvc;
        if fit.has_margin {
            let detail = format!("{pair} use C-SVC with C = 1");
            return Ok(fit.with_warning("nu-SVC has no margin at any nu", detail));
        }
        let cause = format!("nu-SVC finds no margin, as the kernel cannot tell {pair} apart");
        Ok(Fit { failure: Some(Error::Numerical(cause)), ..fit })
    }

    /// A bound that no variable reaches might as well be infinite. Where the rows cannot be fitted
    /// without error there is no such bound, and the highest cost that can be solved stands in.
    fn with_rising_costs(self) -> Result<Fit> {
        let labels = Classes::labels_of(self.classes);
        let at = |cap| self.solve(&self.given.capped(labels, cap));
        let (mut cap, mut fit) = (1.0, at(1.0)?);
        while fit.model.coefficients.iter().any(|coefficient| coefficient.abs() >= cap) {
            let higher = cap * COST_STEP;
            match (fit.converged && USUAL_COSTS.contains(&higher)).then(|| at(higher)) {
                Some(Ok(next)) if next.converged => (cap, fit) = (higher, next),
                Some(Err(error @ Error::OutOfMemory { .. })) => return Err(error),
                _ => {
                    let detail = format!("C = {} stands in", Digits::SHORT.text(cap));
                    return Ok(fit.with_warning("no hard margin was found", detail));
                }
            }
        }
        if let Some((_, nu)) = &mut fit.summaries[0].equivalent {
            *nu *= cap / self.given.costs(labels)[0].max(cap);
        }
        Ok(fit)
    }
}
