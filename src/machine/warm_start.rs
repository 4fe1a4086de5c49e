//! Beginning a fit from an earlier model, which has some of the same rows.
//!
//! The model's coefficients are only a guess: they are moved into the new problem's bounds, and the
//! solver takes it from there. So the start decides how long a fit takes, and never where it ends.

use std::collections::HashMap;

use ndarray::Array2;

use crate::base::checkpoint::digest;
use crate::base::error::{bail, ensure};
use crate::base::memory;
use crate::base::options;
use crate::base::settings::Settings;
use crate::data::classes::Classes;
use crate::data::examples::weighted_rows;
use crate::kernel::input::Input;
use crate::machine::binary::Binary;
use crate::machine::params::Params;
use crate::{Data, Examples, Machine, Model, Result, Row};

/// An earlier model that suits the fit.
pub struct WarmStart<'a> {
    model: &'a Model,
    /// By row of the fit: its place among the model's support vectors.
    places: Vec<Option<usize>>,
    /// By class of the fit: its place among the model's classes.
    classes: Vec<Option<usize>>,
    /// The fit's C over the model's.
    factor: f64,
}

/// Which of a fit's problems is meant.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// The only one.
    Whole,
    /// This binary one, given each row's class.
    Binary(Binary<'a>, &'a [usize]),
}

impl Params {
    /// Has fits begin from `model`, or with `None` from nothing. They reach the same optimum, in fewer
    /// steps if C has changed only moderately or the data has most of the rows that `model` was fitted to.
    ///
    /// The model must be of the same SVM, and have the same columns. Rows and classes may be added, dropped
    /// or reordered, but a precomputed kernel's old rows must come first. Any option but `multiclass` may
    /// differ, as may labels and weights. Cross-validation and searches refuse a start.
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
    /// Finds the support vectors of `model` among the rows of `examples`, and its classes among those that have
    /// `weights`.
    pub fn new(
        model: &'a Model,
        settings: &Settings,
        examples: Examples<'_>,
        weights: &[f64],
    ) -> Result<Self> {
        let (data, parts, input) = (examples.data, model.parts(), Input::of(model.kernel())?);
        let may_grow = parts.shape.open_ended && model.columns() < data.columns();
        ensure!(
            input != Input::Features
                || model.columns() == data.columns()
                || may_grow
                || data.is_open_ended(),
            InvalidData,
            "the model to start from has {} columns, but the data has {}",
            model.columns(),
            data.columns()
        );
        ensure!(
            input != Input::KernelValues || model.training_rows() <= examples.rows(),
            InvalidData,
            "the model to start from was fitted to {} rows, which must come first in a precomputed kernel, but that has only {}; to leave a row out, give it the weight 0",
            model.training_rows(),
            examples.rows()
        );
        let places = find_support(model, input, data)?;
        ensure!(
            data.ranks().any(places.iter().any(Option::is_some))
                || model.support_indices().is_empty(),
            InvalidData,
            "the data has none of the support vectors of the model to start from, so that is of no use"
        );
        let classes = match examples.labels.filter(|_| settings.machine().is_classifier()) {
            Some(_) => examples.classes(&weighted_rows(weights)?)?,
            None => Classes::default(),
        };
        let classes =
            (0..classes.len()).map(|class| parts.classes.named(&classes.name(class))).collect();
        let factor = settings.get(options::C) / parts.settings.get(options::C);
        Ok(Self { model, places, classes, factor })
    }

    /// Checks that the model combines its classes as the fit does.
    pub fn check_reduction(&self, is_pairwise: bool) -> Result<()> {
        let parts = self.model.parts();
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
        let mut guess = memory::zeros(rows.len(), width)?;
        // The model's problem, its columns of coefficients for each of the two sides, and their sign.
        let earlier = match part {
            Part::Whole if self.classes.is_empty() => {
                Some((0, [vec![Some(0)], vec![Some(0)]], 1.0))
            }
            Part::Whole => Some((0, [self.classes.clone(), self.classes.clone()], 1.0)),
            Part::Binary(Binary { negative: None, positive, .. }, _) => self.classes[positive]
                .map(|class| (class, [vec![Some(class)], vec![Some(class)]], 1.0)),
            Part::Binary(Binary { negative: Some(first), positive, .. }, _) => {
                self.classes[first].zip(self.classes[positive]).map(|(a, b)| {
                    // A support vector has no column for its own class.
                    let column =
                        |own: usize, other: usize| vec![Some(other - usize::from(other > own))];
                    (
                        expansion.function(a.min(b), a.max(b) - 1),
                        [column(a, b), column(b, a)],
                        if a < b { 1.0 } else { -1.0 },
                    )
                })
            }
        };
        // A problem that has a new class begins from nothing.
        let Some((problem, columns, sign)) = earlier else { return Ok(guess) };
        let report = self.model.report().problems.get(problem);
        let has_columns =
            columns.iter().flatten().flatten().all(|&at| at < expansion.coefficients.ncols());
        let Some(report) = report.filter(|_| has_columns) else {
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
        for (mut guess, &row) in guess.outer_iter_mut().zip(rows) {
            let Some(&Some(place)) = self.places.get(row) else { continue };
            let is_positive =
                matches!(part, Part::Binary(binary, class_of) if class_of[row] == binary.positive);
            for (guess, column) in guess.iter_mut().zip(&columns[usize::from(is_positive)]) {
                *guess = column
                    .map_or(0.0, |column| sign * stretch * expansion.coefficients[(place, column)]);
            }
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

/// For each row of `data`, which support vector of `model` it is. Each of those is at most one of these rows.
fn find_support(model: &Model, input: Input, data: &Data<'_>) -> Result<Vec<Option<usize>>> {
    let (rows, first) = (data.rows(), data.partition().first);
    let (indices, vectors) = (model.support_indices(), model.support_vectors());
    let identity = |row: Row<'_>| {
        if input == Input::Features { digest(row.content()) } else { row.id as u64 }
    };
    let (mut places, mut moved) = (memory::filled(None, rows)?, HashMap::<u64, Vec<usize>>::new());
    // Most are usually where they were, and that also tells equal rows apart.
    for (place, row) in indices.iter().map(|row| row.wrapping_sub(first)).enumerate() {
        let own = identity(vectors.row(place));
        if row < rows && (input == Input::KernelValues || identity(data.row(row)) == own) {
            places[row] = Some(place);
        } else {
            memory::reserve_entry(&mut moved)?;
            memory::push(moved.entry(own).or_default(), place)?;
        }
    }
    for (row, place) in places.iter_mut().enumerate().filter(|_| input != Input::KernelValues) {
        if place.is_none() && !moved.is_empty() {
            *place = moved.get_mut(&identity(data.row(row))).and_then(Vec::pop);
        }
    }
    Ok(places)
}
