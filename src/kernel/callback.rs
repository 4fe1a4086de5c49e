//! The caller's functions, which compute kernel values or features.

use std::fmt;
use std::sync::{Arc, Weak};

use ndarray::{ArrayView2, ArrayViewMut2};

use crate::Result;
use crate::base::error::bail;
use crate::base::memory;
use crate::kernel::memo::{PairMemo, PairOrder, RowKey, row_key};

/// Where a callback may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Threading {
    /// Only on the thread that called the library, as R and Julia need.
    CallingThread,
    /// On any thread, and on several at once.
    Any,
}

type OverRows = dyn Fn(ArrayView2<'_, f64>, ArrayView2<'_, f64>, ArrayViewMut2<'_, f64>) -> Result<()>
    + Send
    + Sync;
type OverObjects = dyn Fn(&[usize], &[usize], ArrayViewMut2<'_, f64>) -> Result<()> + Send + Sync;
type OfRow = dyn Fn(&[f64], &mut [f64]) -> Result<()> + Send + Sync;

/// A function that a loaded model lacks until its kernel is given again.
pub type Slot<F> = Option<Arc<F>>;

#[derive(Clone)]
pub struct Callback {
    pub function: Function,
    pub threading: Threading,
    /// Where its values are kept, for as long as the call that fits with it lasts.
    pub memo: Weak<PairMemo>,
}

#[derive(Clone)]
pub enum Function {
    /// Fills a block from feature rows.
    Rows(Slot<OverRows>),
    /// Fills a block from objects' numbers.
    Objects(Slot<OverObjects>),
    /// Writes the one number f(x) of the kernel `f(x) f(z)`.
    Outer(Slot<OfRow>),
    /// Writes the features φ(x).
    Features(Slot<OfRow>),
}

impl Callback {
    pub fn new(function: Function, threading: Threading) -> Self {
        Self { function, threading, memo: Weak::new() }
    }

    /// The place of a function that is yet to be given.
    pub fn missing(function: Function) -> Self {
        Self::new(function, Threading::Any)
    }

    /// What tells a function of pairs from all others that exist at the same time.
    pub(super) fn address(&self) -> usize {
        match &self.function {
            Function::Rows(Some(fill)) => Arc::as_ptr(fill).addr(),
            Function::Objects(Some(fill)) => Arc::as_ptr(fill).addr(),
            _ => 0,
        }
    }

    /// Fills a block of `values`, and asks the caller only for those that are not kept.
    pub fn fill(&self, sides: [Side<'_>; 2], values: &mut [f64]) -> Result<()> {
        let Some(memo) = self.memo.upgrade() else { return self.function.fill(sides, values) };
        let rows = Vec::from_iter(sides.iter().flat_map(|&(ids, features)| {
            let width = features.len() / ids.len().max(1);
            ids.iter().enumerate().map(move |(at, &id)| (id, &features[at * width..][..width]))
        }));
        let keys = Vec::from_iter(rows.iter().map(|&(id, features)| match self.function {
            Function::Objects(_) => id as RowKey,
            _ => row_key(bytemuck::cast_slice(features)),
        }));
        let order = match self.threading {
            Threading::CallingThread => PairOrder::AsAsked,
            Threading::Any => PairOrder::ByKey,
        };
        let mut gathered: [(Vec<usize>, Vec<f64>); 2] = Default::default();
        let keys = keys.split_at(sides[0].0.len()).into();
        memo.fill_checked((keys, order), values, &mut |chosen, values| {
            for ((ids, features), chosen) in gathered.iter_mut().zip(chosen) {
                ids.clear();
                features.clear();
                for (id, own) in chosen.iter().map(|&at| rows[at]) {
                    ids.push(id);
                    memory::append(features, own)?;
                }
            }
            self.function.fill(gathered.each_ref().map(|side| (&*side.0, &*side.1)), values)
        })
    }

    /// The word for this kind of callback in an expression.
    pub fn name(&self) -> &'static str {
        match self.function {
            Function::Rows(_) => "callback",
            Function::Objects(_) => "objects",
            Function::Outer(_) => "outer",
            Function::Features(_) => "features",
        }
    }

    /// Whether it computes kernel values itself, so that nothing is known of their validity.
    pub fn is_pairwise(&self) -> bool {
        matches!(self.function, Function::Rows(_) | Function::Objects(_))
    }

    pub(super) fn is_missing(&self) -> bool {
        use Function::*;
        matches!(self.function, Rows(None) | Objects(None) | Outer(None) | Features(None))
    }
}

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The function in `slot`.
pub fn given<F: ?Sized>(slot: &Slot<F>) -> Result<&F> {
    match slot {
        Some(function) => Ok(function),
        None => bail!(
            Unsupported,
            "the kernel has a callback, which neither text nor a saved model can hold; give the kernel again from the program that defines it"
        ),
    }
}

/// One side of a block: its rows' numbers, and their features one row after another.
pub type Side<'a> = (&'a [usize], &'a [f64]);

impl Function {
    /// Has the caller fill a block of `values`, and checks them.
    fn fill(&self, [left, right]: [Side<'_>; 2], values: &mut [f64]) -> Result<()> {
        const SHAPED: &str = "blocks are sized from their rows";
        let out = ArrayViewMut2::from_shape((left.0.len(), right.0.len()), values).expect(SHAPED);
        match self {
            Self::Rows(fill) => {
                let [left, right] = [left, right].map(|(ids, features)| {
                    let shape = (ids.len(), features.len() / ids.len().max(1));
                    ArrayView2::from_shape(shape, features).expect(SHAPED)
                });
                given(fill)?(left, right, out)?;
            }
            Self::Objects(fill) => given(fill)?(left.0, right.0, out)?,
            Self::Outer(_) | Self::Features(_) => {
                unreachable!("these are features, and fill no block")
            }
        }
        if !values.iter().fold(true, |finite, value| finite & value.is_finite()) {
            let at = values.iter().position(|value| !value.is_finite()).unwrap_or(0);
            let (row, column) = (left.0[at / right.0.len()], right.0[at % right.0.len()]);
            bail!(
                Callback,
                "the kernel's callback gave {} for row {row} and row {column} (counting from 0), which is not a finite number",
                values[at]
            );
        }
        Ok(())
    }
}
