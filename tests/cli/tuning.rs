//! `mercer tune` and `mercer cross-validate`.

use crate::shell::Shell;

#[test]
fn tune_needs_no_flag_and_its_winner_can_be_checked() {
    let shell = Shell::new();
    let ran = shell.run("mercer tune iris.train -o m --json");
    let (report, best) = (ran.json(), &ran.json()["best"]);
    assert!(ran.err.contains("optimistic") && report["complete"] == true);
    assert!(
        shell.run("mercer predict m iris.test --json").json()["accuracy"].as_f64().unwrap() > 0.9
    );
    let flags = format!("--scale {} -C {} --gamma {}", best["scale"], best["C"], best["gamma"]);
    let checked = shell.run(&format!("mercer cross-validate iris.train {flags} --json")).json();
    assert_eq!(checked["accuracy"], report["score"]);
}

#[test]
fn a_grid_spans_machines_and_kernels() {
    let shell = Shell::new();
    let grid = "--grid machine=nu-svr,epsilon-svr --grid 'kernel=linear,polynomial(degree=2,coef0=1)' \
                --grid C=2^-4,2^-2,...,2^2";
    let report = shell.run(&format!("mercer tune iris.train -o m {grid} --folds 3 --json")).json();
    assert_eq!(
        (report["trials"].as_array().unwrap().len(), &report["metric"]),
        (16, &"mse".into())
    );
    assert_eq!(report["trials"][2]["options"]["C"], 1);
    shell.refuse("mercer tune iris.train -o n --grid C", 2, &["NAME=VALUES"]);
    shell.refuse("mercer tune iris.train -o n --grid C=1,x", 2, &["`x`"]);
    shell.refuse("mercer tune iris.train -o n --metric acuracy", 2, &["`accuracy`"]);
}

#[test]
fn predictions_line_up_with_a_tables_rows() {
    let shell = Shell::new();
    shell.write("t.csv", "x,label\n0,a\n1,a\n,b\n8,b\n9,b\n");
    shell.write("folds", "1\n2\n1\n1\n2\n");
    let ran =
        shell.run("mercer cross-validate t.csv --missing skip --folds-from folds -o p --json");
    assert_eq!(shell.read("p"), "a\na\nNA\nb\nb\n");
    assert_eq!(ran.json()["confusion"], serde_json::json!([[2.0, 0.0], [0.0, 2.0]]));
    shell.refuse(
        "mercer cross-validate iris.train -o q --show probabilities",
        2,
        &["--calibration"],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_saves_the_best_so_far() {
    let shell = Shell::new();
    let line = "exec env --default-signal mercer tune iris.train -o m --json --threads 1 \
                --folds 50 --grid gamma=1,2,...,20000 > report 2> said";
    let mut child = shell.command(line).spawn().unwrap();
    // Two seconds of its own time are well into the search, on a busy machine or under an emulator.
    let ticks = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
        stat.split(' ').nth(13).unwrap().parse::<u32>().unwrap()
    };
    while ticks() < 200 {
        std::thread::sleep(std::time::Duration::from_millis(20));
        assert!(!shell.read("said").contains("error"));
    }
    shell.run(&format!("kill -INT {}", child.id()));
    assert!(child.wait().unwrap().success(), "{}", shell.read("said"));
    assert!(shell.read("report").contains("\"complete\":false"));
    shell.run("mercer predict m iris.test");
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminated_search_resumes_from_its_checkpoint() {
    let shell = Shell::new();
    let tune = "mercer tune iris.train -o m --json --threads 1 --folds 20 --grid gamma=1,2,...,200";
    let line = format!("exec {tune} --checkpoint saved --checkpoint-seconds 0.01 2> said");
    let mut child = shell.command(&line).spawn().unwrap();
    while std::fs::metadata(shell.path("saved")).map_or(0, |file| file.len()) < 100 {
        assert!(child.try_wait().unwrap().is_none(), "{}", shell.read("said"));
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    shell.run(&format!("kill -TERM {}", child.id()));
    assert_eq!(child.wait().unwrap().code(), Some(143), "{}", shell.read("said"));
    assert!(shell.read("said").contains("resumes") && !shell.path("m").exists());

    let resume = format!("{tune} --checkpoint saved");
    for other in ["--metric mcc", "--seed 7", "--grid C=1,2", "--max-iterations 5"] {
        shell.refuse(&format!("{resume} {other}"), 2, &["other options"]);
    }
    shell.refuse(&resume.replace("--folds 20", "--folds 3"), 2, &["other options"]);
    shell.refuse(&resume.replace("iris.train", "iris.test"), 1, &["other data"]);
    let resumed = shell.run(&resume);
    assert!(resumed.err.contains("resuming"));
    assert_eq!(resumed.json()["trials"], shell.run(tune).json()["trials"]);
}
