//! A range file of `svm-scale` is written back exactly, and maps each range's ends to the limits.

use mercer::Result;
use mercer::internal::libsvm::{Ranges, Span};

use super::{Target, owned, read_file};

pub const TARGET: Target = Target {
    name: "ranges",
    read,
    seeds: || owned(&["x\n-1 1\n1 0 5\n3 -2.5 1e3\n", "y\n0 1\n-3 8\n\nx # note\n0 1\n2 1 1\n"]),
    words: &[b"\n", b"\r", b" ", b"#", b"x", b"y", b"-", b"0", b"nan", b"e308", b"4294967296"],
};

fn read(bytes: &[u8]) -> Result<()> {
    let ranges = read_file(bytes, Ranges::read)?;
    let mut written = Vec::new();
    ranges.write(&mut written).unwrap();
    assert_eq!(read_file(&written, Ranges::read).unwrap(), ranges);

    for &(_, span @ Span(least, most)) in &ranges.features {
        let map = |value| span.map(value, ranges.limits);
        assert_eq!(Span(map(least), map(most)), ranges.limits);
        assert!(map(least.midpoint(most)).is_finite());
    }
    Ok(())
}
