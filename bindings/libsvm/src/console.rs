//! Where messages go: progress to one hook for the whole process, and warnings to standard error.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{PoisonError, RwLock};

use crate::runtime::stdout;

pub type Hook = unsafe extern "C" fn(*const c_char);

static HOOK: RwLock<Option<Hook>> = RwLock::new(None);

/// Sends progress to `hook`, or else to C's standard output.
pub fn set_hook(hook: Option<Hook>) {
    *HOOK.write().unwrap_or_else(PoisonError::into_inner) = hook;
}

/// Reports progress. A hook may belong to an interpreter, so only the calling thread may do this.
pub fn inform(text: impl Into<Vec<u8>>) {
    let text = CString::new(text).unwrap_or_default();
    let hook = *HOOK.read().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: `text` is a C string, which is what a hook takes, and `stdout` is the C library's.
    unsafe {
        match hook {
            Some(hook) => hook(text.as_ptr()),
            None => {
                libc::fputs(text.as_ptr(), stdout());
                libc::fflush(stdout());
            }
        }
    }
}

/// Writes a line to standard error. If that is closed there is nobody to tell.
pub fn complain(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn warn(warning: impl Display) {
    complain(format_args!("WARNING: {warning}"));
}

/// The warnings of one fit, with the first case of each kind. A line for every pair of classes could
/// fill a pipe that the client never reads, as `grid.py` does not.
#[derive(Default)]
pub struct Warnings(BTreeMap<&'static str, (String, usize)>);

impl Warnings {
    pub fn add(&mut self, kind: &'static str, case: impl ToString) {
        self.0.entry(kind).or_insert_with(|| (case.to_string(), 0)).1 += 1;
    }

    pub fn extend(&mut self, others: Self) {
        for (kind, (case, count)) in others.0 {
            self.0.entry(kind).or_insert((case, 0)).1 += count;
        }
    }

    pub fn print(&self) {
        for (kind, (case, count)) in &self.0 {
            match count {
                1 => warn(format_args!("{kind}: {case}")),
                _ => warn(format_args!("{kind}: {case} (the first of {count} such pairs)")),
            }
        }
    }
}
