//! The docs' links lead somewhere.

use std::fs;
use std::path::PathBuf;

use regex_lite::Regex;

use crate::shell::project;

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let files = ["", "docs", "benches"].map(|folder| fs::read_dir(project(folder)).unwrap());
    let paths = files.into_iter().flatten().map(|file| file.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

fn has_heading(page: &str, anchor: &str) -> bool {
    page.lines().filter(|line| line.starts_with('#')).any(|heading| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
            == anchor
    })
}

#[test]
fn the_links_lead_somewhere() {
    let link = Regex::new(r"\]\(([\w./-]*)#?([\w-]*)\)").unwrap();
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for (whole, [file, anchor]) in link.captures_iter(&page).map(|found| found.extract()) {
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || has_heading(&fs::read_to_string(&target).unwrap(), anchor);
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {whole}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
