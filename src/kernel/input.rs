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
    /// Numbers, a string, or both.
    Features,
    Objects,
    KernelValues,
}

impl Input {
    /// The input of `kernel`, whose parts must agree on it.
    pub fn of(kernel: &Kernel) -> Result<Self> {
        let of_features = kernel.takes_numbers() || kernel.takes_strings();
        let (of_objects, of_values) = (kernel.is_over_objects(), kernel.is_precomputed());
        ensure!(
            u8::from(of_features) + u8::from(of_objects) + u8::from(of_values) <= 1,
            InvalidOption,
            "the kernel `{kernel}` mixes parts that take different data: features or strings, objects, or precomputed values"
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

    /// The input of `kernel`, if `data` suits it and has no cell missing.
    pub fn of_data(kernel: &Kernel, data: &Data<'_>) -> Result<Self> {
        let input = Self::of(kernel)?;
        ensure!(
            !data.has_missing(),
            InvalidData,
            "{} has a missing cell, which only a fit with the option impute can fill",
            data.incomplete_column().unwrap_or_default()
        );
        input.check(data.is_objects())?;
        kernel.check_strings(data.has_strings())?;
        ensure!(
            !(data.has_strings() && data.columns() == 0 && kernel.takes_numbers()),
            InvalidData,
            "the kernel `{kernel}` has a part for numbers, but the rows have only strings"
        );
        Ok(input)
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

impl Kernel {
    /// Whether some part of it sees the rows' columns.
    pub(crate) fn takes_numbers(&self) -> bool {
        self.contains(&|node| match node {
            Node::Callback(callback) => !matches!(callback.function, Function::Objects(_)),
            _ => matches!(node, Node::Builtin(..) | Node::Quadratic(..) | Node::Mapped(..)),
        })
    }

    /// Checks that rows which have `strings`, or have none, suit it.
    pub(crate) fn check_strings(&self, strings: bool) -> Result<()> {
        ensure!(
            !strings || self.takes_strings(),
            InvalidData,
            "the rows have strings, but the kernel `{self}` does not see them; choose one that does, such as normalized(spectrum(length=3))"
        );
        ensure!(
            strings || !self.takes_strings(),
            InvalidData,
            "the kernel `{self}` compares strings, but the rows have none"
        );
        Ok(())
    }
}
