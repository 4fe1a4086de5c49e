//! The choice of support vectors, by orthogonal least squares in blocks.
//!
//! A candidate is a column of kernel values, and its *remainder* is what the chosen columns leave of it. Choosing
//! it lowers the squared error by its *gain*, `(remainder · targets)² / ‖remainder‖²`. Both parts are kept for every
//! candidate, by way of a Cholesky factor of the columns' Gram matrix that grows by a row for each choice.
//!
//! One row at a time would read all kernel values for each choice. So a round shortlists the candidates with the
//! largest gains, chooses among those one at a time, and then adds all the new rows in one matrix product.

use std::borrow::Cow;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::Result;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::compression::regression::{Constraint, Regression};
use crate::solver::dense::check_finite;

/// Each round reads all kernel values. With more rounds than this, the choice is hardly better.
const ROUNDS: usize = 24;

/// The most choices in a round, as the cost of its shortlist grows with their square.
const MOST_CHOICES: usize = 64;

/// The shortlist's length for each choice. Candidates with large gains are often alike, and then only one is chosen.
const SHORTLISTED: usize = 8;

/// The candidates in one task.
const STRIP: usize = 256;

/// The kernel values to keep between rounds, which take 512 MB. The rest are computed in each.
const KEPT_VALUES: usize = 1 << 26;

/// A gain below this share of the targets' square is not worth a vector, and may come only from the ridge.
const NEGLIGIBLE: f64 = 1e-8;

/// At most `budget` of the regressions' vectors, rising. A vector's gain is the sum of those in all that have it.
pub fn choose(regressions: &[Regression<'_>], budget: usize, pool: Pool<'_>) -> Result<Vec<usize>> {
    let work = regressions.iter().map(Regression::work).fold(0, usize::saturating_add);
    let values: usize = regressions.iter().map(|one| one.rows.len() * one.vectors.len()).sum();
    let kept = KEPT_VALUES as f64 / values as f64;
    let mut pursuits =
        pool.map(regressions.iter(), work, |pool, (), one| Pursuit::new(one, kept, pool))?;
    let negligible = NEGLIGIBLE * pursuits.iter().map(|pursuit| pursuit.square).sum::<f64>();
    let mut gains = memory::filled(0.0, regressions[0].design.expansion.indices.len())?;
    let mut chosen = memory::with_capacity(budget)?;
    while chosen.len() < budget {
        let choices = budget.div_ceil(ROUNDS).min(MOST_CHOICES).min(budget - chosen.len());
        gains.fill(0.0);
        for strip in pursuits.iter().flat_map(|pursuit| &pursuit.strips) {
            strip.remainders.add_gains(strip.vectors, &mut gains);
        }
        chosen.iter().for_each(|&vector| gains[vector] = 0.0);
        let mut open = memory::collect((0..gains.len()).filter(|&at| gains[at] > negligible))?;
        open.sort_unstable_by(|&a, &b| gains[b].total_cmp(&gains[a]).then(a.cmp(&b)));
        open.truncate(SHORTLISTED * choices);
        open.sort_unstable();

        let mut shortlists =
            pool.map(pursuits.iter(), work, |pool, (), one| one.shortlist(&open, pool))?;
        let before = chosen.len();
        for _ in 0..choices {
            open.iter().for_each(|&vector| gains[vector] = 0.0);
            shortlists.iter().for_each(|list| list.remainders.add_gains(&list.vectors, &mut gains));
            let best = (0..open.len()).max_by(|&a, &b| gains[open[a]].total_cmp(&gains[open[b]]));
            let Some(best) = best.filter(|&best| gains[open[best]] > negligible) else { break };
            let vector = open.remove(best);
            shortlists.iter_mut().for_each(|list| list.choose(vector));
            chosen.push(vector);
        }
        if chosen.len() == before || chosen.len() == budget {
            break;
        }
        let rounds = pursuits.iter_mut().zip(shortlists);
        pool.for_each(rounds, work, |pool, (), (pursuit, list)| pursuit.extend(list, pool))?;
        pool.monitor().advance((chosen.len() - before) as f64 / budget as f64);
    }
    chosen.sort_unstable();
    Ok(chosen)
}

/// What the gains of some candidates follow from.
struct CandidateResiduals {
    /// Each one's square, with its ridge.
    squares: Array1<f64>,
    /// Their products with the targets, as candidates × functions.
    products: Array2<f64>,
    /// Whether a candidate gains only with a positive coefficient.
    must_be_positive: bool,
}

impl CandidateResiduals {
    /// Adds to the `gains` of these candidates, which are `vectors`.
    fn add_gains(&self, vectors: &[usize], gains: &mut [f64]) {
        for ((&vector, products), &square) in
            vectors.iter().zip(self.products.rows()).zip(&self.squares)
        {
            if square > 0.0 && (!self.must_be_positive || products[0] > 0.0) {
                gains[vector] +=
                    products.fold(0.0, |sum, product| sum + product * (product / square));
            }
        }
    }

    /// Takes a direction out, along which the candidates and the targets have these coordinates.
    fn deflate(&mut self, candidates: ArrayView1<'_, f64>, targets: ArrayView1<'_, f64>) {
        self.squares.zip_mut_with(&candidates, |square, along| *square -= along * along);
        for (mut products, &target) in self.products.columns_mut().into_iter().zip(targets) {
            products.scaled_add(-target, &candidates);
        }
    }
}

/// One regression's part in the choice.
struct Pursuit<'a> {
    regression: &'a Regression<'a>,
    strips: Vec<CandidateStrip<'a>>,
    /// The targets' square.
    square: f64,
}

/// Some of a regression's candidates.
struct CandidateStrip<'a> {
    vectors: &'a [usize],
    /// Their columns, if there is room to keep them.
    columns: Option<Array2<f64>>,
    /// Their columns of the factor, row after row.
    factor: Vec<f64>,
    remainders: CandidateResiduals,
}

impl CandidateStrip<'_> {
    fn factor(&self) -> ArrayView2<'_, f64> {
        let shape = (self.factor.len() / self.vectors.len(), self.vectors.len());
        ArrayView2::from_shape(shape, &self.factor).expect("the factor has whole rows")
    }
}

/// The candidates of one regression that a round chooses among.
struct Shortlist {
    vectors: Vec<usize>,
    /// Their columns of kernel values, and of the factor as it was before the round.
    columns: Array2<f64>,
    factor: Array2<f64>,
    /// Their remainders' products with each other, as those were before the round.
    gram: Array2<f64>,
    remainders: CandidateResiduals,
    choices: Vec<ChosenDirection>,
}

/// A chosen candidate's remainder, scaled to length 1.
struct ChosenDirection {
    /// The candidate's place in the shortlist, and its remainder's length.
    place: usize,
    length: f64,
    /// The coordinates along it of the shortlist, and of the targets.
    candidates: Array1<f64>,
    targets: Array1<f64>,
}

impl Shortlist {
    fn choose(&mut self, vector: usize) {
        let Ok(place) = self.vectors.binary_search(&vector) else { return };
        let length = self.remainders.squares[place].sqrt();
        // Another pair of classes may want a vector that adds nothing to this one.
        if !length.is_normal() {
            return;
        }
        let mut candidates = self.gram.row(place).to_owned();
        for earlier in &self.choices {
            candidates.scaled_add(-earlier.candidates[place], &earlier.candidates);
        }
        candidates /= length;
        let targets = &self.remainders.products.row(place) / length;
        self.remainders.deflate(candidates.view(), targets.view());
        self.choices.push(ChosenDirection { place, length, candidates, targets });
    }
}

impl<'a> Pursuit<'a> {
    /// Begins with nothing chosen. It holds on to the share `kept` of its kernel values.
    fn new(regression: &'a Regression<'a>, kept: f64, pool: Pool<'_>) -> Result<Self> {
        let (targets, _) = regression.targets()?;
        let (ridge, count) = (regression.ridge(&targets), regression.vectors.len() as f64);
        let must_be_positive = regression.design.constraint == Constraint::Mixture;
        let strips = regression.vectors.chunks(STRIP).enumerate();
        let strips = pool.map(strips, regression.work(), |pool, (), (index, vectors)| {
            let columns = regression.columns(vectors, pool)?;
            let mut squares = Array1::zeros(vectors.len());
            for row in columns.rows() {
                squares.zip_mut_with(&row, |square, value| *square += value * value);
            }
            squares.mapv_inplace(&ridge);
            check_finite(&squares)?;
            let remainders = CandidateResiduals {
                squares,
                products: product(columns.view(), targets.view())?,
                must_be_positive,
            };
            let is_kept = (index * STRIP + vectors.len()) as f64 <= kept * count;
            Ok(CandidateStrip {
                vectors,
                columns: is_kept.then_some(columns),
                factor: Vec::new(),
                remainders,
            })
        })?;
        let square = targets.fold(0.0, |sum, target| sum + target * target);
        check_finite([&square])?;
        Ok(Self { regression, strips, square })
    }

    /// Those of the `open` vectors, which rise, that this regression has.
    fn shortlist(&self, open: &[usize], pool: Pool<'_>) -> Result<Shortlist> {
        let Self { regression, strips, .. } = self;
        let places =
            Vec::from_iter(open.iter().flat_map(|at| regression.vectors.binary_search(at)));
        let vectors = Vec::from_iter(places.iter().map(|&place| regression.vectors[place]));
        let chosen = strips.first().map_or(0, |strip| strip.factor().nrows());
        let mut factor = memory::zeros(chosen, places.len())?;
        let mut remainders = CandidateResiduals {
            squares: Array1::zeros(places.len()),
            products: memory::zeros(places.len(), regression.functions.len())?,
            must_be_positive: regression.design.constraint == Constraint::Mixture,
        };
        for (to, place) in places.iter().enumerate() {
            let (strip, from) = (&strips[place / STRIP], place % STRIP);
            factor.column_mut(to).assign(&strip.factor().column(from));
            remainders.squares[to] = strip.remainders.squares[from];
            remainders.products.row_mut(to).assign(&strip.remainders.products.row(from));
        }
        let columns = regression.columns(&vectors, pool)?;
        let mut gram = memory::zeros(places.len(), places.len())?;
        let bands = gram.axis_chunks_iter_mut(Axis(0), MOST_CHOICES).enumerate();
        pool.for_each(bands, columns.len() * places.len(), |_, (), (index, mut band)| {
            let own = s![.., index * MOST_CHOICES..index * MOST_CHOICES + band.nrows()];
            general_mat_mul(1.0, &columns.slice(own).t(), &columns, 0.0, &mut band);
            general_mat_mul(-1.0, &factor.slice(own).t(), &factor, 1.0, &mut band);
            Ok(())
        })?;
        Ok(Shortlist { vectors, columns, factor, gram, remainders, choices: Vec::new() })
    }

    /// Adds a row to the factor for each choice that a round made in its `shortlist`.
    fn extend(&mut self, shortlist: Shortlist, pool: Pool<'_>) -> Result<()> {
        let (regression, Shortlist { columns, factor, choices, .. }) = (self.regression, shortlist);
        if choices.is_empty() {
            return Ok(());
        }
        let of_choices = |all: Array2<f64>| {
            let mut chosen = memory::zeros(all.nrows(), choices.len())?;
            for (mut to, choice) in chosen.columns_mut().into_iter().zip(&choices) {
                to.assign(&all.column(choice.place));
            }
            Ok::<_, crate::Error>(chosen)
        };
        let (columns, factor) = (of_choices(columns)?, of_choices(factor)?);
        let work = columns.len().saturating_mul(regression.vectors.len());
        pool.for_each(self.strips.iter_mut(), work, |pool, (), strip| {
            let own = match &strip.columns {
                Some(kept) => Cow::Borrowed(kept),
                None => Cow::Owned(regression.columns(strip.vectors, pool)?),
            };
            let mut rows = product(columns.view(), own.view())?;
            general_mat_mul(-1.0, &factor.t(), &strip.factor(), 1.0, &mut rows);
            for (at, choice) in choices.iter().enumerate() {
                let (above, mut row) = rows.multi_slice_mut((s![..at, ..], s![at, ..]));
                for (earlier, above) in choices.iter().zip(above.rows()) {
                    row.scaled_add(-earlier.candidates[choice.place], &above);
                }
                row /= choice.length;
                strip.remainders.deflate(row.view(), choice.targets.view());
            }
            memory::append(&mut strip.factor, rows.as_slice().unwrap_or_default())
        })
    }
}

/// `leftᵀ · right`.
fn product(left: ArrayView2<'_, f64>, right: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
    let mut product = memory::zeros(left.ncols(), right.ncols())?;
    general_mat_mul(1.0, &left.t(), &right, 0.0, &mut product);
    Ok(product)
}
