//! Statuses, messages and the version.

use std::cell::{Cell, RefCell};

use libc::c_char;

use super::panics;
use crate::Error;

/// `MERCER_OK` or an error. Later versions may add errors.
pub type mercer_status = i32;

/// The call did its work.
pub const MERCER_OK: mercer_status = 0;
/// An argument is NULL, misaligned, not UTF-8, or an impossible size, name or constant.
pub const MERCER_ERROR_INVALID_ARGUMENT: mercer_status = 1;
/// An option or kernel is unknown, out of range, or cannot be honoured.
pub const MERCER_ERROR_INVALID_OPTION: mercer_status = 2;
/// Rows, labels or weights are malformed, or do not fit together.
pub const MERCER_ERROR_INVALID_DATA: mercer_status = 3;
/// A saved model is damaged, is from a later release, or is not a model.
pub const MERCER_ERROR_INVALID_MODEL: mercer_status = 4;
/// The model, or the GPU, cannot give what was asked of it.
pub const MERCER_ERROR_UNSUPPORTED: mercer_status = 5;
/// The input is larger than a documented limit.
pub const MERCER_ERROR_LIMIT: mercer_status = 6;
/// The problem has no finite or no meaningful solution in floating point.
pub const MERCER_ERROR_NUMERICAL: mercer_status = 7;
/// A kernel callback failed, or gave an unusable value.
pub const MERCER_ERROR_CALLBACK: mercer_status = 8;
/// A large allocation was refused.
pub const MERCER_ERROR_OUT_OF_MEMORY: mercer_status = 9;
/// A file could not be read or written.
pub const MERCER_ERROR_IO: mercer_status = 10;
/// A callback asked to stop.
pub const MERCER_ERROR_CANCELLED: mercer_status = 11;
/// The result does not fit in `capacity` items, and none of it was written.
pub const MERCER_ERROR_BUFFER_TOO_SMALL: mercer_status = 12;
/// A bug in Mercer.
pub const MERCER_ERROR_INTERNAL: mercer_status = 13;

/// Why this thread's last failed call failed. Never NULL; valid until the thread's next call.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_last_error() -> *const c_char {
    MESSAGE.with(|message| message.as_ptr().cast_const().cast())
}

/// What the kernel callback returned that failed this thread's last failed call, even on another
/// thread; 0 if that call failed for another reason.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_last_callback_code() -> i32 {
    CALLBACK_CODE.get()
}

/// The library's version, such as "1.2.3". Never NULL; valid for ever.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

const MESSAGE_BYTES: usize = 2048;

// None of these has a destructor, so they serve even a call from the host's exit handlers.
thread_local! {
    static MESSAGE: RefCell<[u8; MESSAGE_BYTES]> = const { RefCell::new([0; MESSAGE_BYTES]) };
    static CALLBACK_CODE: Cell<i32> = const { Cell::new(0) };
}

/// The library's errors, and those that only a C caller can cause.
pub(super) enum Failure {
    Library(Error),
    Boundary(mercer_status, String),
}

pub(super) type CallResult<T = ()> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl Failure {
    pub(super) fn argument(message: String) -> Self {
        Self::Boundary(MERCER_ERROR_INVALID_ARGUMENT, message)
    }

    /// Keeps the message and the callback's code for this thread, and gives the status.
    fn record(self) -> mercer_status {
        CALLBACK_CODE.set(match self {
            Self::Library(Error::CallbackCode(code)) => code,
            _ => 0,
        });
        let (status, message) = match self {
            Self::Library(error) => (status_of(&error), error.to_string()),
            Self::Boundary(status, message) => (status, message),
        };
        let message = abridged(&message.replace('\0', "\\0"));
        MESSAGE.with_borrow_mut(|kept| {
            kept[..message.len()].copy_from_slice(message.as_bytes());
            kept[message.len()] = 0;
        });
        status
    }
}

fn status_of(error: &Error) -> mercer_status {
    match error {
        Error::InvalidOption(_) => MERCER_ERROR_INVALID_OPTION,
        Error::InvalidData(_) => MERCER_ERROR_INVALID_DATA,
        Error::InvalidModel(_) => MERCER_ERROR_INVALID_MODEL,
        Error::Unsupported(_) => MERCER_ERROR_UNSUPPORTED,
        Error::Limit(_) => MERCER_ERROR_LIMIT,
        Error::Numerical(_) => MERCER_ERROR_NUMERICAL,
        Error::Callback(_) | Error::CallbackCode(_) => MERCER_ERROR_CALLBACK,
        Error::OutOfMemory { .. } => MERCER_ERROR_OUT_OF_MEMORY,
        Error::Io { .. } => MERCER_ERROR_IO,
        Error::Cancelled => MERCER_ERROR_CANCELLED,
    }
}

/// Cuts the middle from a message that quotes a long input: the cause and the remedy are at its ends.
fn abridged(message: &str) -> String {
    const END: usize = MESSAGE_BYTES / 2 - 8;
    if message.len() < MESSAGE_BYTES {
        return message.to_owned();
    }
    let boundary = |from| (from..).find(|&at| message.is_char_boundary(at)).unwrap_or(from);
    format!("{} ... {}", &message[..boundary(END)], &message[boundary(message.len() - END)..])
}

/// Runs the body of an exported function, and turns its error or panic into a status.
pub(super) fn guard(body: impl FnOnce() -> CallResult) -> mercer_status {
    // This is compiled once, and not for each of the API's functions.
    fn run(body: &mut dyn FnMut() -> CallResult) -> mercer_status {
        let outcome = panics::catch(body).unwrap_or_else(|cause| {
            Err(Failure::Boundary(
                MERCER_ERROR_INTERNAL,
                format!("this is a bug in Mercer: {cause}"),
            ))
        });
        outcome.map_or_else(Failure::record, |()| MERCER_OK)
    }
    let mut body = Some(body);
    run(&mut || body.take().expect("it is called once")())
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;
    use std::process::Command;

    use super::*;
    use crate::base::threads::Pool;

    fn last_error() -> String {
        // SAFETY: the message is NUL-terminated, and is copied before this thread's next call.
        unsafe { CStr::from_ptr(mercer_last_error()) }.to_str().unwrap().to_owned()
    }

    #[test]
    fn a_panic_on_any_thread_becomes_a_status() {
        let both_started = std::sync::Barrier::new(2);
        let status = guard(|| {
            Ok(Pool::run(Some(2), usize::MAX, None, |pool| {
                pool.for_each(0..2, usize::MAX, |_, (), _| {
                    both_started.wait();
                    panic!("deliberate")
                })
            })?)
        });
        assert_eq!(status, MERCER_ERROR_INTERNAL);
        assert_eq!(last_error(), "this is a bug in Mercer: deliberate");
    }

    /// What `test` prints on standard error, in a process of its own.
    fn printed_by(test: &str) -> String {
        let mut alone = Command::new(std::env::current_exe().unwrap());
        let test = format!("capi::status::tests::{test}");
        let output = alone.args(["--exact", &test, "--nocapture"]).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
        String::from_utf8(output.stderr).unwrap()
    }

    #[test]
    fn a_rust_host_may_call_while_it_unwinds_and_panic_after_a_call() {
        struct Handle;
        impl Drop for Handle {
            fn drop(&mut self) {
                assert_eq!(guard(|| Ok(())), MERCER_OK);
            }
        }
        for cause in ["before the first call", "after it"] {
            let unwound = std::panic::catch_unwind(|| {
                let _handle = Handle;
                panic!("{cause}")
            });
            assert!(unwound.is_err());
            drop(Handle);
        }
    }

    #[test]
    fn our_panics_print_nothing_and_the_hosts_still_do() {
        assert_eq!(printed_by("a_panic_on_any_thread_becomes_a_status"), "");
        let hosts = printed_by("a_rust_host_may_call_while_it_unwinds_and_panic_after_a_call");
        assert!(hosts.contains("before the first call") && hosts.contains("after it"), "{hosts}");
    }

    #[test]
    fn a_long_message_keeps_both_ends() {
        for padding in ["", "a", "aa"] {
            let message = format!("cause{padding}{}remedy", "€".repeat(5000));
            guard(|| Err(Failure::argument(message)));
            assert!(last_error().starts_with("cause") && last_error().ends_with("remedy"));
        }
    }
}
