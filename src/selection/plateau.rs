//! The choice among points that score alike. One at the edge of such a plateau is a step from failing, so
//! the one in the middle is the safest.

use std::collections::HashMap;

use crate::selection::grid::Point;

/// Which of the `tied` points is nearest to their centre, on a logarithmic scale. Only points that agree in
/// all but numbers have a centre, so the largest such set counts. Among equals the lower C wins, and then
/// the earlier point.
pub fn middle(tied: &[&Point]) -> Option<usize> {
    let mut sets: HashMap<_, Vec<usize>> = HashMap::new();
    for (at, point) in tied.iter().enumerate() {
        let options = point.options.iter();
        let words =
            options.map(|(name, value)| (name, logarithm(value).is_none().then_some(value)));
        sets.entry((Vec::from_iter(words), point.kernel)).or_default().push(at);
    }
    let set = sets.into_values().max_by_key(|set| (set.len(), std::cmp::Reverse(set[0])))?;
    let place = |at: usize| tied[at].options.iter().filter_map(|(_, value)| logarithm(value));
    let mut sums = vec![0.0; place(set[0]).count()];
    for &at in &set {
        sums.iter_mut().zip(place(at)).for_each(|(sum, coordinate)| *sum += coordinate);
    }
    // Scaled by the count, powers of 2 have exact distances. Rounding to `f32` makes other ties ties too.
    let distance = |at: usize| {
        let gaps =
            place(at).zip(&sums).map(|(coordinate, sum)| coordinate * set.len() as f64 - sum);
        gaps.map(|gap| gap * gap).sum::<f64>() as f32
    };
    let nearer = |&a: &usize, &b: &usize| {
        distance(a).total_cmp(&distance(b)).then(tied[a].cost().total_cmp(&tied[b].cost()))
    };
    set.iter().copied().min_by(nearer)
}

fn logarithm(value: &str) -> Option<f64> {
    value.parse().ok().map(f64::log2).filter(|logarithm| logarithm.is_finite())
}
