//! The shell completions and manual pages, which are generated from the command line's definition.

use regex_lite::Regex;

use crate::shell::Shell;

#[test]
fn each_shell_is_offered_todays_names_only() {
    let shell = Shell::new();
    let older = Regex::new(r"(--|-l )(output|weights|groups)[^-\w]").unwrap();
    for name in ["bash", "zsh", "fish", "powershell"] {
        let script = shell.run(&format!("mercer completions {name}")).out;
        for word in ["cross-validate", "learning-curve", "weights-from", "score-threshold"] {
            assert!(script.contains(word), "{name} lacks {word}");
        }
        assert!(!older.is_match(&script), "{name}");
    }
    shell.refuse("mercer completions csh -o script", 2, &["csh", "powershell"]);
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_values() {
    let shell = Shell::new();
    shell.run("mercer completions bash -o script");
    shell.write(
        "complete",
        r#"source ./script
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _mercer "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
        echo "${COMPREPLY[*]}""#,
    );
    for (typed, offered) in [
        ("cross", "cross-validate"),
        ("plot lea", "learning-curve"),
        ("train --wei", "--weight --weights-from"),
        ("cross-validate --machine nu", "nu-svc nu-svr"),
        ("plot learning-curve --calibration p", "platt"),
        ("tune --metric bal", "balanced-accuracy"),
        ("predict --show pro", "probabilities"),
    ] {
        assert_eq!(shell.run(&format!("bash complete mercer {typed}")).out.trim_end(), offered);
    }
}

#[test]
fn each_command_has_a_page_with_all_its_flags() {
    let shell = Shell::new();
    shell.run("mercer man-pages man/man1");
    let page = |name: &str| shell.read(&format!("man/man1/{name}.1")).replace(r"\-", "-");
    assert!(page("mercer").contains("mercer-tune(1)"));

    let flag = Regex::new(r"(?m)^ +(?:-\w, )?(--[\w-]+)").unwrap();
    for command in ["mercer tune", "mercer predict", "mercer plot learning-curve"] {
        let (help, page) =
            (shell.run(&format!("{command} -h")).out, page(&command.replace(' ', "-")));
        let flags = Vec::from_iter(flag.captures_iter(&help).map(|found| found[1].to_owned()));
        assert!(flags.len() > 10, "{command}");
        for flag in flags {
            assert!(page.contains(&format!(r"\fB{flag}\fR")), "{command} {flag}");
        }
    }
    shell.refuse("mercer man-pages iris.train", 1, &["iris.train"]);
}
