//! A search that ranks share, or that resumes from a checkpoint, is that of one unbroken process.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mercer::internal::{Checkpoint, Fingerprint, Ranks};
use mercer::{Error, Examples, Folds, Kernel, Metric, Result, Search, Threading, Tuning};

use crate::formulas::rbf;
use crate::support::{Set, params};
use crate::threads_as_ranks::among;

fn open(ranks: Ranks, file: &Path, seconds: f64) -> Checkpoint {
    ranks.open_checkpoint(file, Fingerprint { data: 0, options: 0 }, seconds).unwrap()
}

fn run(
    search: &Search,
    set: &Set,
    ranks: Ranks,
    checkpoint: Option<&Checkpoint>,
) -> Result<Tuning> {
    let data = set.data();
    let examples = Examples::labelled(&data, &set.y);
    search.run_with(ranks, checkpoint, examples, &Folds::default(), &mut |_| {
        ControlFlow::Continue(())
    })
}

/// All that a search found, to the last bit.
fn findings(tuning: Result<Tuning>) -> String {
    let Tuning { trials, best_index, complete, warnings, .. } = tuning.unwrap();
    let trials = trials.iter().map(|t| (&t.options, t.score, &t.fold_scores, &t.error));
    format!("{:?}", (Vec::from_iter(trials), best_index, complete, warnings))
}

#[test]
fn every_rank_finds_what_one_process_does() {
    let (set, folder) = (Set::blobs(90, 3, 3, 1), tempfile::tempdir().unwrap());
    let searches = [
        Search::new(params("c-svc")),
        Search::new(params("epsilon-svr scale=none")),
        Search::new(params("c-svc calibration=platt gamma=1")).metric(Metric::LogLoss),
        Search::new(params("nu-svc")).grid("nu", [0.3, 0.99]).unwrap(),
    ];
    for (index, search) in searches.iter().enumerate() {
        let alone = findings(run(search, &set, Ranks::ALONE, None));
        let file = folder.path().join(index.to_string());
        // With saves always due, each round has one job a rank. The last run only reads the file.
        let runs = [
            among(2, |ranks| run(search, &set, ranks, None)),
            among(3, |ranks| {
                run(search, &set, ranks, Some(&open(ranks, &file, [1e-9, 60.0][index % 2])))
            }),
            among(1, |ranks| run(search, &set, ranks, Some(&open(ranks, &file, 60.0)))),
        ];
        runs.into_iter().flatten().for_each(|tuning| assert_eq!(findings(tuning), alone));
    }
}

#[test]
fn a_stop_on_one_rank_stops_all_and_other_ranks_resume() {
    let (set, folder) = (Set::blobs(60, 3, 2, 2), tempfile::tempdir().unwrap());
    let file = folder.path().join("checkpoint");
    // A search whose kernel counts its calls, and does something at each.
    let search = |calls: &Arc<AtomicUsize>, act: Box<dyn Fn(usize) + Send + Sync>| {
        let calls = calls.clone();
        let kernel = Kernel::over_row_pairs(Threading::Any, move |x, z| {
            act(calls.fetch_add(1, Relaxed));
            Ok(rbf(0.5, x, z))
        });
        // With no room to keep values, the calls are a measure of the work.
        Search::new(params("c-svc threads=1 cache-mb=0").kernel(kernel))
    };
    let [whole, before, after, again] = [(); 4].map(|()| Arc::new(AtomicUsize::new(0)));
    let plain = |calls| search(calls, Box::new(drop));
    let unbroken = findings(run(&plain(&whole), &set, Ranks::ALONE, None));
    let whole = whole.load(Relaxed);

    let stopped = among(2, |ranks| {
        let checkpoint = open(ranks, &file, 60.0);
        let stop = checkpoint.stop_flag();
        let act = move |call| {
            if ranks.rank() == 1 && call > 3 * whole / 4 && !stop.swap(true, Relaxed) {
                // The flag is seen when the next report is due.
                std::thread::sleep(std::time::Duration::from_millis(110));
            }
        };
        run(&search(&before, Box::new(act)), &set, ranks, Some(&checkpoint))
    });
    assert!(stopped.iter().all(|result| matches!(result, Err(Error::Cancelled))));
    for tuning in
        among(3, |ranks| run(&plain(&after), &set, ranks, Some(&open(ranks, &file, 60.0))))
    {
        assert_eq!(findings(tuning), unbroken);
    }
    run(&plain(&again), &set, Ranks::ALONE, Some(&open(Ranks::ALONE, &file, 60.0))).unwrap();
    let [after, again] = [&after, &again].map(|calls| calls.load(Relaxed));
    // Each rank measures the kernel's size for itself, which is all that a finished search repeats.
    assert!(after - 3 * again < 3 * (whole - again) / 4, "{after} and {again} of {whole}");
    assert!(again < whole / 4);
}
