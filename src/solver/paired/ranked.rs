//! A paired dual's rows, as a device ranks them.

use ndarray::ArrayView1;

use crate::engine::RankingRule;
use crate::solver::paired::dual::Paired;
use crate::solver::ranked::Ranked;

impl Ranked for Paired {
    fn ranking(&self) -> RankingRule {
        RankingRule::Groups(1 + usize::from(self.split() < self.variables().len()))
    }

    fn write_pulls(&self, row: usize, scores: ArrayView1<'_, f64>, pulls: &mut [f64]) {
        for (t, variable) in self.variables().iter().enumerate().skip(row).step_by(self.rows) {
            // Gradients are taken from their group's middle, so that `f32` need only hold the violation.
            let group = usize::from(t >= self.split());
            let gradient = variable.gradient(scores[0]) - self.middles[group];
            if variable.value < variable.upper {
                pulls[2 * group] = pulls[2 * group].max(gradient);
            }
            if variable.value > variable.lower {
                pulls[2 * group + 1] = pulls[2 * group + 1].max(-gradient);
            }
        }
    }

    fn has_free_variable(&self, row: usize) -> bool {
        self.variables()[row..].iter().step_by(self.rows).any(|variable| variable.is_free())
    }

    fn members_per_row(&self) -> usize {
        self.variables().len() / self.rows
    }
}
