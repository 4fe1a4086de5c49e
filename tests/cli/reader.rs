//! The sparse reader, called as the programs call it.

use std::fmt::Write as _;
use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use mercer::internal::files::{Labels, SparseFile, SparseReader, TextFile};
use mercer::{Data, Error};
use ndarray::{Array2, array};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const CLEAN: &str = "1 1:0.5 3:-2\n-1 2:4\n1\n";

fn reader(name: &str, bytes: impl Into<Vec<u8>>) -> SparseReader {
    SparseReader::new(TextFile::new(Path::new(name), Cursor::new(bytes.into()), None).unwrap())
}

fn read(bytes: impl Into<Vec<u8>>) -> mercer::Result<SparseFile> {
    reader("rows.txt", bytes).read_all(1)
}

#[track_caller]
fn assert_clean(file: mercer::Result<SparseFile>) {
    let file = file.unwrap();
    assert_eq!(file.labels, [1.0, -1.0, 1.0]);
    let expected = array![[0.5, 0.0, -2.0], [0.0, 4.0, 0.0], [0.0, 0.0, 0.0]];
    assert_eq!(file.data.to_dense().unwrap(), expected);
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn compress(suffix: &str, text: &[u8]) -> Vec<u8> {
    let mut encoder: Box<dyn Read> = match suffix {
        "gz" => Box::new(flate2::read::GzEncoder::new(text, Default::default())),
        "bz2" => Box::new(bzip2::read::BzEncoder::new(text, Default::default())),
        _ => Box::new(liblzma::read::XzEncoder::new(text, 1)),
    };
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn ordinary_files_read_as_the_clean_one() {
    for text in [
        CLEAN,
        &CLEAN.replace('\n', "\r\n"),
        &CLEAN.replace('\n', "\r"),
        &CLEAN.replace('\n', "\n\n \t\n"),
        &CLEAN.replace('\n', " # from 12:30\n"),
        &CLEAN.replace('\n', "#1:2\n\u{feff}"),
        &CLEAN.replace(' ', " \t  "),
        &CLEAN.replace(':', ": "),
        CLEAN.trim_end(),
        &format!("\u{feff}{CLEAN}"),
        &format!("\n# made by: hand\n{CLEAN}"),
        "1 qid:3 1:0.5 3:-2\n-1 qid:3 2:4\n1 qid:4\n",
        "1 3:-2 1:0.5\n-1 2:4\n1\n",
        "1 0:0.5 2:-2\n-1 1:4\n1\n",
        "+1 +1:.5 003:-2.\n-1.0 2:+0.4E1\n1e0 1:0\n",
    ] {
        assert_clean(read(text));
    }
    assert_clean(read(utf16(CLEAN)));
    assert_clean(read([b"# M\xe4r\n", CLEAN.as_bytes()].concat()));
    assert_eq!(read("1 1:1e-310").unwrap().data.to_dense().unwrap(), array![[1e-310]]);
    assert_eq!(read("1 1:1\n2 2000000000:1").unwrap().data.columns(), 2_000_000_000);
}

#[test]
fn every_stream_of_a_compressed_file_is_read_and_a_cut_one_is_refused() {
    for suffix in ["gz", "bz2", "xz"] {
        let (head, tail) = CLEAN.as_bytes().split_at(7);
        let bytes = [compress(suffix, head), compress(suffix, tail)].concat();
        let name = format!("rows.{suffix}");
        assert_clean(reader(&name, &*bytes).read_all(1));
        let error = reader(&name, &bytes[..bytes.len() - 5]).read_all(1).unwrap_err();
        assert!(error.to_string().starts_with(&name), "{error}");
    }
}

#[test]
fn refusals_name_the_file_line_token_and_cause() {
    for (line, token, cause) in [
        ("1 1:nan", "1:nan", "not a finite number"),
        ("1 1:inf", "1:inf", "not a finite number"),
        ("1 1:1e999", "1:1e999", "not a finite number"),
        ("nan 1:1", "nan", "not a finite number"),
        ("1 1:3 2:. 3:5", "2:.", "malformed pair"),
        ("1 1: 2:1", "1:", "malformed pair"),
        ("1 1:3 2:", "2:", "malformed pair"),
        ("1 1:3 2", "2", "malformed pair"),
        ("1 1:3e", "1:3e", "malformed pair"),
        ("1 1:0.5.5", "1:0.5.5", "malformed pair"),
        ("1 1.5:1", "1.5:1", "malformed pair"),
        ("1 :1", ":1", "malformed pair"),
        ("1 1:0,5", "1:0,5", "decimal comma"),
        ("1 2:1 2:3", "2:3", "repeated index"),
        ("1 -4:1", "-4:1", "negative index"),
        ("1 4294967316:1", "4294967316:1", "too large an index"),
        ("1,2 1:1", "1,2", "several labels"),
        ("cat 1:1", "cat", "not a number"),
        ("1:1 2:1", "1:1", "no label"),
        ("1 1:\x1b[2J", "1:\\u{1b}[2J", "malformed pair"),
    ] {
        // The fast path declines the last bytes of a file, so try both places.
        for rest in ["", &"\n1 1:0.5".repeat(20)] {
            let error = read(format!("1 1:1\r\n\r\n{line}{rest}")).unwrap_err().to_string();
            for part in ["rows.txt, line 3: ", &format!("`{token}`"), cause] {
                assert!(error.contains(part), "{line}: {error}");
            }
        }
    }
    for (bytes, cause) in [
        (&b""[..], "no rows"),
        (b"\n# nothing\n", "no rows"),
        (b"1 0.5 0.25\n", "`mercer train` reads those"),
        (b"1,0.5,0.25\n", "`mercer train` reads those"),
        (b"M\xe4r 1:1\n", "not UTF-8"),
    ] {
        let error = read(bytes).unwrap_err().to_string();
        assert!(error.starts_with("rows.txt") && error.contains(cause), "{error}");
    }
    let error = TextFile::open(Path::new("."), None).err().unwrap().to_string();
    assert!(error.contains("no rows"), "{error}");
}

/// A file of many blocks whose rows widen, thin out or reach index 0 only late.
fn large_file(seed: u64) -> (String, Array2<f64>) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (mut text, mut matrix) = (String::new(), Array2::zeros((9000, 21)));
    for (row, mut values) in matrix.outer_iter_mut().enumerate() {
        let late = row >= 6000;
        let indices = usize::from(!(late && seed & 1 == 1))..if late { 21 } else { 19 };
        write!(text, "{row}").unwrap();
        for index in indices {
            if random.random_bool(if row >= 3000 && seed & 2 == 2 { 0.2 } else { 0.95 }) {
                values[index] = f64::from(random.random_range(-99_999..99_999)) / 1000.0;
                write!(text, " {index}:{}", values[index]).unwrap();
            }
        }
        text += ["\n", "\r\n", "\r"][random.random_range(0..3)];
    }
    (text, matrix)
}

#[test]
fn large_files_read_alike_in_every_form_and_on_any_threads() {
    for seed in 0..4 {
        let (text, by_index) = large_file(seed);
        let expected = by_index.slice(ndarray::s![.., 1 - seed as usize % 2..]);
        for threads in [1, 3] {
            let file = reader("rows", &*text).threads(Some(threads)).read_all(1).unwrap();
            assert_eq!(file.data.to_dense().unwrap(), expected);
            assert!(file.labels.iter().enumerate().all(|(row, &label)| label == row as f64));
        }
        let batch = reader("rows", &*text).read_sparse().unwrap();
        assert!(batch.lines.iter().copied().eq(1..=9000));
        assert_eq!(Data::open_ended(batch.rows).unwrap().to_dense().unwrap(), by_index);

        let faulty = format!("{text}1 first\n{text}1 second\n");
        let error = reader("rows", faulty).threads(Some(3)).read_all(1).unwrap_err();
        assert!(error.to_string().starts_with("rows, line 9001: `first`"), "{error}");
    }
}

#[test]
fn batches_cover_the_file_and_keep_an_unseen_index_0_apart() {
    let text = "2:7\n".repeat(300_000) + "5 0:3 1:4\n";
    let mut reader = reader("rows", text).labels(Labels::Optional);
    let batches: Vec<_> = std::iter::from_fn(|| reader.read_batch(1).unwrap()).collect();
    assert!(batches.len() > 1);
    assert_eq!(batches.iter().map(|batch| batch.rows.len()).sum::<usize>(), 300_001);
    assert!(batches[0].labels[0].is_nan());
    assert_eq!(batches[0].rows.row(0), (&[1][..], &[7.0][..]));
    let last = &batches.last().unwrap().rows;
    assert_eq!(last.row(last.len() - 1), (&[0, i32::MAX as u32][..], &[4.0, 3.0][..]));
}

#[test]
fn rows_may_follow_a_header_and_start_with_coefficients() {
    let text = "head 1\r\nSV\r\n0.5 -1 2:3 \r\n0.25 1:1\r\n";
    let mut input = TextFile::new(Path::new("model"), text.as_bytes(), None).unwrap();
    assert_eq!(input.read_line().unwrap(), Some("head 1"));
    assert_eq!(input.read_line().unwrap(), Some("SV"));
    let error = SparseReader::new(input).labels(Labels::Coefficients(2)).read_sparse().unwrap_err();
    assert_eq!(error.to_string(), "model, line 4: the row has 1 of its 2 coefficients");
}

#[test]
fn precomputed_rows_become_a_gram_matrix() {
    let file = reader("gram", "1 0:3 1:31 2:32 3:33\n2 0:1 1:11 2:12 3:13\n").read_gram().unwrap();
    assert_eq!(file.data.to_dense().unwrap(), array![[33.0, 31.0], [13.0, 11.0]]);
    let (test, _) = reader("test", "1 0:? 1:1 2:2 3:3").read_gram_batch(&[3, 1]).unwrap().unwrap();
    assert_eq!(test.to_dense().unwrap(), array![[3.0, 1.0]]);
    let repeated = reader("gram", "1 0:1 1:5\n2 0:1 1:5\n").read_gram().unwrap();
    assert_eq!(repeated.data.to_dense().unwrap(), array![[5.0, 5.0], [5.0, 5.0]]);

    for (text, cause) in [
        ("1 0:1 1:1 2:0\n2 0:2 1:0\n", "1 x 1, but the training matrix is 2 x 2"),
        ("1 0:1 1:1 2:0\n2 1:0 2:1\n", "must start with 0:serial"),
        ("1 0:1 1:1 2:0\n2 0:2 2:1\n", "index 1 is missing"),
    ] {
        let error = reader("gram", text).read_gram().unwrap_err().to_string();
        assert!(error.starts_with("gram, line 2") && error.contains(cause), "{error}");
    }
    let error = reader("test", "1 0:1 1:1").read_gram_batch(&[1, 2]).unwrap_err().to_string();
    assert!(error.contains("1 x 1") && error.contains("2 x 2"), "{error}");
}

#[test]
fn endless_lines_and_expansions_are_refused() {
    let endless = TextFile::new(Path::new("rows"), io::repeat(b'1'), None).unwrap();
    let error = SparseReader::new(endless).read_all(1).unwrap_err();
    assert!(matches!(&error, Error::Limit(cause) if cause.contains("line 1")), "{error}");

    let stream = compress("gz", &[&[b'#'; 1 << 20][..], b"\n"].concat());
    let mut bomb = Vec::new();
    (0..1000).for_each(|_| bomb.write_all(&stream).unwrap());
    let error = reader("rows.gz", bomb).read_all(1).unwrap_err();
    assert!(matches!(&error, Error::Limit(cause) if cause.contains("expands")), "{error}");
}
