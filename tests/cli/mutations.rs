//! Seeded damage to good files. Each reader must give rows or name the file, and never panic.

use std::io::Cursor;
use std::path::Path;

use mercer::internal::files::{
    Input, Labels, SparseReader, TableBatches, TableFile, TableOptions, Unseen, is_table,
};
use mercer::{Machine, Result};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const FILES: [&str; 5] = [
    "1 1:0.5 3:-2 # note\n-1 qid:2 2:4e-3\n+1\n2 7:1.25 8:123456789.123456789 9:1 10:1 11:1 12:1\n",
    "1 0:1 1:1 2:0.5\n2 0:2 1:0.5 2:1\n",
    "Title\n,x,hue,label\n0,1.5,red,a\n1,NA,\"dark, blue\",b\n2,-3,red,b\n",
    "x;y;label\n1,5;1.234,5;1\n2;3;0\n",
    "1 2 a\n3 4 b\n",
];
const PIECES: [&str; 20] = [
    "\n",
    "\r",
    " ",
    "\t",
    ",",
    ";",
    "\"",
    ":",
    "#",
    ".",
    "-",
    "0",
    "1",
    "e",
    "NA",
    "0:?",
    "2147483647",
    "\u{feff}",
    "é",
    "label",
];

fn damage(random: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = FILES.choose(random).unwrap().as_bytes().to_vec();
    for _ in 0..random.random_range(1..6) {
        let start = random.random_range(0..=bytes.len());
        let span = start..bytes.len().min(start + [0, 0, 1, 3, 12, 99].choose(random).unwrap());
        let piece = match random.random_range(0..8) {
            0 => vec![random.random()],
            1 | 2 => Vec::new(),
            _ => PIECES.choose(random).unwrap().as_bytes().to_vec(),
        };
        bytes.splice(span, piece);
    }
    bytes
}

fn open(bytes: &[u8]) -> Input {
    Input::new(Path::new("file"), Cursor::new(bytes.to_vec()), None).unwrap()
}

fn read_sparse(bytes: &[u8]) -> Result<()> {
    is_table(&mut open(bytes))?;
    let reader = || SparseReader::new(open(bytes)).labels(Labels::Optional).threads(Some(1));
    let whole = reader().read_all(1)?;
    let batch = reader().read_batch(whole.first_index)?.unwrap();
    assert_eq!([batch.rows.len(), whole.labels.len()], [whole.data.rows(); 2]);
    assert_eq!(batch.rows.width(), whole.data.columns());
    Ok(())
}

fn read_gram(bytes: &[u8]) -> Result<()> {
    let reader = || SparseReader::new(open(bytes)).threads(Some(1));
    let whole = reader().read_gram()?;
    let (batch, _) = reader().read_gram_batch(&whole.serials)?.unwrap();
    assert_eq!(batch.to_dense()?, whole.data.to_dense()?);
    Ok(())
}

fn read_table(bytes: &[u8], other: &[u8], header: Option<bool>) -> Result<()> {
    let options =
        TableOptions { header, skip_missing: true, unseen: Unseen::Zeros, ..Default::default() };
    let whole = TableFile::read(open(bytes), &options, Some(Machine::OneClass))?;
    for bytes in [bytes, other] {
        let mut batches = TableBatches::open(open(bytes), &options, &whole.schema, None)?;
        assert_eq!(batches.read_batch()?.unwrap().data.columns(), whole.data.columns());
    }
    Ok(())
}

/// `MUTATIONS` in the environment asks for a longer run.
#[test]
fn damaged_files_are_read_or_refused() {
    let rounds = std::env::var("MUTATIONS").map_or(3000, |rounds| rounds.parse().unwrap());
    let mut read = [0; 3];
    for seed in 0..rounds {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let (bytes, other) = (damage(random), damage(random));
        let header = *[None, None, Some(true), Some(false)].choose(random).unwrap();
        let run = || [read_sparse(&bytes), read_gram(&bytes), read_table(&bytes, &other, header)];
        let outcomes = std::panic::catch_unwind(run)
            .unwrap_or_else(|_| panic!("on {} and {}", bytes.escape_ascii(), other.escape_ascii()));
        for (count, outcome) in read.iter_mut().zip(outcomes) {
            match outcome {
                Ok(()) => *count += 1,
                Err(error) => assert!(error.to_string().starts_with("file"), "{error}"),
            }
        }
    }
    assert!(read.iter().all(|&count| count > 0), "{read:?}");
}
