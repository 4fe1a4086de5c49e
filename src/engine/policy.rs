//! The tuning constants. They decide how soon a fit ends, and never where.

use serde::{Deserialize, Serialize};

use crate::base::threads::Work;

/// The kinds of engine, cheapest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rung {
    /// Tiles of `f32` on a GPU. It is below the default, so it is used only when asked for.
    Gpu,
    /// Tiles of small integers.
    #[default]
    Integer,
    /// Tiles of 16-bit integers, to which the rows are rounded.
    Dithered,
    /// Tiles of `f32`.
    Single,
    /// Tiles of `f64`.
    Double,
    /// The plain formulas, in double-double arithmetic.
    Plain,
}

/// How a test forces the engines' hand.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overrides {
    /// No cheaper engine is used.
    pub lowest: Rung,
    /// Edits every engine's policy.
    pub policy: Option<fn(&mut Policy)>,
}

/// How an engine is best used.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Policy {
    /// The kind of engine.
    pub rung: Rung,
    /// The work of one value.
    pub cost: Work,
    /// Whether several solvers may use the engine at once.
    pub is_concurrent: bool,
    /// About the relative error of the worst rows' values. It only steers, so it need be no bound.
    pub precision: f64,

    /// Up to this many rows, an engine below `f64` would save less than checking it costs.
    pub small_rows: usize,
    /// From this many rows, rounding them to 16 bits saves more than the refinement costs.
    pub dithered_rows: usize,
    /// From this many rows, looking for equal ones is a small part of a fit.
    pub merged_rows: usize,
    /// Up to this many rows in all, problems over parts of them share one matrix, as each would spend
    /// longer on packing its rows than on solving.
    pub shared_rows: usize,
    /// A matrix of up to this many rows stays near the processor, so even cheap values are worth keeping.
    pub near_rows: usize,
    /// Whether a value is quicker to keep than to compute again.
    pub is_costly: bool,
    /// Whether a value is quicker even to pick from a long row in main memory.
    pub gathers: bool,

    /// Up to this many rows are one working set.
    pub whole_rows: usize,
    /// The most rows in a working set, whose block should fit in the L2 or L3 cache.
    pub largest_set: usize,
    /// A working set has this many times the root of the rows, for a near matrix and for a larger one.
    /// Smaller sets move fewer rows by mistake, and each row that moves has to be computed.
    pub set_factors: [f64; 2],
    /// Past this many iterations a row, a problem has proved hard, and its working sets grow to double.
    pub hard_iterations: f64,
    /// How a working set is solved while other rows are still to move. Precision is then wasted, and
    /// overshooting anticipates them.
    pub partial: Effort,
    /// How it is solved if it has all the rows.
    pub complete: Effort,

    /// From this many rows, a solve starts from that of a sample. Otherwise the first rounds would choose
    /// among violators that are nearly all false, and pay for their long rows.
    pub sampled_rows: usize,
    /// That sample has one row in this many.
    pub sample_step: usize,
    /// It is solved down to this share of its first violation.
    pub sample_looseness: f64,
    /// If at least this share of its support vectors is at its bounds, every row goes straight to the bound
    /// that the sample's scores point to.
    pub bounded_share: f64,
    /// The rows nearest the margin are then solved first, down to that looseness again. They are as many as
    /// these multiples of all the support vectors and of the sample's free ones.
    pub band: [f64; 2],

    /// Setting rows aside is considered once in this many rounds, as it takes a pass over them.
    pub shrinking_period: u64,
    /// Rows are set aside if at most this share remains, of a near matrix and of a larger one. Values
    /// computed for the narrow matrix are computed again for the wide one.
    pub shrinking_shares: [f64; 2],
    /// The rest are solved down to this share of the violation, before all rows are looked at again.
    pub shrinking_looseness: f64,

    /// If more than this share remains, their scores are kept, and not computed again with the others'.
    pub kept_share: f64,
    /// That takes this many support vectors, as with fewer, bounding a round costs as much as its values.
    pub kept_support: usize,

    /// A bound that needs no values is used if it adds at most these shares of the scores' size, in one
    /// round and in all. It only sends a few more rows near the margin to be scored again.
    pub coarse_bounds: [f64; 2],
    /// Rounds aim at this share of the tolerance, which leaves the rest for the scores' errors.
    pub target: f64,
    /// Until they are first corrected, the scores are not worth solving to below this many tolerances.
    pub first_target: f64,
    /// Rounds go on instead of the certificate, if the scores' errors leave them this share of the tolerance.
    pub least_room: f64,
    /// After this many iterations a row, rounding is taken to be what holds an engine back.
    pub patience: u64,
    /// How many refinements may fail to halve the violation before the engine is given up.
    pub refinements: usize,

    /// How the solvers for a linear kernel are best used.
    pub linear: LinearPolicy,
    /// How a GPU is best used.
    pub gpu: GpuPolicy,
}

/// The tuning constants of the engine on a GPU.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GpuPolicy {
    /// Rows and scores are cut into buffers of at most this many bytes, which every GPU allows.
    pub buffer_bytes: usize,
    /// At most this many bytes of rows stay on the device. So do no more than it has room for.
    pub resident_bytes: usize,
    /// The most work between two waits. A slow laptop does it in a tenth of a second, which leaves a
    /// desktop's watchdog content and Ctrl-C prompt.
    pub submission_work: Work,
    /// Scores have room for changes of this many times a stretch's first. More would leave them fewer digits.
    pub headroom: f64,
    /// A stretch of rounds ends at this share of its first violation, so that rows can be set aside.
    pub looseness: f64,
}

/// The tuning constants of the solvers that keep a linear function as weights.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LinearPolicy {
    /// Up to this many rows, the kernel's own solver has all the values at hand, and is as quick.
    pub rows: usize,
    /// Coordinate descent is expected to take this many passes, and this many more for each unit of C times
    /// the rows' mean square. Newton's method is used if that would cost less.
    pub passes: [f64; 2],
    /// The kernel's own solver is expected to take the work of this many passes, and this many more for each
    /// row. It does the job if that is less than either would take, or once coordinate descent has taken it.
    pub kernel_passes: [f64; 2],
    /// Newton's method may take this many times as much, as it alone is not slowed by a large C.
    pub newton_allowance: f64,
    /// A coordinate is set aside once it is this share of the violation away from violating.
    pub margin: f64,
    /// The others are solved down to this share of the violation, before all are looked at again.
    pub looseness: f64,
    /// The last phase aims at this share of the target.
    pub last_aim: f64,
    /// Under a hinge, a coordinate goes this many times as far as would be best were nothing else to move.
    pub relaxation: f64,
    /// The offset moves as the weight of a constant column with this share of the rows' mean square. A
    /// larger one settles it sooner, and shortens every step.
    pub penalty: f64,
    /// Newton's method narrows the hinges' rounded corners by this factor at a time.
    pub narrowing: f64,
    /// It does so once a step moves no score by this share of their width.
    pub settled: f64,
    /// Its steps follow only the rows within this many widths of their corners.
    pub reach: f64,
}

/// How far a working set is solved.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Effort {
    /// Down to this share of the whole problem's violation.
    pub looseness: f64,
    /// In at most this many iterations a member.
    pub sweeps: u64,
    /// Each step goes this many times as far as would be best were nothing else to move.
    pub relaxation: f64,
}

/// Reading a value from the cache takes about this much work in order, with its share of page faults.
const WORTH_CACHING: Work = 64;

/// And about this much out of order.
const WORTH_GATHERING: Work = 400;

impl Policy {
    /// The policy of a processor on which one value is `cost`. Values that `add_up`, as a linear
    /// kernel's do, are hardly needed one by one.
    pub(super) fn for_processor(rung: Rung, cost: Work, adds_up: bool, precision: f64) -> Self {
        let is_costly = cost >= WORTH_CACHING && !adds_up;
        Self {
            rung,
            cost,
            is_concurrent: true,
            precision,
            small_rows: 128,
            dithered_rows: 1000,
            merged_rows: 4096,
            shared_rows: 256,
            near_rows: 2048,
            is_costly,
            gathers: cost >= WORTH_GATHERING,
            whole_rows: 512,
            largest_set: 768,
            set_factors: [4.0, 3.0],
            hard_iterations: 8.0,
            partial: Effort { looseness: 0.1, sweeps: 20, relaxation: 1.4 },
            complete: Effort { looseness: 1e-4, sweeps: 1000, relaxation: 1.0 },
            sampled_rows: if is_costly { usize::MAX } else { 4000 },
            sample_step: 4,
            sample_looseness: 0.2,
            bounded_share: 0.7,
            band: [0.3, 8.0],
            shrinking_period: 4,
            shrinking_shares: [0.25, if is_costly { 0.25 } else { 0.6 }],
            shrinking_looseness: if is_costly { 0.03 } else { 0.15 },
            kept_share: if is_costly { 1.0 } else { 0.2 },
            kept_support: 500,
            coarse_bounds: [0.004, 0.03],
            target: 0.9,
            first_target: if rung == Rung::Dithered { 5.0 } else { 0.9 },
            least_room: 0.25,
            patience: if rung < Rung::Double { 1000 } else { u64::MAX },
            refinements: if rung < Rung::Double { 2 } else { 5 },
            linear: LinearPolicy {
                rows: 512,
                passes: [20.0, 8.0],
                kernel_passes: [20.0, 0.02],
                newton_allowance: 3.0,
                margin: 0.1,
                looseness: 0.05,
                last_aim: 0.8,
                relaxation: 1.3,
                penalty: 0.05,
                narrowing: 0.3,
                settled: 0.3,
                reach: 3.0,
            },
            gpu: GpuPolicy {
                buffer_bytes: 128 << 20,
                resident_bytes: usize::MAX,
                submission_work: Work::try_from(1u64 << 33).unwrap_or(Work::MAX),
                headroom: 1024.0,
                looseness: 0.25,
            },
        }
    }

    /// The policy of a GPU on which one value is `cost`. Every round waits for it, so rounds are large.
    #[cfg(feature = "gpu")]
    pub(super) fn for_gpu(cost: Work, is_software: bool) -> Self {
        /// A software device is at least this many times slower than a slow GPU.
        const SLOWDOWN: Work = 64;
        let usual = Self::for_processor(Rung::Gpu, cost, false, f32::EPSILON.into());
        let submission_work = usual.gpu.submission_work / if is_software { SLOWDOWN } else { 1 };
        Self {
            small_rows: 0,
            largest_set: 1024,
            set_factors: [6.0; 2],
            // Each of its rounds is a whole stretch.
            shrinking_period: 1,
            // It is tried even where `f32` is unlikely to reach the tolerance, so it must leave the processor
            // most of the usual limit on iterations.
            patience: 300,
            gpu: GpuPolicy { submission_work, ..usual.gpu },
            ..usual
        }
    }

    pub(super) fn with(mut self, overrides: Overrides) -> Self {
        overrides.policy.inspect(|edit| edit(&mut self));
        self
    }

    /// The one of a `pair` of settings that is for a matrix of so many `rows`.
    pub(crate) fn for_rows(&self, pair: [f64; 2], rows: usize) -> f64 {
        pair[usize::from(rows > self.near_rows)]
    }

    /// Whether the worst rows' values keep enough digits for the engine to be worth trying.
    pub(crate) fn is_fine_enough(&self) -> bool {
        self.precision <= 1e-4
    }

    /// Whether values are likely to be fine enough to steer to `tolerance`, with coefficients and values
    /// of up to these `sizes`. The certificate mends a wrong guess, at a cost in time.
    pub(crate) fn can_steer(&self, sizes: [f64; 2], tolerance: f64) -> bool {
        /// Beyond these sizes, products come near the ends of `f32`'s range.
        const RANGE: std::ops::Range<f64> = 1e-12..1e12;
        /// Refinement soon removes an error in one term of up to this many tolerances.
        const REFINABLE: f64 = 100.0;
        /// A score is taken to be at least this large, for what rounding it does to a working set.
        const LEAST_SCORE: f64 = 100.0;
        let term = sizes[0] * sizes[1];
        let is_fine = term * self.precision <= REFINABLE * tolerance
            && term.max(LEAST_SCORE) * f64::from(f32::EPSILON) <= tolerance / 2.0;
        // A GPU was asked for, so it goes as far as it can.
        self.rung >= Rung::Double
            || sizes.iter().all(|size| RANGE.contains(size)) && (is_fine || self.rung == Rung::Gpu)
    }
}
