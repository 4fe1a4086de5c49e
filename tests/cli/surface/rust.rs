//! Rust's surface as the compiler sees it, with macros expanded and aliases resolved.
//!
//! Stable Rust lists a crate's API only in rustdoc's pages. Those of a crate that re-exports the library
//! come from the library that is already built, so they take about a second.

use std::process::Command;
use std::{env, fs};

use regex_lite::Regex;

use super::{Surface, matches, one_line};

/// The compiler's own traits, which stable code cannot name and which vary with its version.
const UNSTABLE: [&str; 4] = ["Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"];

#[test]
fn items_signatures_and_trait_implementations() {
    let (mut surface, folder) = (Surface::default(), tempfile::tempdir().unwrap());
    let (exe, source) = (env::current_exe().unwrap(), folder.path().join("api.rs"));
    let libraries = exe.parent().unwrap();
    fs::write(&source, "#[doc(inline)] pub use mercer::*;").unwrap();
    let status = Command::new(env::var_os("RUSTDOC").unwrap_or("rustdoc".into()))
        .args(["--edition=2024", "--cap-lints=allow"])
        .arg(format!("--extern=mercer={}", libraries.join("libmercer.rlib").display()))
        .arg(format!("-Ldependency={}", libraries.display()))
        .arg(format!("--out-dir={}", folder.path().display()))
        .arg(source)
        .status();
    assert!(status.unwrap().success());

    let page = |name: &str| fs::read_to_string(folder.path().join("api").join(name)).unwrap();
    for [file, name] in matches(r#"<li><a href="([\w/]+\.\w+\.html)">([\w:]+)"#, &page("all.html"))
    {
        surface.add("mercer", [&name]);
        add_item(&mut surface, &name, &page(&file));
    }
    surface.keeps("rust");
}

fn add_item(surface: &mut Surface, name: &str, page: &str) {
    let (_, page) = page.split_once(r#"<pre class="rust item-decl">"#).expect(name);
    let (declaration, members) = page.split_once("</pre>").unwrap();
    let declaration = code(declaration);
    surface.add(name, declaration.replace("(/*", "{").split('{').next());
    if declaration.starts_with("type ") {
        return;
    }

    // A program lists all of these when it matches, builds or implements the item, so none may be added.
    let mut listed = Vec::new();
    let is_closed =
        !["non_exhaustive", "private fields"].iter().any(|mark| declaration.contains(mark));
    let members = members.split(r#"id="blanket-implementations""#).next().unwrap();
    let headers = r#"<(?:section|span) id="([a-z]+)[.-]([^"]*)"[^>]*>(?s:.*?)(?:"code-header"|<code)>((?s:.*?))</(?:h3|h4|code)>"#;
    let mut block = String::new();
    for [kind, member, header] in matches(headers, members) {
        let header = code(&header);
        match kind.as_str() {
            "impl" => {
                block = header;
                let is_stable =
                    !UNSTABLE.iter().any(|name| block.contains(&format!(" {name} for ")));
                surface.add(
                    name,
                    (block.contains(" for ") && !block.contains('!') && is_stable)
                        .then_some(&block),
                );
            }
            "associatedtype" if block.contains(" for ") => {
                surface.add(name, [format!("{block} {{ {header} }}")])
            }
            _ if block.contains(" for ") => {}
            _ => {
                let within =
                    if block.contains('<') { format!(" in {block}") } else { String::new() };
                surface.add(
                    &format!("{name}::{}", member.replace(".field.", ".")),
                    [header + &within],
                );
                let is_data = kind == "variant" || kind == "structfield";
                listed.extend((kind == "tymethod" || is_data && is_closed).then_some(member));
            }
        }
    }
    let is_listed = !listed.is_empty() || declaration.starts_with("trait ");
    surface.add(name, is_listed.then(|| format!("exactly [{}]", listed.join(", "))));
}

/// The code in `html` on one line, less the names of parameters, which no caller depends on.
fn code(html: &str) -> String {
    let replace = |pattern: &str, text: &str, by: &str| {
        Regex::new(pattern).unwrap().replace_all(text, by).into_owned()
    };
    let text = replace("<[^>]*>|ⓘ", &html.replace("<div", " <div").replace("</div>", " "), "");
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&#39;", "'"), ("&quot;", "\""), ("&amp;", "&")];
    let text =
        entities.iter().fold(one_line(&text), |text, (entity, sign)| text.replace(entity, sign));
    let text =
        replace(r"\bpub |,$", &text, "").replace("( ", "(").replace(", )", ")").replace("; ", ";");
    replace(r"(\(|, )[a-z_]\w*: ", &text, "$1")
}
