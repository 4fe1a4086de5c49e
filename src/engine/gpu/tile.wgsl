// One tile of a kernel's values, of 64 sources with 64 targets, and its share of the targets' sums.
//
// The 256 threads stage 16 columns of all those rows at a time, and each keeps the 4 × 4 sums of its own pairs in
// registers. The finished values take the place of the staged columns. Then each thread adds up one target's terms
// in one lane, as integers. formula.rs bounds the errors of the values, and sums.rs those of the sums.

override PAIRING: u32;
const PRODUCT = 0u;
const SQUARED_DISTANCE = 1u;
const ABSOLUTE_DISTANCE = 2u;
const CHI_SQUARED_DISTANCE = 3u;
const HARMONIC_MEAN = 4u;
const MINIMUM = 5u;
const GAUSSIAN = 6u;

override LINK: u32;
const POWER = 0u;
const TANH = 1u;
const TANIMOTO = 2u;
const EXP = 3u;
const EXP_OF_ROOT = 4u;

const SIDE = 64u;
const NO_LINE = 0xffffffffu;
// The last two lanes sum the values' envelopes, which bound the others' errors.
const BOUNDING_LANES = 2u;
// A unit has 2^25 steps, so the steps of a tile's 64 terms fit an i32.
const STEP_BITS = 25u;
// A divisor or a root's argument is no smaller, which keeps it a normal number.
const TINY = vec4(1e-37);
// Past this exponent a value counts for nothing.
const LAST_EXPONENT = vec4(120.0);
const LN_2 = 0.6931471805599453;

struct Job {
    sources: u32,
    targets: u32,
    // The first target of this dispatch.
    first: u32,
    // A row's coordinates, in fours.
    quads: u32,
    degree: u32,
    // The sums that each target has.
    lanes: u32,
    line_len: u32,
    line_start: u32,
    // Whether the values are to be read from the lines.
    is_filled: u32,
    // Always 0, which the compiler cannot know.
    zero: u32,
}

struct Member {
    // Its row among the coordinates.
    place: u32,
    offset: f32,
    inverse_magnitude: f32,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage> source_coordinates: array<vec4f>;
@group(0) @binding(2) var<storage> target_coordinates: array<vec4f>;
@group(0) @binding(3) var<storage> sources: array<Member>;
@group(0) @binding(4) var<storage> targets: array<Member>;
// For each source, its line, and the bits of its coefficient in each lane.
@group(0) @binding(5) var<storage> terms: array<u32>;
@group(0) @binding(6) var<storage, read_write> lines: array<f32>;
// Lanes × targets, each as a low and a high word.
@group(0) @binding(7) var<storage, read_write> sums: array<atomic<u32>>;

// First 4 quads × 64 rows of the sources, and the same of the targets. Later 64 sources × 16 fours of targets.
var<workgroup> stage: array<vec4f, 1024>;
const STAGED_TARGETS = 256u;

// The same number, but no sum or product can be fused or reordered across this.
fn sealed(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) ^ job.zero);
}

fn sealed_four(x: vec4f) -> vec4f {
    return vec4(sealed(x.x), sealed(x.y), sealed(x.z), sealed(x.w));
}

// The sum of the pairing over four columns.
fn pair(x: vec4f, z: vec4f) -> f32 {
    let difference = x - z;
    let ones = vec4(1.0);
    switch PAIRING {
        case PRODUCT: { return dot(x, z); }
        case SQUARED_DISTANCE: { return dot(difference, difference); }
        case ABSOLUTE_DISTANCE: { return dot(abs(difference), ones); }
        case CHI_SQUARED_DISTANCE: { return dot(difference, difference / max(x + z, TINY)); }
        case HARMONIC_MEAN: { return dot(x + x, z / max(x + z, TINY)); }
        case MINIMUM: { return dot(min(x, z), ones); }
        case GAUSSIAN, default: { return dot(decay(difference * difference) - ones, ones); }
    }
}

fn pair_with_four(x: vec4f, z: mat4x4f) -> vec4f {
    return vec4(pair(x, z[0]), pair(x, z[1]), pair(x, z[2]), pair(x, z[3]));
}

fn decay(exponent: vec4f) -> vec4f {
    return exp2(-min(exponent, LAST_EXPONENT));
}

// The values of four pairs of rows, from their sums and the sums of their offsets.
fn link(sum: vec4f, offsets: vec4f) -> vec4f {
    switch LINK {
        case POWER: {
            var power = vec4(1.0);
            for (var bit = 32u - countLeadingZeros(job.degree); bit > 0u; bit--) {
                power *= power;
                if ((job.degree >> (bit - 1u)) & 1u) == 1u {
                    power *= sum + offsets;
                }
            }
            return power;
        }
        case TANH: {
            let small = decay(abs(sum + offsets) * (2.0 / LN_2));
            return sign(sum + offsets) * (1.0 - small) / (1.0 + small);
        }
        case TANIMOTO: { return sum / max(offsets - sum, TINY); }
        case EXP: { return decay(sum); }
        case EXP_OF_ROOT, default: {
            let distance = min(sqrt(max(sum, TINY)), LAST_EXPONENT);
            let r = distance * LN_2;
            let linear = select(0.0, 1.0, job.degree >= 1u);
            let quadratic = select(0.0, 1.0 / 3.0, job.degree >= 2u);
            return decay(distance) * (1.0 + r * (linear + r * quadratic));
        }
    }
}

// Four staged rows, which are 16 apart so that neighbouring threads read neighbouring words.
fn staged_four(first: u32) -> mat4x4f {
    return mat4x4(stage[first], stage[first + 16u], stage[first + 32u], stage[first + 48u]);
}

// The sums of this thread's four sources, each with its four targets. The tile's first target and source are at
// `corner`. Rows past the end repeat the last.
fn sum_pairings(corner: vec2u, thread: u32) -> mat4x4f {
    let loaded = thread / 4u;
    let source_start = sources[min(corner.y + loaded, job.sources - 1u)].place * job.quads;
    let target_start = targets[min(corner.x + loaded, job.targets - 1u)].place * job.quads;
    let slot = thread % 4u * SIDE + loaded % 4u * 16u + loaded / 4u;
    var total = mat4x4f();
    for (var first = 0u; first < job.quads; first += 4u) {
        let quad = min(first + thread % 4u, job.quads - 1u);
        stage[slot] = source_coordinates[source_start + quad];
        stage[STAGED_TARGETS + slot] = target_coordinates[target_start + quad];
        workgroupBarrier();
        var run = mat4x4f();
        for (var at = 0u; at < min(4u, job.quads - first) * SIDE; at += SIDE) {
            let x = staged_four(at + thread / 16u);
            let z = staged_four(STAGED_TARGETS + at + thread % 16u);
            run += mat4x4(
                pair_with_four(x[0], z),
                pair_with_four(x[1], z),
                pair_with_four(x[2], z),
                pair_with_four(x[3], z),
            );
        }
        total += mat4x4(sealed_four(run[0]), sealed_four(run[1]), sealed_four(run[2]), sealed_four(run[3]));
        workgroupBarrier();
    }
    return total;
}

// Stages the values of this thread's pairs.
fn compute_values(corner: vec2u, thread: u32) {
    let total = sum_pairings(corner, thread);
    let own = corner + 4u * vec2(thread % 16u, thread / 16u);
    let columns = min(own.x + vec4(0u, 1u, 2u, 3u), vec4(job.targets - 1u));
    let rows = min(own.y + vec4(0u, 1u, 2u, 3u), vec4(job.sources - 1u));
    let offsets = vec4(
        targets[columns.x].offset,
        targets[columns.y].offset,
        targets[columns.z].offset,
        targets[columns.w].offset,
    );
    let slot = thread / 16u * SIDE + thread % 16u;
    stage[slot] = link(total[0], offsets + sources[rows.x].offset);
    stage[slot + 16u] = link(total[1], offsets + sources[rows.y].offset);
    stage[slot + 32u] = link(total[2], offsets + sources[rows.z].offset);
    stage[slot + 48u] = link(total[3], offsets + sources[rows.w].offset);
}

fn line_of(source: u32) -> u32 {
    return terms[source * (job.lanes + 1u)];
}

// Stages values from their lines.
fn read_values(corner: vec2u, thread: u32) {
    let first = corner.x + thread % 16u * 4u;
    let columns = min(first + vec4(0u, 1u, 2u, 3u), vec4(job.targets - 1u));
    for (var row = thread / 16u; row < min(SIDE, job.sources - corner.y); row += 16u) {
        let at = line_of(corner.y + row) * job.line_len + job.line_start + columns;
        stage[row * 16u + thread % 16u] = vec4(lines[at.x], lines[at.y], lines[at.z], lines[at.w]);
    }
}

fn staged_value(row: u32, column: u32) -> f32 {
    return stage[row * 16u + column / 4u][column % 4u];
}

// At least `value · (1 − log₂ value)`. A number's bits, read as an integer, are never above its logarithm.
fn envelope(value: f32) -> f32 {
    return value * (128.0 - f32(bitcast<u32>(value)) / 8388608.0);
}

// Adds the terms of the tile's `rows` to one `lane` of the target in this `column`.
fn add_terms(corner: vec2u, rows: u32, column: u32, lane: u32) {
    let scale = targets[corner.x + column].inverse_magnitude;
    var units = 0;
    var steps = 0;
    for (var row = 0u; row < rows; row++) {
        let coefficient = bitcast<f32>(terms[(corner.y + row) * (job.lanes + 1u) + 1u + lane]);
        if coefficient != 0.0 {
            let value = staged_value(row, column);
            let factor = select(value, envelope(value), lane + BOUNDING_LANES >= job.lanes);
            let term = sealed(coefficient * (factor * scale));
            units += i32(term);
            steps += i32(sealed(term - trunc(term)) * f32(1u << STEP_BITS));
        }
    }
    // The low words carry just as often in any order.
    let at = 2u * (lane * job.targets + corner.x + column);
    let shifted = bitcast<u32>(units) << STEP_BITS;
    let low = shifted + bitcast<u32>(steps);
    let before = atomicAdd(&sums[at], low);
    let high = bitcast<u32>((units >> (32u - STEP_BITS)) + (steps >> 31u));
    atomicAdd(&sums[at + 1u], high + u32(low < shifted) + u32(before + low < before));
}

@compute @workgroup_size(256)
fn tile(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let corner = vec2(job.first, 0u) + group.xy * SIDE;
    if job.is_filled == 0u {
        compute_values(corner, thread);
    } else {
        read_values(corner, thread);
    }
    workgroupBarrier();

    let column = thread % SIDE;
    let rows = min(SIDE, job.sources - corner.y);
    if corner.x + column >= job.targets {
        return;
    }
    if job.is_filled == 0u && job.line_len > 0u {
        for (var row = thread / SIDE; row < rows; row += 4u) {
            let kept = line_of(corner.y + row);
            if kept != NO_LINE {
                lines[kept * job.line_len + job.line_start + corner.x + column] = staged_value(row, column);
            }
        }
    }
    for (var lane = thread / SIDE; lane < job.lanes; lane += 4u) {
        add_terms(corner, rows, column, lane);
    }
}
