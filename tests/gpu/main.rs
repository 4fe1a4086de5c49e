//! The engine on a GPU, against the references that the engines on the processor are held to.

mod failures;
mod fits;
mod program;
mod values;

/// The suite `engine` has the references, and uses the parts of them that this one does not.
#[allow(dead_code)]
#[path = "../engine"]
mod references {
    pub mod cases;
    pub mod findings;
    pub mod formulas;
    pub mod functions;
    pub mod hard_data;
    pub mod kkt;
    pub mod optima;
    pub mod precise;
    pub mod support;
    pub mod threads_as_ranks;
}

use mercer::internal::{Overrides, Policy, Rung};
use references::*;

/// Has a few hundred rows take several buffers, of which only some stay on the device, and many submissions.
fn lower_limits(policy: &mut Policy) {
    let row_bytes = 4 * policy.cost;
    (policy.gpu.buffer_bytes, policy.gpu.resident_bytes) = (70 * row_bytes, 100 * row_bytes);
    policy.gpu.submission_work = 200_000;
}

/// Has them take the other routes of millions too: stretches of rounds, a cache, and scores that run out of room.
fn cramp(policy: &mut Policy) {
    if policy.rung == Rung::Gpu {
        lower_limits(policy);
        (policy.whole_rows, policy.largest_set, policy.patience) = (16, 64, 100);
        (policy.is_costly, policy.gpu.headroom) = (true, 4.0);
    }
}

fn forcing(policy: fn(&mut Policy)) -> Overrides {
    Overrides { policy: Some(policy), ..Overrides::default() }
}
