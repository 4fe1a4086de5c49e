//! Bringing the parts of a model together, from the ranks that hold its rows.

use ndarray::{Array2, s};

use crate::base::memory;
use crate::engine::Expansion;
use crate::machine::training::Training;
use crate::model::Report;
use crate::{Model, Result};

impl Training<'_> {
    /// Gives the leader the support vectors of every rank's `expansion`, which only lists them, and the rows
    /// of every rank's `report`. The others are left with none.
    pub(super) fn gather(&self, expansion: &mut Expansion, report: &mut Report) -> Result<()> {
        let (ranks, data) = (self.ranks, self.examples.data);
        let (first, wanted) = (data.partition().first, || ranks.all_if_leader());
        let (own, all) = (std::mem::take(&mut expansion.indices), &mut expansion.indices);
        let own_starts = expansion.class_starts.clone().unwrap_or(vec![0, own.len()]);
        let (mut starts, mut coefficients) = (vec![0], Vec::new());
        for class in own_starts.windows(2).map(|ends| ends[0]..ends[1]) {
            let rows = &own[class.clone()];
            data.join_rows((ranks, rows), wanted(), &mut expansion.vectors)?;
            let numbers = memory::collect(rows.iter().map(|row| first + row))?;
            memory::append(all, &ranks.join_lists(&numbers, wanted())?)?;
            let amounts = expansion.coefficients.slice(s![class, ..]);
            let amounts = amounts.to_slice().expect("rows are contiguous");
            memory::append(&mut coefficients, &ranks.join_lists(amounts, wanted())?)?;
            starts.push(all.len());
        }
        let shape = (all.len(), expansion.coefficients.ncols());
        expansion.coefficients =
            Array2::from_shape_vec(shape, coefficients).expect("each row has every coefficient");
        expansion.class_starts = expansion.class_starts.is_some().then_some(starts);

        for problem in &mut report.problems {
            problem.rows.iter_mut().for_each(|(row, _)| *row += first);
            problem.rows = ranks.join_lists(&problem.rows, wanted())?;
            [problem.support_vectors, problem.bounded] =
                [problem.support_vectors, problem.bounded].map(|own| ranks.count(own));
        }
        Ok(())
    }

    /// The leader's `model`, on every rank.
    pub(super) fn leaders_model(&self, model: Model) -> Result<Model> {
        if self.ranks.is_alone() {
            return Ok(model);
        }
        let own = if self.ranks.is_leader() { model.to_bytes()? } else { Vec::new() };
        Model::from_bytes(&self.ranks.concat(own)?)
    }
}
