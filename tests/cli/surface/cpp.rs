//! C++'s surface: each declaration in the header that is neither private nor a helper in `detail`.

use regex_lite::Regex;

use super::{Surface, matches, one_line, read_folder};

/// The one class in `detail` whose members programs call, as every handle inherits them.
const BASE: &str = "mercer::detail::Owner";

#[test]
fn classes_functions_and_fields() {
    scan(&read_folder("bindings/cpp/parts")).keeps("cpp");
}

#[test]
fn only_public_declarations_are_found() {
    let code = r#"namespace n { class A : public B { int x; // }
        public: A(int x = {}) : x(x) { f("}"); } template <class T> T get() const { return {}; }
        private: void hidden(); struct C { int y; }; };
        namespace detail { void helper() {} } enum class E : int { a = 1, b }; }"#;
    let expected = "n::A: A(int x = {}); class A : public B; template <class T> T get() const\n\
        n::E: a = 1; b; enum class E : int\n";
    assert_eq!(scan(code).record(), expected);
}

fn scan(code: &str) -> Surface {
    let noise = Regex::new(r#"//.*|"(?:\\.|[^"\\])*""#).unwrap();
    let mut surface = Surface::default();
    add_scope(&mut surface, &mut noise.replace_all(code, "").chars(), "", Kind::Namespace, true);
    surface
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Namespace,
    Class,
    Struct,
    Enum,
    Body,
}

/// Reads `code` to the brace that closes `scope`. A class is one subject, and its members are the facts.
fn add_scope(
    surface: &mut Surface,
    code: &mut impl Iterator<Item = char>,
    scope: &str,
    kind: Kind,
    is_reachable: bool,
) {
    let is_promised = is_reachable && (scope == BASE || !scope.contains("detail"));
    let (mut is_public, mut text, mut brackets) = (kind != Kind::Class, String::new(), 0);
    while let Some(letter) = code.next() {
        brackets += i32::from(letter == '(') - i32::from(letter == ')');
        if brackets > 0 || !(";{}".contains(letter) || letter == ',' && kind == Kind::Enum) {
            text.push(letter);
            if let label @ ("public:" | "protected:" | "private:") = text.trim() {
                (is_public, text) = (label == "public:", String::new());
            }
            continue;
        }
        let whole = one_line(&std::mem::take(&mut text));
        // A constructor's initialisers are not part of its declaration.
        let declaration = whole.replace(") noexcept : ", ") noexcept\n").replace(") : ", ")\n");
        let declaration = declaration.lines().next().unwrap_or_default();
        let (inner, name) =
            if kind == Kind::Body { (kind, String::new()) } else { classify(declaration) };
        // A class may be announced early, and a method defined late.
        let is_repeat =
            letter == ';' && inner != Kind::Body || kind == Kind::Namespace && name.contains("::");
        let path = if scope.is_empty() { name } else { format!("{scope}::{name}") };
        let is_type = !matches!(inner, Kind::Body | Kind::Namespace);
        if is_promised
            && is_public
            && inner != Kind::Namespace
            && !is_repeat
            && !declaration.is_empty()
        {
            surface
                .add(if is_type || kind == Kind::Namespace { &path } else { scope }, [declaration]);
        }
        match letter {
            '{' => add_scope(
                surface,
                code,
                &path,
                inner,
                is_reachable && is_public && inner != Kind::Body,
            ),
            '}' => return,
            _ => {}
        }
    }
}

/// What a brace after `declaration` would open, and the name that it declares.
fn classify(declaration: &str) -> (Kind, String) {
    let opener = r"(?:^|> )(namespace|enum class|class|struct) (\w+)(?: :.*)?$";
    if let Some([word, name]) = matches(opener, declaration).pop() {
        let kind = match word.as_str() {
            "namespace" => Kind::Namespace,
            "class" => Kind::Class,
            "struct" => Kind::Struct,
            _ => Kind::Enum,
        };
        return (kind, name);
    }
    let names = matches(r"([\w:]+)(?:\(| =)", declaration);
    (Kind::Body, names.into_iter().next().map(|[name]| name).unwrap_or_default())
}
