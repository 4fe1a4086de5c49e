//! LIBSVM's file form for a precomputed kernel: `label 0:serial 1:K(x, x1) 2:K(x, x2) ...`.
//!
//! A training row's serial number says which index holds the kernel values against that row, so the
//! rows may be shuffled, or be only some of those that the indices cover.

use std::path::Path;

use super::builder::dense;
use super::input::fault;
use super::pairs::ParsedBlock;
use super::sparse::{Amount, SparseReader};
use super::weights::RowWeights;
use crate::base::memory::{self, append};
use crate::base::ranks::Ranks;
use crate::{Data, Result};

/// Rows of kernel values, with a column for each training row.
#[derive(Debug)]
pub struct GramFile {
    /// The dense matrix.
    pub data: Data<'static>,
    /// A label for each row.
    pub labels: Vec<f64>,
    /// Each row's `cost:`, or else 1, if any row has one.
    pub weights: Option<Vec<f64>>,
    /// The training rows' serial numbers, which count from 1.
    pub serials: Vec<u32>,
}

impl SparseReader {
    /// Reads a training file as a square matrix.
    pub fn read_gram(mut self) -> Result<GramFile> {
        let path = self.input.path().to_owned();
        let (mut values, mut labels, mut serials) = (Vec::new(), Vec::new(), Vec::new());
        // The line and length of each row that is shorter than all before it.
        let mut shortest: Vec<(u64, usize)> = Vec::new();
        let (mut starts, mut weights) = (Vec::new(), RowWeights::default());
        self.read_blocks(Amount::All, |block| {
            block.add_costs(&mut weights, labels.len())?;
            for row in rows(block, &path) {
                let GramRow { line, serial, kernel } = row?;
                let serial = serial.filter(|serial| serial.fract() == 0.0 && *serial >= 1.0);
                let cause = "a precomputed row must start with 0:serial, a whole number from 1 up";
                append(&mut serials, &[serial.ok_or_else(|| fault(&path, line, cause))? as u32])?;
                if shortest.last().is_none_or(|&(_, len)| kernel.len() < len) {
                    memory::push(&mut shortest, (line, kernel.len()))?;
                }
                append(&mut starts, &[values.len()])?;
                append(&mut values, kernel)?;
            }
            append(&mut labels, &block.labels)
        })?;

        let rows = serials.len();
        let needed = largest(&serials);
        if let Some(&(line, len)) = shortest.iter().find(|&&(_, len)| len < needed) {
            return Err(fault(&path, line, too_short(len, rows, needed)));
        }
        // Repeated serial numbers can make the square larger than the file's rows.
        if shortest.last().is_some_and(|&(_, len)| len < rows) {
            let mut square = memory::with_capacity(rows.saturating_mul(rows))?;
            starts.iter().for_each(|&start| square.extend(pick(&values[start..], &serials)));
            values = square;
        } else {
            let mut picked = memory::with_capacity(rows)?;
            for (row, &start) in starts.iter().enumerate() {
                picked.clear();
                picked.extend(pick(&values[start..], &serials));
                values[row * rows..][..rows].copy_from_slice(&picked);
            }
            values.truncate(rows * rows);
        }
        Ok(GramFile {
            data: dense(rows, rows, values)?,
            labels,
            weights: weights.finish(rows, Ranks::ALONE)?,
            serials,
        })
    }

    /// Reads the next test rows and their labels, for the training rows with these `serials`.
    pub fn read_gram_batch(
        &mut self,
        serials: &[u32],
    ) -> Result<Option<(Data<'static>, Vec<f64>)>> {
        self.syntax.unknown_serial = true;
        let (path, needed) = (self.input.path().to_owned(), largest(serials));
        let (mut values, mut labels) = (Vec::new(), Vec::new());
        self.read_blocks(Amount::Batch, |block| {
            for row in rows(block, &path) {
                let GramRow { line, kernel, .. } = row?;
                if kernel.len() < needed {
                    return Err(fault(&path, line, too_short(kernel.len(), serials.len(), needed)));
                }
                memory::reserve(&mut values, serials.len())?;
                values.extend(pick(kernel, serials));
            }
            append(&mut labels, &block.labels)
        })?;
        if labels.is_empty() {
            return Ok(None);
        }
        Ok(Some((dense(labels.len(), serials.len(), values)?, labels)))
    }
}

struct GramRow<'a> {
    line: u64,
    serial: Option<f64>,
    kernel: &'a [f64],
}

fn rows<'a>(block: &'a ParsedBlock, path: &'a Path) -> impl Iterator<Item = Result<GramRow<'a>>> {
    block.rows().zip(&block.lines).map(move |((indices, values), &line)| {
        let serial = (indices.first() == Some(&0)).then(|| values[0]);
        let skipped = usize::from(serial.is_some());
        match (1..).zip(&indices[skipped..]).find(|&(due, &index)| index != due) {
            None => Ok(GramRow { line, serial, kernel: &values[skipped..] }),
            Some((due, _)) => Err(fault(
                path,
                line,
                format!("index {due} is missing; a precomputed row has every value, even zeros"),
            )),
        }
    })
}

fn pick<'a>(kernel: &'a [f64], serials: &'a [u32]) -> impl Iterator<Item = f64> {
    serials.iter().map(|&serial| kernel[serial as usize - 1])
}

fn largest(serials: &[u32]) -> usize {
    serials.iter().max().map_or(0, |&serial| serial as usize)
}

fn too_short(len: usize, rows: usize, needed: usize) -> String {
    format!(
        "the precomputed row is too short: it is 1 x {len}, but the training matrix is {rows} x {needed}"
    )
}
