//! The caller's problem, copied for the engine.

use mercer::internal::libsvm::KernelType;
use mercer::internal::{Schema, memory};
use mercer::{Data, Error, Machine, Result};

use super::{Node, Problem, array, rows};
use crate::classes::check_labels;
use crate::parameters::Parameters;
use crate::{console, problem};

/// The golden ratio's fractional part. Its multiples spread a sample evenly, whatever period the rows have.
const GOLDEN_STEP: f64 = 0.618_033_988_749_895;

impl Problem {
    pub(super) fn len(&self) -> usize {
        self.l.max(0) as usize
    }

    /// The labels, of which one-class has none.
    pub(super) unsafe fn labels(&self, machine: Machine) -> Result<&[f64]> {
        // SAFETY: any other machine has a label for each row.
        unsafe { array("y", self.y, if machine == Machine::OneClass { 0 } else { self.len() }) }
    }

    /// The problem of about this `share` of the rows, and which rows those are.
    pub(super) unsafe fn read(
        &self,
        parameters: &Parameters,
        share: f64,
    ) -> Result<(problem::Problem, Vec<usize>)> {
        let is_precomputed = parameters.kernel.kind == KernelType::Precomputed;
        // SAFETY: there are `l` rows.
        let (firsts, given) =
            unsafe { (array("x", self.x, self.len())?, self.labels(parameters.machine)?) };
        let (mut kept, mut rows, mut labels) = (Vec::new(), Vec::new(), Vec::new());
        let mut left_out = 0;
        for row in (0..self.len())
            .filter(|&row| share >= 1.0 || (row as f64 * GOLDEN_STEP).fract() < share)
        {
            // SAFETY: each is a row.
            let nodes = unsafe { rows::row(firsts[row]) }?;
            let label = given.get(row).copied().unwrap_or(1.0);
            // A row that spoils a precomputed kernel has a column in every other row too.
            let is_finite = match is_precomputed {
                true => rows::kernel_value(nodes, rows::serial(nodes)?)?.is_finite(),
                false => nodes.iter().all(|node| node.value.is_finite()),
            };
            if is_finite && label.is_finite() {
                memory::push(&mut kept, row)?;
                memory::push(&mut rows, nodes)?;
                memory::push(&mut labels, label)?;
            } else {
                left_out += 1;
            }
        }
        if left_out > 0 {
            console::warn(format_args!(
                "a value or label is not a finite number in {left_out} of the rows, which are left out"
            ));
        }
        match parameters.machine.is_classifier().then(|| check_labels(&labels)) {
            Some(Err(Error::InvalidData(cause))) => {
                console::warn(format_args!("training goes ahead, although {cause}"))
            }
            checked => checked.unwrap_or(Ok(()))?,
        }
        let (data, schema) = if is_precomputed { kernel_matrix(&rows) } else { features(&rows) }?;
        Ok((problem::Problem { data, labels, schema }, kept))
    }
}

fn features(rows: &[&[Node]]) -> Result<(Data<'static>, Schema)> {
    let first_index = u32::from(rows.iter().copied().flatten().all(|node| node.index != 0));
    if let Some(sparse) = rows::sparse(rows, first_index)? {
        return Ok((Data::open_ended(sparse)?, Schema::Sparse { first_index }));
    }
    console::warn("a row has a negative or repeated index, which counts as a feature of its own");
    let copies = rows::renumbered(rows)?;
    features(&memory::collect(copies.iter().map(|nodes| &nodes[..nodes.len() - 1]))?)
}

fn kernel_matrix(rows: &[&[Node]]) -> Result<(Data<'static>, Schema)> {
    let serials = memory::try_collect(rows.iter().map(|nodes| rows::serial(nodes)))?;
    let mut matrix = memory::zeros(rows.len(), rows.len())?;
    for (mut values, nodes) in matrix.outer_iter_mut().zip(rows) {
        for (value, &serial) in values.iter_mut().zip(&serials) {
            *value = rows::kernel_value(nodes, serial)?;
        }
    }
    Ok((Data::dense(matrix)?, Schema::Gram { serials }))
}
