//! Runs the program in a scratch folder that starts with the example data.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub struct Shell(TempDir);

/// A path within the repository.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Whether the tests that compare with a file are to write what is new in it.
pub fn is_recording() -> bool {
    env::var_os("RECORD").is_some()
}

/// What a command left behind.
#[derive(Default)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Shell {
    pub fn new() -> Self {
        let shell = Self(TempDir::new().unwrap());
        let examples = project("examples/data");
        for name in ["iris.train", "iris.test", "iris-train.csv", "iris-test.csv"] {
            fs::copy(examples.join(name), shell.path(name)).unwrap();
        }
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A command of `sh`, which finds `mercer` on its path. `MERCER_FOLDER` names the folder of another
    /// than this build's, such as one that an emulator runs.
    pub fn command(&self, line: &str) -> Command {
        let built = Path::new(env!("CARGO_BIN_EXE_mercer")).parent().unwrap();
        let folder = env::var_os("MERCER_FOLDER").map_or(built.to_owned(), PathBuf::from);
        let others = env::var_os("PATH").unwrap();
        let path = env::join_paths([folder].into_iter().chain(env::split_paths(&others))).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", line]).env("PATH", path).current_dir(self.0.path());
        command
    }

    pub fn try_run(&self, line: &str) -> Ran {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: status.code(), out, err }
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn run(&self, line: &str) -> Ran {
        let ran = self.try_run(line);
        assert_eq!(ran.status, Some(0), "{line}\n{}", ran.err);
        ran
    }

    /// Runs a command that must fail with `status`, say each of `parts`, and create no file.
    #[track_caller]
    pub fn refuse(&self, line: &str, status: i32, parts: &[&str]) {
        let before = self.names();
        let ran = self.try_run(line);
        assert_eq!(ran.status, Some(status), "{line}\n{}", ran.err);
        for part in parts {
            assert!(ran.err.contains(part), "{line}\nshould say {part}, but said\n{}", ran.err);
        }
        assert_eq!(self.names(), before, "{line}");
    }
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    /// The numbers on each line of standard output.
    pub fn numbers(&self) -> Vec<Vec<f64>> {
        let row = |line: &str| line.split(' ').map(|cell| cell.parse().unwrap()).collect();
        self.out.lines().map(row).collect()
    }
}

#[track_caller]
pub fn assert_close(found: &[Vec<f64>], expected: &[Vec<f64>], tolerance: f64) {
    assert!(!expected.is_empty() && found.len() == expected.len());
    for (found, expected) in found.iter().zip(expected) {
        let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
        assert!(is_close && found.len() == expected.len(), "{found:?} should be {expected:?}");
    }
}
