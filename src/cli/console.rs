//! What a person at the terminal sees and does: messages, the progress bar and Ctrl-C.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::Progress;
use crate::internal::exact_text;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// What an interrupt has to tidy away.
struct Cleanup {
    bar: Option<ProgressBar>,
    unfinished_files: Vec<PathBuf>,
}

static CLEANUP: Mutex<Cleanup> = Mutex::new(Cleanup { bar: None, unfinished_files: Vec::new() });

fn cleanup() -> MutexGuard<'static, Cleanup> {
    CLEANUP.lock().unwrap_or_else(PoisonError::into_inner)
}

static IS_SILENT: AtomicBool = AtomicBool::new(false);

/// Shows nothing from now on, as another process speaks for this one.
pub fn silence() {
    IS_SILENT.store(true, Relaxed);
}

/// Runs `work`, and has an interrupt wait for its end.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _held = cleanup();
    work()
}

/// Makes Ctrl-C end the program at once, even while it waits on a pipe, with no file half written.
pub fn stop_cleanly_on_interrupt() {
    // This fails only if the caller chose to ignore interrupts, as shells do for background jobs.
    let _ = ctrlc::try_set_handler(|| {
        if !IS_CATCHING.swap(false, Relaxed) {
            exit_interrupted();
        }
    });
}

pub fn exit_interrupted() -> ! {
    let cleanup = cleanup();
    cleanup.bar.iter().for_each(ProgressBar::finish_and_clear);
    for file in &cleanup.unfinished_files {
        // One that was finished in the meantime is no longer under this name.
        let _ = std::fs::remove_file(file);
    }
    if !IS_SILENT.load(Relaxed) {
        let _ = writeln!(io::stderr(), "interrupted");
    }
    std::process::exit(130)
}

static IS_CATCHING: AtomicBool = AtomicBool::new(false);

/// Until this is dropped, the first Ctrl-C is only noted, and the next ends the program.
pub struct Interrupt(());

impl Interrupt {
    pub fn catch() -> Self {
        IS_CATCHING.store(true, Relaxed);
        Self(())
    }

    pub fn has_come(&self) -> bool {
        !IS_CATCHING.load(Relaxed)
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        IS_CATCHING.store(false, Relaxed);
    }
}

/// Has an interrupt remove `file`.
pub fn remove_on_interrupt(file: PathBuf) {
    cleanup().unfinished_files.push(file);
}

/// Writes a line to standard error. If that is closed there is nobody to tell.
pub fn say(line: impl AsRef<str>) {
    if IS_SILENT.load(Relaxed) {
        return;
    }
    let write = || drop(writeln!(io::stderr(), "{}", printable(line.as_ref())));
    let bar = cleanup().bar.clone();
    match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// Says something that the user should check.
pub fn warn(warning: impl AsRef<str>) {
    say(format!("warning: {}", warning.as_ref()));
}

/// `text` on one line, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let show = |letter: char| match letter.is_control() {
        true => letter.escape_debug().to_string(),
        false => letter.to_string(),
    };
    text.chars().map(show).collect()
}

/// `number` with `noun`, in the plural where that is due.
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// A progress bar, shown on a terminal until it is dropped.
pub struct Bar(ProgressBar);

impl Bar {
    const STEPS: u64 = 1000;

    pub fn start(activity: &'static str) -> Self {
        let style =
            ProgressStyle::with_template("{prefix} [{bar:30}] {percent:>3}% {elapsed} {msg}");
        let style = style.expect("the template is valid").progress_chars("=> ");
        let bar = ProgressBar::new(Self::STEPS).with_style(style).with_prefix(activity);
        if IS_SILENT.load(Relaxed) {
            bar.set_draw_target(ProgressDrawTarget::hidden());
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        cleanup().bar = Some(bar.clone());
        Self(bar)
    }

    /// Shows the share that is done, and a note.
    pub fn show(&self, fraction: f64, note: String) {
        self.0.set_position((fraction * Self::STEPS as f64) as u64);
        self.0.set_message(note);
    }

    /// A progress callback for a fit.
    pub fn observer(&self) -> impl FnMut(&Progress) -> ControlFlow<()> {
        |progress| {
            self.show(progress.fraction, format!("KKT violation {:.1e}", progress.kkt_violation));
            ControlFlow::Continue(())
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        cleanup().bar = None;
        self.0.finish_and_clear();
    }
}

/// `number` to so many significant `digits`, with an exponent if it is very large or small.
pub fn figure(number: f64, digits: usize) -> String {
    let rounded = format!("{number:.0$e}", digits - 1).parse().unwrap_or(number);
    match rounded == 0.0 || (1e-3..1e7).contains(&rounded.abs()) {
        true => exact_text(rounded),
        false => format!("{rounded:e}"),
    }
}

/// The first few `names`, with commas between.
pub fn listed(names: impl IntoIterator<Item = String, IntoIter: ExactSizeIterator>) -> String {
    let mut names = names.into_iter();
    let mut shown: Vec<String> = names.by_ref().take(30).collect();
    shown.extend((names.len() > 0).then(|| format!("and {} more", names.len())));
    shown.join(", ")
}
