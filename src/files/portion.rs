//! The part of some data that one rank reads: a run of one file's lines, or some of a folder's shards.
//!
//! The ranks' parts follow one another in the data's own order. A process on its own has all of it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::input::{TextFile, is_plain};
use crate::base::checkpoint::digest;
use crate::base::error::ensure;
use crate::base::ranks::Ranks;
use crate::{Error, Result};

/// The leader's part of a file is at least this long, so that it has all the lines that tell the layout.
const LEAST_HEAD_BYTES: u64 = 256 << 10;

/// What one rank reads.
pub struct Portion {
    ranks: Ranks,
    encoding: Option<String>,
    /// The start of the data, from which every rank learns its layout.
    head: Piece,
    has_head: bool,
    /// What this rank reads after that.
    others: Vec<Piece>,
}

#[derive(Clone)]
struct Piece {
    path: PathBuf,
    /// Where its lines are, unless it is a whole file.
    bytes: Option<Range<u64>>,
    /// The number of its first line. That is worked out only for a message.
    first_line: u64,
}

impl Piece {
    fn whole(path: &Path) -> Self {
        Self { path: path.to_owned(), bytes: None, first_line: 1 }
    }
}

impl Portion {
    /// This rank's part of the file or the folder at `path`. A file that is compressed, or in UTF-16, cannot
    /// be cut, so the leader has it all.
    pub fn of(path: &Path, encoding: Option<&str>, ranks: Ranks) -> Result<Self> {
        let (encoding, head) = (encoding.map(str::to_owned), Piece::whole(path));
        let mut new =
            Self { ranks, encoding, head, has_head: ranks.is_leader(), others: Vec::new() };
        let sizes =
            ranks.agree(if path.is_dir() { new.take_shards(path) } else { new.cut(path) })?;
        ensure!(
            ranks.all(ranks.leaders(digest(&sizes)) == digest(&sizes)),
            InvalidData,
            "{}: the ranks see different files",
            path.display()
        );
        Ok(new)
    }

    /// Takes a run of the files in a `folder`, by name, and returns the sizes of all.
    fn take_shards(&mut self, folder: &Path) -> Result<Vec<u64>> {
        let mut shards = Vec::new();
        for entry in fs::read_dir(folder).map_err(Error::io(folder))? {
            let entry = entry.map_err(Error::io(folder))?;
            // Spark and Hadoop leave checksums and `_SUCCESS` beside their shards.
            if !matches!(entry.file_name().as_encoded_bytes(), [b'.' | b'_', ..]) {
                let (path, shown) = (entry.path(), folder.display());
                let about = fs::metadata(&path).map_err(Error::io(&path))?;
                ensure!(
                    about.is_file(),
                    InvalidData,
                    "{shown}: no rows; it is a directory, and not of files alone"
                );
                shards.extend((about.len() > 0).then_some((path, about.len())));
            }
        }
        shards.sort();
        ensure!(
            !shards.is_empty(),
            InvalidData,
            "{}: no rows; it is a directory without shards",
            folder.display()
        );
        let (total, mut before) = (shards.iter().map(|shard| shard.1 as f64).sum::<f64>(), 0.0);
        for (at, (path, size)) in shards.iter().enumerate() {
            let middle = (before + *size as f64 / 2.0) / total;
            let is_own = (middle * self.ranks.size() as f64) as usize == self.ranks.rank();
            if at == 0 {
                (self.head, self.has_head) = (Piece::whole(path), is_own);
            } else if is_own {
                self.others.push(Piece::whole(path));
            }
            before += *size as f64;
        }
        Ok(shards.into_iter().map(|shard| shard.1).collect())
    }

    /// Takes the lines that begin in this rank's run of a file's bytes, and returns its size.
    fn cut(&mut self, path: &Path) -> Result<Vec<u64>> {
        if self.ranks.is_alone() {
            return Ok(Vec::new());
        }
        let about = fs::metadata(path).map_err(Error::io(path))?;
        ensure!(
            about.is_file(),
            InvalidOption,
            "{}: ranks read only files and folders",
            path.display()
        );
        let (mut file, mut start) =
            (BufReader::new(File::open(path).map_err(Error::io(path))?), Vec::new());
        file.by_ref().take(2).read_to_end(&mut start).map_err(Error::io(path))?;
        let (size, ranks) = (about.len(), self.ranks.size() as u64);
        if size > LEAST_HEAD_BYTES && is_plain(&start, self.encoding.as_deref())? {
            let mut edge = |rank: u64| {
                let from = (size * rank / ranks).max(LEAST_HEAD_BYTES) - 1;
                let skipped = file.seek(SeekFrom::Start(from)).and_then(|_| file.skip_until(b'\n'));
                skipped.map(|skipped| from + skipped as u64).map_err(Error::io(path))
            };
            self.head.bytes = Some(0..edge(1)?);
            if let rank @ 1.. = self.ranks.rank() as u64 {
                self.others.push(Piece {
                    bytes: Some(edge(rank)?..edge(rank + 1)?),
                    ..Piece::whole(path)
                });
            }
        }
        Ok(vec![size])
    }

    /// Whether the ranks have runs of one file's lines. All but the first then lack any header.
    pub fn is_cut(&self) -> bool {
        self.head.bytes.is_some()
    }

    /// Leaves all of a file that was cut to the leader.
    pub fn uncut(&mut self) {
        (self.head.bytes, self.others) = (None, Vec::new());
    }

    /// Whether this is one whole file, and all of the data.
    pub fn is_one_file(&self) -> bool {
        self.ranks.is_alone() && self.others.is_empty()
    }

    /// Opens the start of the data, and says whether its rows are this rank's.
    pub fn head(&self) -> Result<(TextFile, bool)> {
        Ok((self.open(&self.head)?, self.has_head))
    }

    /// Opens each further piece that is this rank's.
    pub fn others(&self) -> impl Iterator<Item = Result<TextFile>> {
        self.others.iter().map(|piece| self.open(piece))
    }

    fn open(&self, Piece { path, bytes, first_line }: &Piece) -> Result<TextFile> {
        match bytes {
            Some(bytes) => {
                TextFile::open_lines(path, bytes.clone(), *first_line, self.encoding.as_deref())
            }
            None => TextFile::open(path, self.encoding.as_deref()),
        }
    }

    /// What `read` makes of this rank's part. If it fails on any rank, all have the data's first fault.
    ///
    /// A rank does not know its lines' numbers, and a cut may fall inside a quoted cell. So the first rank
    /// that fails counts the lines above its own, and reads again to the end of the file.
    pub fn read<T>(mut self, read: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let (ranks, mut outcome) = (self.ranks, read(&self));
        let first = ranks.gather(outcome.is_err()).iter().position(|&has_failed| has_failed);
        if let Some(first) = first.filter(|&first| self.is_cut() && first <= ranks.rank()) {
            drop(outcome);
            let own = self.others.pop().filter(|_| first == ranks.rank());
            self.head.bytes.take_if(|_| first == 0);
            outcome = own.map(|own| self.extended(own)).transpose().and_then(|own| {
                self.others.extend(own);
                read(&self)
            });
        }
        ranks.agree(outcome)
    }

    /// A `piece` that goes on to the end of its file, with the right numbers for its lines.
    fn extended(&self, piece: Piece) -> Result<Piece> {
        let start = piece.bytes.as_ref().map_or(0, |bytes| bytes.start);
        let mut above = self.open(&Piece { bytes: Some(0..start), ..piece.clone() })?;
        above.skip_lines(usize::MAX)?;
        Ok(Piece { bytes: Some(start..u64::MAX), first_line: above.line(), ..piece })
    }
}
