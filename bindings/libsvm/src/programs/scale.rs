//! `svm-scale`

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use mercer::internal::files::{Labels, SparseBatch, SparseReader, fault};
use mercer::internal::libsvm::{Digits, Ranges, Span};
use mercer::internal::{SparseRows, memory};
use mercer::{Error, Result};

use super::{Arguments, Failure, Outcome, open, print};
use crate::{console, output};

const USAGE: &str = "\
Usage: svm-scale [options] data_filename
options:
-l LOWER        what each feature's least value becomes (default -1)
-u UPPER        what each feature's largest value becomes (default 1)
-y LOWER UPPER  scale the labels too
-s FILE         save the ranges
-r FILE         use the ranges and limits that were saved
";

pub fn main() -> ExitCode {
    super::run(USAGE, run)
}

fn run(mut arguments: Arguments) -> Outcome {
    const NUMBER: &str = "a finite number";
    let (mut limits, mut label_limits, mut save, mut restore) = (Span(-1.0, 1.0), None, None, None);
    while let Some((letter, name)) = arguments.option() {
        match letter {
            'l' => limits.0 = arguments.real(&name, NUMBER)?,
            'u' => limits.1 = arguments.real(&name, NUMBER)?,
            'y' => {
                let (lower, upper) =
                    (arguments.real(&name, NUMBER)?, arguments.real(&name, NUMBER)?);
                label_limits = Some(Span(lower, upper));
            }
            's' => save = Some(PathBuf::from(arguments.word(&name, "a file")?)),
            'r' => restore = Some(PathBuf::from(arguments.word(&name, "a file")?)),
            _ => return Err(Failure::usage("unknown option")),
        }
    }
    if !(limits.is_wide() && label_limits.is_none_or(Span::is_wide)) {
        return Err(Failure::new("inconsistent lower/upper specification"));
    }
    if save.is_some() && restore.is_some() {
        return Err(Failure::new("cannot use -r and -s simultaneously"));
    }
    let path = &arguments.files(1, 1)?[0];
    let unreadable = |error: Error| Failure { code: 255, ..error.into() };
    let reader = SparseReader::new(open("can't open file", path)?);
    let data = reader.labels(Labels::Any).allow_empty().read_sparse().map_err(unreadable)?;

    let label_span = data
        .labels
        .iter()
        .filter(|label| label.is_finite())
        .fold(EMPTY, |span, &label| span.including(label));
    let labels = label_limits.map(|limits| (limits, label_span));
    let mut ranges = Ranges { labels, limits, features: feature_spans(&data.rows)? };
    if (0..data.rows.len()).any(|row| data.rows.row(row).0.first() == Some(&0)) {
        console::warn("minimal feature index is 0, but indices should start from 1");
    }
    if let Some(restore) = restore {
        let saved = Ranges::read(open("can't open file", &restore)?).map_err(unreadable)?;
        ranges = restored(saved, ranges, path, &restore)?;
    }
    check(&data, &ranges, path)?;
    save.map_or(Ok(()), |save| {
        output::save(&save, |out| ranges.write(out))
            .map_err(Failure::about("can't open file", &save))
    })?;
    let (before, after) = (data.rows.entries(), write(&data, &ranges)?);
    if after > before {
        console::warn(format_args!(
            "original #nonzeros {before}\n       > new      #nonzeros {after}\n\
             If feature values are non-negative and sparse, use -l 0 rather than the default -l -1"
        ));
    }
    Ok(())
}

const EMPTY: Span = Span(f64::MAX, f64::MIN);

/// The features that are not constant, where a value that is absent is 0.
fn feature_spans(rows: &SparseRows<'_>) -> Result<Vec<(u32, Span)>> {
    let mut seen = HashMap::new();
    for (indices, values) in (0..rows.len()).map(|row| rows.row(row)) {
        for (&index, &value) in indices.iter().zip(values) {
            memory::reserve_entry(&mut seen)?;
            let (span, count) = seen.entry(index).or_insert((EMPTY, 0));
            (*span, *count) = (span.including(value), *count + 1);
        }
    }
    let spans = seen.into_iter().map(|(index, (span, count))| {
        (index, if count < rows.len() { span.including(0.0) } else { span })
    });
    let mut spans = memory::collect(spans.filter(|(_, span)| span.is_wide()))?;
    spans.sort_unstable_by_key(|&(index, _)| index);
    Ok(spans)
}

/// The `saved` ranges, with the data's `own` where LIBSVM would not have saved any.
fn restored(mut saved: Ranges, own: Ranges, data: &Path, file: &Path) -> Result<Ranges> {
    let (data, file) = (data.display(), file.display());
    for (index, span) in own.features {
        match index {
            _ if saved.of(index).is_some() => {}
            0 => {
                console::warn(format_args!("{file} lacks index 0, so its range in {data} is used"));
                memory::reserve(&mut saved.features, 1)?;
                saved.features.insert(0, (index, span));
            }
            _ => console::warn(format_args!(
                "feature index {index} appeared in file {data} was not seen in the scaling factor file {file}. The feature is scaled to 0."
            )),
        }
    }
    Ok(Ranges { labels: saved.labels.or(own.labels), ..saved })
}

/// A label that is not finite stays as it is.
fn scaled_label(label: f64, ranges: &Ranges) -> f64 {
    ranges
        .labels
        .filter(|_| label.is_finite())
        .map_or(label, |(limits, span)| span.map(label, limits))
}

/// Refuses, before anything is written, a value so far outside its range that it has no image.
fn check(data: &SparseBatch, ranges: &Ranges, path: &Path) -> Outcome {
    let overflows = |index: u32, value: f64| {
        ranges.of(index).is_some_and(|span| !span.map(value, ranges.limits).is_finite())
    };
    let is_lost = |&row: &usize| {
        let (indices, values) = data.rows.row(row);
        scaled_label(data.labels[row], ranges).is_finite() != data.labels[row].is_finite()
            || indices.iter().zip(values).any(|(&index, &value)| overflows(index, value))
    };
    (0..data.rows.len()).find(is_lost).map_or(Ok(()), |row| {
        let cause = "a value is too far outside its saved range to be scaled";
        Err(fault(path, data.lines[row], cause).into())
    })
}

/// Prints the scaled rows, and counts their pairs.
fn write(data: &SparseBatch, ranges: &Ranges) -> Outcome<usize> {
    let pair = |index: u32, value: f64, text: &mut Vec<u8>| {
        let scaled = ranges.of(index).map_or(0.0, |span| span.map(value, ranges.limits));
        if scaled != 0.0 {
            Digits::SHORT.push_pair(index, scaled, text);
        }
    };
    // What stands for an absent value, where that is anything, and where it lies in `absent`.
    let (mut absent, mut fillers) = (Vec::new(), Vec::new());
    for &(index, _) in &ranges.features {
        let start = absent.len();
        memory::reserve(&mut absent, Digits::LONGEST_PAIR)?;
        pair(index, 0.0, &mut absent);
        if absent.len() > start {
            memory::push(&mut fillers, (index, start..absent.len()))?;
        }
    }

    let (mut text, mut pairs) = (Vec::new(), 0);
    for (row, &label) in data.labels.iter().enumerate() {
        let ((indices, values), mut fillers) = (data.rows.row(row), fillers.iter().peekable());
        memory::reserve(&mut text, absent.len() + (1 + indices.len()) * Digits::LONGEST_PAIR)?;
        Digits::FULL.push(scaled_label(label, ranges), &mut text);
        text.push(b' ');
        for (&index, &value) in indices.iter().zip(values) {
            while let Some((_, filler)) = fillers.next_if(|filler| filler.0 < index) {
                text.extend(&absent[filler.clone()]);
            }
            fillers.next_if(|filler| filler.0 == index);
            pair(index, value, &mut text);
        }
        fillers.for_each(|(_, filler)| text.extend(&absent[filler.clone()]));
        text.push(b'\n');
        if text.len() >= 1 << 16 || row + 1 == data.labels.len() {
            pairs += text.iter().filter(|&&byte| byte == b':').count();
            print(&text)?;
            text.clear();
        }
    }
    Ok(pairs)
}
