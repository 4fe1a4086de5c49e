//! A fit's rows or a model's support vectors on the device, in pieces that each fit one buffer.

use std::sync::Arc;

use wgpu::Buffer;

use crate::Result;
use crate::base::error::ensure;
use crate::base::memory;
use crate::base::profile::Counter;
use crate::base::threads::Pool;
use crate::engine::gpu::commands::Commands;
use crate::engine::gpu::device::Gpu;
use crate::engine::gpu::formula::{GpuFormula, RowTraits};
use crate::engine::policy::{Overrides, Policy};
use crate::engine::reference::Reference;

pub struct GpuRows {
    pub gpu: Arc<Gpu>,
    pub formula: GpuFormula,
    pub policy: Policy,
    /// The rows in a piece.
    pub piece_rows: usize,
    /// The first pieces, as many as the device has room for. The others' rows are sent whenever they are needed.
    resident: Vec<Buffer>,
    /// By row of the data, its place among the reference rows.
    places: Vec<usize>,
    /// By that place.
    traits: Vec<RowTraits>,
}

impl GpuRows {
    /// Uploads the `reference` rows.
    pub fn new(reference: Reference<'_>, overrides: Overrides, pool: Pool<'_>) -> Result<Self> {
        let (formula, gpu) = (GpuFormula::new(reference)?, Gpu::of_call(pool)?);
        let mut policy = Policy::for_gpu(formula.cost(), gpu.info.is_software()).with(overrides);
        policy.gpu.buffer_bytes = policy.gpu.buffer_bytes.min(gpu.largest_buffer);
        let row_bytes = formula.columns() * size_of::<f32>();
        let piece_rows = (policy.gpu.buffer_bytes / row_bytes).max(1);
        let mut places = memory::filled(0, reference.data.rows())?;
        reference.rows.iter().enumerate().for_each(|(place, &row)| places[row] = place);

        let bytes = &pool.monitor().profile.gpu.row_bytes;
        let mut commands = Commands::new(&gpu, policy.gpu.submission_work, bytes, pool);
        let (mut resident, mut traits) = (Vec::new(), memory::with_capacity(reference.rows.len())?);
        for (piece, rows) in reference.rows.chunks(piece_rows).enumerate() {
            let (coordinates, found) = formula.pack(&reference.data.pick(rows)?, pool)?;
            ensure!(
                found.iter().all(|row| row.error.relative.is_finite()),
                Numerical,
                "some rows are too large or too small for the GPU's single precision under this kernel; scale the data with the option `scale`, lower gamma or degree, or set device to cpu"
            );
            traits.extend(found);
            if resident.len() == piece
                && traits.len() * row_bytes <= policy.gpu.resident_bytes
                && let Some(buffer) = gpu.optional_buffer(rows.len() * row_bytes)?
            {
                commands.write(&buffer, &coordinates);
                commands.run()?;
                memory::push(&mut resident, buffer)?;
            }
        }
        Ok(Self { gpu, formula, policy, piece_rows, resident, places, traits })
    }

    /// Commands whose traffic counts as these `bytes`.
    pub fn commands<'a>(&'a self, bytes: &'a Counter, pool: Pool<'a>) -> Commands<'a> {
        Commands::new(&self.gpu, self.policy.gpu.submission_work, bytes, pool)
    }

    pub fn traits(&self, row: usize) -> RowTraits {
        self.traits[self.places[row]]
    }

    /// The piece that has `row`, and its place there.
    pub fn place(&self, row: usize) -> (usize, usize) {
        (self.places[row] / self.piece_rows, self.places[row] % self.piece_rows)
    }

    /// The buffer on the device that has all of `rows`, if there is one.
    pub fn buffer_of(&self, rows: &[usize]) -> Option<&Buffer> {
        let piece = self.place(*rows.first()?).0;
        self.resident.get(piece).filter(|_| rows.iter().all(|&row| self.place(row).0 == piece))
    }
}
