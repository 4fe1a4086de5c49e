//! Several targets or labels in one fit.
//!
//! Each is a problem of its own, and gives the model one function. All are over the same rows, so they take
//! turns with one solver and share its cache of kernel values.

use crate::base::error::ensure;
use crate::base::threads::Pool;
use crate::base::{memory, options};
use crate::engine::CacheMemory;
use crate::machine::assembly::Fitted;
use crate::machine::binary::Binary;
use crate::machine::labelled::Labelled;
use crate::machine::problem::Problem;
use crate::machine::solution::Solution;
use crate::machine::svc::Svc;
use crate::machine::svr::Svr;
use crate::machine::training::Training;
use crate::model::Head;
use crate::solver::{Outcome, Solver};
use crate::{Error, Machine, Result};

pub fn fit(training: &Training<'_>, pool: Pool<'_>) -> Result<Fitted> {
    check(training)?;
    let Training { examples, rows, .. } = training;
    let is_regression = training.settings.machine().is_regressor();
    let classes = if is_regression { Default::default() } else { examples.classes(rows)? };
    let mut cache = CacheMemory::default();
    let mut solver = training.solver(rows, &mut cache, training.cache_bytes)?;
    let solve_target = |(index, name): (usize, &String)| {
        let labels = examples.labels_of(index)?;
        if is_regression {
            return solve(
                training,
                &Svr::new(training, &labels)?,
                &training.weights,
                &mut solver,
                pool,
            );
        }
        let is_all = |&class: &usize| {
            training.ranks.all(rows.iter().all(|&row| labels[row] == classes.labels[class]))
        };
        if let Some(class) = (0..2).find(is_all) {
            return Ok(Solution {
                outcome: Outcome { violation: 0.0, iterations: 0, stop: None },
                warning: Some(format!(
                    "the label `{name}` is the same in every row, so it is always predicted so"
                )),
                ..Solution::constant(if class == 1 { 1.0 } else { -1.0 })
            });
        }
        let labelled = Labelled::new(training, &labels)?;
        let binary = Binary {
            rows,
            positive: 1,
            negative: Some(0),
            index,
            share: 1.0 / examples.targets() as f64,
        };
        solve(
            training,
            &Svc::new(training, &labelled, binary),
            &labelled.weights,
            &mut solver,
            pool,
        )
    };
    let names = examples.target_names.unwrap_or_default();
    let solutions = memory::try_collect::<_, Error>(names.iter().enumerate().map(solve_target))?;
    let expansion = training.side_by_side(&memory::collect(&solutions)?)?;
    let scale = solutions.iter().map(|solution| solution.scale).reduce(f64::min);
    let head = if is_regression { Head::Identity } else { Head::Signs };
    Ok(Fitted { classes, scale, ..Fitted::new(expansion, head, training.report(solutions)?) })
}

/// Solves one target's `problem`, in which the training rows have these `weights`.
fn solve(
    training: &Training<'_>,
    problem: &impl Problem,
    weights: &[f64],
    solver: &mut Solver<'_>,
    pool: Pool<'_>,
) -> Result<Solution> {
    let goal = training.goal(training.rows.len(), 1.0 / training.examples.targets() as f64);
    let weights = memory::collect(training.rows.iter().map(|&row| weights[row]))?;
    let mut state = solver.start(problem.dual(&weights)?, None, goal.tolerance, pool)?;
    problem.solve(solver, &mut state, goal, pool)?.into_solution(&training.rows)
}

fn check(Training { settings, start, .. }: &Training<'_>) -> Result<()> {
    let machine = settings.machine();
    ensure!(
        machine.is_regressor() || matches!(machine, Machine::CSvc | Machine::L2Svc),
        InvalidOption,
        "several labels for each row are for c-svc, l2-svc, epsilon-svr and nu-svr, not for {machine}"
    );
    ensure!(
        start.is_none(),
        InvalidOption,
        "a fit to several labels cannot start from an earlier model"
    );
    ensure!(
        settings.get(options::CALIBRATION).is_none(),
        InvalidOption,
        "calibration is for one label, but each row has several"
    );
    for name in [options::MULTICLASS.name, options::VOTE_TIES.name] {
        ensure!(
            !settings.is_set_by_name(name),
            InvalidOption,
            "{name} is for one label, but each row has several"
        );
    }
    ensure!(
        settings.class_weights().all(|(_, weight)| weight > 0.0),
        InvalidOption,
        "with several labels, a class-weight must be above 0"
    );
    Ok(())
}
