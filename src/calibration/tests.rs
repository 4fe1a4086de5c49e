use ndarray::{Array2, Axis, array};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Calibration::*;
use super::metrics::*;
use super::probabilities::*;
use super::*;
use crate::Result;
use crate::base::threads::Pool;

const METHODS: [Calibration; 3] = [Platt, Temperature, Isotonic];

fn column(scores: &[f64]) -> Array2<f64> {
    Array2::from_shape_vec((scores.len(), 1), scores.to_vec()).unwrap()
}

/// The second class's probability at each score.
fn second(calibrator: &Calibrator, scores: &[f64]) -> Vec<f64> {
    calibrator.probabilities(column(scores).view()).unwrap().column(1).to_vec()
}

/// Scores, and classes drawn from the softmax of twice those scores.
fn drawn(rows: usize, width: usize, seed: u64) -> (Array2<f64>, Vec<usize>) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let scores = Array2::from_shape_fn((rows, width), |_| rng.random_range(-2.0..2.0));
    let classes = scores.outer_iter().map(|row| {
        let all = (width == 1).then_some(0.0).into_iter().chain(row.iter().copied());
        let noisy = all.map(|score: f64| 2.0 * score - (-rng.random::<f64>().ln()).ln());
        noisy.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0
    });
    let classes = classes.collect();
    (scores, classes)
}

fn distance(a: &Array2<f64>, b: &Array2<f64>) -> f64 {
    (a - b).fold(0.0, |most, gap| gap.abs().max(most))
}

#[test]
fn every_method_finds_the_true_curve() {
    let (scores, classes) = drawn(20_000, 1, 0);
    for method in METHODS {
        let calibrator = Calibrator::fit(method, scores.view(), &classes, None).unwrap();
        assert!(calibrator.warnings().is_empty());
        for score in [-1.5, -0.5, 0.0, 0.7, 1.5] {
            let error = second(&calibrator, &[score])[0] - 1.0 / (1.0 + f64::exp(-2.0 * score));
            assert!(
                error.abs() < if method == Isotonic { 0.05 } else { 0.01 },
                "{method:?} {error}"
            );
        }
    }
}

#[test]
fn temperature_finds_the_true_softmax() {
    let (scores, classes) = drawn(10_000, 4, 1);
    let calibrator = Calibrator::fit(Temperature, scores.view(), &classes, None).unwrap();
    let p = calibrator.probabilities(array![[0.0, 1.0, -1.0, 0.5]].view()).unwrap();
    assert!(((p[[0, 1]] / p[[0, 0]]).ln() - 2.0).abs() < 0.06, "{p}");
}

#[test]
fn platt_meets_its_smoothed_targets() {
    let scores = column(&[-1.0, -1.0, -1.0, 2.0, 2.0]);
    let calibrator = Calibrator::fit(Platt, scores.view(), &[0, 0, 0, 1, 1], None).unwrap();
    let p = second(&calibrator, &[-1.0, 2.0]);
    assert!((p[0] - 1.0 / 5.0).abs() < 1e-8 && (p[1] - 3.0 / 4.0).abs() < 1e-8, "{p:?}");
}

#[test]
fn isotonic_pools_violators_and_is_never_certain() {
    let scores = column(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    let classes = [0, 0, 0, 1, 0, 1, 1, 1];
    let calibrator = Calibrator::fit(Isotonic, scores.view(), &classes, None).unwrap();
    let p = second(&calibrator, &[-9.0, 3.0, 3.5, 4.0, 5.0, 6.0, 99.0]);
    let expected = [2.0, 2.0, 4.5, 7.0, 7.0, 12.0, 12.0].map(|share| share / 14.0);
    assert!(p.iter().zip(expected).all(|(p, expected)| (p - expected).abs() < 1e-12), "{p:?}");
}

#[test]
fn weights_are_copies_and_units_do_not_matter() {
    for (method, width) in METHODS.into_iter().flat_map(|method| [(method, 1), (method, 3)]) {
        let (scores, classes) = drawn(200, width, 2);
        let fitted =
            |held_out: &Array2<f64>, classes: &[usize], weights: Option<&[f64]>, unit: f64| {
                let calibrator =
                    Calibrator::fit(method, (held_out * unit).view(), classes, weights);
                calibrator.unwrap().probabilities((&scores * unit).view()).unwrap()
            };
        let weights: Vec<f64> = (0..200).map(|row| f64::from(row % 4)).collect();
        let copies: Vec<usize> = (0..200).flat_map(|row| vec![row; row % 4]).collect();
        let copied: Vec<usize> = copies.iter().map(|&row| classes[row]).collect();
        let expected = fitted(&scores.select(Axis(0), &copies), &copied, None, 1.0);
        assert!(distance(&fitted(&scores, &classes, Some(&weights), 1.0), &expected) < 1e-7);

        let plain = fitted(&scores, &classes, None, 1.0);
        assert!(distance(&fitted(&scores, &classes, Some(&[0.005; 200]), 1.0), &plain) < 1e-7);
        for unit in [1e-300, 1e300] {
            assert!(distance(&fitted(&scores, &classes, None, unit), &plain) < 1e-7, "{method:?}");
        }
    }
}

#[test]
fn constant_scores_give_the_prior_and_a_warning() {
    let classes: Vec<usize> = (0..20).map(|row| usize::from(row == 7)).collect();
    for method in METHODS {
        for score in [-1.0, 0.0, 0.3] {
            let calibrator = Calibrator::fit(method, column(&[score; 20]).view(), &classes, None);
            let calibrator = calibrator.unwrap();
            assert_eq!(calibrator.warnings().len(), 1);
            let p = second(&calibrator, &[score, 1.0, -1.0]);
            assert!(
                (p[0] - 0.05).abs() < 0.005 && p[1] > 0.5 && p[1] < 0.52 && p[2] < 0.06,
                "{p:?}"
            );
        }
    }
}

#[test]
fn extreme_input_gives_probabilities() {
    let scores = array![[f64::MIN, 0.0, 1.0], [0.0, 5e-324, 0.0], [f64::MAX, 1.0, -1.0]];
    for method in METHODS {
        for weights in [[1.0; 3], [1e300; 3], [1e-300, 0.0, 1e300], [5e-324; 3], [0.0, 1.0, 0.0]] {
            for classes in [[2, 1, 0], [0, 0, 0], [1, 1, 0]] {
                let calibrator = Calibrator::fit(method, scores.view(), &classes, Some(&weights));
                let calibrator = calibrator.unwrap();
                assert!(calibrator.is_consistent(3));
                for row in calibrator.probabilities(scores.view()).unwrap().outer_iter() {
                    assert!((row.sum() - 1.0).abs() < 1e-12, "{method:?} {weights:?} {row}");
                    assert!(row.iter().all(|&p| p > 0.0 && p < 1.0));
                }
            }
        }
    }
}

#[test]
fn pairs_without_rows_keep_the_vote() {
    let mut samples = vec![Sample::default(); 6];
    let (scores, classes) = drawn(100, 1, 3);
    let positive = classes.iter().map(|&class| class == 1).collect();
    samples[0] = Sample { scores: scores.column(0).to_vec(), positive, weights: vec![1.0; 100] };
    let fitted = Pool::run(None, 0, None, |pool| Calibrator::fit_pairs(Platt, 4, &samples, pool));
    let calibrator = fitted.unwrap();
    assert!(calibrator.warnings()[0].contains("5 of the 6 pairs"));
    for (scores, winner) in [([-3.0, 0.1, -2.0, 0.1, -2.0, -0.1], 2), ([1.0; 6], 3)] {
        let mut p = [0.0; 4];
        calibrator.apply(&scores, &mut vec![0.0; calibrator.scratch_len()], &mut p);
        assert!((0..4).all(|class| class == winner || p[class] < p[winner]), "{p:?}");
    }
}

#[test]
fn coupling_is_optimal() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    for classes in [3, 7, 40] {
        let (mut scratch, mut p) = (vec![0.0; classes * classes], vec![0.0; classes]);
        let mut truth: Vec<f64> = (0..classes).map(|_| rng.random::<f64>().powi(3)).collect();
        normalise(&mut truth);
        let agreeing = pairs(classes).map(|(i, j)| truth[j] / (truth[i] + truth[j]));
        coupling::couple(agreeing, &mut scratch, &mut p);
        assert!(p.iter().zip(&truth).all(|(p, truth)| (p - truth).abs() < 1e-12));

        let seconds: Vec<f64> = pairs(classes).map(|_| rng.random()).collect();
        coupling::couple(seconds.iter().copied(), &mut scratch, &mut p);
        let mut gradient = vec![0.0; classes];
        for ((i, j), r) in pairs(classes).zip(&seconds) {
            let residual = r * p[i] - (1.0 - r) * p[j];
            gradient[i] += r * residual;
            gradient[j] -= (1.0 - r) * residual;
        }
        assert!(gradient.iter().all(|slope| (slope - gradient[0]).abs() < 1e-12));
    }
}

#[test]
fn bytes_round_trip_and_damage_is_refused() {
    let (scores, classes) = drawn(50, 3, 5);
    for method in METHODS {
        let calibrator = Calibrator::fit(method, scores.view(), &classes, None).unwrap();
        let bytes = calibrator.to_bytes().unwrap();
        let loaded = Calibrator::from_bytes(&bytes).unwrap();
        let probabilities = |of: &Calibrator| of.probabilities(scores.view()).unwrap();
        assert_eq!(probabilities(&loaded), probabilities(&calibrator));
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert!(Calibrator::from_bytes(&changed).is_err());
            assert!(Calibrator::from_bytes(&bytes[..at]).is_err());
        }
    }
}

#[test]
fn bad_input_is_named() {
    let message = |scores: &[f64], classes: &[usize], weights: Option<&[f64]>| {
        Calibrator::fit(Platt, column(scores).view(), classes, weights).unwrap_err().to_string()
    };
    assert!(message(&[], &[], None).contains("no rows"));
    assert!(message(&[0.0, f64::NAN], &[0, 1], None).contains("row 1, column 0"));
    assert!(message(&[0.0, 1.0], &[0, 2], None).contains("class 2"));
    assert!(message(&[0.0, 1.0], &[0], None).contains("2 rows but 1"));
    assert!(message(&[0.0, 1.0], &[0, 1], Some(&[1.0, -1.0])).contains("row 1"));
    assert!("plat".parse::<Calibration>().unwrap_err().to_string().contains("`platt`"));
    assert!(log_loss(array![[0.5, 0.6]].view(), &[0], None).is_err());
    assert!(brier_score(array![[-0.5, 1.5]].view(), &[0], None).is_err());
}

#[test]
fn metrics_follow_their_definitions() {
    let p = array![[0.7, 0.2, 0.1], [0.1, 0.7, 0.2], [0.0, 0.1, 0.9]];
    let (classes, weights) = ([0, 2, 2], Some(&[1.0, 1.0, 2.0][..]));
    let close = |found: Result<f64>, expected: f64| (found.unwrap() - expected).abs() < 1e-12;
    assert!(close(log_loss(p.view(), &classes, weights), -f64::ln(0.7 * 0.2 * 0.81) / 4.0));
    assert!(close(brier_score(p.view(), &classes, weights), (0.14 + 1.14 + 0.04) / 4.0));
    assert!(close(expected_calibration_error(p.view(), &classes, weights), 0.1 + 0.05));
    assert!(close(brier_score(array![[0.8, 0.2]].view(), &[0], None), 0.04));
}
