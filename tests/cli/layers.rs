//! The source keeps the shape that CONTRIBUTING.md gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex_lite::Regex;

/// A folder may import those before it.
const LAYERS: &str = "base data files kernel engine calibration solver model compression machine theory selection capi cli";

/// Each file in a folder of `src`, by its module's path, without its comments and tests.
fn sources() -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut paths = Vec::from_iter(LAYERS.split(' ').map(|layer| root.join(layer)));
    let mut all = BTreeMap::new();
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|kind| kind == "rs") && !path.ends_with("tests.rs") {
            let (text, name) = (fs::read_to_string(&path).unwrap(), path.with_extension(""));
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let code = Vec::from_iter(lines.filter(|line| !line.trim().starts_with("//")));
            let name =
                name.strip_prefix(&root).unwrap().to_str().unwrap().replace(['/', '\\'], "::");
            all.insert(name, code.join("\n"));
        }
    }
    assert!(all.len() > 100);
    all
}

#[test]
fn imports_point_down() {
    let place =
        |path: &str| LAYERS.split(' ').position(|name| path.split("::").next() == Some(name));
    let import = Regex::new(r"crate::(\w+)::").unwrap();
    for (module, code) in sources() {
        for found in import.captures_iter(&code) {
            assert!(place(&found[1]) <= place(&module), "{module} imports {}", &found[1]);
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let (sources, import) = (sources(), Regex::new(r"crate::((?:\w+::)*\w+)").unwrap());
    let file_of = |path: &str| {
        let is_within = |name: &&String| format!("{path}::").starts_with(&format!("{name}::"));
        sources.keys().rfind(is_within)
    };
    let mut imports = BTreeMap::from_iter(sources.iter().map(|(module, code)| {
        let files = import.captures_iter(code).filter_map(|found| file_of(&found[1]));
        (module, BTreeSet::from_iter(files.filter(|file| *file != module)))
    }));
    // A file is in no circle if it imports none of those that are left, or none of them imports it.
    loop {
        let left = imports.clone();
        imports.retain(|module, files| {
            files.iter().any(|file| left.contains_key(file))
                && left.values().any(|files| files.contains(module))
        });
        if imports.len() == left.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "{:?}", imports.keys());
}

#[test]
fn no_two_types_have_one_name() {
    let definition = Regex::new(r"(?m)^(?:pub\S* )?(?:struct|enum|trait) (\w+)").unwrap();
    let mut homes = BTreeMap::<_, Vec<_>>::new();
    for (module, code) in sources() {
        for found in definition.captures_iter(&code) {
            homes.entry(found[1].to_owned()).or_default().push(module.clone());
        }
    }
    homes.retain(|_, modules| modules.len() > 1);
    assert!(homes.is_empty(), "{homes:?}");
}

#[test]
fn only_the_command_line_and_its_readers_name_flags() {
    let flag = Regex::new(r"[ (]--[a-z]").unwrap();
    for (module, code) in sources() {
        let may = module.starts_with("cli") || module.starts_with("files");
        assert!(may || !flag.is_match(&code), "{module}");
    }
}
