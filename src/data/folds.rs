//! Seeded, stratified folds that keep groups whole.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

/// Assigns each of `rows` to one of at most `count` folds, numbered from 0 without gaps.
///
/// `strata` (such as classes, numbered from 0) and `groups` are indexed by row. Each stratum is spread
/// over the folds as evenly as the groups allow.
pub fn assign(
    rows: &[usize],
    strata: &[usize],
    groups: Option<&[i64]>,
    count: usize,
    seed: u64,
) -> Vec<usize> {
    // A unit is what must stay together: positions in `rows`. Units are ordered by their first row,
    // so that renaming groups changes nothing.
    let mut units: Vec<Vec<usize>> = Vec::new();
    let mut unit_of_group = BTreeMap::new();
    for (position, &row) in rows.iter().enumerate() {
        let unit = groups
            .map_or(units.len(), |groups| *unit_of_group.entry(groups[row]).or_insert(units.len()));
        if unit == units.len() {
            units.push(Vec::new());
        }
        units[unit].push(position);
    }
    units.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    units.sort_by_key(|unit| std::cmp::Reverse(unit.len()));

    // Largest first, each unit joins the fold that has the least of its strata, and among those the
    // smallest.
    let count = count.min(units.len());
    let mut sizes = vec![0usize; count];
    let mut counts: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let mut crowding = vec![0; count];
    let mut folds = vec![0; rows.len()];
    for unit in units {
        crowding.fill(0);
        for counts in unit.iter().filter_map(|&position| counts.get(&strata[rows[position]])) {
            crowding.iter_mut().zip(counts).for_each(|(crowding, count)| *crowding += count);
        }
        let fold = (0..count).min_by_key(|&fold| (crowding[fold], sizes[fold])).unwrap_or(0);
        sizes[fold] += unit.len();
        for position in unit {
            counts.entry(strata[rows[position]]).or_insert_with(|| vec![0; count])[fold] += 1;
            folds[position] = fold;
        }
    }
    folds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stratum_is_spread_evenly() {
        let rows: Vec<usize> = (0..103).collect();
        let strata: Vec<usize> = rows.iter().map(|row| usize::from(row % 9 == 0)).collect();
        let folds = assign(&rows, &strata, None, 5, 1);
        for stratum in 0..2 {
            let count = |fold| {
                rows.iter().filter(|&&row| strata[row] == stratum && folds[row] == fold).count()
            };
            let counts: Vec<usize> = (0..5).map(count).collect();
            assert!(counts.iter().max().unwrap() - counts.iter().min().unwrap() <= 1, "{counts:?}");
        }
        assert_ne!(folds, assign(&rows, &strata, None, 5, 2));
    }

    #[test]
    fn groups_stay_whole_and_no_fold_is_empty() {
        let rows: Vec<usize> = (0..30).collect();
        let groups: Vec<i64> = (0..30).map(|row| row % 3 - 7).collect();
        let folds = assign(&rows, &[0; 30], Some(&groups), 5, 0);
        assert!(rows.iter().all(|&row| folds[row] == folds[row % 3]));
        assert_eq!(folds[0] + folds[1] + folds[2], 3);
    }
}
