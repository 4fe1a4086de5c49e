//! A table that was read for training reads as wide for prediction, and so does any other.
//!
//! Both read alike with and without the shortcuts for plain rows, which any `--na-value` turns off.
//! The first byte chooses the options. What follows a `~` is the other table.

use mercer::internal::entries;
use mercer::internal::files::{TableBatches, TableFile, TableOptions, UnseenLevel, is_fasta};
use mercer::{Data, Machine, Result};

use super::{Target, owned, read_file};

pub const TARGET: Target = Target { name: "table", read, seeds, words: WORDS };

#[rustfmt::skip]
const WORDS: &[&[u8]] = &[
    b"\n", b"\r", b" ", b"\t", b",", b";", b"|", b"\"", b"#", b".", b"-", b"%", b"0", b"1", b"e",
    b"NA", b"inf", b"label", b"sep=", b"\xef\xbb\xbf", b"\xc2\xa0", b"\xe2\x88\x92", b"e\xcc\x81",
    b"{", b"}", b"'", b"?", b"\\", b" string", b"@attribute z real\n", b">", b"=",
];

fn seeds() -> Vec<Vec<u8>> {
    owned(&[
        "\0Title\n,x,hue,label\n0,1.5,red,a\n1,NA,\"dark, blue\",b\n2,-3,red,b\n~hue,X\ngreen,2\n",
        "\x04x;y;label\n1,5;1.234,5;1\n2;3;0\n~1;2\n",
        "\x0a1 2 a\n3 4 b\n~5\t6\tb\n",
        "\x04id;x;hue;label\n1;1,5;\"a;b\";p\n2;-3;red;q\n3;12,25;red;p\n4;0,001;\"a;b\";q\n\
         5;123456789,5;red;p\n6;7;red;q\n7;1e3;\"red\";p\n8;-0,5;red;q\n9;2;red;p\n",
        "\x04x,y,z,label\n1.5,a,2,0\n-3,\"b,c\",4e-2,1\n7,d,0.12345678901234567,0\n8,e,9,1\n",
        "\x35w,g,x,label\n1,a,3,p\n2,b,-9,q\n1,b,4,q\n",
        "\x04@relation r\n@attribute x real\n@attribute h {b,'a c'}\n@attribute y {p,q}\n@data\n\
         1,b,p\n?,b,q % note\n2,'a c',q,{2}\n{0 3,2 q}\n~x,h\n1,b\n",
        "\x04@attribute x real\n@attribute h {b,a}\n@attribute y {0,1}\n@data\n{}\n{0 2,1 a,2 1}\n",
        "\x07; note\n>a label=p|1\nACGT\r\nac gt\n\n>b label=q\nGG\n~>c\nTT\n",
    ])
}

fn options(choices: u8) -> TableOptions {
    let given = |bit: u8, value: &str| (choices >> bit & 1 == 1).then(|| value.to_owned());
    TableOptions {
        header: [None, Some(true), Some(false), None][usize::from(choices % 4)],
        label: given(3, "3"),
        weight: given(4, "1"),
        group: given(5, "2"),
        na_values: Vec::from_iter(given(5, "-9")),
        categorical: Vec::from_iter(given(6, "1")),
        ignore: Vec::from_iter(given(7, "2")),
        skip_missing: choices % 4 != 3,
        unseen: UnseenLevel::Zeros,
        ..TableOptions::default()
    }
}

fn read(bytes: &[u8]) -> Result<()> {
    let (&choices, bytes) = bytes.split_first().unwrap_or((&0, &[]));
    let machine = if choices & 4 == 0 { Machine::OneClass } else { Machine::CSvc };
    let is_fasta = read_file(bytes, |mut input| is_fasta(&mut input))?;
    let options = |choices| TableOptions { is_fasta, ..options(choices) };
    let mut plain = options(choices);
    plain.na_values.push("~".to_owned());
    let [found, expected] = [options(choices), plain].map(|with| contents(bytes, &with, machine));
    let outcome = |contents: &Result<String>| format!("{contents:?}");
    assert_eq!(outcome(&found), outcome(&expected));
    found.map(drop)
}

/// All that is read from the tables, as text.
fn contents(bytes: &[u8], options: &TableOptions, machine: Machine) -> Result<String> {
    let mut tables = bytes.split(|&byte| byte == b'~');
    let first = tables.next().unwrap_or_default();
    let whole = read_file(first, |input| TableFile::read(input, options, Some(machine)))?;
    let TableFile { data, labels, weights, groups, schema, .. } = &whole;
    let mut contents = format!("{:?}", (rows(data), labels, weights, groups, &schema.skipped));
    assert!(whole.labels.iter().chain(&whole.weights).all(|all| all.len() == whole.data.rows()));

    let names = whole.class_names.or(whole.labels.is_none().then(Vec::new));
    let classes = names.map(|names| names.into_iter().map(|name| (name, 0.0)).collect());
    for table in std::iter::once(first).chain(tables.next()) {
        let batch = read_file(table, |input| {
            TableBatches::open(input, options, &whole.schema, classes.clone())?.read_batch()
        });
        let batch = batch?.unwrap();
        assert_eq!(batch.data.columns(), whole.data.columns());
        assert_eq!(batch.labels.len(), batch.data.rows());
        contents += &format!("{:?}", (rows(&batch.data), batch.labels, batch.skipped));
    }
    Ok(contents)
}

fn rows(data: &Data<'_>) -> Vec<Vec<(usize, f64)>> {
    (0..data.rows()).map(|row| entries(data.row(row))).collect()
}
