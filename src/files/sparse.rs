//! The reader of files in LIBSVM's format, whole or in batches, on several threads.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::builder::{DataBuilder, SparseBuilder};
use super::input::{TextFile, fault};
use super::pairs::{Labels, ParsedBlock, Syntax, length_of_rows};
use super::weights::RowWeights;
use crate::base::error::ensure;
use crate::base::limits::{MAX_COLUMNS, MAX_ROWS};
use crate::base::memory::append;
use crate::base::ranks::Ranks;
use crate::base::threads::{Pool, Work, lock};
use crate::data::sparse::SparseRows;
use crate::{Data, Error, Result};

/// A batch ends soon after either, which keeps its memory small and its threads busy.
pub(super) const BATCH_BYTES: usize = 24 << 20;
pub(super) const BATCH_LINES: u64 = 1 << 16;

/// Parsing a byte takes about as long as this many multiply-adds.
const WORK_A_BYTE: Work = 60;

/// A whole file's rows.
#[derive(Debug)]
pub struct SparseFile {
    /// The rows: dense if they are mostly full, and otherwise open-ended.
    pub data: Data<'static>,
    /// What stands before each row's pairs; see [`Labels`].
    pub labels: Vec<f64>,
    /// The rest of any [lists](super::LabelLists) of labels.
    pub more_labels: Vec<(usize, f64)>,
    /// Each row's `cost:`, or else 1, if any row has one.
    pub weights: Option<Vec<f64>>,
    /// The index that became column 0.
    pub first_index: u32,
}

/// The rows that have been read so far, of one file or of several.
pub struct SparseContents {
    builder: DataBuilder,
    labels: Vec<f64>,
    more_labels: Vec<(usize, f64)>,
    weights: RowWeights,
    /// The first row that has no label, which is a fault unless some row has a list of them.
    unlabelled: Option<Error>,
}

impl SparseContents {
    /// None yet. See [`SparseReader::read_all`] for `first_index`.
    pub fn new(first_index: u32) -> Self {
        let (labels, more_labels, weights, unlabelled) = Default::default();
        Self { builder: DataBuilder::new(first_index), labels, more_labels, weights, unlabelled }
    }

    /// These rows, unless one wrongly lacks its label.
    pub fn checked(mut self) -> Result<Self> {
        self.unlabelled.take().filter(|_| self.more_labels.is_empty()).map_or(Ok(self), Err)
    }

    /// These rows, in the form and with the columns that the other `ranks` give theirs.
    pub fn finish(self, ranks: Ranks) -> Result<SparseFile> {
        let Self { mut builder, labels, more_labels, weights, .. } = self;
        builder.agree(ranks)?;
        let (weights, first_index) = (weights.finish(labels.len(), ranks)?, builder.first_index());
        Ok(SparseFile { data: builder.finish()?, labels, more_labels, weights, first_index })
    }
}

/// Some of a file's rows, kept sparse.
#[derive(Debug)]
pub struct SparseBatch {
    /// The rows, as wide as their largest index.
    pub rows: SparseRows<'static>,
    /// What stands before each row's pairs; see [`Labels`].
    pub labels: Vec<f64>,
    /// The rest of any [lists](super::LabelLists) of labels.
    pub more_labels: Vec<(usize, f64)>,
    /// Each row's line in the file.
    pub lines: Vec<u64>,
    /// Whether a row has index 0 although the columns start at index 1.
    pub has_index_below_first: bool,
}

/// Reads the rest of a [`TextFile`] as lines of a label and `index:value` pairs.
pub struct SparseReader {
    pub(super) input: TextFile,
    pub(super) syntax: Syntax,
    threads: Option<usize>,
    /// The rows read so far.
    pub(super) rows: usize,
    may_be_empty: bool,
    /// How many more rows to read, if not all.
    wanted: Option<usize>,
}

impl SparseReader {
    /// A reader that asks for a label on each row, and uses every core.
    pub fn new(input: TextFile) -> Self {
        let syntax = Syntax::default();
        Self { input, syntax, threads: None, rows: 0, may_be_empty: false, wanted: None }
    }

    /// Accepts a file that has no rows.
    pub fn allow_empty(self) -> Self {
        Self { may_be_empty: true, ..self }
    }

    /// Stops after so many `rows`, whatever follows them.
    pub fn at_most(self, rows: usize) -> Self {
        Self { wanted: Some(rows), ..self }
    }

    /// Says what stands before a row's pairs.
    pub fn labels(self, labels: Labels) -> Self {
        Self { syntax: Syntax { labels, ..self.syntax }, ..self }
    }

    /// Allows SVMlight's `cost:`, which is a row's weight in training.
    pub fn with_costs(self) -> Self {
        Self { syntax: Syntax { has_costs: true, ..self.syntax }, ..self }
    }

    /// Says whether a row may have a list of labels. Where any row has one, others may have no label.
    pub fn label_lists(self, has_lists: bool) -> Self {
        Self { syntax: Syntax { has_lists, ..self.syntax }, ..self }
    }

    /// Caps the threads.
    pub fn threads(self, threads: Option<usize>) -> Self {
        Self { threads, ..self }
    }

    /// The file.
    pub fn input(&self) -> &TextFile {
        &self.input
    }

    /// Reads every row. Column 0 is `first_index`, which is 0 or 1; but if the file uses index 0,
    /// then that is column 0.
    pub fn read_all(self, first_index: u32) -> Result<SparseFile> {
        let mut contents = SparseContents::new(first_index);
        self.read_into(&mut contents)?;
        contents.checked()?.finish(Ranks::ALONE)
    }

    /// Adds every row to some `contents`.
    pub fn read_into(mut self, contents: &mut SparseContents) -> Result<()> {
        let SparseContents { builder, labels, more_labels, weights, unlabelled } = contents;
        let path = self.input.path().to_owned();
        self.read_blocks(Amount::All, |block| {
            block.add_lists(more_labels, labels.len())?;
            if let (None, Some((row, cause))) = (&unlabelled, &block.unlabelled) {
                *unlabelled = Some(fault(&path, block.lines[*row], cause));
            }
            block.add_costs(weights, labels.len())?;
            append(labels, &block.labels)?;
            builder.push(block)
        })
    }

    /// Reads every row and keeps them sparse, with each index as its column.
    pub fn read_sparse(&mut self) -> Result<SparseBatch> {
        self.read_amount(Amount::All, 0)
    }

    /// Reads the next rows, if there are any. Column 0 is `first_index`, which is 0 or 1; if it is
    /// 1, then index 0 becomes the last column that there can be.
    pub fn read_batch(&mut self, first_index: u32) -> Result<Option<SparseBatch>> {
        let batch = self.read_amount(Amount::Batch, first_index)?;
        Ok(Some(batch).filter(|batch| !batch.rows.is_empty()))
    }

    fn read_amount(&mut self, amount: Amount, first_index: u32) -> Result<SparseBatch> {
        let (mut builder, mut labels, mut lines) = (SparseBuilder::new(), Vec::new(), Vec::new());
        let mut more_labels = Vec::new();
        self.read_blocks(amount, |block| {
            block.add_lists(&mut more_labels, labels.len())?;
            append(&mut labels, &block.labels)?;
            append(&mut lines, &block.lines)?;
            builder.push(block)
        })?;
        let rows = builder.finish(first_index);
        let has_index_below_first = first_index == 1 && rows.width() == MAX_COLUMNS;
        Ok(SparseBatch { rows, labels, more_labels, lines, has_index_below_first })
    }

    /// Gives `take` blocks in the file's order, until it has had a row or the file ends.
    pub(super) fn read_blocks(
        &mut self,
        amount: Amount,
        mut take: impl FnMut(&ParsedBlock) -> Result<()> + Send,
    ) -> Result<()> {
        let (path, before) = (self.input.path().display().to_string(), self.rows);
        let mut rows = 0;
        while rows == 0 && !self.input.peek()?.is_empty() {
            self.parse_in_parallel(amount, |block| {
                rows += block.ends.len();
                ensure!(rows <= MAX_ROWS, Limit, "{path}: more than the limit of {MAX_ROWS} rows");
                take(block)
            })?;
        }
        self.rows = before + rows;
        ensure!(self.rows > 0 || self.may_be_empty, InvalidData, "{path}: the file has no rows");
        Ok(())
    }

    /// Each thread in turn takes the next lines, parses them while others do the same, and hands
    /// them in. Errors are handed in likewise, so the one reported is the file's first.
    fn parse_in_parallel(
        &mut self,
        amount: Amount,
        take: impl FnMut(&ParsedBlock) -> Result<()> + Send,
    ) -> Result<()> {
        let (path, syntax) = (self.input.path().to_owned(), self.syntax);
        let bytes = self.input.size().map_or(BATCH_BYTES, |size| size as usize);
        let work = bytes.saturating_mul(WORK_A_BYTE);
        let first_line = self.input.line();
        let (input, wanted) = (&mut self.input, self.wanted.as_mut());
        let source = BlockSource { input, wanted, amount, first_line, blocks: 0, bytes: 0 };
        let source = Mutex::new(Some(source));
        let sink = Mutex::new(OrderedSink { take, next: 0, early: BTreeMap::new() });
        let shift = |_: Pool<'_>, (text, block): &mut (Vec<u8>, ParsedBlock), _| {
            loop {
                let next = lock(&source).as_mut().and_then(|source| source.next(text));
                let Some((number, first_line)) = next else { return Ok(()) };
                let parsed = first_line.and_then(|line| block.parse(text, &path, line, syntax));
                let failed = parsed.is_err();
                let handed = lock(&sink).hand_in(number, parsed, block);
                if failed || handed.is_err() {
                    *lock(&source) = None;
                    return handed;
                }
            }
        };
        Pool::run(self.threads, work, None, |pool| pool.for_each(0..pool.threads(), work, shift))
    }
}

/// How much to read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Amount {
    All,
    Batch,
}

struct BlockSource<'a> {
    input: &'a mut TextFile,
    wanted: Option<&'a mut usize>,
    amount: Amount,
    first_line: u64,
    blocks: usize,
    bytes: usize,
}

impl BlockSource<'_> {
    /// Reads lines into `text`, and returns the number of their block and of the first line.
    fn next(&mut self, text: &mut Vec<u8>) -> Option<(usize, Result<u64>)> {
        let line = self.input.line();
        let is_full = self.bytes >= BATCH_BYTES || line - self.first_line >= BATCH_LINES;
        if is_full && self.amount == Amount::Batch {
            return None;
        }
        let read = self.input.read_block(text);
        if let Some(wanted) = &mut self.wanted {
            text.truncate(length_of_rows(text, wanted));
        }
        if read.is_ok() && text.is_empty() {
            return None;
        }
        self.blocks += 1;
        self.bytes += text.len();
        Some((self.blocks - 1, read.map(|()| line)))
    }
}

struct OrderedSink<F> {
    take: F,
    next: usize,
    /// Blocks that were parsed before their turn.
    early: BTreeMap<usize, Result<ParsedBlock>>,
}

impl<F: FnMut(&ParsedBlock) -> Result<()>> OrderedSink<F> {
    /// Takes `block` now or when its turn comes, and leaves one that can be reused.
    fn hand_in(
        &mut self,
        number: usize,
        parsed: Result<()>,
        block: &mut ParsedBlock,
    ) -> Result<()> {
        self.early.insert(number, parsed.map(|()| std::mem::take(block)));
        while let Some(due) = self.early.remove(&self.next) {
            *block = due?;
            (self.take)(block)?;
            self.next += 1;
        }
        Ok(())
    }
}
