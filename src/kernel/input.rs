//! Whether a kernel sees features, the caller's objects, or its own precomputed values.

use crate::Result;
use crate::base::error::ensure;
use crate::data::Data;
use crate::data::statistics::Statistics;
use crate::kernel::callback::Function;
use crate::kernel::definition::{Kernel, Node};

/// What a kernel takes its rows to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Features,
    Objects,
    KernelValues,
}

impl Input {
    /// The input of `kernel`, whose parts must agree on it.
    pub fn of(kernel: &Kernel) -> Result<Self> {
        let of_features = kernel.contains(&|node| match node {
            Node::Callback(callback) => !matches!(callback.function, Function::Objects(_)),
            _ => matches!(node, Node::Builtin(..) | Node::Quadratic(..) | Node::Mapped(..)),
        });
        let (of_objects, of_values) = (kernel.is_over_objects(), kernel.is_precomputed());
        ensure!(
            u8::from(of_features) + u8::from(of_objects) + u8::from(of_values) <= 1,
            InvalidOption,
            "the kernel `{kernel}` mixes parts that take different data: features, objects or precomputed values"
        );
        Ok(if of_objects {
            Self::Objects
        } else if of_values {
            Self::KernelValues
        } else {
            Self::Features
        })
    }

    /// Checks that rows which are objects, or are not, suit this input.
    pub fn check(self, objects: bool) -> Result<()> {
        ensure!(
            !objects || self == Self::Objects,
            InvalidData,
            "the rows are objects' numbers, but the kernel is not a callback over objects"
        );
        ensure!(
            objects || self != Self::Objects,
            InvalidData,
            "the kernel is a callback over objects, but the rows are not objects' numbers"
        );
        Ok(())
    }

    /// As [`check`](Self::check), and that no cell of `data` is missing.
    pub fn check_data(self, data: &Data<'_>) -> Result<()> {
        ensure!(
            !data.has_missing(),
            InvalidData,
            "{} has a missing cell, which only a fit with the option impute can fill",
            data.incomplete_column().unwrap_or_default()
        );
        self.check(data.is_objects())
    }

    /// The statistics of rows of this kind. Only features have any columns to sum up.
    pub fn statistics(
        self,
        data: &Data<'_>,
        rows: &[usize],
        weights: Option<&[f64]>,
    ) -> Result<Statistics> {
        match self {
            Self::Features => Statistics::of(data, rows, weights),
            Self::Objects | Self::KernelValues => Statistics::of(&Data::objects(0..0)?, &[], None),
        }
    }
}
