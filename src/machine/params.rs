//! A machine and its options: all that a fit needs but the data.

use std::sync::{Arc, Weak};

use crate::base::checkpoint::Checkpoint;
use crate::base::options;
use crate::base::ranks::Ranks;
use crate::base::settings::{Settings, exact_text};
use crate::engine::Overrides;
use crate::kernel::Memos;
use crate::{Kernel, Machine, Model, Result};

/// A machine and its options. Each is checked as it is set, and one that the machine cannot honour is
/// an error.
///
/// ```
/// use mercer::{Data, Examples, Machine, Params};
///
/// let x = ndarray::array![[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
/// let (data, labels) = (Data::dense(x.view())?, [0.0, 1.0, 1.0, 0.0]);
/// let params = Params::new(Machine::CSvc).c(10.0)?.gamma(2.0)?;
/// let model = params.fit(Examples::labelled(&data, &labels))?;
/// assert!(model.report().converged);
/// assert_eq!(model.predict(&data)?, labels);
/// # Ok::<(), mercer::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Params {
    pub(crate) settings: Settings,
    /// The option `kernel` as a value, as text cannot hold callbacks.
    kernel: Option<Kernel>,
    /// Whether a search chose these. Its folds used any groups, so a fit need have no use for them.
    pub(crate) is_tuned: bool,
    /// The model that fits begin from.
    pub(crate) start: Option<Model>,
    /// Where solvers save their progress, and find what an earlier run saved.
    pub(crate) checkpoint: Option<Arc<Checkpoint>>,
    /// The ranks that all have the rows, and to which a fit's problems or blocks are dealt.
    pub(crate) dealers: Ranks,
    /// The costly kernel values that the fits of a call share, while that lasts.
    pub(crate) memos: Weak<Memos>,
    pub(crate) overrides: Overrides,
}

impl Params {
    /// The defaults for `machine`.
    pub fn new(machine: Machine) -> Self {
        Self { settings: Settings::new(machine), ..Self::default() }
    }

    /// The machine to train.
    pub fn machine(&self) -> Machine {
        self.settings.machine()
    }

    /// An option's value, set or by default.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.settings.text(name)
    }

    /// Sets any option from text. Each `class-weight` adds to the earlier ones.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        if name == "kernel" {
            self.kernel = Some(value.parse()?);
        }
        self.settings.set(name, value)
    }

    /// Sets an option whose value is a number.
    #[doc(hidden)]
    pub fn set_number(&mut self, name: &str, value: f64) -> Result<()> {
        self.set(name, &exact_text(value))
    }

    /// Sets the kernel.
    pub(crate) fn set_kernel(&mut self, kernel: Kernel) {
        self.settings
            .set("kernel", &kernel.to_string())
            .expect("every machine takes any kernel's text");
        self.kernel = Some(kernel);
    }

    /// With any option, as [`set`](Self::set) takes it.
    pub fn with(mut self, name: &str, value: &str) -> Result<Self> {
        self.set(name, value).map(|()| self)
    }

    /// With the engines that `overrides` allow, so that a test can reach each of them.
    #[doc(hidden)]
    pub fn with_overrides(self, overrides: Overrides) -> Self {
        Self { overrides, ..self }
    }

    /// With this kernel.
    pub fn kernel(mut self, kernel: Kernel) -> Self {
        self.set_kernel(kernel);
        self
    }

    /// With this cost of a training error.
    pub fn c(self, cost: f64) -> Result<Self> {
        self.with("C", &exact_text(cost))
    }

    /// With this gamma wherever the kernel leaves it out.
    pub fn gamma(self, gamma: f64) -> Result<Self> {
        self.with("gamma", &exact_text(gamma))
    }

    /// With this bound on the share of errors.
    pub fn nu(self, nu: f64) -> Result<Self> {
        self.with("nu", &exact_text(nu))
    }

    /// With this half-width of the regression's tube.
    pub fn epsilon(self, epsilon: f64) -> Result<Self> {
        self.with("epsilon", &exact_text(epsilon))
    }

    /// With this largest KKT violation.
    pub fn tolerance(self, tolerance: f64) -> Result<Self> {
        self.with("tolerance", &exact_text(tolerance))
    }

    /// With at most this many threads.
    pub fn threads(self, threads: usize) -> Result<Self> {
        self.with("threads", &threads.to_string())
    }

    /// With the weight of the class of this `label` multiplied.
    pub fn class_weight(self, label: f64, weight: f64) -> Result<Self> {
        self.with("class-weight", &format!("{}={}", exact_text(label), exact_text(weight)))
    }

    /// These options for fits to data of so many `rows`, which share costly kernel values for as long as
    /// the second result is kept.
    pub(crate) fn sharing_values(&self, rows: usize) -> (Self, Arc<Memos>) {
        let memos = self.memos.upgrade().unwrap_or_else(|| Memos::new(rows, &self.settings));
        (Self { memos: Arc::downgrade(&memos), ..self.clone() }, memos)
    }

    /// The kernel, with the parameters that it leaves out still unresolved.
    pub(crate) fn given_kernel(&self) -> Result<Kernel> {
        self.kernel.clone().map_or_else(|| self.settings.get(options::KERNEL).parse(), Ok)
    }
}
