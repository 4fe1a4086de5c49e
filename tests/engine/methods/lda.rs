//! Kernel LDA.

use ndarray::Axis;

use super::{accuracy, matrix, numbers, references};
use crate::support::*;

#[test]
fn a_linear_kernel_gives_classical_lda() {
    for case in references("kernel-lda") {
        let name = case["data"].as_str().unwrap();
        let [train, test] = ["train", "test"].map(|part| Set::read(&format!("{name}.{part}")));
        let model = train.fit("kernel-lda kernel=linear regularization=1e-11");
        let (found, expected) = (model.weights().unwrap().0, matrix(&case["directions"]));
        assert_eq!(found.dim(), expected.dim());
        for (found, expected) in found.outer_iter().zip(expected.outer_iter()) {
            let cosine =
                found.dot(&expected) / (found.dot(&found) * expected.dot(&expected)).sqrt();
            assert_near(cosine.abs(), 1.0, 1e-6, name);
        }
        let shares =
            [model.report().explained_variance.clone(), numbers(&case["explained_variance"])];
        assert_all_near(&column(&shares[0]), &column(&shares[1]), 1e-4, name);
        assert_eq!(test.labels(&model), numbers(&case["labels"]), "{name}");
    }
}

#[test]
fn projections_are_centred_and_have_variance_1_within_the_classes() {
    let set = Set::blobs(200, 5, 4, 20);
    let model = set.fit("kernel-lda kernel=linear regularization=1e-10 components=2");
    let projections = model.transform(&set.data()).unwrap();
    assert_eq!((projections.ncols(), set.scores(&model).ncols()), (2, 4));
    for (values, ratio) in projections.axis_iter(Axis(1)).zip(&model.report().eigenvalues) {
        assert_near(values.sum(), 0.0, 1e-6, "the mean");
        assert_near(values.var(0.0), 1.0 + ratio, 1e-6, "within and between");
    }
}

#[test]
fn it_learns_a_ring_untuned_and_from_a_small_basis() {
    let mut set = Set::blobs(900, 2, 1, 21);
    set.x -= &set.x.mean_axis(Axis(0)).unwrap();
    set.y = set.x.outer_iter().map(|x| x.dot(&x).sqrt().floor().min(2.0)).collect();
    let [train, test] = [0..600, 600..900].map(|rows| set.select(&Vec::from_iter(rows)));
    for (spec, vectors) in [("kernel-lda", 600), ("kernel-lda basis=60", 60)] {
        let model = train.fit(spec);
        assert_eq!(model.report().support_vectors, vectors);
        assert!(accuracy(&model, &test) > 0.9, "{spec}: {}", accuracy(&model, &test));
    }
}

#[test]
fn singular_and_oversized_problems_are_explained() {
    let points = Set::line(&[0.0, 0.0, 1.0, 3.0], &[0.0, 0.0, 1.0, 2.0]);
    let model = points.fit("kernel-lda");
    assert_warns(&model, "singular");
    assert_eq!(points.labels(&model), points.y);
    assert_warns(&points.fit("kernel-lda kernel=linear components=2"), "only 1 of the 2");
    assert_refused(points.try_fit("kernel-lda components=3"), &["3 classes", "at most 2"]);
    let mirrored = Set::line(&[-1.0, 1.0, -2.0, 2.0], &[0.0, 0.0, 1.0, 1.0]);
    assert_refused(mirrored.try_fit("kernel-lda kernel=linear"), &["same mean"]);

    let set = Set::blobs(100, 2, 2, 22);
    assert_refused(set.try_fit("kernel-lda regularization=1e-30"), &["singular", "raise"]);
    let large = Set::blobs(16_001, 2, 2, 23);
    assert_refused(large.try_fit("kernel-lda"), &["memory", "option basis"]);
    assert!(large.fit("kernel-lda basis=20").report().converged);
}

#[test]
fn a_far_class_does_not_blur_the_probabilities_of_near_ones() {
    let mut set = Set::blobs(400, 2, 3, 4);
    for (mut row, &class) in set.x.outer_iter_mut().zip(&set.y) {
        row[0] += [0.0, 5.0, 40.0][class as usize];
    }
    let [train, test] = [0..200, 200..400].map(|rows| set.select(&Vec::from_iter(rows)));
    let classes = Vec::from_iter(test.y.iter().map(|&class| class as usize));
    for method in ["platt", "temperature"] {
        let model = train.fit(&format!("kernel-lda calibration={method}"));
        let probabilities = model.probabilities(&test.data()).unwrap();
        let own = classes.iter().enumerate().map(|(row, &class)| probabilities[(row, class)]);
        let loss = -own.map(f64::ln).sum::<f64>() / 200.0;
        assert!(loss < 0.15, "{method}: {loss}");
    }
}
