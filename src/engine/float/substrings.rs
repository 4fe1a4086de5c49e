//! Strings as sparse rows that count their substrings, on which a spectrum is the linear kernel.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Result;
use crate::base::error::ensure;
use crate::base::limits::MAX_COLUMNS;
use crate::base::memory;
use crate::base::threads::Pool;
use crate::data::sparse::SparseRows;
use crate::data::statistics::Statistics;
use crate::data::strings::Strings;
use crate::data::{Data, Row};
use crate::engine::reference::Reference;
use crate::kernel::strings::StringKernel;

/// In a word, this stands for any letter.
const GAP: u32 = u32::MAX;

/// A column for each word that the reference rows have. A word is a substring with some gaps.
pub struct Vocabulary {
    kernel: StringKernel,
    /// Each way to place the gaps.
    patterns: Vec<Vec<usize>>,
    columns: Columns,
    /// The reference data's strings, and a row of counts for each. Only the reference rows' are filled in.
    strings: Option<Arc<Strings>>,
    counts: Data<'static>,
}

type Columns = HashMap<Vec<u32>, u32>;

#[derive(Default)]
pub struct WordScratch {
    letters: Vec<u32>,
    word: Vec<u32>,
    /// Columns past the vocabulary's, for one string's words that are not in it.
    unknown: Columns,
    columns: Vec<u32>,
    counts: Vec<f64>,
}

impl Vocabulary {
    /// For words with so many `gaps`.
    pub fn new(
        kernel: &StringKernel,
        gaps: usize,
        Reference { data, rows, .. }: Reference<'_>,
        pool: Pool<'_>,
    ) -> Result<Self> {
        let mut new = Self {
            kernel: kernel.clone(),
            patterns: choices(kernel.length, gaps),
            columns: Columns::new(),
            strings: data.2.clone(),
            counts: Data::objects(0..0)?,
        };
        let (mut counts, mut scratch) = (SparseRows::new(0), WordScratch::default());
        let mut counted = rows.iter().peekable();
        for row in 0..data.rows() {
            if counted.next_if_eq(&&row).is_none() {
                counts.push(&[], &[])?;
                continue;
            }
            // All words are unknown so far, and keep their columns from one string to the next.
            new.count(data.string(row).unwrap_or_default(), &mut scratch)?;
            counts.push(&scratch.columns, &scratch.counts)?;
            pool.poll()?;
        }
        debug_assert!(counted.next().is_none(), "the reference rows rise");
        (new.columns, new.counts) = (scratch.unknown, Data::sparse(counts, true)?);
        Ok(new)
    }

    /// Those of the counts of the reference `rows`.
    pub fn statistics(&self, rows: &[usize]) -> Result<Statistics> {
        Statistics::of(&self.counts, rows, None)
    }

    /// The counts of the words in `row`.
    pub fn counts<'a>(&'a self, row: Row<'_>, scratch: &'a mut WordScratch) -> Result<Row<'a>> {
        let string = row.string.unwrap_or_default();
        let is_kept = |all: &Arc<Strings>| {
            row.id < all.len()
                && std::ptr::eq(all.get(row.id), string)
                && self.counts.row(row.id).entries() > 0
        };
        if self.strings.as_ref().is_some_and(is_kept) {
            return Ok(self.counts.row(row.id));
        }
        scratch.unknown.clear();
        self.count(string, scratch)?;
        Ok(Row::sparse(&scratch.columns, &scratch.counts))
    }

    /// Leaves the columns and the counts of a string's words in `scratch`.
    fn count(&self, string: &str, scratch: &mut WordScratch) -> Result<()> {
        let WordScratch { letters, word, unknown, columns, counts } = scratch;
        letters.clear();
        columns.clear();
        counts.clear();
        self.kernel.spell(string, letters)?;
        memory::reserve(columns, letters.len().saturating_mul(self.patterns.len()))?;
        for substring in letters.windows(self.kernel.length) {
            for gaps in &self.patterns {
                substring.clone_into(word);
                gaps.iter().for_each(|&gap| word[gap] = GAP);
                columns.push(match self.columns.get(word).or_else(|| unknown.get(word)) {
                    Some(&column) => column,
                    None => add_word(unknown, word, self.columns.len())?,
                });
            }
        }
        columns.sort_unstable();
        memory::reserve(counts, columns.len())?;
        counts.extend(columns.chunk_by(u32::eq).map(|copies| copies.len() as f64));
        columns.dedup();
        Ok(())
    }
}

/// Gives `word` the next of some `columns`, which begin with the `first`.
fn add_word(columns: &mut Columns, word: &[u32], first: usize) -> Result<u32> {
    let column = first + columns.len();
    ensure!(
        column < MAX_COLUMNS,
        Limit,
        "the strings have more than the limit of {MAX_COLUMNS} different substrings"
    );
    memory::reserve_entry(columns)?;
    columns.insert(memory::copied(word)?, column as u32);
    Ok(column as u32)
}

/// Every way to choose `count` of so many `places`.
fn choices(places: usize, count: usize) -> Vec<Vec<usize>> {
    let Some(others) = count.checked_sub(1) else { return vec![Vec::new()] };
    let ending =
        |last| choices(last, others).into_iter().map(move |head| [head, vec![last]].concat());
    (others..places).flat_map(ending).collect()
}
