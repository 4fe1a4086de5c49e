//! Pipes, signals, full disks and memory caps. Whatever happens, earlier files stay whole.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use crate::reader::compress;
use crate::shell::Shell;

#[test]
fn output_may_be_a_link_a_fifo_or_standard_output() {
    let shell = Shell::new();
    let expected = shell.run("mercer train iris.train -o m && mercer predict m iris.test").out;
    for line in [
        "ln -s real link && mercer predict m iris.test -o link && test -L link && cat real",
        "mkfifo fifo && { cat fifo & mercer predict m iris.test -o fifo; wait; }",
        "mercer predict m iris.test -o /dev/stdout",
        "cat iris.test | mercer predict m - -o -",
        "mercer train - -o - < iris.train | mercer predict /dev/stdin iris.test",
        "mkfifo pipe && { mercer train iris.train -o pipe & mercer predict pipe iris.test; wait; }",
    ] {
        assert_eq!(shell.run(line).out, expected, "{line}");
    }
}

#[test]
fn a_failed_write_is_named_and_spares_the_earlier_file() {
    let shell = Shell::new();
    shell.run("mercer train iris.train -o m");
    for line in [
        "mercer train iris.train -o /dev/full",
        "mercer predict m iris.test -o /dev/full",
        "mercer predict m iris.test > /dev/full",
        "mercer predict m iris.test --json > /dev/full",
        "mercer inspect m > /dev/full",
    ] {
        shell.refuse(line, 1, &["No space left"]);
    }
    shell.write("old", "earlier");
    let small_disk = "trap '' XFSZ; ulimit -f 1; mercer predict m iris.train --show scores -o old";
    shell.refuse(small_disk, 1, &["old: File too large"]);
    assert_eq!(shell.read("old"), "earlier");
}

#[test]
fn an_unwritable_output_is_refused_before_the_data_is_read() {
    Shell::new().refuse("mercer train absent.train -o nowhere/m", 1, &["nowhere/m"]);
}

#[test]
fn a_closed_pipe_ends_an_endless_prediction_quietly() {
    let shell = Shell::new();
    shell.run("mercer train iris.train -o m");
    let ran = shell.run("{ yes '1:5 2:3' 2>&- | mercer predict m -; echo $? >&2; } | head -n 1");
    assert_eq!((ran.out.lines().count(), ran.err.as_str()), (1, "0\n"));
}

#[test]
fn a_signal_during_a_write_spares_the_earlier_file() {
    let shell = Shell::new();
    shell.run("mercer train iris.train -o m");
    shell.write("old", "earlier");
    let names = shell.names();
    for signal in ["INT", "KILL"] {
        // The test runner may itself have been started with interrupts ignored.
        let mut command = shell.command("exec env --default-signal mercer predict m - -o old");
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        input.write_all("1:5 2:3\n".repeat(200_000).as_bytes()).unwrap();
        while shell.names() == names {
            std::thread::sleep(Duration::from_millis(5));
        }
        shell.run(&format!("kill -{signal} {}", child.id()));
        let status = child.wait().unwrap();
        assert_eq!(shell.read("old"), "earlier");
        if signal == "INT" {
            assert_eq!((status.code(), shell.names()), (Some(130), names.clone()));
        }
    }
}

#[test]
fn input_past_each_limit_is_refused_under_a_memory_cap() {
    let shell = Shell::new();
    let stream = compress("gz", &[&[b'#'; 1 << 20][..], b"\n"].concat());
    shell.write("bomb.gz", stream.repeat(2000));
    let classes = |count| (0..count).map(|row| format!("{row} 1:{row}\n")).collect::<String>();
    shell.write("classes", classes(47_000));
    shell.write("pairs", classes(5_000));
    shell.write("index", "1 1:1\n2 2147483648:1\n");
    let deep = format!("{}rbf{}", "normalized(".repeat(1000), ")".repeat(1000));
    for (line, cause) in [
        ("mercer train /dev/zero -o m", "128 MiB"),
        ("yes 1, | tr -d '\\n' | head -c 9000000 | mercer train - -o m", "1000000 columns"),
        (
            "{ echo x,label 1,a 2,b | tr ' ' '\\n'; echo '1,\"a'; yes; } | mercer train - -o m",
            "128 MiB",
        ),
        ("mercer train bomb.gz -o m", "500 times"),
        ("mercer train classes -o m", "limit"),
        ("mercer train pairs -o m", "limit"),
        ("mercer train index -o m", "2147483647"),
        (&format!("mercer train iris.train -o m --kernel '{deep}'"), "limit"),
    ] {
        let ran = shell.try_run(&format!("ulimit -v 1000000; {line}"));
        assert!(
            matches!(ran.status, Some(1 | 2)) && ran.err.contains(cause),
            "{line}: {}",
            ran.err
        );
    }
    for rows in ["yes '1 1:1 99:1'", "{ echo a,b,c,d,e,f,g,label; yes 1,1,1,1,1,1,1,1; }"] {
        let line = format!("ulimit -v 250000; {rows} | mercer train - -o m --threads 1");
        shell.refuse(&line, 1, &["out of memory"]);
    }
}

#[test]
fn prediction_streams_a_file_larger_than_its_memory() {
    let shell = Shell::new();
    shell.write("row", (1..=99).fold("1".to_owned(), |row, index| format!("{row} {index}:1")));
    shell.run("printf '1 1:1\\n2 2:1\\n' | mercer train - -o m --kernel linear");
    // As a whole, these rows would take 350 MB.
    let rows = "yes \"$(cat row)\" | head -n 300000";
    let ran =
        shell.run(&format!("ulimit -v 300000; {rows} | mercer predict m - --json --threads 1"));
    assert_eq!(ran.json()["rows"], 300_000);
}
