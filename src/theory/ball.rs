//! The smallest ball around the rows in feature space.
//!
//! ```text
//! minimise  R²   subject to  ‖φ(x_i) − c‖² ≤ R²
//! ```
//!
//! In the dual, `c = Σ β_i φ(x_i)`, where the β are 0 or more, sum to 1, and maximise
//! `½ Σ β_i k(x_i, x_i) − ½ βᵀKβ`.

use crate::base::memory;
use crate::base::progress::Observer;
use crate::base::ranks::Ranks;
use crate::base::settings::Settings;
use crate::base::threads::Pool;
use crate::engine::{CacheMemory, Ladder};
use crate::solver::{Goal, Paired, Solver, Variable};
use crate::theory::embedding::{Embedding, squared_distance};
use crate::{Data, Kernel, Result};

/// The KKT violation allowed, relative to a squared distance between R² and 4R².
const TOLERANCE: f64 = 1e-6;

impl Kernel {
    /// The radius of the smallest ball around `data` in this kernel's feature space. It errs on the
    /// large side, by a few parts in a million.
    ///
    /// `observer` is called about every 100 ms on this thread, and can cancel.
    ///
    /// ```
    /// let data = mercer::Data::dense(ndarray::array![[0.0, 0.0], [6.0, 8.0], [3.0, 3.0]])?;
    /// assert!((mercer::Kernel::linear().radius(&data, None)? - 5.0).abs() < 1e-5);
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn radius(&self, data: &Data<'_>, observer: Option<Observer<'_>>) -> Result<f64> {
        Embedding::run(self, data, observer, |embedding, pool| {
            embedding.radius(&Settings::default(), pool)
        })
    }
}

impl Embedding<'_> {
    /// The distance from the centre that the solver finds to the farthest row, so that the ball holds
    /// them all even if the solver stops early. Of `settings`, only the cache's size counts.
    pub fn radius(&self, settings: &Settings, pool: Pool<'_>) -> Result<f64> {
        let from_first = self.squared_distances(0, &self.panel(pool)?, pool)?;
        let spread = from_first.into_iter().fold(0.0, f64::max);
        if spread == 0.0 {
            return Ok(0.0);
        }
        let variables = self.diagonal.iter().enumerate().map(|(position, own)| Variable {
            value: f64::from(position == 0),
            upper: 1.0,
            aim: own / 2.0,
            ..Variable::default()
        });
        let dual = Paired::new(memory::collect(variables)?, self.rows.len(), None, Ranks::ALONE);
        let goal = Goal {
            ranks: Ranks::ALONE,
            tolerance: TOLERANCE * spread,
            max_iterations: (100 * self.rows.len() as u64).max(1_000_000),
            max_seconds: None,
            shrinking: true,
            share: 1.0,
            needs_objectives: true,
            later_roundings: 0,
        };
        let (ladder, mut memory) = (
            Ladder::new(self.reference(), self.data, Default::default(), pool)?,
            CacheMemory::default(),
        );
        let mut solver = Solver::new(
            &ladder,
            &self.rows,
            &mut memory,
            settings.cache_bytes(self.rows.len()),
            None,
        )?;
        let mut state = solver.start(dual, None, goal.tolerance, pool)?;
        solver.solve(&mut state, goal, pool)?;

        let centre = state.objectives(state.offsets()).norm_squared;
        let farthest = state.variables().try_fold(0.0, |farthest, (row, .., score)| {
            squared_distance(self.diagonal[row], score, centre).map(|own| own.max(farthest))
        });
        farthest.map(f64::sqrt)
    }
}
