//! An all-in-one machine's rows, as a device ranks them.

use ndarray::ArrayView1;

use crate::engine::RankingRule;
use crate::solver::joint::problem::{Joint, Loss};
use crate::solver::ranked::Ranked;

impl Ranked for Joint {
    fn ranking(&self) -> RankingRule {
        let classes = self.alphas.nrows();
        match self.loss {
            Loss::CrammerSinger => RankingRule::Simplex(classes),
            Loss::WestonWatkins => RankingRule::FromOwnClass(classes),
            Loss::LeeLinWahba => RankingRule::FromMean(classes),
        }
    }

    fn write_pulls(&self, row: usize, scores: ArrayView1<'_, f64>, pulls: &mut [f64]) {
        let (own, margin) = (self.classes[row], 1.0 - self.base(row, |class| scores[class]));
        let is_simplex = self.loss == Loss::CrammerSinger;
        let (pairs, own_class) = pulls.as_chunks_mut();
        own_class.fill(own as f64);
        for (class, [rise, fall]) in pairs.iter_mut().enumerate() {
            let gradient = if class == own { 0.0 } else { scores[class] + margin };
            let alpha = self.alphas[(class, row)];
            if alpha < self.cap(row) && (is_simplex || class != own) {
                *rise = gradient;
            }
            if alpha > 0.0 {
                *fall = -gradient;
            }
        }
    }

    fn has_free_variable(&self, row: usize) -> bool {
        self.is_free(row)
    }

    fn members_per_row(&self) -> usize {
        1
    }
}
