//! When two pieces of text are the same, and when they only look so.

use std::borrow::Cow;
use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use crate::Result;
use crate::base::memory;

/// One spelling for text that Unicode holds to be equal, as `é` is to `e` with an accent after it.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

/// `text` without the case, spacing and final full stop that people vary by accident.
pub fn loose(text: &str) -> String {
    let letters = text.nfkc().filter(|letter| !letter.is_whitespace() && *letter != '_');
    letters.flat_map(char::to_lowercase).collect::<String>().trim_end_matches('.').to_owned()
}

/// Two of `levels` that are probably meant as one.
pub fn near_twins(levels: &[String]) -> Result<Option<[&str; 2]>> {
    let mut seen = HashMap::new();
    for level in levels {
        memory::reserve_entry(&mut seen)?;
        if let Some(twin) = seen.insert(memory::string(&loose(level))?, level.as_str()) {
            return Ok(Some([twin, level]));
        }
    }
    Ok(None)
}
