//! Memory for a kernel cache.

use crate::base::memory::Buffer;
use crate::base::simd::padded;
use crate::engine::policy::Policy;

/// Memory that one problem after another can use as its cache. It is taken only as it is touched.
#[derive(Default)]
pub struct CacheMemory(Buffer<u64>);

impl CacheMemory {
    /// Room for a matrix of so many `rows` under `policy`, within `budget` bytes.
    pub fn room(&mut self, policy: &Policy, rows: usize, budget: usize) -> &mut [u64] {
        let rows = if policy.is_costly { rows } else { rows.min(policy.near_rows) };
        // Narrower matrices come on top of the whole one, and values may have to become `f64`.
        self.words(rows.saturating_mul(2 * padded(rows)).min(budget / size_of::<u64>()))
    }

    /// So many `words`. If the system refuses, it settles for fewer.
    pub fn words(&mut self, mut words: usize) -> &mut [u64] {
        if self.0.len() < words {
            self.0 = Buffer::default();
            // Taking all that is left would only make the next allocation fail.
            while words > 0 && Buffer::<u64>::zeroed(2 * words).is_err() {
                words /= 2;
            }
            self.0 = Buffer::zeroed(words).unwrap_or_default();
        }
        let words = words.min(self.0.len());
        &mut self.0[..words]
    }
}
