// Finds the rows that violate the optimality conditions most, from their pulls and the drift of their scores.
// `RankingRule` in seam.rs describes the rules. The merits only choose rows, so their errors need no bound.

const GROUPS = 0u;
const SIMPLEX = 1u;
const FROM_OWN_CLASS = 2u;

const WORKGROUP = 64u;
// Below any merit.
const NO_MERIT = -1e37;

struct Job {
    rows: u32,
    // The rows of the last working set.
    revised: u32,
    buckets: u32,
    rule: u32,
    outputs: u32,
    // The pulls that each row has.
    width: u32,
    // It differs from round to round, and so do the buckets.
    salt: u32,
    // What the last bit of a sum is worth, over its row's magnitude.
    step: f32,
}

struct Member {
    place: u32,
    offset: f32,
    inverse_magnitude: f32,
}

struct Nominee {
    row: u32,
    merit: f32,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage> members: array<Member>;
// Outputs × rows, each as a low and a high word.
@group(0) @binding(2) var<storage> sums: array<vec2u>;
// The revised rows, and then the bits of their new pulls.
@group(0) @binding(3) var<storage> revisions: array<u32>;
@group(0) @binding(4) var<storage, read_write> pulls: array<f32>;
// For each revised row, and then for each bucket of each queue: a row, its merit, and its sums.
@group(0) @binding(5) var<storage, read_write> reports: array<vec2u>;

var<workgroup> nominees: array<Nominee, WORKGROUP>;

fn report(index: u32, nominee: Nominee) {
    let start = index * (job.outputs + 1u);
    reports[start] = vec2(nominee.row, bitcast<u32>(nominee.merit));
    for (var output = 0u; output < job.outputs; output++) {
        reports[start + 1u + output] = sums[output * job.rows + nominee.row];
    }
}

// How far a score has moved in this stretch.
fn drift(row: u32, output: u32) -> f32 {
    let sum = sums[output * job.rows + row];
    let steps = f32(bitcast<i32>(sum.y)) * 4294967296.0 + f32(sum.x);
    return steps * job.step / members[row].inverse_magnitude;
}

fn merit(row: u32, queue: u32) -> f32 {
    let first = row * job.width;
    if job.rule == GROUPS {
        return pulls[first + queue] + select(-1.0, 1.0, queue % 2u == 1u) * drift(row, 0u);
    }
    var rise = NO_MERIT;
    var fall = NO_MERIT;
    var total = 0.0;
    for (var output = 0u; output < job.outputs; output++) {
        let moved = drift(row, output);
        rise = max(rise, pulls[first + 2u * output] + moved);
        fall = max(fall, pulls[first + 2u * output + 1u] - moved);
        total += moved;
    }
    if job.rule == SIMPLEX {
        return rise + fall;
    }
    var base = total / f32(job.outputs);
    if job.rule == FROM_OWN_CLASS {
        base = drift(row, u32(pulls[first + 2u * job.outputs]));
    }
    return max(rise - base, fall + base);
}

// Each thread gives one row of the last working set its new pulls, and reports its sums.
@compute @workgroup_size(WORKGROUP)
fn revise(@builtin(global_invocation_id) id: vec3u) {
    if id.x < job.revised {
        let row = revisions[id.x];
        for (var at = 0u; at < job.width; at++) {
            pulls[row * job.width + at] = bitcast<f32>(revisions[job.revised + id.x * job.width + at]);
        }
        report(id.x, Nominee(row, NO_MERIT));
    }
}

// Each workgroup reports the worst row of one bucket in one queue. A bucket has one row of each run, at an
// irregular place, so that no period in the data is mirrored.
@compute @workgroup_size(WORKGROUP)
fn nominate(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var worst = Nominee(0u, NO_MERIT);
    for (var run = thread; run * job.buckets < job.rows; run += WORKGROUP) {
        let turn = ((run * job.salt + run * run) * 0x9e3779b9u) >> 16u;
        let row = run * job.buckets + (group.x + turn) % job.buckets;
        if row < job.rows {
            let own = merit(row, group.y);
            if own > worst.merit {
                worst = Nominee(row, own);
            }
        }
    }
    nominees[thread] = worst;
    workgroupBarrier();
    if thread == 0u {
        for (var other = 1u; other < WORKGROUP; other++) {
            if nominees[other].merit > worst.merit {
                worst = nominees[other];
            }
        }
        report(job.revised + group.y * job.buckets + group.x, worst);
    }
}
