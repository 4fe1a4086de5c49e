//! The command line on a GPU, on a faulty one, and with none.

use std::fmt::Write;
use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::Set;

/// A folder with a file `data`, and the environment in which the program runs there.
struct Shell(TempDir, Vec<(&'static str, &'static str)>);

impl Shell {
    fn new(rows: usize, columns: usize, classes: usize) -> Self {
        let (set, mut text) = (Set::blobs(rows, columns, classes, 0), String::new());
        for (row, label) in set.x.outer_iter().zip(set.y) {
            let entries = row.indexed_iter().map(|(at, value)| format!(" {}:{value}", at + 1));
            writeln!(text, "{label}{}", String::from_iter(entries)).unwrap();
        }
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("data"), text).unwrap();
        Self(folder, Vec::new())
    }

    /// With `faulty_driver.c` as the only driver, and this `fault`.
    fn faulty(mut self, fault: (&'static str, &'static str)) -> Self {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gpu/faulty_driver.c");
        let (library, mut compiler) = (self.0.path().join("driver.so"), Command::new("cc"));
        compiler.args(["-Wall", "-Werror", "-shared", "-fPIC", source, "-ldl", "-o"]).arg(&library);
        assert!(compiler.status().unwrap().success());
        let driver = json!({"library_path": library, "api_version": "1.3.0"});
        let manifest = json!({"file_format_version": "1.0.0", "ICD": driver});
        fs::write(self.0.path().join("driver.json"), manifest.to_string()).unwrap();
        self.1 = vec![("VK_ICD_FILENAMES", "./driver.json"), fault];
        self
    }

    fn run(&self, line: &str) -> (Output, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mercer"));
        command.args(line.split(' ')).current_dir(&self.0).envs(self.1.iter().copied());
        let output = command.output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        (output, said)
    }

    /// What a command reports. It must say all these `words`.
    #[track_caller]
    fn json(&self, line: &str, words: &str) -> Value {
        let (output, said) = self.run(&format!("{line} --json"));
        assert!(output.status.success() && said.contains(words), "{line}: {said}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[track_caller]
    fn fails(&self, line: &str, words: &str) {
        let (output, said) = self.run(line);
        assert!(output.status.code() == Some(1) && said.contains(words), "{line}: {said}");
    }
}

#[test]
fn a_software_device_is_listed_and_taken_with_a_warning() {
    let (shell, warning) = (Shell::new(90, 3, 3), "a software device");
    assert_eq!(shell.json("devices", "")["gpus"][0]["kind"], "software");
    assert_eq!(shell.json("train data -o model --device gpu", warning)["converged"], true);
    let accuracy = |flags: &str, words| {
        shell.json(&format!("predict model data{flags}"), words)["accuracy"].take()
    };
    assert_eq!(accuracy(" --device gpu", warning), accuracy("", ""));

    let search =
        "tune data -o model --folds 3 --grid C=0.1,1,10 --grid gamma=0.05,0.5 --tolerance 1e-5";
    let [cpu, gpu] =
        ["cpu", "gpu"].map(|device| shell.json(&format!("{search} --device {device}"), ""));
    assert!(cpu["score"].is_number() && cpu["score"] == gpu["score"], "{cpu} {gpu}");
}

#[test]
fn without_a_driver_only_the_gpu_is_refused() {
    let mut shell = Shell::new(30, 3, 2);
    shell.json("train data -o model --device gpu", "");
    shell.1.push(("VK_ICD_FILENAMES", "/dev/null"));
    assert_eq!(shell.json("devices", "")["gpus"], json!([]));
    shell.json("predict model data", "");
    for line in
        ["predict model data", "train data -o model", "cross-validate data", "tune data -o model"]
    {
        shell.fails(&format!("{line} --device gpu"), "no GPU was found");
    }
}

#[test]
fn a_lost_device_is_an_error() {
    for waits in ["0", "1", "5", "12"] {
        let shell = Shell::new(900, 3, 4).faulty(("LOST_AFTER", waits));
        shell.fails("train data -o model --device gpu --threads 3", "failed: the device was lost");
    }
}

#[test]
fn a_device_that_is_short_of_memory_settles_for_a_smaller_cache() {
    let train = "train data -o model --device gpu --max-iterations 100";
    let shell = Shell::new(5000, 48, 2);
    let objective = shell.json(train, "")["dual_objective"].take();
    let shell = shell.faulty(("LARGEST_ALLOCATION", "70000000"));
    assert_eq!(shell.json(train, "the driver refused memory")["dual_objective"], objective);
    shell.faulty(("LARGEST_ALLOCATION", "0")).fails(train, "error: the GPU");
}

#[test]
fn a_round_moves_bytes_in_proportion_to_its_working_set_and_not_to_the_rows() {
    let [few, many] = [(1000, 192.0), (16_000, 768.0)].map(|(rows, members)| {
        let train =
            "train data -o model --device gpu --max-iterations 500 --shrinking false --profile";
        let profile = Shell::new(rows, 2, 2).json(train, "")["profile"].take();
        let [rounds, visits] = ["rounds", "visits"].map(|name| profile[name].as_f64().unwrap());
        assert_eq!(visits / rounds, members);
        let block = members * members * 4.0;
        let bytes = profile["gpu"]["round_bytes"].as_f64().unwrap();
        // There is one more search for violators than there are blocks.
        (bytes - rounds * block) / (rounds + 1.0) / members
    });
    // Beside its line of the block, a member costs as much among 21 rows each as among 5.
    assert!((0.0..120.0).contains(&few) && many < 1.1 * few, "{few} and {many} bytes a member");
}
