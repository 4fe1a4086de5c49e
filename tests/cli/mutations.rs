//! A short, seeded run of each fuzz target, on damaged copies of its seeds.

#[path = "../../fuzz/src/targets/mod.rs"]
pub mod targets;

use std::panic::catch_unwind;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use targets::{TARGETS, Target};

const ROUNDS: usize = 3000;

fn damage(mut bytes: Vec<u8>, words: &[&[u8]], random: &mut ChaCha8Rng) -> Vec<u8> {
    for _ in 0..random.random_range(1..4) {
        let start = random.random_range(0..=bytes.len());
        let piece = match random.random_range(0..8) {
            0 | 1 => vec![random.random()],
            2 => Vec::new(),
            _ => words.choose(random).unwrap().to_vec(),
        };
        let len = *[0, 1, piece.len(), piece.len(), 12].choose(random).unwrap();
        bytes.splice(start..bytes.len().min(start + len), piece);
    }
    bytes
}

#[test]
fn damaged_input_is_used_or_refused() {
    for Target { name, read, seeds, words } in TARGETS {
        let (seeds, random) = (seeds(), &mut ChaCha8Rng::seed_from_u64(1));
        for seed in &seeds {
            read(seed).unwrap_or_else(|error| panic!("{name} on {}: {error}", seed.escape_ascii()));
        }
        let damaged = seeds.iter().cycle().take(ROUNDS).map(|s| damage(s.clone(), words, random));
        let accepted = damaged.filter(|bytes| {
            let outcome = catch_unwind(|| read(bytes).is_ok());
            outcome.unwrap_or_else(|_| panic!("{name} on {}", bytes.escape_ascii()))
        });
        let accepted = accepted.count();
        assert!((ROUNDS / 100..ROUNDS).contains(&accepted), "{name} accepted {accepted}");
    }
}
