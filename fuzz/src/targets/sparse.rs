//! Sparse rows read alike whole and in batches, and as the standard library reads their numbers.

use mercer::Result;
use mercer::internal::entries;
use mercer::internal::files::{Labels, SparseReader, is_table};

use super::{Target, owned, read_file};

pub const TARGET: Target = Target { name: "sparse", read, seeds, words: WORDS };

#[rustfmt::skip]
const WORDS: &[&[u8]] = &[
    b"\n", b"\r", b" ", b"\t", b",", b":", b"#", b".", b"-", b"0", b"1", b"e", b"qid:", b"0:?",
    b"nan", b"2147483647", b"\xef\xbb\xbf", b"\xff\xfe",
];

fn seeds() -> Vec<Vec<u8>> {
    owned(&[
        "1 1:0.5 3:-2 # note\n-1 qid:2 2:4e-3\n+1\n",
        "2 7:1.25 8:123456789.123456789 9:1 10:-0.001 12:1 11:1 13:0.123456789012 14:77 15:1 16:2\n",
        "1 0:1 1:1 2:0.5\n2 0:2 1:0.5 2:1\n",
    ])
}

fn read(bytes: &[u8]) -> Result<()> {
    read_file(bytes, |mut input| is_table(&mut input))?;
    let _ = read_gram(bytes);
    read_rows(bytes)
}

fn with_reader<T>(bytes: &[u8], read: impl FnOnce(SparseReader) -> Result<T>) -> Result<T> {
    read_file(bytes, |input| read(SparseReader::new(input).threads(Some(1))))
}

fn read_rows(bytes: &[u8]) -> Result<()> {
    let whole = with_reader(bytes, |reader| reader.labels(Labels::Optional).read_all(1))?;
    let first = whole.first_index;
    let batch = with_reader(bytes, |reader| reader.labels(Labels::Optional).read_batch(first));
    let batch = batch.unwrap().unwrap();
    assert_eq!([batch.rows.len(), whole.labels.len()], [whole.data.rows(); 2]);
    assert_eq!(batch.rows.width(), whole.data.columns());

    if let Some(expected) = plainly(bytes, first as usize) {
        let found = (0..).zip(whole.labels).map(|(row, y)| (y, entries(whole.data.row(row))));
        assert_eq!(Vec::from_iter(found), expected);
    }
    Ok(())
}

fn read_gram(bytes: &[u8]) -> Result<()> {
    let whole = with_reader(bytes, SparseReader::read_gram)?;
    let batch = with_reader(bytes, |mut reader| reader.read_gram_batch(&whole.serials));
    assert_eq!(batch.unwrap().unwrap().0.to_dense()?, whole.data.to_dense()?);
    Ok(())
}

/// A label, and the columns and values that are not 0.
type Example = (f64, Vec<(usize, f64)>);

/// The rows, if the file has nothing but labels and pairs.
fn plainly(bytes: &[u8], first_index: usize) -> Option<Vec<Example>> {
    let pair = |word: &str| {
        let (index, value) = word.split_once(':')?;
        Some((index.parse::<usize>().ok()? - first_index, value.parse().ok()?))
    };
    let row = |line: &str| {
        let mut words = line.split_ascii_whitespace();
        let label = words.next()?.parse().ok()?;
        let mut pairs: Vec<(usize, f64)> = words.map(pair).collect::<Option<_>>()?;
        pairs.retain(|pair| pair.1 != 0.0);
        pairs.sort_by_key(|pair| pair.0);
        Some((label, pairs))
    };
    str::from_utf8(bytes).ok()?.split_terminator(['\n', '\r']).map(row).collect()
}
