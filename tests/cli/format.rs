//! How the model file grows, and what becomes of a file that is later, damaged or too large.

use std::fs;

use mercer::{Calibrator, Error, Model};

use crate::mutations::targets::model::{SECTION, seal, unseal};
use crate::shell::{Shell, project};

fn saved(name: &str) -> Vec<u8> {
    fs::read(project(&format!("tests/saved/{name}"))).unwrap()
}

/// A saved model with the first `old` made `new`, under true lengths and a true checksum.
fn edited(name: &str, old: &[u8], new: &[u8]) -> Vec<u8> {
    let input = unseal(&saved(name));
    let at = input.windows(old.len()).position(|bytes| bytes == old).expect(name);
    seal(&[&input[..at], new, &input[at + old.len()..]].concat())
}

fn with_section(name: &str, tag: &[u8; 16], content: &[u8]) -> Vec<u8> {
    seal(&[&unseal(&saved(name)), SECTION, tag, content].concat())
}

fn refusal(file: &[u8]) -> String {
    match Model::from_bytes(file) {
        Err(Error::InvalidModel(cause)) => cause,
        other => panic!("{other:?}"),
    }
}

fn resaved(file: &[u8]) -> Vec<u8> {
    Model::from_bytes(file).unwrap().to_bytes().unwrap()
}

#[test]
fn a_later_releases_file_is_refused_as_that() {
    let unknown = b"lexicon\0\0\0\0\0\0\0\0\0";
    let mut cases = vec![
        (edited("c-svc.2.model", b"\x02", b"\x03"), "format version 3"),
        (with_section("c-svc.2.model", unknown, b"new"), "section `lexicon`"),
        (edited("c-svc.2.model", b"coefficients\0\0\0\0", unknown), "section `lexicon`"),
        (edited("nu-svr.2.model", b"identity", b"quantile"), "`quantile`"),
        (edited("c-svc.2.model", b"votes", b"codes"), "`codes`"),
        (edited("table.2.model", b"table", b"fasta"), "`fasta`"),
        (edited("precomputed.2.model", b"objects", b"strings"), "`strings`"),
        (edited("platt.2.model", b"sigmoid", b"splines"), "`splines`"),
    ];
    for name in ["platt.model", "platt.2.model"] {
        cases.extend([
            (edited(name, b"c-svc", b"z-svc"), "machine `z-svc`"),
            (edited(name, b"scale", b"spell"), "option `spell=range`"),
            (edited(name, b"range", b"ranks"), "option `scale=ranks`"),
            (edited(name, b"rbf(", b"fbr("), "kernel `fbr(gamma="),
        ]);
    }
    for (file, feature) in cases {
        let cause = refusal(&file);
        assert!(cause.contains("later release") && cause.contains(feature), "{cause}");
        assert!(!cause.contains("damaged"), "{cause}");
    }

    let mut alone = b"\x89MERCAL\x03".to_vec();
    alone.extend(crc32fast::hash(&alone).to_le_bytes());
    assert!(Calibrator::from_bytes(&alone).unwrap_err().to_string().contains("later release"));
}

#[test]
fn unknown_keys_and_ignorable_sections_are_skipped() {
    let name = "platt.2.model";
    let expected = resaved(&saved(name));
    assert!(resaved(&with_section(name, b"provenance\0\0\0\0\0\x01", b"odd")) == expected);
    let timings = b"\x82\xa4rank\x92\xc0\x81\xa1a\x01\xabfit_seconds";
    assert!(resaved(&edited(name, b"\x81\xabfit_seconds", timings)) == expected);

    let unreported = Model::from_bytes(&edited(name, b"report\0", b"review\0")).unwrap();
    assert!(unreported.report().problems.is_empty());
    assert_eq!(unreported.coefficients(), Model::from_bytes(&expected).unwrap().coefficients());
}

#[test]
fn a_file_that_no_release_writes_is_damaged() {
    let (old, new) = ("c-svc.model", "c-svc.2.model");
    let offsets = b"offsets\0\0\0\0\0\0\0\0\0";
    let nested = [&b"\x82\xa1a"[..], &[0x91; 100_000], b"\0\xabfit_seconds"].concat();
    for (file, cause) in [
        (edited(new, b"\x02", b"\0"), "version 0"),
        (with_section(new, offsets, &[]), "`offsets` twice"),
        (edited(new, offsets, b"upsets\0\0\0\0\0\0\0\0\0\x01"), "no `offsets`"),
        (edited(new, offsets, &[&offsets[..], b"odd"].concat()), "inside a number"),
        (edited(new, offsets, &[&offsets[..], &[0; 8]].concat()), "disagree"),
        (edited(new, b"\x81\xabfit_seconds", &nested), "depth"),
        // Counts that would take gigabytes, were they believed.
        (seal(&[&b"\x02"[..], offsets, &[0xff; 8]].concat()), "past the end"),
        (edited(new, b"labels\x93", b"labels\xdd\xff\xff\xff\xff"), "in `model`"),
        (
            edited(new, b"coefficient_columns\x02", b"coefficient_columns\xce\xff\xff\xff\xff"),
            "matrix",
        ),
        (edited(old, b"c-svc\0", b"c-svc\xff\xff\xff\xff\xff\x7f"), "past the end"),
    ] {
        let found = refusal(&file);
        assert!(found.contains("damaged") && found.contains(cause), "{cause}: {found}");
    }
}

#[test]
fn two_runs_of_a_fit_differ_only_in_their_timings() {
    let shell = Shell::new();
    let [first, second] = ["a", "b"].map(|name| {
        shell.run(&format!(
            "mercer train iris-train.csv --label species --calibration platt -o {name}"
        ));
        let file = fs::read(shell.path(name)).unwrap();
        // An independent framing of the same sections gives the same file.
        assert!(seal(&unseal(&file)) == file);
        unseal(&file)
    });
    let (untimed, seconds) = first.split_last_chunk::<8>().unwrap();
    let reported = Model::load(shell.path("a")).unwrap().report().fit_seconds;
    assert_eq!(f64::from_be_bytes(*seconds), reported);
    assert!(untimed == &second[..second.len() - 8]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_model_too_large_for_memory_is_an_error() {
    // Each of 2^23 empty names is one byte of a file, and 24 of memory.
    let (shell, names) = (Shell::new(), 1 << 23);
    let old = [&b"\x80\x80\x80\x04"[..], &vec![0; names]].concat();
    let new = [&b"class_names\xdd\0\x80\0\0"[..], &vec![0xa0; names]].concat();
    shell.write("old", edited("table.model", b"\x03\x01a\x01b\x01c", &old));
    shell.write("new", edited("table.2.model", b"class_names\x93\xa1a\xa1b\xa1c", &new));
    shell.write("start", b"\x89MERCER\n\x02\0\0\0\0\0\0\0\x01\0\0\0");
    shell.run("cp start long && truncate -s 1G long");
    for line in [
        "mercer inspect old",
        "mercer inspect new",
        "mercer inspect long",
        "cat start /dev/zero | mercer inspect /dev/stdin",
    ] {
        shell.refuse(&format!("ulimit -v 150000; {line}"), 1, &["out of memory"]);
    }
    shell.refuse("ulimit -v 150000; mercer inspect start", 1, &["cut short"]);
}
