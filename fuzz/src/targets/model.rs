//! Any model of Mercer's that loads can be used.
//!
//! The input is a byte for the format's version, and then a body whose sections, if it has any, are
//! unframed. It gets true lengths and a true checksum, so damage reaches the decoders.

use mercer::internal::files::{TableBatches, TableFile, TableOptions};
use mercer::internal::liblinear::LiblinearModel;
use mercer::internal::libsvm::LibsvmModel;
use mercer::internal::{Schema, SparseRows};
use mercer::{Data, Examples, Machine, Model, Output, Params, Result};
use ndarray::Array2;

use super::{Target, read_file};

pub const TARGET: Target = Target { name: "model", read, seeds, words: WORDS };

/// Small and large counts and the `f64`s 1, the largest and NaN, as postcard and arrays have them. Then
/// MessagePack's nil, true, empty list, longest list, largest number and NaN.
#[rustfmt::skip]
const WORDS: &[&[u8]] = &[
    b"\0", b"\x01", b"\x02", b"\x03", b"\xff\xff\xff\xff\x07", b"\xff\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", b"\0\0\0\0\0\0\xf0\x3f",
    b"\xff\xff\xff\xff\xff\xff\xef\x7f", b"\0\0\0\0\0\0\xf8\x7f",
    b"\xc0", b"\xc3", b"\x90", b"\xdd\xff\xff\xff\xff", b"\xcf\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\xcb\x7f\xf8\0\0\0\0\0\0",
];

/// In the input, each section is this, its 16 bytes of tag and flag, and its content.
pub const SECTION: &[u8] = b"\xc1SEC";

/// Files of format 1, which can no longer be written.
const FORMAT_1: &[&[u8]] = &[
    include_bytes!("../../../tests/saved/density.model"),
    include_bytes!("../../../tests/saved/fallback.model"),
    include_bytes!("../../../tests/saved/isotonic.model"),
    include_bytes!("../../../tests/saved/kernel-lda.model"),
    include_bytes!("../../../tests/saved/precomputed.model"),
    include_bytes!("../../../tests/saved/table.model"),
    include_bytes!("../../../tests/saved/temperature.model"),
];

const TABLE: &[u8] = b"x,hue,label\n0,red,a\n1,red,a\n2,blue,b\n3,red,b\n5,blue,c\n6,blue,c\n";

fn seeds() -> Vec<Vec<u8>> {
    let table = read_file(TABLE, |input| TableFile::read(input, &TableOptions::default(), None));
    let TableFile { data: sparse, labels, class_names, schema, .. } = table.unwrap();
    let (labels, names) = (labels.unwrap(), class_names.unwrap());
    let dense = Data::dense(sparse.to_dense().unwrap()).unwrap();
    let gram = Data::dense(Array2::eye(labels.len())).unwrap();
    let fit = |machine: Machine, examples, options: &[(&str, &str)]| {
        let mut params = Params::new(machine);
        options.iter().for_each(|(name, value)| params.set(name, value).unwrap());
        params.fit(examples).unwrap()
    };
    let mut models = Vec::from_iter(Machine::all().map(|machine| match machine.is_supervised() {
        true => fit(machine, Examples::labelled(&dense, &labels), &[]),
        false => fit(machine, Examples::unlabelled(&dense), &[]),
    }));
    let named = Examples::labelled(&sparse, &labels).class_names(&names);
    let folds = ("calibration-folds", "2");
    for options in [
        [("kernel", "linear"), ("scale", "range"), ("calibration", "platt"), folds],
        [("kernel", "laplacian"), ("multiclass", "one-vs-all"), ("calibration", "isotonic"), folds],
        [("kernel", "on_columns(rbf, [1])"), ("C", "2"), ("calibration", "temperature"), folds],
    ] {
        models.push(fit(Machine::CSvc, named, &options).with_schema(Schema::Table(schema.clone())));
    }
    let two = Vec::from_iter(labels.iter().map(|label| label.min(1.0)));
    let options =
        [("kernel", "precomputed"), ("calibration", "platt"), ("threshold", "0.3"), folds];
    models.push(fit(Machine::CSvc, Examples::labelled(&gram, &two), &options));

    let inputs = models.iter().map(|model| unseal(&model.to_bytes().unwrap()));
    inputs.chain(FORMAT_1.iter().map(|file| unseal(file))).collect()
}

/// The input that stands for `file`.
pub fn unseal(file: &[u8]) -> Vec<u8> {
    let (mut input, body) = (vec![file[8]], &file[20..file.len() - 4]);
    if input == [1] {
        return [&input, body].concat();
    }
    let mut rest = &body[4..];
    while let Some((frame, after)) = rest.split_at_checked(24) {
        let len = u64::from_le_bytes(frame[16..].try_into().unwrap()) as usize;
        input.extend([SECTION, &frame[..16], &after[..len]].concat());
        rest = &after[len.next_multiple_of(8)..];
    }
    input
}

/// The file that `input` stands for.
pub fn seal(input: &[u8]) -> Vec<u8> {
    let (&version, mut rest) = input.split_first().unwrap_or((&0, &[]));
    let mut body = if version == 1 { std::mem::take(&mut rest).to_vec() } else { vec![0; 4] };
    while let Some((tag, after)) =
        rest.strip_prefix(SECTION).and_then(|rest| rest.split_at_checked(16))
    {
        let len = after.windows(SECTION.len()).position(|at| at == SECTION).unwrap_or(after.len());
        let padding = &[0; 8][..len.next_multiple_of(8) - len];
        body.extend([tag, &(len as u64).to_le_bytes(), &after[..len], padding].concat());
        rest = &after[len..];
    }
    // What is left is not framed, so that false frames are tried too.
    body.extend(rest);
    let header = [&b"\x89MERCER\n"[..], &[version, 0, 0, 0], &(body.len() as u64).to_le_bytes()];
    let mut file = [header.concat(), body].concat();
    file.extend(crc32fast::hash(&file).to_le_bytes());
    file
}

fn read(input: &[u8]) -> Result<()> {
    exercise(&Model::from_bytes(&seal(input))?);
    Ok(())
}

/// Saves, exports, inspects and predicts. All but saving may be refused.
pub fn exercise(model: &Model) {
    let saved = model.to_bytes().unwrap();
    assert_eq!(Model::from_bytes(&saved).unwrap().to_bytes().unwrap(), saved);
    let _ = (LibsvmModel::of(model), model.compact_weights(), model.support_counts());
    let _ = (LiblinearModel::of(model), model.without_support_vectors());
    if let Schema::Table(schema) = model.schema() {
        let options = TableOptions::default();
        let _ = read_file(TABLE, |input| {
            TableBatches::open(input, &options, schema, None)?.read_batch()
        });
    }

    let mut rows = SparseRows::new(0);
    rows.push(&[], &[]).and_then(|()| rows.push(&[0, 2], &[1.5, -2.0])).unwrap();
    predict(model, &Data::open_ended(rows).unwrap());
    // These take memory for each column and training row that the file states.
    if model.columns().max(model.training_rows()) < 1000 {
        let data = Data::dense(Array2::from_elem((2, model.columns()), 0.5)).unwrap();
        predict(model, &data);
        let _ = model.compress(&data, 1);
        let _ = (model.weights(), model.row_reports(0));
    }
}

fn predict(model: &Model, data: &Data<'_>) {
    for output in [Output::Labels, Output::Scores, Output::PairScores, Output::Probabilities] {
        let Ok(width) = model.width(output) else { continue };
        let mut out = vec![0.0; data.rows() * width];
        if model.evaluate(data, output, Some(1), None, &mut out).is_ok() {
            assert!(out.iter().all(|value| value.is_finite()), "{output}: {out:?}");
            let mut alone = vec![0.0; width];
            if model.predictor().unwrap().evaluate(data.row(0), output, &mut alone).is_ok() {
                assert_eq!(alone, out[..width]);
            }
        }
    }
}
