//! Rows on their way from one rank to others.
//!
//! All ranks' rows have one form and one width, so a message holds only each row's numbers and its string.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use ndarray::Array2;

use crate::Result;
use crate::base::error::bail;
use crate::base::memory;
use crate::base::ranks::{MESSAGE_BYTES, Partition, Ranks};
use crate::data::matrix::Storage;
use crate::data::row::Values;
use crate::data::{Data, Row};

impl Row<'_> {
    /// Adds this row to a `message`.
    pub(crate) fn encode(&self, message: &mut Vec<u8>) -> Result<()> {
        let mut put = |bytes: &[u8]| memory::append(message, bytes);
        match self.values {
            Values::F64(values) if values.is_standard_layout() => {
                put(bytemuck::cast_slice(values.to_slice().unwrap_or_default()))?
            }
            Values::Sparse(columns, values) => {
                put(&(columns.len() as u32).to_ne_bytes())?;
                put(bytemuck::cast_slice(columns))?;
                put(bytemuck::cast_slice(values))?;
            }
            _ => bail!(InvalidData, "only rows that were read from a file can pass among ranks"),
        }
        self.string.map_or(Ok(()), |string| {
            put(&(string.len() as u32).to_ne_bytes()).and_then(|()| put(string.as_bytes()))
        })
    }
}

/// Moves so many `items` from the start of a `message` to the end of `to`.
fn take<T: Pod>(message: &mut &[u8], items: usize, to: &mut Vec<T>) -> Result<()> {
    let bytes = message.split_off(..items * size_of::<T>()).expect("the message has whole rows");
    memory::reserve(to, items)?;
    to.extend(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>));
    Ok(())
}

fn take_length(message: &mut &[u8]) -> usize {
    let bytes = message.split_off(..size_of::<u32>()).expect("the message has whole rows");
    bytemuck::pod_read_unaligned::<u32>(bytes) as usize
}

impl Data<'_> {
    /// Where these rows lie among those of other ranks. Usually they are all that there are.
    pub(crate) fn partition(&self) -> Partition {
        self.1.partition.unwrap_or(Partition { rows: self.rows(), ..Partition::default() })
    }

    /// The ranks that hold the other rows.
    pub(crate) fn ranks(&self) -> Ranks {
        self.partition().ranks
    }

    /// About the memory that the rows take.
    pub(crate) fn bytes(&self) -> usize {
        let entry = if matches!(self.0, Storage::Sparse { .. }) { 12 } else { 8 };
        entry * self.entries() + self.2.as_ref().map_or(0, |strings| strings.bytes())
    }

    /// The `wanted` places of the list that all these rows make with those of the other `ranks`.
    #[cfg(feature = "cli")]
    pub(crate) fn redistributed(
        &self,
        ranks: Ranks,
        wanted: Range<usize>,
    ) -> Result<Data<'static>> {
        let mut joined = self.select(&[])?;
        self.join_rows((ranks, &memory::collect(0..self.rows())?), wanted, &mut joined)?;
        match ranks.any(self.has_missing()) {
            true => Data::with_missing(joined.0)?.beside(joined.2),
            false => Ok(joined),
        }
    }

    /// Adds to `joined` the `wanted` places of the list that these `rows` make with those of the other `ranks`.
    pub(crate) fn join_rows(
        &self,
        (ranks, rows): (Ranks, &[usize]),
        wanted: Range<usize>,
        joined: &mut Data<'static>,
    ) -> Result<()> {
        ranks.relay(
            [rows.len(), MESSAGE_BYTES / (1 + self.bytes() / self.rows().max(1))],
            wanted,
            |places, message| {
                rows[places].iter().try_for_each(|&row| self.row(row).encode(message))
            },
            |message, places| joined.decode(message, places),
        )
    }
}

impl Data<'static> {
    /// Adds the `wanted` rows of a `message`.
    pub(crate) fn decode(&mut self, mut message: &[u8], wanted: Range<usize>) -> Result<()> {
        let (rows, width) = (self.rows() + wanted.len(), self.columns());
        let (mut columns, mut values, mut text) = (Vec::new(), Vec::new(), Vec::new());
        if let Storage::F64(matrix) = &mut self.0 {
            let owned = std::mem::replace(matrix, Array2::zeros((0, width)).into()).into_owned();
            values = owned.into_raw_vec_and_offset().0;
        }
        for place in 0..wanted.end {
            let (before, is_wanted) = (values.len(), wanted.contains(&place));
            if let Storage::Sparse { rows, .. } = &mut self.0 {
                let len = take_length(&mut message);
                take(&mut message, len, &mut columns)?;
                take(&mut message, len, &mut values)?;
                if is_wanted {
                    rows.push(&columns, &values)?;
                }
                columns.clear();
                values.clear();
            } else {
                take(&mut message, width, &mut values)?;
                values.truncate(if is_wanted { before + width } else { before });
            }
            if let Some(strings) = &mut self.2 {
                let len = take_length(&mut message);
                take(&mut message, len, &mut text)?;
                if is_wanted {
                    Arc::make_mut(strings).push(&String::from_utf8_lossy(&text))?;
                }
                text.clear();
            }
        }
        if let Storage::F64(matrix) = &mut self.0 {
            let dense = Array2::from_shape_vec((rows, width), values);
            *matrix = dense.expect("a value for each cell").into();
        }
        Ok(())
    }
}
