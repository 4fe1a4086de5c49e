//! Beginning a fit from an earlier model, whose training rows come first in the data.
//!
//! The model's coefficients are only a guess: they are moved into the new problem's bounds, and the
//! solver takes it from there. So the start decides how long a fit takes, and never where it ends.

use ndarray::Array2;

use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::options;
use crate::base::settings::Settings;
use crate::data::classes::Classes;
use crate::engine::Backend;
use crate::machine::params::Params;
use crate::{Examples, Machine, Model, Result};

/// An earlier model that suits the fit.
pub struct WarmStart<'a> {
    model: &'a Model,
    /// By training row of the model: its place among the support vectors.
    places: Vec<Option<usize>>,
    /// The fit's C over the model's.
    factor: f64,
}

/// Which of a fit's problems is meant.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// The only one.
    Whole,
    /// That of this class against the rest of the problem's rows, given each row's class.
    Positive(usize, &'a [usize]),
}

impl Params {
    /// Has fits begin from `model`, or with `None` from nothing. They reach the same optimum, in fewer
    /// steps if C has changed only moderately or rows were added after those that `model` was fitted to.
    ///
    /// The model must be of the same SVM, and have the same columns and classes. Any option but
    /// `multiclass` may differ, as may labels and weights. Cross-validation and searches refuse a start.
    ///
    /// ```
    /// use mercer::{Data, Examples, Machine, Params};
    ///
    /// let x = ndarray::Array2::from_shape_fn((300, 1), |(row, _)| (row as f64).sin());
    /// let labels: Vec<f64> = x.iter().map(|&x| f64::from(x.abs() < 0.5)).collect();
    /// let (early, all) = (Data::dense(x.slice(ndarray::s![..280, ..]))?, Data::dense(x.view())?);
    /// let mut params = Params::new(Machine::CSvc);
    /// let earlier = params.fit(Examples::labelled(&early, &labels[..280]))?;
    /// params.set_start(Some(&earlier))?;
    /// assert!(params.fit(Examples::labelled(&all, &labels))?.report().converged);
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn set_start(&mut self, model: Option<&Model>) -> Result<()> {
        if let Some(model) = model {
            let (machine, earlier) = (self.machine(), model.machine());
            ensure!(
                machine.is_svm(),
                InvalidOption,
                "only an SVM can start from an earlier model, and the machine is {machine}"
            );
            ensure!(
                machine == earlier,
                InvalidOption,
                "the model to start from is of the machine {earlier}, but this fit's is {machine}"
            );
            ensure!(
                !model.report().problems.is_empty(),
                InvalidOption,
                "the model to start from does not know its training rows, as it was made smaller or is from a file of LIBSVM's or LIBLINEAR's"
            );
        }
        self.start = model.cloned();
        Ok(())
    }

    /// With this model to [start from](Self::set_start).
    pub fn start(mut self, model: &Model) -> Result<Self> {
        self.set_start(Some(model)).map(|()| self)
    }

    /// Refuses a start where fits hold rows out.
    pub(crate) fn check_no_start(&self) -> Result<()> {
        ensure!(
            self.start.is_none(),
            InvalidOption,
            "cross-validation cannot start from an earlier model, which has seen the held-out rows"
        );
        Ok(())
    }
}

impl<'a> WarmStart<'a> {
    /// Checks that `examples` begin with the training rows of `model`, as far as that has kept them.
    pub fn new(
        model: &'a Model,
        settings: &Settings,
        examples: Examples<'_>,
        backend: &dyn Backend,
    ) -> Result<Self> {
        let data = examples.data;
        let (parts, rows) = (model.parts(), model.training_rows());
        ensure!(
            rows <= examples.rows(),
            InvalidData,
            "the model to start from was fitted to {rows} rows, which must come first in the data, but that has only {}; to leave a row out, give it the weight 0",
            examples.rows()
        );
        let (indices, vectors) = (model.support_indices(), model.support_vectors());
        if !vectors.is_objects() {
            let may_grow = parts.shape.open_ended && model.columns() < data.columns();
            ensure!(
                model.columns() == data.columns() || may_grow || data.is_open_ended(),
                InvalidData,
                "the model to start from has {} columns, but the data has {}",
                model.columns(),
                data.columns()
            );
            let now = backend.select(indices)?;
            let differs =
                |&(at, _): &(usize, &usize)| vectors.row(at).non_zero() != now.row(at).non_zero();
            if let Some(row) = indices.iter().enumerate().filter(differs).map(|(_, row)| row).min()
            {
                bail!(
                    InvalidData,
                    "row {row} (counting from 0) is not that of the model to start from; its training rows must come first in the data, in the same order"
                );
            }
        }
        let mut places = memory::filled(None, rows)?;
        indices.iter().enumerate().for_each(|(at, &row)| places[row] = Some(at));
        let factor = settings.get(options::C) / parts.settings.get(options::C);
        Ok(Self { model, places, factor })
    }

    /// Checks that the model has the fit's classes, and the same functions for them.
    pub fn check_classes(&self, new: &Classes, is_pairwise: bool) -> Result<()> {
        let parts = self.model.parts();
        let [earlier, now] = [&parts.classes, new]
            .map(|classes| Vec::from_iter((0..classes.len()).map(|class| classes.name(class))));
        if let Some(class) = now.iter().find(|class| !earlier.contains(class)) {
            bail!(
                InvalidData,
                "the data has the class {class}, but the model to start from has not"
            );
        }
        if let Some(class) = earlier.iter().find(|class| !now.contains(class)) {
            bail!(
                InvalidData,
                "the model to start from has the class {class}, but the data has not"
            );
        }
        ensure!(
            earlier == now,
            InvalidData,
            "the model to start from has the data's classes in another order"
        );
        let was_pairwise = parts.expansion.class_starts.is_some();
        let name = |is_pairwise| if is_pairwise { "one-vs-one" } else { "one-vs-all" };
        ensure!(
            was_pairwise == is_pairwise,
            InvalidOption,
            "the model to start from is {}, but this fit is {}",
            name(was_pairwise),
            name(is_pairwise)
        );
        Ok(())
    }

    /// The coefficients that `rows` should begin with in one problem, whose dual has `width` outputs.
    pub fn guess(&self, part: Part<'_>, rows: &[usize], width: usize) -> Result<Array2<f64>> {
        let (machine, expansion) = (self.model.machine(), &self.model.parts().expansion);
        // The problem's number, and its first column of coefficients for each of its two sides.
        let (problem, columns) = match part {
            Part::Whole => (0, [0, 0]),
            Part::Positive(class, _) if expansion.class_starts.is_none() => (class, [class, class]),
            Part::Positive(second, class_of) => {
                let first = class_of[rows[0]];
                (expansion.function(first, second - 1), [second - 1, first])
            }
        };
        let report = self.model.report().problems.get(problem);
        let Some(report) = report.filter(|_| columns[0] + width <= expansion.coefficients.ncols())
        else {
            bail!(InvalidData, "the model to start from lacks some of its machine's functions")
        };
        // While the loss outweighs ½‖w‖², most variables are at their bounds and follow C. After that
        // the margin decides, and they hardly move.
        let follows_cost = report.dual_objective * report.margin.powi(2) > 1.0;
        let stretch = match machine {
            // Its solution was divided by ρ.
            Machine::NuSvc => report.rho_or_epsilon,
            Machine::NuSvr => self.factor,
            _ if follows_cost => self.factor,
            _ => 1.0,
        };
        let mut guess = memory::zeros(rows.len(), width)?;
        for (mut guess, &row) in guess.outer_iter_mut().zip(rows) {
            let Some(&Some(place)) = self.places.get(row) else { continue };
            let is_positive =
                matches!(part, Part::Positive(class, class_of) if class_of[row] == class);
            let given = expansion.coefficients.row(place);
            let given = given.iter().skip(columns[usize::from(is_positive)]);
            guess.iter_mut().zip(given).for_each(|(guess, given)| *guess = given * stretch);
        }
        if machine == Machine::LeeLinWahba {
            // It is solved in units of its margin.
            guess *= (width - 1) as f64;
        }
        // A stretch may overflow where a bound would not.
        guess.mapv_inplace(|value| if value.is_finite() { value } else { 0.0 });
        Ok(guess)
    }
}
