//! Keeps a panic in a C call from unwinding into the host, or printing on its standard error.
//!
//! Only a panic hook can stop the printing, and it is the one thing that the library keeps between calls.
//! The hook is a variable of Rust's standard library, of which `libmercer` has a copy to itself, so no C,
//! R, Julia or Python host can see it. A Rust host that links the crate shares that copy. It gets the
//! hook only if it calls the C API, and its own hook then still hears of every panic that is not ours.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::thread::{self, Thread};

use crate::base::threads::WORKER_NAME;

thread_local! {
    // It has no destructor, so it serves even a call from the host's exit handlers.
    static IS_IN_CALL: Cell<bool> = const { Cell::new(false) };
}

/// What `body` returns, or else the message of its panic.
pub fn catch<T>(body: &mut dyn FnMut() -> T) -> Result<T, String> {
    // Rust never frees the main thread's handle, and points only into its middle, which valgrind
    // reports as a possible leak. The first caller is nearly always that thread, so keep it in view.
    static FIRST_CALLER: OnceLock<Thread> = OnceLock::new();
    // Changing the hook while a Rust host unwinds would abort it.
    if !thread::panicking() {
        FIRST_CALLER.get_or_init(|| {
            install_hook();
            thread::current()
        });
    }
    let was_in_call = IS_IN_CALL.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    IS_IN_CALL.set(was_in_call);
    outcome.map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str);
        cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic").to_owned()
    })
}

fn install_hook() {
    let hosts_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_IN_CALL.get() && thread::current().name() != Some(WORKER_NAME) {
            hosts_hook(panic);
        }
    }));
}
