//! What a search found, and what its user should know.

use crate::base::error::bail;
use crate::selection::candidate::{Candidate, Trial};
use crate::selection::nested::OuterScore;
use crate::selection::race::Race;
use crate::{Error, Metric, Result};

/// What a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// What the scores measure.
    pub metric: Metric,
    /// Every point, in the grid's order or else in the order of trying.
    pub trials: Vec<Trial>,
    /// The winner's place among the trials.
    pub best_index: usize,
    /// False if the budget or the observer ended the search early.
    pub complete: bool,
    /// What the user should know of the search.
    pub warnings: Vec<String>,
    /// The score that the search's [outer folds](crate::Search::outer_folds) gave, if it had any.
    pub outer: Option<OuterScore>,
    pub(super) is_interrupted: bool,
}

/// What cut a search short.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Budget,
    Interrupt,
}

impl Tuning {
    /// Sums up the races. The `ending` is what cut them short.
    pub(super) fn of(
        whole: Race<'_>,
        sampled: Option<Race<'_>>,
        ending: Option<Ending>,
    ) -> Result<Self> {
        let (all, mut trials, mut best_index) = (whole.split.len(), Vec::<Trial>::new(), None);
        let (metric, mut is_constant) = (whole.criterion.metric, false);
        let mut earlier = &[][..];
        for race in sampled.iter().chain([&whole]) {
            let best = race.winner();
            for (index, candidate) in race.candidates.iter().enumerate() {
                // A point's score on all rows replaces that on the sample.
                let trial = candidate.trial(race.split, all)?;
                let place =
                    earlier.iter().position(|old: &Candidate| old.point.is_same(&candidate.point));
                if best == Some(index) {
                    (best_index, is_constant) =
                        (place.or(Some(trials.len())), candidate.is_constant);
                }
                match place {
                    Some(_) if trial.rows == 0 && trial.error.is_none() => {}
                    Some(place) => trials[place] = trial,
                    None => trials.push(trial),
                }
            }
            earlier = &race.candidates;
        }
        let Some(best_index) = best_index.filter(|&best| trials[best].error.is_none()) else {
            let candidates = whole
                .candidates
                .into_iter()
                .chain(sampled.into_iter().flat_map(|race| race.candidates));
            match (ending, candidates.filter_map(|candidate| candidate.failure).next()) {
                (Some(Ending::Budget), _) => {
                    bail!(
                        Limit,
                        "max-seconds ran out before any point had a score; raise max-seconds"
                    )
                }
                (Some(_), _) => return Err(Error::Cancelled),
                (None, Some((_, error))) => return Err(error),
                (None, None) => {
                    bail!(InvalidData, "the metric {metric} is undefined for these labels")
                }
            }
        };

        let mut warnings = Vec::new();
        let count = |test: fn(&Trial) -> bool| trials.iter().filter(|trial| test(trial)).count();
        if let Some(ending) = ending {
            let ending = if ending == Ending::Budget { "max-seconds" } else { "an interrupt" };
            warnings.push(format!(
                "the search stopped at {ending} with {} of its {} points so far scored in full; the best was scored on {} of {all} rows",
                count(|trial| trial.complete),
                trials.len(),
                trials[best_index].rows
            ));
        }
        if let Some(error) = trials.iter().find_map(|trial| trial.error.as_ref()) {
            let failed = count(|trial| trial.error.is_some());
            warnings.push(format!("{failed} of {} points failed, such as: {error}", trials.len()));
        }
        if let unconverged @ 1.. = count(|trial| !trial.converged) {
            warnings.push(format!(
                "{unconverged} of {} points had a fit that did not converge, {} the best",
                trials.len(),
                if trials[best_index].converged { "but not" } else { "among them" }
            ));
        }
        if is_constant {
            warnings.push(format!(
                "the winner predicts one class for every held-out row; {}",
                match metric.judges_labels() {
                    true => "the columns may say little about the labels, or a rare class may need a metric such as balanced-accuracy",
                    false => "its scores may still rank them well, so have the search choose a threshold, or set calibration",
                }
            ));
        }
        let (complete, is_interrupted) = (ending.is_none(), ending == Some(Ending::Interrupt));
        Ok(Self { metric, trials, best_index, complete, warnings, outer: None, is_interrupted })
    }

    /// The trial with the best score, among those scored on the most folds. A tie goes to the better
    /// labels, and then to the middle of the tied trials.
    pub fn best(&self) -> &Trial {
        &self.trials[self.best_index]
    }

    /// Why the best score overstates what new rows will get, in a sentence to show beside it.
    pub fn note(&self) -> &'static str {
        match self.outer {
            Some(_) => {
                "the winning score is optimistic, as it was chosen on the rows that measure it; the outer score is the one to report"
            }
            None => {
                "the winning score is optimistic, as it was chosen on the rows that measure it; judge the model on rows that the search never saw, or with outer folds"
            }
        }
    }
}
