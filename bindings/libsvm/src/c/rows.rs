//! The caller's rows of nodes, checked and copied for the engine.

use std::slice;

use mercer::internal::libsvm::KernelType;
use mercer::internal::{Schema, Sorter, SparseRows, memory};
use mercer::{Data, Error, Machine, Result};

use super::{Node, Problem, array, missing};
use crate::parameters::Parameters;
use crate::problem;

/// A row, without the node that ends it.
pub unsafe fn row<'a>(first: *const Node) -> Result<&'a [Node]> {
    if first.is_null() {
        return Err(missing("a row"));
    }
    // SAFETY: the nodes go on to one with the index −1.
    unsafe {
        let len = (0..).take_while(|&at| (*first.add(at)).index != -1).count();
        Ok(slice::from_raw_parts(first, len))
    }
}

pub unsafe fn rows<'a>(firsts: &[*mut Node]) -> Result<Vec<&'a [Node]>> {
    // SAFETY: each is a row.
    firsts.iter().map(|&first| unsafe { row(first) }).collect()
}

/// `rows` in order of index, with `first_index` as column 0.
pub fn sparse(rows: &[&[Node]], first_index: u32) -> Result<SparseRows<'static>> {
    let entries = rows.iter().map(|nodes| nodes.len()).sum();
    let (mut columns, mut values) =
        (memory::with_capacity(entries)?, memory::with_capacity(entries)?);
    let (mut starts, mut width, mut sorter) = (vec![0], 0, Sorter::default());
    for (row, nodes) in rows.iter().enumerate() {
        if let Some(Node { index, .. }) = nodes.iter().find(|node| node.index < 0) {
            let cause = format!("row {row} (counting from 0) has the negative index {index}");
            return Err(Error::InvalidData(cause));
        }
        let start = columns.len();
        columns.extend(nodes.iter().map(|node| node.index as u32));
        values.extend(nodes.iter().map(|node| node.value));
        let (columns, values) = (&mut columns[start..], &mut values[start..]);
        if !columns.is_sorted_by(|a, b| a < b) {
            let given = (columns.to_vec(), values.to_vec());
            let sorted = sorter.sort(row, &given.0, &given.1)?;
            columns.copy_from_slice(sorted.0);
            values.copy_from_slice(sorted.1);
        }
        columns.iter_mut().for_each(|index| *index -= first_index);
        width = width.max(columns.last().map_or(0, |&last| last as usize + 1));
        starts.push(start + nodes.len());
    }
    Ok(SparseRows::from_parts(width, starts, columns, values))
}

/// The serial number that a row of a precomputed kernel starts with.
pub fn serial(nodes: &[Node]) -> Result<u32> {
    let serial = nodes.first().map_or(0, |node| node.value as u32);
    let cause = "a precomputed row must start with its serial number, from 1 up";
    if serial > 0 { Ok(serial) } else { Err(Error::InvalidData(cause.to_owned())) }
}

/// The value of a precomputed kernel between `nodes` and the training row with this `serial`.
pub fn kernel_value(nodes: &[Node], serial: u32) -> Result<f64> {
    nodes.get(serial as usize).map(|node| node.value).ok_or_else(|| {
        Error::InvalidData(format!(
            "a precomputed row is too short: it is 1 x {}, but must be at least 1 x {serial}",
            nodes.len().saturating_sub(1)
        ))
    })
}

impl Problem {
    pub(super) fn len(&self) -> usize {
        self.l.max(0) as usize
    }

    pub(super) unsafe fn read(&self, parameters: &Parameters) -> Result<problem::Problem> {
        // SAFETY: there are `l` rows, and as many labels unless the machine is one-class.
        let (rows, labels) = unsafe {
            let labels = match parameters.machine {
                Machine::OneClass => vec![1.0; self.len()],
                _ => array("y", self.y, self.len())?.to_vec(),
            };
            (rows(array("x", self.x, self.len())?)?, labels)
        };
        if parameters.kernel.kind != KernelType::Precomputed {
            let first_index = u32::from(rows.iter().copied().flatten().all(|node| node.index != 0));
            let data = Data::open_ended(sparse(&rows, first_index)?)?;
            return Ok(problem::Problem { data, labels, schema: Schema::Sparse { first_index } });
        }
        let serials = rows.iter().map(|nodes| serial(nodes)).collect::<Result<Vec<u32>>>()?;
        let mut matrix = memory::zeros(rows.len(), rows.len())?;
        for (mut values, nodes) in matrix.outer_iter_mut().zip(rows) {
            for (value, &serial) in values.iter_mut().zip(&serials) {
                *value = kernel_value(nodes, serial)?;
            }
        }
        Ok(problem::Problem {
            data: Data::dense(matrix)?,
            labels,
            schema: Schema::Gram { serials },
        })
    }
}
