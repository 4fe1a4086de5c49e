//! Dispatching `tile.wgsl`: the values of some sources with some targets.

use wgpu::Buffer;

use crate::Result;
use crate::base::memory;
use crate::base::profile::Counter;
use crate::base::ranges::pieces;
use crate::base::threads::{Pool, Work};
use crate::data::Row;
use crate::engine::gpu::commands::Commands;
use crate::engine::gpu::formula::RowTraits;
use crate::engine::gpu::rows::GpuRows;
use crate::engine::reference::Store;

/// The sources and the targets of one workgroup.
const SIDE: usize = 64;

/// Every GPU takes this many workgroups in each direction.
const MOST_WORKGROUPS: usize = 65_535;

/// The work of adding one value to one sum.
const TERM: Work = 12;

/// A term's line, if its values are not kept.
pub const NO_LINE: u32 = u32::MAX;

/// Records commands about the rows of one engine.
pub struct Recorder<'a> {
    pub rows: &'a GpuRows,
    pub commands: Commands<'a>,
    store: &'a dyn Store,
}

/// The rows on one side of some tiles.
pub struct Operand {
    pub traits: Vec<RowTraits>,
    /// A `Member` for each, as the shaders have it.
    pub members: Buffer,
    home: Home,
}

/// Where an operand's coordinates are.
enum Home {
    Device(Buffer),
    /// In these rows of the store.
    Host(Vec<usize>),
}

/// What becomes of some tiles' values.
pub struct Destinations<'a> {
    /// For each source, the line that holds its values, and then the bits of its coefficient in each sum.
    pub terms: &'a [u32],
    pub lines: Option<LineSpan<'a>>,
    /// Sums × targets.
    pub sums: Option<&'a Buffer>,
}

/// The targets' place in some lines of values.
#[derive(Clone, Copy)]
pub struct LineSpan<'a> {
    pub buffer: &'a Buffer,
    /// The values in a line, and the first that is the targets'.
    pub len: usize,
    pub start: usize,
    /// Whether the values are there already.
    pub is_filled: bool,
}

impl<'a> Recorder<'a> {
    /// Its traffic counts as these `bytes`.
    pub fn new(
        rows: &'a GpuRows,
        store: &'a dyn Store,
        bytes: &'a Counter,
        pool: Pool<'a>,
    ) -> Self {
        Self { rows, commands: rows.commands(bytes, pool), store }
    }

    /// Some `rows` of the store.
    pub fn operand(&mut self, rows: &[usize]) -> Result<Operand> {
        let all = self.rows;
        let traits = memory::collect(rows.iter().map(|&row| all.traits(row)))?;
        match all.buffer_of(rows) {
            Some(piece) => {
                self.listed(traits, |at| all.place(rows[at]).1, Home::Device(piece.clone()))
            }
            None => self.listed(traits, |at| at, Home::Host(memory::copied(rows)?)),
        }
    }

    /// Some `rows` that the store lacks.
    pub fn new_rows(&mut self, rows: &[Row<'_>]) -> Result<Operand> {
        let (coordinates, traits) = self.rows.formula.pack(rows, self.commands.pool)?;
        let home = Home::Device(self.commands.upload(&coordinates));
        self.listed(traits, |at| at, home)
    }

    fn listed(
        &mut self,
        traits: Vec<RowTraits>,
        place: impl Fn(usize) -> usize,
        home: Home,
    ) -> Result<Operand> {
        let members = memory::collect(traits.iter().enumerate().map(|(at, row)| {
            [place(at) as u32, row.offset.to_bits(), (row.error.magnitude.recip() as f32).to_bits()]
        }))?;
        Ok(Operand { members: self.commands.upload(&members), traits, home })
    }

    /// Sends the coordinates of `operand` once and for all, unless they are on the device.
    pub fn pinned(&mut self, operand: Operand) -> Result<Operand> {
        Ok(Operand { home: Home::Device(self.coordinates(&operand)?), ..operand })
    }

    fn coordinates(&mut self, operand: &Operand) -> Result<Buffer> {
        match &operand.home {
            Home::Device(buffer) => Ok(buffer.clone()),
            Home::Host(rows) => {
                let packed = self.rows.formula.pack(&self.store.pick(rows)?, self.commands.pool)?;
                Ok(self.commands.upload(&packed.0))
            }
        }
    }

    /// Takes the values of `sources` with `targets` to their destinations.
    pub fn tiles(
        &mut self,
        [sources, targets]: [&Operand; 2],
        Destinations { terms, lines, sums }: Destinations<'_>,
    ) -> Result<()> {
        let GpuRows { gpu, formula, policy, .. } = self.rows;
        let [height, width] = [sources, targets].map(|side| side.traits.len());
        let (lanes, terms) = (terms.len() / height - 1, self.commands.upload(terms));
        let unused = LineSpan { buffer: &gpu.nothing, len: 0, start: 0, is_filled: false };
        let (lines, mut cost) = (lines.unwrap_or(unused), 1 + TERM * lanes);
        let mut coordinates = [gpu.nothing.clone(), gpu.nothing.clone()];
        if !lines.is_filled {
            coordinates = [self.coordinates(sources)?, self.coordinates(targets)?];
            cost += policy.cost;
            self.commands.pool.monitor().profile.kernel_values.add(height * width);
        }
        let buffers = [
            &coordinates[0],
            &coordinates[1],
            &sources.members,
            &targets.members,
            &terms,
            lines.buffer,
            sums.unwrap_or(&gpu.nothing),
        ];
        let (quads, degree) = (formula.columns() / 4, formula.degree as usize);
        let most = policy.gpu.submission_work.div_ceil(SIDE * height * cost).min(MOST_WORKGROUPS);
        for span in pieces(0..width, most * SIDE) {
            let is_filled = usize::from(lines.is_filled);
            let job = [
                height,
                width,
                span.start,
                quads,
                degree,
                lanes,
                lines.len,
                lines.start,
                is_filled,
                0,
            ];
            self.commands.dispatch(
                formula.shader(),
                (&job.map(|word| word as u32), &buffers),
                [span.len(), height].map(|rows| rows.div_ceil(SIDE)),
                span.len() * height * cost,
            )?;
        }
        Ok(())
    }
}
