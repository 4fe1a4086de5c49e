//! Kernels as text, which is how they are typed and saved.
//!
//! ```text
//! sum     = product { "+" product }
//! product = atom { "*" atom }
//! atom    = number | name [ "(" arguments ")" ] | "(" sum ")"
//! ```

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::error::{bail, ensure, suggest};
use crate::base::limits::MAX_KERNEL_DEPTH;
use crate::base::settings::exact_text;
use crate::kernel::callback::{Callback, Function};
use crate::kernel::definition::{Kernel, Map, Node};
use crate::kernel::family::{FAMILIES, Family, Parameters};
use crate::kernel::strings::StringKernel;
use crate::{Error, Result};

/// The names besides the [`FAMILIES`].
const NAMES: &[&str] = &[
    "spectrum",
    "mismatch",
    "subsequence",
    "weighted_degree",
    "precomputed",
    "constant",
    "quadratic",
    "normalized",
    "on_columns",
    "on_matrix",
];

impl FromStr for Kernel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser { text, token: 0, next: 0, depth: 0 };
        let parsed = parser.sum().and_then(|kernel| {
            ensure!(parser.rest().is_empty(), InvalidOption, "expected `+`, `*` or the end");
            Ok(kernel)
        });
        parsed.map_err(|error| {
            let position = text[..parser.token].chars().count() + 1;
            let shown: String = text.chars().take(200).collect();
            let message = format!("in the kernel `{shown}`, at position {position}: {error}");
            if matches!(error, Error::Limit(_)) {
                Error::Limit(message)
            } else {
                Error::InvalidOption(message)
            }
        })
    }
}

struct Parser<'a> {
    text: &'a str,
    /// Where the token last looked at starts, for messages.
    token: usize,
    next: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// The text from the next token on.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.next..].trim_start();
        self.next = self.text.len() - rest.len();
        self.token = self.next;
        rest
    }

    fn eat(&mut self, symbol: char) -> bool {
        let found = self.rest().starts_with(symbol);
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: char) -> Result<()> {
        ensure!(self.eat(symbol), InvalidOption, "expected `{symbol}`");
        Ok(())
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest();
        let word =
            &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())];
        self.next += word.len();
        word
    }

    fn number(&mut self) -> Result<f64> {
        let rest = self.rest();
        let belongs = |&(at, c): &(usize, char)| match c {
            '+' | '-' => at == 0 || rest[..at].ends_with(['e', 'E']),
            _ => c.is_ascii_digit() || matches!(c, '.' | 'e' | 'E'),
        };
        let length = rest.char_indices().take_while(belongs).count();
        self.next += length;
        match rest[..length].parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(number),
            _ => bail!(InvalidOption, "expected a finite number"),
        }
    }

    fn count(&mut self) -> Result<usize> {
        let number = self.number()?;
        ensure!(
            number >= 1.0 && number.fract() == 0.0,
            InvalidOption,
            "expected a whole number, counting from 1"
        );
        Ok(number as usize)
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect('[')?;
        let mut items = vec![item(self)?];
        while self.eat(',') {
            items.push(item(self)?);
        }
        self.expect(']').map(|()| items)
    }

    fn matrix(&mut self) -> Result<Array2<f64>> {
        let rows = self.list(|parser| parser.list(Self::number))?;
        let width = rows[0].len();
        ensure!(
            rows.iter().all(|row| row.len() == width),
            InvalidOption,
            "the matrix's rows differ in length"
        );
        Ok(Array2::from_shape_fn((rows.len(), width), |(i, j)| rows[i][j]))
    }

    fn sum(&mut self) -> Result<Kernel> {
        self.depth += 1;
        ensure!(
            self.depth <= MAX_KERNEL_DEPTH,
            Limit,
            "nested more than {MAX_KERNEL_DEPTH} deep, which is the limit"
        );
        let mut kernel = self.product()?;
        while self.eat('+') {
            kernel = kernel.plus(&self.product()?)?;
        }
        self.depth -= 1;
        Ok(kernel)
    }

    fn product(&mut self) -> Result<Kernel> {
        let mut kernel = self.atom()?;
        while self.eat('*') {
            kernel = kernel.times(&self.atom()?)?;
        }
        Ok(kernel)
    }

    fn atom(&mut self) -> Result<Kernel> {
        if self.rest().starts_with('(') {
            return self.bracketed(Self::sum);
        }
        if self.rest().starts_with(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-')) {
            return Kernel::constant(self.number()?);
        }
        let missing = |function| Ok(Kernel::leaf(Node::Callback(Callback::missing(function))));
        let name = self.word();
        if let Some(&(_, family)) = FAMILIES.iter().find(|named| named.0 == name) {
            return self.builtin(family);
        }
        if let Some(kernel) = StringKernel::named(name) {
            return self.over_strings(kernel);
        }
        match name {
            "precomputed" => Ok(Kernel::precomputed()),
            "constant" => self.bracketed(|parser| Kernel::constant(parser.number()?)),
            "quadratic" => self.bracketed(|parser| Kernel::quadratic(parser.matrix()?.view())),
            "normalized" => self.bracketed(Self::sum)?.normalized(),
            "on_columns" => self.mapped(|parser, inner| {
                inner.on_columns(&parser.list(|parser| Ok(parser.count()? - 1))?)
            }),
            "on_matrix" => self.mapped(|parser, inner| inner.on_matrix(parser.matrix()?.view())),
            "callback" => missing(Function::Rows(None)),
            "objects" => missing(Function::Objects(None)),
            "outer" => missing(Function::Outer(None)),
            "on_features" => self.mapped(|parser, inner| {
                inner.on_callback(Callback::missing(Function::Features(None)), parser.count()?)
            }),
            "" => bail!(InvalidOption, "expected a kernel or a number"),
            name @ ("radial" | "gaussian") => {
                bail!(InvalidOption, "unknown kernel `{name}`: did you mean `rbf`?")
            }
            name => bail!(
                InvalidOption,
                "unknown kernel `{name}`: {}",
                suggest(name, FAMILIES.iter().map(|named| named.0).chain(NAMES.iter().copied()))
            ),
        }
    }

    fn bracketed(&mut self, inside: impl FnOnce(&mut Self) -> Result<Kernel>) -> Result<Kernel> {
        self.expect('(')?;
        let kernel = inside(self)?;
        self.expect(')').map(|()| kernel)
    }

    fn mapped(&mut self, map: impl FnOnce(&mut Self, Kernel) -> Result<Kernel>) -> Result<Kernel> {
        self.bracketed(|parser| {
            let inner = parser.sum()?;
            parser.expect(',')?;
            map(parser, inner)
        })
    }

    /// Any arguments in brackets, each of which has one of these `names`. `read` takes in its value.
    fn arguments(
        &mut self,
        names: &[&str],
        mut read: impl FnMut(&mut Self, &'a str) -> Result<()>,
    ) -> Result<()> {
        let mut more = self.eat('(') && !self.eat(')');
        while more {
            let name = self.word();
            ensure!(!names.is_empty(), InvalidOption, "this kernel has no parameters");
            ensure!(
                names.contains(&name),
                InvalidOption,
                "expected NAME=VALUE: {}",
                suggest(name, names.iter().copied())
            );
            self.expect('=')?;
            read(self, name)?;
            more = self.eat(',');
            ensure!(more || self.eat(')'), InvalidOption, "expected `,` or `)`");
        }
        Ok(())
    }

    fn builtin(&mut self, mut family: Family) -> Result<Kernel> {
        let mut given = Parameters::default();
        let mut names = family.describe().parameters.to_vec();
        names.extend((family == Family::Laplacian).then_some("norm"));
        names.extend(matches!(family, Family::Matern(_)).then_some("nu"));
        self.arguments(&names, |parser, name| {
            match (name, parser.number()?) {
                ("norm", 1.0) => family = Family::Laplacian,
                ("norm", 2.0) => family = Family::EuclideanLaplacian,
                ("norm", norm) => bail!(InvalidOption, "norm is {norm} but must be 1 or 2"),
                ("nu", nu @ (0.5 | 1.5 | 2.5)) => family = Family::Matern(nu as u8),
                ("nu", nu) => bail!(InvalidOption, "nu is {nu} but must be 0.5, 1.5 or 2.5"),
                (_, value) => given.set(name, value)?,
            }
            Ok(())
        })?;
        Ok(Kernel::leaf(Node::Builtin(family, given)))
    }

    fn over_strings(&mut self, mut kernel: StringKernel) -> Result<Kernel> {
        let (names, mut seen) =
            ([kernel.numbers(), &["ignore_case", "terminated"]].concat(), vec![]);
        self.arguments(&names, |parser, name| {
            ensure!(!seen.contains(&name), InvalidOption, "{name} is given twice");
            seen.push(name);
            match name {
                "ignore_case" => kernel.ignore_case = parser.truth()?,
                "terminated" => kernel.terminated = parser.truth()?,
                _ => kernel.set(name, parser.number()?)?,
            }
            Ok(())
        })?;
        kernel.check().map(|()| Kernel::leaf(Node::Strings(kernel)))
    }

    fn truth(&mut self) -> Result<bool> {
        match &*self.word().to_ascii_lowercase() {
            "true" => Ok(true),
            "false" => Ok(false),
            _ => bail!(InvalidOption, "expected true or false"),
        }
    }
}

/// An expression that parses back to exactly this kernel, less its callbacks' functions.
impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &*self.node {
            Node::Builtin(family, given) => write_builtin(f, *family, given),
            Node::Strings(kernel) => kernel.fmt(f),
            Node::Constant(value) => f.write_str(&exact_text(*value)),
            Node::Precomputed => f.write_str("precomputed"),
            Node::Quadratic(matrix, _) => write!(f, "quadratic({})", matrix_text(matrix)),
            Node::Callback(callback) => f.write_str(callback.name()),
            Node::Sum(terms) => f.write_str(&join(terms.iter().map(Self::to_string), " + ")),
            Node::Product(factors) => {
                let text = |factor: &Self| match *factor.node {
                    Node::Sum(_) => format!("({factor})"),
                    _ => factor.to_string(),
                };
                f.write_str(&join(factors.iter().map(text), "*"))
            }
            Node::Normalized(inner) => write!(f, "normalized({inner})"),
            Node::Mapped(inner, Map::Columns(columns)) => {
                write!(
                    f,
                    "on_columns({inner}, {})",
                    list(columns.iter().map(|column| (column + 1).to_string()))
                )
            }
            Node::Mapped(inner, Map::Matrix(matrix)) => {
                write!(f, "on_matrix({inner}, {})", matrix_text(matrix))
            }
            Node::Mapped(inner, Map::Callback(_, width)) => {
                write!(f, "on_features({inner}, {width})")
            }
        }
    }
}

fn write_builtin(f: &mut Formatter<'_>, family: Family, given: &Parameters) -> fmt::Result {
    f.write_str(family.name())?;
    let nu = if let Family::Matern(order) = family { Some(f64::from(order) + 0.5) } else { None };
    let norm = (family == Family::EuclideanLaplacian).then_some(2.0);
    let values = [
        ("gamma", given.gamma),
        ("degree", given.degree.map(f64::from)),
        ("coef0", given.coef0),
        ("norm", norm),
        ("nu", nu),
    ];
    let arguments = join(
        values.iter().filter_map(|&(name, value)| Some(format!("{name}={}", exact_text(value?)))),
        ", ",
    );
    if arguments.is_empty() { Ok(()) } else { write!(f, "({arguments})") }
}

fn join(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", join(items, ", "))
}

fn matrix_text(matrix: &Array2<f64>) -> String {
    list(matrix.outer_iter().map(|row| list(row.iter().map(|&value| exact_text(value)))))
}

impl Serialize for Kernel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}

impl<'de> Deserialize<'de> for Kernel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
