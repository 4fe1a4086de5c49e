//! What LIBSVM is told about a fit, its checks, and the same options for the engine.

use std::ffi::CStr;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mercer::internal::libsvm::{Formula, KERNELS, MACHINES, MAX_DEGREE};
use mercer::internal::limits::MAX_THREADS;
use mercer::{Error, Machine, Params, Result};

use crate::classes::Classes;

/// The costs that go to the engine as they are. Others are as good as 0 or infinite.
pub const USUAL_COSTS: RangeInclusive<f64> = 1e-100..=1e100;

/// From `svm_set_num_threads`; 0 leaves it to the engine.
static THREADS: AtomicUsize = AtomicUsize::new(0);

pub fn set_threads(threads: usize) {
    THREADS.store(threads.min(MAX_THREADS), Relaxed);
}

pub fn threads() -> Option<usize> {
    Some(THREADS.load(Relaxed)).filter(|&threads| threads > 0)
}

/// The fields of `svm_parameter`, not yet checked.
#[derive(Clone, Debug)]
pub struct Unchecked {
    pub svm_type: i32,
    pub kernel_type: i32,
    pub degree: i32,
    pub gamma: f64,
    pub coef0: f64,
    pub cache_size: f64,
    pub eps: f64,
    pub cost: f64,
    pub weights: Vec<(i32, f64)>,
    pub nu: f64,
    pub p: f64,
    pub shrinking: i32,
    pub probability: i32,
}

#[derive(Clone, Debug)]
pub struct Parameters {
    pub machine: Machine,
    pub kernel: Formula,
    pub cache_mb: f64,
    pub tolerance: f64,
    pub cost: f64,
    /// Labels, and factors of their classes' costs.
    pub weights: Vec<(i32, f64)>,
    pub nu: f64,
    pub epsilon: f64,
    pub shrinking: bool,
    pub probability: bool,
    pub threads: Option<usize>,
}

/// Why parameters cannot be used. `svm_check_parameter` can return only fixed text.
pub type Refusal = &'static CStr;

pub fn refused(refusal: Refusal) -> Error {
    Error::InvalidOption(refusal.to_string_lossy().into_owned())
}

pub fn machine(svm_type: i32) -> Result<Machine, Refusal> {
    Ok(MACHINES.get(svm_type as usize).ok_or(c"unknown svm type")?.0)
}

pub fn formula(kernel_type: i32, degree: i32, gamma: f64, coef0: f64) -> Result<Formula, Refusal> {
    let kind = KERNELS.get(kernel_type as usize).ok_or(c"unknown kernel type")?.0;
    first_of([
        (kind.has_gamma() && gamma < 0.0, c"gamma < 0"),
        (kind.has_degree() && degree < 0, c"degree of polynomial kernel < 0"),
        (kind.has_gamma() && !gamma.is_finite(), c"gamma is not a finite number"),
        (kind.has_coef0() && !coef0.is_finite(), c"coef0 is not a finite number"),
    ])?;
    Ok(Formula { kind, degree: degree as u32, gamma, coef0 })
}

fn first_of<const N: usize>(faults: [(bool, Refusal); N]) -> Result<(), Refusal> {
    faults.iter().find(|fault| fault.0).map_or(Ok(()), |fault| Err(fault.1))
}

fn has_cost(machine: Machine) -> bool {
    machine == Machine::CSvc || machine.is_regressor()
}

fn has_nu(machine: Machine) -> bool {
    matches!(machine, Machine::NuSvc | Machine::OneClass | Machine::NuSvr)
}

impl Unchecked {
    /// LIBSVM's checks in its order and words, and then those that it lacks.
    pub fn check(self) -> Result<Parameters, Refusal> {
        let Self { cache_size, eps, cost, weights, nu, p, shrinking, probability, .. } = self;
        let machine = machine(self.svm_type)?;
        let kernel = formula(self.kernel_type, self.degree, self.gamma, self.coef0)?;
        let has_tube = machine == Machine::EpsilonSvr;
        first_of([
            (cache_size <= 0.0, c"cache_size <= 0"),
            (eps <= 0.0, c"eps <= 0"),
            (has_cost(machine) && cost <= 0.0, c"C <= 0"),
            (has_nu(machine) && !(nu > 0.0 && nu <= 1.0), c"nu <= 0 or nu > 1"),
            (has_tube && p < 0.0, c"p < 0"),
            (!matches!(shrinking, 0 | 1), c"shrinking != 0 and shrinking != 1"),
            (!matches!(probability, 0 | 1), c"probability != 0 and probability != 1"),
            (!eps.is_finite(), c"eps is not a finite number"),
            (has_cost(machine) && cost.is_nan(), c"C is not a number"),
            (
                machine == Machine::NuSvr && cost.is_infinite(),
                c"C of nu-SVR is not a finite number",
            ),
            (has_tube && !p.is_finite(), c"p is not a finite number"),
            (
                kernel.kind.has_degree() && kernel.degree > MAX_DEGREE,
                c"degree of polynomial kernel > 100000",
            ),
            (
                machine == Machine::CSvc && !weights.iter().all(|&(_, weight)| weight >= 0.0),
                c"a class weight is negative or not a number",
            ),
        ])?;
        Ok(Parameters {
            machine,
            kernel,
            cache_mb: cache_size.min(f64::MAX),
            tolerance: eps,
            cost,
            weights,
            nu,
            epsilon: p,
            shrinking: shrinking == 1,
            probability: probability == 1,
            threads: threads(),
        })
    }
}

impl Parameters {
    pub fn check_nu(&self, classes: &Classes) -> Result<(), Refusal> {
        let is_too_large = self.nu > classes.largest_nu() * (1.0 + f64::EPSILON);
        first_of([(self.machine == Machine::NuSvc && is_too_large, c"specified nu is infeasible")])
    }

    /// The bound on the variables of each class in `labels`, or on all if there are no classes.
    pub fn costs(&self, labels: &[i32]) -> Vec<f64> {
        match labels {
            [] => vec![self.cost],
            _ => labels.iter().map(|&label| self.cost * self.weight(label)).collect(),
        }
    }

    /// Whether the engine takes the costs as they are. In nu-SVR no other cost could stand in.
    pub fn has_usual_costs(&self, labels: &[i32]) -> bool {
        !matches!(self.machine, Machine::CSvc | Machine::EpsilonSvr)
            || self.costs(labels).iter().all(|cost| USUAL_COSTS.contains(cost))
    }

    /// These parameters with usual costs, of which none is above `cap`.
    pub fn capped(&self, labels: &[i32], cap: f64) -> Self {
        // An infinite C times a weight of 0 is NaN, which `max` takes for the least.
        let usual = |cost: f64| cost.max(*USUAL_COSTS.start()).min(cap);
        let weights =
            labels.iter().copied().zip(self.costs(labels).into_iter().map(usual)).collect();
        Self {
            cost: if labels.is_empty() { usual(self.cost) } else { 1.0 },
            weights,
            ..self.clone()
        }
    }

    /// The factor of the cost for the class with this `label`.
    fn weight(&self, label: i32) -> f64 {
        let given = self.weights.iter().filter(|weight| weight.0 == label);
        if self.machine == Machine::CSvc { given.map(|weight| weight.1).product() } else { 1.0 }
    }

    /// The engine's options, for the classes 0, 1, … that stand for `labels`.
    pub fn for_engine(&self, labels: &[i32]) -> Result<Params> {
        let machine = self.machine;
        let mut params = Params::new(machine).kernel(self.kernel.kernel()?);
        for (name, value) in [
            ("C", has_cost(machine).then_some(self.cost)),
            ("nu", has_nu(machine).then_some(self.nu)),
            ("epsilon", (machine == Machine::EpsilonSvr).then_some(self.epsilon)),
            ("tolerance", Some(self.tolerance)),
            ("cache-mb", Some(self.cache_mb)),
            ("threads", self.threads.map(|threads| threads as f64)),
        ] {
            value.map_or(Ok(()), |value| params.set_number(name, value))?;
        }
        params.set("shrinking", &self.shrinking.to_string())?;
        if machine.is_classifier() {
            params.set("vote-ties", "first")?;
        } else if machine == Machine::OneClass {
            params.set("boundary", "exact")?;
        }
        let weights = labels.iter().map(|&label| self.weight(label)).enumerate();
        weights
            .filter(|&(_, weight)| weight != 1.0)
            .try_fold(params, |params, (class, weight)| params.class_weight(class as f64, weight))
    }
}
