//! Strings as dense rows with a weight for every word, on which the subsequence kernel is the linear one.
//! That is far quicker than comparing each pair of strings, where the alphabet is small.

use pulp::Arch;

use crate::Result;
use crate::base::memory;
use crate::data::Row;
use crate::engine::bound::ROUNDOFF;
use crate::engine::float::alignments::Alignments;
use crate::engine::reference::Reference;
use crate::kernel::strings::{StringFamily, StringKernel};

/// The rows of weights may take this many numbers in all, or else this many each.
const MOST_WEIGHTS: (f64, f64) = ((1 << 25) as f64, 1024.0);

pub struct SubsequenceWeights {
    kernel: StringKernel,
    decay: f64,
    /// The reference rows' letters, rising. A word's column has their positions as its digits.
    alphabet: Vec<u32>,
    /// For the norm of a string that has other letters too.
    pairwise: Alignments,
}

#[derive(Default)]
pub struct WeightScratch {
    letters: Vec<u32>,
    /// The weights of the words of 0, 1, 2, … letters, one length after another.
    weights: Vec<f64>,
}

impl SubsequenceWeights {
    /// For a subsequence `kernel`, if the words are fewer than the cells of a pair's tables, and fit.
    pub fn find(
        kernel: &StringKernel,
        reference: Reference<'_>,
        arch: Arch,
    ) -> Result<Option<Self>> {
        let StringFamily::Subsequence { decay } = kernel.family else { return Ok(None) };
        let strings = reference.rows.iter().filter_map(|&row| reference.data.string(row));
        let (alphabet, rows) = (kernel.alphabet_of(strings.clone())?, reference.rows.len() as f64);
        let letters = strings.map(str::len).sum::<usize>() as f64 / rows;
        let words = (alphabet.len() as f64).powi(kernel.length as i32);
        let suits = words <= letters * letters * kernel.length as f64
            && (words * rows <= MOST_WEIGHTS.0 || words <= MOST_WEIGHTS.1);
        let pairwise = Alignments::new(kernel, reference, arch);
        Ok(suits.then(|| Self { kernel: kernel.clone(), decay, alphabet, pairwise }))
    }

    /// A column for each word, and one for all those with other letters.
    pub fn width(&self) -> usize {
        self.alphabet.len().pow(self.kernel.length as u32) + 1
    }

    /// The most by which a weight errs, as a share of itself, in a string of so many `bytes`.
    pub fn error(&self, bytes: usize) -> f64 {
        (3 * bytes + 4 * self.kernel.length + 4) as f64 * ROUNDOFF
    }

    pub fn of<'a>(&self, row: Row<'_>, scratch: &'a mut WeightScratch) -> Result<Row<'a>> {
        let (WeightScratch { letters, weights }, size) = (scratch, self.alphabet.len());
        // Where the words of the full length begin.
        let last: usize = (0..self.kernel.length as u32).map(|length| size.pow(length)).sum();
        letters.clear();
        self.kernel.spell(row.string.unwrap_or_default(), letters)?;
        weights.clear();
        memory::reserve(weights, last + self.width())?;
        weights.resize(last + self.width(), 0.0);
        weights[0] = 1.0;
        let mut has_others = false;
        for letter in &*letters {
            let digit = self.alphabet.binary_search(letter).ok();
            has_others |= digit.is_none();
            let mut end = last;
            // A letter extends each word that is still short, and widens the span of those that go on without it.
            for length in (0..self.kernel.length as u32).rev() {
                let count = size.pow(length);
                let (shorter, longer) = weights[end - count..].split_at_mut(count);
                if let Some(digit) = digit {
                    let extended = longer[digit * count..].iter_mut().zip(&*shorter);
                    extended.for_each(|(to, weight)| *to += self.decay * weight);
                }
                shorter.iter_mut().filter(|_| length > 0).for_each(|weight| *weight *= self.decay);
                end -= count;
            }
        }
        let words = &mut weights[last..];
        if has_others {
            let known: f64 = words.iter().map(|weight| weight * weight).sum();
            words[self.width() - 1] = (self.pairwise.own(row)? - known).max(0.0).sqrt();
        }
        Ok(Row::dense(&*words))
    }
}
