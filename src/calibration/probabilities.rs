//! What every method's probabilities have in common.

/// No probability is nearer than about this to 0 or 1, so a log loss is always finite.
pub const LEAST_PROBABILITY: f64 = 1e-12;

/// The pairs of one-vs-one, in order: (0, 1), (0, 2), …, (1, 2), ….
pub fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| (first, second)))
}

/// Scales `shares`, of which at least one is positive, into probabilities.
pub fn normalise(shares: &mut [f64]) {
    let least = LEAST_PROBABILITY * shares.iter().sum::<f64>();
    shares.iter_mut().for_each(|share| *share = share.max(least));
    let total: f64 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= total);
}
