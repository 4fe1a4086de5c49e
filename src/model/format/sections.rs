//! Format 2's framing. A section has a tag, a byte that says whether it is ignorable, a length, and
//! either a record in MessagePack or a raw array. Each starts at a multiple of 8 bytes into the file.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::memory;
use crate::model::format::decoded::{Decoded, damaged, later};

/// The sections that a reader must understand to predict as the writer did.
const REQUIRED: &[&str] = &[
    "model",
    "schema",
    "scaled-columns",
    "scaling",
    "offsets",
    "expansion",
    "weights",
    "support-rows",
    "coefficients",
    "vectors",
    "vector-starts",
    "vector-columns",
    "calibrator",
    "imputation",
    "targets",
    "codings",
    "residuals",
    "strings",
];

/// The sections that a reader may skip.
const IGNORABLE: &[&str] = &[
    "report",
    "report-rows",
    "report-alphas",
    "report-slacks",
    "report-statuses",
    "timings",
    "probes",
];

const ALIGNMENT: usize = 8;
const TAG_BYTES: usize = 15;
const FRAME_BYTES: usize = TAG_BYTES + 1 + size_of::<u64>();

/// Bounds the recursion through a record's unknown keys. The records here nest 5 deep.
const MAX_DEPTH: usize = 32;

/// A file whose size is known, and whose bytes are yet to be written.
pub struct FileContents<'a> {
    /// What comes before the sections.
    pub header: Vec<u8>,
    sections: Vec<PendingSection<'a>>,
}

struct PendingSection<'a> {
    tag: &'static str,
    len: usize,
    fill: Encoder<'a>,
}

type Encoder<'a> = Box<dyn FnOnce(&mut [u8]) -> Result<()> + 'a>;

impl<'a> FileContents<'a> {
    pub fn new(header: &[&[u8]]) -> Self {
        Self { header: header.concat(), sections: Vec::new() }
    }

    pub(super) fn record(&mut self, tag: &'static str, record: impl Serialize + 'a) -> Result<()> {
        let encode = move |mut out: &mut dyn Write| {
            rmp_serde::encode::write_named(&mut out, &record)
                .map_err(|cause| Error::InvalidModel(format!("cannot save `{tag}`: {cause}")))
        };
        let mut counter = ByteCount(0);
        encode(&mut counter)?;
        let fill = Box::new(move |mut out: &mut [u8]| encode(&mut out));
        self.sections.push(PendingSection { tag, len: counter.0, fill });
        Ok(())
    }

    /// An array of `count` items, each given as its bytes.
    pub(super) fn array<const N: usize>(
        &mut self,
        tag: &'static str,
        count: usize,
        items: impl Iterator<Item = [u8; N]> + 'a,
    ) {
        let fill = Box::new(|out: &mut [u8]| {
            let places = out.as_chunks_mut().0;
            items.enumerate().for_each(|(at, item)| places[at] = item);
            Ok(())
        });
        self.sections.push(PendingSection { tag, len: count * N, fill });
    }

    pub(super) fn floats(
        &mut self,
        tag: &'static str,
        items: impl ExactSizeIterator<Item = &'a f64> + 'a,
    ) {
        self.array(tag, items.len(), items.map(|item| item.to_le_bytes()));
    }

    pub(super) fn indices(&mut self, tag: &'static str, items: &'a [usize]) {
        self.array(tag, items.len(), items.iter().map(|&item| (item as u64).to_le_bytes()));
    }

    /// The bytes of the whole file.
    pub fn size(&self) -> usize {
        let sections = self.sections.iter().map(|section| FRAME_BYTES + padded(section.len));
        padded(self.header.len()) + sections.sum::<usize>() + size_of::<u32>()
    }

    /// Writes the file over `out`, which is [`size`](Self::size) zeros.
    pub fn write(self, out: &mut [u8]) -> Result<()> {
        out[..self.header.len()].copy_from_slice(&self.header);
        let mut end = padded(self.header.len());
        for PendingSection { tag, len, fill } in self.sections {
            let (frame, content) = out[end..].split_at_mut(FRAME_BYTES);
            frame[..tag.len()].copy_from_slice(tag.as_bytes());
            frame[TAG_BYTES] = IGNORABLE.contains(&tag).into();
            frame[TAG_BYTES + 1..].copy_from_slice(&(len as u64).to_le_bytes());
            fill(&mut content[..len])?;
            end += FRAME_BYTES + padded(len);
        }
        let (content, checksum) = out.split_at_mut(end);
        checksum.copy_from_slice(&crc32fast::hash(content).to_le_bytes());
        Ok(())
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        let mut bytes = memory::filled(0, self.size())?;
        self.write(&mut bytes).map(|()| bytes)
    }
}

/// Counts the bytes that are written to it.
struct ByteCount(usize);

impl Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The known sections of a file, by tag.
pub struct Sections<'a>(Vec<(&'static str, &'a [u8])>);

impl<'a> Sections<'a> {
    /// Finds the sections of `file` from `start` on. An unknown one that is required refuses the file
    /// here, before a section that it replaces can be missed.
    pub fn open(file: &'a [u8], start: usize) -> Decoded<Self> {
        let overrun = || damaged("a section runs past the end");
        let (mut sections, mut rest) =
            (Self(Vec::new()), file.get(padded(start)..).ok_or_else(overrun)?);
        while !rest.is_empty() {
            let ([tag @ .., ignorable], after) =
                rest.split_first_chunk::<{ TAG_BYTES + 1 }>().ok_or_else(overrun)?;
            let (len, after) = after.split_first_chunk().ok_or_else(overrun)?;
            let content = after.get(..index(*len)).ok_or_else(overrun)?;
            rest = after.get(padded(content.len())..).ok_or_else(overrun)?;

            let tag = str::from_utf8(tag).map_err(|_| damaged("a section's tag is not text"))?;
            let tag = tag.trim_end_matches('\0');
            match REQUIRED.iter().chain(IGNORABLE).find(|&&known| known == tag) {
                Some(_) if sections.has(tag) => {
                    return Err(damaged(format_args!("it has `{tag}` twice")));
                }
                Some(known) => sections.0.push((known, content)),
                None if *ignorable == 1 => {}
                None => return Err(later("section", tag)),
            }
        }
        Ok(sections)
    }

    pub fn has(&self, tag: &str) -> bool {
        self.0.iter().any(|section| section.0 == tag)
    }

    fn content(&self, tag: &str) -> Decoded<&'a [u8]> {
        let section = self.0.iter().find(|section| section.0 == tag);
        section.map(|section| section.1).ok_or_else(|| damaged(format_args!("it has no `{tag}`")))
    }

    pub fn record<T: Deserialize<'a>>(&self, tag: &str) -> Decoded<T> {
        let mut decoder = rmp_serde::Deserializer::from_read_ref(self.content(tag)?);
        decoder.set_max_depth(MAX_DEPTH);
        T::deserialize(&mut decoder).map_err(|cause| {
            // Only its message sets this error of serde's apart from the others.
            let cause = cause.to_string();
            match cause.strip_prefix("unknown variant `").and_then(|rest| rest.split_once('`')) {
                Some((name, _)) => later("kind of part", name),
                None => damaged(format_args!("in `{tag}`, {cause}")),
            }
        })
    }

    /// An array, whose items `decode` makes from their bytes.
    pub fn array<T, const N: usize>(
        &self,
        tag: &str,
        decode: impl Fn([u8; N]) -> T,
    ) -> Decoded<Vec<T>> {
        let (items, []) = self.content(tag)?.as_chunks() else {
            return Err(damaged(format_args!("`{tag}` ends inside a number")));
        };
        Ok(memory::collect(items.iter().copied().map(decode))?)
    }

    pub fn floats(&self, tag: &str) -> Decoded<Vec<f64>> {
        self.array(tag, f64::from_le_bytes)
    }

    pub fn indices(&self, tag: &str) -> Decoded<Vec<usize>> {
        self.array(tag, index)
    }
}

/// A number too large for this processor becomes one that is out of every range.
fn index(bytes: [u8; 8]) -> usize {
    u64::from_le_bytes(bytes).try_into().unwrap_or(usize::MAX)
}

fn padded(len: usize) -> usize {
    len.next_multiple_of(ALIGNMENT)
}
