//! Gives libFuzzer the target that `FUZZ_TARGET` names. `fuzz/run` builds and starts this.
#![no_main]

mod targets;

use std::sync::LazyLock;
use std::{env, fs};

use targets::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.iter().find(|target| target.name == name);
    found.unwrap_or_else(|| panic!("`{name}` is not among {:?}", TARGETS.map(|target| target.name)))
});

/// Writes the seeds and the dictionary, before libFuzzer looks for them.
fn prepare() {
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(format!("corpus/seed-{number}"), seed).unwrap();
    }
    let escaped = |word: &[u8]| String::from_iter(word.iter().map(|byte| format!("\\x{byte:02x}")));
    let lines = TARGET.words.iter().map(|word| format!("\"{}\"\n", escaped(word)));
    fs::write("words", String::from_iter(lines)).unwrap();
}

libfuzzer_sys::fuzz_target!(init: prepare(), |bytes: &[u8]| {
    let _ = (TARGET.read)(bytes);
});
