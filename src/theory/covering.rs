//! Covering numbers in the kernel metric, by farthest-point traversal (Gonzalez, 1985): each new centre
//! is the row that is farthest from those before it.

use crate::base::error::ensure;
use crate::base::progress::Observer;
use crate::base::threads::Pool;
use crate::theory::embedding::Embedding;
use crate::{Data, Kernel, Result};

/// With fewer rows than this in the average ball, a covering describes the sample and not its source.
const ROWS_PER_BALL: usize = 8;

/// The power law is fitted to the finest coverings, over this many doublings of the centres. Coarse ones
/// mislead, as a bounded kernel's distances level off.
const DOUBLINGS: u32 = 3;

/// How many balls of each radius cover some rows, from [`Kernel::covering`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Covering {
    /// The radius with which 1, 2, 3, … centres cover the rows. Each is at most twice the least possible.
    /// The list ends early if it reaches 0.
    pub radii: Vec<f64>,
    /// An estimate of α, where `factor · radius^−α` balls are needed. It is 0 if the rows take only a
    /// few values, and `None` if there are too few rows or centres to tell. It is rough: low
    /// where the rows fill several dimensions, and high where a narrow kernel's distances level off.
    pub exponent: Option<f64>,
    /// The factor in that power law.
    pub factor: Option<f64>,
}

impl Kernel {
    /// Covers `data` in the [kernel metric](Self::distances), with up to so many `centres`. Each costs a
    /// row of kernel values.
    ///
    /// `observer` is called about every 100 ms on this thread, and can cancel.
    ///
    /// ```
    /// let data = mercer::Data::dense(ndarray::array![[0.0], [1.0], [4.0]])?;
    /// let covering = mercer::Kernel::linear().covering(&data, 256, None)?;
    /// assert_eq!(covering.radii, [4.0, 1.0, 0.0]);
    /// assert_eq!(covering.number(2.0), Some(2));
    /// # Ok::<(), mercer::Error>(())
    /// ```
    pub fn covering(
        &self,
        data: &Data<'_>,
        centres: usize,
        observer: Option<Observer<'_>>,
    ) -> Result<Covering> {
        ensure!(centres > 0, InvalidOption, "centres is 0 but must be 1 or more");
        Embedding::run(self, data, observer, |embedding, pool| embedding.covering(centres, pool))
    }
}

impl Covering {
    /// The balls of this `radius` that cover the rows, or `None` if that takes more centres than were tried.
    pub fn number(&self, radius: f64) -> Option<usize> {
        self.radii.iter().position(|&reached| reached <= radius).map(|position| position + 1)
    }
}

impl Embedding<'_> {
    pub fn covering(&self, centres: usize, pool: Pool<'_>) -> Result<Covering> {
        let (panel, centres) = (self.panel(pool)?, centres.min(self.rows.len()));
        let mut nearest = vec![f64::INFINITY; self.rows.len()];
        let (mut radii, mut centre) = (Vec::new(), 0);
        while radii.len() < centres && nearest[centre] > 0.0 {
            let distances = self.squared_distances(centre, &panel, pool)?;
            nearest
                .iter_mut()
                .zip(distances)
                .for_each(|(nearest, new)| *nearest = nearest.min(new));
            nearest[centre] = 0.0;
            let farther = |best: usize, row| if nearest[row] > nearest[best] { row } else { best };
            centre = (0..nearest.len()).fold(0, farther);
            radii.push(nearest[centre].sqrt());
            pool.monitor().advance(1.0 / centres as f64);
        }
        let (factor, exponent) = power_law(&radii, self.rows.len()).unzip();
        Ok(Covering { radii, exponent, factor })
    }
}

/// The factor and exponent in `centres = factor · radius^−exponent`, by least squares on the logarithms.
fn power_law(radii: &[f64], rows: usize) -> Option<(f64, f64)> {
    let most = radii.len().min(rows / ROWS_PER_BALL);
    if radii[..most].last() == Some(&0.0) {
        return Some((most as f64, 0.0));
    }
    let least = Some(most >> DOUBLINGS).filter(|&least| least >= 2)?;
    // The weight 1/count gives each doubling the same say.
    let mean = |of: &dyn Fn(f64, f64) -> f64| {
        let term = |count: usize| of((count as f64).ln(), -radii[count - 1].ln()) / count as f64;
        let total: f64 = (least..=most).map(|count| 1.0 / count as f64).sum();
        (least..=most).map(term).sum::<f64>() / total
    };
    let (count, fineness) = (mean(&|count, _| count), mean(&|_, fineness| fineness));
    let exponent = mean(&|x, _| (x - count).powi(2)) / mean(&|x, y| (x - count) * (y - fineness));
    let factor = (count - exponent * fineness).exp();
    (radii[most - 1] < radii[least - 1] && exponent > 0.0 && factor.is_normal())
        .then_some((factor, exponent))
}
