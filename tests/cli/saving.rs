//! A save reaches whoever has the earlier file, whatever stands in the way of a rename.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use mercer::Model;

use crate::shell::Shell;

/// A folder with the model `m`, and the lines that `PREDICT` writes.
fn trained() -> (Shell, String) {
    let shell = Shell::new();
    let lines = shell.run("mercer train iris.train -o m && mercer predict m iris.test").out;
    (shell, lines)
}

const PREDICT: &str = "mercer predict m iris.test -o";

#[test]
fn descriptors_and_hard_links_get_what_the_shell_would_give_them() {
    let (shell, lines) = trained();
    for (line, expected) in [
        (format!("exec 3>a; {PREDICT} /dev/fd/3; {PREDICT} /proc/self/fd/3; cat a"), lines.clone()),
        (format!("echo 0 >b; {PREDICT} /dev/fd/3 3>>b; cat b"), format!("0\n{lines}")),
        (format!("(echo 0; {PREDICT} /dev/stdout; echo 9) >c; cat c"), format!("0\n{lines}9\n")),
        (format!("seq 999 >d; ln d twin; {PREDICT} d; cat twin"), lines.clone()),
        (format!(": >e; exec 3<e; {PREDICT} e; cat <&3"), lines.clone()),
        (format!("echo 0 >f; {PREDICT} /proc/self/cwd/f; cat f"), lines.clone()),
    ] {
        assert_eq!(shell.run(&line).out, expected, "{line}");
    }
}

#[test]
fn a_host_reads_back_each_save_from_the_file_that_it_holds_open() {
    let (shell, _) = trained();
    let model = Model::load(shell.path("m")).unwrap();
    let mut held = File::create_new(shell.path("held")).unwrap();
    let by_descriptor = format!("/dev/fd/{}", held.as_raw_fd()).into();
    for path in [shell.path("held"), by_descriptor] {
        held.set_len(1 << 20).unwrap();
        model.save(&path).unwrap();
        let mut bytes = Vec::new();
        held.rewind().and_then(|()| held.read_to_end(&mut bytes)).unwrap();
        assert!(bytes == model.to_bytes().unwrap(), "{}", path.display());
    }
}

#[test]
fn a_failure_spares_a_file_that_is_written_in_place() {
    let (shell, _) = trained();
    shell.run("printf earlier >old; ln old twin");
    shell.refuse("mercer train absent -o old", 1, &["absent"]);
    let small_disk = "trap '' XFSZ; ulimit -f 1; mercer predict m iris.train --show scores -o old";
    shell.refuse(small_disk, 1, &["old: File too large"]);
    assert_eq!(shell.read("twin"), "earlier");
}

#[test]
fn a_read_only_folder_and_another_users_file_are_written_and_keep_their_owner() {
    const NOBODY: u32 = 65534;
    let (shell, lines) = trained();
    let owner = |name: &str| {
        fs::metadata(shell.path(name)).map(|file| (file.uid(), file.mode() & 0o777)).unwrap()
    };
    let me = owner("m").0;
    // No folder is read-only to root.
    let user = if me == 0 {
        format!("setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups")
    } else {
        String::new()
    };
    shell.run("cp \"$(command -v mercer)\" . && chmod -R a+rX . && mkdir closed open sticky");
    for (folder, mode) in [("closed", 555), ("open", 777), ("sticky", 1777)] {
        let file = format!("{folder}/out");
        shell.run(&format!("echo 0 >{file}; chmod 666 {file}; chmod {mode} {folder}"));
        shell.run(&format!("{user} ./{PREDICT} {file}"));
        assert_eq!((shell.read(&file), owner(&file)), (lines.clone(), (me, 0o666)), "{folder}");
    }
    shell.refuse(&format!("{user} ./{PREDICT} closed/new"), 1, &["closed/new: Permission denied"]);
    shell.run("chmod 755 closed");

    // Only root can give a file away. Anyone else checks the permissions alone.
    let other = if me == 0 { NOBODY } else { me };
    shell.run(&format!("echo 0 >theirs; chown {other} theirs; chmod 600 theirs; {PREDICT} theirs"));
    assert_eq!((shell.read("theirs"), owner("theirs")), (lines, (other, 0o600)));
}
