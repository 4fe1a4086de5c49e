//! What a check finds wrong with a model, kept so that one fault does not hide the next.

use std::collections::BTreeMap;
use std::fmt;

/// A way to break a promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// It claims to have converged, but its violation is over the tolerance.
    Violation,
    /// Its coefficients break a box or an equality constraint.
    Constraint,
    /// Its offset is not the one that its coefficients call for.
    Offset,
    /// A one-class model rejects a row that is below its bound.
    Boundary,
    /// Its objectives do not enclose those of its coefficients.
    Enclosure,
    /// Another figure in its report is wrong, or a warning is missing.
    Report,
    /// A predicted score is not its function's.
    Score,
    /// A predicted label is not its functions'.
    Label,
    /// A row is predicted differently alone and in a batch.
    OneRow,
    /// A call that should have worked failed or panicked.
    Failure,
}

/// The first case of each kind of fault.
#[derive(Default)]
pub struct Findings(BTreeMap<Fault, String>);

impl Findings {
    pub fn add(&mut self, fault: Fault, detail: String) {
        self.0.entry(fault).or_insert(detail);
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.0.contains_key(&fault)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(fault, detail)| write!(f, "\n    {fault:?}: {detail}"))
    }
}

/// Notes a [`Fault`] unless a condition holds, which a comparison with NaN does not.
macro_rules! require {
    ($findings:expr, $fault:ident, $holds:expr, $($detail:tt)+) => {{
        let (holds, fault): (bool, _) = ($holds, $crate::findings::Fault::$fault);
        if !holds && !$findings.has(fault) {
            $findings.add(fault, format!($($detail)+));
        }
    }};
}

pub(crate) use require;
