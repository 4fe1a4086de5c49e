//! Opens a path, a pipe or `-` as text, and hands it out in whole lines that end in `\n`.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memrchr};

use super::gzip::Gzip;
use crate::base::error::{bail, ensure};
use crate::base::limits::{FREE_EXPANSION_BYTES, MAX_EXPANSION, MAX_LINE_BYTES};
use crate::base::memory;
use crate::{Error, Result};

/// Small enough that a block is still in a core's cache when it is parsed.
const BLOCK_BYTES: usize = 128 << 10;

/// How files of gzip, bzip2 and xz begin.
const COMPRESSED: [&[u8]; 3] = [b"\x1f\x8b", b"BZ", b"\xfd7"];

/// A text file being read.
pub struct TextFile {
    path: PathBuf,
    source: Box<dyn Read + Send>,
    /// The size on disk, which a pipe does not have.
    size: Option<u64>,
    /// Bytes taken from the file so far, and the bytes of text that they became.
    stored: Arc<AtomicU64>,
    expanded: u64,
    /// Whole lines, of which the first `taken` bytes were handed out.
    ahead: Vec<u8>,
    taken: usize,
    /// The start of the line that follows them.
    partial: Vec<u8>,
    after_return: bool,
    ended: bool,
    lacks_final_newline: bool,
    line: u64,
}

impl TextFile {
    /// Opens `path`, or standard input for `-`. A name that ends in `.gz`, `.bz2` or `.xz` is
    /// decompressed, if the file starts as such a file must. Text is UTF-8 unless a byte-order mark or
    /// `encoding` says otherwise.
    pub fn open(path: &Path, encoding: Option<&str>) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new(Path::new("standard input"), io::stdin(), encoding);
        }
        ensure!(!path.is_dir(), InvalidData, "{}: no rows; it is a directory", path.display());
        let file = File::open(path).map_err(Error::io(path))?;
        let metadata = file.metadata().map_err(Error::io(path))?;
        let size = metadata.is_file().then_some(metadata.len());
        Ok(Self { size, ..Self::new(path, file, encoding)? })
    }

    /// Opens the lines that lie in some `bytes` of a [plain](is_plain) file, of which this is the `first_line`.
    pub(super) fn open_lines(
        path: &Path,
        bytes: Range<u64>,
        first_line: u64,
        encoding: Option<&str>,
    ) -> Result<Self> {
        let mut file = File::open(path).map_err(Error::io(path))?;
        file.seek(SeekFrom::Start(bytes.start)).map_err(Error::io(path))?;
        let size = bytes.end - bytes.start;
        Ok(Self {
            size: Some(size),
            line: first_line,
            ..Self::new(path, file.take(size), encoding)?
        })
    }

    /// Reads `source` as if it were a file named `path`.
    pub fn new(
        path: &Path,
        source: impl Read + Send + 'static,
        encoding: Option<&str>,
    ) -> Result<Self> {
        let stored = Arc::default();
        let mut source = Counted(source, Arc::clone(&stored));
        // LIBSVM's programs write plain text under any name.
        let mut magic = Vec::new();
        source.by_ref().take(2).read_to_end(&mut magic).map_err(Error::io(path))?;
        let suffix = path.extension().unwrap_or_default().to_ascii_lowercase();
        let is_compressed = COMPRESSED.contains(&&magic[..]);
        let source = io::Cursor::new(magic).chain(source);
        let bytes: Box<dyn Read + Send> = match suffix.to_str().filter(|_| is_compressed) {
            Some("gz") => Box::new(Gzip::new(source)),
            Some("bz2") => Box::new(bzip2::read::MultiBzDecoder::new(source)),
            Some("xz") => Box::new(liblzma::read::XzDecoder::new_multi_decoder(source)),
            _ => Box::new(source),
        };
        // UTF-8 passes through unchecked, so that `text` can refuse what a decoder would replace. With
        // an encoding it must not pass, or that encoding's decoder would be kept in spite of a UTF-8 mark.
        let text = DecodeReaderBytesBuilder::new()
            .encoding(encoding.map(find_encoding).transpose()?)
            .utf8_passthru(encoding.is_none())
            .bom_override(true)
            .strip_bom(true)
            .build(bytes);
        Ok(Self {
            path: path.to_owned(),
            source: Box::new(text),
            size: None,
            stored,
            expanded: 0,
            ahead: Vec::new(),
            taken: 0,
            partial: Vec::new(),
            after_return: false,
            ended: false,
            lacks_final_newline: false,
            line: 1,
        })
    }

    /// The file's name, for messages.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The number of the next line, counting from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The share of the file that has been read, unless it is a pipe.
    pub fn fraction(&self) -> Option<f64> {
        self.size.map(|size| self.stored.load(Relaxed) as f64 / size.max(1) as f64)
    }

    /// Whether the file has been seen to stop inside a line.
    pub fn lacks_final_newline(&self) -> bool {
        self.lacks_final_newline
    }

    /// Fails if either of the next two lines has a zero byte, as those of UTF-16 and of binary files do.
    /// Every later error would be about something else.
    pub fn check_is_text(&mut self) -> Result<()> {
        let first = self.line;
        let mut lines = (first..).zip(self.peek()?.split(|&byte| byte == b'\n')).take(2);
        match lines.find(|(_, line)| line.contains(&0)).map(|(at, line)| (at, text_or_advice(line)))
        {
            Some((line, Err(cause))) => Err(fault(&self.path, line, cause)),
            _ => Ok(()),
        }
    }

    pub(super) fn size(&self) -> Option<u64> {
        self.size
    }

    /// The next lines, which stay unread. They are empty only at the end.
    pub fn peek(&mut self) -> Result<&[u8]> {
        if self.taken == self.ahead.len() {
            self.fill()?;
        }
        Ok(&self.ahead[self.taken..])
    }

    /// Marks the first `bytes` of [`peek`](Self::peek) as read.
    pub(super) fn consume(&mut self, bytes: usize) {
        self.line += memchr_iter(b'\n', &self.ahead[self.taken..][..bytes]).count() as u64;
        self.taken += bytes;
    }

    /// The next line, without its end.
    pub fn read_line(&mut self) -> Result<Option<&str>> {
        self.read_line_as(text)
    }

    /// As [`read_line`](Self::read_line), with another check that the line is text.
    pub fn read_line_as(
        &mut self,
        text: fn(&[u8]) -> Result<&str, String>,
    ) -> Result<Option<&str>> {
        let Some(len) = memchr(b'\n', self.peek()?) else { return Ok(None) };
        self.consume(len + 1);
        let line = &self.ahead[self.taken - len - 1..][..len];
        text(line).map(Some).map_err(|cause| fault(&self.path, self.line - 1, cause))
    }

    /// Passes over up to so many `lines`, whatever they hold.
    pub fn skip_lines(&mut self, lines: usize) -> Result<()> {
        for _ in 0..lines {
            let Some(end) = memchr(b'\n', self.peek()?) else { break };
            self.consume(end + 1);
        }
        Ok(())
    }

    /// Replaces `block` with the next lines, of which there are none only at the end.
    pub(super) fn read_block(&mut self, block: &mut Vec<u8>) -> Result<()> {
        let bytes = self.peek()?.len();
        let start = self.taken;
        self.consume(bytes);
        std::mem::swap(block, &mut self.ahead);
        block.drain(..start);
        self.ahead.clear();
        self.taken = 0;
        Ok(())
    }

    fn fill(&mut self) -> Result<()> {
        self.ahead.clear();
        self.taken = 0;
        memory::append(&mut self.ahead, &self.partial)?;
        self.partial.clear();
        while !self.ended {
            let start = self.ahead.len();
            memory::reserve(&mut self.ahead, BLOCK_BYTES + 1)?;
            let read = self.source.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut self.ahead);
            let read = read.map_err(Error::io(&self.path))?;
            self.ended = read < BLOCK_BYTES;
            self.expanded += read as u64;
            self.unify_line_ends(start);
            let fresh = &self.ahead[start..];
            self.check_limits(start + memchr(b'\n', fresh).unwrap_or(fresh.len()))?;
            if let Some(last) = memrchr(b'\n', fresh).filter(|_| !self.ended) {
                memory::append(&mut self.partial, &self.ahead[start + last + 1..])?;
                self.ahead.truncate(start + last + 1);
                return Ok(());
            }
        }
        if self.ahead.last().is_some_and(|&byte| byte != b'\n') {
            self.ahead.push(b'\n');
            self.lacks_final_newline = true;
        }
        Ok(())
    }

    /// Turns `\r\n` and `\r` into `\n`, from `start` on.
    fn unify_line_ends(&mut self, start: usize) {
        let text = &mut self.ahead;
        let (mut from, mut to) = (start, start);
        while from < text.len() {
            if std::mem::take(&mut self.after_return) && text[from] == b'\n' {
                from += 1;
            }
            let found = memchr(b'\r', &text[from..]);
            let len = found.map_or(text.len() - from, |at| at + 1);
            if from != to {
                text.copy_within(from..from + len, to);
            }
            (from, to) = (from + len, to + len);
            if found.is_some() {
                (text[to - 1], self.after_return) = (b'\n', true);
            }
        }
        text.truncate(to);
    }

    fn check_limits(&self, line_bytes: usize) -> Result<()> {
        let path = self.path.display();
        ensure!(
            line_bytes <= MAX_LINE_BYTES,
            Limit,
            "{path}, line {}: the line is longer than the limit of {} MiB",
            self.line,
            MAX_LINE_BYTES >> 20
        );
        ensure!(
            self.expanded <= FREE_EXPANSION_BYTES.max(MAX_EXPANSION * self.stored.load(Relaxed)),
            Limit,
            "{path}: the file expands to more than the limit of {MAX_EXPANSION} times its size; if that is right, decompress it first or through a pipe"
        );
        Ok(())
    }
}

/// Whether a file with these first two bytes, which is said to have this `encoding`, can be read from the
/// start of any line.
pub(super) fn is_plain(start: &[u8], encoding: Option<&str>) -> Result<bool> {
    let is_marked =
        Encoding::for_bom(start).is_some() || encoding.is_some() && start == b"\xef\xbb";
    let encoding = encoding.map(find_encoding).transpose()?;
    Ok(!COMPRESSED.contains(&start)
        && !is_marked
        && encoding.is_none_or(Encoding::is_ascii_compatible))
}

fn find_encoding(name: &str) -> Result<&'static Encoding> {
    match Encoding::for_label_no_replacement(name.as_bytes()) {
        Some(encoding) => Ok(encoding),
        None => bail!(
            InvalidOption,
            "unknown encoding `{name}`: try windows-1252, latin1, utf-16le, shift_jis or gbk"
        ),
    }
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1.fetch_add(read as u64, Relaxed);
        Ok(read)
    }
}

/// The error for a line that cannot be read.
pub fn fault(path: &Path, line: u64, cause: impl Display) -> Error {
    Error::InvalidData(format!("{}, line {line}: {cause}", path.display()))
}

/// `bytes` as text, or else why not. Replacing bad bytes would merge `Mär` and `Mör`, so the mark
/// that a decoder leaves for them is refused too.
pub fn text(bytes: &[u8]) -> Result<&str, String> {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains(['\0', '\u{fffd}']));
    text.ok_or_else(|| {
        let shown = quoted(bytes);
        format!("{shown} is not UTF-8 text (a compressed file's name must end in .gz, .bz2 or .xz)")
    })
}

/// As [`text`], for a file that the command line reads, which can be told an encoding.
pub fn text_or_advice(bytes: &[u8]) -> Result<&str, String> {
    text(bytes).map_err(|_| match bytes.contains(&0) {
        true => format!(
            "{} has zero bytes, so it is not UTF-8 text; if the file is UTF-16 with no byte-order mark, give --encoding utf-16le for Windows' byte order, or else --encoding utf-16be (a compressed file's name must end in .gz, .bz2 or .xz)",
            quoted(bytes)
        ),
        false => format!(
            "{} is not text in the encoding that was assumed, which by default is UTF-8; name the file's own with --encoding, such as windows-1252 if it was saved on Windows in a Western language",
            quoted(bytes)
        ),
    })
}

/// A piece of a file as a message shows it: short, and with nothing that a terminal would obey.
pub fn quoted(bytes: &[u8]) -> String {
    const SHOWN: usize = 60;
    let mut shown = String::new();
    for letter in String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN)]).chars() {
        match letter {
            '"' | '\'' | '\\' => shown.push(letter),
            _ => shown.extend(letter.escape_debug()),
        }
    }
    format!("`{shown}{}`", if bytes.len() > SHOWN { "..." } else { "" })
}
