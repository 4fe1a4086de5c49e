//! The kernel perceptron.

use ndarray::{Array2, Axis};
use rand::seq::SliceRandom;

use super::accuracy;
use crate::formulas::rbf_gram;
use crate::support::*;

#[test]
fn mistakes_stay_within_novikoffs_bound() {
    for (seed, classes) in (0..12).zip([2, 3, 5].into_iter().cycle()) {
        // The rows are those that a known W, of norm 1, separates by a margin.
        let (mut rng, margin) = (rng(seed), 0.25);
        let mut truth = Array2::from_shape_simple_fn((4, classes), || normal(&mut rng));
        truth /= truth.pow2().sum().sqrt();
        let x = Array2::from_shape_simple_fn((2000, 4), || normal(&mut rng));
        let scores = x.dot(&truth);
        let y: Vec<f64> = scores.outer_iter().map(|scores| argmax(scores) as f64).collect();
        let is_clear = |&row: &usize| {
            let best = scores[(row, y[row] as usize)];
            scores.row(row).iter().filter(|&&score| score > best - margin).count() == 1
        };
        let set = Set::new(x, &y).select(&Vec::from_iter((0..2000).filter(is_clear)));
        let radius_squared = set.x.pow2().sum_axis(Axis(1)).fold(0.0, |most, &norm| norm.max(most));

        let model =
            set.fit(&format!("perceptron kernel=linear averaged=false epochs=1000 seed={seed}"));
        let report = model.report();
        assert!(report.converged && report.mistakes.last() == Some(&0));
        // An update changes two classes' weights, so its squared norm is at most 2R².
        let bound = 2.0 * radius_squared / (margin * margin);
        assert!(
            (1.0..=bound).contains(&(report.mistakes.iter().sum::<u64>() as f64)),
            "{report:?}"
        );
        assert_eq!(accuracy(&model, &set), 1.0);
    }
}

#[test]
fn it_is_the_plain_algorithm() {
    let (set, epochs) = (Set::blobs(300, 3, 3, 30).weighted(&[1.0, 2.0]), 4);
    let gram = rbf_gram(0.5, &set.x);
    let (mut last, mut sum) = (Array2::<f64>::zeros((300, 3)), Array2::zeros((300, 3)));
    let (mut order, mut rng, mut mistakes) = (Vec::from_iter(0..300), rng(5), vec![0; epochs]);
    for count in &mut mistakes {
        order.shuffle(&mut rng);
        for &row in &order {
            let (mut scores, own) = (gram.row(row).dot(&last), set.y[row] as usize);
            let score = std::mem::replace(&mut scores[own], f64::NEG_INFINITY);
            let rival = argmax(&scores);
            if scores[rival] >= score {
                last[(row, own)] += set.weights[row];
                last[(row, rival)] -= set.weights[row];
                *count += 1;
            }
            sum += &last;
        }
    }
    for (averaged, expected) in [(false, last), (true, sum / (300 * epochs) as f64)] {
        let model =
            set.fit(&format!("perceptron gamma=0.5 epochs={epochs} seed=5 averaged={averaged}"));
        assert_eq!(model.report().mistakes, mistakes);
        assert_all_near(&set.scores(&model), &gram.dot(&expected), 1e-3, &describe(&model));
        assert!(!model.report().converged);
        assert_warns(&model, "epoch 4");
    }
}

#[test]
fn a_time_limit_leaves_a_usable_model() {
    let set = Set::blobs(300, 2, 2, 31);
    let model = set.fit("perceptron max-seconds=1e-300");
    assert_warns(&model, "max-seconds");
    assert!(accuracy(&model, &set) > 0.6);
}
