//! Many classes from binary machines: one for each pair of classes, or for each class against the rest.

use crate::base::error::ensure;
use crate::base::limits::MAX_PAIRWISE_CLASSES;
use crate::base::memory;
use crate::base::options::{self, Multiclass};
use crate::base::settings::Settings;
use crate::base::threads::{Pool, Work};
use crate::kernel::gram::CacheMemory;
use crate::machine::calibrate::Folds;
use crate::machine::classifier::{Labelled, Task};
use crate::machine::nu_svc::NuSvc;
use crate::machine::problem::Solution;
use crate::machine::svc::Svc;
use crate::machine::training::Training;
use crate::machine::warm_start::Part;
use crate::model::{Expansion, pairs};
use crate::solver::Solver;
use crate::{Machine, Result};

/// With up to this many rows in all, the pairs share one kernel matrix.
const FEW_ROWS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    OneVsOne,
    OneVsAll,
}

/// What the binary tasks of one fit share.
#[derive(Clone, Copy)]
struct Binary<'a> {
    training: &'a Training<'a>,
    labelled: &'a Labelled,
    folds: Option<&'a Folds>,
}

impl Reduction {
    /// How a machine with these `settings` serves `count` classes; `None` if it does so at once.
    pub fn of(settings: &Settings, count: usize) -> Result<Option<Self>> {
        if !settings.machine().is_binary_classifier() {
            return Ok(None);
        }
        if settings.get(options::MULTICLASS) == Multiclass::OneVsAll {
            ensure!(
                !settings.is_set(options::VOTE_TIES),
                InvalidOption,
                "vote-ties is set, but one-vs-all does not vote"
            );
            // With two classes, both reductions are the one binary machine.
            return Ok(Some(if count == 2 { Self::OneVsOne } else { Self::OneVsAll }));
        }
        ensure!(
            count <= MAX_PAIRWISE_CLASSES,
            Limit,
            "{count} classes are too many for one-vs-one, whose limit is {MAX_PAIRWISE_CLASSES}; set multiclass to one-vs-all or, to predict numbers, use the machine epsilon-svr"
        );
        Ok(Some(Self::OneVsOne))
    }

    /// Solves the tasks, in order.
    pub fn solve(
        self,
        training: &Training<'_>,
        labelled: &Labelled,
        folds: Option<&Folds>,
        pool: Pool<'_>,
    ) -> Result<Vec<Task>> {
        let binary = Binary { training, labelled, folds };
        match self {
            Self::OneVsOne => binary.pairs(pool),
            Self::OneVsAll => binary.each_against_the_rest(pool),
        }
    }

    /// The functions of the pairs' `solutions`, with each support vector stored once.
    pub fn pairwise_expansion(
        training: &Training<'_>,
        labelled: &Labelled,
        solutions: &[&Solution],
    ) -> Result<Expansion> {
        let count = labelled.classes.len();
        let mut places = vec![None; labelled.class_of.len()];
        solutions
            .iter()
            .flat_map(|solution| &solution.support)
            .for_each(|&row| places[row] = Some(0));
        let (mut indices, mut starts) = (Vec::new(), vec![0]);
        for members in &labelled.members {
            for &row in members {
                if let Some(place) = &mut places[row] {
                    *place = indices.len();
                    indices.push(row);
                }
            }
            starts.push(indices.len());
        }
        let mut coefficients = memory::zeros(indices.len(), count - 1)?;
        for ((first, second), solution) in pairs(count).zip(solutions) {
            for (&row, &coefficient) in solution.support.iter().zip(&solution.coefficients) {
                let column = if labelled.class_of[row] == first { second - 1 } else { first };
                coefficients[(places[row].unwrap_or(0), column)] = coefficient;
            }
        }
        let offsets = solutions.iter().map(|solution| solution.offsets[0]).collect();
        Ok(Expansion {
            class_starts: Some(starts),
            ..training.expansion_over(indices, coefficients, offsets)?
        })
    }
}

impl Binary<'_> {
    /// Threads take whole pairs, largest first. Those left over at the end help with the last ones.
    fn pairs(self, pool: Pool<'_>) -> Result<Vec<Task>> {
        let (members, pool) = (&self.labelled.members, self.training.evaluator.pool(pool));
        let size = |(first, second): (usize, usize)| members[first].len() + members[second].len();
        let mut order: Vec<_> = pairs(members.len()).enumerate().collect();
        order.sort_by_key(|&(_, pair)| std::cmp::Reverse(size(pair)));
        let total: usize = order.iter().map(|&(_, pair)| size(pair)).sum();
        let work: Work = order
            .iter()
            .map(|&(_, pair)| {
                size(pair) * size(pair).min(1000) * (self.training.evaluator.cost() + 100)
            })
            .sum();
        // Ranks solve each pair together, and so one pair at a time.
        let (sharers, work) = match self.training.store.ranks.is_alone() {
            true => (pool.threads().min(order.len()), work),
            false => (1, 0),
        };
        // Many tiny pairs would each spend longer on packing their rows than on solving.
        let Training { rows: all, store, evaluator, .. } = self.training;
        let shares_values = members.len() > 2 && all.len() <= FEW_ROWS && store.ranks.is_alone();
        let known = shares_values
            .then(|| store.data.pick(all))
            .map(|rows| evaluator.matrix(&rows, &rows, pool))
            .transpose()?;
        let mut tasks = pool.map(
            order.into_iter(),
            work,
            |pool, memory: &mut CacheMemory, (index, (first, second))| {
                let rows = [&members[first][..], &members[second][..]].concat();
                let mut solver = self.training.solver(rows.clone(), memory, sharers);
                if let Some(known) = &known {
                    let places = rows.iter().map(|&row| all.partition_point(|&other| other < row));
                    solver.adopt(known, &Vec::from_iter(places))?;
                }
                Ok((
                    index,
                    self.task(&mut solver, &rows, second, rows.len() as f64 / total as f64, pool)?,
                ))
            },
        )?;
        tasks.sort_by_key(|&(index, _)| index);
        Ok(tasks.into_iter().map(|(_, task)| task).collect())
    }

    /// The tasks have the same rows, so they take turns with one cache.
    fn each_against_the_rest(self, pool: Pool<'_>) -> Result<Vec<Task>> {
        let (count, mut memory, mut rows) =
            (self.labelled.classes.len(), CacheMemory::default(), self.training.rows.clone());
        let share = 1.0 / count as f64;
        if self.training.settings.machine() != Machine::NuSvc {
            let mut solver = self.training.solver(rows.clone(), &mut memory, 1);
            return (0..count)
                .map(|class| self.task(&mut solver, &rows, class, share, pool))
                .collect();
        }
        let task = |class| {
            rows.sort_by_key(|&row| (self.labelled.class_of[row] == class, row));
            self.task(
                &mut self.training.solver(rows.clone(), &mut memory, 1),
                &rows,
                class,
                share,
                pool,
            )
        };
        (0..count).map(task).collect()
    }

    /// Separates the class `positive` from the rest of `rows`. For `nu-svc` its rows come last.
    fn task(
        self,
        solver: &mut Solver<'_>,
        rows: &[usize],
        positive: usize,
        share: f64,
        pool: Pool<'_>,
    ) -> Result<Task> {
        let Self { training, labelled, folds } = self;
        let (settings, goal) = (training.settings, training.goal(rows.len(), share));
        let part = Part::Positive(positive, labelled);
        let positive: Vec<bool> =
            rows.iter().map(|&row| labelled.class_of[row] == positive).collect();
        let solved = match settings.machine() {
            Machine::NuSvc => {
                let problem = NuSvc {
                    split: positive.partition_point(|positive| !positive),
                    nu: settings.get(options::NU),
                    magnitude: training.magnitude,
                };
                Task::solve((&problem, part), solver, rows, (training, labelled), folds, goal, pool)
            }
            machine => {
                let problem = Svc {
                    positive: &positive,
                    cost: settings.get(options::C),
                    squared: machine == Machine::L2Svc,
                };
                Task::solve((&problem, part), solver, rows, (training, labelled), folds, goal, pool)
            }
        };
        solved.map(|(task, _)| task)
    }
}
