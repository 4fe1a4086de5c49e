//! A few of a callback kernel's values, by which a loaded model knows its kernel again.

use crate::Result;
use crate::base::error::ensure;
use crate::kernel::memo::SYMMETRY;
use crate::kernel::plain::PlainKernel;
use crate::model::parts::{Parts, Probe};

/// The values are those among this many support vectors.
const PROBED_VECTORS: usize = 5;

/// A value may differ by this share of the largest, as terms within it may cancel.
const CANCELLATION: f64 = 1e-7;

impl Parts {
    /// These parts with probes, if the kernel has callbacks.
    pub(crate) fn probed(mut self) -> Result<Self> {
        let count = if self.kernel.has_callbacks() { self.expansion.indices.len() } else { 0 };
        let vectors = (0..count).step_by(count.div_ceil(PROBED_VECTORS).max(1));
        let pairs = vectors.clone().flat_map(|i| vectors.clone().map(move |j| (i, j)));
        let probe = |(i, j)| Ok((i, j, self.value_between(i, j)?));
        self.probes = pairs.filter(|(i, j)| i >= j).map(probe).collect::<Result<Vec<Probe>>>()?;
        Ok(self)
    }

    /// Checks that the kernel gives the probes' values again, but for rounding.
    pub(super) fn check_probes(&self) -> Result<()> {
        let largest = self.probes.iter().fold(0.0, |most: f64, probe| most.max(probe.2.abs()));
        for &(i, j, saved) in self.probes.iter().filter(|_| !self.kernel.lacks_callbacks()) {
            let (value, rows) = (self.value_between(i, j)?, &self.expansion.indices);
            ensure!(
                (value - saved).abs() <= SYMMETRY * saved.abs() + CANCELLATION * largest,
                InvalidOption,
                "this is not the kernel that the model was trained with: for training rows {} and {} (counting from 0) it gives {value}, and that gave {saved}",
                rows[i],
                rows[j]
            );
        }
        Ok(())
    }

    /// The kernel's value for two support vectors.
    fn value_between(&self, i: usize, j: usize) -> Result<f64> {
        let (kernel, scaling) = (self.kernel.clone(), self.scaling.clone());
        let (vectors, columns) = (&self.expansion.vectors, self.shape.columns);
        let plain = PlainKernel { kernel, scaling, columns };
        Ok(plain.values(&[vectors.row(i)], &[vectors.row(j)])?[(0, 0)].0)
    }
}
