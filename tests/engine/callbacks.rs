//! Kernels that the caller computes: as a block, a pair at a time, or beforehand.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use mercer::{Data, Error, Examples, Folds, Kernel, Search, Threading};

use crate::formulas::{self, rbf};
use crate::functions::is_pairwise;
use crate::kkt;
use crate::support::*;

const GAMMA: f64 = 0.2;

/// The pairs that are asked for both ways round.
const SYMMETRY_CHECK: usize = 16 * 15 / 2;

/// The RBF kernel as a block callback that first calls `watch` with the block's shape.
fn watched(
    threading: Threading,
    watch: impl Fn(usize, usize) -> mercer::Result<()> + Send + Sync + 'static,
) -> Kernel {
    Kernel::over_rows(threading, move |left, right, mut out| {
        watch(left.nrows(), right.nrows())?;
        out.assign(&formulas::gram(&left.to_owned(), &right.to_owned(), |x, z| rbf(GAMMA, x, z)));
        Ok(())
    })
}

#[test]
fn every_form_of_a_kernel_gives_the_same_model() {
    for (rows, tolerance, within) in [(80, 1e-8, 1e-5), (400, 1e-3, 0.05)] {
        let all = Set::blobs(rows + 20, 5, 3, 30).weighted(&[1.0, 0.0, 2.0, 1.0]);
        let (train, test) =
            (all.select(&Vec::from_iter(0..rows)), all.select(&Vec::from_iter(rows..rows + 20)));
        let whole = formulas::rbf_gram(GAMMA, &all.x);
        let gram = whole.slice(ndarray::s![..rows, ..rows]).to_owned();
        let across = whole.slice(ndarray::s![rows.., ..rows]).to_owned();
        let forms = [
            (watched(Threading::Any, |_, _| Ok(())), train.data(), test.data()),
            (
                Kernel::over_row_pairs(Threading::CallingThread, |x, z| Ok(rbf(GAMMA, x, z))),
                Form::Csr.of(&train.x),
                Form::Csr.of(&test.x),
            ),
            (
                Kernel::over_object_pairs(Threading::Any, move |i, j| Ok(whole[[i, j]])),
                Data::objects(0..rows).unwrap(),
                Data::objects(rows..rows + 20).unwrap(),
            ),
            (Kernel::precomputed(), Form::RowMajor.of(&gram), Form::ColumnMajor.of(&across)),
            (Kernel::precomputed(), Form::Csr.of(&gram), Form::Csr.of(&across)),
        ];
        for spec in MACHINES.map(|spec| format!("{spec} tolerance={tolerance}")) {
            let scores = |model: &mercer::Model, data: &Data<'_>| match is_pairwise(model) {
                true => model.pair_scores(data).unwrap(),
                false => model.scores(data).unwrap(),
            };
            let expected = scores(&train.fit(&format!("{spec} gamma={GAMMA}")), &test.data());
            for (kernel, data, new) in &forms {
                let model = train.fit_on(&params(&spec).kernel(kernel.clone()), data).unwrap();
                kkt::verify_with_scores(&model, &train, &gram, data);
                let loaded = reloaded(&model).with_kernel(kernel).unwrap();
                assert_all_near(
                    &scores(&loaded, new),
                    &expected,
                    within,
                    &format!("{spec} {kernel}"),
                );
            }
        }
    }
}

#[test]
fn a_callback_stays_on_the_calling_thread_unless_it_is_thread_safe() {
    let set = Set::blobs(900, 40, 3, 31);
    for (threading, expected) in [(Threading::CallingThread, false), (Threading::Any, true)] {
        let seen = Arc::new(Mutex::new(HashSet::new()));
        let record = seen.clone();
        let kernel = watched(threading, move |_, _| {
            record.lock().unwrap().insert(thread::current().id());
            Ok(())
        });
        for spec in ["c-svc calibration=platt threads=2", "weston-watkins threads=2"] {
            set.scores(&set.fit_on(&params(spec).kernel(kernel.clone()), &set.data()).unwrap());
        }
        let elsewhere = seen.lock().unwrap().iter().any(|&id| id != thread::current().id());
        assert_eq!(elsewhere, expected);
    }
}

#[test]
fn values_are_cached_and_prediction_asks_only_for_support_vectors() {
    let set = Set::blobs(1000, 3, 2, 32);
    let asked = Arc::new(AtomicUsize::new(0));
    let count = asked.clone();
    let kernel = watched(Threading::Any, move |left, right| {
        count.fetch_add(left * right, Relaxed);
        Ok(())
    });
    let model = set.fit_on(&params("c-svc C=30").kernel(kernel), &set.data()).unwrap();
    let in_fitting = asked.swap(0, Relaxed);
    assert!(in_fitting <= 1000 * 1001 / 2 + SYMMETRY_CHECK, "{in_fitting}");
    set.scores(&model);
    assert_eq!(asked.load(Relaxed), 1000 * model.support_indices().len());
}

#[test]
fn a_search_asks_for_each_pair_once() {
    let set = Set::blobs(106, 3, 3, 36);
    let whole = Arc::new(formulas::rbf_gram(GAMMA, &set.x));
    for (threading, over_objects) in
        [(Threading::CallingThread, true), (Threading::Any, true), (Threading::Any, false)]
    {
        let asked = Arc::new(Mutex::new(HashMap::<[u64; 2], usize>::new()));
        let (record, whole) = (asked.clone(), whole.clone());
        let count = move |a: u64, b: u64| {
            *record.lock().unwrap().entry([a.min(b), a.max(b)]).or_default() += 1
        };
        let (kernel, data) = if over_objects {
            let value = move |i: usize, j: usize| {
                count(i as u64, j as u64);
                Ok(whole[(i, j)])
            };
            (Kernel::over_object_pairs(threading, value), Data::objects(0..106).unwrap())
        } else {
            let value = move |x: &[f64], z: &[f64]| {
                count(x[0].to_bits(), z[0].to_bits());
                Ok(rbf(GAMMA, x, z))
            };
            (Kernel::over_row_pairs(threading, value), set.data())
        };
        let repeats = || {
            let asked = std::mem::take(&mut *asked.lock().unwrap());
            assert!(asked.len() > 5000);
            asked.values().sum::<usize>() - asked.len()
        };
        let examples = Examples::labelled(&data, &set.y);
        let params = params("c-svc scale=none threads=2 calibration=platt")
            .kernel(kernel.normalized().unwrap());
        let tuning = Search::new(params.clone()).run(examples, &Folds::default()).unwrap();
        // Those on the diagonal may be known before the check, and two threads may each make it.
        assert!(repeats() <= 2 * 16 * 16);
        params.cross_validate(examples, &Folds::default()).unwrap();
        assert!(repeats() <= 2 * 16 * 16);
        // Nothing is kept from one call to the next, or if there is no room.
        tuning.best().params.fit(examples).unwrap();
        assert!(repeats() <= SYMMETRY_CHECK + 16);
        params.with("cache-mb", "0.05").unwrap().fit(examples).unwrap();
        assert!(repeats() > 5000);
    }
}

#[test]
fn a_callback_that_rounds_unevenly_repeats_on_any_threads() {
    let set = Set::blobs(700, 3, 3, 37);
    let kernel =
        Kernel::over_row_pairs(Threading::Any, |x, z| Ok(rbf(GAMMA, x, z) * (1.0 + 1e-9 * x[0])));
    let [one, two] = [1, 2].map(|threads| {
        let params = params(&format!("c-svc threads={threads}")).kernel(kernel.clone());
        let found =
            params.cross_validate(Examples::labelled(&set.data(), &set.y), &Folds::Count(3));
        found.unwrap().predictions(mercer::Output::Scores).unwrap().to_owned()
    });
    assert_eq!(one, two);
}

#[test]
fn a_loaded_model_refuses_another_callback() {
    let set = Set::blobs(40, 2, 2, 38);
    let with =
        |gamma: f64| Kernel::over_row_pairs(Threading::Any, move |x, z| Ok(rbf(gamma, x, z)));
    let mapped = |by: f64| {
        Kernel::linear().on_features(Threading::Any, 1, move |x, out| {
            out[0] = x[0] + by * x[1];
            Ok(())
        })
    };
    let model = set.fit_on(&params("c-svc").kernel(with(GAMMA)), &set.data()).unwrap();
    for model in [model.compress(&set.data(), 4).unwrap(), model].map(|model| reloaded(&model)) {
        assert_refused(model.with_kernel(&with(1.01 * GAMMA)), &["not the kernel", "rows"]);
        model.with_kernel(&with(GAMMA * (1.0 + 1e-7))).unwrap();
        // A file from before the values were kept takes any.
        let older = mercer::internal::Parts { probes: Vec::new(), ..model.into_parts() };
        reloaded(&mercer::Model::from_parts(older).unwrap()).with_kernel(&with(1.0)).unwrap();
    }
    let model = set.fit_on(&params("c-svc").kernel(mapped(1.0).unwrap()), &set.data()).unwrap();
    assert_refused(reloaded(&model).with_kernel(&mapped(2.0).unwrap()), &["not the kernel"]);
}

#[test]
fn a_callbacks_error_comes_out_unchanged_whenever_it_happens() {
    let set = Set::blobs(200, 3, 3, 33);
    for spec in ["c-svc calibration=platt", "crammer-singer", "nu-svr"] {
        let run = |failing: usize| {
            let calls = AtomicUsize::new(0);
            let kernel =
                watched(Threading::Any, move |_, _| match calls.fetch_add(1, Relaxed) == failing {
                    true => Err(Error::Callback("no licence".to_owned())),
                    false => Ok(()),
                });
            set.fit_on(&params(spec).kernel(kernel), &set.data())?.scores(&set.data())
        };
        let failures: Vec<Error> = (0..).map_while(|step| run(step * step).err()).collect();
        assert!(
            !failures.is_empty() && failures.iter().all(|error| error.to_string() == "no licence")
        );
    }
}

#[test]
fn unusable_values_are_named() {
    let set = Set::blobs(30, 2, 2, 34);
    let fit = |value: fn(usize, usize) -> f64| {
        let kernel = Kernel::over_object_pairs(Threading::Any, move |i, j| Ok(value(i, j)));
        set.fit_on(&params("c-svc").kernel(kernel), &Data::objects(0..30).unwrap())
    };
    assert_refused(
        fit(|i, j| if i + j == 24 && i * j == 119 { f64::NAN } else { f64::from(i == j) }),
        &["NaN", "7", "17"],
    );
    assert_refused(fit(|i, j| f64::from(i >= j)), &["symmetric"]);
    let infinite = Kernel::outer(Threading::Any, |_| Ok(f64::INFINITY));
    assert_refused(set.fit_on(&params("c-svc").kernel(infinite), &set.data()), &["inf"]);
}

#[test]
fn a_loaded_model_asks_for_its_callback() {
    let set = Set::blobs(30, 2, 2, 35);
    let kernel = watched(Threading::Any, |_, _| Ok(()));
    let model =
        set.fit_on(&params("c-svc scale=range").kernel(kernel.clone()), &set.data()).unwrap();
    let x = formulas::scaled(&set, "range");
    kkt::verify(&model, &set, &formulas::rbf_gram(GAMMA, &x));
    let loaded = reloaded(&model);
    assert!(loaded.needs_kernel() && !model.needs_kernel());
    assert_refused(loaded.predict(&set.data()), &["callback"]);
    assert_refused(loaded.with_kernel(&Kernel::linear()), &["linear"]);
    assert_eq!(set.scores(&loaded.with_kernel(&kernel).unwrap()), set.scores(&model));
}

#[test]
fn a_distance_in_place_of_a_kernel_gets_a_warning() {
    let set = Set::blobs(60, 3, 2, 5);
    // Minus a distance is no mistake: with an offset, it serves as a kernel.
    for (sign, is_doubted) in [(1.0, true), (-1.0, false)] {
        let kernel = Kernel::over_row_pairs(Threading::Any, move |x, z| {
            Ok(sign * (-rbf(1.0, x, z).ln()).sqrt())
        });
        let model = set.fit_on(&params("c-svc").kernel(kernel), &set.data()).unwrap();
        let warnings = &model.report().warnings;
        assert_eq!(warnings.iter().any(|warning| warning.contains("distance")), is_doubted);
    }
}

#[test]
fn a_missing_callback_is_refused_before_memory_is_taken_for_it() {
    let set = Set::blobs(10, 2, 2, 1);
    for text in ["on_features(rbf, 2000000000)", "linear + on_features(callback, 2000000000)"] {
        let kernel: Kernel = text.parse().unwrap();
        assert_refused(kernel.gram(&set.data(), &set.data()), &["has a callback"]);
        assert_refused(
            set.fit_on(&params("c-svc").kernel(kernel), &set.data()),
            &["has a callback"],
        );
    }
}
