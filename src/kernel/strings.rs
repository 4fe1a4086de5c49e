//! The kernels that compare strings, and their plain formulas. A letter is a Unicode character.

use std::cmp::Ordering;
use std::fmt::{self, Display, Formatter};
use std::sync::Weak;

use qd::Quad;

use crate::Result;
use crate::base::error::{bail, ensure};
use crate::base::limits::{MAX_MISMATCHES, MAX_SUBSTRING_LETTERS};
use crate::base::memory;
use crate::base::settings::exact_text;
use crate::kernel::memo::PairMemo;

/// Every Unicode character's number is below this.
const CHARACTERS: usize = char::MAX as usize + 1;

#[derive(Clone, Debug)]
pub struct StringKernel {
    pub family: StringFamily,
    /// The letters in the substrings or subsequences that are compared.
    pub length: usize,
    pub ignore_case: bool,
    /// Whether a line feed is added to each string, so that its end counts as a letter.
    pub terminated: bool,
    pub memo: Weak<PairMemo>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StringFamily {
    /// The number of pairs of equal substrings (Leslie, Eskin and Noble, 2002).
    Spectrum,
    /// The same, where a substring stands for all those over the `alphabet` that differ from it in at
    /// most so many letters (Leslie and others, 2004). The alphabet's size may be left to the data.
    Mismatch { mismatches: usize, alphabet: Option<usize> },
    /// Pairs of equal subsequences, each of which counts `decay` to the power of the letters that the
    /// two span (Lodhi and others, 2002).
    Subsequence { decay: f64 },
    /// Equal substrings at equal positions, of which one of k letters counts `2(d − k + 1) / (d(d + 1))`
    /// for the length d (Rätsch and Sonnenburg, 2004).
    WeightedDegree,
}

impl StringKernel {
    /// The kernel of this `name`, with its defaults.
    pub fn named(name: &str) -> Option<Self> {
        let (family, length) = match name {
            "spectrum" => (StringFamily::Spectrum, 3),
            "mismatch" => (StringFamily::Mismatch { mismatches: 1, alphabet: None }, 5),
            "subsequence" => (StringFamily::Subsequence { decay: 0.5 }, 3),
            "weighted_degree" => (StringFamily::WeightedDegree, 3),
            _ => return None,
        };
        Some(Self { family, length, ignore_case: false, terminated: false, memo: Weak::new() })
    }

    /// The parameters that are numbers.
    pub fn numbers(&self) -> &'static [&'static str] {
        match self.family {
            StringFamily::Spectrum | StringFamily::WeightedDegree => &["length"],
            StringFamily::Mismatch { .. } => &["length", "mismatches", "alphabet"],
            StringFamily::Subsequence { .. } => &["length", "decay"],
        }
    }

    /// Sets one of those.
    pub fn set(&mut self, name: &str, value: f64) -> Result<()> {
        let whole = |least: usize, most: usize| match value.fract() {
            0.0 if (least as f64..=most as f64).contains(&value) => Ok(value as usize),
            _ => bail!(
                InvalidOption,
                "{name} is {} but must be a whole number from {least} to {most}",
                exact_text(value)
            ),
        };
        match (name, &mut self.family) {
            ("mismatches", StringFamily::Mismatch { mismatches, .. }) => {
                *mismatches = whole(0, MAX_MISMATCHES)?;
            }
            ("alphabet", StringFamily::Mismatch { alphabet, .. }) => {
                *alphabet = Some(whole(2, CHARACTERS)?);
            }
            ("decay", StringFamily::Subsequence { decay }) => {
                ensure!(
                    value > 0.0 && value <= 1.0,
                    InvalidOption,
                    "decay is {} but must be above 0 and at most 1",
                    exact_text(value)
                );
                *decay = value;
            }
            _ => self.length = whole(1, MAX_SUBSTRING_LETTERS)?,
        }
        Ok(())
    }

    /// Checks the parameters against each other.
    pub fn check(&self) -> Result<()> {
        if let StringFamily::Mismatch { mismatches, .. } = self.family {
            ensure!(
                mismatches < self.length,
                InvalidOption,
                "mismatches is {mismatches} but must be below the length, {}",
                self.length
            );
        }
        Ok(())
    }

    /// Whether a value may take time that grows with the product of the two strings' lengths.
    pub fn is_costly(&self) -> bool {
        match self.family {
            StringFamily::Spectrum | StringFamily::WeightedDegree => false,
            StringFamily::Mismatch { .. } => self.gapped_spectra().is_none(),
            StringFamily::Subsequence { .. } => true,
        }
    }

    /// The kernel as a sum of spectra in which 0, 1, 2, … of a substring's letters may be anything, if
    /// those are few enough to be quicker than comparing substrings. These are their factors.
    pub fn gapped_spectra(&self) -> Option<Vec<f64>> {
        /// The most ways to place the gaps, each of which gives every substring one more feature.
        const MOST_PATTERNS: f64 = 64.0;
        /// The factors come from differences of the weights, which below this are all exact.
        const LARGEST_WEIGHT: f64 = 1e12;
        let (StringFamily::Spectrum | StringFamily::Mismatch { .. }) = self.family else {
            return None;
        };
        let mut factors = Vec::from_iter(self.pair_weights().iter().map(|weight| weight.0));
        let patterns: f64 = (0..factors.len()).map(|gaps| binomial(self.length, gaps)).sum();
        let is_quicker = patterns <= MOST_PATTERNS && factors[0] <= LARGEST_WEIGHT;
        // Substrings that are some letters apart agree under each pattern whose gaps cover those.
        for apart in (0..factors.len()).rev() {
            let covered = |gaps| factors[gaps] * binomial(self.length - apart, gaps - apart);
            factors[apart] -= (apart + 1..factors.len()).map(covered).sum::<f64>();
        }
        is_quicker.then_some(factors)
    }

    fn letters<'s>(&self, string: &'s str) -> impl Iterator<Item = u32> + 's {
        let (ignore_case, end) = (self.ignore_case, self.terminated.then_some('\n'));
        string.chars().chain(end).map(move |letter| match ignore_case {
            // One letter has two in lower case, of which the second is only an accent.
            true => letter.to_lowercase().next().unwrap_or(letter).into(),
            false => letter.into(),
        })
    }

    /// Appends the letters of `string`, as this kernel sees them.
    pub fn spell(&self, string: &str, letters: &mut Vec<u32>) -> Result<()> {
        memory::reserve(letters, string.len() + 1).map(|()| letters.extend(self.letters(string)))
    }

    /// The different letters in some `strings`, rising.
    pub fn alphabet_of<'s>(&self, strings: impl Iterator<Item = &'s str>) -> Result<Vec<u32>> {
        let (mut used, mut alphabet) = (memory::filled(0u64, CHARACTERS / 64)?, Vec::new());
        for letter in strings.flat_map(|string| self.letters(string)) {
            let (bits, bit) = (&mut used[letter as usize / 64], 1 << (letter % 64));
            if std::mem::replace(bits, *bits | bit) & bit == 0 {
                memory::push(&mut alphabet, letter)?;
            }
        }
        alphabet.sort_unstable();
        Ok(alphabet)
    }

    /// Gives a mismatch kernel's alphabet the size that `strings` need, unless it has one that will do.
    pub fn fit_alphabet<'s>(&mut self, strings: impl Iterator<Item = &'s str>) -> Result<()> {
        let StringFamily::Mismatch { mismatches, alphabet } = self.family else { return Ok(()) };
        let found = self.alphabet_of(strings)?.len();
        let size = alphabet.unwrap_or(found.max(2));
        ensure!(
            size >= found,
            InvalidOption,
            "the mismatch kernel's alphabet is {size}, but the strings have {found} different letters"
        );
        self.family = StringFamily::Mismatch { mismatches, alphabet: Some(size) };
        Ok(())
    }

    /// What a pair of substrings counts, by the number of letters in which they differ. It is the number
    /// of words that are within the mismatches of both, and for any more letters than are listed it is 0.
    pub fn pair_weights(&self) -> Vec<Quad> {
        let StringFamily::Mismatch { mismatches, alphabet } = self.family else {
            return vec![Quad::ONE];
        };
        let (length, letters) = (self.length, alphabet.unwrap_or(2));
        // The ways to choose some places, and one of so many letters for each.
        let ways = |places: usize, chosen: usize, letters: usize| {
            let choices = Quad::from_f64(binomial(places, chosen));
            (0..chosen).fold(choices, |ways, _| ways * Quad::from_f64(letters as f64))
        };
        let weight = |apart: usize| {
            let mut words = Quad::ZERO;
            // A word strays from both where they agree, from both where they differ, or from one alone.
            for shared in 0..=mismatches.min(length - apart) {
                for both in 0..=apart.min(mismatches - shared) {
                    let (left, spare) = (apart - both, mismatches - shared - both);
                    let splits = left.saturating_sub(spare)..=left.min(spare);
                    let splits: f64 = splits.map(|first| binomial(left, first)).sum();
                    words += ways(length - apart, shared, letters - 1)
                        * ways(apart, both, letters - 2)
                        * Quad::from_f64(splits);
                }
            }
            words
        };
        (0..=length.min(2 * mismatches)).map(weight).collect()
    }

    /// The value for two strings of these letters, in double-double arithmetic.
    pub fn plain(&self, x: &[u32], z: &[u32]) -> Result<Quad> {
        let (length, count) = (self.length, |count: usize| Quad::from_f64(count as f64));
        Ok(match self.family {
            StringFamily::Spectrum => {
                let mut others = memory::collect(z.windows(length))?;
                others.sort_unstable();
                let below = |word, order| others.partition_point(|&other| other.cmp(word) < order);
                let copies = |word| below(word, Ordering::Greater) - below(word, Ordering::Equal);
                count(x.windows(length).map(copies).sum())
            }
            StringFamily::Mismatch { .. } => {
                let mut pairs = vec![0; length + 1];
                for (a, b) in x.windows(length).flat_map(|a| z.windows(length).map(move |b| (a, b)))
                {
                    pairs[a.iter().zip(b).filter(|(a, b)| a != b).count()] += 1;
                }
                let terms = self.pair_weights().into_iter().zip(pairs);
                terms.fold(Quad::ZERO, |sum, (weight, pairs)| sum + weight * count(pairs))
            }
            StringFamily::Subsequence { decay } => subsequences(x, z, length, decay)?,
            StringFamily::WeightedDegree => {
                let equal = |k| x.windows(k).zip(z.windows(k)).filter(|(a, b)| a == b).count();
                let sum = (1..=length).map(|k| 2 * (length - k + 1) * equal(k)).sum();
                count(sum) / count(length * (length + 1))
            }
        })
    }
}

/// The ways to choose so many of some `items`. It is exact below 2⁵³ / `chosen`.
pub fn binomial(items: usize, chosen: usize) -> f64 {
    (0..chosen).fold(1.0, |ways, at| ways * items.saturating_sub(at) as f64 / (at + 1) as f64)
}

/// Lodhi's recursion, with one row of each of its tables.
fn subsequences(x: &[u32], z: &[u32], length: usize, decay: f64) -> Result<Quad> {
    let (decay, mut sum) = (Quad::from_f64(decay), Quad::ZERO);
    // For each number of letters and each start of `z`: the common subsequences of that and of `x` so
    // far, decayed to the ends of both.
    let mut open = memory::filled(Quad::ZERO, length.saturating_mul(z.len() + 1))?;
    open[..=z.len()].fill(Quad::ONE);
    for &letter in x {
        for letters in (1..=length).rev() {
            let (shorter, mut ending) = ((letters - 1) * (z.len() + 1), Quad::ZERO);
            for (at, &other) in z.iter().enumerate() {
                let new =
                    if letter == other { decay * decay * open[shorter + at] } else { Quad::ZERO };
                if letters == length {
                    sum += new;
                } else {
                    let own = &mut open[shorter + z.len() + 1 + at + 1];
                    ending = decay * ending + new;
                    *own = decay * *own + ending;
                }
            }
        }
    }
    Ok(sum)
}

impl Display for StringKernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let length = self.length;
        match self.family {
            StringFamily::Spectrum => write!(f, "spectrum(length={length}")?,
            StringFamily::Mismatch { mismatches, alphabet } => {
                write!(f, "mismatch(length={length}, mismatches={mismatches}")?;
                alphabet.map_or(Ok(()), |size| write!(f, ", alphabet={size}"))?;
            }
            StringFamily::Subsequence { decay } => {
                write!(f, "subsequence(length={length}, decay={}", exact_text(decay))?;
            }
            StringFamily::WeightedDegree => write!(f, "weighted_degree(length={length}")?,
        }
        f.write_str(if self.ignore_case { ", ignore_case=true" } else { "" })?;
        f.write_str(if self.terminated { ", terminated=true)" } else { ")" })
    }
}
