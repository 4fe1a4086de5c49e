//! What a model gives: predictions, weights, row reports and its file.

use mercer::{Examples, Model, Output, Row, RowStatus};
use ndarray::{Array1, Array2, s};

use crate::support::*;
use crate::{formulas, kkt};

const OUTPUTS: [Output; 4] =
    [Output::Labels, Output::Scores, Output::PairScores, Output::Probabilities];

#[test]
fn a_predictor_and_a_loaded_model_agree_with_the_batch() {
    let set = Set::blobs(200, 9, 3, 50).thinned(0.9);
    let options = ["", "kernel=linear scale=range", "kernel=laplacian+polynomial scale=standard"];
    for (at, spec) in MACHINES.iter().chain(&["c-svc calibration=platt"; 3]).enumerate() {
        let spec = format!("{spec} {}", options[at % 3]).replace("nu=0.4", "nu=0.55");
        let data = Form::ALL[at / 3 % 2].of(&set.x);
        let model = set.fit_on(&params(&spec), &data).unwrap();
        let mut predictor = model.predictor().unwrap();
        for output in OUTPUTS {
            let Ok(width) = model.width(output) else {
                assert!(predictor.evaluate(data.row(0), output, &mut [0.0; 3]).is_err());
                continue;
            };
            let batch = |model: &Model| {
                let mut all = Array2::zeros((200, width));
                model.evaluate(&data, output, None, None, all.as_slice_mut().unwrap()).unwrap();
                all
            };
            let expected = batch(&model);
            assert_eq!(batch(&reloaded(&model)), expected, "{spec}");
            let (mut dense, mut sparse) = (expected.clone(), expected.clone());
            for (row, x) in set.x.outer_iter().enumerate() {
                let (columns, values): (Vec<u32>, Vec<f64>) =
                    (0..9).zip(x.to_vec()).rev().filter(|entry| entry.1 != 0.0).unzip();
                predictor
                    .evaluate(Row::dense(x), output, dense.row_mut(row).into_slice().unwrap())
                    .unwrap();
                predictor
                    .evaluate(
                        Row::sparse(&columns, &values),
                        output,
                        sparse.row_mut(row).into_slice().unwrap(),
                    )
                    .unwrap();
            }
            assert_eq!((&dense, &sparse), (&expected, &expected), "{spec}");
        }
    }
}

#[test]
fn a_rows_scores_do_not_depend_on_the_rest_of_its_batch() {
    let set = Set::blobs(300, 5, 3, 51);
    for kernel in ["rbf", "polynomial", "laplacian(norm=2)", "linear"] {
        let model = set.fit(&format!("c-svc kernel={kernel}"));
        let mut mixed = set.select(&[7, 8, 9, 10]);
        mixed.x.row_mut(0).fill(1e30);
        mixed.x.row_mut(3).fill(-1e6);
        assert_eq!(
            mixed.scores(&model).slice(s![1..3, ..]),
            set.scores(&model).slice(s![8..10, ..]),
            "{kernel}"
        );
    }
}

#[test]
fn linear_weights_give_the_scores_in_the_datas_own_units() {
    let mut set = Set::blobs(40, 30, 3, 52).thinned(0.7);
    set.x.column_mut(1).mapv_inplace(|x| 3.0 + x / 4.0);
    for (spec, scale) in MACHINES.iter().flat_map(|spec| [(spec, "none"), (spec, "range")]) {
        let model = set.fit(&format!("{spec} kernel=linear scale={scale}"));
        let x = formulas::scaled(&set, scale);
        let expected = kkt::verify(&model, &set, &x.dot(&x.t()));
        let (weights, intercepts) = model.weights().unwrap();
        assert_all_near(
            &(set.x.dot(&weights.t()) + Array1::from(intercepts)),
            &expected,
            1e-8,
            spec,
        );
    }
    assert_refused(set.fit("c-svc").weights(), &["linear"]);
}

#[test]
fn row_reports_give_alpha_slack_and_status() {
    let set = Set::blobs(120, 2, 2, 53).weighted(&[1.0, 2.0, 0.0]);
    let model = reloaded(&set.fit("c-svc gamma=0.5 C=3 tolerance=1e-8"));
    let gram = formulas::rbf_gram(0.5, &set.x);
    let f = kkt::verify(&model, &set, &gram);
    let reports = model.row_reports(0).unwrap();
    assert_eq!(reports.len(), 120);
    let mut signed = Array1::zeros(120);
    for (row, report) in reports.iter().enumerate() {
        let (y, cost) = (2.0 * set.y[row] - 1.0, 3.0 * set.weights[row]);
        let slack = if cost > 0.0 { (1.0 - y * f[[row, 0]]).max(0.0) } else { 0.0 };
        assert_near(report.slack, slack, 1e-6, "slack");
        let status = match report.alpha {
            0.0 => RowStatus::NotSupport,
            alpha if alpha < cost => RowStatus::Unbounded,
            _ if slack < 1.0 => RowStatus::BoundedCorrect,
            _ => RowStatus::BoundedWrong,
        };
        assert_eq!(report.status, status);
        signed[row] = y * report.alpha;
    }
    assert_all_near(&(column(&gram.dot(&signed).to_vec()) + model.offsets()[0]), &f, 1e-9, "alpha");
    let count = |status| reports.iter().filter(|report| report.status == status).count();
    let problem = &model.report().problems[0];
    assert!(count(RowStatus::BoundedCorrect) > 0 && count(RowStatus::BoundedWrong) > 0);
    assert_eq!(problem.bounded, count(RowStatus::BoundedCorrect) + count(RowStatus::BoundedWrong));
    assert_eq!(problem.support_vectors, problem.bounded + count(RowStatus::Unbounded));
    assert_near(problem.margin, 1.0 / gram.dot(&signed).dot(&signed).sqrt(), 1e-7, "margin");
    assert!(model.row_reports(1).is_err());
}

#[test]
fn every_machines_row_reports_match_its_support_vectors() {
    let set = Set::blobs(80, 3, 3, 54).weighted(&[1.0, 0.0, 2.0, 1.0]);
    for spec in MACHINES {
        let model = set.fit(&format!("{spec} tolerance=1e-8"));
        let mut supporting = [false; 80];
        for (problem, summary) in model.report().problems.iter().enumerate() {
            let reports = model.row_reports(problem).unwrap();
            assert_eq!(
                reports.iter().filter(|row| row.alpha != 0.0).count(),
                summary.support_vectors,
                "{spec}"
            );
            for (supporting, row) in supporting.iter_mut().zip(reports) {
                assert_eq!(row.alpha == 0.0, row.status == RowStatus::NotSupport, "{spec}");
                assert!(row.slack >= 0.0 && (row.alpha != 0.0 || row.slack < 1e-6), "{spec}");
                *supporting |= row.alpha != 0.0;
            }
        }
        let indices = model.support_indices();
        assert!((0..80).all(|row| supporting[row] == indices.contains(&row)), "{spec}");
        assert_eq!(model.support_vectors().to_dense().unwrap(), set.select(indices).x, "{spec}");
    }
}

#[test]
fn a_file_keeps_everything() {
    let set = Set::blobs(40, 3, 3, 55);
    let (names, data) = (["setosa", "Mär", ""].map(String::from), set.data());
    let params = params("c-svc C=3 scale=range calibration=isotonic class-weight=Mär=2");
    let model = params.fit(Examples::labelled(&data, &set.y).class_names(&names)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    model.save(&path).unwrap();
    let loaded = Model::load(&path).unwrap();
    assert_eq!(loaded.class_names().unwrap(), names);
    assert_eq!(describe(&loaded), describe(&model));
    assert_eq!(format!("{:?}", loaded.report()), format!("{:?}", model.report()));
    assert_eq!(loaded.probabilities(&data).unwrap(), model.probabilities(&data).unwrap());
    assert_refused(model.save(folder.path().join("absent/model")), &["absent"]);
    assert_refused(Model::load(folder.path().join("absent")), &["absent"]);
}

#[test]
fn a_changed_cut_or_lengthened_file_is_refused() {
    let bytes =
        Set::blobs(12, 2, 3, 56).fit("c-svc scale=range calibration=platt").to_bytes().unwrap();
    for at in 0..bytes.len() {
        assert!(Model::from_bytes(&bytes[..at]).is_err(), "cut at {at}");
        for flip in [0x01, 0x80, 0xff] {
            let mut changed = bytes.clone();
            changed[at] ^= flip;
            assert!(Model::from_bytes(&changed).is_err(), "changed at {at}");
        }
    }
    assert!(Model::from_bytes(&[&bytes[..], &[0]].concat()).is_err());
}
