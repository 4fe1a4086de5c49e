//! Finding violators on the device, with `shortlist.wgsl`.
//!
//! The rows are dealt into buckets, afresh in each round, and every bucket names its worst. That takes one pass
//! and no sorting. It always finds the very worst, and with a few times more buckets than are needed, it finds
//! most of the next.

use ndarray::Array2;
use wgpu::Buffer;

use crate::Result;
use crate::base::memory;
use crate::base::threads::Work;
use crate::engine::gpu::commands::Commands;
use crate::engine::gpu::device::Shader;
use crate::engine::gpu::sums::FixedSums;
use crate::engine::seam::{Pulls, RankingRule};

/// WGSL need have no infinity, so this stands for a pull that a bound forbids. A merit below a tenth of it has one.
const FORBIDDEN: f64 = -1e30;

/// The threads in a workgroup.
const WORKGROUP: usize = 64;

/// The work of looking at one pull.
const LOOK: Work = 100;

pub struct Shortlister {
    /// The number of the ranking in the shader.
    rule: usize,
    pub outputs: usize,
    /// A row's pulls, and the queues of violators.
    width: usize,
    queues: usize,
    /// For each part of the sums, its rows' pulls.
    pulls: Vec<Buffer>,
    round: usize,
}

impl Shortlister {
    pub fn new(ranking: RankingRule) -> Self {
        let (rule, outputs, width, queues) = match ranking {
            RankingRule::Groups(groups) => (0, 1, 2 * groups, 2 * groups),
            RankingRule::Simplex(classes) => (1, classes, 2 * classes, 1),
            RankingRule::FromOwnClass(classes) => (2, classes, 2 * classes + 1, 1),
            RankingRule::FromMean(classes) => (3, classes, 2 * classes, 1),
        };
        Self { rule, outputs, width, queues, pulls: Vec::new(), round: 0 }
    }

    /// Uploads the `pulls` of all the targets of `sums`.
    pub fn begin(
        &mut self,
        commands: &mut Commands<'_>,
        sums: &FixedSums,
        pulls: Pulls<'_>,
    ) -> Result<()> {
        for part in &sums.parts {
            let rows = part.start..part.start + part.targets.traits.len();
            let buffer = commands.upload(&self.encode(rows, pulls)?);
            memory::push(&mut self.pulls, buffer)?;
        }
        Ok(())
    }

    fn encode(
        &self,
        rows: impl ExactSizeIterator<Item = usize>,
        pulls: Pulls<'_>,
    ) -> Result<Vec<u32>> {
        let (mut words, mut own) = (memory::with_capacity(rows.len() * self.width)?, Vec::new());
        for row in rows {
            own.clear();
            own.resize(self.width, f64::NEG_INFINITY);
            pulls(row, &mut own);
            words.extend(
                own.iter().map(|pull| (pull.clamp(FORBIDDEN, -FORBIDDEN) as f32).to_bits()),
            );
        }
        Ok(words)
    }

    /// Runs the `commands`, and does the rest of [`advance`](crate::engine::seam::Stretch::advance).
    pub fn renew(
        &mut self,
        (commands, sums): (&mut Commands<'_>, &FixedSums),
        (members, pulls): (&[usize], Pulls<'_>),
        count: usize,
        drifts: &mut Array2<f64>,
    ) -> Result<Vec<usize>> {
        self.round += 1;
        // A report has a row, its merit, and the two halves of each of its sums.
        let (report_len, mut downloads) = (2 + 2 * self.outputs, Vec::new());
        for (part, all_pulls) in sums.parts.iter().zip(&self.pulls) {
            let (start, len) = (part.start, part.targets.traits.len());
            let [first, end] =
                [start, start + len].map(|edge| members.partition_point(|&row| row < edge));
            let members = &members[first..end];
            let mut revisions = memory::collect(members.iter().map(|&row| (row - start) as u32))?;
            memory::append(&mut revisions, &self.encode(members.iter().copied(), pulls)?)?;
            let buckets = (count * len).div_ceil(drifts.ncols()).min(len);
            let reports = members.len() + buckets * self.queues;
            let (revisions, reports) = (
                commands.upload(&revisions),
                commands.output(reports * report_len * size_of::<u32>()),
            );

            let step = (sums.step() as f32).to_bits() as usize;
            let job = [
                len,
                members.len(),
                buckets,
                self.rule,
                self.outputs,
                self.width,
                self.round,
                step,
            ];
            let buffers = [&part.targets.members, &part.sums, &revisions, all_pulls, &reports];
            let bindings = (&job.map(|word| word as u32)[..], &buffers[..]);
            if !members.is_empty() {
                commands.dispatch(
                    Shader::Revise,
                    bindings,
                    [members.len().div_ceil(WORKGROUP), 1],
                    0,
                )?;
            }
            commands.dispatch(
                Shader::Nominate,
                bindings,
                [buckets, self.queues],
                LOOK * len * self.width,
            )?;
            memory::push(&mut downloads, (commands.download(&reports), members.len(), buckets))?;
        }
        commands.run()?;

        let mut queues = vec![Vec::new(); self.queues];
        for (part, (download, revised, buckets)) in sums.parts.iter().zip(downloads) {
            commands.read(&download, |words: &[u32]| {
                for (at, report) in words.chunks_exact(report_len).enumerate() {
                    let (row, merit) = (report[0] as usize, f32::from_bits(report[1]));
                    let Some(traits) = part.targets.traits.get(row) else { continue };
                    let step = sums.step() * traits.error.magnitude;
                    for (output, &[low, high]) in report[2..].as_chunks().0.iter().enumerate() {
                        let sum = i64::from(high) << 32 | i64::from(low);
                        drifts[(output, part.start + row)] = sum as f64 * step;
                    }
                    if at >= revised && f64::from(merit) > FORBIDDEN / 10.0 {
                        queues[(at - revised) / buckets].push((merit, part.start + row));
                    }
                }
            })?;
        }
        // The worst of each queue take turns.
        queues.iter_mut().for_each(|queue| queue.sort_by(|a, b| b.0.total_cmp(&a.0)));
        let in_turn = |rank| queues.iter().filter_map(move |queue| queue.get(rank));
        memory::collect((0..count).flat_map(in_turn).map(|&(_, row)| row))
    }
}
