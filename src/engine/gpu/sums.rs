//! Scores on the device, as 64-bit integers, and the bounds on their errors.
//!
//! WGSL has no `f64`, and its compilers may reorder the steps that would keep a sum in two `f32`. Integers add
//! up exactly and in any order, so neither the cache nor the device's scheduling changes a bit.
//!
//! The value of rows i and j errs by at most `(relative_i + relative_j) · envelope_ij`. So beside its scores, each
//! target gets two more sums: of the envelopes times the coefficients' sizes, and of those times `relative_j`.

use std::rc::Rc;

use ndarray::s;
use wgpu::Buffer;

use crate::Result;
use crate::base::error::ensure;
use crate::base::memory;
use crate::engine::gpu::cache::LineCache;
use crate::engine::gpu::commands::{Commands, Download};
use crate::engine::gpu::formula::ULP;
use crate::engine::gpu::tiles::{Destinations, LineSpan, NO_LINE, Operand, Recorder};
use crate::engine::seam::{Combination, Scores};

/// The shader splits each term into whole units, which must fit an `i32` together, and steps of a unit.
const MOST_UNITS: f64 = (1u32 << 30) as f64;
const STEPS_IN_UNIT: f64 = (1u32 << 25) as f64;

/// The sums that bound the others' errors.
const BOUNDING_LANES: usize = 2;

/// The error of a term, beyond that of its value: two factors are rounded, and so are two products.
const SUMMATION: f64 = 4.0 * ULP;

/// Errors are declared to first order, which holds with this much to spare.
const HIGHER_ORDERS: f64 = 1.1;

/// The sources that go to the device together. At the most columns, their coordinates fill a buffer.
const MOST_SOURCES: usize = 2048;

/// What some changes add to the scores of some targets.
pub struct FixedSums {
    pub parts: Vec<SumsPart>,
    outputs: usize,
    /// A sum counts in this unit times its target's magnitude. The first change sets it.
    unit: f64,
    /// The most that any sum can have come to, over its target's magnitude.
    reach: f64,
    terms: usize,
    /// The parts of the two bounding sums that need no values, over the target's floor.
    floors: [f64; 2],
}

/// A run of the targets.
pub struct SumsPart {
    pub start: usize,
    pub targets: Rc<Operand>,
    /// Lanes × targets.
    pub sums: Buffer,
}

impl FixedSums {
    /// Zeros for some `rows` of the store, in runs that each lie in one piece.
    pub fn of_rows(recorder: &mut Recorder<'_>, rows: &[usize], outputs: usize) -> Result<Self> {
        let (all, row_bytes) = (recorder.rows, (outputs + BOUNDING_LANES) * size_of::<i64>());
        let runs = rows.chunk_by(|&a, &b| all.place(a).0 == all.place(b).0);
        let runs =
            runs.flat_map(|run| run.chunks((all.policy.gpu.buffer_bytes / row_bytes).max(1)));
        let runs = memory::try_collect(runs.map(|run| recorder.operand(run).map(Rc::new)))?;
        Self::new(&recorder.commands, runs, outputs)
    }

    /// Zeros for these `runs` of targets.
    pub fn new(commands: &Commands<'_>, runs: Vec<Rc<Operand>>, outputs: usize) -> Result<Self> {
        let mut end = 0;
        let parts = memory::collect(runs.into_iter().map(|targets| {
            let (start, len) = (end, targets.traits.len());
            end += len;
            let sums = commands.output(len * (outputs + BOUNDING_LANES) * size_of::<i64>());
            SumsPart { start, targets, sums }
        }))?;
        Ok(Self { parts, outputs, unit: 0.0, reach: 0.0, terms: 0, floors: [0.0; 2] })
    }

    /// What the last bit of a sum is worth, over its target's magnitude.
    pub fn step(&self) -> f64 {
        self.unit / STEPS_IN_UNIT
    }

    /// Adds a `change` in some rows of the store, and says whether there was room for it. There is for the first.
    pub fn add(
        &mut self,
        recorder: &mut Recorder<'_>,
        Combination { rows, amounts }: &Combination,
        mut cache: Option<&mut LineCache>,
    ) -> Result<bool> {
        let (all, sizes) = (recorder.rows, amounts.outer_iter());
        let sizes =
            memory::collect(sizes.map(|row| row.fold(0.0, |most: f64, c| most.max(c.abs()))))?;
        let weighted = || rows.iter().map(|&row| all.traits(row)).zip(&sizes);
        let reach: f64 = weighted().map(|(row, size)| size * row.error.magnitude).sum();
        let room = reach * all.policy.gpu.headroom;
        ensure!(
            room.is_finite(),
            Numerical,
            "the scores overflow on the GPU; scale the data, or lower C"
        );
        if reach == 0.0 {
            return Ok(true);
        }
        if self.unit == 0.0 {
            self.unit = (room / MOST_UNITS).max(f64::MIN_POSITIVE * STEPS_IN_UNIT);
        }
        if self.reach + reach > self.unit * MOST_UNITS {
            return Ok(false);
        }
        (self.reach, self.terms) = (self.reach + reach, self.terms + rows.len());
        for (row, size) in weighted() {
            self.floors[0] += size * row.floor;
            self.floors[1] += size * row.floor * row.error.relative;
        }

        let lines = match &mut cache {
            Some(cache) => cache.admit(rows)?,
            None => memory::filled((NO_LINE, false), rows.len())?,
        };
        let term_bytes = (1 + self.outputs + BOUNDING_LANES) * size_of::<u32>();
        let most = (all.policy.gpu.buffer_bytes / term_bytes).clamp(1, MOST_SOURCES);
        for is_filled in [true, false] {
            let chosen = memory::collect((0..rows.len()).filter(|&at| lines[at].1 == is_filled))?;
            for chosen in chosen.chunks(most) {
                let mut terms =
                    memory::with_capacity(chosen.len() * term_bytes / size_of::<u32>())?;
                for &at in chosen {
                    let size = if all.formula.is_of_distance() { sizes[at] } else { 0.0 };
                    let bounding = [size, size * all.traits(rows[at]).error.relative];
                    let coefficients = amounts.row(at).into_iter().chain(&bounding);
                    terms.push(lines[at].0);
                    terms.extend(coefficients.map(|c| ((c / self.unit) as f32).to_bits()));
                }
                let sources =
                    recorder.operand(&Vec::from_iter(chosen.iter().map(|&at| rows[at])))?;
                let sources = if is_filled { sources } else { recorder.pinned(sources)? };
                for SumsPart { start, targets, sums } in &self.parts {
                    let lines = cache.as_deref().map(|LineCache { buffer, len, .. }| LineSpan {
                        buffer,
                        len: *len,
                        start: *start,
                        is_filled,
                    });
                    recorder.tiles(
                        [&sources, targets],
                        Destinations { terms: &terms, lines, sums: Some(sums) },
                    )?;
                }
            }
        }
        Ok(true)
    }

    /// Copies for [`scores`](Self::scores).
    pub fn download(&self, commands: &mut Commands<'_>) -> Result<Vec<Download>> {
        memory::collect(self.parts.iter().map(|part| commands.download(&part.sums)))
    }

    /// Runs the `commands`, and returns the scores.
    pub fn finish(&self, commands: &mut Commands<'_>) -> Result<Scores> {
        let downloads = self.download(commands)?;
        commands.run()?;
        self.scores(commands, &downloads)
    }

    /// The scores in these `downloads`, whose `commands` have run.
    pub fn scores(&self, commands: &Commands<'_>, downloads: &[Download]) -> Result<Scores> {
        let len = self.parts.iter().map(|part| part.targets.traits.len()).sum();
        let mut scores = Scores::zeros(self.outputs, len)?;
        for (SumsPart { start, targets, .. }, download) in self.parts.iter().zip(downloads) {
            commands.read(download, |sums: &[i64]| {
                for (at, row) in targets.traits.iter().enumerate() {
                    let step = self.step() * row.error.magnitude;
                    let sum = |lane: usize| sums[lane * targets.traits.len() + at] as f64 * step;
                    let mut values = scores.values.slice_mut(s![.., start + at]);
                    values.indexed_iter_mut().for_each(|(lane, value)| *value = sum(lane));
                    // Each term is cut to a whole step, in each lane.
                    let cut = self.terms as f64 * step;
                    let [mass, of_sources] = [0, 1]
                        .map(|lane| sum(self.outputs + lane) + cut + row.floor * self.floors[lane]);
                    let bound = HIGHER_ORDERS
                        * ((row.error.relative + SUMMATION) * mass + of_sources + cut);
                    scores.bounds[start + at] = if bound.is_nan() { f64::INFINITY } else { bound };
                    scores.masses[start + at] = mass;
                }
            })?;
        }
        Ok(scores)
    }
}
