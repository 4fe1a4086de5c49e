//! The caller's rows of nodes, checked and copied for the engine.

use std::slice;

use mercer::internal::{SparseRows, memory};
use mercer::{Error, Result};

use super::{Node, missing};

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
    memory::try_collect(firsts.iter().map(|&first| unsafe { row(first) }))
}

/// `rows` in order of index, with `first_index` as column 0; unless one has a negative or repeated index.
pub fn sparse(rows: &[&[Node]], first_index: u32) -> Result<Option<SparseRows<'static>>> {
    let entries = rows.iter().map(|nodes| nodes.len()).sum();
    let (mut columns, mut values) =
        (memory::with_capacity(entries)?, memory::with_capacity(entries)?);
    let (mut starts, mut width, mut sorted) =
        (memory::with_capacity(rows.len() + 1)?, 0, Vec::new());
    let is_rising = |nodes: &[Node]| {
        nodes.first().is_none_or(|node| node.index >= 0)
            && nodes.is_sorted_by(|a, b| a.index < b.index)
    };
    starts.push(0);
    for mut nodes in rows.iter().copied() {
        if !is_rising(nodes) {
            sorted.clear();
            memory::append(&mut sorted, nodes)?;
            sorted.sort_unstable_by_key(|node| node.index);
            nodes = &sorted;
            if !is_rising(nodes) {
                return Ok(None);
            }
        }
        columns.extend(nodes.iter().map(|node| node.index as u32 - first_index));
        values.extend(nodes.iter().map(|node| node.value));
        width = width.max(columns.last().map_or(0, |&last| last as usize + 1));
        starts.push(columns.len());
    }
    Ok(Some(SparseRows::from_parts(width, starts, columns, values)))
}

/// Copies of `rows` whose indices rise from 1, each with the node that ends it.
///
/// LIBSVM walks along two rows together. So a negative index is a feature like any other, and so is
/// the second or any later use of an index within a row.
pub fn renumbered(rows: &[&[Node]]) -> Result<Vec<Vec<Node>>> {
    let keyed = memory::try_collect(rows.iter().map(|nodes| {
        let mut row =
            memory::collect((0..).zip(*nodes).map(|(at, node)| ([node.index, at], node.value)))?;
        row.sort_unstable_by_key(|&(key, _)| key);
        for uses in row.chunk_by_mut(|one, other| one.0[0] == other.0[0]) {
            (0..).zip(uses).for_each(|(earlier, (key, _))| key[1] = earlier);
        }
        Ok(row)
    }))?;
    let mut keys = memory::collect(keyed.iter().flatten().map(|&(key, _)| key))?;
    keys.sort_unstable();
    keys.dedup();
    let node =
        |&(key, value)| Node { index: keys.partition_point(|&other| other <= key) as i32, value };
    memory::try_collect(
        keyed.iter().map(|row| memory::collect(row.iter().map(node).chain([Node::END]))),
    )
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
