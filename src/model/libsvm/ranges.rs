//! What `svm-scale` maps values from and to, and the file that keeps it.

use std::io::{self, Write};

use super::Digits;
use crate::Result;
use crate::base::memory;
use crate::files::{TextFile, fault, finite, quoted};

/// A least value and a largest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span(pub f64, pub f64);

impl Span {
    /// The least span that holds this one and `value`.
    pub fn including(self, value: f64) -> Self {
        Self(self.0.min(value), self.1.max(value))
    }

    /// Whether it holds more than one value.
    pub fn is_wide(self) -> bool {
        self.0 < self.1
    }

    /// Maps `value` from this span to `limits`, and the ends exactly.
    pub fn map(self, value: f64, limits: Self) -> f64 {
        let (Self(least, most), Self(lower, upper)) = (self, limits);
        if value == least || value == most {
            return if value == least { lower } else { upper };
        }
        let mapped = lower + (upper - lower) * (value - least) / (most - least);
        if mapped.is_finite() && (most - least).is_finite() {
            return mapped;
        }
        // Halves do not overflow.
        let share = (value / 2.0 - least / 2.0) / (most / 2.0 - least / 2.0);
        lower * (1.0 - share) + upper * share
    }
}

/// What a range file holds.
#[derive(Debug, PartialEq)]
pub struct Ranges {
    /// The limits for labels, and their span, if they are scaled.
    pub labels: Option<(Span, Span)>,
    /// The limits for features.
    pub limits: Span,
    /// By rising index, the features that are not constant.
    pub features: Vec<(u32, Span)>,
}

impl Ranges {
    /// The span of the feature with this `index`.
    pub fn of(&self, index: u32) -> Option<Span> {
        let place = self.features.binary_search_by_key(&index, |feature| feature.0);
        place.ok().map(|place| self.features[place].1)
    }

    /// Writes the range file, from which every number reads back exactly.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let line = |Span(least, most)| [least, most].map(|end| Digits::FULL.text(end)).join(" ");
        if let Some((limits, span)) = self.labels {
            writeln!(out, "y\n{}\n{}", line(limits), line(span))?;
        }
        writeln!(out, "x\n{}", line(self.limits))?;
        self.features.iter().try_for_each(|&(index, span)| writeln!(out, "{index} {}", line(span)))
    }

    /// Reads a range file.
    pub fn read(input: TextFile) -> Result<Self> {
        let mut lines = RangeLines(input);
        let limits = |words: &[&str]| span(words).filter(|limits| limits.is_wide());
        let mut labels = None;
        if lines
            .expect("`x` or `y`", |words| matches!(words, ["x" | "y"]).then(|| words == ["y"]))?
        {
            let limits = lines.expect("the labels' lower and upper limits", limits)?;
            labels = Some((limits, lines.expect("the least and largest label", span)?));
            lines.expect("`x`", |words| (words == ["x"]).then_some(()))?;
        }
        let limits = lines.expect("the lower and upper limits", limits)?;
        let mut found: Vec<(u32, Span, u64)> = Vec::new();
        let feature = |words: &[&str]| Some((words[0].parse().ok()?, span(&words[1..])?));
        while let Some((index, span)) =
            lines.next("an index, its least value and its largest", feature)?
        {
            memory::push(&mut found, (index, span, lines.0.line() - 1))?;
        }
        found.sort_unstable_by_key(|&(index, _, line)| (index, line));
        if let Some(&[_, (index, _, line)]) = found.windows(2).find(|two| two[0].0 == two[1].0) {
            let cause = format!("the range file has the index {index} twice");
            return Err(fault(lines.0.path(), line, cause));
        }
        let features = found.into_iter().map(|(index, span, _)| (index, span));
        let features = memory::collect(features.filter(|(_, span)| span.is_wide()))?;
        Ok(Self { labels, limits, features })
    }
}

fn span(words: &[&str]) -> Option<Span> {
    let [least, most] = words else { return None };
    Some(Span(finite(least)?, finite(most)?)).filter(|span| span.0 <= span.1)
}

/// The lines of a range file that are not blank.
struct RangeLines(TextFile);

impl RangeLines {
    /// The next line, if there is one, which must be `expected`.
    fn next<T>(
        &mut self,
        expected: &str,
        parse: impl FnOnce(&[&str]) -> Option<T>,
    ) -> Result<Option<T>> {
        while let Some(line) = self.0.read_line()? {
            let line = line.split('#').next().unwrap_or_default();
            let words = memory::collect(line.split_whitespace())?;
            if !words.is_empty() {
                let (parsed, line) = (parse(&words), quoted(line.as_bytes()));
                let cause = format!("the range file has {line} in place of {expected}");
                return parsed
                    .map(Some)
                    .ok_or_else(|| fault(self.0.path(), self.0.line() - 1, cause));
            }
        }
        Ok(None)
    }

    fn expect<T>(&mut self, expected: &str, parse: impl FnOnce(&[&str]) -> Option<T>) -> Result<T> {
        self.next(expected, parse)?.ok_or_else(|| {
            fault(self.0.path(), self.0.line(), format!("the range file ends before {expected}"))
        })
    }
}
